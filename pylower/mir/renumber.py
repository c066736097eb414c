"""Renumber a function's virtual registers and blocks, as llc does when it reads MIR."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pylower.mir.model import Function, Label, Operand, Reg


def renumber(fn: Function, *, compact: bool = False) -> None:
    """Number blocks in layout order, and registers in the order in which they were declared.

    A named register keeps its name but uses up a number. With `compact`, registers that nothing
    mentions are dropped, and the others are numbered in the order in which the body has them.
    """
    order = _mentioned(fn) if compact else list(fn.classes)
    registers = {name: f"%{n}" if name[1].isdigit() else name for n, name in enumerate(order)}
    blocks = {block.number: index for index, block in enumerate(fn.blocks)}
    fn.classes = {new: fn.classes[old] for old, new in registers.items()}
    fn.fields = {
        key: _renumber_field(key, value, registers, blocks) for key, value in fn.fields.items()
    }
    for block in fn.blocks:
        block.number = blocks[block.number]
        block.weights = {
            blocks[n]: block.weights[n] for n in block.successors if n in block.weights
        }
        block.successors = [blocks[number] for number in block.successors]
        for instr in block.instrs:
            instr.operands = [_renumber_operand(op, registers, blocks) for op in instr.operands]


def _mentioned(fn: Function) -> list[str]:
    names = [reg.name for instr in fn.instrs() for reg in instr.regs()]
    names += re.findall(r"%[\w-]+", " ".join(fn.fields.values()))
    return [name for name in dict.fromkeys(names) if name in fn.classes]


def _renumber_operand(
    op: Operand, registers: Mapping[str, str], blocks: Mapping[int, int]
) -> Operand:
    if type(op) is Reg and op.name in registers:
        return Reg(registers[op.name], op.flags, op.sub, op.suffix)
    return Label(blocks[op.block]) if type(op) is Label else op


def _renumber_field(
    key: str, value: str, registers: Mapping[str, str], blocks: Mapping[int, int]
) -> str:
    def entry(found: re.Match[str]) -> str:
        name = registers.get(f"%{found[2]}")
        return f"{found[1]}{name[1:]}{found[3]}" if name else ""

    if key == "registers":
        value = re.sub(r"(\n  - \{ id: )(\d+)(.*)", entry, value)
    value = re.sub(r"%\d+\b", lambda found: registers.get(found[0], found[0]), value)
    return re.sub(
        r"(%bb\.|\bbb: +)(\d+)",
        lambda found: f"{found[1]}{blocks.get(int(found[2]), found[2])}",
        value,
    )
