"""From floats to truth values, integers and other floats, and back."""

from collections.abc import Callable
from functools import reduce
from typing import Final

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, Mode, from_integer
from oracle.semantics.ir import floating
from oracle.semantics.ir.enclosures import EXACT, Span, at_corners, hull, of_bits, point
from oracle.semantics.ir.floating import as_scalar, excluded, number_of, span_of
from oracle.semantics.ir.operation import Operation, on_scalars
from oracle.semantics.ir.scalars import Scalar, either
from oracle.semantics.operations import integer
from oracle.semantics.state import State
from oracle.semantics.value import Value
from pylower.ir.types import BFLOAT, Type
from pylower.ir.values import MetadataValue

FLOAT_PREDICATES: Final = (
    "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()
)
"""By LLVM's numbers, whose bits stand for equal, greater, less and unordered."""
_ROUNDINGS: Final = {
    "round.upward": Rounding.UP,
    "round.downward": Rounding.DOWN,
    "round.towardzero": Rounding.TOWARD_ZERO,
}


def _source(op: Operation) -> Type:
    return op.instr.operands[0].type


def _choices(op: Operation, state: State, value: Scalar) -> Span:
    if state.is_loose("floats"):
        return span_of(op, value, _source(op))
    return point(number_of(op, value, _source(op)))


def compare(op: Operation, state: State, code: int, first: Scalar, second: Scalar) -> Scalar:
    a, b = _choices(op, state, first), _choices(op, state, second)
    unordered = a.is_nan | b.is_nan
    is_point = a.low is a.high and b.low is b.high
    relations: tuple[Callable[[], Value], ...] = (
        lambda: a.low.eq(b.low) if is_point else a.low.le(b.high) & b.low.le(a.high),
        lambda: a.high.gt(b.low),
        lambda: a.low.lt(b.high),
        lambda: unordered | a.is_any | b.is_any,
    )

    def may_be(codes: int) -> Value:
        chosen = [each() for number, each in enumerate(relations) if codes >> number & 1]
        return reduce(Value.__or__, chosen, unordered.constant(0))

    holds = may_be(code)
    result = holds if is_point else holds.with_undefined(holds & may_be(~code))
    return Scalar(result, either(first.poison, second.poison, excluded(op, [a, b])))


@on_scalars("fcmp")
def fcmp(op: Operation, state: State, a: Scalar, b: Scalar) -> Scalar:
    return compare(op, state, FLOAT_PREDICATES.index(op.instr.predicate), a, b)


@on_scalars("is.fpclass amdgcn.class")
def is_in_class(op: Operation, state: State, a: Scalar, classes: Scalar) -> Scalar:
    number = number_of(op, a, _source(op))
    poison = either(a.poison, classes.poison, excluded(op, [number]))
    result = number.is_in(classes.bits)
    return Scalar(result.with_undefined(number.is_zero & op.has("nsz")), poison)


def _width(op: Operation) -> int:
    return 32 if op.result[0].type == BFLOAT else op.width


def _to_odd(op: Operation, convert: Callable[[Mode], Float], mode: Mode) -> Float:
    """Of the two floats around a number, the odd one rounds to a bfloat as the number does."""
    if op.result[0].type != BFLOAT:
        return convert(mode)
    below, above = (convert(mode.with_rounding(each)) for each in (Rounding.DOWN, Rounding.UP))
    return below.where(below.bits.bit(0), above).under(mode)


def _resized(op: Operation, a: Float) -> Float:
    last = op.instr.operands[-1]
    name = last.metadata if isinstance(last, MetadataValue) and op.name == "fptrunc.round" else ""
    mode = a.mode.with_rounding(_ROUNDINGS.get(str(name), Rounding.NEAREST))
    return _to_odd(op, lambda each: a.under(each).convert(_width(op)), mode).under(a.mode)


def _resizeds(op: Operation, a: Span) -> Span:
    """`afn` lets a double be rounded twice on its way to a half."""
    found = at_corners(lambda x: _resized(op, x), a)
    if op.has("afn") and a.low.width == 64 and op.width == 16:
        return hull(found, at_corners(lambda x: _resized(op, x.convert(32)), a))
    return found


floating.declare("fpext fptrunc fptrunc.round", _resized, _resizeds)


def _from_integer(number: Value, signed: bool, width: int, mode: Mode) -> Float:
    """Of over 64 bits, the low ones count only by whether any is set."""
    if number.width <= 64:
        return from_integer(number, signed, width, mode)
    size = integer.abs_(number) if signed else number
    shift = (size >> 62).eq(0).select(0, number.width - 62 - size.ctlz())
    top = ((size >> shift) | (size >> shift << shift).ne(size).zext(size.width)).bits(0, 64)
    top = number.sign.select(-top, top) if signed else top
    return from_integer(top, True, width, mode).ldexp(shift.resize(32))


@on_scalars("sitofp uitofp")
def integer_to_float(op: Operation, state: State, a: Scalar) -> Scalar:
    signed, width = op.name == "sitofp", _width(op)
    result = _to_odd(op, lambda mode: _from_integer(a.bits, signed, width, mode), EXACT)
    return as_scalar(op, result).poisoned(a.poison, a.bits.sign if op.has("nneg") else None)


def _to_integer(a: Float, width: int, signed: bool) -> tuple[Value, Value]:
    """Rounded toward zero and saturated, and whether it did not fit."""
    x = (a if a.width == 64 else a.convert(64)).under(EXACT).rounded(Rounding.TOWARD_ZERO)
    least, beyond = -signed << width - 1, 1 << width - signed
    is_low, is_high = x.lt(float(least)), x.ge(float(beyond))
    if width <= 64:
        return x.to_integer(width, signed), is_low | is_high | x.is_nan
    mantissa, power = (x.bits & (1 << 52) - 1 | 1 << 52).zext(width), x.exponent - 1075
    size = x.is_zero.select(0, power.sign.select(mantissa >> -power, mantissa << power))
    whole = is_low.select(least, is_high.select(beyond - 1, x.sign.select(-size, size)))
    return x.is_nan.select(0, whole), is_low | is_high | x.is_nan


def _shared(low: Value, high: Value) -> Value:
    """The bits that all the numbers from one to the other have in common."""
    return low if low is high else low.with_undefined(low.constant(-1) >> (low ^ high).ctlz())


@on_scalars("fpto{s,u}i{,.sat} l{,l}{round,rint}")
def float_to_integer(op: Operation, state: State, a: Scalar) -> Scalar:
    span, signed = _choices(op, state, a), not op.name.startswith("fptoui")
    ends = [
        floating.round_away(op, end)
        if "round" in op.name
        else end.rounded(Rounding.NEAREST)
        if "rint" in op.name
        else end
        for end in span.ends
    ]
    numbers, misfits = zip(*[_to_integer(end, op.width, signed) for end in ends], strict=True)
    result = Scalar(_shared(numbers[0], numbers[-1]), either(a.poison, excluded(op, [span])))
    return result if op.name.endswith("sat") else result.poisoned(*misfits)


@on_scalars("ldexp amdgcn.ldexp")
def ldexp(op: Operation, state: State, a: Scalar, exponent: Scalar) -> Scalar:
    power = integer.saturate(exponent.bits.sext(max(exponent.bits.width, 32)), 16, True)

    def one(op: Operation, x: Float) -> Float:
        return x.ldexp(power)

    def every(op: Operation, x: Span) -> Span:
        return at_corners(lambda end: end.ldexp(power.frozen), x).any_where(power.is_undefined)

    return floating.Function(one, every).apply(op, state, a).poisoned(exponent.poison)


@on_scalars("frexp")
def frexp(op: Operation, state: State, a: Scalar) -> tuple[Scalar, Scalar]:
    number = number_of(op, a, _source(op))
    may_flush = number.is_denormal & number.mode.flushes_inputs(number.width)
    mantissa, exponent = Float(number.bits.with_undefined(may_flush), number.mode).frexp()
    exponent = exponent.sext(64).bits(0, op.result[-1].width).with_undefined(~number.is_finite)
    result = of_bits(mantissa.bits) if state.is_loose("floats") else mantissa
    fraction = as_scalar(op, result, either(number.is_signalling))
    return fraction.poisoned(a.poison), Scalar(exponent, a.poison)


@on_scalars("convert.from.fp16")
def from_half_bits(op: Operation, state: State, a: Scalar) -> Scalar:
    return Scalar(Float(a.bits, floating.mode_for(op, state)).convert(op.width).bits, a.poison)


@on_scalars("convert.to.fp16")
def to_half_bits(op: Operation, state: State, a: Scalar) -> Scalar:
    return Scalar(Float(a.bits, floating.mode_for(op, state)).convert(16).bits, a.poison)
