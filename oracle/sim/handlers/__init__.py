"""The meaning of each opcode. Importing this package fills the decoder's table."""

from __future__ import annotations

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
from pylower.mir.model import Instr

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


def decode(d: Decoder, instr: Instr) -> Op:
    for handler, match in handlers_of(instr.opcode):
        if (op := handler(d, instr, match)) is not None:
            return op
    return effects.memory_or_hash(d, instr)
