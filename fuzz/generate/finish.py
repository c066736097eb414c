"""Turns a draft into a function: layout, numbering, live-ins and truthful liveness flags.

Builders write no `killed` or `dead` flag and no live-in. Working them out here, from the finished
code, keeps them true whatever was generated.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Final

from pylower.mir.model import (
    DEAD,
    DEF,
    KILLED,
    UNDEF,
    Block,
    Function,
    Instr,
    Label,
    LiveIn,
    Reg,
)
from pylower.mir.registers import parts

_RESERVED: Final = ("$exec", "$mode", "$m0", "$flat_scr", "$sgpr_null", "$noreg")
_PARTS: Final = (
    "$scc",
    "$vcc_lo",
    "$vcc_hi",
    *(f"$sgpr{number}" for number in range(33)),
    *(f"$vgpr{number}" for number in range(24)),
)
_PHYSICAL: Final = (1 << len(_PARTS)) - 1

_reg = cache(Reg)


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
    for block in function.blocks:
        block.number = places[block.number]
        block.successors = [places[successor] for successor in block.successors]
        for instr in block.instrs:
            operands = instr.operands
            for index, op in enumerate(operands):
                if type(op) is Reg:
                    old, flags, sub = op.name, op.flags, op.sub
                    if old[0] == "%":
                        name = names.get(old) or names.setdefault(old, f"%{len(names)}")
                        operands[index] = _reg(name, flags, sub)
                elif type(op) is Label:
                    operands[index] = Label(places[op.block])
    function.classes = {new: function.classes[old] for old, new in names.items()}


def mark_liveness(function: Function, physical_flags: int, virtual_flags: int) -> None:
    """Set the live-ins of a renumbered function, and the flags asked for: `KILLED`, `DEAD`."""
    bits = _Bits()
    if virtual_flags:
        bits.update({name: 1 << n for n, name in enumerate(function.classes, len(_PARTS))})
    else:
        bits.update(dict.fromkeys(function.classes, 0))
    accesses = [_accesses(block, bits) for block in function.blocks]
    live_in, live_out = _solve(function.blocks, accesses, bits)
    tuples = sorted((n for n in bits if n[0] == "$"), key=lambda name: -bits[name].bit_count())
    for block, block_accesses in zip(function.blocks, accesses, strict=True):
        _set_flags(block_accesses, live_out[block.number], physical_flags, virtual_flags)
        if live := live_in[block.number] & _PHYSICAL:
            block.live_ins = _live_ins(live, tuples, bits)


class _Bits(dict[str, int]):
    """The bits that stand for each register in a live set; none for one that is not tracked."""

    def __missing__(self, name: str) -> int:
        self[name] = bits = _physical_bits(name)
        return bits


@cache
def _physical_bits(name: str) -> int:
    if name.startswith(_RESERVED):
        return 0
    return sum(1 << _PARTS.index(part) for part in parts(name))


# An instruction, the index of an operand, that operand, its register's bits, and whether it ends
# the register's life. A write to a subregister does not: it reads the rest.
_Access = tuple[Instr, int, Reg, int, bool]


def _accesses(block: Block, bits: _Bits) -> list[_Access]:
    """The block's reads and writes, last first. A PHI's reads belong to its predecessors."""
    found: list[_Access] = []
    for instr in reversed(block.instrs):
        first = len(found)
        for index, op in enumerate(instr.operands):
            if type(op) is Reg and (mask := bits[op.name]):
                if op.flags & DEF:
                    overwrites = not op.sub or op.flags & UNDEF != 0
                    found.insert(first, (instr, index, op, mask, overwrites))
                elif not op.flags & UNDEF and instr.opcode not in ("PHI", "DBG_VALUE"):
                    found.append((instr, index, op, mask, False))
    return found


def _solve(
    blocks: Sequence[Block], accesses: Sequence[list[_Access]], bits: _Bits
) -> tuple[list[int], list[int]]:
    live_in, written = [0] * len(blocks), [0] * len(blocks)
    live_out = _phi_inputs(blocks, bits)
    for number, block_accesses in enumerate(accesses):
        for _, _, _, mask, overwrites in block_accesses:
            if overwrites:
                live_in[number] &= ~mask
                written[number] |= mask
            else:
                live_in[number] |= mask
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            number = block.number
            for successor in block.successors:
                live_out[number] |= live_in[successor]
            if added := live_out[number] & ~written[number] & ~live_in[number]:
                live_in[number] |= added
                changed = True
    return live_in, live_out


def _phi_inputs(blocks: Sequence[Block], bits: _Bits) -> list[int]:
    inputs = [0] * len(blocks)
    for block in blocks:
        for instr in block.instrs:
            if instr.opcode != "PHI":
                break
            for reg, predecessor in zip(instr.uses(), instr.targets(), strict=True):
                inputs[predecessor] |= bits[reg.name]
    return inputs


def _set_flags(accesses: list[_Access], live: int, physical_flags: int, virtual_flags: int) -> None:
    for instr, index, op, mask, overwrites in accesses:
        if not live & mask:
            allowed = physical_flags if mask & _PHYSICAL else virtual_flags
            if flag := allowed & (DEAD if op.flags & DEF else KILLED):
                instr.operands[index] = _reg(op.name, op.flags | flag, op.sub)
        live = live & ~mask if overwrites else live | mask


def _live_ins(live: int, tuples: Sequence[str], bits: _Bits) -> list[LiveIn]:
    """Names for the live parts: the widest registers that the function itself mentions."""
    names = []
    for name in tuples:
        if (mask := bits[name]) and live & mask == mask:
            names.append(name)
            live &= ~mask
    if live:
        names += [part for place, part in enumerate(_PARTS) if live >> place & 1]
    return [LiveIn(name) for name in names]
