"""Builders for the scalar instructions that si-wqm inserts, in the function's wave size."""

from __future__ import annotations

from pylower.mir.model import DEF, Function, Instr, Operand, Reg
from pylower.passes.scalar import DEFINES_SCC, SAVES_EXEC, copy


def logic(fn: Function, stem: str, destination: str, *sources: str | Operand) -> Instr:
    """A mask operation that sets SCC. A string stands for a register."""
    operands = [Reg(source) if isinstance(source, str) else source for source in sources]
    return Instr(fn.target.mask_opcode(stem), [Reg(destination, DEF), *operands, DEFINES_SCC])


def set_exec(fn: Function, value: Operand) -> Instr:
    return Instr(fn.target.mask_opcode("S_MOV"), [Reg(fn.target.exec, DEF), value])


def narrow_exec(fn: Function, mask: str | Operand) -> Instr:
    return logic(fn, "S_AND", fn.target.exec, fn.target.exec, mask)


def widen_exec(fn: Function) -> Instr:
    return logic(fn, "S_WQM", fn.target.exec, fn.target.exec)


def save_exec(opcode: str, saved: Reg, source: Operand) -> Instr:
    """An instruction that keeps the old EXEC in `saved` as it sets a new one."""
    return Instr(opcode, [saved, source, *SAVES_EXEC])


def as_terminator(instr: Instr) -> Instr:
    instr.opcode += "_term"
    return instr


def keeping_scc(fn: Function, instrs: list[Instr]) -> list[Instr]:
    saved = fn.new_register("sreg_32_xm0")
    return [copy(saved, Reg("$scc")), *instrs, copy("$scc", Reg(saved))]
