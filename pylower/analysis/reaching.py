"""Reaching definitions on code that is not in SSA form, by subregister lane.

The search runs backwards from a use, on demand. It is meant for marking: one `DefinitionWalk`
never retraces its steps, so that all its queries together cost about as much as the live ranges
that they cross.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.isa.registers import class_bits, parts, subregister_lanes
from pylower.mir.model import DEF, UNDEF, Block, Instr, Reg

_ALL_LANES: Final = -1


class Definitions:
    """Where each virtual register, and each 32-bit part of a physical one, is written."""

    def __init__(self, cfg: Cfg) -> None:
        self.cfg = cfg
        self.place: dict[Instr, tuple[Block, int]] = {}
        self._writers: defaultdict[str, list[Instr]] = defaultdict(list)
        self._positions: dict[str, dict[Block, list[int]]] = {}
        place, writers = self.place, self._writers
        for block in cfg.fn.blocks:
            for position, instr in enumerate(block.instrs):
                place[instr] = (block, position)
                for op in instr.operands:
                    if type(op) is Reg and op.is_def:
                        if op.is_virtual:
                            writers[op.name].append(instr)
                        else:
                            for part in parts(op.name):
                                writers[part].append(instr)

    def writers(self, key: str) -> Sequence[Instr]:
        """In layout order, once for each operand that writes it."""
        return self._writers.get(key, ())

    def positions(self, key: str) -> dict[Block, list[int]]:
        if (found := self._positions.get(key)) is None:
            found = self._positions[key] = {}
            for instr in self.writers(key):
                block, position = self.place[instr]
                found.setdefault(block, []).append(position)
        return found

    def lanes_read(self, use: Reg) -> int:
        if not use.is_virtual:
            return _ALL_LANES
        if use.sub:
            return subregister_lanes(use.sub)
        bits = class_bits(self.cfg.fn.classes.get(use.name, ""))
        return (1 << bits // 16) - 1 if bits and bits >= 32 else _ALL_LANES


class DefinitionWalk:
    """A series of queries that reports a definition at least once, but seldom again."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._seen: set[tuple[str, int, int, Block, int]] = set()

    def reaching(self, instr: Instr, use: Reg) -> Iterable[Instr]:
        """The instructions that write lanes of `use` on the way back until all are written."""
        definitions = self._definitions
        if use.is_virtual and len(writers := definitions.writers(use.name)) == 1:
            written = _lanes_written(writers[0], use.name)
            return writers if written == _ALL_LANES or written & definitions.lanes_read(use) else ()
        block, position = definitions.place[instr]
        lanes = definitions.lanes_read(use)
        keys = filter(definitions.writers, (use.name,) if use.is_virtual else parts(use.name))
        return chain.from_iterable(self._search(key, lanes, block, position) for key in keys)

    def _search(self, key: str, lanes: int, start: Block, position: int) -> Iterator[Instr]:
        positions = self._definitions.positions(key)
        predecessors = self._definitions.cfg.predecessors
        # If one block holds every definition, the way there does not matter.
        is_local = key[0] == "%" and len(positions) == 1 and start not in positions
        pending = [(start, position, lanes)]
        while pending:
            block, end, missing = pending.pop()
            here = positions.get(block, ())
            earlier = bisect_left(here, end)
            step = (key, lanes, missing, block, earlier)
            if step in self._seen:
                continue
            self._seen.add(step)
            if not earlier:
                sources = positions if is_local else predecessors[block]
                pending += [(other, len(other.instrs), missing) for other in sources]
                continue
            writer = block.instrs[here[earlier - 1]]
            written = _lanes_written(writer, key)
            if written & lanes:
                yield writer
            if missing & ~written:
                pending.append((block, here[earlier - 1], missing & ~written))


def _lanes_written(instr: Instr, key: str) -> int:
    """An `undef` subregister definition ends the life of the other lanes, so it counts for all."""
    if key[0] != "%":
        return _ALL_LANES
    lanes = 0
    for op in instr.operands:
        if type(op) is Reg and op.flags & DEF and op.name == key:
            lanes |= subregister_lanes(op.sub) if op.sub and not op.flags & UNDEF else _ALL_LANES
    return lanes
