"""Decides, for many variants at a time, which still show the failure being reduced."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from fuzz.compare import BASELINE, PYLOWER, Comparison, compare
from fuzz.compare.case import TestCase
from fuzz.compare.python import has_python_version, workarounds_of
from fuzz.edit.repair import dead_ends, hidden_divergence, unbound
from fuzz.progress import show_progress
from oracle.judge import Reference
from oracle.llvm import Llvm
from oracle.verdict import Verdict
from pylower.mir.model import Function
from pylower.mir.printer import print_function

# Limits are counts and not seconds, so that a result does not depend on the machine.
_TRIALS: Final = 5000
_TRIALS_OF_A_HANG: Final = 40


class Probe(ABC):
    """Holds the best case so far. A variant must be valid, and as well-defined as that one."""

    widest_batch: int
    narrowest_batch: int

    def __init__(self, case: TestCase, trials: int, deadline: float) -> None:
        self._trials, self._deadline = trials, deadline
        self._thorough = False
        self._rejected: set[int] = set()
        self.accept(case)

    @property
    def exhausted(self) -> bool:
        return self._trials <= 0 or time.monotonic() > self._deadline

    def accept(self, case: TestCase) -> None:
        self.best = case
        self.workarounds = workarounds_of(case)
        self._unbound, self._dead_ends = unbound(case.function), dead_ends(case.function)
        self._hidden_divergence = hidden_divergence(case.function)
        reference = self._reference(case)
        self._well_defined, self._unreached = reference.well_defined, _unreached(reference, case)

    def offer(self, case: TestCase) -> bool:
        """Accept a variant if it will do. Its passes and IR section may be other ones."""
        (good,) = self._sift(case, [case.function])
        if good:
            self.accept(case)
        return good

    def sift(self, functions: Sequence[Function]) -> list[bool]:
        """Whether each function may replace the best case's."""
        return self._sift(self.best, functions)

    @abstractmethod
    def _still_fail(self, like: TestCase, functions: Sequence[Function]) -> list[bool]: ...

    def _sift(self, like: TestCase, functions: Sequence[Function]) -> list[bool]:
        show_progress(f"reducing MIR: {self.best.length} instructions")
        context = (
            like.passes,
            like.options,
            like.ir,
            self._thorough,
            str(like.function.attributes),
        )
        keys = [hash((context, fn.calling_convention, print_function(fn))) for fn in functions]
        untried = {k: fn for k, fn in zip(keys, functions, strict=True) if k not in self._rejected}
        self._trials -= len(untried)
        sound = {k: fn for k, fn in untried.items() if self._is_sound(replace(like, function=fn))}
        results = self._still_fail(like, list(sound.values())) if sound else []
        good = {key for key, fails in zip(sound, results, strict=True) if fails}
        self._rejected |= untried.keys() - good
        return [key in good for key in keys]

    def _reference(self, case: TestCase) -> Reference:
        return Reference(case.function, case.passes, thorough=self._thorough)

    def _is_sound(self, case: TestCase) -> bool:
        fn = case.function
        if unbound(fn) > self._unbound or dead_ends(fn) > self._dead_ends:
            return False
        # Only a Python pass that stays right can show that code without such an edge is fair input.
        if not has_python_version(case.passes) and hidden_divergence(fn) > self._hidden_divergence:
            return False
        if not self._keeps_workarounds(case):
            return False
        reference = self._reference(case)
        if reference.problem and reference.problem.verdict is Verdict.INVALID_INPUT:
            return False
        if _unreached(reference, case) > self._unreached:
            return False  # `check` would call a mended llc's output inconclusive.
        return reference.well_defined or not self._well_defined

    @abstractmethod
    def _keeps_workarounds(self, case: TestCase) -> bool: ...


class LlvmProbe(Probe):
    """Asks llc. A variant must fail as the case does, and meet no further known bug.

    Only if `strict` is each judged in full, with LLVM's verifier on pylower's output.
    """

    widest_batch = 24

    def __init__(
        self,
        comparison: Comparison,
        candidate: str,
        llvm: Llvm,
        baseline: Llvm | None,
        deadline: float,
        strict: bool = False,
    ) -> None:
        case, verdict = comparison.case, comparison.judgements[candidate].verdict
        super().__init__(
            case, _TRIALS_OF_A_HANG if verdict is Verdict.TIMEOUT else _TRIALS, deadline
        )
        self._first, self._candidate = comparison, candidate
        self._llvm, self._baseline = llvm, baseline
        self._verify_python = strict or candidate == PYLOWER
        self.aborts = candidate != PYLOWER and verdict is not Verdict.MISCOMPILE
        """Whether each variant that still fails costs a process of its own."""
        self.narrowest_batch = 1 if self.aborts else 8
        # The first set of waves is enough, unless the failure takes a later one.
        if strict or not (self.aborts or self.offer(case)):
            self._thorough = True
            self.accept(case)

    def _keeps_workarounds(self, case: TestCase) -> bool:
        return workarounds_of(case) <= self.workarounds

    def _still_fail(self, like: TestCase, functions: Sequence[Function]) -> list[bool]:
        comparisons = compare(
            functions,
            like.passes,
            self._llvm,
            self._baseline,
            ir=like.ir,
            options=like.options,
            waves=like.waves,
            thorough=self._thorough,
            verify_python=self._verify_python,
        )
        return [fails_alike(self._first, each, self._candidate) for each in comparisons]


class WorkaroundProbe(Probe):
    """Asks only whether pylower still takes the same workarounds, which needs no process.

    That is a good guess at whether llc still aborts. `trail` has each case that was accepted.
    """

    widest_batch = narrowest_batch = 1

    def __init__(self, case: TestCase, deadline: float) -> None:
        self.trail: list[TestCase] = []
        super().__init__(case, _TRIALS, deadline)

    def accept(self, case: TestCase) -> None:
        super().accept(case)
        self.trail.append(case)

    def _keeps_workarounds(self, case: TestCase) -> bool:
        return workarounds_of(case) == self.workarounds

    def _still_fail(self, like: TestCase, functions: Sequence[Function]) -> list[bool]:
        return [True] * len(functions)


def _unreached(reference: Reference, case: TestCase) -> int:
    judgement = reference.judge(case.function)
    return judgement.blocks - judgement.blocks_reached


def fails_alike(old: Comparison, new: Comparison, candidate: str) -> bool:
    """Whether a candidate fails as it did, and the others are as right as they were.

    The second keeps a reduction from drifting into input that no pass can get right, or into a
    bug that the baseline has too.
    """
    if new.signature(candidate) != old.signature(candidate):
        return False
    if candidate != PYLOWER and new.change is not old.change:
        return False
    for name, was in old.judgements.items():
        now = new.judgements[name].verdict
        # Code that never ran is no reason to keep a case big, but a baseline must still pass.
        unseen = now is Verdict.INCONCLUSIVE and name != BASELINE
        if now not in (Verdict.OK, was.verdict) and not unseen:
            return False
    return True
