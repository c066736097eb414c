"""Lane masks that a function with helper lanes uses as data.

Whether helper lanes are on when such a mask is made is si-wqm's choice, so their bits in it are
undefined. Masks that only steer lanes are left alone.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache
from typing import Final

from oracle.semantics.decoder import SCC, Decoder
from oracle.semantics.state import State, Step
from oracle.semantics.value import Value
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, KILLS, opcode
from pylower.mir.model import DEAD, Instr, Operand, Reg

_ALGEBRA: Final = re.compile(
    r"COPY|PHI|REG_SEQUENCE|WQM|S_(MOV|NOT|WQM|CSELECT|N?AND|X?N?OR|(AND|OR)N[12])(_SAVEEXEC)?_B\d+"
)
_STEERS: Final = CONTROL_FLOW_PSEUDOS | KILLS | {"SI_DEMOTE_I1"}
_EXEC: Final = frozenset({"$exec", "$exec_lo", "$exec_hi"})


@cache
def _may_be_algebra(name: str) -> bool:
    return bool(_ALGEBRA.fullmatch(opcode(name).operation))


@cache
def _takes_mask(name: str) -> bool:
    """Whether it is a vector instruction with a source of which each lane sees its own bit."""
    described = opcode(name)
    has_source = any(each.bits == 1 and not each.is_def for each in described.operands)
    return described.is_valu and (has_source or "$vcc" in described.implicit_uses)


def _is_algebra(d: Decoder, instr: Instr) -> bool:
    return _may_be_algebra(instr.opcode) and not d.is_vector(instr.reg(0))


def _is_vector_compare(instr: Instr) -> bool:
    return opcode(instr.opcode).is_valu and opcode(instr.opcode).is_compare


def _reads_exec(instr: Instr) -> bool:
    return opcode(instr.opcode).is_saveexec or any(
        type(op) is Reg and op.is_exec and not (op.is_def or op.is_implicit)
        for op in instr.operands
    )


def _used_as_data(d: Decoder) -> set[str]:
    made_from: dict[str, list[Operand]] = defaultdict(list)
    todo: list[str] = []
    consumed: set[Operand] = set()
    for instr in d.fn.instrs():
        if _is_algebra(d, instr):
            result = instr.reg(0)
            made_from[result.name] += instr.operands
            # A vote spreads a helper's bit to live lanes.
            is_vote = opcode(instr.opcode).operation in ("S_WQM_B32", "S_WQM_B64")
            if is_vote or not (result.is_virtual or result.name.startswith("$vcc")):
                todo.append(result.name)
        elif _takes_mask(instr.opcode):
            fields = zip(instr.operands, opcode(instr.opcode).operands, strict=False)
            consumed.update([op for op, info in fields if info.bits != 1])
        elif instr.opcode not in _STEERS and not opcode(instr.opcode).is_debug:
            consumed.update(instr.operands)
    todo += [op.name for op in consumed if type(op) is Reg and op.is_virtual and not op.is_def]
    data: set[str] = set()
    while todo:
        if (name := todo.pop()) not in data and name not in _EXEC:
            data.add(name)
            sources = made_from.get(name, ())
            todo += [op.name for op in sources if type(op) is Reg and not op.is_implicit]
    return data


def _undefine(d: Decoder, reg: Reg, bits: Callable[[State], Value], *, every_lane: bool) -> Step:
    width = d.width(reg)
    results = [d.operand(reg, width)] if width <= 64 else d.words(reg)

    def run(state: State) -> None:
        for result in results:
            lanes = state.active if result.per_lane and not every_lane else state.running
            result.write_lanes(state, result.read_all(state).with_undefined(bits(state)), lanes)

    return run


def _helpers(state: State) -> Value:
    return state.exec & ~state.get("live")


def _blur(d: Decoder, instr: Instr) -> Step:
    """Make undefined whatever the active helper lanes contributed to the first result."""
    reg = instr.reg(0)
    if d.width(reg) == d.size and (_is_vector_compare(instr) or _is_algebra(d, instr)):
        return _undefine(d, reg, _helpers, every_lane=False)
    return _undefine(d, reg, lambda state: _helpers(state).ne(0), every_lane=False)


def _blur_scc(d: Decoder, instr: Instr) -> Step:
    """SCC is undefined where helper lanes alone make the result nonzero."""
    result = d.mask(instr.reg(0))

    def run(state: State) -> None:
        mask = result.read(state)
        helpers = mask.frozen & state.covered & ~state.get("live")
        SCC.write(state, mask.with_undefined(helpers).ne(0))

    return run


def blurs(d: Decoder) -> dict[Instr, Step]:
    """What to run after each instruction that makes such a mask."""
    data = _used_as_data(d)
    result: dict[Instr, Step] = {}
    for instr in d.fn.instrs():
        first = instr.operands[0] if instr.operands else None
        if type(first) is not Reg or not first.is_def or instr.opcode in _STEERS:
            continue
        if first.name in data and _is_vector_compare(instr):
            result[instr] = _blur(d, instr)
        elif _reads_exec(instr):
            if first.name in data or not _is_algebra(d, instr):
                result[instr] = _blur(d, instr)
            elif not opcode(instr.opcode).is_saveexec and any(
                reg.name == "$scc" and not reg.flags & DEAD for reg in instr.defs()
            ):
                result[instr] = _blur_scc(d, instr)
    return result


def strict_selects(d: Decoder, strict: Collection[Instr]) -> dict[Instr, Step]:
    """What to run after each of these instructions that takes a bit of a saved EXEC.

    A SAVEEXEC cannot join a strict expression, so whether its result has a helper lane's bit is
    si-wqm's choice. But the select runs in that lane, and another lane may read what it chose.
    """
    if not (selects := [instr for instr in strict if _takes_mask(instr.opcode)]):
        return {}
    readers: dict[str, list[Instr]] = defaultdict(list)
    todo: list[str] = []
    for instr in d.fn.instrs():
        if opcode(instr.opcode).is_saveexec:
            todo.append(instr.reg(0).name)
        elif _is_algebra(d, instr):
            for reg in instr.uses():
                readers[reg.name].append(instr)
    saved: set[str] = set()
    while todo:
        if (name := todo.pop()) not in saved and name not in _EXEC:
            saved.add(name)
            todo += [instr.reg(0).name for instr in readers[name]]

    def not_live(state: State) -> Value:
        return (state.covered & ~state.get("live")).inverse_ballot()

    return {
        instr: _undefine(d, instr.reg(0), not_live, every_lane=True)
        for instr in selects
        if any(reg.name in saved for reg in instr.uses())
    }
