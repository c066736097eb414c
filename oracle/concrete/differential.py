"""Runs a reference once on each batch of waves, and any number of candidates against that."""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete import races, witness
from oracle.concrete.arrays import Array
from oracle.concrete.compare import Mismatch, first_mismatch
from oracle.concrete.simulation import Leeway, Simulation, Start
from oracle.concrete.trace import Traced
from oracle.concrete.waves import Waves
from oracle.stages.program import Program
from oracle.verdict import Counterexample

_SLACK: Final = 8
"""How many times the reference's steps a candidate gets, before it is said not to end."""


class Outcome(NamedTuple):
    reference: Simulation
    candidate: Simulation
    compared: Array
    """The waves on which the candidate did what the reference did."""
    counterexample: Counterexample | None = None
    doubt: str = ""
    """The unknown operations that may account for a difference."""


class Batch:
    """A reference's run."""

    def __init__(self, program: Program, start: Start, budget: int) -> None:
        self.program, self.start, self._budget = program, start, budget
        self.run = Simulation(program, start).run(budget)

    def against(self, candidate: Program, *, with_paths: bool) -> Outcome:
        reference, ended = self.run, self.run.ended
        other = Simulation(candidate, self.start, waves=ended, quota=reference.quota())
        mismatch = first_mismatch(reference, other.run(self._budget_of(candidate)), ended)
        if mismatch is None:
            return Outcome(reference, other, ended)
        # Most runs agree, so only now is it worth finding what the reference leaves open.
        leeway = self._leeway(self.start, ended)
        reference, other, mismatch = self._rerun(Simulation, candidate, self.start, ended, leeway)
        unknown = self.program.unknown - candidate.unknown | candidate.unknown - self.program.unknown
        if mismatch and unknown:
            leeway = leeway._replace(unknown=frozenset(unknown))
            reference, other, mismatch = self._rerun(Simulation, candidate, self.start, ended, leeway)
            if mismatch is None:
                names = sorted({name.split()[0] for name in unknown})
                return Outcome(reference, other, ended & False, doubt=", ".join(names))
        if mismatch is None:
            return Outcome(reference, other, reference.ended)
        example = witness.without_paths(mismatch, other)
        if with_paths or mismatch.kind == "endless":
            example = self._replay(candidate, mismatch.wave, leeway.unknown)
        return Outcome(reference, other, reference.ended & other.ended, example)

    def _budget_of(self, candidate: Program) -> int:
        longest = int((self.run.steps * self.run.ended).max())
        growth = max(1.0, candidate.size / max(self.program.size, 1))
        return int(_SLACK * growth * longest) + 2 * candidate.size + 500

    def _leeway(self, start: Start, waves: Array) -> Leeway:
        run = Simulation(self.program, start, waves=waves, logs_loads=True).run(self._budget)
        return Leeway(races.find(run.memory.log, (len(start.waves), run.size)))

    def _rerun(
        self,
        kind: Callable[..., Simulation],
        candidate: Program,
        start: Start,
        waves: Array,
        leeway: Leeway,
        patience: int = 1,
    ) -> tuple[Simulation, Simulation, Mismatch | None]:
        reference = kind(self.program, start, waves=waves, leeway=leeway).run(self._budget)
        other = kind(candidate, start, waves=reference.ended, quota=reference.quota(), leeway=leeway)
        other.run(patience * self._budget_of(candidate))
        return reference, other, first_mismatch(reference, other, reference.ended)

    def _replay(self, candidate: Program, row: int, unknown: frozenset[str]) -> Counterexample | None:
        """Run one wave alone, from its data. None if it only needed more steps."""
        waves = self.start.waves
        start, alone = Start(Waves([waves.waves[row]], waves.size), self.start.entry), np.ones((1, 1), bool)
        leeway = self._leeway(start, alone)._replace(unknown=unknown)
        reference, other, mismatch = self._rerun(Traced, candidate, start, alone, leeway, patience=4)
        assert isinstance(reference, Traced)
        assert isinstance(other, Traced)
        return mismatch and witness.counterexample(mismatch, reference, other)
