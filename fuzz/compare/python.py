"""The Python passes as a candidate. No fault of theirs escapes or hangs."""

from __future__ import annotations

import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Final

from fuzz.compare.candidates import Output
from fuzz.compare.case import TestCase
from oracle.llvm import Llvm, batch
from oracle.verdict import Judgement, Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.printer import print_function
from pylower.mir.standalone import standalone
from pylower.passes import PASSES, run_passes
from pylower.passes.options import PassError
from pylower.passes.workarounds import recording

_PASS_SECONDS: Final = 5
_INSTRUCTIONS_A_SECOND: Final = 100

_Alarm = Callable[[int], object]
"""Has TimeoutError raised after so many seconds of CPU time; never, for 0."""


def has_python_version(passes: Sequence[str]) -> bool:
    return all(name in PASSES for name in passes)


def run_python(cases: Sequence[TestCase]) -> list[Output]:
    with _cpu_alarm() as set_alarm:
        return [_run(case, set_alarm) for case in cases]


def workarounds_of(case: TestCase) -> frozenset[str]:
    """The known bugs of LLVM that the Python passes step around on this case."""
    return run_python([case])[0].workarounds if has_python_version(case.passes) else frozenset()


def verified(
    cases: Sequence[TestCase],
    outputs: Sequence[Output],
    llvm: Llvm,
    own: Sequence[Output] = (),
    *,
    from_log: bool = False,
) -> list[Output]:
    """The outputs, each with its failure if LLVM's verifier rejects it and accepts its input.

    `own` are that LLVM's outputs, if it verified them: one that is the same needs no second look.
    """
    results = list(outputs)
    due = {
        place: output.function
        for place, output in enumerate(outputs)
        if output.function
        if not (own and prints_alike(own[place].text, output.text, keep_flags=True))
    }
    if not due or not llvm.reads_mir:
        return results

    def verify(functions: list[Function]) -> list[batch.Outcome]:
        if from_log and functions:
            module = standalone(*functions, release=llvm.major)
            return batch.verify(llvm, module.functions, module.ir)
        return batch.verify(llvm, functions, cases[0].ir)

    outcomes = dict(zip(due, verify([*due.values()]), strict=True))
    rejected = [place for place in due if outcomes[place].verdict is not Verdict.OK]
    inputs = verify([cases[place].function for place in rejected])
    for place, outcome in zip(rejected, inputs, strict=True):
        if outcome.verdict is Verdict.OK:
            failure = Judgement(Verdict.VERIFIER, outcomes[place].message)
            results[place] = outputs[place]._replace(failure=failure)
    return results


def _run(case: TestCase, set_alarm: _Alarm) -> Output:
    seconds = _PASS_SECONDS + case.length // _INSTRUCTIONS_A_SECOND
    with recording() as taken:
        try:
            set_alarm(seconds)
            try:
                function = run_passes(case.function, case.passes, case.options)
            finally:
                set_alarm(0)
            return Output(print_function(function), function=function, workarounds=frozenset(taken))
        except PassError as error:
            failure = Judgement(Verdict.INVALID_INPUT, str(error))
        except TimeoutError:
            failure = Judgement(Verdict.TIMEOUT, f"the pass still ran after {seconds} CPU seconds")
        except Exception as error:
            failure = Judgement(Verdict.CRASH, describe_error(error))
    return Output(failure=failure, workarounds=frozenset(taken))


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
