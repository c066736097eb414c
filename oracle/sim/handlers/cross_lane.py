"""Instructions with which a lane reads another: DPP, swizzles, permutes and lane reads."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from operator import call
from re import Match
from typing import Final, NamedTuple

import numpy as np

from oracle.sim import cells, packed
from oracle.sim.cells import Cell, Lanes
from oracle.sim.decoder import Decoder, handles, split
from oracle.sim.errors import UnsupportedError
from oracle.sim.handlers import uninterpreted, vector_alu
from oracle.sim.machine import Machine, Op
from oracle.sim.packed import ALL, INDEX, LANE_ID, WORD, Array, Vector
from pylower.mir.model import Block, Instr, Operand, Reg

_LANE = INDEX & 63
_WAVE_BASE = INDEX & ~63
_ROUTES: Final = 64
"""How many patterns of lanes are kept."""


def _unsettled(d: Decoder) -> Callable[[Machine], int]:
    """Gives the lanes whose value or EXEC bit the output need not reproduce for a reader."""
    if not (d.meaning.filtered and d.meaning.wide) or d.in_whole_wave:
        return lambda m: 0
    if d.may_lack_helpers:
        return lambda m: m.covered & ~m.live
    return lambda m: m.covered & ~m.live & ~(m.on & packed.quads(m.live))


def _gather_mask(mask: int, origin: Array) -> int:
    return mask if mask in (0, ALL) else packed.to_mask(packed.to_bits(mask).take(origin))


def _only_in(lanes: int, words: Array) -> Array:
    result: Array = words & packed.selector(lanes)
    return result


def _fetcher(d: Decoder) -> Callable[[Machine, Cell, Array], tuple[Array, int, int]]:
    """Gives each lane the word at `origin`, what is unknown, and whose origin is active."""
    unsettled = _unsettled(d)

    def fetch(m: Machine, source: Cell, origin: Array) -> tuple[Array, int, int]:
        words, unknown = source.vector(m)
        once, unknown = m.results.of, unknown & m.on | unsettled(m)
        unknown = unknown and once(_gather_mask, unknown, origin)
        return once(call, np.ndarray.take, words, origin), unknown, once(_gather_mask, m.on, origin)

    return fetch


def _immediates(instr: Instr, operands: list[Operand]) -> list[int]:
    values = [op for op in operands if type(op) is int]
    if len(values) < len(operands):
        raise UnsupportedError(f"no handler for {instr.opcode} with these operands")
    return values


def _dpp_origins(control: int, size: int) -> Array | None:
    """The lane that each lane reads; -1 where it has none."""
    row, column, amount = _LANE & ~15, _LANE & 15, control & 15
    if control < 0x100:
        return np.asarray(_LANE & ~3 | control >> 2 * (_LANE & 3) & 3)
    by_group = {
        0x100: np.where(column + amount < 16, _LANE + amount, -1),
        0x110: np.where(column >= amount, _LANE - amount, -1),
        0x120: row | column - amount & 15,
        0x150: row | amount,
        0x160: _LANE ^ amount,
    }
    by_control = {
        0x130: np.where(size - 1 > _LANE, _LANE + 1, -1),
        0x134: (_LANE + 1) % size,
        0x138: _LANE - 1,
        0x13C: (_LANE - 1) % size,
        0x140: _LANE ^ 15,
        0x141: _LANE ^ 7,
        0x142: row - 1,
        0x143: np.where(_LANE >= 32, 31, -1),
    }
    return by_control.get(control, by_group.get(control & ~15))


class _Route(NamedTuple):
    origin: Array
    """The place that each lane reads, among the lanes of all waves."""
    has_origin: int


def _route(lanes: Array) -> _Route:
    return _Route(_WAVE_BASE + np.maximum(lanes, 0), packed.to_mask(lanes >= 0))


@lru_cache(maxsize=_ROUTES)
def _dpp_route(control: int, size: int) -> _Route | None:
    lanes = _dpp_origins(control, size)
    return None if lanes is None else _route(lanes)


@lru_cache(maxsize=_ROUTES)
def _dpp_written(rows: int, banks: int) -> int:
    return packed.to_mask(rows >> (_LANE >> 4) & banks >> (_LANE >> 2 & 3) & 1)


def _dpp_control(
    d: Decoder, instr: Instr, operands: list[Operand]
) -> tuple[_Route, int, bool, bool]:
    """Takes the controls off the operands: route, written lanes, bound_ctrl, fetch-inactive."""
    if "dpp8" in instr.opcode:
        selectors, fetch_inactive = _immediates(instr, operands[-2:])
        del operands[-2:]
        lanes = _LANE & ~7 | selectors >> 3 * (_LANE & 7) & 7
        return _route(lanes), ALL, True, fetch_inactive in (1, 0xEA)
    count = 5 if "_gfx1" in instr.opcode else 4
    control, rows, banks, bound, *fetch = _immediates(instr, operands[-count:])
    del operands[-count:]
    if (route := _dpp_route(control, d.size)) is None:
        raise UnsupportedError(f"no handler for {instr.opcode} with DPP control {control:#x}")
    return route, _dpp_written(rows, banks), bound != 0, any(fetch)


@handles(r"V_(?!CMPX)(\w+?)(?:_t16|_fake16)?(?:_e32|_e64)?_(?:dpp8?(?:_gfx1\d)?|DPP_PSEUDO)")
def _dpp(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    """The first source comes from another lane. A lane that gets none keeps the old value."""
    results, operands = split(instr)
    (origin, has_origin), written, zero_fills, fetches_inactive = _dpp_control(d, instr, operands)
    is_compare = match[1].startswith("CMP")
    to = () if is_compare else d.words(results[0])
    old = () if is_compare else d.words(operands.pop(0), len(to))
    moved = d.words(next((op for op in operands if type(op) is Reg), operands[0]), len(to))
    compute, fetch = _dpp_operation(d, instr, match[1], operands), _fetcher(d)

    def run(m: Machine) -> None:
        values, uncertain, valid = [], 0, has_origin
        for word in moved:
            words, unknown, origin_is_on = fetch(m, word, origin)
            if fetches_inactive:
                unknown |= _gather_mask(word.vector(m)[1], origin)
            else:
                valid &= origin_is_on
            uncertain |= unknown & has_origin & written
            if m.on & ~valid:
                words = m.results.of(_only_in, valid, words)
            values.append((words, unknown & has_origin))
        kept = [word.active(m) for word in old]
        compute(m, values)
        idle = m.on & ~(written if zero_fills else written & valid)
        for word, previous in zip(to, kept, strict=False):
            new, unknown = (
                m.results.overlay(idle, previous, word.active(m)) if idle else word.active(m)
            )
            word.put_vector(m, (new, unknown | uncertain))

    return run


def _dpp_operation(
    d: Decoder, instr: Instr, name: str, operands: list[Operand]
) -> Callable[[Machine, list[Vector]], None]:
    """Writes the results of a DPP instruction, given the words of its first source."""
    arity, compute = vector_alu.OPERATIONS.get(name, (0, None))
    plain = vector_alu.plain_sources(operands, arity) if compute else None
    if name in ("MOV_B32", "MOV_B64"):
        to = d.words(instr.reg(0))

        def move(m: Machine, values: list[Vector]) -> None:
            for word, value in zip(to, values, strict=False):
                word.put_vector(m, value)

        return move
    if compute and plain:
        result, others = d.word(instr.reg(0)), [d.word(op) for op in plain[1:]]

        def calculate(m: Machine, values: list[Vector]) -> None:
            values = [values[0], *(word.active(m) for word in others)]
            unknown = 0
            for value in values:
                unknown |= value[1]
            words = m.results.of(vector_alu.as_words, compute, *[value[0] for value in values])
            result.put_vector(m, (words, unknown))

        return calculate
    sources = [op for op in operands if type(op) is Reg][1:]
    sources += [reg for reg in uninterpreted.sources_of(instr) if reg.is_implicit]
    readers = uninterpreted.readers_of(d, instr, sources)
    write = uninterpreted.lane_results(d, instr, uninterpreted.results_of(instr))
    return lambda m, values: write(m, *uninterpreted.combine(m, readers, values))


def _pull(d: Decoder, to: Operand, source: Operand, places: Callable[[Machine], Vector]) -> Op:
    """Each lane reads the lane that `places` names, and gets zero if that one is off."""
    result, value, fetch = d.word(to), d.word(source), _fetcher(d)

    def run(m: Machine) -> None:
        origins, origin_unknown = places(m)
        words, unknown, origin_is_on = fetch(m, value, origins)
        words = m.results.of(_only_in, origin_is_on, words)
        result.put_vector(m, (words, unknown | origin_unknown))

    return run


@lru_cache(maxsize=_ROUTES)
def _swizzled(pattern: int, rotates: bool) -> Array:
    if rotates:
        amount, fixed = pattern >> 5 & 31, pattern & 31 | 32
        lanes = _LANE & fixed | _LANE + (-amount if pattern & 0x400 else amount) & 63 & ~fixed
    elif pattern & 0x8000:
        lanes = _LANE & ~3 | pattern >> 2 * (_LANE & 3) & 3
    else:
        lanes = (_LANE & (pattern & 31 | 32) | pattern >> 5 & 31) ^ pattern >> 10 & 31
    return np.asarray(_WAVE_BASE + lanes)


@handles("DS_SWIZZLE_B32")
def _swizzle(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    pattern = _immediates(instr, instr.operands[2:3])[0] & 0xFFFF
    if pattern >= 0xE000 and d.fn.target.generation >= 90:
        raise UnsupportedError("no handler for DS_SWIZZLE_B32 in FFT mode")
    places = _swizzled(pattern, pattern >= 0xC000 and d.fn.target.generation >= 90)
    return _pull(d, instr.operands[0], instr.operands[1], lambda m: (places, 0))


def _addressed_places(d: Decoder, instr: Instr) -> Callable[[Machine], Vector]:
    """From gfx10 on, a permute stays within each half of the wave."""
    address, offset = d.word(instr.operands[1]), _immediates(instr, instr.operands[3:4])[0]
    reach = 31 if d.fn.target.generation >= 100 else 63

    def places(m: Machine) -> Vector:
        words, unknown = address.vector(m)
        return INDEX & ~reach | words.astype(np.int64) + offset >> 2 & reach, unknown

    return places


@handles("DS_BPERMUTE_B32")
def _backward_permute(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    return _pull(d, instr.operands[0], instr.operands[2], _addressed_places(d, instr))


@handles("DS_PERMUTE_B32")
def _forward_permute(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    to, source = d.word(instr.reg(0)), d.word(instr.operands[2])
    places, unsettled = _addressed_places(d, instr), _unsettled(d)

    def run(m: Machine) -> None:
        (targets, unknown), (words, words_unknown) = places(m), source.vector(m)
        senders = np.flatnonzero(packed.to_bits(m.on))
        result = np.zeros_like(words)
        result[targets[senders]] = words[senders]
        to.put_vector(
            m, (result, packed.waves_with((unknown | words_unknown) & m.on | unsettled(m)))
        )

    return run


@handles(r"V_PERMLANE(X?)16(_VAR)?_B32(?:_e64)?")
def _permute_rows(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    (result,), operands = split(instr)
    fetches_inactive, zero_fills = (op != 0 for op in operands[0:3:2])
    to, source, fetch = d.word(result), d.word(operands[1]), _fetcher(d)
    low, old = d.word(operands[3]), d.word(operands[4 if match[2] else 6])
    high = None if match[2] else d.word(operands[5])
    row = INDEX & ~15 ^ (16 if match[1] else 0)

    def run(m: Machine) -> None:
        picks, pick_unknown = low.vector(m)
        if high:
            upper, upper_unknown = high.vector(m)
            picks = np.where(LANE_ID & 8, upper, picks) >> 4 * (LANE_ID & 7)
            pick_unknown |= upper_unknown
        origin = row | picks & 15
        words, unknown, valid = fetch(m, source, origin)
        if fetches_inactive:
            unknown, valid = unknown | _gather_mask(source.vector(m)[1], origin), ALL
        other, other_unknown = (Cell() if zero_fills else old).vector(m)
        unknown |= pick_unknown | other_unknown & ~valid
        to.put_vector(m, (packed.blend(valid, words, other), unknown))

    return run


@handles("V_PERMLANE64_B32")
def _swap_halves(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    to, source, unsettled = d.word(instr.reg(0)), d.word(instr.operands[1]), _unsettled(d)
    origin = INDEX ^ (32 if d.size == 64 else 0)

    def run(m: Machine) -> None:
        words, unknown = source.vector(m)
        to.put_vector(m, (words.take(origin), _gather_mask(unknown | unsettled(m), origin)))

    return run


@handles(r"V_(MFMA|SMFMAC|WMMA|SWMMAC)_\w+|V_PERMLANE(16|32)_SWAP_B32\w*")
def _matrix(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """Each lane's result is a hash of the sources in all lanes, active or not."""
    readers = uninterpreted.readers_of(d, instr, uninterpreted.sources_of(instr))
    write, unsettled = uninterpreted.lane_results(d, instr, instr.defs()), _unsettled(d)

    def run(m: Machine) -> None:
        state, unknown = uninterpreted.combine(m, readers)
        rows = packed.mix(state).reshape(-1, 64)[:, : m.waves.size]
        unknown = packed.waves_with((unknown | unsettled(m)) & m.waves.lanes)
        write(m, rows.sum(axis=1, dtype=np.uint32).repeat(64) + LANE_ID, unknown)

    return run


@handles(r"WAVE_REDUCE_\w+")
def _reduce(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """A hash of the values in the active lanes."""
    to, unsettled = d.words(instr.reg(0)), _unsettled(d)
    readers = [word.vector for word in d.words(instr.operands[1])]

    def run(m: Machine) -> None:
        state, unknown = uninterpreted.combine(m, readers)
        sums = (packed.mix(state) & packed.selector(m.on)).reshape(-1, 64).sum(1, np.uint32)
        bits = packed.pack(m.waves.shape(sums.repeat(64))[::64].tolist())
        for word in to:
            word.put_scalar(m, bits, packed.nonzero((unknown | unsettled(m)) & m.on) * WORD)

    return run


def _lane_numbers(m: Machine, cell: Cell) -> tuple[list[int], int]:
    """The lane that a scalar names in each wave, and the waves where it is unknown."""
    bits, unknown = cell.scalar(m)
    lanes = [lane % m.waves.size for lane in packed.unpack(bits)]
    return lanes, unknown and packed.waves_with(unknown)


def starts_waterfall(block: Block) -> bool:
    """Whether it reads the first lane, and then narrows EXEC to the lanes that agree."""
    opcodes = [instr.opcode for instr in block.instrs]
    return "V_READFIRSTLANE_B32" in opcodes and any(
        "AND_SAVEEXEC" in opcode or "CMPX" in opcode for opcode in opcodes
    )


@handles("V_READFIRSTLANE_B32")
def _read_first_lane(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """A waterfall loop serves every lane, whichever comes first. Elsewhere the first matters."""
    to, source = d.word(instr.reg(0)), d.word(instr.operands[1])
    unsettled = _unsettled(d)
    is_waterfall = d.may_lack_helpers and starts_waterfall(d.fn.by_number()[d.block])

    def run(m: Machine) -> None:
        words, unknown = source.vector(m)
        unknown |= 0 if is_waterfall else unsettled(m)
        to.put_scalar(m, *cells.read_lanes((words, unknown), cells.first_lanes(m.on)))

    return run


@handles("V_READLANE_B32|SI_RESTORE_S32_FROM_VGPR")
def _read_lane(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    to, source, which = (d.word(op) for op in instr.operands[:3])
    unsettled = _unsettled(d)

    def run(m: Machine) -> None:
        lanes, lane_unknown = _lane_numbers(m, which)
        words, unknown = source.vector(m)
        bits, unknown = cells.read_lanes((words, unknown | unsettled(m) | lane_unknown), lanes)
        if m.spilled_unknown:
            keys = zip(range(0, packed.LANES, 64), lanes, packed.unpack(bits), strict=True)
            unknown |= packed.pack(m.spilled_unknown.get((a + b, c), 0) for a, b, c in keys)
        to.put_scalar(m, bits, unknown)

    return run


@handles("V_WRITELANE_B32|SI_SPILL_S32_TO_VGPR")
def _write_lane(d: Decoder, instr: Instr, _: Match[str]) -> Op | None:
    """A mask that is spilled to a lane keeps the record of which of its bits are unknown."""
    to, source, which, old = (d.word(op) for op in instr.operands[:4])
    if not isinstance(to, Lanes):
        return None

    def run(m: Machine) -> None:
        lanes, lane_unknown = _lane_numbers(m, which)
        bits, unknown = source.scalar(m)
        chosen = packed.pack(1 << lane for lane in lanes) & m.group
        lost = lane_unknown
        for wave, (value, gaps) in enumerate(
            zip(packed.unpack(bits), packed.unpack(unknown), strict=True)
        ):
            if not packed.of_wave(chosen, wave):
                continue
            if gaps == WORD:
                lost |= 1 << 64 * wave + lanes[wave]
            elif gaps or m.spilled_unknown:
                m.spilled_unknown[64 * wave + lanes[wave], value] = gaps
        words, old_unknown = old.vector(m)
        words = packed.blend(chosen, packed.broadcast(bits), words)
        to.put_lanes(m, m.group, (words, old_unknown & ~chosen | lost))

    return run
