"""How many waves a reference and its candidates run on, and what may be said after them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Final

import numpy as np

from oracle.concrete import waves
from oracle.concrete.arrays import ARRAYS, Array
from oracle.concrete.corpus import distilled
from oracle.concrete.differential import Batch, Outcome
from oracle.concrete.effort import Effort
from oracle.concrete.guide import Corpus, Found, Guide
from oracle.concrete.simulation import OUT_OF_STEPS, UNDEFINED_BRANCH, Simulation, Start
from oracle.coverage import Coverage, Ran, WholeCoverage, inconclusive
from oracle.explain import summary
from oracle.semantics.value import Value
from oracle.stages.entry import Entry, constants_of
from oracle.stages.inputs import THINNED
from oracle.stages.program import Program
from oracle.verdict import SEEDED_WAVES, Counterexample, Judgement, Proof, Verdict, Wave

MOST_WAVES: Final = SEEDED_WAVES
_NO_EFFECTS: Final = "the input has no store, export or result, so only its ending was compared"
_WAVES_A_STEP: Final = 48
"""A step costs twice as much for this many waves as for none."""
_STEPS_A_WAVE: Final = 2
"""What it costs to make a wave's inputs."""
_STEPS_A_STORE: Final = 2
"""What it costs to compare one wave's store."""
_RETRIES: Final = 2
_FEW: Final = 8
"""One wave in so many."""
_SEARCH: Final = 30_000
"""The steps that a search for blocks which no wave has run may cost."""


class Samples:
    def __init__(self, program: Program, entry: Entry, effort: Effort) -> None:
        self.program, self.entry, self._effort = program, entry, effort
        self._batches: list[Batch] = []
        self._count = 0
        self._cost = 0.0
        self._least = effort.waves
        self._reached: set[int] = set()
        self._has_dropped = False
        self.is_thorough = effort.is_thorough
        self.corpus = Corpus()
        """From the latest candidate."""

    @cached_property
    def constants(self) -> tuple[int, ...]:
        return self.entry.constants or constants_of(self.program.fn)

    def _budget(self) -> int:
        """Long loops get their full budget until one proves too long for it."""
        budget, runs = self._effort.budget(self.program), [batch.run for batch in self._batches]
        if any(OUT_OF_STEPS in run.dropped for run in runs) or len(runs) > 1:
            longest = max(int((run.steps * run.ended).max()) for run in runs)
            spare = 10_000 if self.is_thorough and len(runs) == 1 else 1000  # See `counts` waves.
            budget = min(budget, 2 * longest + 2 * self.program.size + spare)
        return budget

    def _add_batch(self) -> None:
        start, size = self._count, self.program.fn.target.wave_size
        self._count += (count := _batch_size(start))
        chosen = waves.seeded(start, count, size, self.constants if start else ())
        short = self._effort.short_budget(self.program, is_first=not start)
        self._add(self._batch_of(chosen, self._budget(), short))

    def add_found(self, found: Found) -> None:
        """Run these waves too. They are kept for all candidates."""
        budget = self._effort.budget(self.program)
        if found.steps is not None:
            steps = np.concatenate([batch.run.steps[batch.run.ended] for batch in self._batches])
            budget = min(budget, found.steps + 2 * int(np.median(steps)) + 500)
        for start in range(0, len(found.waves), waves.MOST_WAVES):
            some = found.waves[start : start + waves.MOST_WAVES]
            chosen = waves.Waves(some, self.program.fn.target.wave_size)
            self._add(self._batch_of(chosen, budget, budget))

    def _add(self, batch: Batch) -> None:
        count = len(batch.start.waves)
        self._batches.append(batch)
        self._cost += _cost_of_steps(batch.run) + count * _STEPS_A_WAVE
        self._cost += len(batch.run.memory.log) * count * _STEPS_A_STORE
        self._reached |= _blocks(batch.run.reached, batch.run.ended)

    def _batch_of(self, chosen: waves.Waves, budget: int, short: int) -> Batch:
        """The `short` budget will do if it lets any wave end."""
        program, short = self.program, min(short, budget)
        batch = Batch(program, Start(chosen, self.entry), short)
        if short < budget and OUT_OF_STEPS in batch.run.dropped and not batch.run.ended.any():
            batch, short = Batch(program, batch.start, budget), budget
        for _ in range(_RETRIES):
            self._has_dropped |= bool(batch.run.dropped)
            if spared := _without_lanes_at_fault(batch.run):
                batch = Batch(program, Start(spared, self.entry), short)
        return batch

    def _wants_more(self, is_searching: bool, outcomes: Sequence[Outcome] = ()) -> bool:
        """A candidate costs extra where it takes far more steps, as in a waterfall loop."""
        allowed: float = (
            _SEARCH + 8 * self.program.size if is_searching else self._effort.affordable
        )
        for each in outcomes:
            allowed -= max(_cost_of_steps(each.candidate) - 3 * _cost_of_steps(each.reference), 0)
        return self._count < self._least or (self._count < MOST_WAVES and self._cost < allowed)

    def add_waves(self, count: int) -> None:
        self._least = min(max(self._least, self._count) + count, MOST_WAVES)

    def explore(self) -> Judgement | None:
        """Run the reference until a wave ends. If none does, say why nothing can be `ok`."""
        while not self._has_ended() and self._wants_more(is_searching=True):
            self._add_batch()
        if self._has_ended():
            return None
        reason = next(iter(self._batches[0].run.dropped))
        return self.result(Verdict.INCONCLUSIVE, f"on every wave the input {reason}")

    def ends_within(self, steps: int) -> bool:
        """On a few waves."""
        if not self.program.loops:
            return True
        chosen = waves.seeded(0, _FEW, self.program.fn.target.wave_size, ())
        return OUT_OF_STEPS not in Batch(self.program, Start(chosen, self.entry), steps).run.dropped

    def _has_ended(self) -> bool:
        return any(np.count_nonzero(batch.run.ended) for batch in self._batches)

    @property
    def branches_on_undefined(self) -> bool:
        return any(UNDEFINED_BRANCH in batch.run.dropped for batch in self._batches)

    @property
    def well_defined(self) -> bool:
        runs = [batch.run for batch in self._batches]
        return not self._has_dropped and all(
            not run.dropped
            and not any(np.count_nonzero(v.is_undefined.data & on) for v, on in _data(run))
            for run in runs
        )

    def result(
        self, verdict: Verdict, detail: str = "", example: Counterexample | None = None
    ) -> Judgement:
        blocks = {code.block.number for code in self.program.blocks} - self._added_blocks
        return Judgement(verdict, detail, len(self._reached & blocks), len(blocks), example)

    @cached_property
    def _added_blocks(self) -> set[int]:
        """IR runs with a further, empty block in which its returns meet."""
        codes = self.program.blocks if self.program.is_ir else ()
        return {code.block.number for code in codes if not code.block.instrs}

    def judge(self, candidate: Program, guide: Guide) -> Judgement:
        outcomes: list[Outcome] = []
        judgement = self._judge(candidate, guide, outcomes)
        judgement = guide.annotated(judgement, self._reached | self._added_blocks)
        if self.is_thorough:
            is_complete = judgement.verdict is Verdict.OK or bool(judgement.unreached)
            self.corpus = Corpus(distilled(outcomes), is_complete)
        return judgement

    def _judge(self, candidate: Program, guide: Guide, outcomes: list[Outcome]) -> Judgement:
        if problem := self.explore():
            if example := self._batches[0].against_endless(candidate):
                return self.result(Verdict.MISCOMPILE, summary(example), example)
            return problem
        kind = WholeCoverage if self.program.meaning.from_ir else Coverage
        coverage = kind(self.program.fn, candidate.fn)
        while True:
            for batch in self._batches[len(outcomes) :]:
                outcomes.append(batch.against(candidate, with_paths=self.is_thorough))
                if example := outcomes[-1].counterexample:
                    return self.result(Verdict.MISCOMPILE, summary(example), example)
            is_short = self._count < self._least
            if is_short or (guide.seeks_every_block and self._wants_more(False, outcomes)):
                self._add_batch()
                continue
            ran = [
                _ran([(each.reference, each.compared) for each in outcomes]),
                _ran([(each.candidate, each.compared) for each in outcomes]),
            ]
            lacking = partial(self._unseen, coverage, outcomes, ran, guide)
            if found := guide.more(ran, lacking):
                self.add_found(found)
                continue
            unseen = lacking()
            lacks_blocks = len(self._reached | guide.unreachable[0]) < len(self.program.blocks)
            seeks_more = self.is_thorough and guide.seeks_every_block and lacks_blocks
            if not ((unseen or seeks_more) and self._wants_more(True, outcomes)):
                break
            self._add_batch()
        if doubt := next((each.doubt for each in outcomes if each.doubt), None):
            return self.result(Verdict.INCONCLUSIVE, doubt)
        has_effects = any(each.reference.has_effects for each in outcomes)
        return unseen or self.result(Verdict.OK, "" if has_effects else _NO_EFFECTS)

    def judge_at(self, candidate: Program, wave: Wave, *, is_endless: bool = False) -> Judgement:
        """On the batch that holds this wave. `is_endless` says that such a candidate is sought."""
        is_own = wave.constants in ((), self.constants)
        while is_own and self._count <= wave.seed < MOST_WAVES:
            self._add_batch()
        if not any(wave in each.start.waves.waves for each in self._batches):
            self.add_found(Found(_with_its_batch(wave), None))
        batch = next(each for each in self._batches if wave in each.start.waves.waves)
        row, outcome = batch.start.waves.waves.index(wave), None
        if self.program.is_ir:
            outcome = batch.briefly_against(candidate, is_endless=is_endless)
        if outcome is None or not (outcome.counterexample or outcome.compared[row, 0]):
            outcome = batch.against(candidate, with_paths=False)
        if example := outcome.counterexample:
            return self.result(Verdict.MISCOMPILE, summary(example), example)
        is_seen = np.count_nonzero(outcome.compared)
        return self.result(Verdict.OK if is_seen else Verdict.INCONCLUSIVE, outcome.doubt)

    def _unseen(
        self, coverage: Coverage, outcomes: Sequence[Outcome], ran: Sequence[Ran], guide: Guide
    ) -> Judgement | None:
        """What keeps these runs, which showed no difference, from being `ok`."""
        is_enough = guide.proof == Proof() or (not self.is_thorough and coverage.ran_some(*ran))
        if not is_enough and (unreached := coverage.unreached(*guide.excusing(ran))):
            return inconclusive(self.result(Verdict.INCONCLUSIVE), unreached)
        if not self._effort.only_masks and _all_undefined(outcomes):
            reason = "all that the input stores, exports or returns is undefined"
            return self.result(Verdict.INCONCLUSIVE, reason)
        return None


def _batch_size(start: int) -> int:
    wanted = max(waves.FIRST_WAVES, 3 * (start - waves.FIRST_WAVES))
    return min(wanted, waves.MOST_WAVES, MOST_WAVES - start)


def _with_its_batch(wave: Wave) -> list[Wave]:
    """A wave that was seeded for another function, with those that ran beside it. One stage may
    show a fault on the first of them, and the final code only on another."""
    if wave.inputs or wave.memory or not waves.FIRST_WAVES <= wave.seed < MOST_WAVES:
        return [wave]
    start = 0
    while (end := start + _batch_size(start)) <= wave.seed:
        start = end
    return [replace(wave, seed=seed) for seed in range(start, end)]


def _cost_of_steps(run: Simulation) -> float:
    """A step of IR can work on a long vector."""
    words = max(run.vector_words / max(run.program.size, 1), 1)
    return run.total_steps * words * (1 + len(run.start.waves) / _WAVES_A_STEP)


def _without_lanes_at_fault(run: Simulation) -> waves.Waves | None:
    """One lane's undefined behaviour spoils its wave, which is tried again with that lane off.
    None if that saves few."""
    batch, faults = run.start.waves, Value(ARRAYS, run.at_fault, 1).ballot(run.size)
    rest = run.launched & ~faults
    if _FEW * np.count_nonzero(is_saved := (faults.ne(0) & rest.ne(0)).data) < len(batch):
        return None
    rows = zip(
        batch.waves, is_saved.ravel(), np.resize(rest.data, len(batch)).tolist(), strict=True
    )
    return waves.Waves(
        [
            replace(w, inputs={**w.inputs, "lanes": mask, THINNED: 0}) if s else w
            for w, s, mask in rows
        ],
        batch.size,
    )


def _ran(runs: Sequence[tuple[Simulation, Array]]) -> Ran:
    """The blocks that the chosen waves of these runs went through."""
    live = set().union(*(_blocks(run.reached, chosen) for run, chosen in runs))
    return Ran(live, set().union(*(_blocks(run.entered, chosen) for run, chosen in runs)))


def _blocks(run_by: Mapping[int, Array], chosen: Array) -> set[int]:
    return {number for number, each in run_by.items() if np.count_nonzero(each & chosen)}


def _data(run: Simulation) -> Iterator[tuple[Value, Array]]:
    """What the run gives out, each with its lanes."""
    for seen in run.observations:
        yield from ((value, seen.lanes) for value in seen.values[seen.site.first_datum :])
    yield from ((each.value, each.lanes) for each in run.memory.log if each.value is not None)


def _all_undefined(outcomes: Sequence[Outcome]) -> bool:
    has_data = False
    for outcome in outcomes:
        for value, lanes in _data(outcome.reference):
            chosen = lanes & outcome.compared
            if np.count_nonzero((~value.undefined_bits).ne(0).data & chosen):
                return False
            has_data |= bool(np.count_nonzero(chosen))
    return has_data
