"""A vector, array or struct is the list of its scalars, which are its leaves."""

from functools import lru_cache
from typing import Final, NamedTuple

from oracle.semantics.state import UnsupportedError
from pylower.ir.layout import DataLayout
from pylower.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    SimpleType,
    StructType,
    Type,
    VectorType,
    member,
)

MOST_LEAVES: Final = 4096


class Leaf(NamedTuple):
    type: Type
    width: int
    offset: int
    """In bits, from the start of the whole in memory."""


def count(type_: Type) -> int:
    match type_:
        case ArrayType() | VectorType():
            return type_.count * count(type_.element)
        case StructType():
            return sum(map(count, type_.fields))
    return not isinstance(type_, SimpleType)


@lru_cache(maxsize=1024)
def leaves_of(type_: Type, layout: DataLayout) -> tuple[Leaf, ...]:
    """A type without a size, such as `void`, has none."""
    if count(type_) > MOST_LEAVES:
        raise UnsupportedError(f"a value has over {MOST_LEAVES} elements")
    match type_:
        case IntType() | FloatType() | PointerType():
            return (Leaf(type_, layout.bits(type_), 0),)
        case SimpleType():
            return ()
        case VectorType(is_scalable=False):
            starts = [n * layout.bits(type_.element) for n in range(type_.count)]
        case ArrayType():
            starts = [8 * n * layout.alloc_size(type_.element) for n in range(type_.count)]
        case StructType():
            starts = [8 * offset for offset in layout.field_offsets(type_)]
        case _:
            raise UnsupportedError(f"no meaning for the type {type_}")
    return tuple(
        leaf._replace(offset=start + leaf.offset)
        for index, start in enumerate(starts)
        for leaf in leaves_of(member(type_, index), layout)
    )


def place_of(type_: Type, indices: tuple[int, ...]) -> slice:
    """Which of an aggregate's leaves are those of a member."""
    start = 0
    for index in indices:
        if isinstance(type_, StructType):
            start += sum(map(count, type_.fields[:index]))
        else:
            start += index * count(member(type_, 0))
        type_ = member(type_, index)
    return slice(start, start + count(type_))
