"""How many waves a reference and its candidates run on, and what may be said after them."""

from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cached_property
from typing import Final

import numpy as np

from oracle.concrete import waves
from oracle.concrete.arrays import Array
from oracle.concrete.differential import Batch
from oracle.concrete.simulation import OUT_OF_STEPS, Simulation, Start
from oracle.explain import summary
from oracle.semantics.value import Value
from oracle.stages.entry import Entry, constants_of
from oracle.stages.program import Program
from oracle.verdict import Counterexample, Judgement, Verdict

MOST_WAVES: Final = 4096
_NO_EFFECTS: Final = "the input has no store, export or result, so only its ending was compared"
_WAVES_A_STEP: Final = 48
"""A step costs twice as much for this many waves as for none."""
_STEPS_A_STORE: Final = 2
"""What it costs to compare one wave's store."""
_SEARCH: Final = 30_000
"""The steps that a search for blocks which no wave has run may cost."""


class Effort(Enum):
    """The waves that are always run, the steps that further ones may cost, and the steps that one
    wave may take."""

    QUICK = waves.FIRST_WAVES, 0, 8000
    PATHS = 64, 0, 40_000
    """For a pass that only moves masks."""
    VALUES = 64, 6000, 40_000

    def budget(self, program: Program) -> int:
        return self.value[2] + 2 * program.size


class Samples:
    def __init__(self, program: Program, entry: Entry, effort: Effort) -> None:
        self.program, self._entry, self._effort = program, entry, effort
        self._batches: list[Batch] = []
        self._count = 0
        self._cost = 0.0
        self._least, self._affordable, _ = effort.value
        self._reached: set[int] = set()

    @cached_property
    def _constants(self) -> tuple[int, ...]:
        return constants_of(self.program.fn)

    def _add_batch(self) -> None:
        """Long loops get their full budget until one proves too long for it."""
        start, program = self._count, self.program
        count = min(max(waves.FIRST_WAVES, 3 * start), waves.MOST_WAVES, MOST_WAVES - start)
        budget, runs = self._effort.budget(program), [batch.run for batch in self._batches]
        if any(OUT_OF_STEPS in run.dropped for run in runs) or len(runs) > 1:
            longest = max(int((run.steps * run.ended).max()) for run in runs)
            budget = min(budget, 2 * longest + 2 * program.size + 1000)
        constants = self._constants if start else ()
        seeded = waves.seeded(start, count, program.fn.target.wave_size, constants)
        batch = Batch(program, Start(seeded, self._entry), budget)
        self._batches.append(batch)
        self._count += count
        self._cost += batch.run.total_steps * (1 + count / _WAVES_A_STEP) + count
        self._cost += len(batch.run.memory.log) * count * _STEPS_A_STORE
        self._reached |= _blocks(batch.run.reached, batch.run.ended)

    def _wants_more(self, is_searching: bool) -> bool:
        allowed = _SEARCH + 8 * self.program.size if is_searching else self._affordable
        return self._count < self._least or (self._count < MOST_WAVES and self._cost < allowed)

    def add_waves(self, count: int) -> None:
        self._least = min(max(self._least, self._count) + count, MOST_WAVES)

    @cached_property
    def problem(self) -> Judgement | None:
        while not self._has_ended() and self._wants_more(is_searching=True):
            self._add_batch()
        if self._has_ended():
            return None
        reason = next(iter(self._batches[0].run.dropped))
        return self.result(Verdict.INCONCLUSIVE, f"on every wave the input {reason}")

    def _has_ended(self) -> bool:
        return any(np.count_nonzero(batch.run.ended) for batch in self._batches)

    @property
    def well_defined(self) -> bool:
        runs = [batch.run for batch in self._batches]
        return all(
            not run.dropped
            and not any(np.count_nonzero(v.is_undefined.data & on) for v, on in _data(run, 0))
            for run in runs
        )

    def result(
        self, verdict: Verdict, detail: str = "", example: Counterexample | None = None
    ) -> Judgement:
        return Judgement(verdict, detail, len(self._reached), len(self.program.blocks), example)

    def judge(self, candidate: Program) -> Judgement:
        is_thorough = self._effort is not Effort.QUICK
        reached: set[int] = set()
        its_reached: set[int] = set()
        done, doubt, has_data, has_defined_data = 0, "", False, False
        while True:
            for batch in self._batches[done:]:
                outcome = batch.against(candidate, with_paths=is_thorough)
                if example := outcome.counterexample:
                    return self.result(Verdict.MISCOMPILE, summary(example), example)
                doubt = doubt or outcome.doubt
                reached |= _blocks(outcome.reference.reached, outcome.compared)
                its_reached |= _blocks(outcome.candidate.reached, outcome.compared)
            done = len(self._batches)
            is_searching = is_thorough and len(reached) < len(self.program.blocks)
            if not self._wants_more(is_searching or not reached):
                break
            self._add_batch()
        if doubt:
            return self.result(
                Verdict.INCONCLUSIVE, f"the two differ after {doubt}, which is not modelled"
            )
        return self.result(Verdict.OK)


def _blocks(run_by: Mapping[int, Array], chosen: Array) -> set[int]:
    return {number for number, each in run_by.items() if np.count_nonzero(each & chosen)}


def _data(run: Simulation, skipped: int) -> Iterator[tuple[Value, Array]]:
    for seen in run.observations:
        if seen.site.channel != "blocks":
            yield from ((value, seen.lanes) for value in seen.values)
    yield from ((each.value, each.lanes) for each in run.memory.log if each.value is not None)
