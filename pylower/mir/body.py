"""Read a function's `body` into blocks, and check that it is well formed."""

from __future__ import annotations

import re
from typing import Final

from pylower.isa import opcodes
from pylower.mir import edges, lines
from pylower.mir.errors import LineError, MirError, excerpt
from pylower.mir.model import IMPLICIT, Block, Function, Instr, Reg

_LIST: Final = re.compile(r"(successors|liveins)\s*:")


def make_instr(parsed: lines.ParsedLine, classes: dict[str, str], text: str) -> Instr:
    """Build an instruction and record its registers' classes: empty where none is known yet."""
    for name, written in parsed.virtuals:
        known = classes.get(name)
        if not known:
            classes[name] = written
        elif written and written != known:
            cause = f"{name} has class {written} here but {known} before"
            raise LineError(max(text.find(f"{name}:{written}"), 0), cause)
    opcode, operands, flags, notes, memory, comments, _, _ = parsed
    return Instr(opcode, list(operands), flags, notes, memory, False, 0, comments)


def _narrow_vcc(instr: Instr) -> None:
    """In wave32, llc 22 reads an implicit `$vcc` as `$vcc_lo`."""
    if not opcodes.opcode(instr.opcode).is_inline_asm:
        for index, op in enumerate(instr.operands):
            if type(op) is Reg and op.name == "$vcc" and op.flags & IMPLICIT:
                instr.operands[index] = op.replace(name="$vcc_lo")


class BodyReader:
    """Fills in `fn.blocks` and `fn.classes` from a body that starts at `first_line`."""

    def __init__(self, fn: Function, text: str, path: str, first_line: int) -> None:
        self._fn = fn
        self._lines = text.split("\n")
        self._path = path
        self._first_line = first_line
        self._line = first_line
        self._wave32 = fn.target.wave_size == 32
        self._defined: set[int] = set()
        self._referenced: set[int] = set()
        self._listed: dict[int, list[tuple[int, int]]] = {}
        self._bundle_line = 0

    def read(self) -> None:
        for number, raw in enumerate(self._lines, self._first_line):
            self._line = number
            code = lines.strip_comment(raw) if ";" in raw or "/*" in raw else raw
            text = code.strip()
            if not text or text[0] == "#":
                continue
            try:
                self._read_line(text)
            except LineError as error:
                column = len(code) - len(code.lstrip()) + error.offset + 1
                raise MirError(self._path, self._line, column, error.cause) from None
        self._check_bundle_closed()
        self._check_references()
        self._link_blocks()

    def _read_line(self, text: str) -> None:
        if text.startswith("bb."):
            self._start_block(text)
        elif not self._fn.blocks:
            raise LineError(0, f"expected a block label such as 'bb.0:', found {excerpt(text)}")
        elif text[0] in "sl" and _LIST.match(text):
            self._read_list(self._fn.blocks[-1], text)
        elif text[-1] == "{":
            self._open_bundle(text)
        elif text[-1] == "}":
            self._close_bundle(text)
        else:
            self._read_instr(text)

    def _start_block(self, text: str) -> None:
        self._check_bundle_closed()
        number, name, attributes = lines.parse_block_label(text)
        if number in self._defined:
            raise LineError(0, f"block bb.{number} is defined twice")
        self._defined.add(number)
        self._fn.blocks.append(Block(number, name=name, attributes=attributes))

    def _read_list(self, block: Block, text: str) -> None:
        if block.instrs:
            raise LineError(0, "successors and live-ins must come before a block's instructions")
        if text[0] == "l":
            block.live_ins += lines.parse_live_ins(text)
        else:
            successors = lines.parse_successors(text)
            self._listed.setdefault(block.number, []).extend(successors)
            self._referenced.update([number for number, _ in successors])

    def _read_instr(self, text: str) -> None:
        parsed = lines.parse_instruction(text)
        instr = make_instr(parsed, self._fn.classes, text)
        instr.line = self._line
        if self._bundle_line:
            instr.bundled = True
        if parsed.targets:
            self._referenced.update(parsed.targets)
        if self._wave32 and "$vcc" in text:
            _narrow_vcc(instr)
        self._fn.blocks[-1].instrs.append(instr)

    def _open_bundle(self, text: str) -> None:
        if self._bundle_line:
            raise LineError(len(text) - 1, "bundles cannot nest")
        self._read_instr(text[:-1].rstrip())
        self._bundle_line = self._line

    def _close_bundle(self, text: str) -> None:
        if not self._bundle_line:
            raise LineError(len(text) - 1, "this '}' closes no bundle")
        if text != "}":
            self._read_instr(text[:-1].rstrip())
        self._bundle_line = 0

    def _check_bundle_closed(self) -> None:
        if self._bundle_line:
            column = self._lines[self._bundle_line - self._first_line].rindex("{") + 1
            raise MirError(self._path, self._bundle_line, column, "this bundle has no closing '}'")

    def _check_references(self) -> None:
        if undefined := self._referenced - self._defined:
            number = min(undefined)
            raise self._error_at(rf"%bb\.0*{number}\b", f"block bb.{number} is not defined")
        for name, register_class in self._fn.classes.items():
            if not register_class:
                cause = f"{name} has no register class; write one, as in {name}:vgpr_32"
                raise self._error_at(re.escape(name) + r"(?![\w$-])", cause)

    def _error_at(self, pattern: str, cause: str) -> MirError:
        """An error at the first place in the body where `pattern` matches."""
        for number, raw in enumerate(self._lines, self._first_line):
            if found := re.search(pattern, lines.strip_comment(raw)):
                return MirError(self._path, number, found.start() + 1, cause)
        return MirError(self._path, self._first_line, 1, cause)

    def _link_blocks(self) -> None:
        blocks = self._fn.blocks
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            listed = self._listed.get(block.number)
            if listed is None:
                block.successors = edges.implied_successors(block, following)
                weights = edges.probabilities(block)
            else:
                block.successors = [number for number, _ in listed]
                weights = edges.normalised([weight for _, weight in listed])
            block.weights = dict(zip(block.successors, weights, strict=True))
