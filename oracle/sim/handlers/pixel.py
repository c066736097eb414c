"""Kills, demotes, the live mask, and the instructions that need a pixel's neighbours."""

from __future__ import annotations

from operator import call
from re import Match
from typing import Final

import numpy as np

from oracle.sim import packed
from oracle.sim.decoder import Decoder, handles, split
from oracle.sim.errors import UnsupportedError
from oracle.sim.handlers import moves, uninterpreted
from oracle.sim.handlers.compares import PREDICATES
from oracle.sim.machine import Machine, Op
from oracle.sim.meaning import has_implicit_derivatives
from oracle.sim.packed import ALL, SLOT, Array, Vector
from pylower.isa.registers import Bank
from pylower.mir.model import UNDEF, Instr

# By LLVM's condition code. 17 to 22 do not care about NaN.
_KILL_CONDITIONS: Final = dict(
    enumerate("F EQ GT GE LT LE LG O U NLG NLE NLT NGE NGT NEQ TRU F EQ GT GE LT LE LG".split())
)
_QUAD_WEIGHTS: Final = np.array([3, 0x10005, 0x2000B, 0x3001D], np.uint32)


def _leave_live(m: Machine, victims: int, unknown: int, *, stay_as_helpers: bool) -> None:
    """Take active lanes out of `Live`. A wave ends when it has no live lane."""
    m.branch_on(unknown & m.on & (m.live if stay_as_helpers else ALL))
    victims &= m.on
    m.live &= ~victims
    m.demoted |= victims
    m.put_exec(m.exec & (packed.quads(m.live) if stay_as_helpers else ~victims))
    emptied = m.group & ~packed.waves_with(m.live)
    m.emptied |= emptied
    m.end(emptied)


@handles("SI_KILL_I1_(TERMINATOR|PSEUDO)|SI_DEMOTE_I1")
def _kill(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    condition, flip = d.mask(instr.operands[0]), 0 if instr.operands[1] else ALL
    stay = match[0] == "SI_DEMOTE_I1" and d.meaning.wide

    def run(m: Machine) -> None:
        bits, unknown = condition.scalar(m)
        _leave_live(m, bits ^ flip, unknown, stay_as_helpers=stay)

    return moves.with_scc_clobber(instr, run)


@handles("SI_KILL_F32_COND_IMM_(TERMINATOR|PSEUDO)")
def _kill_unless(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    value, bound, code = instr.operands[:3]
    if type(code) is not int or code not in _KILL_CONDITIONS:
        raise UnsupportedError(f"no handler for {instr.opcode} with condition code {code}")
    first, second, survives = d.word(value), d.word(bound), PREDICATES[_KILL_CONDITIONS[code]]
    vcc = d.vcc

    def run(m: Machine) -> None:
        (a, a_unknown), (b, b_unknown) = first.vector(m), second.vector(m)
        a, b = a.view(np.float32), b.view(np.float32)
        unknown = a_unknown | b_unknown
        if code > 16:
            unknown |= packed.to_mask(PREDICATES["U"](a, b))
        vcc.put_scalar(m, packed.junk_scalar("$vcc")[0] & d.lanes, d.lanes)
        _leave_live(m, ~packed.to_mask(survives(a, b)), unknown, stay_as_helpers=False)

    return moves.with_scc_clobber(instr, run)


@handles("SI_LIVE_MASK|SI_PS_LIVE")
def _live_mask(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    to, sees_demotes = d.mask(instr.reg(0)), match[0] == "SI_LIVE_MASK"

    def run(m: Machine) -> None:
        unknown = ~m.on if sees_demotes else ~m.on | m.demoted
        to.put_scalar(m, m.live, unknown & m.waves.lanes)

    return run


@handles("SI_EARLY_TERMINATE_SCC0")
def _early_terminate(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    def run(m: Machine) -> None:
        bits, unknown = m.scc()
        m.branch_on(unknown)
        m.end(~(bits * SLOT))

    return run


@handles("V_SET_INACTIVE_B(32|64)")
def _set_inactive(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """Up to LLVM 19 it writes all lanes itself. Later it selects by a mask, under EXEC."""
    (result,), operands = split(instr)
    to, parts = d.words(result), moves.choices(d, result, operands)
    by_mask = len(operands) > 2 and d.meaning.literal
    mask = d.mask(instr.reg(5).with_flags(remove=UNDEF)) if by_mask else None

    def select(m: Machine) -> None:
        for word, yes, no in parts:
            moves.select_lanes(m, word, mask.scalar(m) if mask else (m.exec, 0), yes, no)

    write = select if by_mask else moves.in_lanes(select, moves.every_lane)
    is_consumed, filtered = d.in_whole_wave or d.meaning.literal, d.meaning.filtered

    def run(m: Machine) -> None:
        write(m)
        if not is_consumed:  # si-wqm makes it a copy
            moves.forget_lanes(m, to, m.group & ~m.on)
        elif filtered and d.meaning.wide:
            moves.forget_lanes(m, to, m.group & m.covered & ~packed.quads(m.live))

    return moves.with_scc_clobber(instr, run)


def _with_neighbours(words: Array) -> Array:
    digests: Array = (packed.mix(words).reshape(-1, 4) @ _QUAD_WEIGHTS).repeat(4)
    return digests + words


def _whole_quad(read: uninterpreted.Reader, literal: bool) -> uninterpreted.Reader:
    """Gives each lane a digest of its quad's four values."""

    def read_quad(m: Machine) -> Vector:
        words, unknown = read(m)
        digests = m.results.of(call, _with_neighbours, words)
        return digests, packed.quads(unknown if literal else unknown | ALL ^ m.on)

    return read_quad


@handles(r"IMAGE_(SAMPLE|GATHER4|GET_LOD)\w*")
def _sample(d: Decoder, instr: Instr, _: Match[str]) -> Op | None:
    """After si-wqm a sample reads its quad whatever EXEC is; before, all four must be on."""
    if not has_implicit_derivatives(instr.opcode):
        return None
    sources = [reg for reg in uninterpreted.sources_of(instr) if not reg.is_implicit]
    readers = uninterpreted.readers_of(d, instr, sources)
    read = _whole_quad(lambda m: uninterpreted.combine(m, readers), d.meaning.literal)
    write = uninterpreted.lane_results(d, instr, uninterpreted.results_of(instr))
    return lambda m: write(m, *read(m))


@handles(r"V_INTERP_P(10|2)_\w+_inreg\w*")
def _interpolate(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """The first source is a parameter whose three values lie in the lanes of the quad."""
    parameter, *others = uninterpreted.sources_of(instr)
    readers = uninterpreted.readers_of(d, instr, others)
    if d.bank(parameter) is Bank.VECTOR:
        readers.append(_whole_quad(d.word(parameter).vector, literal=True))
    return uninterpreted.hashed_lanes(d, instr, uninterpreted.results_of(instr), readers)


@handles(r"L?DS_(PARAM|DIRECT)_LOAD")
def _load_parameter(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """It fills whole quads, for which si-wqm brackets it."""
    load = uninterpreted.hashed(d, instr, uninterpreted.sources_of(instr))
    return load if d.meaning.literal else moves.in_lanes(load, lambda m: packed.quads(m.on))
