"""Builders for the scalar instructions that compute lane masks."""

from __future__ import annotations

from typing import Final

from pylower.mir.model import DEAD, DEF, IMPLICIT, Function, Instr, Operand, Reg

READS_SCC: Final = Reg("$scc", IMPLICIT)
DEFINES_SCC: Final = Reg("$scc", IMPLICIT | DEF)
READS_EXEC: Final = Reg("$exec", IMPLICIT)
DEFINES_EXEC: Final = Reg("$exec", IMPLICIT | DEF)
SAVES_EXEC: Final = (DEFINES_EXEC, DEFINES_SCC, READS_EXEC)
"""The implicit operands of an `S_*_SAVEEXEC`."""


def mask_class(fn: Function) -> str:
    """The register class of a lane mask."""
    return f"sreg_{fn.target.wave_size}"


def new_mask(fn: Function) -> str:
    return fn.new_register(mask_class(fn))


def logic(opcode: str, result: str, *sources: Operand, dead_scc: bool = False) -> Instr:
    """A scalar operation that also sets SCC."""
    scc = DEFINES_SCC.with_flags(DEAD) if dead_scc else DEFINES_SCC
    return Instr(opcode, [Reg(result, DEF), *sources, scc])


def copy(result: str, source: Reg) -> Instr:
    return Instr("COPY", [Reg(result, DEF), source])


def keeping_scc(fn: Function, instrs: list[Instr]) -> list[Instr]:
    """`instrs`, between an instruction that saves SCC and one that puts it back."""
    saved = fn.new_register("sreg_32")
    return [
        Instr("S_CSELECT_B32", [Reg(saved, DEF), -1, 0, READS_SCC]),
        *instrs,
        Instr("S_CMP_LG_U32", [Reg(saved), 0, DEFINES_SCC]),
    ]


def located_at(origin: Instr, instrs: list[Instr]) -> list[Instr]:
    """Give new instructions the source location of the one that they stand for."""
    location = tuple(note for note in origin.notes if note.startswith("debug-location"))
    for instr in instrs:
        instr.notes = location
    return instrs
