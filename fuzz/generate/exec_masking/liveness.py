"""Write truthful live-ins, `killed` and `dead` flags into finished blocks.

A set of registers is an integer with one bit for each 32-bit register. The pass's own liveness is
not used, so that one mistake cannot confirm itself.
"""

from __future__ import annotations

from functools import cache
from typing import Final

from fuzz.generate.exec_masking.machine import ADDRESS, SPARE_PAIRS, VECTOR_PAIRS, Machine, tuple_of
from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import (
    DEAD,
    DEF,
    IMPLICIT,
    KILLED,
    RENAMABLE,
    UNDEF,
    Block,
    Instr,
    LiveIn,
    Reg,
)

_SGPRS: Final = 80
_VGPRS: Final = 12
# Reserved registers, such as EXEC, have no bit.
_NAMES: Final = (
    *(f"$sgpr{number}" for number in range(_SGPRS)),
    *("$vcc_lo", "$vcc_hi", "$scc"),
    *(f"$vgpr{number}" for number in range(_VGPRS)),
)
_BITS: Final = {name: 1 << index for index, name in enumerate(_NAMES)}
_SCC: Final = _BITS["$scc"]
_FIRST_VGPR: Final = _NAMES.index("$vgpr0")
_ALL_VGPRS: Final = (1 << _VGPRS) - 1 << _FIRST_VGPR

_Access = tuple[Instr, int, int]
"""An instruction, what it reads and what it writes."""


class _RegisterBits(dict[str, int]):
    """The bits of each register name, worked out when it is first asked for."""

    def __missing__(self, name: str) -> int:
        self[name] = bits = sum(_BITS.get(part, 0) for part in parts(name))
        return bits


# In wave32 only implicit operands name the whole of VCC, and llc takes them for its low half.
_BITS_BY_WAVE: Final = {32: _RegisterBits({"$vcc": _BITS["$vcc_lo"]}), 64: _RegisterBits()}


def annotate(machine: Machine, blocks: list[Block]) -> None:
    """`blocks` are numbered by their positions."""
    bits = _BITS_BY_WAVE[machine.target.wave_size]
    accesses = [_accesses(block, bits) for block in blocks]
    live_in = _solve(blocks, accesses)
    if live_in[0] & _SCC:
        blocks[0].instrs.insert(0, machine.scalar_compare())
        accesses[0] = _accesses(blocks[0], bits)
        live_in = _solve(blocks, accesses)
    # A write under a partial EXEC ends liveness, yet the other lanes must have values.
    live_in[0] |= _ALL_VGPRS
    group = machine.words
    if machine.rarely("regrouped-live-ins", 0.7) or machine.rarely("live-results", 0.4):
        group = machine.choices.pick((1, 2, 4, 4))
    renamable = RENAMABLE if machine.rarely("renamable", 0.7) else 0
    for block, block_accesses in zip(blocks, accesses, strict=True):
        block.live_ins = _listed(live_in[block.number], group, machine.words == 2)
        if not machine.rarely("missing-flags", 0.4):
            _flag(machine, block_accesses, _live_out(block, live_in), renamable)


def _accesses(block: Block, bits: _RegisterBits) -> list[_Access]:
    """Last instruction first. The header of a bundle speaks for its members."""
    found = []
    for instr in reversed(block.instrs):
        if instr.bundled or instr.opcode == "DBG_PHI":
            continue
        read = written = 0
        for op in instr.operands:
            if type(op) is Reg:
                if op.flags & DEF:
                    written |= bits[op.name]
                elif not op.flags & UNDEF:
                    read |= bits[op.name]
        if read or written:
            found.append((instr, read, written))
    return found


def _live_out(block: Block, live_in: list[int]) -> int:
    live = 0
    for successor in block.successors:
        live |= live_in[successor]
    return live


def _solve(blocks: list[Block], accesses: list[list[_Access]]) -> list[int]:
    live_in = [0] * len(blocks)
    has_loop = any(to <= block.number for block in blocks for to in block.successors)
    while True:
        previous = live_in.copy()
        for block in reversed(blocks):
            live = _live_out(block, live_in)
            for _, read, written in accesses[block.number]:
                live = live & ~written | read
            live_in[block.number] = live
        if not has_loop or live_in == previous:
            return live_in


def _flag(machine: Machine, accesses: list[_Access], live: int, renamable: int) -> None:
    bits, unflagged = _BITS_BY_WAVE[machine.target.wave_size], machine.unflagged
    for instr, read, written in accesses:
        surviving = live & ~written
        if (renamable or written & ~live or read & ~surviving) and instr not in unflagged:
            operands = instr.operands
            # llc takes the flag off the sources of vector ALU instructions.
            allowed = 0 if opcode(instr.opcode).is_valu else renamable
            for index, op in enumerate(operands):
                if type(op) is Reg and (covered := bits[op.name]):
                    ends = not covered & (live if op.flags & DEF else surviving)
                    operands[index] = _flagged(op, ends, allowed)
        live = surviving | read


@cache
def _flagged(reg: Reg, ends: bool, renamable: int) -> Reg:
    flags = 0 if reg.flags & IMPLICIT else renamable
    if ends and not reg.flags & UNDEF:
        flags |= DEAD if reg.flags & DEF else KILLED
    return reg.with_flags(add=flags)


def _listed(live: int, group: int, has_vcc_pair: bool) -> list[LiveIn]:
    """SGPRs in tuples of up to `group` words, then VCC, SCC and the VGPRs."""
    listed: list[LiveIn] = []
    scalars = live & (1 << _SGPRS) - 1
    while scalars:
        first = (scalars & -scalars).bit_length() - 1 & ~3
        listed += _listed_quad(first, scalars >> first & 15, group)
        scalars &= ~(15 << first)
    listed += _listed_others(live >> _SGPRS, has_vcc_pair and group > 1)
    return listed


@cache
def _listed_quad(first: int, live: int, group: int) -> tuple[LiveIn, ...]:
    """Four aligned SGPRs. In one tuple, a lane mask says which of them are live."""
    if group == 4:
        lanes = sum(3 << 2 * word for word in range(4) if live >> word & 1)
        return (LiveIn(tuple_of("sgpr", first, 4), lanes),)
    listed = []
    for pair in (0, 2):
        words = [first + pair + word for word in (0, 1) if live >> pair + word & 1]
        if group == 2 and len(words) == 2:
            listed.append(LiveIn(tuple_of("sgpr", first + pair, 2)))
        else:
            listed += [LiveIn(_NAMES[word]) for word in words]
    return tuple(listed)


@cache
def _listed_others(live: int, as_vcc_pair: bool) -> tuple[LiveIn, ...]:
    names = [name for index, name in enumerate(_NAMES[_SGPRS:]) if live >> index & 1]
    for pair in (ADDRESS, *VECTOR_PAIRS, *SPARE_PAIRS, *["$vcc"] * as_vcc_pair):
        if set(parts(pair)) <= set(names):
            names = [pair, *(name for name in names if name not in parts(pair))]
    return tuple(LiveIn(name) for name in names)
