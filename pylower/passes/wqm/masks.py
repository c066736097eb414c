"""How a bound on lane masks carries through scalar mask algebra."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from pylower.mir.model import DEF, IMPLICIT, Instr, Operand, Reg


@cache
def operation(opcode: str) -> str:
    """`AND` for S_AND_B64, its terminator and its SAVEEXEC; `MOV` for a copy; else empty."""
    found = re.match(r"S_(MOV|AND|ANDN2|OR|XOR)(_SAVEEXEC)?_B(32|64)(_term)?$", opcode)
    return found[1] if found else "MOV" if opcode == "COPY" else ""


def saves_exec(instr: Instr) -> bool:
    return "_SAVEEXEC_" in instr.opcode


def sources(instr: Instr) -> list[Operand]:
    """The operands of the operation, with the EXEC that a SAVEEXEC takes as its second."""
    found = [op for op in instr.operands if type(op) is not Reg or not op.flags & (DEF | IMPLICIT)]
    return [*found, Reg("$exec")] if saves_exec(instr) else found


def stays_within(instr: Instr, is_within: Callable[[Operand], bool]) -> bool:
    """Whether the mask that it computes lies within a set of lanes, given which operands do.

    A compare writes zero for inactive lanes, so it lies within whatever EXEC does.
    """
    if instr.opcode.startswith("V_CMP"):
        return is_within(Reg("$exec"))
    kind = operation(instr.opcode)
    if not kind:
        return False
    within = [op == 0 or is_within(op) for op in sources(instr)]
    if kind == "AND":
        return any(within)
    return all(within[:1] if kind == "ANDN2" else within)
