"""Builders for the scalar instructions that si-wqm inserts, in the function's wave size."""

from __future__ import annotations

from typing import Final

from pylower.mir.model import DEF, IMPLICIT, Function, Instr, Operand, Reg

DEFINES_SCC: Final = Reg("$scc", DEF | IMPLICIT)
READS_SCC: Final = Reg("$scc", IMPLICIT)
DEFINES_EXEC: Final = Reg("$exec", DEF | IMPLICIT)
READS_EXEC: Final = Reg("$exec", IMPLICIT)


def new_mask(fn: Function) -> str:
    return fn.new_register(f"sreg_{fn.target.wave_size}")


def copy(destination: str, source: str) -> Instr:
    return Instr("COPY", [Reg(destination, DEF), Reg(source)])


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
    return Instr(opcode, [saved, source, DEFINES_EXEC, DEFINES_SCC, READS_EXEC])


def as_terminator(instr: Instr) -> Instr:
    instr.opcode += "_term"
    return instr


def keeping_scc(fn: Function, instrs: list[Instr]) -> list[Instr]:
    saved = fn.new_register("sreg_32_xm0")
    return [copy(saved, "$scc"), *instrs, copy("$scc", saved)]


def located_at(origin: Instr, instrs: list[Instr]) -> list[Instr]:
    """Give new instructions the source location of the one that they replace."""
    notes = tuple(note for note in origin.notes if note.startswith("debug-location"))
    for instr in instrs:
        instr.notes = notes
    return instrs
