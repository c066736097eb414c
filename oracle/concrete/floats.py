"""The float primitives on numpy arrays.

The host rounds only to nearest, and numpy has no fused multiply-add. For the rest, a result is
worked out as the nearest double and the error in it, and `_rounded` takes it from there.
"""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from oracle.semantics.domain import FRACTION_BITS, Function, Rounding

Array = NDArray[Any]

_FLOATS: Final = {16: np.float16, 32: np.float32, 64: np.float64}
_PATTERNS: Final = {16: np.uint16, 32: np.uint32, 64: np.uint64}
_NANS: Final[dict[int, Array]] = {
    16: np.array(0x7E00, np.uint32),
    32: np.array(0x7FC0_0000, np.uint32),
    64: np.array(0x7FF8 << 48, np.uint64),
}
_TO_INTEGRAL: Final = (np.rint, np.ceil, np.floor, np.trunc)
_EXPONENT_OF_ZERO: Final = -5000
_NEGLIGIBLE: Final = -200
"""A term that is this many binary places below another counts only by its sign."""

_quietly: Final = np.errstate(all="ignore")


def _floats(a: Array, width: int) -> Array:
    return a.astype(_PATTERNS[width], copy=False).view(_FLOATS[width])


def _doubles(a: Array, width: int) -> Array:
    return _floats(a, width).astype(np.float64, copy=False)


def _bits(x: Array, width: int) -> Array:
    """Rounded to nearest."""
    x = x.astype(_FLOATS[width], copy=False)
    return np.where(np.isnan(x), _NANS[width], x.view(_PATTERNS[width]))


def _rounded(x: Array, error: Any, scale: Any, width: int, rounding: Rounding) -> Array:
    """`(x + error) * 2**scale`, where `x` is the double that is nearest to that sum."""
    fraction = FRACTION_BITS[width]
    bias = (1 << width - fraction - 2) - 1
    mantissa, exponent = np.frexp(np.abs(x))
    field = exponent + (scale + bias - 1)
    ulps = np.ldexp(mantissa, fraction + 1 + np.clip(field - 1, _NEGLIGIBLE, 0))
    whole = np.floor(ulps)
    rest, beyond, negative = ulps - whole, error * np.sign(x), np.signbit(x)
    pattern = whole.astype(np.uint64) + (
        np.clip(field - 1, 0, 2 * bias).astype(np.uint64) << np.uint64(fraction)
    )
    infinity = np.uint64(2 * bias + 1 << fraction)
    if rounding is Rounding.NEAREST:
        breaks_tie = (beyond > 0) | (beyond == 0) & (pattern & 1 != 0)
        pattern = np.minimum(pattern + ((rest > 0.5) | (rest == 0.5) & breaks_tie), infinity)
    else:
        away = np.where(negative, rounding is Rounding.DOWN, rounding is Rounding.UP)
        larger = np.minimum(pattern + ((rest > 0) | (beyond > 0)), infinity)
        smaller = np.minimum(pattern - ((rest == 0) & (beyond < 0)), infinity - 1)
        pattern = np.where(away, larger, smaller)
    pattern = pattern | negative.astype(np.uint64) << np.uint64(width - 1)
    return np.where(np.isfinite(x) & (x != 0), pattern.astype(_NANS[width].dtype), _bits(x, width))


def _sum(x: Array, y: Array) -> tuple[Array, Array]:
    """The nearest double, and exactly what it lacks."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def _sum_to_odd(x: Array, y: Array) -> Array:
    """An inexact sum has its last bit set, so that rounding it again is as rounding once."""
    total, lost = _sum(x, y)
    bits, is_inexact = total.view(np.int64), np.abs(lost) > 0
    odd: Array = bits - (is_inexact & (np.signbit(lost) != np.signbit(total))) | is_inexact
    return odd.view(float)


def _product(x: Array, y: Array) -> tuple[Array, Array]:
    """The nearest double, and exactly what it lacks, for factors that are near to one."""
    (x_high, x_low), (y_high, y_low), product = _halves(x), _halves(y), x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def _halves(x: Array) -> tuple[Array, Array]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _fused(x: Array, y: Array, z: Array, width: int, rounding: Rounding) -> Array:
    if width == 64:
        total, error, scale, rough = _fused_doubles(x, y, z)
    else:
        rough = x * y, z
        (total, error), scale = _sum(*rough), 0
    special = -(-rough[0] - rough[1]) if rounding is Rounding.DOWN else rough[0] + rough[1]
    total = np.where(np.isfinite(special) & (total != 0), total, special)
    return _rounded(total, error, scale, width, rounding)


def _fused_doubles(x: Array, y: Array, z: Array) -> tuple[Array, Array, Any, tuple[Array, Array]]:
    """Boldo and Melquiond's method, on operands scaled so that nothing overflows or underflows.
    Gives the sum, its error, its scale, and the two terms rounded."""
    (x, x_scale), (y, y_scale), (z, z_scale) = np.frexp(x), np.frexp(y), np.frexp(z)
    product_scale = np.where(x * y == 0, _EXPONENT_OF_ZERO, x_scale + y_scale)
    z_scale = np.where(z == 0, _EXPONENT_OF_ZERO, z_scale)
    scale = np.maximum(product_scale, z_scale)
    product, product_error = _product(
        np.ldexp(x, np.maximum(product_scale - scale, _NEGLIGIBLE)), y
    )
    z = np.ldexp(z, np.maximum(z_scale - scale, _NEGLIGIBLE))
    high, sum_error = _sum(product, z)
    return *_sum(high, _sum_to_odd(product_error, sum_error)), scale, (product, z)


@_quietly
def add(a: Array, b: Array, width: int, rounding: Rounding) -> Array:
    if rounding is Rounding.NEAREST:
        return _bits(_floats(a, width) + _floats(b, width), width)
    return _fused(_doubles(a, width), np.ones(()), _doubles(b, width), width, rounding)


@_quietly
def mul(a: Array, b: Array, width: int, rounding: Rounding) -> Array:
    if rounding is Rounding.NEAREST:
        return _bits(_floats(a, width) * _floats(b, width), width)
    (x, x_scale), (y, y_scale) = np.frexp(_doubles(a, width)), np.frexp(_doubles(b, width))
    return _rounded(*_product(x, y), x_scale + y_scale, width, rounding)


@_quietly
def div(a: Array, b: Array, width: int, rounding: Rounding) -> Array:
    if rounding is Rounding.NEAREST:
        return _bits(_floats(a, width) / _floats(b, width), width)
    (x, x_scale), (y, y_scale) = np.frexp(_doubles(a, width)), np.frexp(_doubles(b, width))
    back, error = _product(x / y, y)
    return _rounded(x / y, (x - back - error) / y, x_scale - y_scale, width, rounding)


@_quietly
def fma(a: Array, b: Array, c: Array, width: int, rounding: Rounding) -> Array:
    x, y, z = _doubles(a, width), _doubles(b, width), _doubles(c, width)
    if rounding is Rounding.NEAREST and width < 64:
        return _bits(_sum_to_odd(x * y, z), width)
    return _fused(x, y, z, width, rounding)


@_quietly
def sqrt(a: Array, width: int, rounding: Rounding) -> Array:
    if rounding is Rounding.NEAREST:
        return _bits(np.sqrt(_floats(a, width)), width)
    x, scale = np.frexp(_doubles(a, width))
    x = np.ldexp(x, scale & 1)
    root = np.sqrt(x)
    back, error = _product(root, root)
    return _rounded(root, x - back - error, scale >> 1, width, rounding)


@_quietly
def round_to_integral(a: Array, width: int, rounding: Rounding) -> Array:
    return _bits(_TO_INTEGRAL[rounding](_floats(a, width)), width)


@_quietly
def convert(a: Array, width: int, to: int, rounding: Rounding) -> Array:
    if rounding is Rounding.NEAREST:
        return _bits(_floats(a, width), to)
    return _rounded(_doubles(a, width), 0, 0, to, rounding)


@_quietly
def from_integer(a: Array, signed: bool, to: int, rounding: Rounding) -> Array:
    a = a.view(np.int64) if signed else a
    total, error = _sum((a >> 32) * 2.0**32, (a & 0xFFFF_FFFF).astype(np.float64))
    return _rounded(total, error, 0, to, rounding)


@_quietly
def to_integer(a: Array, width: int) -> Array:
    return _doubles(a, width).astype(np.uint64)


@_quietly
def eq(a: Array, b: Array, width: int) -> Any:
    return _floats(a, width) == _floats(b, width)


@_quietly
def lt(a: Array, b: Array, width: int) -> Any:
    return _floats(a, width) < _floats(b, width)


def _sine(turns: Array) -> Any:
    """Reduced exactly to a quarter of a turn, so that the zeros are exact."""
    rest = np.where(turns == 0, turns, turns - np.rint(turns))
    return np.sin(2 * np.pi * np.where(np.abs(rest) > 0.25, np.copysign(0.5, rest) - rest, rest))


_FUNCTIONS: Final[dict[Function, Callable[[Array], Array]]] = {
    "exp2": np.exp2,
    "log2": np.log2,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sin": _sine,
    "cos": lambda turns: _sine(0.25 - np.abs(turns - np.rint(turns))),
}


@_quietly
def approximate(function: Function, a: Array, width: int) -> Array:
    return _bits(_FUNCTIONS[function](_doubles(a, width)), width)
