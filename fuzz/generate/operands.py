"""Makes instructions with the operands that the opcode table gives them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from pylower.isa import table
from pylower.mir.model import DEF, IMPLICIT, Instr, Operand, Reg


def instruction(name: str, *operands: Operand, **named: Operand) -> Instr:
    """With any `named` operand, the others that are not given are 0. Implicit ones are added."""
    return Instr(name, complete(name, operands, named))


def complete(
    name: str,
    first: tuple[Operand, ...],
    named: Mapping[str, Operand],
    vcc: str = "$vcc",
    older: bool = False,
) -> list[Operand]:
    """`older` asks for the layout of earlier releases, if they have another."""
    explicit, implicit = _layout(name, vcc, older)
    if not named:
        return [*first, *implicit]
    return [*first, *(named.get(each, 0) for each in explicit[len(first) :]), *implicit]


@cache
def _layout(name: str, vcc: str, older: bool) -> tuple[list[str], list[Reg]]:
    described = table.descriptions(name)[-1 if older else 0]
    kinds = (described.implicit_defs, IMPLICIT | DEF), (described.implicit_uses, IMPLICIT)
    implicit = [Reg(reg.replace("$vcc", vcc), flags) for regs, flags in kinds for reg in regs]
    return [operand.name for operand in described.operands], implicit
