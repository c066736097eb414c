"""The meaning of each opcode. Importing this package fills the decoder's table."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final

from oracle.sim.decoder import PLAIN, Decoder, handlers_of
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
from pylower.mir.model import Instr, Opaque, Reg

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


_MOST_SHARED: Final = 8192
_shared: dict[Hashable, Op] = {}


def decode(d: Decoder, instr: Instr) -> Op:
    """An output repeats most of its input's instructions, so plain ones are decoded once."""
    candidates = handlers_of(instr.opcode)
    key = _identity(d, instr) if candidates and candidates[0][0] in PLAIN else None
    if key in _shared:
        return _shared[key]
    for handler, match in candidates:
        if (op := handler(d, instr, match)) is not None:
            if key and handler in PLAIN and Opaque not in map(type, instr.operands):
                if len(_shared) >= _MOST_SHARED:
                    _shared.clear()
                _shared[key] = op
            return op
    return effects.memory_or_hash(d, instr)


def _identity(d: Decoder, instr: Instr) -> Hashable:
    class_of = d.fn.classes.get
    classes = [class_of(op.name) for op in instr.operands if type(op) is Reg]
    return (instr.opcode, d.size, *instr.operands, *classes)
