"""Sizes, alignments and field offsets under a `target datalayout`. They are in bytes."""

from __future__ import annotations

import re
from typing import Final

from pylower.ir.errors import UnresolvedError
from pylower.ir.types import (
    I32,
    ArrayType,
    FloatType,
    IntType,
    OpaqueType,
    PointerType,
    StructType,
    TargetType,
    Type,
    VectorType,
)

AMDGCN: Final = (
    "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32"
    "-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256"
    "-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
)
"""What llc 22 gives a module that states no layout."""

_DEFAULTS: Final = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-a:8"
_SPECIFICATION: Final = re.compile(r"([pifva])[ue]*(\d*)(?:\(\w+\))?((?::\d+)+)")


class DataLayout:
    def __init__(self, text: str = AMDGCN) -> None:
        self._numbers: dict[tuple[str, int], list[int]] = {}
        """What follows `p3` or `i64`, in bits."""
        for item in f"{_DEFAULTS}-{text}".split("-"):
            if found := _SPECIFICATION.fullmatch(item):
                numbers = [int(number) for number in found[3][1:].split(":")]
                self._numbers[found[1], int(found[2] or 0)] = numbers
        self._structs: dict[StructType, tuple[tuple[int, ...], int]] = {}

    def pointer_bits(self, address_space: int) -> int:
        return self._pointer(address_space)[0]

    def index_bits(self, address_space: int) -> int:
        """The width in which `getelementptr` computes."""
        numbers = self._pointer(address_space)
        return numbers[3] if len(numbers) > 3 else numbers[0]

    def bits(self, type_: Type) -> int:
        """The size without the padding at its end, in bits: 96 for `<3 x i32>`."""
        match type_:
            case IntType() | FloatType():
                return type_.bits
            case PointerType():
                return self.pointer_bits(type_.address_space)
            case VectorType(is_scalable=False):
                return type_.count * self.bits(type_.element)
            case ArrayType():
                return 8 * type_.count * self.alloc_size(type_.element)
            case StructType():
                return 8 * self._struct(type_)[1]
        return self.bits(_stand_in(type_))

    def store_size(self, type_: Type) -> int:
        """The bytes that a store writes."""
        return (self.bits(type_) + 7) // 8

    def alloc_size(self, type_: Type) -> int:
        """The distance between the elements of an array."""
        return align_up(self.store_size(type_), self.alignment(type_))

    def alignment(self, type_: Type) -> int:
        """The ABI alignment."""
        match type_:
            case IntType():
                sizes = sorted(size for kind, size in self._numbers if kind == "i")
                size = next((size for size in sizes if size >= type_.bits), sizes[-1])
                return self._numbers["i", size][0] // 8
            case PointerType():
                return self._pointer(type_.address_space)[1] // 8
            case FloatType() | VectorType():
                kind = "f" if isinstance(type_, FloatType) else "v"
                given = self._numbers.get((kind, self.bits(type_)))
                return given[0] // 8 if given else 1 << (self.store_size(type_) - 1).bit_length()
            case ArrayType():
                return self.alignment(type_.element)
            case StructType(is_packed=True):
                return 1
            case StructType():
                return max(1, self._numbers["a", 0][0] // 8, *map(self.alignment, type_.fields))
        return self.alignment(_stand_in(type_))

    def field_offsets(self, struct: StructType) -> tuple[int, ...]:
        return self._struct(struct)[0]

    def _pointer(self, address_space: int) -> list[int]:
        return self._numbers.get(("p", address_space)) or self._numbers["p", 0]

    def _struct(self, struct: StructType) -> tuple[tuple[int, ...], int]:
        """Its fields' offsets and its size."""
        if struct not in self._structs:
            offsets, end, strictest = [], 0, 1
            for field in struct.fields:
                alignment = 1 if struct.is_packed else self.alignment(field)
                offsets.append(align_up(end, alignment))
                end, strictest = offsets[-1] + self.alloc_size(field), max(strictest, alignment)
            self._structs[struct] = tuple(offsets), align_up(end, strictest)
        return self._structs[struct]


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def _stand_in(type_: Type) -> Type:
    """The type whose layout a target type has."""
    if isinstance(type_, TargetType) and type_.name == "amdgcn.named.barrier":
        return VectorType(4, I32)
    if isinstance(type_, OpaqueType):
        raise UnresolvedError(f"the fields of {type_} are not known")
    raise ValueError(f"{type_} has no fixed size")
