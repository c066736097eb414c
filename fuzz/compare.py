"""The three-way check: LLVM's output and pylower's are each judged against the input.

`compare` runs llc and then judges. `judge_outcomes` is the judging half alone, for callers that
already hold what LLVM made of each function.
"""

from __future__ import annotations

import signal
import threading
import traceback
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Final

from oracle.judge import Reference
from oracle.llvm import Llvm, batch
from oracle.llvm.batch import Outcome
from oracle.preconditions import violation
from oracle.verdict import Judgement, Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.opcodes import CONTROL_FLOW_PSEUDOS
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function
from pylower.passes import run_passes
from pylower.passes.options import Options, PassError


class Side(StrEnum):
    LLVM = "llvm"
    PYLOWER = "pylower"


BOTH: Final = (Side.LLVM, Side.PYLOWER)
NOT_ASKED: Final = Judgement(Verdict.INCONCLUSIVE, "this side was not run")

_DEFAULT_OPTIONS: Final = Options()
# A campaign sends one in this many of the outputs that print like LLVM's to the verifier. They
# can still differ in kill and dead flags, which only the verifier reads.
_SAMPLE: Final = 16
_PASS_SECONDS: Final = 5
_INSTRUCTIONS_A_SECOND: Final = 100


@dataclass(frozen=True)
class Comparison:
    function: Function
    passes: tuple[str, ...]
    llvm: Judgement
    pylower: Judgement
    llvm_text: str | None = None
    """LLVM's output as one YAML document; None where it gave none."""
    pylower_text: str | None = None
    alike: bool = False
    """Whether the outputs differ only in numbering, kill and dead flags, and PHI order."""

    @cached_property
    def changed(self) -> bool:
        """Whether LLVM changed the function; pylower stands in where LLVM gave no output."""
        output = self.llvm_text or self.pylower_text
        return output is not None and not prints_alike(print_function(self.function), output)

    def of(self, side: str) -> Judgement:
        return self.llvm if side == Side.LLVM else self.pylower


def compare(
    functions: Sequence[Function],
    passes: Sequence[str],
    llvm: Llvm,
    *,
    ir: str | None = None,
    options: Options = _DEFAULT_OPTIONS,
    thorough: bool = True,
    sides: Collection[str] = BOTH,
) -> list[Comparison]:
    """Run `passes` on each function in LLVM and in Python, and judge both outputs.

    Without `thorough`, fewer waves run, and outputs that print like LLVM's are only sampled for
    the verifier. A side that is not in `sides` is `NOT_ASKED`; the input is verified either way.
    """
    if Side.LLVM in sides:
        extra = options.llc_switches
        outcomes = batch.run_passes(
            llvm, functions, passes, ir=ir, opt_level=options.opt_level, extra_args=extra
        )
    else:
        outcomes = [_as_input_check(outcome) for outcome in batch.verify(llvm, functions, ir=ir)]
    return judge_outcomes(
        functions, outcomes, passes, llvm, ir=ir, options=options, thorough=thorough, sides=sides
    )


def judge_outcomes(
    functions: Sequence[Function],
    outcomes: Sequence[Outcome],
    passes: Sequence[str],
    verifier: Llvm | None,
    *,
    ir: str | None = None,
    options: Options = _DEFAULT_OPTIONS,
    thorough: bool = True,
    sides: Collection[str] = BOTH,
) -> list[Comparison]:
    """Judge what LLVM made of each function, and what the Python passes make of it.

    pylower's outputs go through `verifier`, unless it is None or cannot read MIR.
    """
    judging = _Judging(tuple(passes), options, thorough, sides)
    comparisons = []
    unverified: dict[int, Function] = {}
    for index, (function, outcome) in enumerate(zip(functions, outcomes, strict=True)):
        comparison, lowered = judging.run(function, outcome)
        comparisons.append(comparison)
        if lowered is not None and (thorough or _owes_verification(comparison)):
            unverified[index] = lowered
    if unverified and verifier is not None and verifier.reads_mir:
        verified = batch.verify(verifier, list(unverified.values()), ir=ir)
        for index, outcome in zip(unverified, verified, strict=True):
            comparisons[index] = _after_verification(comparisons[index], outcome)
    return comparisons


@dataclass(frozen=True)
class _Judging:
    """Everything about one function that needs no further run of LLVM."""

    passes: tuple[str, ...]
    options: Options
    thorough: bool
    sides: Collection[str]

    def run(self, function: Function, outcome: Outcome) -> tuple[Comparison, Function | None]:
        """The comparison, and pylower's output if it gave one."""
        try:
            return self._three_way(function, outcome)
        except Exception as error:
            # A fault in the judge is pylower's own. It must fail the run, and say nothing of LLVM.
            fault = Judgement(
                Verdict.CRASH, f"internal error while judging: {describe_error(error)}"
            )
            unjudged = Judgement(Verdict.INCONCLUSIVE, fault.detail)
            return Comparison(function, self.passes, _failure(outcome) or unjudged, fault), None

    def _three_way(
        self, function: Function, outcome: Outcome
    ) -> tuple[Comparison, Function | None]:
        if outcome.verdict is Verdict.INVALID_INPUT:
            # A broken precondition says more than LLVM does, such as which stage the MIR is from.
            reason = violation(function, *self.passes) or outcome.message
            return self._invalid(function, reason), None
        reference = Reference(function, self.passes, thorough=self.thorough)
        if reference.problem and reference.problem.verdict is Verdict.INVALID_INPUT:
            return self._invalid(function, reference.problem.detail), None
        try:
            lowered, ours = self._judge_pylower(function, reference)
        except PassError as error:
            return self._refused(function, outcome, reference, error), None

        our_text = print_function(lowered) if lowered else None
        their_text = outcome.text if outcome.text and Side.LLVM in self.sides else None
        alike = bool(our_text and their_text and prints_alike(our_text, their_text))
        if Side.LLVM not in self.sides:
            theirs = NOT_ASKED
        elif failure := _failure(outcome):
            theirs = failure
        elif alike and not ours.verdict.is_wrong:
            theirs = ours
        else:  # A counterexample must name LLVM's own registers and blocks.
            theirs = reference.judge(parse_function(outcome.text, function))
        return Comparison(function, self.passes, theirs, ours, their_text, our_text, alike), lowered

    def _judge_pylower(
        self, function: Function, reference: Reference
    ) -> tuple[Function | None, Judgement]:
        if Side.PYLOWER not in self.sides:
            return None, NOT_ASKED
        try:
            with _cpu_limit(function):
                lowered = run_passes(function, self.passes, self.options)
        except PassError:
            raise
        except TimeoutError as error:
            return None, Judgement(Verdict.TIMEOUT, str(error))
        except Exception as error:
            return None, Judgement(Verdict.CRASH, describe_error(error))
        return lowered, _left_unlowered(lowered, self.passes) or reference.judge(lowered)

    def _refused(
        self, function: Function, outcome: Outcome, reference: Reference, error: PassError
    ) -> Comparison:
        """Input that LLVM gets right is not invalid: to refuse it is a fault of pylower's."""
        if outcome.text and Side.LLVM in self.sides:
            theirs = reference.judge(parse_function(outcome.text, function))
            if theirs.verdict is Verdict.OK:
                ours = Judgement(Verdict.CRASH, f"refuses input that LLVM gets right: {error}")
                return Comparison(function, self.passes, theirs, ours, outcome.text)
        return self._invalid(function, str(error))

    def _invalid(self, function: Function, reason: str) -> Comparison:
        invalid = Judgement(Verdict.INVALID_INPUT, reason)
        return Comparison(function, self.passes, invalid, invalid)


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


def _left_unlowered(output: Function, passes: Sequence[str]) -> Judgement | None:
    """The simulator gives pseudos their meaning, so it would pass a lowering that did nothing."""
    if "si-lower-control-flow" in passes:
        for instr in output.instrs():
            if instr.opcode in CONTROL_FLOW_PSEUDOS:
                return Judgement(Verdict.VERIFIER, f"A pseudo is left unlowered: {instr.opcode}")
    return None


def _failure(outcome: Outcome) -> Judgement | None:
    """LLVM's crash, hang or verifier error, which stands whatever the simulator can say."""
    return None if outcome.verdict is Verdict.OK else Judgement(outcome.verdict, outcome.message)


def _as_input_check(outcome: Outcome) -> Outcome:
    """Whatever stops LLVM from verifying an input makes that input invalid."""
    if outcome.verdict is Verdict.OK:
        return outcome
    return Outcome(Verdict.INVALID_INPUT, "", outcome.message)


def _owes_verification(comparison: Comparison) -> bool:
    if not comparison.alike or comparison.llvm.verdict.is_wrong:
        return True
    return zlib.crc32((comparison.pylower_text or "").encode()) % _SAMPLE == 0


def _after_verification(comparison: Comparison, outcome: Outcome) -> Comparison:
    if outcome.verdict is Verdict.OK:
        return comparison
    return replace(comparison, pylower=Judgement(Verdict.VERIFIER, outcome.message))


def describe_error(error: Exception) -> str:
    """The exception and the function that raised it, without paths or line numbers."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).stem}.{frame.name}: {error}"
