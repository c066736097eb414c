"""Questions about the types of generated values, and the types that each swarm switch adds."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir.settings import IrSettings
from pylower.ir.types import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    I32,
    I64,
    FloatType,
    IntType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)

I16: Final = IntType(16)


def _vectors(element: Type, *counts: int) -> tuple[Type, ...]:
    return tuple(VectorType(count, element) for count in counts)


TYPES: Final[dict[str, tuple[Type, ...]]] = {
    "i8": (I8,),
    "i16": (I16,),
    "i64": (I64,),
    "i128": (IntType(128),),
    "odd-widths": tuple(map(IntType, (2, 3, 4, 7, 12, 15, 17, 24, 31, 33, 40, 48, 63, 65, 96))),
    "byte-vectors": _vectors(I8, 4, 4, 4, 2, 3, 8),
    "short-vectors": _vectors(I16, 2, 2, 2, 3, 4),
    "word-vectors": (*_vectors(I32, 2, 2, 3, 4, 5), *_vectors(I64, 2)),
    "odd-vectors": (
        *_vectors(IntType(24), 2),
        *_vectors(IntType(4), 2, 4),
        *_vectors(IntType(12), 3),
    ),
    "long-vectors": (*_vectors(I8, 6, 7, 16), *_vectors(I16, 5, 6, 8), *_vectors(I64, 3)),
    "float": (FLOAT,),
    "half": (HALF,),
    "double": (DOUBLE,),
    "bfloat": (BFLOAT, BFLOAT, *_vectors(BFLOAT, 2)),
    "half-vectors": _vectors(HALF, 2, 2, 2, 3, 4),
    "float-vectors": (*_vectors(FLOAT, 2, 2, 2, 3, 4), *_vectors(DOUBLE, 2)),
}


def is_supported(type_: Type, settings: IrSettings) -> bool:
    """GlobalISel takes bfloat for half, and a CPU may lack the library calls for it."""
    if scalar(type_) == BFLOAT:
        return settings.release >= 18 and not (settings.global_isel or settings.portable)
    return True


def width(type_: Type) -> int:
    """The bits of one element."""
    element = scalar(type_)
    assert isinstance(element, IntType | FloatType)
    return element.bits


def count(type_: Type) -> int:
    return type_.count if isinstance(type_, VectorType) else 1


def total_bits(type_: Type) -> int:
    return width(type_) * count(type_)


def with_width(type_: Type, bits: int) -> Type:
    """Integers of this width, as many as `type_` has elements."""
    return shaped_like(type_, IntType(bits))


def is_boolean(type_: Type) -> bool:
    return scalar(type_) == I1


def is_integer(type_: Type) -> bool:
    """Booleans do not count."""
    return isinstance(scalar(type_), IntType) and not is_boolean(type_)


def is_float(type_: Type) -> bool:
    return isinstance(scalar(type_), FloatType)


def is_vector(type_: Type) -> bool:
    return isinstance(type_, VectorType)


def is_scalar(type_: Type) -> bool:
    return not is_vector(type_)


def is_word(type_: Type) -> bool:
    return type_ == I32


def is_any(type_: Type) -> bool:
    return True


def fills_bytes(type_: Type) -> bool:
    """Whether memory can hold it with no bit left over."""
    return width(type_) % 8 == 0


def mangled(type_: Type) -> str:
    """As it stands in the name of an overloaded intrinsic."""
    if isinstance(type_, VectorType):
        return f"v{type_.count}{mangled(type_.element)}"
    if isinstance(type_, FloatType):
        return "bf16" if type_ == BFLOAT else f"f{type_.bits}"
    return str(type_)
