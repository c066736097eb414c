"""Read one line of a function's body with the lark grammar.

lark takes over 0.1 ms a line. But the grammar treats all digits alike, so lines that differ only in
their digits have their parts in the same places. lark finds those places, the line's *form*, and
one cache keeps the forms.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, Final, NamedTuple, cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from pylower.isa import opcodes
from pylower.mir.errors import MAX_LINE_CHARS, MAX_NESTING, LineError, excerpt
from pylower.mir.model import (
    DEF,
    EARLY_CLOBBER,
    FLAG_WORDS,
    Instr,
    Label,
    LiveIn,
    Opaque,
    Operand,
    Reg,
)

_CACHED_FORMS: Final = 1 << 14
_LONGEST_CACHED: Final = 2000
_ZEROS: Final = str.maketrans("123456789", "000000000")
_NOWHERE: Final = slice(0)
_REGISTER_MASK: Final = re.compile(r"CustomRegMask\([$\w,]*\)|<regmask[^>]*>")
_EXPECTATIONS: Final = (
    ("OPCODE", "an instruction"),
    ("INTEGER", "an operand"),
    ("EQUAL", "'='"),
    ("REGISTER", "a register"),
    ("PHYSICAL", "a physical register such as $vgpr0"),
    ("LABEL", "a block such as %bb.1"),
    ("NUMBER", "a number"),
    ("INNER", "')'"),
    ("COMMA", "','"),
    ("COLON", "':'"),
    ("RPAR", "')'"),
)


class BlockLine(NamedTuple):
    """`bb.1.name (align 4):`."""

    number: int
    name: str
    attributes: str


class SuccessorsLine(NamedTuple):
    weighted: list[tuple[int, int]]
    """Each successor's number and weight; the weight is 0 where none is written."""


class LiveInsLine(NamedTuple):
    live_ins: list[LiveIn]


class InstrLine(NamedTuple):
    instr: Instr | None
    """None for a `}` on its own."""
    virtuals: list[tuple[str, str]]
    """Each virtual register operand's name, with the class written on it, if any."""
    brace: str
    """The `{` or `}` of a bundle, if the line ends with one."""


Line = BlockLine | SuccessorsLine | LiveInsLine | InstrLine
_Form = Callable[[str], Line]
"""Reads any line that has its parts where the form expects them."""


class _Register(NamedTuple):
    name: slice
    flags: int
    sub: slice
    register_class: slice
    suffix: slice


class _Other(NamedTuple):
    """An operand that is no register; a note if it has no `read`."""

    place: slice
    read: Callable[[str], Operand] | None


class _InstrForm(NamedTuple):
    opcode: slice
    operands: list[_Register | _Other]
    flags: tuple[str, ...]
    notes: list[slice]
    memory: slice
    comments: list[tuple[int, slice]]
    brace: str = ""

    def __call__(self, text: str) -> InstrLine:
        operands: list[Operand] = []
        virtuals = []
        for op in self.operands:
            if type(op) is _Register:
                reg = Reg(text[op.name] or "$noreg", op.flags, text[op.sub], text[op.suffix])
                if reg.is_virtual:
                    virtuals.append((reg.name, sys.intern(text[op.register_class])))
                operands.append(reg)
            elif type(op) is _Other and op.read:
                operands.append(op.read(text[op.place]))
        instr = Instr(sys.intern(text[self.opcode]), operands, self.flags, (), text[self.memory])
        if self.notes or self.comments:
            instr.notes = tuple(text[place] for place in self.notes)
            instr.comments = tuple((index, text[place]) for index, place in self.comments)
        if opcodes.opcode(instr.opcode).has_early_clobber and operands and type(operands[0]) is Reg:
            operands[0] = operands[0].with_flags(EARLY_CLOBBER)
        return InstrLine(instr, virtuals, self.brace)


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """Turns each rule of the grammar into places as soon as it is matched."""

    def braced(self, form: _InstrForm, brace: Token) -> _InstrForm:
        return form._replace(brace=str(brace))

    def lone_brace(self, _: Token) -> _Form:
        return lambda _: InstrLine(None, [], "}")

    def instruction(self, results: Any, *parts: Any) -> _InstrForm:
        *flags, opcode, listed, memory = parts
        operands = [result._replace(flags=result.flags | DEF) for result in results or ()]
        notes, comments = [], []
        for item in listed or ():
            if isinstance(item, Token):
                comments.append((len(operands) - 1, _place(item)))
            elif isinstance(item, _Other) and not item.read:
                notes.append(item.place)
            else:
                operands.append(item)
        where = _place(memory, memory.index("(")) if memory else _NOWHERE
        return _InstrForm(_place(opcode), operands, tuple(map(str, flags)), notes, where, comments)

    def operands(self, *items: Any) -> Any:
        return items

    results = operands

    def register(self, *parts: Any) -> _Register:
        *words, name, sub, written, suffix = parts
        if name[0] != "%" and (extra := sub or written):
            raise LineError(extra.start_pos, f"only a virtual register takes {excerpt(str(extra))}")
        flags = 0
        for word in words:
            flags |= FLAG_WORDS[word]
        register_class = _place(written, len(written) - len(written[1:].lstrip()) if written else 0)
        where = _NOWHERE if name == "_" else _place(name)
        return _Register(where, flags, _place(sub, 1), register_class, _place(suffix))

    def immediate(self, number: Token) -> _Other:
        return _Other(_place(number), int)

    def label(self, label: Token) -> _Other:
        return _Other(_place(label), lambda text: Label(_block_number(text)))

    def opaque(self, first: Token, *rest: Token) -> _Other:
        place = slice(first.start_pos, (first, *rest)[-1].end_pos)
        return _Other(place, None if first.type == "NOTE" else Opaque)

    def block(self, label: Token, attributes: Token | None) -> _Form:
        head, bracketed = _place(label), _place(attributes)

        def read(text: str) -> Line:
            name = "".join(text[head].split(".", 2)[2:])
            return BlockLine(_block_number(text[head]), name, text[bracketed][1:-1])

        return read

    def successors(self, *items: tuple[slice, slice]) -> _Form:
        return lambda text: SuccessorsLine(
            [(_block_number(text[label]), _number(text[weight]) or 0) for label, weight in items]
        )

    def live_ins(self, *items: tuple[slice, slice]) -> _Form:
        return lambda text: LiveInsLine([_live_in(text[name], text[mask]) for name, mask in items])

    def pair(self, name: Token, number: Token | None) -> tuple[slice, slice]:
        return _place(name), _place(number)


def _place(token: Token | None, skipped: int = 0) -> slice:
    return slice((token.start_pos or 0) + skipped, token.end_pos) if token else _NOWHERE


def _live_in(name: str, lanes: str) -> LiveIn:
    mask = _number(lanes)
    return LiveIn(name, None if mask == 2**64 - 1 else mask)


def _block_number(label: str) -> int:
    return int(label.split(".")[1])


def _number(text: str) -> int | None:
    return int(text.rpartition("x")[2], 16 if "x" in text else 10) if text else None


def parse_line(text: str) -> Line:
    """`text` has no indentation and no comment."""
    find = _form if len(text) <= _LONGEST_CACHED else _form.__wrapped__
    try:
        return find(text.translate(_ZEROS))(text)
    except LineError:
        return _form.__wrapped__(text)(text)  # So that the message quotes the real digits.


@lru_cache(maxsize=_CACHED_FORMS)
def _form(text: str) -> _Form:
    _check_limits(text)
    try:
        return cast(_Form, _lark().parse(text))
    except UnexpectedToken as error:
        offset = len(text) if error.token.type == "$END" else error.token.start_pos or 0
        raise _unexpected(text, offset, error.accepts or error.expected) from None
    except UnexpectedCharacters as error:
        raise _unexpected(text, error.pos_in_stream or 0, error.allowed) from None


@cache
def _lark() -> Lark:
    return Lark.open_from_package(
        __package__, "grammar.lark", parser="lalr", start="line", transformer=_Builder()
    )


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


def strip_comment(line: str) -> str:
    """Blank out comments, but not those with which llc explains inline assembly's operands."""
    is_assembly = "INLINEASM" in line

    def blank(token: re.Match[str]) -> str:
        kept = token[0][0] == '"' or (token[0][0] == "/" and is_assembly)
        return token[0] if kept else " " * len(token[0])

    return re.sub(r'"[^"]*"|/\*.*?\*/|;.*', blank, line).rstrip()
