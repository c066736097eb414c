"""Convert between the spellings of a floating-point constant and its exact bits.

Up to LLVM 22, hexadecimal is the value as a double, or the bits after a letter for the type.
Later releases print `f0x` and the bits, `-inf`, `+qnan`, `+snan(0x1)`, or a decimal to be rounded.
"""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import Final

from pylower.ir.types import DOUBLE, FLOAT, PPC_FP128, X86_FP80, FloatType

_LETTERS: Final = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}
_SPECIAL: Final = re.compile(r"[-+](inf|qnan|snan|nan)(?:\((\w+)\))?")
_FP80_WITHOUT_LEADING_BIT: Final = FloatType("", 79, 15)


def parse_float(text: str, type_: FloatType) -> int:
    """The bits of a constant."""
    if text.startswith("f0x"):
        return _checked(int(text[3:], 16), text, type_)
    if text.startswith("0x") and text[2] in "HRKLM":
        if text[2] != _LETTERS.get(type_.name):
            raise ValueError(f"{text} is not a constant of type {type_}")
        return _swap_halves(_checked(int(text[3:], 16), text, type_), type_)
    if type_ == PPC_FP128:
        return parse_float(text, DOUBLE)
    if type_ == X86_FP80:
        high, fraction = divmod(parse_float(text, _FP80_WITHOUT_LEADING_BIT), 1 << 63)
        return high << 64 | bool(high & 0x7FFF) << 63 | fraction
    if text.startswith("0x"):
        return _convert(_checked(int(text, 16), text, DOUBLE), DOUBLE, type_)
    sign = (text[0] == "-") << type_.bits - 1
    if special := _SPECIAL.fullmatch(text):
        quiet = (special[1] in ("qnan", "nan")) << type_.fraction_bits - 1
        return _checked(sign | _infinity(type_) | quiet | int(special[2] or "0", 0), text, type_)
    return sign | _round(abs(Fraction(text)), type_)


def format_float(bits: int, type_: FloatType) -> str:
    """The spelling of LLVM 22, which every release reads."""
    if type_ not in (FLOAT, DOUBLE):
        return f"0x{_LETTERS[type_.name]}{_swap_halves(bits, type_):0{type_.bits // 4}X}"
    value = to_float(bits, type_)
    if math.isfinite(value) and float(short := f"{value:.5e}") == value:
        return short.replace("e", "0e")
    return f"0x{_convert(bits, type_, DOUBLE):X}"


def to_float(bits: int, type_: FloatType) -> float:
    """The value of a half, bfloat, float or double."""
    sign, rest = divmod(bits, 1 << type_.bits - 1)
    if rest >= _infinity(type_):
        return math.copysign(math.nan if rest > _infinity(type_) else math.inf, -sign)
    return math.copysign(_magnitude(rest, type_), -sign)


def _checked(bits: int, text: str, type_: FloatType) -> int:
    if bits >> type_.bits:
        raise ValueError(f"{text} does not fit in {type_}")
    return bits


def _swap_halves(bits: int, type_: FloatType) -> int:
    """After `0xL` and `0xM`, the low 64 bits come first."""
    return bits >> 64 | bits % 2**64 << 64 if type_.bits == 128 else bits


def _infinity(type_: FloatType) -> int:
    return (1 << type_.exponent_bits) - 1 << type_.fraction_bits


def _least_exponent(type_: FloatType) -> int:
    """The smallest denormal is 2 to this power."""
    return 2 - (1 << type_.exponent_bits - 1) - type_.fraction_bits


def _magnitude(bits: int, type_: FloatType) -> Fraction:
    steps = max((bits >> type_.fraction_bits) - 1, 0)
    significand = bits - (steps << type_.fraction_bits)
    return significand * Fraction(2) ** (steps + _least_exponent(type_))


def _round(magnitude: Fraction, type_: FloatType) -> int:
    """The bits of the nearest value, with ties to even."""
    units = magnitude / Fraction(2) ** _least_exponent(type_)
    steps = max(int(units).bit_length() - 1 - type_.fraction_bits, 0)
    return min((steps << type_.fraction_bits) + round(units / 2**steps), _infinity(type_))


def _convert(bits: int, source: FloatType, target: FloatType) -> int:
    """A NaN keeps the top of its payload, and stays signalling if it is."""
    sign, rest = divmod(bits, 1 << source.bits - 1)
    if rest < _infinity(source):
        rest = _round(_magnitude(rest, source), target)
    else:
        payload = rest - _infinity(source) << target.fraction_bits >> source.fraction_bits
        rest = _infinity(target) | payload
    return sign << target.bits - 1 | rest
