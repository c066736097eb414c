"""Run the Python passes on one function so that no fault of theirs escapes or hangs."""

from __future__ import annotations

import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from oracle.verdict import Judgement, Verdict
from pylower.mir.model import Function
from pylower.passes import run_passes
from pylower.passes.departures import recording
from pylower.passes.options import Options, PassError

_PASS_SECONDS: Final = 5
_INSTRUCTIONS_A_SECOND: Final = 100
_LET_LLC_FINISH: Final = frozenset(
    """
    i1-join-search-stops-early i1-leaves-nested-loops i1-phi-looks-into-loop
    i1-use-hidden-in-outer-phi i1-copy-merge-live-scc i1-merge-scc-live-out
    lcf-simple-if-kill-terminator lcf-combine-dup-operand lcf-combine-keeps-twin
    wqm-kill-inactive-lanes wqm-exec-move-in-bracket wqm-helpers-back-in-exact
    wqm-helpers-sway-uniform-code wqm-kill-f32-ordered wqm-rebuilt-while-lanes-wait
    oem-saveexec-exec-written-after oem-saveexec-exec-written-before oem-saveexec-result-live-out
    oem-saveexec-copy-overwritten oem-cmpx-mode-changed
    """.split()
)
"""The bugs that campaigns meet most, of those that only miscompile. The list only saves time."""


class Lowering(NamedTuple):
    result: Function | PassError | Judgement
    """The output, the reason why the input was refused, or how the passes failed."""
    departures: frozenset[str]
    """The known bugs of LLVM that the passes stepped around, as far as they got."""


def lower(function: Function, passes: Sequence[str], options: Options) -> Lowering:
    result: Function | PassError | Judgement
    with recording() as taken:
        try:
            with _cpu_limit(function):
                result = run_passes(function, passes, options)
        except PassError as error:
            result = error
        except TimeoutError as error:
            result = Judgement(Verdict.TIMEOUT, str(error))
        except Exception as error:
            result = Judgement(Verdict.CRASH, describe_error(error))
    return Lowering(result, frozenset(taken))


def may_abort(departures: frozenset[str]) -> bool:
    """Whether llc may well abort on a function that took these departures."""
    return not departures <= _LET_LLC_FINISH


@contextmanager
def _cpu_limit(function: Function) -> Iterator[None]:
    """Raise TimeoutError in a Python pass that does not end. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    size = sum(len(block.instrs) for block in function.blocks)
    seconds = _PASS_SECONDS + size // _INSTRUCTIONS_A_SECOND

    def expire(*_: object) -> None:
        raise TimeoutError(f"the pass still ran after {seconds} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def describe_error(error: Exception) -> str:
    """The exception and the function that raised it, without paths or line numbers."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).stem}.{frame.name}: {error}"
