"""One block as the patterns see it: what its instructions touch, what is live, and how to edit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import Final

from pylower.analysis.liveness import is_reserved
from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts, units
from pylower.mir.model import (
    DEF,
    IMPLICIT,
    UNDEF,
    Block,
    Function,
    Instr,
    LiveIn,
    Operand,
    Reg,
)
from pylower.passes.scalar import SAVES_EXEC
from pylower.passes.workarounds import work_around

Units = frozenset[tuple[str, int]]

# Source operands whose value is worked out from another register.
_DERIVED_FROM: Final = {"$src_execz": "$exec", "$src_vccz": "$vcc", "$src_scc": "$scc"}
_EXEC_AND_SCC: Final = units("$exec") | units("$scc")


class BlockView:
    """Positions index `instrs`, in which a whole bundle is one BUNDLE instruction."""

    def __init__(self, fn: Function, block: Block, blocks: Mapping[int, Block]) -> None:
        self.target = fn.target
        self.block = block
        self.instrs = _collapse_bundles(block.instrs)
        self._fn = fn
        self._covered = _wave32_units if fn.target.wave_size == 32 else _wave64_units
        self._successors = [blocks[number] for number in block.successors if number in blocks]

    def replace(self, edits: Mapping[int, Iterable[Instr]]) -> None:
        """Put instructions in place of the one at each position; positions shift afterwards."""
        by_instr = {self.instrs[position]: new for position, new in edits.items()}
        self.block.instrs = [new for old in self.block.instrs for new in by_instr.get(old, (old,))]
        self.instrs = _collapse_bundles(self.block.instrs)

    def mentions(self, instr: Instr, name: str) -> bool:
        """Whether any use overlaps the register, be it `undef` or only for debugging."""
        return self._touches(instr, DEF, 0, _units_of(name))

    def reads(self, instr: Instr, name: str) -> bool:
        """Whether it needs the value of any bit of the register."""
        return self._needs(instr, _units_of(name))

    def writes(self, instr: Instr, name: str) -> bool:
        """Whether it may change any bit of the register. A call may change them all."""
        return self._touches(instr, DEF, DEF, _units_of(name)) or opcode(instr.opcode).is_call

    def is_listed_live_out(self, name: str) -> bool:
        """Whether a successor has a live-in of exactly this name, which is all that LLVM asks."""
        return any(live.name == name for block in self._successors for live in block.live_ins)

    def is_read_after(self, position: int, name: str) -> bool:
        """Whether this block needs the value that the register has after `position`."""
        return self._surviving(position, _units_of(name)) is None

    def is_live_after(self, position: int, name: str) -> bool:
        return self._is_live(position, _units_of(name)) or is_reserved(self._fn, name)

    def is_debugged_after(self, position: int, name: str) -> bool:
        """Whether a debug instruction shows the value that the register has after `position`."""
        wanted = _units_of(name)
        for instr in self.instrs[position + 1 :]:
            if opcode(instr.opcode).is_debug and self._touches(instr, DEF, 0, wanted):
                return True
            wanted = self._unwritten(instr, wanted)
        return False

    def can_erase(self, *positions: int) -> bool:
        """False if one of them defines a live register besides its result, EXEC and SCC."""
        if any(self._has_live_side_result(position) for position in positions):
            work_around("oem-erases-implicit-def")
            return False
        return True

    def back_from(self, end: int, limit: int) -> Iterable[int]:
        """Up to `limit` positions before `end`, nearest first, debug instructions apart."""
        for position in range(end - 1, -1, -1):
            if not opcode(self.instrs[position].opcode).is_debug:
                yield position
                limit -= 1
                if not limit:
                    return

    def _has_live_side_result(self, position: int) -> bool:
        instr = self.instrs[position]
        only_defined = self._units(instr, DEF | IMPLICIT, DEF | IMPLICIT) - _EXEC_AND_SCC
        if not only_defined:
            return False
        only_defined -= self._units(instr, DEF | IMPLICIT, DEF) | self._units(instr, DEF | UNDEF, 0)
        return self._is_live(position, only_defined)

    def _is_live(self, position: int, wanted: Units) -> bool:
        rest = self._surviving(position, wanted)
        return rest is None or any(
            not rest.isdisjoint(_live_in_units(live))
            for block in self._successors
            for live in block.live_ins
        )

    def _surviving(self, position: int, wanted: Units) -> Units | None:
        """Those units that reach the end of the block unwritten; None if one is read on the way."""
        for instr in self.instrs[position + 1 :]:
            if self._needs(instr, wanted):
                return None
            wanted = self._unwritten(instr, wanted)
        return wanted

    def _unwritten(self, instr: Instr, wanted: Units) -> Units:
        is_written = self._touches(instr, DEF, DEF, wanted)
        return wanted - self._units(instr, DEF, DEF) if is_written else wanted

    def _needs(self, instr: Instr, wanted: Units) -> bool:
        return self._touches(instr, DEF | UNDEF, 0, wanted) and not opcode(instr.opcode).is_debug

    def _touches(self, instr: Instr, mask: int, flags: int, wanted: Units) -> bool:
        """Whether a register operand whose flags under `mask` are `flags` has one of the units."""
        covered = self._covered
        for op in instr.operands:
            if type(op) is Reg and op.flags & mask == flags and not wanted.isdisjoint(covered(op)):
                return True
        return False

    def _units(self, instr: Instr, mask: int, flags: int) -> Units:
        """The units of the register operands whose flags under `mask` are `flags`."""
        chosen = [self._covered(reg) for reg in instr.regs() if reg.flags & mask == flags]
        return frozenset().union(*chosen)


def name_at(instr: Instr, index: int) -> str:
    """The register that operand `index` names; empty if it is missing or is not a register."""
    op = instr.operands[index] if index < len(instr.operands) else None
    return op.name if type(op) is Reg else ""


def location_of(instr: Instr) -> tuple[str, ...]:
    """The notes that a new instruction takes over from the one that it replaces."""
    return tuple(note for note in instr.notes if note.startswith("debug-location"))


def saveexec(opcode: str, result: str, source: Operand, replaced: Instr) -> Instr:
    """A SAVEEXEC instruction. Of the flags of `source` only `undef` stays."""
    if type(source) is Reg:
        source = Reg(source.name, source.flags & UNDEF)
    operands = [Reg(result, DEF), source, *SAVES_EXEC]
    return Instr(opcode, operands, notes=location_of(replaced))


def _collapse_bundles(instrs: list[Instr]) -> list[Instr]:
    if not any(map(attrgetter("bundled"), instrs)):
        return instrs
    collapsed: list[Instr] = []
    bundle = None
    for instr in instrs:
        if not (instr.bundled and collapsed):
            collapsed.append(instr)
            continue
        if collapsed[-1] is not bundle:
            collapsed[-1] = bundle = Instr("BUNDLE", collapsed[-1].operands.copy())
        collapsed[-1].operands += instr.operands
    return collapsed


def _units_of(name: str) -> Units:
    return units(_DERIVED_FROM.get(name, name))


@cache
def _wave64_units(reg: Reg) -> Units:
    return _units_of(reg.name)


@cache
def _wave32_units(reg: Reg) -> Units:
    """Here llc takes an implicit `$vcc` to mean its low half."""
    return _units_of("$vcc_lo" if reg.name == "$vcc" and reg.is_implicit else reg.name)


@cache
def _live_in_units(live: LiveIn) -> Units:
    lanes = live.lanes
    if lanes is None:
        return units(live.name)
    covered = parts(live.name)
    return frozenset(
        (part, half)
        for part, half in units(live.name)
        if lanes >> 2 * covered.index(part) + half & 1
    )
