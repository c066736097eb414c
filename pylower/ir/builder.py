"""Turn each rule of `grammar.lark` into the model as soon as it is matched."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Final, NamedTuple

from lark import Token, Transformer, v_args

from pylower.ir import types, values
from pylower.ir.floats import parse_float
from pylower.ir.model import (
    Alias,
    Attributes,
    AttributeValue,
    Block,
    Bundle,
    DebugRecord,
    Function,
    Instruction,
    Module,
    Parameter,
    Range,
    Variable,
)
from pylower.ir.names import quote, read_name, unescape, unquote
from pylower.ir.types import FloatType, FunctionType, IntType, PointerType, StructType, Type
from pylower.ir.values import Expression, Metadata, Node, NodeRef, Value

MODULE: Final[ContextVar[Module]] = ContextVar("module")
"""Where struct names and attribute groups are looked up. lark shares one builder among parses."""

_LINKAGES: Final = frozenset(
    "private internal available_externally linkonce weak common appending extern_weak linkonce_odr "
    "weak_odr external".split()
)
_QUALIFIERS: Final = frozenset(
    "dso_local dso_preemptable default hidden protected dllimport dllexport unnamed_addr "
    "local_unnamed_addr".split()
)
_PLACEMENTS: Final = frozenset("section partition gc comdat align prefalign".split())
_CONVENTION: Final = re.compile(r"\w*cc|(amdgpu|spir|ptx|aarch64|x86|intel|hhvm)_\w+|cc ?\d+")
_NUMBERED_CONVENTIONS: Final = {
    f"cc{number}": f"amdgpu_{name}"
    for number, name in zip(
        (87, 88, 89, 90, 91, 93, 95, 96, 100),
        "vs gs ps cs kernel hs ls es gfx".split(),
        strict=True,
    )
} | {"ccc": "", "cc0": ""}

_Untyped = Token | Expression | Callable[[Type], Value]
"""A value before the type that stands left of it is known."""


class _Attribute(NamedTuple):
    name: str
    value: AttributeValue


class _Attachment(NamedTuple):
    kind: str
    node: NodeRef | Node


class _Hook(NamedTuple):
    name: str
    value: Value


class _Parameters(NamedTuple):
    fixed: list[Parameter]
    is_variadic: bool


def _listed(_: object, *parts: Any) -> Any:
    return parts


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    attributes = attachments = arguments = bundles = destinations = incoming = field = _listed

    def start(self, part: Any) -> Any:
        return part

    node_definition = lone_reference = start

    # ---- Top level

    def type_definition(self, type_: Type | Token) -> Type | None:
        return None if isinstance(type_, Token) else type_

    def variable(
        self, name: Token, words: Any, kind: Token, type_: Type, value: Any, *rest: Any
    ) -> Variable:
        variable = Variable(_name(name), type_, is_constant=kind == "constant")
        variable.initializer = None if value is None else _value(type_, value)
        variable.linkage, words = _linkage(words)
        variable.address_space, words = _address_space(words)
        variable.qualifiers = tuple(map(str, words))
        for item in rest:
            if isinstance(item, _Attachment):
                variable.metadata.append(item)
            elif isinstance(item, _Attribute) or item.type == "GROUP":
                variable.attributes = {**variable.attributes, **_attributes([item])}
            elif item.type == "ALIGN":
                variable.align = _number_in(item)
            else:
                variable.placement += (str(item),)
        return variable

    def alias(
        self, name: Token, words: Any, kind: Token, type_: Type, aliasee: Value, *rest: Token
    ) -> Alias:
        linkage, words = _linkage(words)
        qualifiers, placement = tuple(map(str, words)), tuple(map(str, rest))
        return Alias(_name(name), type_, aliasee, linkage, qualifiers, placement, str(kind))

    def header(
        self, attached: Any, words: Any, result: Any, name: Token, given: _Parameters, *rest: Any
    ) -> Function:
        fn = Function(_name(name), _result(result), given.fixed, is_variadic=given.is_variadic)
        fn.qualifiers = tuple(str(w) for w in (*words, *rest) if _keyword(w) in _QUALIFIERS)
        fn.linkage, words = _linkage(w for w in words if _keyword(w) not in _QUALIFIERS)
        fn.calling_convention, words = _convention(words)
        fn.return_attributes = _attributes(words)
        fn.metadata = [item for item in (*attached, *rest) if isinstance(item, _Attachment)]
        fn.hooks = {item.name: item.value for item in rest if isinstance(item, _Hook)}
        fn.placement = tuple(str(item) for item in rest if _keyword(item) in _PLACEMENTS)
        fn.address_space, words = _address_space(
            item
            for item in rest
            if isinstance(item, Token | _Attribute)
            and _keyword(item) not in _QUALIFIERS | _PLACEMENTS
        )
        fn.attributes = _attributes(words)
        return fn

    def group(self, _: Token, attributes: Any) -> Attributes:
        return _attributes(item for item in attributes if getattr(item, "type", "") != "GROUP")

    def parameters(self, *given: Parameter | None) -> _Parameters:
        return _Parameters([parameter for parameter in given if parameter], None in given)

    def parameter(self, type_: Any, attributes: Any = (), name: Any = None) -> Parameter | None:
        if type_ == "...":
            return None
        type_ = types.METADATA if isinstance(type_, Token) else type_
        return Parameter(type_, _name(name) if name else "", _attributes(attributes))

    def hook(self, name: Token, value: Value) -> _Hook:
        return _Hook(str(name), value)

    def attachment(self, kind: Token, node: NodeRef | Node) -> _Attachment:
        return _Attachment(kind.partition("!")[2], node)

    # ---- Instructions

    def body(self, *items: Token | DebugRecord | Instruction) -> list[Block]:
        """A block without a label gets its number later, from the parser."""
        blocks: list[Block] = []
        records: list[DebugRecord] = []
        for item in items:
            if isinstance(item, Token):
                blocks.append(Block(read_name(item[:-1])))
            elif isinstance(item, DebugRecord):
                records.append(item)
            else:
                if not blocks or blocks[-1].is_terminated:
                    blocks.append(Block(""))
                item.records, records = tuple(records), []
                blocks[-1].instructions.append(item)
        return blocks

    def record(self, kind: Token, *operands: Metadata) -> DebugRecord:
        return DebugRecord(kind[1:-1], operands)

    def instruction(self, result: Token | None, made: Instruction, *options: Any) -> Instruction:
        made.result = read_name(result[1:-1].rstrip()) if result else ""
        for option in options:
            if isinstance(option, _Attachment):
                made.metadata[option.kind] = option.node
            elif option.type == "ALIGN":
                made.align = _number_in(option)
            else:
                made.type = PointerType(_number_in(option))
        return made

    def binary(self, opcode: Token, flags: Any, left: Value, right: _Untyped) -> Instruction:
        return _make(opcode, left.type, [left, _value(left.type, right)], flags=flags)

    def compare(
        self, opcode: Token, flags: Any, predicate: Token, left: Value, right: _Untyped
    ) -> Instruction:
        type_, operands = types.shaped_like(left.type, types.I1), [left, _value(left.type, right)]
        return _make(opcode, type_, operands, flags=flags, predicate=str(predicate))

    def cast(self, opcode: Token, flags: Any, operand: Value, type_: Type) -> Instruction:
        return _make(opcode, type_, [operand], flags=flags)

    def plain(self, opcode: Token, flags: Any, *operands: Value) -> Instruction:
        return _make(opcode, _plain_type(opcode, operands), operands, flags=flags)

    def member(self, opcode: Token, *parts: Any) -> Instruction:
        operands = [part for part in parts if not isinstance(part, Token)]
        indices = tuple(map(_number_in, parts[len(operands) :]))
        _check_count(opcode, operands)
        type_ = operands[0].type
        for index in indices if opcode == "extractvalue" else ():
            is_known = type_ != types.UNKNOWN and not isinstance(type_, types.OpaqueType)
            type_ = types.member(type_, index) if is_known else types.UNKNOWN
        return _make(opcode, type_, operands, indices=indices)

    def gep(self, opcode: Token, flags: Any, source: Type, *operands: Value) -> Instruction:
        return _make(opcode, _gep_type(operands), operands, flags=flags, source_type=source)

    def phi(self, opcode: Token, flags: Any, type_: Type, *incoming: Any) -> Instruction:
        operands = [_value(type_, value) for value, _ in incoming]
        return _make(opcode, type_, operands, flags=flags, labels=[_name(b) for _, b in incoming])

    def alloca(self, opcode: Token, flags: Any, type_: Type, count: Value | None) -> Instruction:
        return _make(opcode, PointerType(), filter(None, [count]), flags=flags, source_type=type_)

    def load(self, opcode: Token, flags: Any, type_: Type, at: Value, atomic: Any) -> Instruction:
        return _make(opcode, type_, [at], flags=flags, **atomic)

    def access(self, opcode: Token, flags: Any, operation: Any, *parts: Any) -> Instruction:
        *operands, atomic = parts
        _check_count(opcode, operands)
        type_: Type = types.VOID if opcode == "store" else operands[1].type
        if opcode == "cmpxchg":
            type_ = StructType((type_, types.I1))
        return _make(opcode, type_, operands, flags=flags, operation=str(operation or ""), **atomic)

    def fence(self, opcode: Token, atomic: Any) -> Instruction:
        return _make(opcode, types.VOID, [], **atomic)

    def call(self, tail: Token | None, opcode: Token, flags: Any, *parts: Any) -> Instruction:
        words, type_, callee, arguments, attributes, bundles, labels = parts
        operands = [value for value, _ in arguments]
        if not isinstance(type_, FunctionType):
            type_ = FunctionType(_result(type_), tuple(value.type for value in operands))
        convention, words = _convention(words)
        address_space, words = _address_space(words)
        return _make(
            opcode,
            type_.result,
            operands,
            labels=list(labels or ()),
            flags=(str(tail), *flags) if tail else flags,
            source_type=type_,
            callee=_value(PointerType(address_space), callee),
            calling_convention=convention,
            attributes=_attributes(attributes),
            return_attributes=_attributes(words),
            argument_attributes=tuple(attributes for _, attributes in arguments),
            bundles=bundles or (),
        )

    def jump(self, opcode: Token, *parts: Any) -> Instruction:
        operands = [part for part in parts if part and not isinstance(part, str)]
        return _make(opcode, types.VOID, operands, labels=[p for p in parts if type(p) is str])

    def va_arg(self, opcode: Token, operand: Value, type_: Type) -> Instruction:
        return _make(opcode, type_, [operand])

    def landingpad(self, opcode: Token, type_: Type, cleanup: Any, *clauses: Value) -> Instruction:
        return _make(opcode, type_, clauses, flags=("cleanup",) if cleanup else ())

    def flags(self, *words: Token) -> tuple[str, ...]:
        """`Instruction.ordering` says whether it is atomic."""
        return tuple(str(word) for word in words if word != "atomic")

    def label(self, name: Token) -> str:
        return _name(name)

    def atomicity(self, scope: Token | None, *orderings: Token) -> dict[str, str]:
        given = dict(zip(("ordering", "failure_ordering"), map(str, orderings), strict=False))
        return given | {"syncscope": unquote(scope[scope.index('"') : -1]) if scope else ""}

    def argument(self, type_: Type, attributes: Any, value: _Untyped) -> tuple[Value, Attributes]:
        return _value(type_, value), _attributes(attributes)

    def metadata_argument(self, _: Token, metadata: Metadata) -> tuple[Value, Attributes]:
        return values.MetadataValue(metadata), {}

    def bundle(self, tag: Token, arguments: Any) -> Bundle:
        return Bundle(unquote(tag), tuple(value for value, _ in arguments))

    # ---- Types

    def primitive(self, word: Token) -> Type:
        return _primitive(str(word))

    def named_type(self, name: Token) -> Type:
        return MODULE.get().types.get(_name(name)) or types.OpaqueType(_name(name))

    def vector_type(self, start: Token, element: Type) -> Type:
        return types.VectorType(_number_in(start), element, "vscale" in start)

    def array_type(self, start: Token, element: Type) -> Type:
        return types.ArrayType(_number_in(start), element)

    def struct_type(self, *fields: Type) -> Type:
        return StructType(fields)

    def packed_type(self, *fields: Type) -> Type:
        return StructType(fields, is_packed=True)

    def target_type(self, name: Token, *parameters: Any) -> Type:
        given = tuple(int(p) if str(p).isdecimal() else _result(p) for p in parameters)
        return types.TargetType(unquote(name), given)

    def function_type(self, result: Any, given: _Parameters) -> Type:
        return FunctionType(_result(result), tuple(p.type for p in given.fixed), given.is_variadic)

    def typed_pointer(self, _: Type, star: Token) -> Type:
        """The `i32 addrspace(1)*` of LLVM 14 reads as an opaque pointer."""
        return PointerType(_number_in(star) if star != "*" else 0)

    # ---- Values

    def typed(self, type_: Type, value: _Untyped) -> Value:
        return _value(type_, value)

    def aggregate(self, *elements: Value) -> _Untyped:
        return lambda type_: values.Aggregate(type_, elements)

    def splat(self, element: Value) -> _Untyped:
        return lambda type_: values.Splat(type_, element)

    def block_address(self, function: Token, block: Token) -> _Untyped:
        return lambda type_: values.BlockAddress(type_, _name(function), _name(block))

    def wrapped(self, wrapper: Token, name: Token) -> _Untyped:
        return lambda type_: Expression(type_, str(wrapper), (_value(type_, name),))

    def inline_asm(self, *parts: Token) -> _Untyped:
        *flags, text, constraints = map(str, parts)
        return lambda type_: values.InlineAsm(type_, unquote(text), unquote(constraints), (*flags,))

    def expression(self, opcode: Token, flags: Any, *operands: Value) -> Expression:
        return Expression(_plain_type(opcode, operands), str(opcode), operands, flags)

    def compare_expression(self, opcode: Token, predicate: Token, *operands: Value) -> Expression:
        _check_count(opcode, operands)
        type_ = types.shaped_like(operands[0].type, types.I1)
        return Expression(type_, str(opcode), operands, predicate=str(predicate))

    def cast_expression(self, opcode: Token, flags: Any, operand: Value, type_: Type) -> Expression:
        return Expression(type_, str(opcode), (operand,), flags)

    def gep_expression(self, opcode: Token, flags: Any, source: Type, *parts: Value) -> Expression:
        return Expression(_gep_type(parts), str(opcode), parts, flags, source_type=source)

    # ---- Attributes

    def string_attribute(self, key: Token, value: Token | None) -> _Attribute:
        return _Attribute(unquote(key), unquote(value) if value else "")

    def type_attribute(self, name: Token, type_: Type) -> _Attribute:
        return _Attribute(name[:-1], type_)

    def range_attribute(self, type_: Type, low: Token, high: Token) -> _Attribute:
        if not isinstance(type_, IntType):
            raise ValueError(f"a range needs an integer type, not {type_}")
        bounds = (values.integer(type_, _integer(bound)).value for bound in (low, high))
        return _Attribute("range", Range(type_, *bounds))

    # ---- Metadata

    def scalar(self, token: Token) -> Metadata:
        if token[0] == "!":
            return unquote(token[1:])
        return None if token == "null" else values.Word(str(token))

    def node_reference(self, number: Token) -> NodeRef:
        return NodeRef(number[1:])

    def tuple_node(self, distinct: Token | None, *operands: Metadata) -> Node:
        return Node(operands, is_distinct=bool(distinct))

    def debug_node(self, distinct: Token | None, kind: Token, *fields: Any) -> Node:
        keys = tuple(key[:-1] for key, _ in fields if key)
        return Node(tuple(value for _, value in fields), kind[1:-1], keys, bool(distinct))

    def metadata_field(self, key: Token | None, value: Metadata) -> tuple[Token | None, Metadata]:
        """`!"a"` is not the `"a"` that fields usually have, so it stays as it is spelt."""
        return key, values.Word(f"!{quote(value)}") if isinstance(value, str) else value

    def field_scalar(self, first: Token, *rest: Token) -> Metadata:
        if first.type == "STRING":
            return unquote(first)
        if first.type == "INTEGER" and not rest:
            return _integer(first)
        return values.Word(" | ".join((first, *rest)))


def _make(opcode: Token, type_: Type, operands: Iterable[Value], **rest: Any) -> Instruction:
    return Instruction(str(opcode), "", type_, list(operands), line=opcode.line or 0, **rest)


def _name(token: Token) -> str:
    return read_name(token[1:])


def _number_in(token: str) -> int:
    return int("".join(filter(str.isdecimal, token)))


def _integer(token: Token) -> int:
    return int(token[3:], 16) if token[0] == "u" else int(token)


def _result(type_: Type | Token) -> Type:
    return types.VOID if isinstance(type_, Token) else type_


@lru_cache(maxsize=256)
def _primitive(word: str) -> Type:
    if word.startswith("ptr"):
        return PointerType(_number_in(word) if word != "ptr" else 0)
    if word[1:].isdecimal() and int(word[1:]):
        return IntType(int(word[1:]), is_byte=word[0] == "b")
    return types.FLOATS.get(word) or types.SimpleType(word)


def _value(type_: Type, value: _Untyped) -> Value:
    if not isinstance(value, Token):
        return value if isinstance(value, Expression) else value(type_)
    match value.type, str(value), type_:
        case "LOCAL", _, _:
            return values.Local(type_, _name(value))
        case "GLOBAL", _, _:
            return values.GlobalRef(type_, _name(value))
        case "INTEGER", _, IntType() as integer_type:
            return values.integer(integer_type, _integer(value))
        case "FLOAT", text, FloatType() as float_type:
            return values.Float(float_type, parse_float(text, float_type))
        case "BYTES", text, _:
            return values.Bytes(type_, unescape(text[2:-1]))
        case _, "true" | "false", IntType(bits=1) as boolean:
            return values.Int(boolean, int(value == "true"))
        case _, "null" | "none" | "zeroinitializer", _:
            return values.zero(type_)
        case _, "undef", _:
            return values.Undef(type_)
        case _, "poison", _:
            return values.Poison(type_)
    raise ValueError(f"{value} is not a value of type {type_}")


def _check_count(opcode: str, operands: Sequence[Value]) -> None:
    if opcode in ("fneg", "freeze", "extractvalue"):
        wanted = 1
    else:
        wanted = 3 if opcode in ("select", "insertelement", "shufflevector", "cmpxchg") else 2
    if len(operands) != wanted and not (opcode == "ptrauth" and operands):
        raise ValueError(f"{opcode} takes {wanted} operands, not {len(operands)}")


def _plain_type(opcode: str, operands: Sequence[Value]) -> Type:
    _check_count(opcode, operands)
    if opcode == "extractelement":
        return types.scalar(operands[0].type)
    if opcode == "shufflevector":
        return types.shaped_like(operands[2].type, types.scalar(operands[0].type))
    return operands[opcode == "select"].type


def _gep_type(operands: Sequence[Value]) -> Type:
    """A vector of pointers if any operand is a vector."""
    vectors = (value.type for value in operands if isinstance(value.type, types.VectorType))
    return types.shaped_like(next(vectors, types.VOID), types.scalar(operands[0].type))


def _keyword(item: object) -> str:
    """The word with which a token starts: `comdat` for `comdat($a)`."""
    return re.split(r"\W", item, maxsplit=1)[0] if isinstance(item, Token) else ""


def _take(items: Iterable[Any], wanted: Callable[[Token], object]) -> tuple[str, list[Any]]:
    """The word that is wanted, or an empty string, and the other items."""
    rest = list(items)
    for index, item in enumerate(rest):
        if isinstance(item, Token) and wanted(item):
            return str(rest.pop(index)), rest
    return "", rest


def _linkage(items: Iterable[Any]) -> tuple[str, list[Any]]:
    word, rest = _take(items, _LINKAGES.__contains__)
    return "" if word == "external" else word, rest


def _convention(items: Iterable[Any]) -> tuple[str, list[Any]]:
    word, rest = _take(items, _CONVENTION.fullmatch)
    return _NUMBERED_CONVENTIONS.get(word.replace(" ", ""), word), rest


def _address_space(items: Iterable[Any]) -> tuple[int, list[Any]]:
    word, rest = _take(items, lambda word: word.startswith("addrspace("))
    return _number_in(word) if word else 0, rest


def _attributes(items: Iterable[Token | _Attribute]) -> Attributes:
    attributes: dict[str, AttributeValue] = {}
    for item in items:
        if isinstance(item, _Attribute):
            attributes[item.name] = item.value
        elif item.type == "GROUP":
            attributes.update(MODULE.get().attribute_groups.get(item[1:], {str(item): None}))
        elif item.type == "NUMBERED":
            attributes[str(item).rstrip("0123456789 =")] = _number_in(item)
        else:
            name, bracket, rest = str(item).partition("(")
            attributes[name] = _arguments(name, rest[:-1]) if bracket else None
    return attributes


def _arguments(name: str, text: str) -> AttributeValue:
    if text.isdecimal():
        return int(text)
    if name == "nofpclass":
        return tuple(text.split())
    return tuple(part.strip() for part in re.findall(r'(?:"[^"]*"|\([^)]*\)|[^,])+', text))
