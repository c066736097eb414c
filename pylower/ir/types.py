"""The types of IR. They are immutable, compare by value, and `str` spells them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from pylower.ir.errors import UnresolvedError
from pylower.ir.names import quote, spell


@dataclass(frozen=True, slots=True)
class IntType:
    bits: int
    is_byte: bool = False
    """The `b8` of LLVM 23, which holds raw memory and has no arithmetic."""

    def __str__(self) -> str:
        return f"{'b' if self.is_byte else 'i'}{self.bits}"


@dataclass(frozen=True, slots=True)
class FloatType:
    name: str
    bits: int
    exponent_bits: int

    @property
    def fraction_bits(self) -> int:
        return self.bits - self.exponent_bits - 1

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class PointerType:
    address_space: int = 0

    def __str__(self) -> str:
        return f"ptr addrspace({self.address_space})" if self.address_space else "ptr"


@dataclass(frozen=True, slots=True)
class VectorType:
    count: int
    element: Type
    is_scalable: bool = False

    def __str__(self) -> str:
        return f"<{'vscale x ' * self.is_scalable}{self.count} x {self.element}>"


@dataclass(frozen=True, slots=True)
class ArrayType:
    count: int
    element: Type

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True, slots=True)
class StructType:
    fields: tuple[Type, ...]
    is_packed: bool = False
    name: str = ""

    def body(self) -> str:
        braced = f"{{ {', '.join(map(str, self.fields))} }}" if self.fields else "{}"
        return f"<{braced}>" if self.is_packed else braced

    def __str__(self) -> str:
        return f"%{spell(self.name)}" if self.name else self.body()


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """A named struct whose fields are not known: it is `opaque`, or its module is not at hand."""

    name: str

    def __str__(self) -> str:
        return f"%{spell(self.name)}"


@dataclass(frozen=True, slots=True)
class FunctionType:
    result: Type
    parameters: tuple[Type, ...]
    is_variadic: bool = False

    def __str__(self) -> str:
        parameters = [*map(str, self.parameters), *["..."] * self.is_variadic]
        return f"{self.result} ({', '.join(parameters)})"


@dataclass(frozen=True, slots=True)
class TargetType:
    """Such as `target("amdgcn.named.barrier", 0)`."""

    name: str
    parameters: tuple[Type | int, ...] = ()

    def __str__(self) -> str:
        return f"target({', '.join([quote(self.name), *map(str, self.parameters)])})"


@dataclass(frozen=True, slots=True)
class SimpleType:
    """A type that is only a word and has no size."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = (
    IntType
    | FloatType
    | PointerType
    | VectorType
    | ArrayType
    | StructType
    | OpaqueType
    | FunctionType
    | TargetType
    | SimpleType
)

VOID: Final = SimpleType("void")
TOKEN: Final = SimpleType("token")
METADATA: Final = SimpleType("metadata")
UNKNOWN: Final = SimpleType("unknown")
"""The type of an `extractvalue` from an `OpaqueType`."""
I1: Final = IntType(1)
I8: Final = IntType(8)
I32: Final = IntType(32)
I64: Final = IntType(64)
HALF: Final = FloatType("half", 16, 5)
BFLOAT: Final = FloatType("bfloat", 16, 8)
FLOAT: Final = FloatType("float", 32, 8)
DOUBLE: Final = FloatType("double", 64, 11)
FP128: Final = FloatType("fp128", 128, 15)
X86_FP80: Final = FloatType("x86_fp80", 80, 15)
PPC_FP128: Final = FloatType("ppc_fp128", 128, 11)
FLOATS: Final = {t.name: t for t in (HALF, BFLOAT, FLOAT, DOUBLE, FP128, X86_FP80, PPC_FP128)}


def scalar(type_: Type) -> Type:
    """A vector's element; any other type itself."""
    return type_.element if isinstance(type_, VectorType) else type_


def shaped_like(shape: Type, element: Type) -> Type:
    """A vector of `element` if `shape` is a vector, else `element`."""
    if isinstance(shape, VectorType):
        return VectorType(shape.count, element, shape.is_scalable)
    return element


def member(type_: Type, index: int) -> Type:
    """The type of a struct's field, or of the element of an array or vector."""
    if isinstance(type_, ArrayType | VectorType):
        return type_.element
    if isinstance(type_, StructType) and 0 <= index < len(type_.fields):
        return type_.fields[index]
    if isinstance(type_, OpaqueType):
        raise UnresolvedError(f"the fields of {type_} are not known")
    raise ValueError(f"{type_} has no member {index}")
