"""Decides, for many candidates at a time, which still show the failure being reduced."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from oracle.judge import Reference

from fuzz.compare import Comparison, Side, compare
from fuzz.reduce.repair import unbound
from fuzz.reduce.specimen import Specimen
from fuzz.reduce.symptom import departures_of, symptom_of
from oracle.llvm import Llvm
from oracle.verdict import Verdict
from pylower.mir.model import Function
from pylower.mir.printer import print_function

# Limits are counts and not seconds, so that a result does not depend on the machine.
_TRIALS: Final = 5000
_TRIALS_OF_A_HANG: Final = 40


class Probe:
    """Holds the best case so far, and what any candidate must keep of it.

    A candidate keeps the symptom. It is valid, and as well-defined as the best case. The other
    side stays as right as it was, which keeps a reduction from drifting into input that no pass
    can get right. It meets no known bug of LLVM that the best case does not meet.
    """

    def __init__(
        self, specimen: Specimen, comparison: Comparison, side: Side, llvm: Llvm, deadline: float
    ) -> None:
        self.symptom = symptom_of(comparison, side)
        self._other = Side.PYLOWER if side is Side.LLVM else Side.LLVM
        self._llvm = llvm
        self._deadline = deadline
        self._trials = _TRIALS_OF_A_HANG if self.symptom.verdict is Verdict.TIMEOUT else _TRIALS
        self._rejected: set[int] = set()
        self._thorough = True
        self.accept(specimen, comparison)
        self._choose_waves()

    @property
    def exhausted(self) -> bool:
        return self._trials <= 0 or time.monotonic() > self._deadline

    def accept(self, specimen: Specimen, comparison: Comparison) -> None:
        self.best = specimen
        self.departures = departures_of(comparison, specimen.options)
        self._other_verdict = comparison.of(self._other).verdict
        self._unbound = unbound(specimen.function)
        self._well_defined = self._reference(specimen).well_defined

    def offer(self, specimen: Specimen) -> bool:
        """Accept a candidate if it still fails. Its passes and IR section may be other ones."""
        (comparison,) = self._failures(specimen, [specimen.function])
        if comparison is not None:
            self.accept(specimen, comparison)
        return comparison is not None

    def failures(self, functions: Sequence[Function]) -> list[Comparison | None]:
        """The comparison of each function that may replace the best case's, else None."""
        return self._failures(self.best, functions)

    def _choose_waves(self) -> None:
        """Simulate only the first set of waves, if that shows the failure."""
        self._thorough = False
        self._thorough = not self.offer(self.best)
        self._rejected.clear()

    def _failures(self, like: Specimen, functions: Sequence[Function]) -> list[Comparison | None]:
        context = (like.passes, like.ir)
        keys = [hash((context, fn.calling_convention, print_function(fn))) for fn in functions]
        untried = {k: fn for k, fn in zip(keys, functions, strict=True) if k not in self._rejected}
        self._trials -= len(untried)
        sound = {k: fn for k, fn in untried.items() if self._is_sound(replace(like, function=fn))}
        comparisons = compare(
            list(sound.values()),
            like.passes,
            self._llvm,
            ir=like.ir,
            options=like.options,
            thorough=self._thorough,
        )
        failing = {k: c for k, c in zip(sound, comparisons, strict=True) if self._is_same(c)}
        self._rejected |= untried.keys() - failing.keys()
        return [failing.get(key) for key in keys]

    def _reference(self, specimen: Specimen) -> Reference:
        return Reference(specimen.function, specimen.passes, thorough=self._thorough)

    def _is_sound(self, specimen: Specimen) -> bool:
        if not unbound(specimen.function) <= self._unbound:
            return False
        reference = self._reference(specimen)
        if reference.problem and reference.problem.verdict is Verdict.INVALID_INPUT:
            return False
        return reference.well_defined or not self._well_defined

    def _is_same(self, comparison: Comparison) -> bool:
        other = comparison.of(self._other).verdict
        # A rewrite that no wave runs is not judged, which is no reason to keep a crash's input big.
        unseen = other is Verdict.INCONCLUSIVE and self.symptom.verdict is not Verdict.MISCOMPILE
        return (
            symptom_of(comparison, self.symptom.side) == self.symptom
            and (other in (Verdict.OK, self._other_verdict) or unseen)
            and departures_of(comparison, self.best.options) <= self.departures
        )
