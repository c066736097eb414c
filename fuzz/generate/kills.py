"""Kills and demotes of every form, and the instructions that set EXEC on entry."""

from __future__ import annotations

from typing import Final

from fuzz.generate import masks, regions
from fuzz.generate.builder import Builder, Reach, Statement
from fuzz.generate.draft import written
from fuzz.generate.scope import Kind
from fuzz.generate.spelling import EXEC_DEF, EXEC_USE, SCC_DEF
from pylower.mir.model import Instr, Operand, Reg
from pylower.mir.opcodes import is_terminator

SWITCHES: Final = frozenset({"kills", "float-kills", "demotes"})
"""The features that make a function a pixel shader."""

# 0.0, 1.0, 0.5, 2.0, 4.0 and -1.0, which are inline constants, and 3.0, which is not.
_LIMITS: Final = (0, 0x3F800000, 0x3F000000, 0x40000000, 0x40800000, -0x40800000)
_LITERAL: Final = 0x40400000


def _may_kill(b: Builder) -> bool:
    """Not where a restore would bring the lanes back: from a whole saved EXEC or a break mask."""
    return b.context.may_kill and b.broken_loops.isdisjoint(b.scope.variables)


def _victims(b: Builder) -> tuple[Operand, int]:
    """A condition and the value of it that kills. Only a region's lanes ever die all at once."""
    killing = b.choices.pick((0, -1))
    if b.sometimes("odd-kills", 0.15):
        return b.choices.pick((1, 5, -16, -2)), killing
    if b.scope.vcc and b.sometimes("odd-kills", 0.5):
        return b.vcc, killing
    if b.sometimes("constant-kills", 0.3):
        fires = b.choices.chance(0.6 if b.context.nesting else 0.05)
        return (killing if fires else ~killing), killing
    # A mask from further out has bits set for lanes that are waiting.
    mask = masks.any_mask(b, reuse=0.9) if b.choices.chance(0.35) else masks.condition(b)
    return b.as_condition(mask), killing


def _mask_kill(b: Builder, opcode: str) -> None:
    condition, killing = _victims(b)
    b.release_scc()
    if is_terminator(opcode):
        regions.early_terminator(b)
    b.emit(opcode, condition, killing, EXEC_DEF, SCC_DEF, EXEC_USE)


def kill(b: Builder) -> None:
    if _may_kill(b):
        _mask_kill(b, "SI_KILL_I1_TERMINATOR")
        b.whole_quads = False
        b.start_block()


def demote(b: Builder) -> None:
    if _may_kill(b):
        _mask_kill(b, "SI_DEMOTE_I1")
        b.whole_quads &= b.context.depth == 0


def float_kill(b: Builder) -> None:
    if not (_may_kill(b) and b.spelling.has_float_kill):
        return
    kind = Kind.SCALAR if b.choices.chance(0.15) else Kind.VECTOR
    # Computed values are seldom interesting floats, and would mostly kill all lanes or none.
    value: Operand = b.independent(kind) if b.choices.chance(0.75) else b.pick(kind)
    limit = b.choices.pick(_LIMITS)
    if b.sometimes("odd-kills", 0.3):
        value, limit = b.choices.pick(((value, _LITERAL), (b.choices.pick(_LIMITS), limit)))
    b.release_vcc()
    masks.leave_with_scc(b)
    regions.early_terminator(b)
    operands = (value, limit, b.choices.between(1, 14), b.vcc_def, EXEC_USE)
    b.emit("SI_KILL_F32_COND_IMM_TERMINATOR", *operands)
    b.whole_quads = False
    b.start_block()


def init_exec(b: Builder) -> None:
    """Put one SI_INIT_EXEC* in the entry block of a finished program: at the top, or anywhere."""
    entry = b.layout[0].instrs
    if b.choices.chance(0.5):
        count = b.register("sgpr_32")
        entry.insert(0, Instr("COPY", [written(count), Reg("$sgpr6")]))
        instr = Instr("SI_INIT_EXEC_FROM_INPUT", [count, b.choices.pick((0, 8, 16)), EXEC_DEF])
        first = 1
    else:
        instr = Instr("SI_INIT_EXEC", [b.choices.pick((-1, 15, 1, 0x3C5A96F1, -16)), EXEC_DEF])
        first = 0
    last = first
    while "late-init-exec" in b.features and not _ends_straight_code(entry, last):
        last += 1
    entry.insert(b.choices.between(first, last), instr)


def _ends_straight_code(instrs: list[Instr], index: int) -> bool:
    if index == len(instrs):
        return True
    instr = instrs[index]
    if is_terminator(instr.opcode) or instr.opcode == "BUNDLE":
        return True
    return any(reg.name.startswith("$exec") for reg in instr.defs())


STATEMENTS: Final = (
    Statement(2, kill, Reach.BRANCHING, "kills"),
    Statement(1.5, float_kill, Reach.BRANCHING, "float-kills"),
    Statement(2, demote, Reach.STRAIGHT, "demotes"),
)
