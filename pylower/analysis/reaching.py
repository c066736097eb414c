"""Reaching definitions on code that is not in SSA form, by subregister lane.

The search runs backwards from a use, on demand. It is meant for marking: one `DefinitionWalk`
never retraces its steps, so that all its queries together cost about as much as the live ranges
that they cross.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.mir.model import DEF, UNDEF, Block, Instr, Reg
from pylower.mir.registers import class_bits, parts, subregister_lanes

_ALL_LANES: Final = -1


class Definitions:
    """Where each virtual register, and each 32-bit part of a physical one, is written."""

    def __init__(self, cfg: Cfg) -> None:
        self.cfg = cfg
        self.place: dict[Instr, tuple[Block, int]] = {}
        self.positions: dict[str, dict[Block, list[int]]] = {}
        for block in cfg.fn.blocks:
            for position, instr in enumerate(block.instrs):
                self.place[instr] = (block, position)
                for op in instr.operands:
                    if type(op) is Reg and op.flags & DEF:
                        self._record(op.name, block, position)

    def _record(self, name: str, block: Block, position: int) -> None:
        for key in _keys(name):
            self.positions.setdefault(key, {}).setdefault(block, []).append(position)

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

    def reaching(self, instr: Instr, use: Reg) -> Iterator[Instr]:
        """The instructions that write lanes of `use` on the way back until all are written."""
        block, position = self._definitions.place[instr]
        lanes = self._definitions.lanes_read(use)
        for key in _keys(use.name):
            positions = self._definitions.positions.get(key, {})
            if key[0] == "%" and (only := _only_definition(positions)):
                if _lanes_written(only, key) & lanes:
                    yield only
            elif positions:
                yield from self._search(key, lanes, block, position)

    def _search(self, key: str, lanes: int, start: Block, position: int) -> Iterator[Instr]:
        positions = self._definitions.positions[key]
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


def _keys(name: str) -> tuple[str, ...]:
    return (name,) if name[0] == "%" else parts(name)


def _only_definition(positions: dict[Block, list[int]]) -> Instr | None:
    if len(positions) != 1:
        return None
    ((block, here),) = positions.items()
    return block.instrs[here[0]] if len(here) == 1 else None


def _lanes_written(instr: Instr, key: str) -> int:
    """An `undef` subregister definition ends the life of the other lanes, so it counts for all."""
    if key[0] != "%":
        return _ALL_LANES
    lanes = 0
    for op in instr.operands:
        if type(op) is Reg and op.flags & DEF and op.name == key:
            lanes |= subregister_lanes(op.sub) if op.sub and not op.flags & UNDEF else _ALL_LANES
    return lanes
