"""Print the model as IR that LLVM reads back to the same module.

A part that was never parsed is printed as it was written, so even IR that pylower cannot read
passes through. In a parsed body, unnamed values are numbered afresh, as old releases demand.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, count
from typing import Final

from pylower.ir import values
from pylower.ir.floats import format_float
from pylower.ir.model import (
    BINARY_OPERATIONS,
    CASTS,
    Alias,
    Attributes,
    AttributeValue,
    Block,
    Function,
    Instruction,
    Module,
    Range,
    Unparsed,
    Variable,
)
from pylower.ir.names import mentions, quote, spell
from pylower.ir.types import (
    TOKEN,
    ArrayType,
    FunctionType,
    OpaqueType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from pylower.ir.values import Metadata, Node, NodeRef, Value

_TAILS: Final = ("tail", "musttail", "notail")


def print_module(module: Module) -> str:
    unparsed = "\n".join(_unparsed_texts(module))
    old = {name for sigil, name in mentions(unparsed) if sigil == "#"}
    printer = _Printer(number for number in count() if str(number) not in old)
    settings = {
        "source_filename =": [module.source_filename] if module.source_filename else [],
        "target datalayout =": [module.data_layout] if module.data_layout else [],
        "target triple =": [module.triple] if module.triple else [],
        "module asm": module.assembly,
    }
    sections = [
        [f"{key} {quote(value)}" for key, given in settings.items() for value in given],
        [printer.part(name, entry) for name, entry in module.types.entries.items()],
        [f"${spell(name)} = comdat {kind}" for name, kind in module.comdats.items()],
        [printer.part(name, entry) for name, entry in module.globals.entries.items()],
        *([printer.part(name, entry)] for name, entry in module.functions.entries.items()),
        [printer.part(n, entry) for n, entry in module.attribute_groups.entries.items() if n in old]
        + [f"attributes #{number} = {{ {text} }}" for text, number in printer.groups.items()],
        [printer.part(name, entry) for name, entry in module.metadata.entries.items()],
    ]
    return "\n".join("\n".join(rows) + "\n" for rows in sections if rows)


def print_part(name: str, entry: object) -> str:
    """What `Table.entries` holds under a name. What is parsed has attributes in place of groups."""
    return _Printer().part(name, entry)


def print_function(fn: Function) -> str:
    """A function on its own, with attributes in place of groups."""
    parsed = fn.copy()
    parsed.body = parsed.blocks
    return _Printer().function(parsed) + "\n"


def print_instruction(instruction: Instruction) -> str:
    return _Printer().instruction(instruction)


def print_value(value: Value) -> str:
    """With its type, as in `i32 5`."""
    return _Printer().typed(value)


def print_attribute_value(name: str, value: AttributeValue) -> str:
    """What stands in an attribute's brackets or after its `=`; empty for a flag."""
    if isinstance(value, Range):
        low, high = (values.Int(value.type, bound).signed for bound in value[1:])
        return f"{value.type} {low}, {high}"
    if isinstance(value, tuple):
        return (" " if name == "nofpclass" else ", ").join(map(str, value))
    return "" if value is None else str(value)


def _unparsed_texts(module: Module) -> Iterable[str]:
    for entry in chain(module.globals.entries.values(), module.functions.entries.values()):
        part = entry.body if isinstance(entry, Function) else entry
        if isinstance(part, Unparsed) and "#" in part.text:
            yield part.text


def _as_written(part: Unparsed[object]) -> str:
    """Without the comments after it, which belong to the next part."""
    rows = part.text.split("\n")
    while rows[-1].lstrip()[:1] in ("", ";"):
        rows.pop()
    return "\n".join(rows)


def _words(*words: object) -> str:
    return " ".join(map(str, filter(None, words)))


def _address_space(number: int) -> str:
    return f"addrspace({number})" if number else ""


def _attribute(name: str, value: AttributeValue, in_group: bool) -> str:
    if isinstance(value, str):
        return f"{quote(name)}={quote(value)}" if value else quote(name)
    if name in ("align", "alignstack") and in_group:
        return f"{name}={value}"
    if name == "align":
        return f"align {value}"
    return name if value is None else f"{name}({print_attribute_value(name, value)})"


def _attributes(attributes: Attributes, in_group: bool = False) -> str:
    return " ".join(_attribute(name, value, in_group) for name, value in attributes.items())


class _Printer:
    def __init__(self, group_numbers: Iterable[int] | None = None) -> None:
        """Without numbers to give them, it makes no attribute groups."""
        self._group_numbers = None if group_numbers is None else iter(group_numbers)
        self.groups: dict[str, int] = {}
        self._renumbered: Mapping[str, str] = {}

    # ---- Top level

    def part(self, name: str, entry: object) -> str:
        match entry:
            case Unparsed():
                return _as_written(entry)
            case Function():
                return self.function(entry)
            case Variable():
                return self._variable(entry)
            case Alias():
                start = _words(entry.linkage, *entry.qualifiers, entry.kind, entry.value_type)
                is_typed = not isinstance(entry.aliasee, values.Expression)
                aliasee = self.typed(entry.aliasee) if is_typed else self._value(entry.aliasee)
                return ", ".join([f"@{spell(entry.name)} = {start}", aliasee, *entry.placement])
            case Node():
                return f"!{name} = {self._metadata(entry)}"
            case Mapping():
                return f"attributes #{name} = {{ {_attributes(entry, in_group=True)} }}"
            case StructType():
                return f"%{spell(name)} = type {entry.body()}"
        return f"%{spell(name)} = type {'opaque' if isinstance(entry, OpaqueType) else entry}"

    def _variable(self, variable: Variable) -> str:
        start = _words(
            f"@{spell(variable.name)} =",
            variable.linkage or ("" if variable.initializer else "external"),
            *(word for word in variable.qualifiers if word != "externally_initialized"),
            _address_space(variable.address_space),
            *(word for word in variable.qualifiers if word == "externally_initialized"),
            "constant" if variable.is_constant else "global",
            variable.value_type,
            variable.initializer and self._value(variable.initializer),
        )
        align = [f"align {variable.align}"] if variable.align else []
        items = [start, *variable.placement, *align, *self._attachments(variable.metadata)]
        return _words(", ".join(items), self._group(variable.attributes))

    def function(self, fn: Function) -> str:
        names = [] if isinstance(fn.body, Unparsed) else _local_names(fn)
        unnamed = (name for name in names if name.isdecimal())
        self._renumbered = {name: str(number) for number, name in enumerate(unnamed)}
        parameters = [
            _words(p.type, _attributes(p.attributes), p.name and fn.body and self._local(p.name))
            for p in fn.parameters
        ]
        attached = self._attachments(fn.metadata)
        header = _words(
            *(["declare", *attached] if fn.is_declaration else ["define"]),
            fn.linkage,
            *(word for word in fn.qualifiers if not word.endswith("unnamed_addr")),
            fn.calling_convention,
            _attributes(fn.return_attributes),
            fn.result,
            f"@{spell(fn.name)}({', '.join(parameters + ['...'] * fn.is_variadic)})",
            *(word for word in fn.qualifiers if word.endswith("unnamed_addr")),
            _address_space(fn.address_space),
            self._group(fn.attributes),
            *fn.placement,
            *(f"{name} {self.typed(value)}" for name, value in fn.hooks.items()),
        )
        if fn.is_declaration:
            return header
        if isinstance(fn.body, Unparsed):
            return _words(header, *attached, _as_written(fn.body))
        blocks = "\n".join(self._block(block, block is fn.body[0]) for block in fn.body)
        return _words(header, *attached, f"{{\n{blocks}}}")

    def _group(self, attributes: Attributes) -> str:
        if self._group_numbers is None:
            return _attributes(attributes)
        known = {name: value for name, value in attributes.items() if name[:1] != "#"}
        if not (text := _attributes(known, in_group=True)):
            return ""
        if text not in self.groups:
            self.groups[text] = next(self._group_numbers)
        return f"#{self.groups[text]}"

    # ---- Instructions

    def _block(self, block: Block, is_entry: bool) -> str:
        rows = [] if is_entry and block.name.isdecimal() else [f"{self._local(block.name)[1:]}:"]
        for instruction in block.instructions:
            rows += [f"    #{kind}({self._listed(given)})" for kind, given in instruction.records]
            rows.append(f"  {self.instruction(instruction)}")
        return "\n".join(rows) + "\n"

    def instruction(self, instr: Instruction) -> str:
        options = [f"align {instr.align}"] if instr.align else []
        if instr.opcode == "alloca" and isinstance(instr.type, PointerType):
            options += filter(None, [_address_space(instr.type.address_space)])
        text = _words(
            instr.result and f"{self._local(instr.result)} =",
            *(flag for flag in instr.flags if flag in _TAILS),
            instr.opcode,
            instr.ordering and instr.opcode in ("load", "store") and "atomic",
            *(flag for flag in instr.flags if flag not in (*_TAILS, "cleanup")),
            instr.predicate or instr.operation,
            self._call(instr) if instr.callee else self._operands(instr),
            instr.syncscope and f"syncscope({quote(instr.syncscope)})",
            instr.ordering,
            instr.failure_ordering,
        )
        return ", ".join([text, *options, *self._attachments(instr.metadata.items())])

    def _operands(self, instr: Instruction) -> str:
        typed = list(map(self.typed, instr.operands))
        labels = [f"label {self._local(name)}" for name in instr.labels]
        match instr.opcode:
            case opcode if opcode in BINARY_OPERATIONS or instr.predicate:
                return f"{typed[0]}, {self._value(instr.operands[1])}"
            case opcode if opcode in CASTS:
                return f"{typed[0]} to {instr.type}"
            case "getelementptr" | "alloca":
                return ", ".join([str(instr.source_type), *typed])
            case "load":
                return f"{instr.type}, {typed[0]}"
            case "va_arg":
                return f"{typed[0]}, {instr.type}"
            case "phi":
                pairs = zip(instr.operands, instr.labels, strict=True)
                incoming = (f"[ {self._value(v)}, {self._local(b)} ]" for v, b in pairs)
                return _words(instr.type, ", ".join(incoming))
            case "switch":
                cases = (f"    {v}, {b}\n" for v, b in zip(typed[1:], labels[1:], strict=True))
                return f"{typed[0]}, {labels[0]} [\n{''.join(cases)}  ]"
            case "indirectbr":
                return f"{typed[0]}, [{', '.join(labels)}]"
            case "landingpad":
                kinds = (
                    "filter" if isinstance(v.type, ArrayType) else "catch" for v in instr.operands
                )
                return _words(instr.type, *instr.flags, *map(_words, kinds, typed))
            case "ret" if not typed:
                return "void"
        return ", ".join([*typed, *labels, *map(str, instr.indices)])

    def _call(self, instr: Instruction) -> str:
        assert instr.callee
        assert isinstance(instr.callee.type, PointerType)
        is_variadic = isinstance(instr.source_type, FunctionType) and instr.source_type.is_variadic
        attributes = chain(instr.argument_attributes, ({} for _ in count()))
        arguments = (
            _words(value.type, _attributes(given), self._value(value))
            for value, given in zip(instr.operands, attributes, strict=False)
        )
        bundles = (f"{quote(tag)}({', '.join(map(self.typed, v))})" for tag, v in instr.bundles)
        labels = [f"label {self._local(name)}" for name in instr.labels]
        return _words(
            instr.calling_convention,
            _attributes(instr.return_attributes),
            _address_space(instr.callee.type.address_space),
            instr.source_type if is_variadic else instr.type,
            f"{self._value(instr.callee)}({', '.join(arguments)})",
            self._group(instr.attributes),
            instr.bundles and f"[ {', '.join(bundles)} ]",
            instr.opcode == "invoke" and f"to {labels[0]} unwind {labels[1]}",
            instr.opcode == "callbr" and f"to {labels[0]} [{', '.join(labels[1:])}]",
        )

    # ---- Values and metadata

    def _local(self, name: str) -> str:
        return f"%{spell(self._renumbered.get(name, name))}"

    def typed(self, value: Value) -> str:
        return f"{value.type} {self._value(value)}"

    def _value(self, value: Value) -> str:
        match value:
            case values.Local():
                return self._local(value.name)
            case values.GlobalRef():
                return f"@{spell(value.name)}"
            case values.Int():
                return (
                    ("false", "true")[value.value] if str(value.type) == "i1" else str(value.signed)
                )
            case values.Float():
                return format_float(value.bits, value.type)
            case values.Zero(PointerType()):
                return "null"
            case values.Zero():
                return "none" if value.type == TOKEN else "zeroinitializer"
            case values.Undef():
                return "undef"
            case values.Poison():
                return "poison"
            case values.Aggregate():
                return _bracketed(value.type, ", ".join(map(self.typed, value.elements)))
            case values.Splat():
                return f"splat ({self.typed(value.element)})"
            case values.Bytes():
                return f"c{quote(value.data)}"
            case values.Expression():
                return self._expression(value)
            case values.BlockAddress():
                return f"blockaddress(@{spell(value.function)}, %{spell(value.block)})"
            case values.InlineAsm():
                return _words(
                    "asm", *value.flags, f"{quote(value.text)},", quote(value.constraints)
                )
            case values.MetadataValue():
                return self._metadata(value.metadata)

    def _expression(self, value: values.Expression) -> str:
        if value.opcode in ("dso_local_equivalent", "no_cfi"):
            return f"{value.opcode} {self._value(value.operands[0])}"
        source = [str(value.source_type)] if value.source_type else []
        operands = ", ".join([*source, *map(self.typed, value.operands)])
        to = f" to {value.type}" if value.opcode in CASTS else ""
        return _words(value.opcode, *value.flags, value.predicate, f"({operands}{to})")

    def _attachments(self, attached: Iterable[tuple[str, Metadata]]) -> list[str]:
        return [f"!{kind} {self._metadata(node)}" for kind, node in attached]

    def _listed(self, operands: Iterable[Metadata]) -> str:
        return ", ".join(map(self._metadata, operands))

    def _metadata(self, metadata: Metadata) -> str:
        match metadata:
            case None:
                return "null"
            case str():
                return f"!{quote(metadata)}"
            case int():
                return str(metadata)
            case values.Word():
                return metadata.text
            case NodeRef():
                return f"!{metadata.number}"
            case Node():
                return _words(metadata.is_distinct and "distinct", self._node(metadata))
        return self.typed(metadata)

    def _node(self, node: Node) -> str:
        if not node.kind:
            return f"!{{{self._listed(node.operands)}}}"
        fields = [quote(v) if isinstance(v, str) else self._metadata(v) for v in node.operands]
        if node.keys:
            fields = [f"{key}: {text}" for key, text in zip(node.keys, fields, strict=True)]
        return f"!{node.kind}({', '.join(fields)})"


def _local_names(fn: Function) -> Iterable[str]:
    """In the order in which LLVM numbers them."""
    yield from (parameter.name for parameter in fn.parameters)
    for block in fn.blocks:
        yield block.name
        yield from (instruction.result for instruction in block.instructions)


def _bracketed(type_: Type, members: str) -> str:
    if isinstance(type_, ArrayType):
        return f"[{members}]"
    if isinstance(type_, VectorType):
        return f"<{members}>"
    braced = f"{{ {members} }}" if members else "{}"
    return f"<{braced}>" if isinstance(type_, StructType) and type_.is_packed else braced
