"""All the values that a float may rightly have, as an interval.

In it -0 is less than +0. Both ends are NaN if it is sure to be a NaN. The interval between the two
infinities stands for any value, NaN included. Ends are rounded as the operation itself is, so an
exact operation on points gives a point.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from math import inf, nan
from typing import Final, NamedTuple

from oracle.semantics.floats import Float, Mode
from oracle.semantics.value import Value

EXACT: Final = Mode(0xF0)
"""It rounds to nearest and keeps denormals."""


def _precedes(a: Float, b: Float) -> Value:
    def rank(x: Float) -> Value:
        return x.bits ^ (x.sign.sext(x.width) | 1 << x.width - 1)

    return rank(a).ult(rank(b))


class Span(NamedTuple):
    low: Float
    high: Float

    @property
    def ends(self) -> Sequence[Float]:
        return self[:1] if self.low is self.high else self

    @property
    def is_nan(self) -> Value:
        return self.low.is_nan

    @property
    def is_any(self) -> Value:
        if self.low is self.high:
            return self.low.bits.constant(0, 1)
        return self.low.bits.eq(self.low.constant(-inf).bits) & (-self.low).bits.eq(self.high.bits)

    @property
    def has_zero(self) -> Value:
        return self.low.le(0) & self.high.ge(0)

    @property
    def has_both_signs(self) -> Value:
        return self.low.sign & ~self.high.sign & ~self.is_nan

    @property
    def may_be_infinite(self) -> Value:
        return self.low.is_infinite | self.high.is_infinite

    @property
    def magnitude(self) -> "Span":
        if self.low is self.high:
            return point(abs(self.low))
        found = between(abs(self.low), abs(self.high))
        found = Span(found.low.unless(self.has_both_signs, 0), found.high)
        return found.any_where(self.is_any)

    def __neg__(self) -> "Span":
        return point(-self.low) if self.low is self.high else Span(-self.high, -self.low)

    def unless(self, bit: Value, other: "Span") -> "Span":
        if bit.is_zero:
            return self
        return Span(self.low.unless(bit, other.low), self.high.unless(bit, other.high))

    def any_where(self, bit: Value) -> "Span":
        return self.unless(bit, Span(self.low.constant(-inf), self.low.constant(inf)))

    def flushed_or_not(self) -> "Span":
        low, high = self
        to_zero = low.is_denormal & ~low.sign | high.is_denormal & high.sign
        return self if to_zero.is_zero else between(low, high, low.flushed(), high.flushed())

    def with_either_zero(self) -> "Span":
        low, high = self
        if (low.is_zero | high.is_zero).is_zero:
            return self
        return Span(low.unless(low.is_zero, -0.0), high.unless(high.is_zero, 0.0))

    def widened(self, steps: int, where: Value) -> "Span":
        """By so many floats at each end, but not across zero."""

        def moved(x: Float, down: bool) -> Float:
            size, top = abs(x).bits, x.constant(inf).bits
            smaller = size.ult(steps).select(0, size - steps)
            larger = size.ugt(top - steps).select(top, size + steps)
            new = Float((x.sign ^ down).select(smaller, larger), EXACT).with_sign(x.sign)
            return new.where(where & ~x.is_nan, x)

        return Span(moved(self.low, True), moved(self.high, False))

    def bits(self, may_signal: Value) -> Value:
        """Those that all of its values share. The others are undefined."""
        low, high = self
        undefined = low.bits.constant(0)
        if low is not high:
            sizes = abs(low).bits, abs(high).bits
            differing = self.has_both_signs.select(sizes[0] | sizes[1], sizes[0] ^ sizes[1])
            undefined = undefined.constant(-1) >> differing.ctlz()
            undefined |= (low.bits ^ high.bits) & 1 << low.width - 1
            undefined = self.is_any.select(-1, undefined)
        if (is_nan := self.is_nan).is_zero:
            return low.bits.with_undefined(undefined)
        quiet, infinity = low.constant(nan).bits, low.constant(inf).bits
        payload = ~may_signal.select(infinity, quiet)
        return is_nan.select(quiet, low.bits).with_undefined(is_nan.select(payload, undefined))


def point(x: Float) -> Span:
    return Span(x, x)


def between(first: Float, *others: Float) -> Span:
    """The least interval that holds these."""
    if not others:
        return point(first)
    low = reduce(lambda a, b: a.where(_precedes(a, b), b), others, first)
    high = reduce(lambda a, b: b.where(_precedes(a, b), a), others, first)
    is_mixed = reduce(Value.__or__, [first.is_nan ^ each.is_nan for each in others])
    return Span(low, high).any_where(is_mixed)


def hull(a: Span, b: Span) -> Span:
    return between(*a.ends, *b.ends)


def of_ends(low: Value, high: Value) -> Span:
    if low is high or (low ^ high).is_zero:
        return point(Float(low, EXACT))
    return Span(Float(low, EXACT), Float(high, EXACT))


def of_bits(bits: Value) -> Span:
    """All that a float with these undefined bits can be."""
    if bits.undef is None:
        return point(Float(bits, EXACT))
    free = bits.undefined_bits
    least, most = Float(bits.frozen & ~free, EXACT), Float(bits.frozen | free, EXACT)
    found = between(least, most).unless(free.sign, Span(-abs(most), abs(most)))
    return found.any_where(most.is_nan ^ least.is_nan)


def at_corners(function: Callable[..., Float], *operands: Span) -> Span:
    """For a function that never changes direction in any one operand."""
    found = between(*[function(*ends) for ends in product(*[each.ends for each in operands])])
    found = point(found.low.under(EXACT)) if found.low is found.high else found
    found = found if found.low is found.high else of_ends(found.low.bits, found.high.bits)
    return found.any_where(reduce(Value.__or__, [each.is_any for each in operands]))
