"""The table of handlers, and what a handler may ask about the function that it decodes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from oracle.sim import cells, packed
from oracle.sim.cells import Cell
from oracle.sim.machine import Machine, Op
from oracle.sim.meaning import Meaning
from oracle.sim.symbols import Symbols
from pylower.isa.registers import Bank, class_bank
from pylower.memo import memo
from pylower.mir.model import Function, Instr, Opaque, Operand, Reg

_VCC: Final = Reg("$vcc")


class Decoder:
    def __init__(self, fn: Function, meaning: Meaning) -> None:
        self.fn = fn
        self.classes = fn.classes
        self.meaning = meaning
        self._symbols = Symbols(fn)
        self.size = fn.target.wave_size
        self.lanes = packed.ALL if self.size == 64 else packed.LOW
        self._words, self._pairs = cells.words_table(self.size), cells.pair_table(self.size)
        self.vcc = self.mask(_VCC)
        self.block = 0
        """Number of the block that is being decoded."""
        self.in_strict_expression = False
        self.in_whole_wave = False
        self.may_lack_helpers = False
        """Whether the output may rightly run this instruction without the helper lanes."""

    def words(self, op: Operand, count: int = 1) -> tuple[Cell, ...]:
        """An operand's 32-bit cells. `count` is how many an immediate has."""
        if type(op) is Reg:
            return self._words(self.classes.get(op.name, ""))(op)
        value = op if type(op) is int else packed.digest(self.symbol(op))
        if count == 1:
            return (cells.constant(value, 32),)
        return tuple(cells.constant(value >> 32 * part, 32) for part in range(count))

    def word(self, op: Operand) -> Cell:
        if type(op) is Reg:
            return self._words(self.classes.get(op.name, ""))(op)[0]
        return cells.constant(op, 32) if type(op) is int else self.words(op)[0]

    def scalar(self, op: Operand, bits: int) -> Cell:
        """An operand as one cell of 32 or 64 bits."""
        if type(op) is Reg:
            name = self.classes.get(op.name, "")
            return self._pairs(name)(op) if bits == 64 else self._words(name)(op)[0]
        if type(op) is int:
            return cells.constant(op, bits)
        return cells.join(self.words(op, 2)) if bits == 64 else self.words(op)[0]

    def mask(self, op: Operand) -> Cell:
        return self.scalar(op, self.size)

    def bank(self, op: Operand) -> Bank:
        if type(op) is Reg and op.is_virtual:
            return class_bank(self.classes.get(op.name, ""))
        return self.word(op).bank

    def symbol(self, op: Operand) -> str:
        """What identifies an operand that is no register, however llc renumbers the function."""
        return self._symbols.name(op.text) if type(op) is Opaque else str(op)


def split(instr: Instr) -> tuple[list[Reg], list[Operand]]:
    """The explicit results and the explicit sources."""
    results: list[Reg] = []
    sources: list[Operand] = []
    for op in instr.operands:
        if type(op) is not Reg:
            sources.append(op)
        elif not op.is_implicit:
            (results if op.is_def else sources).append(op)
    return results, sources


def defines(instr: Instr, prefix: str) -> bool:
    """Whether it defines a register whose name starts with `prefix`."""
    return any(reg.name.startswith(prefix) for reg in instr.defs())


def nothing(m: Machine) -> None:
    """The operation that changes nothing."""


Handler = Callable[[Decoder, Instr, re.Match[str]], Op | None]
"""Turns an instruction into an operation, or passes it on to the next handler with None."""

_HANDLERS: Final[list[tuple[re.Pattern[str], Handler, bool]]] = []


def handles(pattern: str, *, plain: bool = False) -> Callable[[Handler], Handler]:
    """Register a handler for the opcodes that match. A `_term` opcode means its base opcode.

    A `plain` handler looks at nothing but the operands, so its operations are shared.
    """

    def register(handler: Handler) -> Handler:
        _HANDLERS.append((re.compile(pattern), handler, plain))
        return handler

    return register


@memo
def handlers_of(opcode: str) -> list[tuple[Handler, re.Match[str], bool]]:
    """In the order to try them, each with whether it and all before it are plain."""
    found, all_plain = [], True
    for pattern, handler, plain in _HANDLERS:
        if match := pattern.fullmatch(opcode.removesuffix("_term")):
            all_plain &= plain
            found.append((handler, match, all_plain))
    return found
