"""From an instruction to the step that runs it."""

from functools import cache
from typing import Final

from oracle.semantics import (
    binding,
    calls,
    control,
    cross_lane,
    images,
    indexing,
    loads_stores,
    messages,
    moves,
    pixel,
)
from oracle.semantics.decoder import HANDLERS, Decoder, Fields, Handler, layout
from oracle.semantics.state import Step, in_order
from pylower.isa.opcodes import Encoding, Opcode
from pylower.isa.opcodes import opcode as opcode_named
from pylower.mir.model import DEF, UNDEF, Instr, OperandError, Reg

__all__ = ["calls", "control", "cross_lane", "decode", "indexing", "pixel"]
"""Importing a module registers its instructions."""

_BY_ENCODING: Final[dict[Encoding, Handler]] = {
    Encoding.SMEM: loads_stores.decode,
    Encoding.DS: loads_stores.decode,
    Encoding.FLAT: loads_stores.decode,
    Encoding.GLOBAL: loads_stores.decode,
    Encoding.SCRATCH: loads_stores.decode,
    Encoding.MUBUF: loads_stores.decode,
    Encoding.MTBUF: loads_stores.decode,
    Encoding.MIMG: images.decode,
    Encoding.VINTERP: images.interpolate,
    Encoding.LDSDIR: images.load_parameter,
    Encoding.EXP: messages.decode_export,
}
_STARTS_ANEW: Final = DEF | UNDEF


@cache
def _handler(opcode: Opcode) -> Handler:
    operation = opcode.operation
    if handler := HANDLERS.get(operation) or _BY_ENCODING.get(opcode.encoding):
        return handler
    if operation.startswith("SI_SPILL_"):
        return moves.spill
    if opcode.is_meta or operation.startswith("S_WAIT"):
        return messages.timing
    return binding.bind


def _lacks_operands(instr: Instr) -> bool:
    """Another release may have other fields, but not fewer sources."""
    usual = opcode_named(instr.opcode)
    needed = sum(each.is_def or bool(each.type) for each in usual.operands)
    return usual.is_known and len(instr.explicit()) < needed


def decode(d: Decoder, instr: Instr) -> Step:
    """Raises `UnsupportedError`, or `OperandError` for an instruction of the wrong shape."""
    opcode = layout(instr)
    if not opcode.is_known and _lacks_operands(instr):
        raise OperandError(instr, f"{instr.opcode} lacks an operand")
    try:
        step = _handler(opcode)(d, Fields(instr, opcode))
    except OperandError:
        raise
    except (IndexError, ValueError) as error:
        raise OperandError(instr, f"{instr.opcode} has the wrong operands") from error
    first = instr.operands[0] if instr.operands else None
    if type(first) is Reg and first.sub and first.flags & _STARTS_ANEW == _STARTS_ANEW:
        return in_order(step, moves.forget_other_parts(d, first))
    return step
