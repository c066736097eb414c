"""Runs each loop once, from any one of its iterations.

At the header, what the loop writes is replaced by what its invariants say, or else by any number.
Waves that jump back stop there. The run then stands for every trip count, provided that each
invariant that it used holds on entry and at the jump back. One that does not is replaced by the
next guess, and the program is run again. A register's invariants are chosen only when it is read.

A candidate's loops are paired with the reference's in order, and go round in step with them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Final

from oracle.semantics.registers import Word, Words
from oracle.semantics.state import UnsupportedError
from oracle.semantics.value import Value
from oracle.stages.entry import Entry
from oracle.stages.inputs import AnyLanes
from oracle.stages.program import Program
from oracle.symbolic.inputs import Inputs
from oracle.symbolic.invariants import Cell, Invariant, Moment, Region, Source
from oracle.symbolic.registers import Write
from oracle.symbolic.run import Run, Unrolled, loops_of
from oracle.symbolic.visits import Visits, Watched

IsImpossible = Callable[[Value, Value], bool]
"""Whether a bit is clear in all waves but those of a second bit."""

_MOST_RUNS: Final = 20
_OF_LANES: Final = Region.ACTIVE, Region.LEFT, Region.OUTSIDE


class _Scout(Run):
    """Runs blocks whatever the branches say, for a first idea of what they write."""

    def writes(self, place: int) -> list[Write]:
        self.set_running(self.everyone)
        self.set_exec(self.input(AnyLanes()))
        start = len(self.registers.log)
        self._run_block(self.program.blocks[place], False)
        return self.registers.log[start:]

    def junk(self, name: str, width: int, per_lane: bool) -> Value:
        return self.inputs.unknown(name, width, per_lane)

    def _take(self, waves: Value) -> Value:
        return waves & 0

    def call(self, callee: str, is_tail: bool) -> None:
        pass

    def cases(self, value: Value, where: Value) -> Iterator[tuple[int, Value]]:
        return iter(() if (number := value.as_int()) is None else [(number, where)])


class _State(Moment):
    def __init__(
        self, run: Run, waves: Value, entry: _State | None, reference: _State | None
    ) -> None:
        self._registers, self.waves = run.registers.snapshot(), waves
        self.exec, self.dropped = Cell(run.exec_words, True), run.dropped
        self.entry, self.reference = entry or self, reference or self

    def read(self, words: Words, where: Value) -> Value:
        value = self._registers.read(words, where)
        if not (words[0].per_lane or value.is_uniform):
            raise UnsupportedError("a loop keeps a value for each lane in a scalar register")
        return value


class _Guesses:
    """What is known of one loop from run to run."""

    def __init__(self, visits: Visits | None) -> None:
        self.cells: dict[Word, Cell] = {}
        self.refuted: set[Invariant] = set()
        self.visits = visits

    def learn(self, writes: Iterable[Write], run: Run) -> bool:
        """Whether these write anything new."""
        before = self.cells.copy()
        for write in writes:
            words, value = write.words, write.given
            is_mask = words == run.exec_words or (
                isinstance(value, Value)
                and value.width == run.size
                and not words[0].per_lane
                and run.terms.is_mask(value.data)
            )
            if is_mask and not any(w in self.cells and self.cells[w].is_mask for w in words):
                self.cells |= dict.fromkeys(words, Cell(words, True))
            for each in words:
                self.cells.setdefault(each, Cell((each,), False))
        return self.cells != before


class _Loop:
    """One loop in one run."""

    start: _State
    back: _State

    def __init__(
        self, run: Run, header: int, guesses: _Guesses, name: str, reference: _Loop | None
    ) -> None:
        self._run, self.guesses, self._name, self._reference = run, guesses, name, reference
        self.entry: _State = _State(
            run, run.waiting[header], None, reference.entry if reference else None
        )
        self.used: list[tuple[Cell, Region]] = []
        self.unchecked: list[Invariant] = []

    def forget(self) -> None:
        """Scalars come first, since the regions follow from EXEC."""
        run, waves = self._run, self.entry.waves
        theirs = self._reference.start if self._reference else None
        cells = dict.fromkeys(self.guesses.cells.values())
        for cell in cells:
            if cell.is_mask:
                run.registers.write(cell.words, partial(self._mask, cell), waves)
            elif not cell.has_lanes:
                run.registers.write(cell.words, partial(self._value, cell, Region.WAVE), waves)
        self.start = _State(run, waves, self.entry, theirs)
        regions = [(region, self.start.lanes(Cell((), False), region)) for region in _OF_LANES]
        for cell in [each for each in cells if each.words[0].per_lane]:
            for region, lanes in regions:
                run.registers.write(cell.words, partial(self._value, cell, region), lanes)
        self.start = _State(run, waves, self.entry, theirs)

    def _mask(self, cell: Cell) -> Value:
        bit = self.entry.waves & 0
        for region in _OF_LANES:
            if not (lanes := self.start.lanes(cell, region)).is_zero:
                bit = lanes.select(self._value(cell, region), bit)
        return bit.ballot(self._run.size)

    def _value(self, cell: Cell, region: Region) -> Value:
        invariant = self._chosen(cell, region)
        self.unchecked.append(invariant)
        if (value := self.start.predicted(invariant, self.start.lanes(cell, region))) is None:
            unknown, name = self._run.inputs.unknown, f"{self._name} {cell.words[0].name}"
            value = unknown(name, cell.width, cell.has_lanes)
            if invariant.source is Source.ANYTHING:
                value = value.with_undefined(unknown(f"{name} undef", cell.width, cell.has_lanes))
        self.used.append((cell, region))
        return value

    def _chosen(self, cell: Cell, region: Region) -> Invariant:
        """The first that concrete runs support; or that is usual, where they say nothing."""
        visits, reference = self.guesses.visits, self._reference
        known = dict.fromkeys(
            other
            for other, where in (reference or self).used
            if where is region or (reference and other == self.entry.exec and cell.has_lanes)
            if other.width == cell.width and (reference or (other != cell and cell.width == 1))
        )
        twins = sorted(known, key=lambda other: (other != cell, other.register != cell.register))
        refuted = self.guesses.refuted
        if not reference and any(Invariant(cell, region, each) in refuted for each in twins):
            twins = []  # The reference seldom needs one, so a false one ends the search for it.
        is_flag = cell.width == 1 and (reference or cell != self.entry.exec)
        own = [Source.ENTRY, *([Source.ZERO, Source.ONE] if is_flag else ())]
        usual: list[Source | Cell] = [cell, *_usual(cell, region), Source.DEFINED]
        usual += [each for each in twins if reference and cell.is_mask and not each.is_mask]
        for source in [*twins, *own] if reference else [*own, *twins, Source.DEFINED]:
            if (invariant := Invariant(cell, region, source)) not in refuted:
                is_supported = visits and visits.supports(invariant)
                if is_supported or (is_supported is None and source in usual):
                    return invariant
        return Invariant(cell, region, Source.DEFINED if reference else Source.ANYTHING)


def _usual(cell: Cell, region: Region) -> list[Source]:
    if cell.is_mask:
        return [Source.ONE if region is Region.LEFT else Source.ENTRY]
    return [Source.ENTRY] if region is Region.OUTSIDE or cell.words[0].name == "$mode" else []


class Cuts:
    def __init__(
        self,
        program: Program,
        entry: Entry,
        inputs: Inputs,
        is_impossible: IsImpossible,
        watched: Watched | None = None,
        reference: Cuts | None = None,
    ) -> None:
        """Without a `reference`, the program is taken by itself."""
        self._arguments, self._is_impossible = (program, entry, inputs), is_impossible
        self._reference, self._ends = reference, loops_of(program)
        if reference and len(reference._ends) != len(self._ends):
            raise UnsupportedError("the two have different loops")
        self._guesses: list[_Guesses] = []
        self._loops: dict[int, _Loop] = {}
        scout = _Scout(program, entry, inputs, Unrolled(1), scratch_is_memory=False)
        places = {at for header, end in self._ends.items() for at in range(header, end + 1)}
        writes = {place: scout.writes(place) for place in sorted(places)}
        for number, (header, end) in enumerate(self._ends.items()):
            theirs = reference._guesses[number].visits if reference else None
            guesses = _Guesses(Visits(watched, header, theirs) if watched else None)
            self._guesses.append(guesses)
            guesses.learn((each for at in range(header, end + 1) for each in writes[at]), scout)

    def settled(self, *, scratch_is_memory: bool) -> Run:
        """A run whose invariants hold."""
        theirs = self._reference._run if self._reference else None
        for _ in range(_MOST_RUNS):
            self._loops, self._has_grown = {}, False
            self._run: Run = Run(
                *self._arguments, self, scratch_is_memory=scratch_is_memory, reference=theirs
            )
            self._run.run()
            if not self._has_grown and self.hold():
                return self._run
        raise UnsupportedError("no invariants were found")

    def run(self, run: Run, header: int, once: Callable[[], None]) -> None:
        if len(run.functions) > 1:
            raise UnsupportedError("a callee has a loop")
        number = list(self._ends).index(header)
        theirs = self._reference._loops.get(number) if self._reference else None
        nobody = run.everyone & 0
        if header not in run.waiting or (self._reference and not theirs):
            run.abandoned |= run.waiting.pop(header, nobody)
            once()
            run.abandoned |= run.waiting.pop(header, nobody)
            return
        name = f"{'candidate' if theirs else 'loop'} {number}"
        loop = self._loops[number] = _Loop(run, header, self._guesses[number], name, theirs)
        loop.forget()
        run.memory.section, start = number + 1, len(run.registers.log)
        once()
        back, waves = run.waiting.pop(header, nobody), loop.entry.waves
        run.abandoned |= back & ~waves
        loop.back = _State(run, back & waves, loop.entry, theirs.back if theirs else None)
        self._has_grown |= loop.guesses.learn(run.registers.log[start:], run)

    def hold(self) -> bool:
        """Check the invariants that have been used since this was last asked."""
        failed: list[tuple[_Loop, Invariant]] = []
        while loop := next((each for each in self._loops.values() if each.unchecked), None):
            invariant = loop.unchecked.pop()
            if not (self._holds(invariant, loop.entry) and self._holds(invariant, loop.back)):
                failed.append((loop, invariant))
        # A register that was paired by chance can spoil those that are paired by name.
        for loop, invariant in [each for each in failed if not each[1].is_by_name] or failed:
            loop.guesses.refuted.add(invariant)
        return not failed

    def _holds(self, invariant: Invariant, state: _State) -> bool:
        """The reference's own may not lean on what it drops later, since they led to that."""
        dropped = self._reference._run.dropped if self._reference else state.dropped
        return self._is_impossible(state.violation(invariant), dropped)

    def out_of_step(self) -> Iterator[Value]:
        """The waves that enter a loop, or go round it, on one side alone."""
        assert self._reference
        for number, theirs in self._reference._loops.items():
            if (loop := self._loops.get(number)) is None:
                yield theirs.entry.waves
            else:
                yield loop.entry.waves ^ theirs.entry.waves
                yield loop.back.waves ^ theirs.back.waves
