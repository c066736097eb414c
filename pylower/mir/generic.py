"""What GlobalISel's generic MIR adds: types, banks, predicates, intrinsics and typed constants."""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from pylower.ir.floats import parse_float
from pylower.ir.types import FLOATS, IntType
from pylower.ir.values import Float, Int, integer
from pylower.mir.model import Function, Opaque, Operand, Reg

_BANKS: Final = frozenset({"sgpr", "vgpr", "agpr", "vcc"})
_TYPE: Final = re.compile(r"\((?:<(\d+) x )?(s|p|i|b?f)(\d+)>?\)")


class LowLevelType(NamedTuple):
    kind: str
    """`s` for a scalar, `p` for a pointer. LLVM 24 also tells scalars apart: `i`, `f`, `bf`."""
    number: int
    """A scalar's bits, or a pointer's address space."""
    elements: int | None = None
    """Of a vector."""


def is_generic(fn: Function) -> bool:
    return any(name.startswith("G_") for name in fn.opcodes())


def register_types(fn: Function) -> dict[str, LowLevelType]:
    """The type of each virtual register that has one. MIR gives it on only some operands."""
    return {
        op.name: found
        for op in fn.operands()
        if type(op) is Reg and op.suffix and (found := low_level_type(op.suffix))
    }


def low_level_type(text: str) -> LowLevelType | None:
    """The first that stands in brackets, as in `(<2 x s16>)`."""
    found = _TYPE.search(text)
    return found and LowLevelType(found[2], int(found[3]), int(found[1]) if found[1] else None)


def register_bank(fn: Function, name: str) -> str | None:
    """None before banks are chosen, and for a register that has a class."""
    return fn.classes[name] if fn.classes[name] in _BANKS else None


def predicate(op: Operand) -> str | None:
    """`ult` for `intpred(ult)`."""
    return _argument(op, "intpred") or _argument(op, "floatpred")


def intrinsic(op: Operand) -> str | None:
    """Such as `llvm.amdgcn.readlane`, without the suffixes for types."""
    name = _argument(op, "intrinsic")
    return name and name.lstrip("@")


def shuffle_mask(op: Operand) -> tuple[int | None, ...] | None:
    listed = _argument(op, "shufflemask")
    if listed is None:
        return None
    return tuple(None if item.strip() == "undef" else int(item) for item in listed.split(","))


def constant(op: Operand) -> Int | Float | None:
    """The operand of `G_CONSTANT` or `G_FCONSTANT`, such as `i32 -1`."""
    words = op.text.split() if type(op) is Opaque else ()
    if len(words) != 2:
        return None
    type_, text = words
    if type_ in FLOATS:
        return Float(FLOATS[type_], parse_float(text, FLOATS[type_]))
    if re.fullmatch(r"[is]\d+", type_):
        return integer(IntType(int(type_[1:])), int({"true": "1", "false": "0"}.get(text, text)))
    return None


def _argument(op: Operand, name: str) -> str | None:
    found = re.fullmatch(rf"{name}\s*\((.*)\)", op.text) if type(op) is Opaque else None
    return found[1].strip() if found else None
