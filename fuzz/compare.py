"""The three-way check: LLVM's output and pylower's are each judged against the input.

`compare` runs llc and then judges. `judge_outcomes` is the judging half alone, for callers that
already hold what LLVM made of each function.
"""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Final, NamedTuple

from fuzz.aborts import suspects
from fuzz.lowering import Lowering, describe_error, lower_each
from fuzz.subject import Subject, prepare
from oracle.llvm import Llvm, batch
from oracle.llvm.batch import Outcome
from oracle.llvm.protocol import RELEASES
from oracle.postconditions import left_unlowered
from oracle.preconditions import violation
from oracle.verdict import Judgement, Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.printer import print_function
from pylower.passes.options import Options, PassError


class Side(StrEnum):
    LLVM = "llvm"
    PYLOWER = "pylower"


BOTH: Final = (Side.LLVM, Side.PYLOWER)
NOT_ASKED: Final = Judgement(Verdict.INCONCLUSIVE, "this side was not run")

_ALL_OK: Final = frozenset({Verdict.OK})
_DEFAULT_OPTIONS: Final = Options()
# A campaign sends at least one in this many of the outputs that print like LLVM's to the verifier.
# They can still differ in kill and dead flags, which only the verifier reads.
_SAMPLE: Final = 16
_TOGETHER: Final = 125
"""How many cases are decoded before any of them runs. More take memory and gain little time."""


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
    departures: frozenset[str] | None = None
    """The known bugs of LLVM that pylower's passes stepped around; None if they did not run."""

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
    generated: bool = False,
) -> list[Comparison]:
    """Run `passes` on each function in LLVM and in Python, and judge both outputs.

    Without `thorough`, fewer waves run, and outputs that print like LLVM's are only sampled for
    the verifier. A side that is not in `sides` is `NOT_ASKED`; the input is verified either way.
    Functions that are `generated` meet the preconditions by construction, so these are checked
    only before a verdict other than `ok` is given.
    """
    judging = _Judging(tuple(passes), llvm, options, thorough, sides, generated)
    if Side.LLVM not in sides:
        outcomes = [_as_input_check(outcome) for outcome in batch.verify(llvm, functions, ir=ir)]
        return judging.all(functions, outcomes, ir)
    # Nearly every case that aborts llc or prints unlike its output meets a known bug, which the
    # Python passes notice. So a campaign runs them first, and saves llc processes.
    if Side.PYLOWER in sides and not thorough:
        judging.lower_all(functions)
    owing = {
        ours.result: ours.text
        for ours in judging.lowered.values()
        if isinstance(ours.result, Function) and not ir and (ours.departures or ours.is_sampled)
    }
    outcomes = batch.run_passes(
        llvm,
        [*functions, *owing],
        passes,
        ir=ir,
        opt_level=options.opt_level,
        extra_args=options.llc_switches,
        suspects=suspects({fn: ours.departures for fn, ours in judging.lowered.items()}),
        idle=owing,
    )
    judging.verified.update(zip(owing, outcomes[len(functions) :], strict=True))
    return judging.all(functions, outcomes[: len(functions)], ir)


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
    return _Judging(tuple(passes), verifier, options, thorough, sides).all(functions, outcomes, ir)


class _Ours(NamedTuple):
    """A `Lowering`, and its text if it gave a function."""

    result: Function | PassError | Judgement
    departures: frozenset[str]
    text: str

    @property
    def is_sampled(self) -> bool:
        return zlib.crc32(self.text.encode()) % _SAMPLE == 0


def _printed(lowering: Lowering) -> _Ours:
    result, departures = lowering
    try:
        text = print_function(result) if isinstance(result, Function) else ""
    except Exception as error:
        result, text = Judgement(Verdict.CRASH, f"unprintable: {describe_error(error)}"), ""
    return _Ours(result, departures, text)


@dataclass(frozen=True)
class _Judging:
    passes: tuple[str, ...]
    verifier: Llvm | None
    options: Options
    thorough: bool
    sides: Collection[str]
    generated: bool = False
    lowered: dict[Function, _Ours] = field(default_factory=dict)
    """What the Python passes made of each function."""
    verified: dict[Function, Outcome] = field(default_factory=dict)
    """What LLVM's verifier said of their outputs."""

    def lower(self, function: Function) -> _Ours:
        if function not in self.lowered:
            self.lower_all([function])
        return self.lowered[function]

    def lower_all(self, functions: Sequence[Function]) -> None:
        lowerings = lower_each(functions, self.passes, self.options)
        self.lowered.update(zip(functions, map(_printed, lowerings), strict=True))

    def all(
        self, functions: Sequence[Function], outcomes: Sequence[Outcome], ir: str | None
    ) -> list[Comparison]:
        pairs = list(zip(functions, outcomes, strict=True))
        judged = [
            each
            for start in range(0, len(pairs), _TOGETHER)
            for each in self._together(pairs[start : start + _TOGETHER])
        ]
        owing = [
            output
            for comparison, output in judged
            if output and output not in self.verified and self._owes_verification(comparison)
        ]
        if owing and self.verifier is not None and self.verifier.reads_mir:
            self.verified.update(zip(owing, batch.verify(self.verifier, owing, ir=ir), strict=True))
        return [
            _after_verification(comparison, self.verified.get(output) if output else None)
            for comparison, output in judged
        ]

    def _together(
        self, pairs: Sequence[tuple[Function, Outcome]]
    ) -> list[tuple[Comparison, Function | None]]:
        subjects: deque[Subject] = deque()
        ready = []
        for function, outcome in pairs:
            text = outcome.text if Side.LLVM in self.sides else ""
            subjects.append(Subject(function, self.passes, self.thorough, self.generated, text))
            ours = self.lowered.get(function)
            if ours and isinstance(ours.result, Function):
                ready.append((subjects[-1], ours.result, ours.text))
        prepare(ready)
        ready.clear()  # Each subject is dropped once it is judged: its waves take much memory.
        return [self._one(subjects.popleft(), outcome) for _, outcome in pairs]

    def _owes_verification(self, comparison: Comparison) -> bool:
        if self.thorough or not comparison.alike or comparison.llvm.verdict.is_wrong:
            return True
        return self.lower(comparison.function).is_sampled

    def _one(self, subject: Subject, outcome: Outcome) -> tuple[Comparison, Function | None]:
        """The comparison, and pylower's output if it gave one."""
        function = subject.function
        try:
            found, lowered = self._three_way(subject, outcome)
            is_suspect = self.generated and {found.llvm.verdict, found.pylower.verdict} != _ALL_OK
            if is_suspect and (reason := violation(function, *self.passes)):
                return self._invalid(function, reason), None
            return found, lowered
        except ImportError:
            raise
        except Exception as error:
            # A fault in the judge is pylower's own. It must fail the run, and say nothing of LLVM.
            fault = Judgement(
                Verdict.CRASH, f"internal error while judging: {describe_error(error)}"
            )
            unjudged = Judgement(Verdict.INCONCLUSIVE, fault.detail)
            return Comparison(function, self.passes, _failure(outcome) or unjudged, fault), None

    def _three_way(self, subject: Subject, outcome: Outcome) -> tuple[Comparison, Function | None]:
        function = subject.function
        if outcome.verdict is Verdict.INVALID_INPUT:
            # A broken precondition says more than LLVM does, such as which stage the MIR is from.
            reason = violation(function, *self.passes) or outcome.message
            return self._invalid(function, reason), None
        problem = subject.reference.problem
        if problem and problem.verdict is Verdict.INVALID_INPUT:
            return self._invalid(function, problem.detail), None
        lowered, ours, departures, our_text = None, NOT_ASKED, None, ""
        if Side.PYLOWER in self.sides:
            result, departures, our_text = self.lower(function)
            if isinstance(result, PassError):
                return self._refused(subject, result), None
            if isinstance(result, Judgement):
                ours = result
            else:
                lowered, ours = result, self._judge_output(subject, result, RELEASES[-1])

        their_text = subject.their_text or None
        alike = bool(our_text) and subject.prints_like(our_text)
        if Side.LLVM not in self.sides:
            theirs = NOT_ASKED
        elif failure := _failure(outcome):
            theirs = failure
        elif alike and not ours.verdict.is_wrong:
            theirs = ours
        else:  # A counterexample must name LLVM's own registers and blocks.
            theirs = self._judge_llvm(subject)
        found = Comparison(
            function, self.passes, theirs, ours, their_text, our_text or None, alike, departures
        )
        return found, lowered

    def _judge_llvm(self, subject: Subject) -> Judgement:
        """A release that is not known is held to the least that any of them lowers."""
        release = self.verifier.major if self.verifier else RELEASES[0]
        return self._judge_output(subject, subject.their_output, release)

    def _judge_output(self, subject: Subject, output: Function, release: int) -> Judgement:
        left = left_unlowered(output, self.passes, release)
        return Judgement(Verdict.VERIFIER, left) if left else subject.reference.judge(output)

    def _refused(self, subject: Subject, error: PassError) -> Comparison:
        """Input that LLVM gets right is not invalid: to refuse it is a fault of pylower's."""
        function = subject.function
        if subject.their_text:
            theirs = self._judge_llvm(subject)
            if theirs.verdict is Verdict.OK:
                ours = Judgement(Verdict.CRASH, f"refuses input that LLVM gets right: {error}")
                return Comparison(function, self.passes, theirs, ours, subject.their_text)
        return self._invalid(function, str(error))

    def _invalid(self, function: Function, reason: str) -> Comparison:
        invalid = Judgement(Verdict.INVALID_INPUT, reason)
        return Comparison(function, self.passes, invalid, invalid)


def _failure(outcome: Outcome) -> Judgement | None:
    """LLVM's crash, hang or verifier error, which stands whatever the simulator can say."""
    return None if outcome.verdict is Verdict.OK else Judgement(outcome.verdict, outcome.message)


def _as_input_check(outcome: Outcome) -> Outcome:
    """Whatever stops LLVM from verifying an input makes that input invalid."""
    if outcome.verdict is Verdict.OK:
        return outcome
    return Outcome(Verdict.INVALID_INPUT, "", outcome.message)


def _after_verification(comparison: Comparison, outcome: Outcome | None) -> Comparison:
    if outcome is None or outcome.verdict is Verdict.OK:
        return comparison
    return replace(comparison, pylower=Judgement(Verdict.VERIFIER, outcome.message))
