"""Read a function's `body` into blocks, and check that it is well formed."""

from __future__ import annotations

import re

from pylower.isa import opcodes
from pylower.mir import edges, lines
from pylower.mir.errors import LineError, MirError, excerpt
from pylower.mir.model import IMPLICIT, Block, Function, Instr, Reg


def record_classes(line: lines.InstrLine, classes: dict[str, str], text: str) -> None:
    """Enter the classes of a line's registers: empty where none is known yet."""
    for name, written in line.virtuals:
        known = classes.get(name)
        if not known:
            classes[name] = written
        elif written and written != known:
            cause = f"{name} has class {written} here but {known} before"
            raise LineError(max(text.find(f"{name}:{written}"), 0), cause)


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

    def read(self, *, implies_successors: bool = True) -> None:
        """In MIR, a block that lists no successors has those that its code implies; not in logs."""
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
        self._link_blocks(implies_successors)

    def _read_line(self, text: str) -> None:
        if not (self._fn.blocks or text.startswith("bb.")):
            raise LineError(0, f"expected a block label such as 'bb.0:', found {excerpt(text)}")
        line = lines.parse_line(text)
        if isinstance(line, lines.InstrLine):
            self._add_instr(line, text)
        elif isinstance(line, lines.BlockLine):
            self._start_block(line)
        elif (block := self._fn.blocks[-1]).instrs:
            raise LineError(0, "successors and live-ins must come before a block's instructions")
        elif isinstance(line, lines.LiveInsLine):
            block.live_ins += line.live_ins
        else:
            self._listed.setdefault(block.number, []).extend(line.weighted)
            self._referenced.update([number for number, _ in line.weighted])

    def _start_block(self, line: lines.BlockLine) -> None:
        self._check_bundle_closed()
        if line.number in self._defined:
            raise LineError(0, f"block bb.{line.number} is defined twice")
        self._defined.add(line.number)
        self._fn.blocks.append(Block(line.number, name=line.name, attributes=line.attributes))

    def _add_instr(self, line: lines.InstrLine, text: str) -> None:
        if instr := line.instr:
            record_classes(line, self._fn.classes, text)
            instr.line, instr.bundled = self._line, bool(self._bundle_line)
            if "%bb." in text:
                self._referenced.update(instr.targets())
            if self._wave32 and "$vcc" in text:
                _narrow_vcc(instr)
            self._fn.blocks[-1].instrs.append(instr)
        if line.brace:
            opens = line.brace == "{"
            if opens == bool(self._bundle_line):
                cause = "bundles cannot nest" if opens else "this '}' closes no bundle"
                raise LineError(len(text) - 1, cause)
            self._bundle_line = self._line if opens else 0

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

    def _link_blocks(self, implies_successors: bool) -> None:
        blocks = self._fn.blocks
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            listed = self._listed.get(block.number, None if implies_successors else [])
            if listed is None:
                block.successors = edges.implied_successors(block, following)
                weights = edges.probabilities(block)
            else:
                block.successors = [number for number, _ in listed]
                weights = edges.normalised([weight for _, weight in listed])
            block.weights = dict(zip(block.successors, weights, strict=True))
