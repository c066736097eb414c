"""The steps of a correctly rounded division, and of the reduction of a large angle.

V_DIV_SCALE scales the numerator and the denominator so that no step of the Newton-Raphson
iteration overflows or loses bits. Where that changes the quotient it sets VCC, and V_DIV_FMAS
scales the quotient back. V_DIV_FIXUP deals with zeros, infinities and NaNs.
"""

from functools import cache
from typing import Final

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, from_integer
from oracle.semantics.operations.registry import operation
from oracle.semantics.value import Value

_NAN: Final = float("nan")
_TWO_OVER_PI_BITS: Final = 1201


def _keeping_denormals(a: Float) -> Float:
    return a.under(a.mode.with_denormals(True))


@operation("V_DIV_SCALE_F{32,64}")
def div_scale(a: Float, denominator: Float, numerator: Float) -> tuple[Float, Value]:
    """`a` is one of the other two."""
    x, d, n = (_keeping_denormals(each.as_input()) for each in (a, denominator, numerator))
    up, down = x * 2.0 ** (2 * x.width), x * 2.0 ** (-2 * x.width)
    is_large = (n.exponent - d.exponent).sge(3 * (x.bias + 1) // 4)
    is_tiny, has_tiny_inverse = (n / d).exponent.eq(0), (1 / d).exponent.eq(0)
    is_both = is_tiny & has_tiny_inverse
    result = x.unless(n.exponent.ule(23 if x.width == 32 else 53), up)
    result = result.unless(is_tiny, up.where(x.eq(n), x))
    result = result.unless(has_tiny_inverse, down.unless(is_both & ~x.eq(d), x))
    result = result.unless(d.is_denormal, up).unless(is_large, up.where(x.eq(d), x))
    has_zero = n.is_zero | d.is_zero
    return result.unless(has_zero, _NAN).as_result(), ~has_zero & (is_large | is_tiny)


@operation("V_DIV_FMAS_F{32,64}")
def div_fmas(a: Float, b: Float, c: Float, *, bit: Value) -> Float:
    """Where VCC is set it scales the sum away from one, and still rounds only once."""
    x = _keeping_denormals(a)
    result = x.fma(b, c)
    if bit.as_int() != 0:
        scale = 2.0 ** (2 * a.width)
        scaled = (result * scale).where(c.exponent.ugt(a.bias), _scaled_down(x, b, c, result))
        result = scaled.where(bit, result)
    return result.under(a.mode).as_result()


def _scaled_down(a: Float, b: Float, c: Float, unscaled: Float) -> Float:
    """A denormal result is rounded again, so it must come from that neighbour of the exact sum
    which is not half way between two denormals. Beside a huge product, `c` only breaks ties."""
    steps = 2 * a.width
    if a.mode.rounding(a.width) is Rounding.NEAREST:
        below, above = (
            a.under(a.mode.with_rounding(each)).fma(b, c) for each in (Rounding.DOWN, Rounding.UP)
        )
        field = below.where(below.exponent.ult(above.exponent), above).exponent
        neighbour = below.where(below.bits.bit(0) ^ field.eq(steps), above)
        unscaled = unscaled.where(field.ugt(steps) | below.eq(above), neighbour)
    is_huge = unscaled.exponent.uge(2 * a.bias) & b.is_finite
    return (unscaled * 2.0**-steps).unless(is_huge, (a * 2.0**-steps).fma(b, c))


@operation("V_DIV_FIXUP_F{16,32,64}")
def div_fixup(quotient: Float, denominator: Float, numerator: Float) -> Float:
    d, n = denominator.as_input(), numerator.as_input()
    sign = d.sign ^ n.sign
    result = quotient.with_sign(sign)
    if d.width > 16:
        huge, tiny = d.constant(2.0**d.bias), d.constant(2.0 ** (1 - d.bias))
        underflows = (n.exponent - d.exponent).slt(-d.bias - d.fraction_bits)
        result = result.where(quotient.is_finite, huge.with_sign(sign) * huge)
        result = result.unless(underflows, tiny.with_sign(sign) * tiny)
    is_ordinary = d.is_finite & n.is_finite & ~d.is_zero & ~n.is_zero
    return result.where(is_ordinary, n / d).as_result()


@cache
def _two_over_pi() -> int:
    """Its first bits after the point, by Machin's formula."""
    one = 1 << _TWO_OVER_PI_BITS + 64

    def arccot(x: int) -> int:
        terms = range(_TWO_OVER_PI_BITS // 4)
        return sum(one // (x ** (2 * n + 1) * (2 * n + 1)) * (-1 if n % 2 else 1) for n in terms)

    return (one << _TWO_OVER_PI_BITS + 1) // (16 * arccot(5) - 4 * arccot(239))


@operation("V_TRIG_PREOP_F64")
def trig_preop(a: Float, segment: Value) -> Float:
    """53 bits of 2/pi, from the first that bears on the fraction of `a` times it."""
    exponent = a.exponent
    shift = (segment & 31) * 53 + exponent.ugt(1077).select(exponent - 1077, 0)
    table = _two_over_pi() << 128
    window = a.bits.constant(0)
    for start in range(0, _TWO_OVER_PI_BITS, 64):
        word = a.bits.constant(table >> _TWO_OVER_PI_BITS + 64 - start)
        window |= word << shift - start | word >> start - shift
    mode = a.mode.with_rounding(Rounding.TOWARD_ZERO)
    scale = exponent.uge(1968).select(shift.constant(128), 0) - 53 - shift
    return from_integer(window >> 11, False, 64, mode).ldexp(scale)
