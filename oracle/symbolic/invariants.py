"""What may hold of a register each time that a wave comes to a loop's header.

The lanes fall into three *regions*, by the reference's EXEC. An invariant says where a register
gets its value from in one region. So EXEC only shrinks if it is as on entry `OUTSIDE`; a break mask
is set in the lanes that have `LEFT`; and a lowered `vreg_1` is the reference's where `ACTIVE`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

from oracle.semantics.registers import Words
from oracle.semantics.value import Value
from oracle.symbolic.differences import breaks


class Cell(NamedTuple):
    """A word that a loop writes, or a lane mask, which is seen as a bit in each lane."""

    words: Words
    is_mask: bool

    @property
    def width(self) -> int:
        return 1 if self.is_mask else self.words[0].width

    @property
    def register(self) -> str:
        """Such as `%5`, also for a word of it or for the hidden register of its PHI."""
        return self.words[0].name.partition(" ")[0].partition(".")[0]

    @property
    def has_lanes(self) -> bool:
        return self.is_mask or self.words[0].per_lane


class Region(Enum):
    ACTIVE = auto()
    LEFT = auto()
    """Active on entry to the loop, and no longer."""
    OUTSIDE = auto()
    WAVE = auto()
    """The one region of a scalar."""


class Source(Enum):
    ENTRY = auto()
    """What it held on entry to the loop."""
    ZERO = auto()
    ONE = auto()
    DEFINED = auto()
    """Any number."""
    ANYTHING = auto()
    """Any number, with any of its bits undefined."""


class Invariant(NamedTuple):
    cell: Cell
    region: Region
    source: Source | Cell
    """A cell is the reference's."""

    @property
    def is_by_name(self) -> bool:
        return isinstance(self.source, Cell) and self.source.register == self.cell.register


class Moment(ABC):
    """One side's state at a loop's header, in some waves."""

    waves: Value
    exec: Cell
    entry: Moment
    """Where these waves entered the loop."""
    reference: Moment
    """The reference at the same point, which may be this."""

    @abstractmethod
    def read(self, words: Words, where: Value) -> Value: ...

    def view(self, cell: Cell, lanes: Value) -> Value:
        value = self.read(cell.words, lanes if cell.words[0].per_lane else self.waves)
        return value.inverse_ballot() if cell.is_mask else value

    def lanes(self, cell: Cell, region: Region) -> Value:
        """EXEC itself is placed by what it was on entry."""
        reference = self.reference
        waves = self.waves & reference.waves
        if region is Region.WAVE:
            return waves
        at_first = reference.entry.view(self.exec, waves)
        is_exec = cell == self.exec and reference is self
        now = at_first if is_exec else reference.view(self.exec, waves)
        if region is Region.ACTIVE:
            return waves & now
        return waves & ~now & (at_first if region is Region.LEFT else ~at_first)

    def predicted(self, invariant: Invariant, lanes: Value) -> Value | None:
        """None for any number."""
        cell, _, source = invariant
        if isinstance(source, Cell):
            return self.reference.view(source, lanes)
        if source is Source.ENTRY:
            return self.entry.view(cell, lanes)
        return lanes.constant(source is Source.ONE) if source in (Source.ZERO, Source.ONE) else None

    def violation(self, invariant: Invariant) -> Value:
        """The reference is modelled exactly. A candidate may be more defined than its model."""
        lanes, is_exact = self.lanes(invariant.cell, invariant.region), self.reference is self
        actual, predicted = self.view(invariant.cell, lanes), self.predicted(invariant, lanes)
        if predicted is None:
            return lanes & actual.is_undefined & (is_exact and invariant.source is Source.DEFINED)
        wrong = breaks(predicted, actual)
        return lanes & (wrong | breaks(actual, predicted) if is_exact else wrong)
