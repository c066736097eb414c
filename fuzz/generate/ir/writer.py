"""Writes the instructions and blocks of one function as text. It decides nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from fuzz.generate.ir import constants
from fuzz.generate.ir.types import is_float, mangled, width
from pylower.ir.types import (
    I1,
    I8,
    I32,
    VOID,
    FloatType,
    PointerType,
    SimpleType,
    Type,
    member,
    scalar,
    shaped_like,
)


class Open(IntEnum):
    """How much of a value the language leaves open. Each level includes those before it."""

    NOTHING = 0
    NAN = 1
    """The sign and payload of a NaN."""
    ZERO = 2
    """The sign of a zero, and whether a denormal was flushed."""
    ALL = 3
    """It may be undefined in some lanes. It is stored, and nothing branches on it."""


@dataclass(eq=False, slots=True)
class Value:
    name: str
    type: Type
    uniform: bool = True
    """Whether the lanes that read it together are sure to agree."""
    open: Open = Open.NOTHING

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Pointer(NamedTuple):
    value: Value
    space: int


@dataclass(eq=False)
class Block:
    """Each edge passes a value for each parameter, which becomes a PHI."""

    label: str
    parameters: list[Value] = field(default_factory=list)
    edges: list[tuple[str, list[Value]]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        phis = [
            f"{parameter.name} = phi {parameter.type} "
            + ", ".join(f"[ {values[at].name}, %{label} ]" for label, values in self.edges)
            for at, parameter in enumerate(self.parameters)
        ]
        return "\n  ".join([f"{self.label}:", *phis, *self.lines])


def constant(type_: Type, *elements: int) -> Value:
    return Value(constants.spell(type_, elements), type_)


def word(number: int) -> Value:
    return constant(I32, number)


def boolean(truth: bool) -> Value:
    return constant(I1, truth)


def real(type_: Type, text: str) -> Value:
    element = scalar(type_)
    assert isinstance(element, FloatType)
    return constant(type_, constants.float_bits(text, element))


def _like(model: Value, operand: Value | int) -> Value:
    return constant(model.type, operand) if isinstance(operand, int) else operand


class Writer:
    """Where an operand may be a number, it takes the type of the operand before it."""

    def __init__(self, release: int, declarations: set[str]) -> None:
        self.release = release
        self.declarations = declarations
        self.block = Block("entry")
        self.blocks = [self.block]
        self._names = 0

    def name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def emit(self, type_: Type, instruction: str, *operands: Value) -> Value:
        """The result is as uniform and as open as its operands."""
        level = max((operand.open for operand in operands), default=Open.NOTHING)
        if level < Open.ALL and not is_float(type_):
            level = Open.NOTHING
        result = Value(self.name("%t"), type_, all(each.uniform for each in operands), level)
        self.do(f"{result.name} = {instruction}")
        return result

    def op(self, opcode: str, left: Value, right: Value | int) -> Value:
        right = _like(left, right)
        return self.emit(left.type, f"{opcode} {left}, {right.name}", left, right)

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        opcode, right = "fcmp" if is_float(left.type) else "icmp", _like(left, right)
        text = f"{opcode} {predicate} {left}, {right.name}"
        return self.emit(shaped_like(left.type, I1), text, left, right)

    def select(self, condition: Value, yes: Value, no: Value | int, flags: str = "") -> Value:
        no = _like(yes, no)
        return self.emit(yes.type, f"select {flags}{condition}, {yes}, {no}", condition, yes, no)

    def cast(self, opcode: str, value: Value, type_: Type) -> Value:
        if value.type == type_:
            return value
        return self.emit(type_, f"{opcode} {value} to {type_}", value)

    def resize(self, value: Value, type_: Type, signed: bool = False) -> Value:
        extend = "sext" if signed else "zext"
        return self.cast("trunc" if width(type_) < width(value.type) else extend, value, type_)

    def extract(self, vector: Value, index: Value) -> Value:
        return self.emit(scalar(vector.type), f"extractelement {vector}, {index}", vector, index)

    def insert(self, vector: Value, element: Value, index: Value) -> Value:
        text = f"insertelement {vector}, {element}, {index}"
        return self.emit(vector.type, text, vector, element, index)

    def vector(self, type_: Type, elements: Iterable[Value]) -> Value:
        result = Value("poison", type_)
        for index, element in enumerate(elements):
            result = self.insert(result, element, word(index))
        return result

    def field(self, aggregate: Value, index: int) -> Value:
        text = f"extractvalue {aggregate}, {index}"
        return self.emit(member(aggregate.type, index), text, aggregate)

    def call(self, name: str, result: Type, *arguments: Value, flags: str = "") -> Value:
        """An intrinsic, by its full name after `llvm.`."""
        types = ", ".join(str(argument.type) for argument in arguments)
        self.declarations.add(f"declare {result} @llvm.{name}({types})")
        text = f"call {flags}{result} @llvm.{name}({', '.join(map(str, arguments))})"
        if result != VOID:
            return self.emit(result, text, *arguments)
        self.do(text)
        return Value("", VOID)

    def apply(self, name: str, first: Value, *others: Value | int, flags: str = "") -> Value:
        """An intrinsic that is overloaded on its first argument, and returns that type."""
        rest = [_like(first, other) for other in others]
        return self.call(f"{name}.{mangled(first.type)}", first.type, first, *rest, flags=flags)

    # Memory

    def pointer_type(self, space: int, pointee: Type = I8) -> Type:
        """LLVM 14 has typed pointers."""
        if self.release >= 15:
            return PointerType(space)
        return SimpleType(f"{pointee} addrspace({space})*" if space else f"{pointee}*")

    def pointer_to(self, type_: Type, pointer: Pointer) -> Value:
        return self.cast("bitcast", pointer.value, self.pointer_type(pointer.space, type_))

    def index(self, pointer: Pointer, type_: Type, index: Value, flags: str = "") -> Pointer:
        if index.name == "0":
            return pointer
        base = self.pointer_to(type_, pointer)
        text = f"getelementptr {flags}{type_}, {base}, {index}"
        return Pointer(self.emit(base.type, text, base, index), pointer.space)

    def load(self, type_: Type, pointer: Pointer, alignment: int, flags: str = "") -> Value:
        address = self.pointer_to(type_, pointer)
        return self.emit(type_, f"load {flags}{type_}, {address}, align {alignment}", address)

    def store(self, value: Value, pointer: Pointer, alignment: int, flags: str = "") -> None:
        self.do(f"store {flags}{value}, {self.pointer_to(value.type, pointer)}, align {alignment}")

    # Blocks

    def start(self, block: Block) -> None:
        self.block = block
        self.blocks.append(block)

    def terminate(self, instruction: str, edges: Sequence[tuple[Block, list[Value]]] = ()) -> None:
        self.do(instruction)
        for target, arguments in edges:
            target.edges.append((self.block.label, arguments))
