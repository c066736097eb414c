"""`Float` against exact arithmetic, in every width and rounding mode."""

import math
import random
from fractions import Fraction

import pytest

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, Mode, from_integer, relaxed
from tests.semantics import exact
from tests.semantics.waves import DEFAULT_MODE, value

COUNT = 500
WIDTHS = pytest.mark.parametrize("width", [16, 32, 64])
ROUNDINGS = pytest.mark.parametrize("rounding", Rounding)


def floats(patterns, width, rounding=Rounding.NEAREST):
    return Float(value(patterns, width), Mode(DEFAULT_MODE).with_rounding(rounding))


def single(number, mode=DEFAULT_MODE, **options):
    return Float(value(exact.pattern(number, 32), 32), Mode(mode, **options))


def results(found):
    return (found.bits if isinstance(found, Float) else found).data.ravel().tolist()


def integral(x, rounding):
    if not math.isfinite(x):
        return x
    return math.copysign((round, math.ceil, math.floor, math.trunc)[rounding](x), x)


OPERATIONS = {
    "add": (lambda a, b, c: a + b, lambda a, b, c, r: exact.fused(a, 1.0, b, r)),
    "sub": (lambda a, b, c: a - c, lambda a, b, c, r: exact.fused(a, 1.0, -c, r)),
    "mul": (lambda a, b, c: a * b, lambda a, b, c, r: exact.product(a, b)),
    "div": (lambda a, b, c: a / b, lambda a, b, c, r: exact.quotient(a, b)),
    "fma": (lambda a, b, c: a.fma(b, c), exact.fused),
    "sqrt": (lambda a, b, c: a.sqrt(), lambda a, b, c, r: exact.root(a)),
    "round": (lambda a, b, c: a.rounded(a.mode.rounding(32)), lambda a, b, c, r: integral(a, r)),
}


@WIDTHS
@ROUNDINGS
def test_arithmetic_is_correctly_rounded(width, rounding):
    rng = random.Random(width + rounding)
    columns = [exact.samples(rng, width, COUNT) for _ in range(3)]
    products = results(-(floats(columns[0], width) * floats(columns[1], width)))
    columns[2][::3] = [p ^ rng.getrandbits(1) for p in products[::3]]  # The sum nearly cancels.
    rows = [[exact.number(bits, width) for bits in row] for row in zip(*columns, strict=True)]
    for name, (ours, theirs) in OPERATIONS.items():
        found = results(ours(*[floats(column, width, rounding) for column in columns]))
        assert found == [exact.pattern(theirs(*row, rounding), width, rounding) for row in rows], (
            name
        )


@WIDTHS
@ROUNDINGS
def test_a_tiny_addend_breaks_a_tie(width, rounding):
    """Rounding in a wider format first would lose it."""
    half = exact.FRACTION[width] // 2 + 1
    a, b = 1 + 2.0**-half, 1 + 2.0 ** (half - exact.FRACTION[width] - 1)
    for tiny in (1, 1 | 1 << width - 1):
        found = floats(exact.pattern(a, width), width, rounding).fma(b, floats(tiny, width))
        expected = exact.fused(a, b, exact.number(tiny, width))
        assert found.bits.as_int() == exact.pattern(expected, width, rounding)


@WIDTHS
@ROUNDINGS
def test_conversions_and_ldexp(width, rounding):
    rng = random.Random(width * 4 + rounding)
    patterns = exact.samples(rng, width, COUNT)
    x, numbers = floats(patterns, width, rounding), [exact.number(p, width) for p in patterns]
    for to in {16, 32, 64} - {width}:
        assert results(x.convert(to)) == [exact.pattern(n, to, rounding) for n in numbers]
    wholes = [
        rng.getrandbits(64) >> rng.randrange(64) << rng.choice([0, 11]) & 2**64 - 1
        for _ in patterns
    ]
    for signed in (False, True):
        expected = [exact.pattern(n - (signed and n >> 63 << 64), width, rounding) for n in wholes]
        assert results(from_integer(value(wholes, 64), signed, width, x.mode)) == expected
    powers = [
        rng.choice([-(2**31), 2**31 - 1, rng.randint(-40, 40), rng.randint(-2200, 2200)])
        for _ in patterns
    ]
    scaled = [
        Fraction(n) * Fraction(2) ** max(min(p, 3000), -3000) if math.isfinite(n) and n else n
        for n, p in zip(numbers, powers, strict=True)
    ]
    assert results(x.ldexp(value(powers, 32))) == [
        exact.pattern(n, width, rounding) for n in scaled
    ]


@WIDTHS
def test_frexp_and_saturating_integers(width):
    patterns = exact.samples(random.Random(width), width, COUNT)
    x, numbers = floats(patterns, width), [exact.number(p, width) for p in patterns]
    mantissas, exponents = x.frexp()
    assert results(mantissas) == [exact.pattern(math.frexp(n)[0], width) for n in numbers]
    assert results(exponents) == [math.frexp(n)[1] % 2**32 for n in numbers]
    for bits in (8, 16, 32, 64):
        for low, high in ((0, 2**bits - 1), (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)):
            expected = [
                0 if math.isnan(n) else int(max(min(n, high), low)) % 2**bits for n in numbers
            ]
            assert results(x.to_integer(bits, low < 0)) == expected


@pytest.mark.parametrize(
    ("field", "reads", "writes"),
    [(0, False, False), (1, True, False), (2, False, True), (3, True, True)],
)
def test_denormals_are_flushed_as_mode_says(field, reads, writes):
    mode = 0xC0 | field << 4
    assert (single(-(2.0**-130), mode) * 2.0**30).bits.as_int() == exact.pattern(
        -(2.0**-100) * reads, 32
    )
    assert (single(-(2.0**-100), mode) * 2.0**-30).bits.as_int() == exact.pattern(
        -(2.0**-130) * writes, 32
    )
    assert single(2.0**-130, mode).gt(0).as_int() == reads
    assert single(2.0**-20, mode).convert(16).bits.as_int() == 16


def test_fp16_ovfl_keeps_true_infinities():
    found = [single(x, DEFAULT_MODE | 1 << 23).convert(16).bits.as_int() for x in (-1e9, math.inf)]
    assert found == [0xFBFF, 0x7C00]


def test_bfloats_round_to_nearest_even():
    found = floats([0x3F808000, 0x3F818000, 0x3F808001, 0x7F7FFFFF, 0xFFFFFFFF], 32).to_bf16()
    assert results(found) == [0x3F80, 0x3F82, 0x3F81, 0x7F80, 0x7FC0]


def test_sine_and_cosine_take_turns_and_have_exact_zeros():
    turns = floats([exact.pattern(x, 32) for x in (-0.0, 0.25, 0.5, 1e30, -1000.25, 1 / 12)], 32)
    assert [exact.number(p, 32) for p in results(turns.approximate("sin"))] == [0, 1, 0, 0, -1, 0.5]
    assert [exact.number(p, 32) for p in results(turns.approximate("cos"))][:5] == [1, 0, -1, 1, 0]


def test_a_loose_nan_is_still_known_to_be_a_nan():
    nan = single(math.inf, loose_nans=True) * 0
    assert nan.bits.undefined_bits.as_int() == 0x803FFFFF
    assert ((nan + 1).is_nan.as_int(), nan.lt(1).as_int()) == (1, 0)
    assert (single(3.0, loose_nans=True) * 0).bits.as_int() == 0


def test_fast_math_flags_leave_only_their_own_cases_open():
    def gaps(result, operand, *flags):
        return relaxed(single(result), [single(operand)], flags).undefined_bits.as_int()

    assert [gaps(0.0, 1.0, "nsz"), gaps(1.0, 0.0, "nsz"), gaps(0.0, math.nan, "ninf")] == [
        1 << 31,
        0,
        0,
    ]
    assert gaps(1.0, math.nan, "nnan") == gaps(math.inf, 1.0, "ninf") == 2**32 - 1
