"""What an operand can be: a named value, a constant, inline assembly or metadata.

All are immutable and compare by value. Each value has a `type`.
"""

from __future__ import annotations

from dataclasses import dataclass

from pylower.ir.types import (
    I8,
    METADATA,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
    member,
)


@dataclass(frozen=True, slots=True)
class Local:
    """A parameter or an instruction's result."""

    type: Type
    name: str


@dataclass(frozen=True, slots=True)
class GlobalRef:
    """The address of a global variable, an alias or a function."""

    type: Type
    name: str


@dataclass(frozen=True, slots=True)
class Int:
    type: IntType
    value: int
    """Unsigned: `i8 -1` has 255."""

    @property
    def signed(self) -> int:
        return self.value - (self.value >> self.type.bits - 1 << self.type.bits)


@dataclass(frozen=True, slots=True)
class Float:
    type: FloatType
    bits: int


@dataclass(frozen=True, slots=True)
class Zero:
    """`zeroinitializer`, the pointer `null`, or the token `none`. Never a scalar number."""

    type: Type


@dataclass(frozen=True, slots=True)
class Undef:
    type: Type


@dataclass(frozen=True, slots=True)
class Poison:
    type: Type


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A vector, array or struct, element by element. See `elements` for the other spellings."""

    type: Type
    elements: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Splat:
    type: Type
    element: Value


@dataclass(frozen=True, slots=True)
class Bytes:
    """`c"..."`."""

    type: Type
    data: bytes


@dataclass(frozen=True, slots=True)
class Expression:
    """A constant expression. Its fields mean what an `Instruction`'s do.

    `dso_local_equivalent`, `no_cfi` and `ptrauth` are opcodes here too.
    """

    type: Type
    opcode: str
    operands: tuple[Value, ...]
    flags: tuple[str, ...] = ()
    predicate: str = ""
    source_type: Type | None = None


@dataclass(frozen=True, slots=True)
class BlockAddress:
    type: Type
    function: str
    block: str


@dataclass(frozen=True, slots=True)
class InlineAsm:
    type: Type
    text: str
    constraints: str
    flags: tuple[str, ...] = ()
    """Such as `sideeffect`."""


@dataclass(frozen=True, slots=True)
class MetadataValue:
    """Metadata as a call's argument."""

    metadata: Metadata
    type: Type = METADATA


Value = (
    Local
    | GlobalRef
    | Int
    | Float
    | Zero
    | Undef
    | Poison
    | Aggregate
    | Splat
    | Bytes
    | Expression
    | BlockAddress
    | InlineAsm
    | MetadataValue
)


@dataclass(frozen=True, slots=True)
class NodeRef:
    """`!12`. `Module.node` gives the node."""

    number: str


@dataclass(frozen=True, slots=True)
class Word:
    """A word in a debug node, as written: `DW_ATE_float`, `DIFlagA | DIFlagB`, `true`."""

    text: str


@dataclass(frozen=True, slots=True)
class Node:
    operands: tuple[Metadata, ...]
    kind: str = ""
    """Such as `DILocation`; empty for a tuple, `!{...}`."""
    keys: tuple[str, ...] = ()
    """The names of the operands, where the kind has names."""
    is_distinct: bool = False

    def get(self, key: str) -> Metadata:
        return self.operands[self.keys.index(key)] if key in self.keys else None


Metadata = NodeRef | Node | Value | Word | str | int | None


def integer(type_: IntType, value: int) -> Int:
    """The constant for a signed or unsigned number, cut to the type's width."""
    return Int(type_, value % (1 << type_.bits))


def zero(type_: Type) -> Value:
    if isinstance(type_, IntType):
        return Int(type_, 0)
    return Float(type_, 0) if isinstance(type_, FloatType) else Zero(type_)


def elements(constant: Value) -> tuple[Value, ...]:
    """The members of a constant vector, array or struct, however it is spelt."""
    type_ = constant.type
    if isinstance(type_, ArrayType | VectorType):
        types = (type_.element,) * type_.count
    else:
        types = type_.fields if isinstance(type_, StructType) else (member(type_, 0),)
    match constant:
        case Aggregate():
            return constant.elements
        case Splat():
            return (constant.element,) * len(types)
        case Bytes():
            return tuple(Int(I8, byte) for byte in constant.data)
        case Zero():
            return tuple(map(zero, types))
        case Undef() | Poison():
            return tuple(map(type(constant), types))
    raise ValueError(f"the elements of this {type_} are not constants")
