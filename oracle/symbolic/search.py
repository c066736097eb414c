"""What a solver adds to the seeded waves: waves for what they missed, and what no wave can do.

In turn it asks for

1. each block of either side that no live lane has run, with loops unrolled further and further;
2. a proof, since after a full one no wave can show anything;
3. a difference between the two sides, and each outcome of a comparison that the samples lack. That
   includes equal operands, where `<` and `<=` part.

One stage of a function does all that. The others run its waves, and ask only for the changed blocks
that are still missing.

Every wave is only a guess until the concrete simulator has run it. Each part has a budget, which
gives the same waves on every run.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Final

from oracle.concrete.guide import Corpus, Found, Guide
from oracle.concrete.sampling import Samples
from oracle.coverage import Ran
from oracle.semantics.state import UnsupportedError
from oracle.stages.program import Program
from oracle.symbolic.bits import Term, cone
from oracle.symbolic.budget import OutOfBudgetError, deep_recursion
from oracle.symbolic.context import Context
from oracle.symbolic.cuts import Cuts
from oracle.symbolic.differences import differences
from oracle.symbolic.goals import Finder
from oracle.symbolic.proof import has_room, prove
from oracle.symbolic.run import Condition, Run, Unrolled, loops_of
from oracle.verdict import Proof, Wave

_FOR_CHANGED_BLOCKS: Final = 4_000_000
_FOR_OTHER_BLOCKS: Final = 800_000
_FOR_COMPARISONS: Final = 800_000
_FOR_A_QUICK_PROOF: Final = 250_000
_FOR_A_LAST_PROOF: Final = 2_000_000
_FOR_A_PROOF: Final = 10_000_000
_FOR_EACH_STEP: Final = 600
"""A budget grows by this for each step of the two programs."""
_TRIPS: Final = 2, 12, 140, 1100
_WAVES_A_BLOCK: Final = 32
_WAVES_A_COMPARISON: Final = 12
_WAVES_A_BATCH: Final = 128


class Search(Guide):
    def __init__(self, samples: Samples, candidate: Program, proves: bool, corpus: Corpus) -> None:
        super().__init__(proves)
        self._corpus = corpus
        self.seeks_every_block = proves or not corpus.is_complete
        self._programs, self._entry = (samples.program, candidate), samples.entry
        self._is_thorough = samples.is_thorough
        self._context = Context(*self._programs, self._entry, samples.constants)
        self._finder = Finder(self._context)
        self._ran: Sequence[Ran] = ()
        self._is_due: Callable[[], object] = bool
        self._proof_budget = 0
        self._beyond: tuple[dict[int, int], dict[int, int]] = {}, {}
        """Each side's blocks that no wave reaches within a bound, with that bound."""
        self._batches = self._search()

    def more(self, ran: Sequence[Ran], is_due: Callable[[], object]) -> Found | None:
        self._ran, self._is_due = ran, is_due
        with deep_recursion():
            return next(self._batches, None)

    def _search(self) -> Iterator[Found]:
        if self._corpus.waves:
            yield Found(self._corpus.waves, None)
        if self.proves or self._is_due():
            self._prove(_FOR_A_PROOF if self.proves else _FOR_A_QUICK_PROOF)
        if not (self.seeks_every_block or self._is_due()):
            return
        if self._is_thorough and (self._missing(0) or self._missing(1)):
            is_due = self._is_due() and self.proof != Proof()
            yield from self._within(
                _FOR_CHANGED_BLOCKS if is_due else _FOR_OTHER_BLOCKS, self._blocks
            )
            for side, beyond in enumerate(self._beyond):
                for number in filter(beyond.__contains__, self._missing(side)):
                    self.unreachable[side].add(number)
                    self.bound = min(self.bound or beyond[number], beyond[number])
        if not (self.seeks_every_block or self._is_due()):
            return
        if not (self.proves or self.proof):
            self._prove(_FOR_A_LAST_PROOF if self._is_due() else _FOR_A_QUICK_PROOF)
        if self.seeks_every_block and (self.proof is None or self.proof.bound):
            yield from self._within(_FOR_COMPARISONS * (1 + 3 * self.proves), self._comparisons)

    def _prove(self, units: int) -> None:
        reference = self._programs[0]
        is_hopeless = reference.is_ir and loops_of(reference)  # Machine code has other loops.
        if units > self._proof_budget and not is_hopeless:
            self.proof = prove(self._context, self._ran[0].live, self._sized(units), self.proves)
            self._proof_budget = units

    def _sized(self, units: int) -> int:
        return units + _FOR_EACH_STEP * sum(each.size for each in self._programs)

    def _within(self, units: int, part: Callable[[], Iterator[Found]]) -> Iterator[Found]:
        self._context.budget.left = self._sized(units)
        with suppress(OutOfBudgetError, UnsupportedError):
            yield from part()

    def _batch(self, waves: Iterator[list[Wave]], steps: int | None) -> Iterator[Found]:
        """The first waves that these goals give. Those that were found are run in any case."""
        found: list[Wave] = []
        with suppress(OutOfBudgetError):
            while len(found) < _WAVES_A_BATCH and (more := next(waves, None)) is not None:
                found += more
        if found:
            yield Found(found, steps)
            self._context.budget.spend(len(found) * 200 + 100 * (steps or 0))

    # Blocks.

    def _missing(self, side: int) -> list[int]:
        known = self._ran[side].live | self.unreachable[side]
        return [c.block.number for c in self._programs[side].blocks if c.block.number not in known]

    def _blocks(self) -> Iterator[Found]:
        """The candidate's mostly follow the reference's."""
        for trips in _TRIPS:
            for side, program in enumerate(self._programs):
                is_first = trips == _TRIPS[0]
                if self._missing(side) and (is_first or loops_of(program)):
                    unrolled = partial(self._unrolled, program, trips)
                    run, bound = self._context.with_any_scratch(unrolled)
                    counts = not is_first and has_room(self._context, run, self._ran[side].live)
                    yield from self._reach(side, run, 2 * run.steps, bound if counts else None)
                if is_first and self._missing(side) and loops_of(program):
                    yield from self._reach_in_any_trip(side)

    def _unrolled(self, program: Program, trips: int) -> tuple[Run, int]:
        context, loops = self._context, Unrolled(trips)
        run = Run(
            program, self._entry, context.inputs, loops, scratch_is_memory=context.scratch_is_memory
        )
        return run.run(), loops.bound

    def _reach_in_any_trip(self, side: int) -> Iterator[Found]:
        """A model may start from a state that no wave gets to, but its inputs are worth a try."""
        context = self._context
        is_impossible = partial(context.is_impossible, limit=50_000)
        with suppress(UnsupportedError):
            cuts = Cuts(self._programs[side], self._entry, context.inputs, is_impossible)
            run = context.with_any_scratch(
                lambda: cuts.settled(scratch_is_memory=context.scratch_is_memory)
            )
            yield from self._reach(side, run, None if self._is_due() else 2 * run.steps, None)

    def _reach(self, side: int, run: Run, steps: int | None, bound: int | None) -> Iterator[Found]:
        """With a `bound`, the run is long enough for the waves that it follows to end."""
        tried: set[int] = set()

        def goals() -> Iterator[list[Wave]]:
            for number in self._missing(side):
                if number not in tried:
                    tried.add(number)
                    yield self._for_block(side, run, number, bound)

        while not tried.issuperset(self._missing(side)):
            self._context.budget.spend(1)
            yield from self._batch(goals(), steps)

    def _for_block(self, side: int, run: Run, number: int, bound: int | None) -> list[Wave]:
        """Where no live lane can be on, any wave that enters will do."""
        context, limit = self._context, self._context.budget.left // 4
        excused = run.dropped & (side == 0)
        is_impossible = partial(context.is_impossible, excused=excused, relates=False)
        wanted = [run.reached[number], run.entered[number]]
        for lanes in wanted[: 1 + (number not in self._ran[side].entered)]:
            if not is_impossible(lanes, limit=limit // 20):
                goal = [lanes.data, (~(run.dropped | run.unfollowed & bool(bound))).data]
                if waves := self._finder.waves(goal, _WAVES_A_BLOCK, limit):
                    self._beyond[side].pop(number, None)
                    return waves
                if self._finder.was_too_hard or not is_impossible(lanes, limit=limit):
                    return []
        # A candidate that branches on an undefined value may go anywhere.
        if is_impossible(run.abandoned | run.dropped & run.launched.ne(0), limit=limit // 20):
            if is_impossible(run.unfollowed, limit=limit // 20):
                self.unreachable[side].add(number)
            elif bound:
                self._beyond[side][number] = bound
        return []

    # Comparisons.

    def _comparisons(self) -> Iterator[Found]:
        context, settled = self._context, set[object]()
        for trips in _TRIPS:
            reference, candidate, _ = context.unrolled(trips)
            goals = self._goals(reference, candidate, settled, must_end=trips != _TRIPS[0])
            for _ in range(2):
                yield from self._batch(goals, 2 * reference.steps)
            if reference.unfollowed.is_zero:
                return

    def _goals(
        self, reference: Run, candidate: Run, settled: set[object], *, must_end: bool
    ) -> Iterator[list[Wave]]:
        """The cheapest first. `settled` has those that need not be asked again in a longer run."""
        context, terms = self._context, self._context.terms
        valid = (~reference.dropped).data
        within = terms.without(valid, reference.unfollowed.data)
        wanted: dict[object, list[Term]] = {}
        for side, run in enumerate((reference, candidate)):
            used = _used(run)
            for site, conditions in run.conditions.items():
                conditions = [c for c in conditions if not c.bit.args or c.bit.args[0] in used]
                for kind, bit in enumerate(_outcomes(run, conditions)):
                    if (side, site, kind) not in settled:
                        wanted[side, site, kind] = [bit, within if must_end else valid]
        wanted |= {each.data: [each.data, within] for each in differences(reference, candidate)}
        goals: dict[Term, tuple[list[Term], list[object]]] = {}
        for key, goal in wanted.items():
            if terms.false not in goal:
                if (context.samples[goal[0]] & context.samples[goal[1]]).any():
                    settled.add(key)
                else:
                    goals.setdefault(goal[0], (goal, []))[1].append(key)
        for goal, keys in sorted(goals.values(), key=lambda each: self._size(each[0])):
            waves = self._finder.waves(goal, _WAVES_A_COMPARISON, context.budget.left // 3)
            settled.update(keys if waves else ())
            yield waves

    def _size(self, goal: Sequence[Term]) -> int:
        self._context.budget.spend(size := len(cone(goal)))
        return size


def _used(run: Run) -> set[Term]:
    """All that bears on what the run does."""
    events = [event for each in run.memory.events.values() for event in each]
    values = [value for each in events for value in (each.lanes, *each.values)]
    used = cone(each.data for each in (*values, *run.reached.values()))
    run.terms.budget.spend(len(used))
    return set(used)


def _outcomes(run: Run, conditions: Sequence[Condition]) -> list[Term]:
    """Where a step's bit is set, where it is clear, and where it compares equal numbers: in the
    first and last few trips that can have that outcome."""
    terms = run.terms
    outcomes: list[list[Term]] = [[], [], []]
    for bit, lanes, compared in conditions:
        ties = terms.false
        for op, a, b in compared:
            ties = terms.feq(a, b, a.width) if op[0] == "f" else terms.eq(a, b)
        for trips, where in zip(outcomes, (bit, terms.negated(bit), ties), strict=True):
            if (there := terms.both(where, lanes)) is not terms.false:
                trips.append(there)
    return [reduce(terms.either, trips[:3] + trips[3:][-3:], terms.false) for trips in outcomes]
