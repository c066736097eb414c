"""Writes a boolean into a lane mask for the active lanes only: `old & ~EXEC | new & EXEC`."""

from __future__ import annotations

from enum import Enum

from pylower.analysis.cfg import first_non_phi, first_terminator
from pylower.analysis.liveness import is_scc_live, reads, writes
from pylower.mir.model import UNDEF, Block, Instr, Reg
from pylower.passes.i1_copies.booleans import Booleans
from pylower.passes.scalar import copy, keeping_scc, located_at, logic, new_mask
from pylower.passes.workarounds import work_around


class Constant(Enum):
    FALSE = 0
    TRUE = -1
    UNDEFINED = None


def constant_of(booleans: Booleans, reg: Reg) -> Constant | None:
    """What every lane of a mask holds, seen through copies; None if that is not known."""
    seen = set()
    while reg.name not in seen:
        seen.add(reg.name)
        source = booleans.index.unique_def(reg.name)
        if source is None and reg.is_virtual and reg.flags & UNDEF:
            work_around("i1-constant-search-finds-no-def")
            return Constant.UNDEFINED
        if source is None or reg.sub:
            return None
        if source.opcode == "IMPLICIT_DEF":
            return Constant.UNDEFINED
        if source.opcode == booleans.fn.target.mask_opcode("S_MOV"):
            return Constant(source.operands[1]) if source.operands[1:2] in ([0], [-1]) else None
        if source.opcode != "COPY" or not booleans.is_mask(source.reg(1)):
            return None
        reg = source.reg(1)
    return None


def merge_at_end(booleans: Booleans, block: Block, result: str, old: Reg, new: Reg) -> None:
    """Merge ahead of the block's terminators, and ahead of any SCC that they need."""
    code = _merge(booleans, result, old, new)
    position = first_terminator(block)
    if is_scc_live(block, position, booleans.flow.cfg.successors[block]):
        clear = _before_scc(block, position, code)
        if clear is not None:
            position = clear
        elif _sets_scc(code):
            code = keeping_scc(booleans.fn, code)
    booleans.index.insert(block, position, *code)


def merge_in_place(booleans: Booleans, write: Instr, old: Reg, new: Reg) -> None:
    """Replace a copy by a merge."""
    code = _merge(booleans, write.reg(0).name, old, new)
    if booleans.is_scc_live_before(write) and _sets_scc(code):
        work_around("i1-copy-merge-live-scc")
        code = keeping_scc(booleans.fn, code)
    booleans.index.replace(write, *located_at(write, code))


def _sets_scc(code: list[Instr]) -> bool:
    return any(instr.opcode != "COPY" for instr in code)


def _before_scc(block: Block, end: int, code: list[Instr]) -> int | None:
    """The place of the definition of the SCC that is live at `end`, if a merge may go there."""
    clobbers = _sets_scc(code)
    operands = {use.name for instr in code for use in instr.uses()}
    if not any(reads(instr, "$scc") for instr in block.instrs[end:]):
        if clobbers:
            work_around("i1-merge-scc-live-out")
        return None
    for position in range(end - 1, first_non_phi(block) - 1, -1):
        instr = block.instrs[position]
        if any(writes(instr, operand) for operand in operands):
            work_around("i1-merge-before-def")
            return None
        if writes(instr, "$scc"):
            if clobbers and reads(instr, "$scc"):
                work_around("i1-merge-inside-carry-chain")
                return None
            return position
    return None


def _merge(booleans: Booleans, result: str, old: Reg, new: Reg) -> list[Instr]:
    """The instructions of a merge. An undefined operand counts as false."""
    fn = booleans.fn
    opcode, active = fn.target.mask_opcode, Reg(fn.target.exec)
    before, now = constant_of(booleans, old), constant_of(booleans, new)
    if before and now:
        return [_merge_constants(booleans, result, (old, before), (new, now))]
    code = []
    if not before and now is not Constant.TRUE:
        code.append(logic(opcode("S_ANDN2"), new_mask(fn), old, active))
        old = Reg(code[-1].reg(0).name)
    if not now and before is not Constant.TRUE:
        code.append(logic(opcode("S_AND"), new_mask(fn), new, active))
        new = Reg(code[-1].reg(0).name)
    if before is Constant.TRUE:
        code.append(logic(opcode("S_ORN2"), result, new, active))
    elif now is Constant.TRUE:
        code.append(logic(opcode("S_OR"), result, old, active))
    elif before or now:
        code.append(copy(result, new if before else old))
    else:
        code.append(logic(opcode("S_OR"), result, old, new))
    return code


def _merge_constants(
    booleans: Booleans, result: str, old: tuple[Reg, Constant], new: tuple[Reg, Constant]
) -> Instr:
    target = booleans.fn.target
    (old_reg, before), (new_reg, now) = old, new
    if before is Constant.FALSE and now is Constant.UNDEFINED:
        work_around("i1-merge-undef-over-false")
        return copy(result, old_reg)
    if (before is Constant.TRUE) == (now is Constant.TRUE):
        return copy(result, new_reg)
    if now is Constant.TRUE:
        return copy(result, Reg(target.exec))
    return logic(target.mask_opcode("S_XOR"), result, Reg(target.exec), -1)
