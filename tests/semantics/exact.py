"""IEEE arithmetic on fractions, which shares nothing with the simulator's."""

import math
import random
import struct
from fractions import Fraction

FRACTION = {16: 10, 32: 23, 64: 52}
NEAREST, UP, DOWN, TOWARD_ZERO = range(4)


def number(bits, width):
    return struct.unpack(
        {16: "<e", 32: "<f", 64: "<d"}[width], bits.to_bytes(width // 8, "little")
    )[0]


def infinity(width):
    return (1 << width - 1) - (1 << FRACTION[width])


def nan(width):
    return infinity(width) | 1 << FRACTION[width] - 1


def pattern(x, width, rounding=NEAREST):
    """The bits for a fraction or a Python float."""
    if isinstance(x, float) and not (math.isfinite(x) and x):
        magnitude = infinity(width) if x else 0
        return nan(width) if math.isnan(x) else magnitude | (math.copysign(1, x) < 0) << width - 1
    fraction, size = FRACTION[width], abs(Fraction(x))
    if not size:
        return 0
    lowest = 2 - (1 << width - fraction - 2)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), lowest)
    ulps, is_away = size * Fraction(2) ** (fraction - exponent), rounding == (DOWN if x < 0 else UP)
    whole = round(ulps) if rounding == NEAREST else math.ceil(ulps) if is_away else math.floor(ulps)
    limit = infinity(width) - (rounding != NEAREST and not is_away)
    return min(whole + (exponent - lowest << fraction), limit) | (x < 0) << width - 1


def fused(a, b, c, rounding=NEAREST):
    """The exact `a * b + c` of Python floats."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if total := Fraction(a) * Fraction(b) + Fraction(c):
        return total
    zero, other = a * b * 0 if a * b == 0 else -c * 0, c * 0
    return -(-zero - other) if rounding == DOWN else zero + other


def product(a, b):
    return Fraction(a) * Fraction(b) if all(math.isfinite(x) and x for x in (a, b)) else a * b


def quotient(a, b):
    if all(math.isfinite(x) and x for x in (a, b)):
        return Fraction(a) / Fraction(b)
    return a / b if b else a * math.copysign(math.inf, b)


def root(a):
    """Exact, or strictly between the same two floats as the true root."""
    if not (math.isfinite(a) and a > 0):
        return math.nan if a < 0 else a
    scaled = int(Fraction(a) * 4**700)
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole**2 != scaled), 2**701)


def boundaries(width):
    fraction, top = FRACTION[width], infinity(width)
    plain = [
        pattern(x, width)
        for x in (0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 255.5, 2.0**15, 2.0**31, 2.0**32)
    ]
    sizes = [
        0,
        1,
        (1 << fraction) - 1,
        1 << fraction,
        top - 1,
        top,
        top + 1,
        nan(width),
        plain[1] - 1,
        *plain,
    ]
    return [size | sign << width - 1 for size in sizes for sign in (0, 1)]


def samples(rng: random.Random, width, count):
    """Boundaries, any bits, numbers near one and near the ends of the range, and short ones."""
    fraction, edges, top = FRACTION[width], boundaries(width), infinity(width) >> FRACTION[width]

    def one():
        if (kind := rng.randrange(6)) < 2:
            return rng.choice(edges) if kind else rng.getrandbits(width)
        near = rng.choice([0, top // 4, top // 2, top // 2, top // 2, top - 1])
        exponent = min(max(near + rng.randint(-4, 12), 0), top - 1)
        bits = rng.getrandbits(fraction) & -1 << rng.choice([0, 0, fraction // 2, fraction - 2])
        return rng.getrandbits(1) << width - 1 | exponent << fraction | bits

    return [one() for _ in range(count)]
