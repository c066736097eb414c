"""Scalar integer arithmetic and compares. One unknown bit makes a wave's whole result unknown."""

from __future__ import annotations

import operator
from collections.abc import Callable
from re import Match
from typing import Final, NamedTuple

from oracle.sim import packed
from oracle.sim.cells import Cell
from oracle.sim.decoder import Decoder, handles, split
from oracle.sim.machine import SCC, Machine, Op
from oracle.sim.packed import SLOT, WORD
from pylower.mir.model import Instr, Reg


def _signed(value: int, bits: int = 32) -> int:
    sign = 1 << bits - 1
    return (value & 2 * sign - 1 ^ sign) - sign


def _extract(value: int, control: int, bits: int, signed: bool) -> int:
    offset, width = control & bits - 1, control >> 16 & 127
    if signed:
        return _signed(_signed(value, bits) >> offset, width) if width else 0
    return value >> offset & (1 << width) - 1


def _nonzero(result: int, a: int, b: int) -> bool:
    return result != 0


def _carry(result: int, a: int, b: int) -> bool:
    return not 0 <= result <= WORD


def _overflow(result: int, a: int, b: int) -> bool:
    return result != _signed(result)


def _chose_first(result: int, a: int, b: int) -> bool:
    return result & WORD == a != b


def _nonzero_word(result: int, a: int, b: int) -> bool:
    return result & WORD != 0


def _nonzero_pair(result: int, a: int, b: int) -> bool:
    return result & SLOT != 0


class _Operation(NamedTuple):
    compute: Callable[..., int]
    scc: Callable[[int, int, int], bool] | None = None
    """From the result before it is cut to size, and the first and last source."""
    sources: tuple[int, ...] = (32, 32)
    """The width of each. A width of 1 is SCC."""


_OPERATIONS: Final = {
    "ADD_U32": _Operation(operator.add, _carry),
    "SUB_U32": _Operation(operator.sub, _carry),
    "ADDC_U32": _Operation(lambda a, b, c: a + b + c, _carry, (32, 32, 1)),
    "SUBB_U32": _Operation(lambda a, b, c: a - b - c, _carry, (32, 32, 1)),
    "ADD_I32": _Operation(lambda a, b: _signed(a) + _signed(b), _overflow),
    "SUB_I32": _Operation(lambda a, b: _signed(a) - _signed(b), _overflow),
    "ADDK_I32": _Operation(lambda a, b: _signed(a) + _signed(b, 16), _overflow),
    "ADD_U64": _Operation(operator.add, None, (64, 64)),
    "SUB_U64": _Operation(operator.sub, None, (64, 64)),
    "ADD_U64_PSEUDO": _Operation(operator.add, _nonzero, (64, 64)),
    "SUB_U64_PSEUDO": _Operation(operator.sub, _nonzero, (64, 64)),
    "MUL_I32": _Operation(operator.mul),
    "MULK_I32": _Operation(lambda a, b: a * _signed(b, 16)),
    "MUL_HI_U32": _Operation(lambda a, b: a * b >> 32),
    "MUL_HI_I32": _Operation(lambda a, b: _signed(a) * _signed(b) >> 32),
    "MIN_U32": _Operation(min, _chose_first),
    "MAX_U32": _Operation(max, _chose_first),
    "MIN_I32": _Operation(lambda a, b: min(_signed(a), _signed(b)), _chose_first),
    "MAX_I32": _Operation(lambda a, b: max(_signed(a), _signed(b)), _chose_first),
    "ABS_I32": _Operation(lambda a: abs(_signed(a)), _nonzero, (32,)),
    "LSHL_B32": _Operation(lambda a, b: a << (b & 31), _nonzero_word),
    "LSHR_B32": _Operation(lambda a, b: a >> (b & 31), _nonzero),
    "ASHR_I32": _Operation(lambda a, b: _signed(a) >> (b & 31), _nonzero),
    "LSHL_B64": _Operation(lambda a, b: a << (b & 63), _nonzero_pair, (64, 32)),
    "LSHR_B64": _Operation(lambda a, b: a >> (b & 63), _nonzero, (64, 32)),
    "ASHR_I64": _Operation(lambda a, b: _signed(a, 64) >> (b & 63), _nonzero, (64, 32)),
    **{
        f"LSHL{n}_ADD_U32": _Operation(lambda a, b, n=n: (a << n) + b, _carry) for n in (1, 2, 3, 4)
    },
    "BFE_U32": _Operation(lambda a, b: _extract(a, b, 32, False), _nonzero),
    "BFE_I32": _Operation(lambda a, b: _extract(a, b, 32, True), _nonzero),
    "BFE_U64": _Operation(lambda a, b: _extract(a, b, 64, False), _nonzero, (64, 32)),
    "BFE_I64": _Operation(lambda a, b: _extract(a, b, 64, True), _nonzero, (64, 32)),
    "BFM_B32": _Operation(lambda a, b: (1 << (a & 31)) - 1 << (b & 31)),
    "BFM_B64": _Operation(lambda a, b: (1 << (a & 63)) - 1 << (b & 63)),
    "BREV_B32": _Operation(lambda a: int(f"{a:032b}"[::-1], 2), None, (32,)),
    "BCNT1_I32_B32": _Operation(int.bit_count, _nonzero, (32,)),
    "BCNT1_I32_B64": _Operation(int.bit_count, _nonzero, (64,)),
    "BCNT0_I32_B32": _Operation(lambda a: 32 - a.bit_count(), _nonzero, (32,)),
    "BCNT0_I32_B64": _Operation(lambda a: 64 - a.bit_count(), _nonzero, (64,)),
    "FF1_I32_B32": _Operation(packed.lowest_bit, None, (32,)),
    "FF1_I32_B64": _Operation(packed.lowest_bit, None, (64,)),
    "FLBIT_I32_B32": _Operation(lambda a: 32 - a.bit_length() if a else -1, None, (32,)),
    "FLBIT_I32_B64": _Operation(lambda a: 64 - a.bit_length() if a else -1, None, (64,)),
    "BITSET0_B32": _Operation(lambda bit, a: a & ~(1 << (bit & 31))),
    "BITSET1_B32": _Operation(lambda bit, a: a | 1 << (bit & 31)),
    "BITSET0_B64": _Operation(lambda bit, a: a & ~(1 << (bit & 63)), None, (32, 64)),
    "BITSET1_B64": _Operation(lambda bit, a: a | 1 << (bit & 63), None, (32, 64)),
    "SEXT_I32_I8": _Operation(lambda a: _signed(a, 8), None, (32,)),
    "SEXT_I32_I16": _Operation(lambda a: _signed(a, 16), None, (32,)),
    "PACK_LL_B32_B16": _Operation(lambda a, b: a & 0xFFFF | b << 16),
}

_RELATIONS: Final = {
    "EQ": operator.eq,
    "LG": operator.ne,
    "GT": operator.gt,
    "GE": operator.ge,
    "LT": operator.lt,
    "LE": operator.le,
}


def read_all(m: Machine, sources: list[Cell]) -> tuple[tuple[int, ...], int]:
    """Each source's bits, and 1 in the waves where any is unknown."""
    values, unknown = [], 0
    for source in sources:
        bits, source_unknown = source.scalar(m)
        values.append(bits)
        unknown |= source_unknown
    return tuple(values), unknown and packed.nonzero(unknown)


def _in_each_wave(setting: tuple[str, int, tuple[int, ...]]) -> tuple[int, int]:
    """An operation's result, cut to `limit`, and its SCC."""
    name, limit, sources = setting
    compute, scc, _ = _OPERATIONS[name]
    values = [*map(packed.unpack, sources)]
    results = [*map(compute, *values)]
    flags = packed.pack(map(scc, results, values[0], values[-1])) if scc else 0
    return packed.pack([value & limit for value in results]), flags


@handles(f"S_({'|'.join(_OPERATIONS)})", plain=True)
def _arithmetic(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    _, scc, widths = _OPERATIONS[name := match[1]]
    (result,), operands = split(instr)
    inputs = [*operands, Reg(SCC)][: len(widths)]
    sources = [d.scalar(op, bits) for op, bits in zip(inputs, widths, strict=True)]
    bits = 64 if len(d.words(result)) > 1 else 32
    to, limit = d.scalar(result, bits), (1 << bits) - 1

    def run(m: Machine) -> None:
        values, unknown = read_all(m, sources)
        value, flags = m.results.of(_in_each_wave, (name, limit, values))
        to.put_scalar(m, value, unknown * limit)
        if scc:
            m.put_scc(flags, unknown)

    return run


@handles(r"S_(?:(ADD|SUB)_CO|U(ADD|SUB)O)_PSEUDO", plain=True)
def _with_carry_mask(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    """The carries are uniform booleans: lane masks of all ones or all zeros."""
    (result, carry_out), operands = split(instr)
    to, carry, sign = d.word(result), d.mask(carry_out), 1 if "ADD" in match[0] else -1
    sources = [*map(d.word, operands[:2]), d.mask(operands[2] if match[1] else 0)]

    def run(m: Machine) -> None:
        values, unknown = read_all(m, sources)
        totals = [
            a + sign * (b + bool(c)) for a, b, c in zip(*map(packed.unpack, values), strict=True)
        ]
        carries = packed.pack(not 0 <= total <= WORD for total in totals)
        to.put_scalar(m, packed.pack(total & WORD for total in totals), unknown * WORD)
        carry.put_scalar(m, carries * SLOT & m.waves.lanes, unknown * SLOT & m.waves.lanes)
        m.clobber_scc()

    return run


def _where(setting: tuple[Callable[[int, int], bool], tuple[int, ...]]) -> int:
    test, sources = setting
    return packed.pack(map(test, *map(packed.unpack, sources)))


def _set_scc(test: Callable[[int, int], bool], sources: list[Cell]) -> Op:
    def run(m: Machine) -> None:
        values, unknown = read_all(m, sources)
        m.put_scc(m.results.of(_where, (test, values)), unknown)

    return run


@handles(r"S_CMP(K?)_(EQ|LG|GT|GE|LT|LE)_([IU])(32|64)", plain=True)
def _compare(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    relation, is_signed, bits = _RELATIONS[match[2]], match[3] == "I", int(match[4])
    a, b = instr.operands[:2]
    if match[1] and type(b) is int:
        b = _signed(b, 16) if is_signed else b & 0xFFFF
    sources = [d.scalar(a, bits), d.scalar(b, bits)]
    if b == 0 and match[2] in ("EQ", "LG"):
        return _compare_with_zero(sources[0], match[2] == "EQ")
    if is_signed:
        sign = 1 << bits - 1
        return _set_scc(lambda x, y: relation(x ^ sign, y ^ sign), sources)
    return _set_scc(relation, sources)


def _compare_with_zero(source: Cell, equal: bool) -> Op:
    """One known bit that is set decides it, as when a mask with unknown bits is tested."""

    def run(m: Machine) -> None:
        m.put_scc(*source.scalar(m))
        if equal:
            bits, unknown = m.scc()
            m.put_scc(bits ^ packed.ONES, unknown)

    return run


@handles(r"S_BITCMP([01])_B(32|64)", plain=True)
def _bit_compare(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    wanted, bits = int(match[1]), int(match[2])
    sources = [d.scalar(instr.operands[0], bits), d.word(instr.operands[1])]
    return _set_scc(lambda value, bit: value >> bit % bits & 1 == wanted, sources)
