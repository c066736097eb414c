"""How a bound on lane masks carries through scalar mask algebra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, IMPLICIT, Instr, Operand, Reg

_ALGEBRA: Final = {"COPY": "MOV"} | {
    f"S_{kind}{form}_B{bits}": kind
    for kind in ("MOV", "AND", "ANDN2", "OR", "XOR")
    for form in ("", "_SAVEEXEC")
    for bits in (32, 64)
}


def operation(name: str) -> str:
    """`AND` for S_AND_B64, its terminator and its SAVEEXEC; `MOV` for a copy; else empty."""
    return _ALGEBRA.get(opcode(name).operation, "")


def sources(instr: Instr) -> list[Operand]:
    """The operands of the operation, with the EXEC that a SAVEEXEC takes as its second."""
    found = [op for op in instr.operands if type(op) is not Reg or not op.flags & (DEF | IMPLICIT)]
    return [*found, Reg("$exec")] if opcode(instr.opcode).is_saveexec else found


def stays_within(instr: Instr, is_within: Callable[[Operand], bool]) -> bool:
    """Whether the mask that it computes lies within a set of lanes, given which operands do.

    A compare writes zero for inactive lanes, so it lies within whatever EXEC does.
    """
    if opcode(instr.opcode).is_vector_compare:
        return is_within(Reg("$exec"))
    kind = operation(instr.opcode)
    if not kind:
        return False
    within = [op == 0 or is_within(op) for op in sources(instr)]
    if kind == "AND":
        return any(within)
    return all(within[:1] if kind == "ANDN2" else within)
