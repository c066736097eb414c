"""Parse single lines of a function's body with the lark grammar.

lark takes about 0.1 ms a line, which is too slow for a campaign. So results are cached, and a
line without strings or nested commas is cut at its commas, so that lark sees only operands that
are new, and of those no plain `killed %5:class`. A line that cannot be cut, or that holds a
mistake, goes to lark whole.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, Final, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from pylower.isa import opcodes
from pylower.memo import memo
from pylower.mir.errors import MAX_LINE_CHARS, MAX_NESTING, LineError, excerpt
from pylower.mir.model import DEF, EARLY_CLOBBER, FLAG_WORDS, Label, LiveIn, Opaque, Operand, Reg

_CACHE_SIZE: Final = 1 << 13
_PLAIN_HEAD: Final = re.compile(r"((?:[a-z][a-z-]* )*)([A-Z]\w*)(?: (.+))?", re.ASCII)
_PLAIN_VIRTUAL: Final = re.compile(
    r"(?:(killed|dead|implicit) )?(%(?:0|[1-9][0-9]{0,8}))(?::([sv]\w+))?", re.ASCII
)
_PLAIN_LIVE_IN: Final = r"\$[a-z]\w*(?::0x[0-9A-F]{16})?"
_PLAIN_LIVE_INS: Final = re.compile(rf"liveins: {_PLAIN_LIVE_IN}(?:, {_PLAIN_LIVE_IN})*", re.ASCII)
_PLAIN_SUCCESSOR: Final = re.compile(r"%bb\.(\d{1,10})\((0x[0-9a-f]{8})\)", re.ASCII)
_LONGEST_CACHED: Final = 2000
_REGISTER_MASK: Final = re.compile(r"CustomRegMask\([$\w,]*\)")
_EXPECTATIONS: Final = (
    ("OPCODE", "an instruction"),
    ("INTEGER", "an operand"),
    ("EQUAL", "'='"),
    ("REGISTER", "a register"),
    ("PHYSICAL", "a physical register such as $vgpr0"),
    ("LABEL", "a block such as %bb.1"),
    ("BLOCK", "a block label such as bb.1"),
    ("NUMBER", "a number"),
    ("INNER", "')'"),
    ("COMMA", "','"),
    ("COLON", "':'"),
    ("RPAR", "')'"),
)


class ParsedLine(NamedTuple):
    """An instruction, immutable so that it can be cached."""

    opcode: str
    operands: tuple[Operand, ...]
    flags: tuple[str, ...]
    notes: tuple[str, ...]
    memory: str
    comments: tuple[tuple[int, str], ...]
    virtuals: tuple[tuple[str, str], ...]
    """Each virtual register operand's name, with the class written on it, if any."""
    targets: tuple[int, ...]


class _Span(NamedTuple):
    """Where an uninterpreted operand or a bracket group lies in the line."""

    start: int
    end: int


class _Note(NamedTuple):
    text: str


_Item = tuple[Operand | _Note, str]
"""An operand or a trailing annotation, and the register class written on it."""


class _Builder(Transformer[Token, Any]):
    """Turns each rule of the grammar into plain values as soon as it is matched."""

    def instruction(self, parts: list[Any]) -> tuple[Any, ...]:
        definitions, *flags, opcode, operands, memory = parts
        return definitions or [], tuple(map(str, flags)), str(opcode), operands or [], memory or ""

    def definitions(self, parts: list[Any]) -> list[Any]:
        return parts

    operands = commented = successors = live_ins = definitions

    def register(self, parts: list[Any]) -> _Item:
        *words, name, sub, register_class, suffix = parts
        flags = 0
        for word in words:
            flags |= FLAG_WORDS[word]
        if name[0] != "%" and (sub or register_class):
            extra = sub or register_class
            raise LineError(extra.start_pos, f"only a virtual register takes {excerpt(str(extra))}")
        spelling = "$noreg" if name == "_" else str(name)
        reg = Reg(spelling, flags, sub[1:] if sub else "", str(suffix or ""))
        return reg, register_class[1:].strip() if register_class else ""

    def immediate(self, parts: list[Token]) -> _Item:
        return int(parts[0]), ""

    def label(self, parts: list[Token]) -> _Item:
        return Label(_block_number(parts[0])), ""

    def opaque(self, parts: list[Any]) -> _Span:
        last = parts[-1]
        return _Span(parts[0].start_pos, last.end if isinstance(last, _Span) else last.end_pos)

    group = opaque

    def block(self, parts: list[Any]) -> tuple[int, str, str]:
        label, attributes = parts
        name = "".join(label.split(".", 2)[2:])
        return _block_number(label), name, attributes[1:-1] if attributes else ""

    def successor(self, parts: list[Any]) -> tuple[int, int]:
        label, weight = parts
        return _block_number(label), _number(weight) if weight else 0

    def live_in(self, parts: list[Any]) -> LiveIn:
        return _masked(*parts)


def _masked(name: str, lanes: str | None = None) -> LiveIn:
    mask = _number(lanes) if lanes else None
    return LiveIn(str(name), None if mask == 2**64 - 1 else mask)


def _block_number(label: str) -> int:
    return int(label.split(".")[1])


def _number(text: str) -> int:
    return int(text, 16 if text.startswith("0x") else 10)


@cache
def _lark() -> Lark:
    return Lark.open_from_package(
        __package__,
        "grammar.lark",
        parser="lalr",
        start=["instruction", "operand", "block", "successors", "live_ins"],
        transformer=_Builder(),
    )


def _parse(text: str, rule: str) -> Any:
    try:
        return _lark().parse(text, rule)
    except UnexpectedToken as error:
        offset = len(text) if error.token.type == "$END" else error.token.start_pos or 0
        raise _unexpected(text, offset, error.accepts or error.expected) from None
    except UnexpectedCharacters as error:
        raise _unexpected(text, error.pos_in_stream or 0, error.allowed) from None


def _unexpected(text: str, offset: int, terminals: set[str]) -> LineError:
    wanted = next(
        (what for name, what in _EXPECTATIONS if name in terminals), "the end of the line"
    )
    rest = text[offset:].split(maxsplit=1)
    if rest and rest[0].startswith('"') and '"' not in text[offset + 1 :]:
        return LineError(offset, "this string has no closing quote")
    found = excerpt(rest[0]) if rest else "the end of the line"
    return LineError(offset, f"expected {wanted}, found {found}")


def _check_limits(text: str) -> None:
    if len(text) > MAX_LINE_CHARS and len(_REGISTER_MASK.sub("", text, 1)) > MAX_LINE_CHARS:
        raise LineError(MAX_LINE_CHARS, f"line is past the limit of {MAX_LINE_CHARS} characters")
    if "(" not in text:
        return
    depth = 0
    for token in re.finditer(r'"[^"]*"|[()]', text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth > MAX_NESTING:
            raise LineError(token.start(), f"brackets nest past the limit of {MAX_NESTING}")
    if depth > 0:
        raise LineError(len(text), "expected ')', found the end of the line")


def _item(parsed: _Item | _Span, text: str) -> _Item:
    if not isinstance(parsed, _Span):
        return parsed
    written = text[parsed.start : parsed.end]
    is_note = re.match(r"(debug|pre|post|heap|cfi|deactivation)-|pcsections|mmra", written)
    return _Note(written) if is_note else Opaque(written), ""


@lru_cache(maxsize=2 * _CACHE_SIZE)
def _operand(text: str) -> _Item:
    if plain := _PLAIN_VIRTUAL.fullmatch(text):
        return Reg(plain[2], FLAG_WORDS.get(plain[1], 0)), plain[3] or ""
    return _item(_parse(text, "operand"), text)


@lru_cache(maxsize=_CACHE_SIZE)
def _definition(text: str) -> _Item:
    return _as_definition(_operand(text))


def _as_definition(item: _Item) -> _Item:
    reg, register_class = item
    if type(reg) is not Reg:
        raise LineError(0, "expected a register before '='")
    return reg.with_flags(DEF), register_class


def _assemble(
    opcode: str,
    items: Iterable[_Item],
    flags: tuple[str, ...],
    memory: str,
    comments: tuple[tuple[int, str], ...] = (),
) -> ParsedLine:
    operands: list[Operand] = []
    notes, virtuals, targets = [], [], []
    for op, register_class in items:
        if type(op) is Reg:
            if op.name[0] == "%":
                virtuals.append((op.name, register_class))
        elif isinstance(op, _Note):
            notes.append(op.text)
            continue
        elif type(op) is Label:
            targets.append(op.block)
        operands.append(op)
    if opcodes.opcode(opcode).has_early_clobber and operands and type(operands[0]) is Reg:
        operands[0] = operands[0].with_flags(EARLY_CLOBBER)
    return ParsedLine(
        sys.intern(opcode),
        tuple(operands),
        flags,
        tuple(notes),
        memory,
        comments,
        tuple(virtuals),
        tuple(targets),
    )


def _parse_cut(text: str) -> ParsedLine | None:
    """Parse a line in llc's own spacing by cutting it; None if it needs the whole grammar."""
    code, colons, memory = text.partition(" :: ")
    left, equals, right = code.rpartition(" = ")
    head = _PLAIN_HEAD.fullmatch(right)
    if head is None or '"' in code or (colons and (memory[0], memory[-1]) != ("(", ")")):
        return None
    flags = tuple(head[1].split())
    if flags and not FLAG_WORDS.keys().isdisjoint(flags):
        return None
    try:
        items = list(map(_definition, left.split(", "))) if equals else []
        if head[3]:
            items += map(_operand, head[3].split(", "))
    except LineError:
        return None
    return _assemble(head[2], items, flags, memory)


def parse_whole(text: str) -> ParsedLine:
    """Parse an instruction with the grammar alone."""
    definitions, flags, opcode, operands, memory = _parse(text, "instruction")
    items = [*map(_as_definition, definitions), *(_item(op, text) for op, _ in operands)]
    comments = tuple(
        (index, str(comment))
        for index, (_, comment) in enumerate(operands, len(definitions))
        if comment
    )
    return _assemble(opcode, items, flags, memory[2:].strip(), comments)


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_short(text: str) -> ParsedLine:
    _check_limits(text)
    return _parse_cut(text) or parse_whole(text)


def parse_instruction(text: str) -> ParsedLine:
    if len(text) <= _LONGEST_CACHED:
        return _parse_short(text)
    _check_limits(text)
    return parse_whole(text)


@lru_cache(maxsize=_CACHE_SIZE)
def parse_block_label(text: str) -> tuple[int, str, str]:
    """The number, the IR name and the attributes in `bb.1.name (align 4):`."""
    _check_limits(text)
    number, name, attributes = _parse(text, "block")
    return number, name, attributes


@lru_cache(maxsize=_CACHE_SIZE)
def parse_successors(text: str) -> tuple[tuple[int, int], ...]:
    """Each successor's number and weight; the weight is 0 where none is written."""
    _check_limits(text)
    plain = _PLAIN_SUCCESSOR.findall(text)
    if text == "successors: " + ", ".join([f"%bb.{number}({weight})" for number, weight in plain]):
        return tuple([(int(number), _number(weight)) for number, weight in plain])
    return tuple(_parse(text, "successors"))


def parse_live_ins(text: str) -> tuple[LiveIn, ...]:
    """Lists seldom repeat, so only their items are cached."""
    _check_limits(text)
    if _PLAIN_LIVE_INS.fullmatch(text):
        return tuple(map(_live_in, text.removeprefix("liveins: ").split(", ")))
    return tuple(_parse(text, "live_ins"))


@memo
def _live_in(text: str) -> LiveIn:
    return _masked(*text.split(":"))


def strip_comment(line: str) -> str:
    """Blank out comments, but not those with which llc explains inline assembly's operands."""
    is_assembly = "INLINEASM" in line

    def blank(token: re.Match[str]) -> str:
        kept = token[0][0] == '"' or (token[0][0] == "/" and is_assembly)
        return token[0] if kept else " " * len(token[0])

    return re.sub(r'"[^"]*"|/\*.*?\*/|;.*', blank, line).rstrip()
