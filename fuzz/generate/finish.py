"""Turns a draft into a function: layout, numbering, live-ins and truthful liveness flags.

Builders write no `killed` or `dead` flag and no live-in. Working them out here, from the finished
code, keeps them true whatever was generated.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Final

from pylower.isa.registers import parts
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
    Operand,
    Reg,
)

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
    """Set the live-ins of a renumbered function, and the flags asked for: `KILLED`, `DEAD`."""
    roles = _ALL_ROLES if virtual_flags else _PHYSICAL_ROLES
    accesses = [_accesses(block, roles) for block in function.blocks]
    live_in, live_out = _solve(function.blocks, accesses, roles)
    mentioned = {
        op.name: mask for each in accesses for _, _, op, mask, _ in each if mask & _PHYSICAL
    }
    tuples = sorted(mentioned.items(), key=lambda item: -item[1].bit_count())
    named: dict[int, list[LiveIn]] = {}
    for block, block_accesses in zip(function.blocks, accesses, strict=True):
        _set_flags(block_accesses, live_out[block.number], physical_flags, virtual_flags)
        if live := live_in[block.number] & _PHYSICAL:
            if live not in named:
                named[live] = _live_ins(live, tuples)
            block.live_ins = named[live].copy()


class _Roles(dict[Operand, tuple[int, bool] | None]):
    """For each operand, its register's bits in a live set and whether it ends that register's
    life; None if it does not count. A write to a subregister ends nothing: it reads the rest."""

    def __init__(self, tracks_virtual: bool) -> None:
        self.tracks_virtual = tracks_virtual

    def __missing__(self, op: Operand) -> tuple[int, bool] | None:
        role = None
        if type(op) is Reg and (op.is_def or not op.flags & UNDEF) and (mask := self._bits(op)):
            role = mask, op.is_def and (not op.sub or op.flags & UNDEF != 0)
        self[op] = role
        return role

    def _bits(self, reg: Reg) -> int:
        if reg.is_virtual:
            return self.tracks_virtual << len(_PARTS) + int(reg.name[1:])
        if reg.name.startswith(_RESERVED):
            return 0
        return sum(1 << _PARTS.index(part) for part in parts(reg.name))


_ALL_ROLES: Final = _Roles(tracks_virtual=True)
_PHYSICAL_ROLES: Final = _Roles(tracks_virtual=False)

# An instruction, the index of an operand, that operand, and its role.
_Access = tuple[Instr, int, Reg, int, bool]


def _accesses(block: Block, roles: _Roles) -> list[_Access]:
    """The block's reads and writes, last first. A PHI's reads belong to its predecessors."""
    found: list[_Access] = []
    role_of = roles.__getitem__
    for instr in reversed(block.instrs):
        if not any(map(role_of, instr.operands)):
            continue
        first = len(found)
        for index, op in enumerate(instr.operands):
            if (role := role_of(op)) and type(op) is Reg:
                mask, overwrites = role
                if op.is_def:
                    found.insert(first, (instr, index, op, mask, overwrites))
                elif instr.opcode not in ("PHI", "DBG_VALUE"):
                    found.append((instr, index, op, mask, overwrites))
    return found


def _solve(
    blocks: Sequence[Block], accesses: Sequence[list[_Access]], roles: _Roles
) -> tuple[list[int], list[int]]:
    live_in, written = [0] * len(blocks), [0] * len(blocks)
    live_out = _phi_inputs(blocks, roles)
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


def _phi_inputs(blocks: Sequence[Block], roles: _Roles) -> list[int]:
    inputs = [0] * len(blocks)
    for block in blocks:
        for instr in block.instrs:
            if instr.opcode != "PHI":
                break
            for reg, predecessor in zip(instr.uses(), instr.targets(), strict=True):
                if role := roles[reg]:
                    inputs[predecessor] |= role[0]
    return inputs


def _set_flags(accesses: list[_Access], live: int, physical_flags: int, virtual_flags: int) -> None:
    for instr, index, op, mask, overwrites in accesses:
        if not live & mask:
            allowed = physical_flags if mask & _PHYSICAL else virtual_flags
            if flag := allowed & (DEAD if op.flags & DEF else KILLED):
                instr.operands[index] = _reg(op.name, op.flags | flag, op.sub)
        live = live & ~mask if overwrites else live | mask


def _live_ins(live: int, tuples: Sequence[tuple[str, int]]) -> list[LiveIn]:
    """Names for the live parts: the widest registers that the function itself mentions."""
    names = []
    for name, mask in tuples:
        if live & mask == mask:
            names.append(name)
            live &= ~mask
    if live:
        names += [part for place, part in enumerate(_PARTS) if live >> place & 1]
    return [*map(_live_in, names)]
