"""Run the Python passes on one function so that no fault of theirs escapes or hangs."""

from __future__ import annotations

import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Final, NamedTuple

from oracle.verdict import Judgement, Verdict
from pylower.mir.model import Function
from pylower.passes import run_passes
from pylower.passes.departures import recording
from pylower.passes.options import Options, PassError

_PASS_SECONDS: Final = 5
_INSTRUCTIONS_A_SECOND: Final = 100

_Alarm = Callable[[int], object]
"""Has TimeoutError raised after so many seconds of CPU time; never, for 0."""


class Lowering(NamedTuple):
    result: Function | PassError | Judgement
    """The output, the reason why the input was refused, or how the passes failed."""
    departures: frozenset[str]
    """The known bugs of LLVM that the passes stepped around, as far as they got."""


def lower(function: Function, passes: Sequence[str], options: Options) -> Lowering:
    return lower_each([function], passes, options)[0]


def lower_each(
    functions: Sequence[Function], passes: Sequence[str], options: Options
) -> list[Lowering]:
    with _cpu_alarm() as set_alarm:
        return [_lower(function, passes, options, set_alarm) for function in functions]


def _lower(
    function: Function, passes: Sequence[str], options: Options, set_alarm: _Alarm
) -> Lowering:
    result: Function | PassError | Judgement
    size = sum([len(block.instrs) for block in function.blocks])
    seconds = _PASS_SECONDS + size // _INSTRUCTIONS_A_SECOND
    with recording() as taken:
        try:
            set_alarm(seconds)
            try:
                result = run_passes(function, passes, options)
            finally:
                set_alarm(0)
        except PassError as error:
            result = error
        except TimeoutError:
            result = Judgement(Verdict.TIMEOUT, f"the pass still ran after {seconds} s of CPU time")
        except Exception as error:
            result = Judgement(Verdict.CRASH, describe_error(error))
    return Lowering(result, frozenset(taken))


@contextmanager
def _cpu_alarm() -> Iterator[_Alarm]:
    """To stop a Python pass that does not end. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda _: None
        return

    def expire(*_: object) -> None:
        raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, expire)
    try:
        yield partial(signal.setitimer, signal.ITIMER_VIRTUAL)
    finally:
        signal.signal(signal.SIGVTALRM, previous)


def describe_error(error: Exception) -> str:
    """The exception and the function that raised it, without paths or line numbers."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).stem}.{frame.name}: {error}"
