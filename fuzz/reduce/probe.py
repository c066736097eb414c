"""Decides, for many candidates at a time, which still show the failure being reduced."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from fuzz.compare import Comparison, Side, judge_outcomes
from fuzz.reduce.repair import dead_ends, unbound
from fuzz.reduce.specimen import Specimen
from fuzz.reduce.symptom import departures_of, symptom_of
from oracle.judge import Reference
from oracle.llvm import Llvm, batch
from oracle.verdict import Verdict
from pylower.mir.model import Function
from pylower.mir.printer import print_function

# Limits are counts and not seconds, so that a result does not depend on the machine.
_TRIALS: Final = 5000
_TRIALS_OF_A_HANG: Final = 40


class Probe(ABC):
    """Holds the best case so far. A candidate must be valid, and as well-defined as that one."""

    widest_batch: int
    narrowest_batch: int

    def __init__(self, specimen: Specimen, trials: int, deadline: float) -> None:
        self._trials, self._deadline = trials, deadline
        self._thorough = False
        self._rejected: set[int] = set()
        self.accept(specimen)

    @property
    def exhausted(self) -> bool:
        return self._trials <= 0 or time.monotonic() > self._deadline

    def accept(self, specimen: Specimen) -> None:
        self.best = specimen
        self.departures = departures_of(specimen.function, specimen.passes, specimen.options)
        self._unbound, self._dead_ends = unbound(specimen.function), dead_ends(specimen.function)
        self._well_defined = self._reference(specimen).well_defined

    def offer(self, specimen: Specimen) -> bool:
        """Accept a candidate if it will do. Its passes and IR section may be other ones."""
        (good,) = self._sift(specimen, [specimen.function])
        if good:
            self.accept(specimen)
        return good

    def sift(self, functions: Sequence[Function]) -> list[bool]:
        """Whether each function may replace the best case's."""
        return self._sift(self.best, functions)

    @abstractmethod
    def _still_fail(self, like: Specimen, functions: Sequence[Function]) -> list[bool]: ...

    def _sift(self, like: Specimen, functions: Sequence[Function]) -> list[bool]:
        context = (like.passes, like.ir, self._thorough, str(like.function.attributes))
        keys = [hash((context, fn.calling_convention, print_function(fn))) for fn in functions]
        untried = {k: fn for k, fn in zip(keys, functions, strict=True) if k not in self._rejected}
        self._trials -= len(untried)
        sound = {k: fn for k, fn in untried.items() if self._is_sound(replace(like, function=fn))}
        results = self._still_fail(like, list(sound.values())) if sound else []
        good = {key for key, fails in zip(sound, results, strict=True) if fails}
        self._rejected |= untried.keys() - good
        return [key in good for key in keys]

    def _reference(self, specimen: Specimen) -> Reference:
        return Reference(specimen.function, specimen.passes, thorough=self._thorough)

    def _is_sound(self, specimen: Specimen) -> bool:
        fn = specimen.function
        if unbound(fn) > self._unbound or dead_ends(fn) > self._dead_ends:
            return False
        if not self._keeps_departures(specimen):
            return False
        reference = self._reference(specimen)
        if reference.problem and reference.problem.verdict is Verdict.INVALID_INPUT:
            return False
        return reference.well_defined or not self._well_defined

    @abstractmethod
    def _keeps_departures(self, specimen: Specimen) -> bool: ...


class LlvmProbe(Probe):
    """Asks llc. A candidate keeps the symptom, and meets no known bug that the best case does not.

    The other side stays as right as it was, which keeps a reduction from drifting into input that
    no pass can get right. Only if `strict` does that take in LLVM's verifier, at a process a time.
    """

    widest_batch = 24

    def __init__(
        self,
        specimen: Specimen,
        comparison: Comparison,
        side: Side,
        llvm: Llvm,
        deadline: float,
        strict: bool = False,
    ) -> None:
        self.symptom = symptom_of(comparison, side)
        hangs = self.symptom.verdict is Verdict.TIMEOUT
        super().__init__(specimen, _TRIALS_OF_A_HANG if hangs else _TRIALS, deadline)
        self._llvm = llvm
        self._verifier = llvm if strict or side is Side.PYLOWER else None
        self._other = Side.PYLOWER if side is Side.LLVM else Side.LLVM
        self._other_verdict = comparison.of(self._other).verdict
        self.aborts = side is Side.LLVM and self.symptom.verdict is not Verdict.MISCOMPILE
        """Whether each candidate that still fails costs a process of its own."""
        self.narrowest_batch = 1 if self.aborts else 8
        # The first set of waves is enough, unless the failure takes a later one.
        if not self.aborts and not self.offer(specimen):
            self._thorough = True
            self.accept(specimen)

    def _keeps_departures(self, specimen: Specimen) -> bool:
        taken = departures_of(specimen.function, specimen.passes, specimen.options)
        return taken <= self.departures

    def _still_fail(self, like: Specimen, functions: Sequence[Function]) -> list[bool]:
        passes, options = like.passes, like.options
        outcomes = batch.run_passes(
            self._llvm,
            functions,
            passes,
            like.ir,
            options.opt_level,
            extra_args=like.run_options.extra,
        )
        comparisons = judge_outcomes(
            functions,
            outcomes,
            passes,
            self._verifier,
            ir=like.ir,
            options=options,
            thorough=self._thorough,
        )
        return [self.is_same(comparison) for comparison in comparisons]

    def is_same(self, comparison: Comparison) -> bool:
        other = comparison.of(self._other).verdict
        # A rewrite that no wave runs is not judged, which is no reason to keep a crash's input big.
        unseen = other is Verdict.INCONCLUSIVE and self.symptom.verdict is not Verdict.MISCOMPILE
        same = symptom_of(comparison, self.symptom.side) == self.symptom
        return same and (other in (Verdict.OK, self._other_verdict) or unseen)


class Rehearsal(Probe):
    """Asks only whether pylower still takes the same departures, which needs no process.

    That is a good guess at whether llc still aborts. `trail` has each case that was accepted.
    """

    widest_batch = narrowest_batch = 1

    def __init__(self, specimen: Specimen, deadline: float) -> None:
        self.trail: list[Specimen] = []
        super().__init__(specimen, _TRIALS, deadline)

    def accept(self, specimen: Specimen) -> None:
        super().accept(specimen)
        self.trail.append(specimen)

    def _keeps_departures(self, specimen: Specimen) -> bool:
        taken = departures_of(specimen.function, specimen.passes, specimen.options)
        return taken == self.departures

    def _still_fail(self, like: Specimen, functions: Sequence[Function]) -> list[bool]:
        return [True] * len(functions)
