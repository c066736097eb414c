"""Vector integer arithmetic, and plain float sums and products. The rest is hashed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from re import Match
from typing import Final

import numpy as np

from oracle.sim import packed
from oracle.sim.cells import Cell
from oracle.sim.decoder import Decoder, handles, split
from oracle.sim.machine import Machine, Op
from oracle.sim.packed import LANE_ID, WORD, Array, Vector
from pylower.mir.model import Instr, Operand

Compute = Callable[..., Array]

_BELOW: Final = (np.uint64(1) << LANE_ID.astype(np.uint64)) - np.uint64(1)
_BELOW_LOW: Final = _BELOW.astype(np.uint32)
_BELOW_HIGH: Final = (_BELOW >> 32).astype(np.uint32)
_WORDS: Final = np.dtype(np.uint32)
_31: Final = packed.word(31)
_SDWA_FIELDS: Final = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))
"""Offset and width of each SDWA selector."""


def _signed(a: Array) -> Array:
    return a.view(np.int32)


def _extend(a: Array, bits: int) -> Array:
    """The low `bits` of each word, sign-extended to 64."""
    return (_signed(a << 32 - bits) >> 32 - bits).astype(np.int64)


def _wide(a: Array) -> Array:
    return a.astype(np.uint64)


def _float(a: Array) -> Array:
    return a.view(np.float32)


def _bit_length(a: Array) -> Array:
    length: Array = np.frexp(a.astype(np.float64))[1]
    return length


def _median(a: Array, b: Array, c: Array) -> Array:
    result: Array = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return result


def _extract_signed(a: Array, offset: Array, width: Array) -> Array:
    spare = 32 - (width & 31)
    field = _signed((_signed(a) >> _signed(offset & 31)).view(np.uint32) << spare)
    return np.where(spare == 32, 0, field >> _signed(spare))


def _reverse(a: Array) -> Array:
    return (
        np.packbits(np.unpackbits(a.view(np.uint8)), bitorder="little").view(np.uint32).byteswap()
    )


def _permute_bytes(a: Array, b: Array, control: Array) -> Array:
    pair = _wide(a) << 32 | b
    result: Array = np.zeros_like(pair)
    for shift in (0, 8, 16, 24):
        pick = _wide(control >> shift & 255)
        sign = (pair >> (pick & 3) * 16 + 15 & 1) * 255
        byte = np.where(pick < 8, pair >> (pick & 7) * 8 & 255, sign)
        result |= np.where(pick < 12, byte, _wide(pick > 12) * 255) << shift
    return result


_UNARY: Final[dict[str, Compute]] = {
    "MOV_B32": lambda a: a,
    "MOV_B16": lambda a: a & 0xFFFF,
    "NOT_B32": np.invert,
    "BFREV_B32": _reverse,
    "FFBH_U32": lambda a: np.where(a == 0, -1, 32 - _bit_length(a)),
    "FFBL_B32": lambda a: _bit_length(a & -a) - 1,
}
_BINARY: Final[dict[str, Compute]] = {
    "ADD_U32": np.add,
    "ADD_I32": np.add,
    "SUB_U32": np.subtract,
    "SUB_I32": np.subtract,
    "SUBREV_U32": lambda a, b: b - a,
    "AND_B32": np.bitwise_and,
    "OR_B32": np.bitwise_or,
    "XOR_B32": np.bitwise_xor,
    "XNOR_B32": lambda a, b: ~(a ^ b),
    "LSHLREV_B32": lambda a, b: b << (a & _31),
    "LSHRREV_B32": lambda a, b: b >> (a & _31),
    "ASHRREV_I32": lambda a, b: _signed(b) >> _signed(a & _31),
    "LSHL_B32": lambda a, b: a << (b & _31),
    "LSHR_B32": lambda a, b: a >> (b & _31),
    "ASHR_I32": lambda a, b: _signed(a) >> _signed(b & _31),
    "MUL_LO_U32": np.multiply,
    "MUL_LO_I32": np.multiply,
    "MUL_HI_U32": lambda a, b: _wide(a) * b >> 32,
    "MUL_HI_I32": lambda a, b: _extend(a, 32) * _signed(b) >> 32,
    "MUL_U32_U24": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "MUL_I32_I24": lambda a, b: _extend(a, 24) * _extend(b, 24),
    "MUL_HI_U32_U24": lambda a, b: _wide(a & 0xFFFFFF) * (b & 0xFFFFFF) >> 32,
    "MUL_HI_I32_I24": lambda a, b: _extend(a, 24) * _extend(b, 24) >> 32,
    "MIN_U32": np.minimum,
    "MAX_U32": np.maximum,
    "MIN_I32": lambda a, b: np.minimum(_signed(a), _signed(b)),
    "MAX_I32": lambda a, b: np.maximum(_signed(a), _signed(b)),
    "BFM_B32": lambda a, b: (1 << (a & _31)) - 1 << (b & _31),
    "BCNT_U32_B32": lambda a, b: np.bitwise_count(a) + b,
    "MBCNT_LO_U32_B32": lambda a, b: np.bitwise_count(a & _BELOW_LOW) + b,
    "MBCNT_HI_U32_B32": lambda a, b: np.bitwise_count(a & _BELOW_HIGH) + b,
    "ADD_U16": lambda a, b: a + b & 0xFFFF,
    "ADD_NC_U16": lambda a, b: a + b & 0xFFFF,
    "SUB_U16": lambda a, b: a - b & 0xFFFF,
    "SUB_NC_U16": lambda a, b: a - b & 0xFFFF,
    "SUBREV_U16": lambda a, b: b - a & 0xFFFF,
    "MUL_LO_U16": lambda a, b: a * b & 0xFFFF,
    "AND_B16": lambda a, b: a & b & 0xFFFF,
    "OR_B16": lambda a, b: (a | b) & 0xFFFF,
    "XOR_B16": lambda a, b: (a ^ b) & 0xFFFF,
    "LSHLREV_B16": lambda a, b: b << (a & 15) & 0xFFFF,
    "LSHRREV_B16": lambda a, b: (b & 0xFFFF) >> (a & 15),
    "ASHRREV_I16": lambda a, b: _extend(b, 16) >> (a & 15) & 0xFFFF,
    "ADD_F32": lambda a, b: (_float(a) + _float(b)).view(np.uint32),
    "SUB_F32": lambda a, b: (_float(a) - _float(b)).view(np.uint32),
    "MUL_F32": lambda a, b: (_float(a) * _float(b)).view(np.uint32),
}
_TERNARY: Final[dict[str, Compute]] = {
    "ADD3_U32": lambda a, b, c: a + b + c,
    "OR3_B32": lambda a, b, c: a | b | c,
    "XOR3_B32": lambda a, b, c: a ^ b ^ c,
    "AND_OR_B32": lambda a, b, c: a & b | c,
    "XAD_U32": lambda a, b, c: (a ^ b) + c,
    "LSHL_ADD_U32": lambda a, b, c: (a << (b & _31)) + c,
    "ADD_LSHL_U32": lambda a, b, c: a + b << (c & _31),
    "LSHL_OR_B32": lambda a, b, c: a << (b & _31) | c,
    "MAD_U32_U24": lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF) + c,
    "MAD_I32_I24": lambda a, b, c: _extend(a, 24) * _extend(b, 24) + c,
    "MAD_U16": lambda a, b, c: a * b + c & 0xFFFF,
    "MAD_U16_gfx9": lambda a, b, c: a * b + c & 0xFFFF,
    "SAD_U32": lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c,
    "BFE_U32": lambda a, b, c: a >> (b & _31) & (1 << (c & _31)) - 1,
    "BFE_I32": _extract_signed,
    "BFI_B32": lambda a, b, c: a & b | ~a & c,
    "ALIGNBIT_B32": lambda a, b, c: (_wide(a) << 32 | b) >> (c & _31),
    "PERM_B32": _permute_bytes,
}
for _type, _view in (("U32", np.asarray), ("I32", _signed)):
    for _name, _pick in {
        "MIN3": lambda a, b, c: np.minimum(np.minimum(a, b), c),
        "MAX3": lambda a, b, c: np.maximum(np.maximum(a, b), c),
        "MINMAX": lambda a, b, c: np.maximum(np.minimum(a, b), c),
        "MAXMIN": lambda a, b, c: np.minimum(np.maximum(a, b), c),
        "MED3": _median,
    }.items():
        _TERNARY[f"{_name}_{_type}"] = lambda *abc, view=_view, pick=_pick: pick(*map(view, abc))

OPERATIONS: Final = {
    name: (arity, compute)
    for arity, table in enumerate((_UNARY, _BINARY, _TERNARY), 1)
    for name, compute in table.items()
}
"""The number of sources and the function, by the name in the opcode."""

_WIDE: Final[dict[str, tuple[tuple[int, ...], Compute]]] = {
    "ADD_U64": ((2, 2), np.add),
    "SUB_U64": ((2, 2), np.subtract),
    "LSHLREV_B64": ((1, 2), lambda a, b: b << (a & 63)),
    "LSHRREV_B64": ((1, 2), lambda a, b: b >> (a & 63)),
    "ASHRREV_I64": ((1, 2), lambda a, b: b.view(np.int64) >> (a & 63).view(np.int64)),
    "LSHL_ADD_U64": ((2, 1, 2), lambda a, b, c: (a << (b & 7)) + c),
    "MAD_U64_U32": ((1, 1, 2), lambda a, b, c: a * b + c),
    "MAD_I64_I32": ((1, 1, 2), lambda a, b, c: _wide(_low(a) * _low(b)) + c),
}
"""Operations with a 64-bit result: the number of words in each source, and the function."""


def _low(a: Array) -> Array:
    return _extend(a.astype(np.uint32), 32)


def plain_sources(operands: Sequence[Operand], arity: int) -> Sequence[Operand] | None:
    """The sources without their modifiers; None if a modifier or the clamp is set."""
    if len(operands) >= 2 * arity:
        sources, others = operands[1 : 2 * arity : 2], [*operands[: 2 * arity : 2]]
        others += operands[2 * arity :]
    else:
        sources, others = operands[:arity], [*operands[arity:]]
    return None if len(sources) < arity or any(op != 0 for op in others) else sources


def as_words(compute: Compute, *values: Array) -> Array:
    words = compute(*values)
    return words if words.dtype is _WORDS else words.astype(_WORDS)


def _lanewise_of_two(to: Cell, compute: Compute, first: Cell, second: Cell) -> Op:
    def run(m: Machine) -> None:
        (a, a_unknown), (b, b_unknown) = first.active(m), second.active(m)
        to.put_vector(m, (m.results.of_two(as_words, compute, a, b), a_unknown | b_unknown))

    return run


def _lanewise(to: Cell, compute: Compute, sources: Sequence[Cell]) -> Op:
    if len(sources) == 2:
        return _lanewise_of_two(to, compute, *sources)

    def run(m: Machine) -> None:
        values, unknown = [], 0
        for source in sources:
            words, source_unknown = source.active(m)
            values.append(words)
            unknown |= source_unknown
        to.put_vector(m, (m.results.of(as_words, compute, *values), unknown))

    return run


_NAMES: Final = "|".join(OPERATIONS)


@handles(rf"V_({_NAMES})(_t16|_fake16|_opsel)?(_e32|_e64)?", plain=True)
def _arithmetic(d: Decoder, instr: Instr, match: Match[str]) -> Op | None:
    arity, compute = OPERATIONS[match[1]]
    results, operands = split(instr)
    sources = operands if len(operands) == arity else plain_sources(operands, arity)
    if sources is None or len(results) != 1:
        return None
    return _lanewise(d.word(results[0]), compute, [*map(d.word, sources)])


def sdwa_field(words: Array, selector: Operand, sign_extend: bool) -> Array:
    offset, width = _SDWA_FIELDS[selector if type(selector) is int else -1]
    if sign_extend:
        return _extend(words >> offset, width).astype(np.uint32)
    result: Array = words >> offset & (1 << width) - 1
    return result


@handles(rf"V_({_NAMES})_sdwa", plain=True)
def _sub_word(d: Decoder, instr: Instr, match: Match[str]) -> Op | None:
    arity, compute = OPERATIONS[match[1]]
    (result,), operands = split(instr)
    if len(operands) != 3 * arity + 3 or "F32" in match[1]:
        return None
    clamp, to_selector, unused, *selectors = operands[2 * arity :]
    if clamp != 0 or unused != 0 or type(to_selector) is not int:
        return None
    offset, width = _SDWA_FIELDS[to_selector]
    signs = [modifier != 0 for modifier in operands[: 2 * arity : 2]]

    def selected(*values: Array) -> Array:
        words = compute(*map(sdwa_field, values, selectors, signs)).astype(np.uint32)
        result: Array = (words & (1 << width) - 1) << offset
        return result

    return _lanewise(d.word(result), selected, [d.word(op) for op in operands[1 : 2 * arity : 2]])


def wide_value(m: Machine, words: Sequence[Cell]) -> Vector:
    """One or two words as 64-bit lanes."""
    low, unknown = words[0].vector(m)
    if len(words) == 1:
        return _wide(low), unknown
    high, high_unknown = words[1].vector(m)
    return _wide(high) << 32 | low, unknown | high_unknown


@handles(rf"V_({'|'.join(_WIDE)})(_gfx11|_pseudo)?(_PSEUDO|_e32|_e64)?", plain=True)
def _wide_arithmetic(d: Decoder, instr: Instr, match: Match[str]) -> Op | None:
    counts, compute = _WIDE[match[1]]
    (result, *_), operands = split(instr)
    if (plain := plain_sources(operands, len(counts))) is None:
        return None
    sources = [d.words(op, count) for op, count in zip(plain, counts, strict=True)]
    (low, high), shifts_right = d.words(result), "SHRREV" in match[1]
    carries = [d.mask(reg) for reg in instr.defs()[1:] if not reg.is_implicit or "vcc" in reg.name]

    def run(m: Machine) -> None:
        values = [wide_value(m, words) for words in sources]
        unknown = reduce(or_, (value[1] for value in values))
        words = compute(*(value[0] for value in values))
        low_unknown = unknown
        if unknown and not shifts_right:  # the high words, often left undefined, do not reach it
            low_unknown = reduce(or_, (source[0].vector(m)[1] for source in sources))
        low.put_vector(m, (words.astype(np.uint32), low_unknown))
        high.put_vector(m, ((words >> 32).astype(np.uint32), unknown))
        for carry in carries:
            carry.put_scalar(m, 0, m.on)

    return run


@handles(r"V_(ADD_CO|SUB_CO|SUBREV_CO|ADDC|SUBB|SUBBREV)_U32_(e32|e64)", plain=True)
def _with_carry(d: Decoder, instr: Instr, match: Match[str]) -> Op | None:
    results, operands = split(instr)
    is_short, adds = match[2] == "e32", match[1].startswith("ADD")
    if not is_short and operands[-1] != 0:
        return None
    to, carry_out = d.word(results[0]), d.vcc if is_short else d.mask(results[1])
    first, second = map(d.word, operands[1::-1] if "REV" in match[1] else operands[:2])
    carry_in = Cell() if "CO" in match[1] else d.vcc if is_short else d.mask(operands[2])

    def run(m: Machine) -> None:
        (a, a_unknown), (b, b_unknown) = first.active(m), second.active(m)
        carry, unknown = carry_in.scalar(m)
        term = _wide(b) + packed.to_bits(carry) if carry else _wide(b)
        total = a + term if adds else a - term
        unknown |= a_unknown | b_unknown
        to.put_vector(m, (total.astype(np.uint32), unknown))
        carry_out.put_scalar(m, packed.to_mask(total > WORD) & m.on, unknown & m.on)

    return run
