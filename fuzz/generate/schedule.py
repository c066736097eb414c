"""Moves instructions within their blocks, as a machine scheduler may.

Statements write their instructions side by side, behind the copies of the arguments. Moving them
puts any instruction first in its block, last in it, or in the middle of another statement.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Final, NamedTuple

from fuzz.generate.choices import Choices
from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import DEF, UNDEF, Block, Instr, Reg

FEATURES: Final = {"scheduled": 0.15, "late-arguments": 0.1}


class _Footprint(NamedTuple):
    reads: set[str]
    writes: set[str]


@cache
def _cells(name: str) -> tuple[str, ...]:
    return (name,) if name[0] == "%" else parts(name)


@lru_cache(maxsize=128)  # No instruction changes while its function is being reordered.
def _footprint(instr: Instr) -> _Footprint | None:
    """None for an instruction that stays where it is, and that nothing may cross."""
    if instr.bundled or instr.opcode in ("PHI", "BUNDLE") or opcode(instr.opcode).is_terminator:
        return None
    found = _Footprint(set(), set())
    for index, op in enumerate(instr.operands):
        if type(op) is not Reg:
            continue
        if op.is_exec:
            # A copy lists EXEC among its implicit results without changing it.
            if op.flags & DEF and not (index and instr.opcode == "COPY"):
                return None
        elif op.flags & DEF:
            found.writes.update(_cells(op.name))
        elif not op.flags & UNDEF:
            found.reads.update(_cells(op.name))
    return found


def _room(instrs: list[Instr], index: int, step: int) -> int:
    """How many neighbours the instruction can cross, upwards or downwards."""
    own, place = _footprint(instrs[index]), index + step
    while own and 0 <= place < len(instrs) and (other := _footprint(instrs[place])):
        if own.writes & (other.reads | other.writes) or own.reads & other.writes:
            break
        place += step
    return abs(place - index) - 1


def _is_plain(name: str) -> bool:
    return opcode(name).is_valu or opcode(name).is_scalar


def shuffle(blocks: list[Block], choices: Choices) -> None:
    """Move a few instructions, often as far as they can go. Half of those picked are pseudos."""
    placed = [(block.instrs, instr) for block in blocks for instr in block.instrs]
    pseudos = [each for each in placed if not _is_plain(each[1].opcode)]
    for _ in range(choices.below(12)):
        pool = pseudos if pseudos and choices.chance(0.5) else placed
        instrs, instr = pool[choices.below(len(pool))]
        index, step = instrs.index(instr), choices.pick((-1, -1, 1))
        room = _room(instrs, index, step)
        distance = choices.between(0, room) if choices.chance(0.5) else room
        instrs.insert(index + step * distance, instrs.pop(index))


def sink(block: Block, count: int) -> None:
    """Move each of the first `count` instructions down as far as it can go."""
    instrs = block.instrs
    for index in reversed(range(count)):
        instrs.insert(index + _room(instrs, index, 1), instrs.pop(index))
