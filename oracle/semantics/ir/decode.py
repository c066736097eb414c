"""From an instruction to the function that gives its meaning."""

from dataclasses import replace
from typing import Final

from oracle.semantics.ir import (
    accesses,
    aggregates,
    alu,
    buffers,
    conversions,
    cross_lane,
    effects,
    floating,
    integers,
    opaque,
    pointers,
)
from oracle.semantics.ir.operation import Handler, meaning_of
from oracle.semantics.state import UnsupportedError
from pylower.ir.model import Instruction
from pylower.ir.values import InlineAsm, MetadataValue

__all__ = [
    "accesses",
    "aggregates",
    "alu",
    "buffers",
    "conversions",
    "cross_lane",
    "decode",
    "effects",
    "floating",
    "integers",
    "opaque",
    "pointers",
]
"""Importing a module registers its instructions."""

_CONSTRAINED: Final = "llvm.experimental.constrained."


def decode(instr: Instruction) -> tuple[Instruction, str, Handler]:
    """The instruction as its handler expects it, and the name that it goes by."""
    name = instr.callee_name or ("asm" if isinstance(instr.callee, InlineAsm) else instr.opcode)
    if name.startswith(_CONSTRAINED):  # Nothing here changes the rounding mode or reads a flag.
        name = "llvm." + name.removeprefix(_CONSTRAINED).replace("fcmps", "fcmp")
        words = [each.metadata for each in instr.operands if isinstance(each, MetadataValue)]
        instr = replace(instr, predicate=str(words[0]))
    if name.startswith("llvm.trunc."):
        name = "ftrunc"
    if not (found := meaning_of(name)):
        raise UnsupportedError(f"no meaning for {instr.callee_name or name}")
    return instr, *found
