"""The state of a run, and the few ways in which an instruction can change it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Final, NamedTuple

import numpy as np

from oracle.sim import packed
from oracle.sim.meaning import Meaning
from oracle.sim.packed import ALL, ONES, Array, Scalar, Vector
from oracle.sim.results import Results
from oracle.sim.waves import Waves
from pylower.mir.model import Instr

EXEC: Final = "$exec"
SCC: Final = "$scc"

_JUNK_SCC: Final = packed.junk_scalar(SCC)[0] & ONES
_MOST_SCC_WRITES: Final = 200
_NO_EFFECTS: Final = np.zeros(packed.LANES, np.uint32)


class Site(NamedTuple):
    """A place where something is observed."""

    key: Hashable
    """The opcode and constant operands. Two effects are the same one only if their keys are."""
    instr: Instr | None
    """None for the entry to a block or the end of the code."""
    block: int
    labels: list[str]
    """A name for each value."""
    protected: bool = True
    """Whether helper lanes must not perform it."""


class Effect(NamedTuple):
    site: Site
    lanes: int
    values: list[Scalar | Vector]


Write = tuple[Vector, int, Vector | None]
"""A value, the lanes that it was written to, and the cell before; None for its value at entry."""

_NO_WRITE: Final[Write] = (_NO_EFFECTS, 0), 0, None


class _Scalars(dict[str, Scalar]):
    __slots__ = ("waves",)
    waves: Waves

    def __missing__(self, name: str) -> Scalar:
        value = self[name] = self.waves.scalar(name) if name[0] == "$" else packed.junk_scalar(name)
        return value


class _Vectors(dict[str, Vector]):
    """Whole vector cells. One with an entry in `unmerged` is absent until it is asked for."""

    __slots__ = ("results", "unmerged", "waves")
    waves: Waves
    results: Results
    unmerged: dict[str, Write]

    def __missing__(self, name: str) -> Vector:
        value, lanes, old = self.unmerged.pop(name, _NO_WRITE)
        old = old or (self.waves.vector(name) if name[0] == "$" else packed.junk_vector(name))
        self[name] = whole = self.results.overlay(lanes, value, old) if lanes else old
        return whole


class Machine:
    """All waves of a round. `group` is the set of those that execute the current instruction."""

    def __init__(self, waves: Waves, results: Results, running: int, meaning: Meaning) -> None:
        self.waves = waves
        self.follows_junk = meaning.is_output
        """An output branches on junk. An input's wave is dropped there instead."""
        self.filtered = meaning.filtered
        self.scalars = _Scalars({EXEC: (waves.entry_exec, 0)})
        self._scc_writes = [(waves.scalar(SCC)[0] & ONES, 0, ALL)]
        """The values that SCC was set from, each with its waves. Few of them are ever read."""
        self.singles: dict[str, Scalar] = {}
        self.vectors = _Vectors()
        self.unmerged: dict[str, Write] = {}
        """The last write to a vector cell. Merging it with the other lanes is the dearest part of
        most instructions, so that waits until one of those lanes is read, which is seldom."""
        self.vectors.unmerged = self.unmerged
        self.scalars.waves = self.vectors.waves = waves
        self.results = self.vectors.results = results

        self.group = running
        self.waiting: dict[int, int] = {}
        """The waves that wait at each block, by the block's place in the schedule."""
        self.alone = True
        """Whether no other wave will run again, so that a write need not spare them."""
        self.exec = waves.entry_exec
        self.on = self.exec & running
        """The lanes that a vector instruction writes."""
        self.live = self.covered = self.exec
        """`Live`, and the lanes that could ever be helpers or live."""
        self.demoted = 0
        self.saw_live_lane = False

        self.effects: list[Effect] = []
        """Those of single lanes."""
        self.wave_effects: list[Effect] = []
        """Those of a wave as a whole, which happen whatever EXEC is."""
        self._effect_count: Array = _NO_EFFECTS
        self._uncounted: list[int] = []
        self.spilled_unknown: dict[tuple[int, int], int] = {}
        """Unknown bits of scalars that were spilled to a lane, by lane and value."""

        self.ended = 0
        self.emptied = 0
        """The waves that ended because `Live` emptied."""
        self.fell_off = 0
        """The waves that ended in a block with neither a return nor a successor."""
        self.dropped = 0
        self.drop_reason = ""

    def select(self, group: int) -> None:
        self.group = group
        self.on = self.exec & group

    def put(self, name: str, bits: int, unknown: int, field: int = ALL) -> None:
        """Write the bits `field` of a scalar cell, in the waves of the group."""
        if not self.alone:
            field = self.group if field is ALL else field & self.group
        elif field is ALL:
            self.scalars[name] = bits, unknown
            return
        old, old_unknown = self.scalars[name]
        if unknown or old_unknown:
            unknown = old_unknown ^ (old_unknown ^ unknown) & field
        self.scalars[name] = old ^ (old ^ bits) & field, unknown

    def put_lanes(self, name: str, lanes: int, value: Vector) -> None:
        """Write some lanes of a vector cell."""
        if earlier := self.unmerged.get(name):
            _, its_lanes, old = earlier
            if its_lanes & lanes == its_lanes:
                self.unmerged[name] = value, lanes, old
                return
            self.vectors[name]  # This merges it.
        self.unmerged[name] = value, lanes, self.vectors.pop(name, None)

    def put_exec(self, bits: int, unknown: int = 0, field: int | None = None) -> None:
        lanes = self.waves.lanes
        field = field or lanes
        if unknown:
            self.branch_on(unknown & field & lanes)
        if field is not ALL or not self.alone:
            old = self.scalars[EXEC][0]
            bits = old ^ (old ^ bits) & (field if self.alone else field & self.group)
        self.scalars[EXEC] = bits, 0
        self.exec = bits if lanes is ALL else bits & lanes
        self.on = self.exec & self.group
        if not self.saw_live_lane and self.on & self.live:
            self.saw_live_lane = True

    def put_scc(self, bits: int, unknown: int) -> None:
        """Set SCC to whether a value is not zero."""
        self._scc_writes.append((bits, unknown, self.group))

    def clobber_scc(self) -> None:
        self._scc_writes.append((_JUNK_SCC, ONES, self.group))

    def scc(self) -> Scalar:
        """0 or 1 in each wave."""
        bits = unknown = settled = 0
        for its_bits, its_unknown, waves in reversed(self._scc_writes):
            if waves := waves ^ waves & settled:
                bits |= its_bits & waves
                unknown |= its_unknown & waves
                settled |= waves
        if unknown:
            unknown = packed.nonzero(unknown) & ~packed.nonzero(bits ^ bits & unknown)
        bits = packed.nonzero(bits)
        self._scc_writes = [(bits, unknown, ALL)]
        return bits, unknown

    def branch_on(self, unknown: int) -> None:
        """Control flow is about to depend on these bits."""
        if unknown & self.group and not self.follows_junk:
            self.drop(packed.waves_with(unknown), "branches on an undefined value")

    def drop(self, waves: int, reason: str) -> None:
        """Give up on waves whose further behaviour is not defined."""
        if waves := waves & self.group:
            self.dropped |= waves
            self.drop_reason = self.drop_reason or reason
            self.select(self.group ^ waves)

    def end(self, waves: int) -> None:
        waves &= self.group
        self.ended |= waves
        self.select(self.group ^ waves)

    def jump(self, place: int, waves: int) -> None:
        """Send some waves of the group to a block."""
        self.waiting[place] = self.waiting[place] | waves if place in self.waiting else waves
        if len(self._scc_writes) > _MOST_SCC_WRITES:
            self.scc()  # This leaves one, so that a long loop does not fill memory.
        self.alone = False
        if waves == self.group:
            self.group = self.on = 0
        else:
            self.select(self.group ^ waves)

    def run_in(self, waves: int, op: Op) -> None:
        """Run an operation in a part of the group."""
        group = self.group
        self.select(waves)
        self.alone = False
        op(self)
        self.select(group)

    def count_effect(self, lanes: int) -> None:
        self._uncounted.append(lanes)

    def effect_count(self) -> Vector:
        """How many effects each lane has had."""
        while self._uncounted:
            self._effect_count = self._effect_count - packed.selector(self._uncounted.pop())
        return self._effect_count, 0


Op = Callable[[Machine], None]
"""One decoded instruction."""
