"""Runs a reference once on each batch of waves, and any number of candidates against that."""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete import races, witness
from oracle.concrete.arrays import Array
from oracle.concrete.compare import Mismatch, comparable, early_mismatch, first_mismatch
from oracle.concrete.simulation import OUT_OF_STEPS, Leeway, Simulation, Start
from oracle.concrete.trace import Traced
from oracle.concrete.waves import Waves
from oracle.stages.program import Program
from oracle.verdict import Counterexample

_SLACK: Final = 8
"""How many times the reference's steps a candidate gets, before it is said not to end."""
_BRIEF_RUN: Final = 3000
"""Steps enough for a loop that goes round once for each lane."""
_LONG_RUN: Final = 150_000
"""Steps enough for the loop that a large `memcpy` becomes."""
_MOST_SLOW: Final = 3
"""After so many waves that only needed more steps, the others that did not end are let go."""


class Outcome(NamedTuple):
    reference: Simulation
    candidate: Simulation
    compared: Array
    """The waves on which the candidate did what the reference did."""
    counterexample: Counterexample | None = None
    doubt: str = ""
    """Why a difference that was seen may be none."""


class Batch:
    """A reference's run."""

    def __init__(self, program: Program, start: Start, budget: int) -> None:
        self.program, self.start, self._budget = program, start, budget
        self.run = Simulation(program, start).run(budget)

    def against(self, candidate: Program, *, with_paths: bool) -> Outcome:
        """A campaign, which wants no paths, gives a slow wave its full time only alone."""
        reference, ended = self.run, self.run.ended
        other = Simulation(candidate, self.start, waves=ended, quota=reference.quota())
        is_brief = self.program.is_ir and not with_paths
        other.run((_brief_budget if is_brief else _budget)(candidate, reference))
        return self._compare(candidate, other, ended, with_paths)

    def _compare(
        self, candidate: Program, other: Simulation, ended: Array, with_paths: bool
    ) -> Outcome:
        """Most runs agree, so what the reference leaves open is found only after a mismatch."""
        reference = self.run
        if (mismatch := first_mismatch(reference, other, ended)) is None:
            return Outcome(reference, other, comparable(reference, other, ended))
        unknown = frozenset(
            self.program.unknown - candidate.unknown | candidate.unknown - self.program.unknown
        )
        if self.program.meaning.from_ir:  # It knows only the usual instruction for an intrinsic.
            unknown = frozenset(unknown - reference.hashed | reference.hashed ^ other.hashed)
        if example := self._replay(candidate, mismatch.wave, unknown, with_paths):
            return Outcome(reference, other, ended, example)
        leeway = self._leeway(self.start, ended)
        reference, other, mismatch = self._rerun(Simulation, candidate, self.start, ended, leeway)
        if mismatch and unknown:
            wider = leeway._replace(unknown=unknown)
            reference, other, mismatch = self._rerun(
                Simulation, candidate, self.start, ended, wider
            )
            if mismatch is None:
                names = ", ".join(sorted({name.split()[0] for name in unknown}))
                doubt = f"the two differ, but only through what is not modelled: {names}"
                return Outcome(reference, other, ended & False, doubt=doubt)
        compared, slow = reference.ended, 0
        while mismatch:
            if example := self._replay(candidate, mismatch.wave, unknown, with_paths):
                return Outcome(reference, other, compared, example)
            compared = compared & (np.arange(compared.size) != mismatch.wave).reshape(-1, 1)
            if mismatch.kind == "endless" and (slow := slow + 1) == _MOST_SLOW:
                compared = compared & other.ended
            mismatch = first_mismatch(reference, other, compared)
        return Outcome(reference, other, comparable(reference, other, compared))

    def briefly_against(self, candidate: Program, *, is_endless: bool) -> Outcome:
        """For another look at a known fault. A wave that takes long is wrong if that fault
        `is_endless`, and is otherwise left out."""
        reference, ended = self.run, self.run.ended
        other = Simulation(candidate, self.start, waves=ended, quota=reference.quota())
        other.run(_brief_budget(candidate, reference))
        mismatch = first_mismatch(reference, other, ended) if is_endless else None
        if mismatch and mismatch.kind == "endless":
            return Outcome(reference, other, ended, witness.without_paths(mismatch, other))
        is_slow = other.dropped.get(OUT_OF_STEPS, ended & False)
        return self._compare(candidate, other, ended & ~is_slow, with_paths=False)

    def against_endless(self, candidate: Program) -> Counterexample | None:
        """All that can be compared where the reference ends on no wave."""
        waves = self.run.dropped.get(OUT_OF_STEPS)
        if waves is None or self.program.unknown != candidate.unknown:
            return None
        other = Simulation(candidate, self.start, waves=waves, quota=self.run.quota())
        if (mismatch := early_mismatch(self.run, other.run(self._budget), waves)) is None:
            return None
        start = self._alone(mismatch.wave)
        alone = start.waves.everyone.data
        run = Simulation(self.program, start, leeway=self._leeway(start, alone)).run(self._budget)
        other = Simulation(candidate, start, quota=run.quota()).run(self._budget)
        mismatch = early_mismatch(run, other, run.dropped.get(OUT_OF_STEPS, ~alone))
        return mismatch and witness.without_paths(mismatch, other)

    def _alone(self, row: int) -> Start:
        waves = self.start.waves
        return Start(Waves([waves.waves[row]], waves.size), self.start.entry)

    def _leeway(self, start: Start, waves: Array) -> Leeway:
        run = Simulation(self.program, start, waves=waves, logs_loads=True).run(self._budget)
        return Leeway(races.find(run.memory.log, waves, run.size))

    def _rerun(
        self,
        kind: Callable[..., Simulation],
        candidate: Program,
        start: Start,
        waves: Array,
        leeway: Leeway,
        is_last_chance: bool = False,
    ) -> tuple[Simulation, Simulation, Mismatch | None]:
        reference = kind(self.program, start, waves=waves, leeway=leeway).run(self._budget)
        other = kind(
            candidate, start, waves=reference.ended, quota=reference.quota(), leeway=leeway
        )
        other.run(_budget(candidate, reference, is_last_chance))
        return reference, other, first_mismatch(reference, other, reference.ended)

    def _replay(
        self, candidate: Program, row: int, unknown: frozenset[str], with_paths: bool
    ) -> Counterexample | None:
        """Run one wave alone, from its data, with all the leeway that there is."""
        start = self._alone(row)
        alone = start.waves.everyone.data
        leeway = self._leeway(start, alone)._replace(unknown=unknown)
        is_patient = with_paths or not self.program.is_ir
        _, other, mismatch = self._rerun(Simulation, candidate, start, alone, leeway, is_patient)
        if not (mismatch and with_paths):
            return mismatch and witness.without_paths(mismatch, other)
        is_endless = mismatch.kind == "endless"
        reference, other, mismatch = self._rerun(
            Traced, candidate, start, alone, leeway, not is_endless
        )
        assert isinstance(reference, Traced)
        assert isinstance(other, Traced)
        return mismatch and witness.counterexample(mismatch, reference, other)


def _budget(candidate: Program, reference: Simulation, is_last_chance: bool = False) -> int:
    """A loop that the reference lacks may be a waterfall, which goes round once for each lane."""
    has_more_loops = reference.program.is_ir or candidate.loops > reference.program.loops
    slack = _SLACK * (_SLACK if has_more_loops else 1)
    usual = max(_steps(candidate, reference, slack), reference.program.is_ir * _LONG_RUN // _SLACK)
    return min(usual * slack // 2, max(4 * usual, _LONG_RUN)) if is_last_chance else usual


def _brief_budget(candidate: Program, reference: Simulation) -> int:
    return max(_steps(candidate, reference, _SLACK), _BRIEF_RUN)


def _steps(candidate: Program, reference: Simulation, slack: int) -> int:
    longest = int((reference.steps * reference.ended).max())
    growth = max(1.0, candidate.size / max(reference.program.size, 1))
    return int(slack * growth * longest) + 2 * candidate.size + 500
