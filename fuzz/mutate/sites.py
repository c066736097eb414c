"""Where a function may be edited, and which registers an edit may read there.

The passes assume that regions nest and that saved masks stay private. So the control flow, the
instructions that open and close regions and those that carry their masks are left as they are.
After register allocation nothing is assumed, and only the control flow stays. Waterfall loops stay
at every stage, since almost any edit makes one endless, which is slow to run and shows nothing.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import Final, NamedTuple

from fuzz.edit.base import is_structural, saved_masks, virtual
from pylower.analysis.cfg import Cfg, first_terminator
from pylower.analysis.dominators import dominators
from pylower.isa.opcodes import INIT_EXECS, opcode
from pylower.isa.registers import half_of, parts, physical_bank
from pylower.mir.model import UNDEF, Block, Function, Instr, Reg

HEADS: Final = INIT_EXECS | {"PHI", "SI_INIT_M0"}
"""Nothing is put ahead of them in their block, and their operands stay."""
_PINNED: Final = HEADS | {"BUNDLE", "ADJCALLSTACKUP", "ADJCALLSTACKDOWN"}
_ORDINARY: Final = ("$sgpr", "$vgpr", "$vcc")
_AMBIENT: Final = ("$exec", "$mode", "$flat_scr", "$sgpr_null", "$noreg", "$scc", "$vcc")


class Place(NamedTuple):
    """The gap before an instruction, or the end of a block."""

    block: Block
    position: int

    @property
    def instr(self) -> Instr:
        return self.block.instrs[self.position]


class Sites:
    """Holds until the function is edited."""

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.allocated = not fn.classes
        self.blocks = [block for block in fn.blocks if not _is_waterfall(block)]
        self._masks = saved_masks(fn)
        self._unreadable = self._masks | _piecewise(fn)

    @cached_property
    def instrs(self) -> list[Place]:
        """The instructions outside bundles."""
        return [
            Place(block, position)
            for block in self.blocks
            for position, instr in enumerate(block.instrs)
            if not instr.bundled and instr.opcode != "BUNDLE"
        ]

    @cached_property
    def loose(self) -> list[Place]:
        return [place for place in self.instrs if self.is_loose(place.instr)]

    def is_loose(self, instr: Instr) -> bool:
        """Whether it can be moved, or copied to another place."""
        if instr.bundled or _is_pinned(instr.opcode):
            return False
        physical = [reg.name for reg in instr.regs() if not reg.is_virtual]
        return self.allocated or (
            not self.is_framework(instr) and all(name.startswith(_AMBIENT) for name in physical)
        )

    def is_framework(self, instr: Instr) -> bool:
        return not self.allocated and (
            _frames(instr) or not self._masks.isdisjoint(virtual(instr.regs()))
        )

    def gaps(self, block: Block) -> list[Place]:
        """Where an instruction may go: after whatever sets EXEC, and before the terminators."""
        end = first_terminator(block)
        heads = [
            position + 1
            for position, instr in enumerate(block.instrs[:end])
            if instr.opcode in HEADS
            or (not self.allocated and instr.opcode != "SI_IF_BREAK" and _opens_block(instr))
        ]
        inside = {position for position, instr in enumerate(block.instrs) if instr.bundled}
        return [Place(block, n) for n in range(max(heads, default=0), end + 1) if n not in inside]

    def is_rewirable(self, reg: Reg, user: Instr) -> bool:
        """Whether another register may be read in its place."""
        if reg.is_def or reg.is_implicit or reg.suffix or reg.flags & UNDEF:
            return False
        if not opcode(user.opcode).is_scalar and any(reg.name == d.name for d in user.defs()):
            return False  # It may be tied to the result, which the text does not always say.
        if reg.is_virtual:
            return reg.name not in self._masks
        return self.allocated and reg.name.startswith((*_ORDINARY, "$exec"))

    def readable(self, place: Place, register_class: str) -> list[str]:
        """The virtual registers of a class whose definitions dominate `place`, nearest last."""
        runs = [place.block.instrs[: place.position]]
        block = place.block
        while (above := self._dominator.get(block, block)) is not block:
            block = above
            runs.append(block.instrs)
        names = (name for run in reversed(runs) for instr in run for name in virtual(instr.defs()))
        return [
            name
            for name in dict.fromkeys(names)
            if self.fn.classes.get(name) == register_class and name not in self._unreadable
        ]

    def physical_like(self, name: str) -> list[str]:
        """The function's physical registers that are of the same bank and width, EXEC included."""
        named = {reg.name for instr in self.fn.instrs() for reg in instr.regs()}
        pool = {each for each in named if each.startswith(_ORDINARY)} | {self.fn.target.exec}
        return sorted(each for each in pool if _shape(each) == _shape(name))

    @cached_property
    def _dominator(self) -> dict[Block, Block]:
        return dominators(Cfg(self.fn)).parent


def skeleton(fn: Function) -> list[tuple[str, list[str]]]:
    """What a mutant must share with its parent, since the reducer's edits do not spare it.

    Those are the waterfall loops, and the writes to registers that are built piece by piece.
    """
    piecewise = _piecewise(fn)
    loops = [instr for block in fn.blocks if _is_waterfall(block) for instr in block.instrs]
    writes = (reg for instr in fn.instrs() for reg in instr.defs() if reg.name in piecewise)
    return [
        *((instr.opcode, [reg.name for reg in instr.regs()]) for instr in loops),
        *((reg.name, [reg.sub]) for reg in writes),
    ]


@cache
def _is_pinned(name: str) -> bool:
    """Whether it has a place of its own, or comes with others that must surround it."""
    described = opcode(name)
    return (
        name in _PINNED
        or described.is_terminator
        or described.is_call
        or described.is_spill
        or described.is_inline_asm
    )


def _piecewise(fn: Function) -> set[str]:
    return {reg.name for instr in fn.instrs() for reg in instr.defs() if reg.sub}


def _is_waterfall(block: Block) -> bool:
    """Whether it picks the lanes of one round, or retires them."""
    described = {opcode(instr.opcode) for instr in block.instrs}
    operations = {each.operation for each in described}
    picks = "V_READFIRSTLANE_B32" in operations and any(
        each.is_saveexec or (each.is_vector_compare and "$exec" in each.implicit_defs)
        for each in described
    )
    flips = not operations.isdisjoint(("S_XOR_B32", "S_XOR_B64"))
    retires = flips and block.instrs[-1].opcode == "S_CBRANCH_EXECNZ"
    return picks or retires or "SI_WATERFALL_LOOP" in operations


def _shape(physical: str) -> tuple[object, ...]:
    return physical_bank(physical), len(parts(physical)), half_of(physical) is None


def _frames(instr: Instr) -> bool:
    return is_structural(instr) or (instr.defines_exec and instr.opcode != "SI_DEMOTE_I1")


def _opens_block(instr: Instr) -> bool:
    """The copy of EXEC that starts an `if` is marked as writing EXEC, but does not."""
    return _frames(instr) and not (instr.opcode == "COPY" and instr.reg(0).is_virtual)
