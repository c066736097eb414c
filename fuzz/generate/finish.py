"""Turns a draft into a function: layout, numbering, live-ins and truthful liveness flags.

Builders write no `killed` or `dead` flag and no live-in. Working them out here, from the finished
code, keeps them true whatever was generated.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from fuzz.edit.liveness import Cells, Liveness, cells
from pylower.mir.model import (
    DEAD,
    DEF,
    KILLED,
    Block,
    Function,
    Instr,
    Label,
    LiveIn,
    Operand,
    Reg,
)

_reg = cache(Reg)
_label = cache(Label)
_live_in = cache(LiveIn)


@cache
def virtual(number: int) -> Reg:
    return Reg(f"%{number}")


def link_blocks(layout: Sequence[Block], follows: Mapping[int, int], always_branch: bool) -> None:
    """Branch to each block's default successor, unless it can fall through to it."""
    for block, neighbour in zip(layout, [*layout[1:], None], strict=True):
        successor = follows.get(block.number)
        if successor is None:
            continue
        if always_branch or neighbour is None or neighbour.number != successor:
            block.instrs.append(Instr("S_BRANCH", [Label(successor)]))


def renumber(function: Function) -> None:
    """Number blocks and registers in order of appearance, as llc does when it reads them."""
    places = {block.number: place for place, block in enumerate(function.blocks)}
    names: dict[str, str] = {}
    respelt: dict[Operand, Operand] = {}
    for op in dict.fromkeys(function.operands()):
        if type(op) is Reg:
            if op.is_virtual:
                if not (name := names.get(op.name)):
                    name = names[op.name] = virtual(len(names)).name
                respelt[op] = _reg(name, op.flags, op.sub)
        elif type(op) is Label:
            respelt[op] = _label(places[op.block])
    for block in function.blocks:
        block.number = places[block.number]
        block.successors = [places[successor] for successor in block.successors]
        for instr in block.instrs:
            instr.operands = [*map(respelt.get, instr.operands, instr.operands)]
    function.classes = {new: function.classes[old] for old, new in names.items()}


def mark_liveness(function: Function, physical_flags: int, virtual_flags: int) -> None:
    """Set the live-ins, and the flags asked for: `KILLED`, `DEAD`."""
    liveness = Liveness(function, virtual=virtual_flags != 0)
    mentioned: dict[str, None] = {}
    for block in function.blocks:
        for instr, index, ends in liveness.operands(block):
            reg = instr.reg(index)
            if not reg.is_virtual:
                mentioned[reg.name] = None
            if ends:
                set_end(instr, index, virtual_flags if reg.is_virtual else physical_flags)
    widest = tuple(sorted(mentioned, key=lambda name: (-len(cells(name)), name)))
    named: dict[Cells, list[LiveIn]] = {}
    for block in function.blocks:
        live = frozenset(cell for cell in liveness.live_in[block.number] if cell[0] == "$") - {
            "$m0"
        }
        if live not in named:
            named[live] = live_ins(live, widest)
        block.live_ins = named[live].copy()


def set_end(instr: Instr, index: int, allowed: int) -> None:
    """Flag an operand at which a value ends. A bundle's members speak for its header."""
    reg = instr.reg(index)
    flag = allowed & (DEAD if reg.flags & DEF else KILLED)
    if flag and instr.opcode != "BUNDLE" and reg.name != "$m0":
        instr.operands[index] = _reg(reg.name, reg.flags | flag, reg.sub)


def live_ins(live: Cells, tuples: Sequence[str]) -> list[LiveIn]:
    """The first of these tuples that are live as a whole, and then the other cells."""
    names = []
    for name in tuples:
        if cells(name) <= live:
            names.append(name)
            live -= cells(name)
    return [*map(_live_in, [*names, *sorted(live)])]
