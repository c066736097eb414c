"""Lane masks that a function with helper lanes uses as data.

Whether helper lanes are on when such a mask is made is si-wqm's choice, so their bits in it are
unknown. Masks that only steer lanes are left alone.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import Final

from oracle.sim import packed
from oracle.sim.cells import Cell
from oracle.sim.decoder import Decoder
from oracle.sim.handlers.moves import forget_lanes
from oracle.sim.logic import OPERATIONS
from oracle.sim.machine import SCC, Machine, Op
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, KILLS
from pylower.isa.opcodes import opcode as describe
from pylower.isa.registers import Bank
from pylower.memo import memo
from pylower.mir.model import DEAD, Instr, Operand, Reg

_ALGEBRA: Final = re.compile(
    rf"COPY|PHI|REG_SEQUENCE|WQM|S_(MOV|NOT|WQM|CSELECT|{'|'.join(OPERATIONS)})(_SAVEEXEC)?_B(32|64)"
    "(_term)?"
)
_STEERS: Final = CONTROL_FLOW_PSEUDOS | KILLS | {"SI_DEMOTE_I1"}
_EXEC: Final = frozenset({"$exec", "$exec_lo", "$exec_hi"})
_TAKES_MASK: Final = ("V_CNDMASK", "V_ADDC", "V_SUBB")


@cache
def _may_be_algebra(opcode: str) -> bool:
    return bool(_ALGEBRA.fullmatch(opcode))


def _is_algebra(d: Decoder, instr: Instr) -> bool:
    return _may_be_algebra(instr.opcode) and d.bank(instr.reg(0)) is Bank.SCALAR


@memo
def _is_exec_source(op: Operand) -> bool:
    return type(op) is Reg and op.name in _EXEC and not (op.is_def or op.is_implicit)


def _used_as_data(d: Decoder) -> set[str]:
    made_from: dict[str, list[Operand]] = defaultdict(list)
    todo: list[str] = []
    consumed: set[Operand] = set()
    for instr in d.fn.instrs():
        opcode = instr.opcode
        if _may_be_algebra(opcode) and d.bank(result := instr.reg(0)) is Bank.SCALAR:
            name = result.name
            made_from[name] += instr.operands
            is_vote = "WQM_" in opcode  # it spreads a helper's bit to live lanes
            if is_vote or not (result.is_virtual or name.startswith("$vcc")):
                todo.append(name)
        elif "e64" in opcode and opcode.startswith(_TAKES_MASK):
            consumed.update([reg for reg in instr.uses() if reg.is_virtual][:-1])
        elif opcode not in _STEERS and not describe(opcode).is_debug:
            consumed.update(instr.operands)
    todo += [op.name for op in consumed if type(op) is Reg and op.is_virtual and not op.is_def]
    data: set[str] = set()
    while todo:
        if (name := todo.pop()) not in data and name not in _EXEC:
            data.add(name)
            for op in made_from.get(name, ()):
                if type(op) is Reg and not (op.is_def or op.is_implicit):
                    todo.append(op.name)
    return data


def _blur(d: Decoder, instr: Instr) -> Op:
    """Make unknown whatever the active helper lanes contributed to the first result."""
    reg = instr.reg(0)
    words, mask = d.words(reg), d.mask(reg)
    is_whole_mask = 32 * len(words) == d.size and (
        instr.opcode.startswith("V_CMP") or _is_algebra(d, instr)
    )

    def run(m: Machine) -> None:
        helpers = m.on & ~m.live
        if words[0].bank is Bank.VECTOR:
            forget_lanes(m, words, packed.waves_with(helpers) & m.on)
        elif is_whole_mask:
            bits, unknown = mask.scalar(m)
            mask.put_scalar(m, bits, unknown | helpers)
        else:
            for word in words:
                bits, unknown = word.scalar(m)
                word.put_scalar(m, bits, unknown | packed.waves_with(helpers) & packed.LOW)

    return run


def _blur_scc(d: Decoder, instr: Instr) -> Op:
    """SCC is unknown where helper lanes alone make the result nonzero."""
    mask = d.mask(instr.reg(0))

    def run(m: Machine) -> None:
        bits, unknown = mask.scalar(m)
        m.put_scc(bits, unknown | bits & m.covered & ~m.live)

    return run


def blurs(d: Decoder) -> dict[Instr, Op]:
    """What to run after each instruction that makes such a mask."""
    data = _used_as_data(d)
    result: dict[Instr, Op] = {}
    for instr in d.fn.instrs():
        first = instr.operands[0] if instr.operands else None
        if type(first) is not Reg or not first.is_def or instr.opcode in _STEERS:
            continue
        if first.name in data and instr.opcode.startswith("V_CMP"):
            result[instr] = _blur(d, instr)
        elif "SAVEEXEC" in instr.opcode or any(map(_is_exec_source, instr.operands)):
            if first.name in data or not _is_algebra(d, instr):
                result[instr] = _blur(d, instr)
            elif "SAVEEXEC" not in instr.opcode and any(
                reg.name == SCC and not reg.flags & DEAD for reg in instr.defs()
            ):
                result[instr] = _blur_scc(d, instr)
    return result


def strict_selects(d: Decoder, strict: Collection[Instr]) -> dict[Instr, Op]:
    """What to run after each of these instructions that takes a bit of a saved EXEC.

    A SAVEEXEC cannot join a strict expression, so whether its result has a helper lane's bit is
    si-wqm's choice. But the select runs in that lane, and another lane may read what it chose.
    """
    if not (selects := [instr for instr in strict if instr.opcode.startswith(_TAKES_MASK)]):
        return {}
    readers: dict[str, list[Instr]] = defaultdict(list)
    todo: list[str] = []
    for instr in d.fn.instrs():
        if "SAVEEXEC" in instr.opcode:
            todo.append(instr.reg(0).name)
        elif _is_algebra(d, instr):
            for reg in instr.uses():
                readers[reg.name].append(instr)
    saved: set[str] = set()
    while todo:
        if (name := todo.pop()) not in saved and name not in _EXEC:
            saved.add(name)
            todo += [instr.reg(0).name for instr in readers[name]]
    return {
        instr: _forget_helpers(d.words(instr.reg(0)))
        for instr in selects
        if any(reg.name in saved for reg in instr.uses())
    }


def _forget_helpers(words: Sequence[Cell]) -> Op:
    return lambda m: forget_lanes(m, words, m.group & m.covered & ~m.live)
