"""Constants, mostly at the boundaries where folds and encodings change."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir.types import count, is_vector
from pylower.ir.floats import format_float, parse_float
from pylower.ir.types import FloatType, IntType, Type, scalar

_SMALL: Final = (1, 0, -1, 2, 3, 4, 5, 7, 8, 9, 15, 16, -2, -16, -17, 31, 32, 63, 64, 65)
_FIELD_WIDTHS: Final = (8, 16, 24, 32, 7, 12, 15, 23, 31)
_INLINE_FLOATS: Final = (0x3F80_0000, 0xBF80_0000, 0x4000_0000, 0x3E22_F983, 0x3C00, 0x3800, 0xC400)
_COMMON_FLOATS: Final = "1 0 -0 -1 0.5 2 4 -0.5 -2 -4".split()
_OTHER_FLOATS: Final = """
    0.25 8 3 1.5 2.5 -0.25 0.1 255 256 65504 65536 16777216 2147483648 -2147483648 4294967296
    0.15915494309189532 1e-5 1e-38 1e-40 1e38 +inf -inf +qnan""".split()


def integer(choices: Choices, bits: int) -> int:
    """Not yet cut to `bits`."""
    form = choices.below(16)
    if form < 4:
        return choices.pick(_SMALL)
    if form < 7:  # Around the ends of this type, or of a narrower one.
        size = choices.pick([bits, bits, *(size for size in _FIELD_WIDTHS if size < bits)])
        return choices.pick((1 << size - 1, 1 << size, -1 << size - 1)) + choices.pick(
            (0, -1, -1, 1)
        )
    if form < 9:
        return choices.pick((1, 1, -1)) << choices.below(bits)
    if form < 11:  # A run of ones.
        return (2 << choices.below(bits)) - 1 << choices.pick((0, choices.below(bits)))
    if form < 13:
        return byte_mask(choices, bits)
    if form == 13:
        return choices.pick(_INLINE_FLOATS)
    if form == 14 and bits > 16:  # Each half is a constant in its own right.
        half = bits // 2
        return integer(choices, half) << half | integer(choices, half) % (1 << half)
    return choices.bits(bits)


def byte_mask(choices: Choices, bits: int) -> int:
    return sum(choices.pick((0xFF, 0)) << at for at in range(0, bits, 8))


def shift(choices: Choices, bits: int) -> int:
    """An amount below `bits`."""
    edges = (1, bits - 1, bits // 2, 8, 16, 24, 32, bits - 8, bits // 2 - 1, bits // 2 + 1)
    return (choices.below(bits) if choices.chance(0.4) else choices.pick(edges)) % bits


def real(choices: Choices, type_: FloatType) -> int:
    """The bits of a float. It is no signalling NaN."""
    return float_bits(choices.pick(_OTHER_FLOATS if choices.chance(0.3) else _COMMON_FLOATS), type_)


@cache
def float_bits(text: str, type_: FloatType) -> int:
    return parse_float(text, type_)


def spell(type_: Type, elements: Sequence[int]) -> str:
    """From the bits of each element, or of one that stands for all."""
    element = scalar(type_)
    if not is_vector(type_):
        return _spell_scalar(element, elements[0])
    spelt = [f"{element} {_spell_scalar(element, bits)}" for bits in elements]
    return f"<{', '.join(spelt * (count(type_) // len(spelt)))}>"


def _spell_scalar(type_: Type, bits: int) -> str:
    if isinstance(type_, FloatType):
        return format_float(bits % (1 << type_.bits), type_)
    assert isinstance(type_, IntType)
    if type_.bits == 1:
        return "true" if bits & 1 else "false"
    half = 1 << type_.bits - 1
    return str((bits + half) % (2 * half) - half)
