"""What is observed between the blocks of allocated code: EXEC, and each block's live-ins."""

from __future__ import annotations

from functools import lru_cache
from itertools import chain
from typing import Final

from oracle.sim.decoder import Decoder
from oracle.sim.handlers import effects, moves
from oracle.sim.machine import Op
from pylower.isa import registers
from pylower.memo import memo
from pylower.mir.model import (
    DEAD,
    DEF,
    IMPLICIT,
    KILLED,
    UNDEF,
    Block,
    Function,
    Instr,
    LiveIn,
    Operand,
    Reg,
)


@memo
def _parts_of(live_in: LiveIn) -> list[str]:
    name, lanes = live_in
    if registers.half_of(name) is not None:
        return [name]
    parts = enumerate(registers.parts(name))
    return [part for at, part in parts if lanes is None or lanes >> 2 * at & 3]


_register: Final = memo(Reg)


@lru_cache(maxsize=256)
def _live_parts(live_ins: tuple[LiveIn, ...]) -> list[Reg]:
    return [*map(_register, sorted({*chain.from_iterable(map(_parts_of, live_ins))}))]


def correspond(before: Function, after: Function) -> bool:
    """Whether both have the same edges and live-ins, so that what crosses them can be compared."""
    return _as_written(before) == _as_written(after) or _outline(before) == _outline(after)


def _as_written(fn: Function) -> list[tuple[int, list[int], list[LiveIn]]]:
    return [(block.number, block.successors, block.live_ins) for block in fn.blocks]


def _outline(fn: Function) -> list[tuple[set[int], list[Reg]]]:
    places = {block.number: place for place, block in enumerate(fn.blocks)}
    return [
        ({places[number] for number in block.successors}, _live_parts(tuple(block.live_ins)))
        for block in fn.blocks
    ]


def observe_entry(d: Decoder, block: Block, position: int) -> Op:
    regs = [Reg(d.fn.target.exec), *_live_parts(tuple(block.live_ins))]
    return effects.wave_effect(d, f"the block at place {position}", None, regs)


def observe_end(d: Decoder) -> Op:
    """For a fragment that stops without a return."""
    return effects.wave_effect(d, "the end of the code", None, [Reg(d.fn.target.exec)])


@memo
def _defines_tuple(op: Operand) -> bool:
    return type(op) is Reg and op.flags & (DEF | IMPLICIT) == DEF | IMPLICIT and "_sgpr" in op.name


def _tuples_defined(instr: Instr) -> list[Reg]:
    return [op for op in instr.operands[2:] if type(op) is Reg and _defines_tuple(op)]


def revivals(d: Decoder, block: Block) -> dict[Instr, Op]:
    """An `implicit-def` of a tuple makes its dead parts live. What they still hold is junk."""
    operands = chain.from_iterable([instr.operands for instr in block.instrs])
    if d.meaning.is_output or not any(map(_defines_tuple, operands)):
        return {}
    result: dict[Instr, Op] = {}
    live = {reg.name for reg in _live_parts(tuple(block.live_ins))}
    for instr in block.instrs:
        parts = [part for reg in _tuples_defined(instr) for part in registers.parts(reg.name)]
        if dead := [part for part in parts if part not in live]:
            forget = [moves.copy(d, Reg(part), Reg(part, UNDEF)) for part in dead]
            result[instr] = effects.in_order(*forget)
        for reg in (*instr.uses(), *instr.defs()):
            if reg.flags & (KILLED | DEAD):
                live.difference_update(registers.parts(reg.name))
            elif reg.flags & DEF:
                live.update(registers.parts(reg.name))
    return result
