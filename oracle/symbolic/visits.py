"""Concrete runs that remember their states at loop headers, to tell which invariants to try."""

from __future__ import annotations

from collections import defaultdict
from copy import copy
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array, dtype_of
from oracle.concrete.simulation import Simulation, Start
from oracle.semantics.registers import Registers, Words
from oracle.semantics.value import Value
from oracle.stages.program import Code, Program
from oracle.symbolic.invariants import Cell, Invariant, Moment
from oracle.symbolic.run import loops_of

_MOST_VISITS: Final = 12
"""Of each wave to each header."""


class _Copyable(Registers):
    def snapshot(self) -> Registers:
        other = copy(self)
        other._last = self._last.copy()
        return other


class _Visit(NamedTuple):
    registers: Registers
    waves: Value
    chosen: Array
    rows: Array
    """The numbers of the waves that count, and the row for each: one for each wave and visit."""
    enters: Array


class Watched(Simulation):
    registers: _Copyable
    register_file = _Copyable

    def __init__(self, program: Program, start: Start) -> None:
        super().__init__(program, start)
        self._places = {id(code): place for place, code in enumerate(program.blocks)}
        self._counts = {header: np.zeros(len(start.waves), int) for header in loops_of(program)}
        self._last_place = np.full(len(start.waves), -1)
        self.visits: defaultdict[int, list[_Visit]] = defaultdict(list)
        self.run(4 * program.size + 500)

    def run_block(self, code: Code) -> None:
        place, running = self._places.get(id(code)), self.running.data.ravel()
        if place in self._counts and not self.call_depth:
            count = self._counts[place]
            if (chosen := np.flatnonzero(running & (count < _MOST_VISITS))).size:
                rows, enters = count[chosen] * count.size + chosen, self._last_place[chosen] < place
                visit = _Visit(self.registers.snapshot(), self.running, chosen, rows, enters)
                self.visits[place].append(visit)
            count += running
        if place is not None and not self.call_depth:
            self._last_place[running] = place
        super().run_block(code)


class Visits(Moment):
    """All the visits to one header, as if each were a wave."""

    def __init__(self, run: Watched, header: int, reference: Visits | None) -> None:
        self._visits, self._waves, self._size = run.visits[header], len(run.start.waves), run.size
        self.reference, self.exec = reference or self, Cell(run.exec_words, True)
        self._read: dict[Words, Value] = {}
        self._order: Array = np.arange(_MOST_VISITS * self._waves)
        seen, entries = np.zeros(self._order.size, bool), self._order.copy()
        for visit in self._visits:
            seen[visit.rows] = True
            again = visit.rows[~visit.enters]
            entries[again] = entries[again - self._waves]
        self.waves = Value(ARRAYS, seen.reshape(-1, 1), 1)
        self._is_repeated = Value(ARRAYS, (entries != self._order).reshape(-1, 1), 1)
        self.entry = entry = copy(self)
        entry._order, entry._read = entries, {}

    def read(self, words: Words, where: Value) -> Value:
        if words not in self._read:
            width = sum(each.width for each in words)
            values = [visit.registers.read(words, visit.waves) for visit in self._visits]
            columns = 1 if all(value.is_uniform for value in values) else self._size
            both = np.zeros((2, self._order.size, columns), dtype_of(width))
            for visit, value in zip(self._visits, values, strict=True):
                for table, data in zip(both, (value.data, value.undefined_bits.data), strict=True):
                    table[visit.rows] = np.broadcast_to(data, (self._waves, columns))[visit.chosen]
            data, undefined = (Value(ARRAYS, table[self._order], width) for table in both)
            self._read[words] = data.with_undefined(undefined)
        return self._read[words]

    def supports(self, invariant: Invariant) -> bool | None:
        """None if no wave that went round the loop has anything to say."""
        if not self.violation(invariant).is_zero:
            return False
        lanes = self.lanes(invariant.cell, invariant.region) & self._is_repeated
        predicted = self.predicted(invariant, lanes)
        return not (lanes if predicted is None else lanes & ~predicted.is_undefined).is_zero or None
