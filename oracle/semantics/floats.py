"""IEEE floats of 16, 32 and 64 bits, computed under MODE.

Every NaN that is computed is the same one: positive, quiet and without a payload. Changing the
sign is no computation, and neither flushes a denormal nor quiets a NaN.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from oracle.semantics.domain import FRACTION_BITS, Data, Function, Rounding
from oracle.semantics.value import Value, concat

_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


class Mode(NamedTuple):
    """The MODE register. It has one set of fields for f32, and one for f16 and f64."""

    register: int
    loose_nans: bool = False
    """Whether the sign and payload of a computed NaN are undefined."""

    def rounding(self, width: int) -> Rounding:
        return Rounding(self.register >> (0 if width == 32 else 2) & 3)

    def flushes_inputs(self, width: int) -> bool:
        return not self.register & (0x10 if width == 32 else 0x40)

    def flushes_results(self, width: int) -> bool:
        return not self.register & (0x20 if width == 32 else 0x80)

    @property
    def dx10_clamp(self) -> bool:
        return bool(self.register & 0x100)

    @property
    def ieee(self) -> bool:
        return bool(self.register & 0x200)

    @property
    def fp16_ovfl(self) -> bool:
        """Whether an f16 that overflows becomes the largest finite one."""
        return bool(self.register & 1 << 23)

    def with_rounding(self, rounding: Rounding) -> Mode:
        return Mode(self.register & ~0xF | rounding * 5, self.loose_nans)

    def with_denormals(self, kept: bool) -> Mode:
        return Mode(self.register & ~0xF0 | 0xF0 * kept, self.loose_nans)


def pattern_of(number: float, width: int) -> int:
    """The bits of the float that is nearest to a number."""
    return int.from_bytes(struct.pack(_FORMATS[width], number), "little")


class Float:
    """Immutable. An operation takes its mode from its first operand. A Python number takes the
    width of the float that it meets."""

    __slots__ = ("bits", "mode", "width")

    def __init__(self, bits: Value, mode: Mode) -> None:
        self.bits, self.mode, self.width = bits, mode, bits.width

    def constant(self, number: float) -> Float:
        return Float(self.bits.constant(pattern_of(number, self.width)), self.mode)

    def under(self, mode: Mode) -> Float:
        return Float(self.bits, mode)

    def where(self, bit: Value, other: Float | float) -> Float:
        """This float where the bit is set, and elsewhere the other."""
        return Float(bit.select(self.bits, self._operand(other).bits), self.mode)

    def unless(self, bit: Value, other: Float | float) -> Float:
        """The other where the bit is set, and elsewhere this float."""
        return Float(bit.select(self._operand(other).bits, self.bits), self.mode)

    def _operand(self, other: Float | float) -> Float:
        if not isinstance(other, Float):
            return self.constant(other)
        if other.width != self.width:
            raise ValueError(f"floats of {self.width} and {other.width} bits")
        return other

    # The format. These see the bits as they are.

    @property
    def fraction_bits(self) -> int:
        return FRACTION_BITS[self.width]

    @property
    def bias(self) -> int:
        return (1 << self.width - self.fraction_bits - 2) - 1

    @property
    def _infinity(self) -> int:
        return 2 * self.bias + 1 << self.fraction_bits

    @property
    def _sign_bit(self) -> int:
        return 1 << self.width - 1

    @property
    def _quiet_bit(self) -> int:
        return 1 << self.fraction_bits - 1

    @property
    def _magnitude(self) -> Value:
        return self.bits & self._sign_bit - 1

    @property
    def sign(self) -> Value:
        return self.bits.sign

    @property
    def exponent(self) -> Value:
        """The biased field, in 32 bits."""
        return (self._magnitude >> self.fraction_bits).resize(32)

    @property
    def is_nan(self) -> Value:
        return self._magnitude.ugt(self._infinity)

    @property
    def is_signalling(self) -> Value:
        return self.is_nan & (self.bits & self._quiet_bit).eq(0)

    @property
    def is_infinite(self) -> Value:
        return self._magnitude.eq(self._infinity)

    @property
    def is_finite(self) -> Value:
        return self._magnitude.ult(self._infinity)

    @property
    def is_zero(self) -> Value:
        return self._magnitude.eq(0)

    @property
    def is_denormal(self) -> Value:
        return self._is_tiny & ~self.is_zero

    @property
    def _is_tiny(self) -> Value:
        return (self.bits & self._infinity).eq(0)

    def is_in(self, classes: Value) -> Value:
        """Whether its class has its bit set. From bit 0: signalling NaN, quiet NaN, and then
        infinite, normal, denormal and zero, from the negative to the positive."""
        number = classes.constant
        rank = self.is_zero.select(number(0), self._is_tiny.select(number(1), 2))
        rank = self.is_infinite.select(3, rank)
        nan = (self.bits & self._quiet_bit).eq(0).select(number(0), 1)
        return (classes >> self.is_nan.select(nan, self.sign.select(5 - rank, 6 + rank))).bit(0)

    def __neg__(self) -> Float:
        return Float(self.bits ^ self._sign_bit, self.mode)

    def __abs__(self) -> Float:
        return Float(self._magnitude, self.mode)

    def with_sign(self, sign: Value) -> Float:
        return Float(self._magnitude | sign.zext(self.width) << self.width - 1, self.mode)

    # What MODE does to operands and results.

    def flushed(self) -> Float:
        return Float(self._is_tiny.select(self.bits & self._sign_bit, self.bits), self.mode)

    def as_input(self) -> Float:
        """What an operation sees of it. That of a NaN is only whether it is quiet."""
        seen = self.flushed() if self.mode.flushes_inputs(self.width) else self
        if seen.bits.undef is None:
            return seen
        quiet_nan = self._infinity | self._quiet_bit
        is_quiet = (seen.bits & quiet_nan).eq(quiet_nan)
        return seen.unless(is_quiet.frozen & ~is_quiet.is_undefined, self._nan)

    def as_result(self) -> Float:
        """What an operation gives that has come to this number."""
        return self.unless(self.is_nan, self._nan)._finished()

    @property
    def _nan(self) -> Float:
        return Float(self.bits.constant(self._infinity | self._quiet_bit), self.mode)

    def _finished(self) -> Float:
        result = self.flushed() if self.mode.flushes_results(self.width) else self
        if not self.mode.loose_nans:
            return result
        free = self.bits.constant(self._sign_bit | self._quiet_bit - 1)
        return Float(result.bits.with_undefined(result.is_nan.frozen.select(free, 0)), self.mode)

    def canonical(self) -> Float:
        return self.as_input().as_result()

    def _inputs(self, others: Sequence[Float | float]) -> list[Value]:
        operands = [self, *(self._operand(other).under(self.mode) for other in others)]
        return [each.as_input().bits for each in operands]

    def _arithmetic(self, primitive: Callable[..., Data], *others: Float | float) -> Float:
        inputs = self._inputs(others)
        arguments = [each.data for each in inputs]
        return _rounded(
            lambda rounding: primitive(*arguments, self.width, rounding),
            inputs,
            self.width,
            self.mode,
            self.mode.rounding(self.width),
        )

    # Arithmetic.

    def __add__(self, other: Float | float) -> Float:
        return self._arithmetic(self.bits.domain.fadd, other)

    def __sub__(self, other: Float | float) -> Float:
        return self + -other

    def __mul__(self, other: Float | float) -> Float:
        return self._arithmetic(self.bits.domain.fmul, other)

    def __truediv__(self, other: Float | float) -> Float:
        return self._arithmetic(self.bits.domain.fdiv, other)

    def __rtruediv__(self, other: float) -> Float:
        return self.constant(other) / self

    def fma(self, factor: Float | float, addend: Float | float) -> Float:
        return self._arithmetic(self.bits.domain.fma, factor, addend)

    def sqrt(self) -> Float:
        return self._arithmetic(self.bits.domain.fsqrt)

    def rounded(self, direction: Rounding) -> Float:
        """To a whole number."""
        fround = self.bits.domain.fround
        return self._arithmetic(lambda a, width, _: fround(a, width, direction))

    def approximate(self, function: Function) -> Float:
        approximate = self.bits.domain.approximate
        return self._arithmetic(lambda a, width, _: approximate(function, a, width))

    def frexp(self) -> tuple[Float, Value]:
        """A mantissa from 0.5 to under 1, and an exponent of 32 bits. A zero, an infinity or a
        NaN is its own mantissa, with an exponent of zero."""
        x, fraction = self.as_input(), self.fraction_bits
        shift = x._is_tiny.select(x._magnitude.ctlz() - (self.width - 1 - fraction), 0)
        bits = x.bits << shift & (1 << fraction) - 1 | self.bias - 1 << fraction
        exponent = x._is_tiny.select(1 - shift.resize(32), x.exponent) - (self.bias - 1)
        is_number = x.is_finite & ~x.is_zero
        mantissa = Float(bits, self.mode).with_sign(x.sign).where(is_number, x)
        return mantissa.as_result(), is_number.select(exponent, 0)

    def ldexp(self, power: Value | int) -> Float:
        """Times two to a signed power of up to 32 bits. It takes two steps, the first exact."""
        mantissa, exponent = self.frexp()
        total = exponent.sext(64) + (power if isinstance(power, int) else power.sext(64)) - 1
        lowest, highest = -self.bias - self.fraction_bits - 1, self.bias + 1
        total = total.slt(lowest).select(lowest, total.sgt(highest).select(highest, total))
        half = total.ashr(1)
        return mantissa * self._two_to(half + 1) * self._two_to(total - half)

    def _two_to(self, power: Value) -> Float:
        return Float((power + self.bias).resize(self.width) << self.fraction_bits, self.mode)

    # Comparisons give one bit, which is clear if an operand is a NaN.

    def _compare(self, primitive: Callable[..., Data], other: Float | float) -> Value:
        a, b = self._inputs([other])
        return Value(a.domain, primitive(a.data, b.data, self.width), 1).depending_on(a, b)

    def eq(self, other: Float | float) -> Value:
        return self._compare(self.bits.domain.feq, other)

    def lt(self, other: Float | float) -> Value:
        return self._compare(self.bits.domain.flt, other)

    def gt(self, other: Float | float) -> Value:
        return self._operand(other).under(self.mode).lt(self)

    def le(self, other: Float | float) -> Value:
        return self.lt(other) | self.eq(other)

    def ge(self, other: Float | float) -> Value:
        return self.gt(other) | self.eq(other)

    # Conversions.

    def convert(self, width: int) -> Float:
        """To another width. Both narrowings round as f16 and f64 do."""
        a = self.as_input().bits
        return _rounded(
            lambda rounding: a.domain.fconvert(a.data, self.width, width, rounding),
            [a],
            width,
            self.mode,
            self.mode.rounding(64),
        )

    def to_integer(self, width: int, signed: bool) -> Value:
        """Rounded toward zero and saturated, in up to 64 bits. Zero for a NaN."""
        x = self.as_input()
        data = x.bits.domain.to_integer(x._magnitude.data, self.width)
        whole = Value(x.bits.domain, data, 64).depending_on(x.bits).resize(width)
        is_large = x.exponent.uge(self.bias + width - signed) | x.is_infinite
        if not signed:
            return (x.is_nan | x.sign).select(0, is_large.select(-1, whole))
        limit = x.sign.zext(width) + ((1 << width - 1) - 1)
        return x.is_nan.select(0, is_large.select(limit, x.sign.select(-whole, whole)))

    def to_bf16(self) -> Value:
        """The 16 bits of the bfloat that is nearest to this f32."""
        x = self.canonical()
        nearest = x.bits + 0x7FFF + x.bits.bit(16).zext(32)
        return x.is_nan.select(x.bits, nearest).bits(16, 16)


def from_integer(number: Value, signed: bool, width: int, mode: Mode) -> Float:
    """The float for an integer of up to 64 bits."""
    a = number.sext(64) if signed else number.zext(64)
    return _rounded(
        lambda rounding: a.domain.from_integer(a.data, signed, width, rounding),
        [a],
        width,
        mode,
        mode.rounding(width),
    )


def from_bf16(bits: Value, mode: Mode) -> Float:
    """The f32 that a bfloat is the high half of."""
    return Float(concat(bits.constant(0), bits), mode)


def _rounded(
    compute: Callable[[Rounding], Data],
    inputs: Sequence[Value],
    width: int,
    mode: Mode,
    rounding: Rounding,
) -> Float:
    def result(direction: Rounding) -> Float:
        return Float(Value(inputs[0].domain, compute(direction), width).depending_on(*inputs), mode)

    found = result(rounding)
    if width == 16 and mode.fp16_ovfl:
        found = found.unless(found.is_infinite, result(Rounding.TOWARD_ZERO))
    return found._finished()


def relaxed(result: Float | Value, operands: Sequence[Float], flags: Sequence[str]) -> Value:
    """A result's bits, with those undefined that the flags `nsz`, `nnan` and `ninf` leave open."""
    bits, floats = result, operands
    if isinstance(result, Float):
        bits, floats = result.bits, [*operands, result]
        if "nsz" in flags:
            bits = bits.with_undefined(result.is_zero.zext(result.width) << result.width - 1)
    assert isinstance(bits, Value)
    for each in floats:
        if "nnan" in flags:
            bits = bits.with_undefined(each.is_nan)
        if "ninf" in flags:
            bits = bits.with_undefined(each.is_infinite)
    return bits
