"""Kills and demotes of every form, and the instructions that set EXEC on entry."""

from __future__ import annotations

import struct
from typing import Final

from fuzz.generate import flow, masks, regions, values
from fuzz.generate.builder import Builder, Reach, Statement
from fuzz.generate.draft import written
from fuzz.generate.operands import instruction
from fuzz.generate.scope import Kind
from pylower.isa.opcodes import opcode
from pylower.mir.model import IMPLICIT, Instr, Operand, Reg

SWITCHES: Final = frozenset(
    {
        "kills",
        "float-kills",
        "demotes",
        "terminator-kills",
        "kills-in-regions",
        "kills-after-breaks",
    }
)
"""The features that make a function a pixel shader."""

# As bits. The limits are inline constants. The others lie on either side of the ends of that
# set; the last is 1/2pi, which is inline only from gfx8.
_LIMITS: Final = struct.unpack("<9i", struct.pack("<9f", 0, 1, 0.5, 2, 4, -1, -0.5, -2, -4))
_EDGES: Final = (*struct.unpack("<2i", struct.pack("<2f", 3, -3)), 64, 65, -16, -17, 0x3E22F983)


def _may_kill(b: Builder) -> bool:
    """Not where a restore would bring the lanes back: from a whole saved EXEC or a break mask.

    In a shader with helper lanes, those that a break mask brings back count as helpers.
    """
    is_broken = not b.broken_loops.isdisjoint(b.scope.variables)
    return b.context.may_kill and (not is_broken or "kills-after-breaks" in b.features)


def _victims(b: Builder) -> tuple[Operand, int]:
    """A condition and the value of it that kills. Only a region's lanes ever die all at once."""
    killing = b.choices.pick((0, -1))
    if b.sometimes("odd-kills", 0.15):
        return b.choices.pick((*masks.PARTIAL_MASKS, -1)), b.choices.pick((killing, 1))
    if b.sometimes("bare-operands", 0.7):
        return b.choices.pick(masks.PARTIAL_MASKS), killing
    if b.sometimes("physical-operands", 0.2):
        masks.compare_into_vcc(b)
        return b.vcc, killing
    if b.sometimes("constant-kills", 0.3):
        fires = b.choices.chance(0.6 if b.context.nesting else 0.05)
        return (killing if fires else ~killing), killing
    # A mask from further out has bits set for lanes that are waiting.
    if b.sometimes("kills-in-regions", 0.6):
        return b.as_condition(masks.any_mask(b, reuse=0.95)), -1
    mask = masks.any_mask(b, reuse=0.9) if b.choices.chance(0.35) else masks.condition(b)
    return b.as_condition(mask), killing


def _mask_kill(b: Builder, name: str, victims: Reg | None) -> None:
    condition, killing = (b.as_condition(victims), -1) if victims else _victims(b)
    b.release_scc()
    if opcode(name).is_terminator:
        regions.early_terminator(b)
    b.emit(name, condition, killing)


def kill(b: Builder, victims: Reg | None = None) -> None:
    if _may_kill(b):
        _mask_kill(b, "SI_KILL_I1_TERMINATOR", victims)
        b.whole_quads = False
        b.start_block()


def demote(b: Builder, victims: Reg | None = None) -> None:
    if _may_kill(b):
        _mask_kill(b, "SI_DEMOTE_I1", victims)
        b.whole_quads &= b.context.depth == 0
        if b.sometimes("debug-runs", 0.5):
            values.debug_value(b)


def in_region(b: Builder) -> None:
    """A kill or a demote while other lanes wait."""
    if b.context.depth:
        is_chosen = b.choices.chance(0.3) and flow.has_room(b) and _may_kill(b)
        b.choices.pick((kill, demote))(b, flow.chosen_mask(b) if is_chosen else None)
    else:
        masks.declare_mask(b)


def in_loop(b: Builder) -> None:
    """A kill or a demote of lanes that may be about to leave their loop."""
    if b.context.break_mask:
        flow.early_break(b)
        b.choices.pick((kill, demote))(b)


def kill_among_terminators(b: Builder) -> None:
    """Behind another terminator, where a kill can only take a mask that is there already."""
    if b.sometimes("terminator-kills", 0.3) and _may_kill(b):
        wanted = b.spelling.condition_class
        usable = [reg for reg in b.scope.values[Kind.MASK] if b.classes[reg.name] == wanted]
        operands = (b.choices.recent(usable) if usable else 0, b.choices.pick((0, -1)))
        b.emit("SI_KILL_I1_TERMINATOR", *operands)


def float_kill(b: Builder) -> None:
    if not (_may_kill(b) and b.spelling.has_float_kill):
        return
    kind = Kind.SCALAR if b.choices.chance(0.25) else Kind.VECTOR
    # Computed values are seldom interesting floats, and would mostly kill all lanes or none.
    value: Operand = b.independent(kind) if b.choices.chance(0.75) else b.pick(kind)
    limit = b.choices.pick(_LIMITS)
    if b.choices.chance(0.15 if kind is Kind.VECTOR else 0.25):
        limit = b.choices.pick(_EDGES)
    elif b.sometimes("odd-kills", 0.5):
        limit = b.choices.pick((*_EDGES, limit))
        value = b.choices.pick((value, b.pick(Kind.SCALAR), b.choices.pick(_LIMITS)))
    b.release_vcc()
    masks.leave_with_scc(b)
    regions.early_terminator(b)
    # The codes from 17 on leave open what NaN gives.
    ignores_nan = limit in _LIMITS and b.choices.chance(0.1)
    code = b.choices.between(17, 22) if ignores_nan else b.choices.between(1, 14)
    b.emit("SI_KILL_F32_COND_IMM_TERMINATOR", value, limit, code)
    b.whole_quads = False
    b.start_block()


def init_exec(b: Builder) -> None:
    """Put one SI_INIT_EXEC* in the entry block of a finished program: at the top, or anywhere."""
    entry = b.layout[0].instrs
    if b.context.loops:
        return  # The entry block runs more than once.
    first, shape = 0, b.choices.below(5)
    if shape >= 3:
        count, first = _lane_count(b)
        instr = instruction("SI_INIT_EXEC_FROM_INPUT", count, b.choices.pick((0, 8, 16)))
    elif shape == 2 and "init-whole-wave" in b.features and b.spelling.has_init_whole_wave:
        launched = b.fresh(Kind.MASK)
        instr = instruction("SI_INIT_WHOLE_WAVE", written(launched))
        b.block.instrs[-1].operands.append(launched.with_flags(IMPLICIT))  # The return reads it.
    else:
        instr = instruction("SI_INIT_EXEC", b.choices.pick((-1, 15, 1, 0x3C5A96F1, -16)))
    last, own = first, {"$exec", "$exec_lo", *(reg.name for reg in instr.regs())}
    while "late-init-exec" in b.features and not _ends_straight_code(entry, last, own):
        last += 1
    entry.insert(b.choices.between(first, last), instr)


def _lane_count(b: Builder) -> tuple[Reg, int]:
    """A live-in SGPR, or a copy that the program may use as well; and the first place behind it."""
    entry = b.layout[0].instrs
    if b.sometimes("physical-operands", 0.6):
        return flow.ENTRY_COUNT, 0
    if (copy := b.inputs.get("$sgpr0")) and b.choices.chance(0.5):
        entry.remove(copy)
    else:
        copy = Instr("COPY", [written(b.register("sgpr_32")), flow.ENTRY_COUNT])
    entry.insert(0, copy)
    return Reg(copy.reg(0).name), 1


def _ends_straight_code(instrs: list[Instr], index: int, unwritten: set[str]) -> bool:
    if index == len(instrs):
        return True
    instr = instrs[index]
    if opcode(instr.opcode).is_terminator or instr.opcode == "BUNDLE":
        return True
    return any(reg.name in unwritten for reg in instr.defs())


STATEMENTS: Final = (
    Statement(2, kill, Reach.BRANCHING, "kills"),
    Statement(1.5, float_kill, Reach.BRANCHING, "float-kills"),
    Statement(2, demote, Reach.STRAIGHT, "demotes"),
)
