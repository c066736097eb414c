"""Read IR text into the model. What cannot be read raises `IrError` with its place and cause.

A module is only cut into its parts, at the lines on which they start. lark reads a part when it is
asked for. The reader checks syntax and local names; the rest is for LLVM's verifier.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any, Final, NamedTuple

from lark import Lark, UnexpectedInput, UnexpectedToken

from pylower.ir.builder import MODULE, Builder
from pylower.ir.errors import IrError
from pylower.ir.model import Block, Function, Module, Table, Unparsed
from pylower.ir.names import NAME, read_name, unquote
from pylower.ir.types import VOID, OpaqueType, StructType, Type
from pylower.ir.values import Local, Node, NodeRef

MAX_NESTING: Final = 64
"""Brackets inside brackets."""

_PART: Final = re.compile(
    rf"""\n[ \t]*(
        (?:define|declare)\b(?:[^@";]|"[^"]*"|;.*)*+@(?P<function>{NAME})
        | @(?P<global>{NAME})\s*=
        | !(?P<node>[-\w$.\\]+)\s*(?==)
        | %(?P<type>{NAME})\s*=\s*(?=type\b)
        | attributes\s+\#(?P<group>\d+)
        | \$(?P<comdat>{NAME})\s*=\s*comdat\s+(?=\w)
        | (?P<setting>target\s+(?:triple|datalayout)|source_filename|module\s+asm)
          \s*=?\s*(?="[^"]*")
        | (?P<ignored>\^\d+\s*=|uselistorder_bb\b)
    )""",
    re.VERBOSE,
)
_CODE: Final = re.compile(r"^[ \t]*[^\s;].*", re.MULTILINE)
_BRACKET: Final = re.compile(r'"[^"]*"|;.*|!\{|[][(){}<>]')
_DEPTHS: Final = {**dict.fromkeys(["!{", *"[({<"], 1), **dict.fromkeys("])}>", -1)}


class _Source(NamedTuple):
    """A part of a module's text, and where it starts."""

    module: Module
    text: str
    line: int
    column: int = 1

    def after(self, offset: int) -> _Source:
        above = self.text.count("\n", 0, offset)
        column = offset - self.text.rfind("\n", 0, offset) if above else self.column + offset
        return _Source(self.module, self.text[offset:], self.line + above, column)

    def error(self, offset: int, cause: str) -> IrError:
        place = self.after(offset)
        return IrError(self.module.path, place.line, place.column, cause)


def parse_module(text: str, path: str = "<string>", line: int = 1) -> Module:
    """`line` is the line of the file at `path` on which `text` starts."""
    module = Module(path=path)
    for start, source in _parts(module, text, line):
        _enter(module, start, source)
    return module


def parse_function(
    text: str, module: Module | None = None, path: str = "<string>", line: int = 1
) -> Function:
    """One function on its own, as a log prints it. It is not added to `module`.

    `module` gives the named structs and the attribute groups. `extract.unresolved` lists those
    that it lacks.
    """
    known = replace(module or Module(), path=path)
    for start, source in _parts(known, text, line):
        if start["function"]:
            return _function(source, start.end() - start.start(1))
    raise IrError(path, line, 1, "expected 'define' or 'declare'")


def parse_reference(text: str) -> NodeRef | Node:
    """`!12`, or a node such as `!DILocation(line: 3, scope: !4)`."""
    reference: NodeRef | Node = _parse(_Source(Module(), text, 1))
    return reference


def _parts(module: Module, text: str, line: int) -> Iterator[tuple[re.Match[str], _Source]]:
    text = "\n" + text.removeprefix("\ufeff").replace("\r\n", "\n")
    position, line = 0, line - 1
    for start, following in pairwise(chain([None], _PART.finditer(text), [None])):
        end = following.start() if following else len(text)
        if start:
            line += text.count("\n", position, start.start(1))
            position = start.start(1)
            yield start, _Source(module, text[position:end], line, position - start.start())
        elif code := _CODE.search(text, 0, end):
            cause = f"expected LLVM IR, found {code[0].strip()[:40]!r}"
            raise _Source(module, text, line).error(code.start(), cause)


def _enter(module: Module, start: re.Match[str], source: _Source) -> None:
    """Enter a part in its table, unparsed."""
    kind = next(kind for kind, name in start.groupdict().items() if name)
    name, offset = read_name(start[kind]), start.end() - start.start(1)
    tables: dict[str, tuple[Table[Any], Callable[[], Any]]] = {
        "function": (module.functions, partial(_function, source, offset)),
        "global": (module.globals, partial(_parse, source)),
        "group": (module.attribute_groups, partial(_parse, source)),
        "node": (module.metadata, partial(_parse_after, source, offset)),
        "type": (module.types, partial(_named_type, source, offset, name)),
    }
    if kind == "node" and name in module.metadata and not name.isdecimal():  # The lists add up.
        more = _parse_after(source, offset).operands
        module.metadata[name] = Node(module.metadata[name].operands + more)
    elif kind in tables:
        table, parse = tables[kind]
        if name in table and kind != "group":
            raise source.error(0, f"'{name}' is defined twice")
        table.entries[name] = Unparsed(source.text, parse)
    elif kind == "comdat":
        module.comdats[name] = source.text[offset:].split()[0]
    elif kind == "setting":
        value = unquote(source.text[offset : source.text.index('"', offset + 1) + 1])
        if name.endswith("asm"):
            module.assembly.append(value)
        else:
            setattr(module, name.split()[-1].replace("datalayout", "data_layout"), value)


def _named_type(source: _Source, offset: int, name: str) -> Type:
    types = source.module.types
    unparsed = types.entries[name]
    types[name] = OpaqueType(name)  # With typed pointers, a struct may mention itself.
    try:
        type_: Type | None = _parse_after(source, offset)
    finally:
        types.entries[name] = unparsed
    return replace(type_, name=name) if isinstance(type_, StructType) else type_ or OpaqueType(name)


def _function(source: _Source, name_end: int) -> Function:
    is_definition = source.text.startswith("define")
    end = _body_start(source, name_end) if is_definition else len(source.text)
    fn: Function = _parse(source._replace(text=source.text[:end]))
    fn.line = source.line
    if is_definition:
        number = 0
        for index, parameter in enumerate(fn.parameters):
            name, number = _numbered(parameter.name, number)
            fn.parameters[index] = replace(parameter, name=name)
        body = source.after(end)
        parameters = frozenset(parameter.name for parameter in fn.parameters)
        fn.body = Unparsed(body.text, partial(_body, body, parameters, number))
    return fn


def _body_start(source: _Source, name_end: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(source.text, name_end):
        if bracket[0] == "{" and not depth:
            return bracket.start()
        depth += _DEPTHS.get(bracket[0], 0)
    raise source.error(0, "this function has no body")


def _body(source: _Source, parameters: frozenset[str], number: int) -> list[Block]:
    """`number` is that of the first unnamed value after the parameters."""
    blocks: list[Block] = _parse(source)
    for block in blocks:
        block.name, number = _numbered(block.name, number)
        for instruction in block.instructions:
            instruction.line += source.line - 1
            if instruction.type != VOID:
                instruction.result, number = _numbered(instruction.result, number)
    _check_names(source, parameters, blocks)
    return blocks


def _numbered(name: str, number: int) -> tuple[str, int]:
    """A value's name, which is `number` if it has none, and the next number."""
    name = name or str(number)
    return name, int(name) + 1 if name.isdecimal() else number


def _check_names(source: _Source, parameters: frozenset[str], blocks: list[Block]) -> None:
    if not blocks:
        raise source.error(0, "this function has no block")
    labels = {block.name for block in blocks}
    defined = parameters.union(i.result for block in blocks for i in block.instructions)
    for block in blocks:
        if not block.is_terminated:
            line = block.instructions[-1].line if block.instructions else source.line
            raise IrError(source.module.path, line, 1, f"block %{block.name} has no terminator")
        for instruction in block.instructions:
            used = {value.name for value in instruction.uses() if type(value) is Local}
            if missing := (used - defined) or (set(instruction.labels) - labels):
                cause = f"%{min(missing)} is not defined"
                raise IrError(source.module.path, instruction.line, 1, cause)


@cache
def _lark() -> Lark:
    return Lark.open_from_package(__package__, "grammar.lark", parser="lalr", transformer=Builder())


def _parse_after(source: _Source, offset: int) -> Any:
    return _parse(source.after(offset))


def _parse(source: _Source) -> Any:
    _check_nesting(source)
    parser: Any = _lark().parse_interactive(source.text)
    outer = MODULE.set(source.module)
    try:
        return parser.resume_parse()
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        offset = len(source.text.rstrip()) if at_end else error.pos_in_stream or 0
        found = source.text[offset : offset + 40].split()
        cause = f"unexpected {found[0]!r}" if found else "the text ends too early"
        raise source.error(offset, cause) from None
    except RecursionError:
        raise source.error(0, "named structs nest too deeply") from None
    except IrError:
        raise
    except ValueError as error:  # The builder's, when the parser has read one token too far.
        last = parser.lexer_thread.state.last_token
        offset = len(source.text[: last.start_pos].rstrip()) - 1
        raise source.error(max(offset, 0), str(error)) from None
    finally:
        MODULE.reset(outer)


def _check_nesting(source: _Source) -> None:
    depth = 0
    for bracket in _BRACKET.finditer(source.text):
        depth += _DEPTHS.get(bracket[0], 0)
        if depth > MAX_NESTING:
            raise source.error(bracket.start(), f"brackets nest past the limit of {MAX_NESTING}")
