"""The meaning of each opcode. Importing this package fills the decoder's table."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from oracle.sim.decoder import Decoder, handlers_of
from oracle.sim.handlers import (
    compares,
    control,
    cross_lane,
    effects,
    masks,
    moves,
    pixel,
    scalar_alu,
    vector_alu,
)
from oracle.sim.machine import Op
from pylower.mir.model import DEF, UNDEF, Instr, Opaque, OperandError, Reg

__all__ = [
    "compares",
    "control",
    "cross_lane",
    "decode",
    "effects",
    "masks",
    "moves",
    "pixel",
    "scalar_alu",
    "vector_alu",
]


_STARTS_ANEW: Final = DEF | UNDEF
_MOST_SHARED: Final = 2048
_shared: dict[Hashable, Op] = {}


def decode(d: Decoder, instr: Instr) -> Op:
    """An output repeats most of its input's instructions, and these are decoded once.

    Raises `OperandError` for an instruction of the wrong shape.
    """
    opcode, operands, classes = instr.opcode, instr.operands, d.classes
    key: list[Hashable] = [opcode, d.size, *operands]
    for operand in operands:
        if type(operand) is Reg:
            if operand.is_virtual:
                key.append(classes.get(operand.name))
        elif type(operand) is Opaque:
            key.append(d.symbol(operand))
    if not (candidates := handlers_of(opcode)):
        key += (d.block, d.meaning.wide, d.in_strict_expression and d.meaning.filtered)
        key += (instr.memory, instr.flags, instr.notes)
    if (op := _shared.get(identity := tuple(key))) is not None:
        return op
    is_plain = True
    try:
        for handler, match, is_plain in candidates:  # noqa: B007 (the last one's value stands)
            if (op := handler(d, instr, match)) is not None:
                break
        else:  # A shared effect keeps its instruction, so it gets one that nobody edits.
            op, is_plain = effects.memory_or_hash(d, instr.copy()), not candidates
    except OperandError:
        raise
    except (IndexError, ValueError) as error:
        raise OperandError(instr, f"{opcode} has the wrong operands") from error
    first = operands[0] if operands else None
    if type(first) is Reg and first.sub and first.flags & _STARTS_ANEW == _STARTS_ANEW:
        op = effects.in_order(op, moves.forget_other_parts(d, first))
    if is_plain:
        if len(_shared) >= _MOST_SHARED:
            _shared.clear()
        _shared[identity] = op
    return op
