"""Lane masks that a function with helper lanes uses as data.

Whether helper lanes are on when such a mask is made is si-wqm's choice, so their bits in it are
unknown. Masks that only steer lanes are left alone.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from typing import Final

from oracle.sim import packed
from oracle.sim.decoder import Decoder
from oracle.sim.handlers.moves import forget_lanes
from oracle.sim.logic import OPERATIONS
from oracle.sim.machine import SCC, Machine, Op
from pylower.mir.model import DEAD, Instr, Reg
from pylower.mir.opcodes import CONTROL_FLOW_PSEUDOS, KILLS, is_debug
from pylower.mir.registers import Bank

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


def _sources(instr: Instr) -> list[str]:
    return [
        op.name for op in instr.operands if type(op) is Reg and not (op.is_def or op.is_implicit)
    ]


def _used_as_data(d: Decoder) -> set[str]:
    made_from: dict[str, list[str]] = defaultdict(list)
    todo: list[str] = []
    for instr in d.fn.instrs():
        if _is_algebra(d, instr):
            name = instr.reg(0).name
            made_from[name] += _sources(instr)
            is_vote = instr.opcode.startswith("S_WQM")  # it spreads a helper's bit to live lanes
            if not name.startswith("$exec") and (is_vote or not name.startswith(("%", "$vcc"))):
                todo.append(name)
        elif instr.opcode not in _STEERS and not is_debug(instr.opcode):
            names = [
                op.name
                for op in instr.operands
                if type(op) is Reg and op.is_virtual and not op.is_def
            ]
            steers = instr.opcode.startswith(_TAKES_MASK) and "e64" in instr.opcode
            todo += names[:-1] if steers else names
    data: set[str] = set()
    while todo:
        if (name := todo.pop()) not in data and not name.startswith("$exec"):
            data.add(name)
            todo += made_from.get(name, ())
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
        m.put_scc_nonzero(bits, unknown | bits & m.covered & ~m.live)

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
        elif "SAVEEXEC" in instr.opcode or not _EXEC.isdisjoint(_sources(instr)):
            if first.name in data or not _is_algebra(d, instr):
                result[instr] = _blur(d, instr)
            elif "SAVEEXEC" not in instr.opcode and any(
                reg.name == SCC and not reg.flags & DEAD for reg in instr.defs()
            ):
                result[instr] = _blur_scc(d, instr)
    return result
