"""Builders for the scalar instructions that compute lane masks."""

from __future__ import annotations

from typing import Final

from pylower.mir.model import DEAD, DEF, IMPLICIT, Function, Instr, Operand, Reg

_MASK_CLASSES: Final = {32: "sreg_32", 64: "sreg_64"}
_SCC_USE: Final = Reg("$scc", IMPLICIT)
_SCC_DEF: Final = Reg("$scc", IMPLICIT | DEF)


def mask_class(fn: Function) -> str:
    """The register class of a lane mask."""
    return _MASK_CLASSES[fn.target.wave_size]


def new_mask(fn: Function) -> str:
    return fn.new_register(mask_class(fn))


def logic(opcode: str, result: str, *sources: Operand, dead_scc: bool = False) -> Instr:
    """A scalar operation that also sets SCC."""
    scc = _SCC_DEF.with_flags(DEAD) if dead_scc else _SCC_DEF
    return Instr(opcode, [Reg(result, DEF), *sources, scc])


def copy(result: str, source: Reg) -> Instr:
    return Instr("COPY", [Reg(result, DEF), source])


def keeping_scc(fn: Function, instrs: list[Instr]) -> list[Instr]:
    """`instrs`, between an instruction that saves SCC and one that puts it back."""
    saved = fn.new_register("sreg_32")
    return [
        Instr("S_CSELECT_B32", [Reg(saved, DEF), -1, 0, _SCC_USE]),
        *instrs,
        Instr("S_CMP_LG_U32", [Reg(saved), 0, _SCC_DEF]),
    ]


def located_at(origin: Instr, instrs: list[Instr]) -> list[Instr]:
    """Give new instructions the source location of the one that they stand for."""
    location = tuple(note for note in origin.notes if note.startswith("debug-location"))
    for instr in instrs:
        instr.notes = location
    return instrs
