"""The reference meaning of the control-flow pseudos, and the conditions of branches.

The handlers change EXEC and the masks. `oracle.sim.program` places the jumps.
"""

from __future__ import annotations

from collections.abc import Callable
from re import Match
from typing import Final

from oracle.sim import logic, packed
from oracle.sim.decoder import Decoder, handles
from oracle.sim.machine import Machine, Op
from oracle.sim.packed import ALL, SLOT
from pylower.mir.model import UNDEF, Instr

Condition = Callable[[Machine], int]
"""Gives the set of waves that take a branch."""

_COIN: Final = packed.junk_scalar("coin")[0] & packed.ONES
"""Decides a branch that says itself that either way will do. No pass touches such a branch."""


@handles("SI_IF", plain=True)
def _if(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    saved, condition = d.mask(instr.reg(0)), d.mask(instr.operands[1])

    def run(m: Machine) -> None:
        taken, unknown = logic.both(condition.scalar(m), (m.exec, 0))
        saved.put_scalar(m, m.exec ^ taken, unknown)
        m.put_exec(taken, unknown)
        m.clobber_scc()

    return run


@handles("SI_INIT_WHOLE_WAVE")
def _init_whole_wave(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """All lanes are on from the entry. The result says which of them the wave came with."""
    launched = d.mask(instr.reg(0))
    return lambda m: launched.put_scalar(m, m.waves.entry_exec, 0)


def _then_lanes(d: Decoder) -> str:
    return f"then {d.block}"


def rejoin_for_else(d: Decoder, instr: Instr) -> Op:
    """What SI_ELSE does on entry to its block: both sides' lanes run the code before it."""
    waiting, hidden = d.mask(instr.reg(1)), _then_lanes(d)

    def run(m: Machine) -> None:
        m.put(hidden, m.exec, 0)
        m.put_exec(*logic.either((m.exec, 0), waiting.scalar(m)))

    return run


@handles("SI_ELSE")
def _else(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    saved, hidden = d.mask(instr.reg(0)), _then_lanes(d)

    def run(m: Machine) -> None:
        done = m.scalars[hidden][0] & m.exec
        saved.put_scalar(m, done, 0)
        m.put_exec(m.exec ^ done)
        m.clobber_scc()

    return run


@handles("SI_IF_BREAK", plain=True)
def _if_break(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    to = d.mask(instr.reg(0))
    condition, broken = d.mask(instr.operands[1]), d.mask(instr.operands[2])

    def run(m: Machine) -> None:
        leaving = logic.both(condition.scalar(m), (m.exec, 0))
        bits, unknown = logic.either(broken.scalar(m), leaving)
        to.put_scalar(m, bits, unknown)
        m.clobber_scc()

    return run


@handles("SI_LOOP|SI_END_CF", plain=True)
def _loop_or_end(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    mask = d.mask(instr.operands[0])
    operation = logic.OPERATIONS["ANDN2" if match[0] == "SI_LOOP" else "OR"]

    def run(m: Machine) -> None:
        bits, unknown = operation((m.exec, 0), mask.scalar(m), ALL)
        m.put_exec(bits, unknown)
        m.clobber_scc()

    return run


def always(m: Machine) -> int:
    return ALL


def _any_lane_on(m: Machine) -> int:
    return packed.waves_with(m.exec)


def _no_lane_on(m: Machine) -> int:
    return ALL ^ packed.waves_with(m.exec)


def _coin(m: Machine) -> int:
    return _COIN * SLOT


def _scc_set(m: Machine) -> int:
    bits, unknown = m.scc()
    m.branch_on(unknown)
    return bits * SLOT


def _vcc_set(d: Decoder) -> Condition:
    vcc, helpers_vary = d.vcc, d.meaning.filtered and d.meaning.wide

    def condition(m: Machine) -> int:
        bits, unknown = vcc.scalar(m)
        if helpers_vary:  # a vote that only helper lanes carry has no fixed answer
            unknown |= bits & m.on & ~m.live & packed.waves_with(m.on & m.live)
        if unknown:
            m.branch_on(unknown & ~packed.waves_with(bits & ~unknown))
        return packed.waves_with(bits)

    return condition


_CONDITIONS: Final[dict[str, Condition]] = {
    "S_BRANCH": always,
    "S_CBRANCH_EXECZ": _no_lane_on,
    "SI_IF": _no_lane_on,
    "SI_ELSE": _no_lane_on,
    "SI_MASK_BRANCH": _no_lane_on,
    "S_CBRANCH_EXECNZ": _any_lane_on,
    "SI_LOOP": _any_lane_on,
    "SI_WATERFALL_LOOP": _any_lane_on,
    "SI_BR_UNDEF": _coin,
}
BRANCHES: Final = frozenset(_CONDITIONS) | {
    f"S_CBRANCH_{test}" for test in ("SCC0", "SCC1", "VCCZ", "VCCNZ")
}


def condition_of(d: Decoder, instr: Instr) -> Condition:
    """When one of `BRANCHES` jumps."""
    if instr.opcode in _CONDITIONS:
        return _CONDITIONS[instr.opcode]
    if any(reg.flags & UNDEF for reg in instr.uses()):
        return _coin
    is_set = _scc_set if "SCC" in instr.opcode else _vcc_set(d)
    return is_set if instr.opcode.endswith(("1", "NZ")) else lambda m: ~is_set(m)
