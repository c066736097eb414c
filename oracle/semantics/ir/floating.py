"""Floats, with just the freedom that flags, metadata and the denormal mode give.

Most runs compute one result that is allowed. The run that confirms a mismatch computes the `Span`
of all of them, and what depends on the choice is undefined.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import ceil, e, log, log2, nan, pi
from typing import Final, NamedTuple

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, Mode, from_bf16
from oracle.semantics.ir.enclosures import (
    EXACT,
    Span,
    at_corners,
    between,
    hull,
    of_bits,
    of_ends,
    point,
)
from oracle.semantics.ir.operation import Operation, on_scalars
from oracle.semantics.ir.scalars import Scalar, either, maybe
from oracle.semantics.operations import floating
from oracle.semantics.state import State, UnsupportedError
from oracle.semantics.value import Value, concat
from pylower.ir.metadata import ulps
from pylower.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, Type, scalar

_LONGEST_SUM: Final = 16
"""The terms that reassociation is taken to move among."""
_LIBRARY_ULPS: Final = 3
"""What OpenCL allows `exp` and `log`, which the back end's expansions are written for."""
_APPROXIMATE_ULPS: Final = 4


def _check(type_: Type) -> Type:
    if (element := scalar(type_)) not in (HALF, BFLOAT, FLOAT, DOUBLE):
        raise UnsupportedError(f"no meaning for arithmetic on {element}")
    return element


def _widened(bits: Value, type_: Type) -> Value:
    """A bfloat is computed with as a float."""
    return from_bf16(bits, EXACT).bits if _check(type_) == BFLOAT else bits


def number_of(op: Operation, value: Scalar, type_: Type) -> Float:
    return Float(_widened(value.bits, type_), op.context.mode)


def raw_span(value: Scalar, type_: Type) -> Span:
    if value.bounds:
        return of_ends(*[_widened(end, type_) for end in value.bounds])
    return of_bits(_widened(value.bits, type_))


def _loosened(op: Operation, span: Span, *, flushes: bool = True) -> Span:
    mode, width = op.context.mode, span.low.width
    if flushes and (mode.flushes_inputs(width) or mode.flushes_results(width)):
        span = span.flushed_or_not()
    return span.with_either_zero() if op.has("nsz") else span


def span_of(op: Operation, value: Scalar, type_: Type) -> Span:
    """What an operation may take an operand for."""
    return _loosened(op, raw_span(value, type_))


def excluded(op: Operation, numbers: Sequence[Float | Span]) -> Value | None:
    """Where `nnan` or `ninf` is broken."""
    bits = []
    for each in numbers if op.has("nnan") else ():
        bits.append(each.is_nan | each.is_any if isinstance(each, Span) else each.is_nan)
    for each in numbers if op.has("ninf") else ():
        bits.append(each.may_be_infinite if isinstance(each, Span) else each.is_infinite)
    return either(*bits)


def as_scalar(op: Operation, result: Float | Span, may_signal: Value | None = None) -> Scalar:
    """In the type of the operation's result."""
    is_bfloat, poison = _check(op.result[0].type) == BFLOAT, excluded(op, [result])
    if isinstance(result, Float):
        return Scalar(result.to_bf16() if is_bfloat else result.bits, poison)
    if is_bfloat:
        result = of_ends(*[from_bf16(end.to_bf16(), EXACT).bits for end in result])
    bits = result.bits(result.is_nan & 0 if may_signal is None else may_signal)
    low, high = result.low.bits, result.high.bits
    if is_bfloat:
        bits, low, high = (each.bits(16, 16) for each in (bits, low, high))
    return Scalar(bits, poison, (low, high))


def _may_signal(op: Operation, operands: Sequence[Scalar]) -> Value:
    """An operation that is folded away passes a signalling NaN on."""
    types = [each.type for each in op.instr.operands]
    numbers = [number_of(op, *pair) for pair in zip(operands, types, strict=False)]
    return reduce(Value.__or__, [maybe(each.is_signalling) for each in numbers])


class Function(NamedTuple):
    one: Callable[..., Float]
    """From the `Operation` and a `Float` for each operand, a result that is allowed."""
    every: Callable[..., Span]
    """From the `Operation` and a `Span` for each operand, all of them."""

    def apply(self, op: Operation, state: State, *operands: Scalar) -> Scalar:
        pairs = list(zip(operands, [each.type for each in op.instr.operands], strict=False))
        poison = either(*[each.poison for each in operands])
        if not state.is_loose("floats"):
            numbers = [number_of(op, *pair) for pair in pairs]
            return as_scalar(op, self.one(op, *numbers)).poisoned(poison, excluded(op, numbers))
        spans = [span_of(op, *pair) for pair in pairs]
        result = as_scalar(op, _loosened(op, self.every(op, *spans)), _may_signal(op, operands))
        return result.poisoned(poison, excluded(op, spans))


def declare(
    names: str, one: Callable[..., Float], every: Callable[..., Span] | None = None
) -> None:
    """Without `every`, it is correctly rounded and never changes direction in an operand."""

    def exactly(op: Operation, *spans: Span) -> Span:
        return at_corners(partial(one, op), *spans)

    on_scalars(names)(Function(one, every or exactly).apply)


def _is_ordinary(*spans: Span) -> Value:
    """Zeros and infinities give exact results, however loose the operation."""

    def is_special(span: Span) -> Value:
        return span.low.is_zero & span.high.is_zero | span.low.is_infinite & span.low.eq(span.high)

    return ~reduce(Value.__or__, map(is_special, spans))


def _is_extreme(*spans: Span) -> Value:
    """Whether a product or a quotient of a few such could overflow or underflow."""

    def is_far(x: Float) -> Value:
        return (x.exponent - 3 * x.bias // 4).ugt(x.bias // 2) & ~x.is_zero

    return reduce(Value.__or__, [is_far(end) for each in spans for end in each.ends])


def _stated_ulps(op: Operation) -> int:
    node = op.metadata("fpmath")
    return ceil(ulps(op.context.module, node)) if node else 0


def _rounded(op: Operation, function: Callable[..., Float], *spans: Span) -> Span:
    """If a user may fuse with it, the interval holds the exact result as well."""
    found = at_corners(function, *spans)
    if op.may_fuse:
        for direction in Rounding.DOWN, Rounding.UP:
            mode = EXACT.with_rounding(direction)
            other = at_corners(lambda a, *rest: function(a.under(mode), *rest), *spans)  # noqa: B023
            found = hull(found, other).unless(
                other.low.is_zero & found.low.is_zero & found.high.is_zero & other.high.is_zero,
                found,
            )
        found = _in_own_type(op, found)
    steps = _stated_ulps(op)
    return found.widened(steps, _is_ordinary(*spans)) if steps else found


def _in_own_type(op: Operation, span: Span) -> Span:
    """The least interval around it that rounding to a bfloat leaves alone."""
    if _check(op.result[0].type) != BFLOAT:
        return span

    def outward(x: Float, down: bool) -> Value:
        is_away = ~(x.sign ^ down) & x.is_finite
        return x.is_nan.select(x.bits, is_away.select(x.bits + 0xFFFF, x.bits) & 0xFFFF_0000)

    return of_ends(outward(span.low, True), outward(span.high, False))


def _off_by(span: Span, error: Float) -> Span:
    down, up = EXACT.with_rounding(Rounding.DOWN), EXACT.with_rounding(Rounding.UP)
    moved = between(span.low.under(down) - error, span.high.under(up) + error)
    return of_ends(moved.low.bits, moved.high.bits).any_where(span.is_any)


def _sum(op: Operation, a: Span, b: Span) -> Span:
    """In any order, a sum errs by no more than a few ulps of each of its terms."""
    found = _rounded(op, Float.__add__, a, b)
    if not op.may_regroup:
        return found
    size = a.magnitude.high + b.magnitude.high
    error = size.under(EXACT.with_rounding(Rounding.UP)) * (_LONGEST_SUM / 2**size.fraction_bits)
    return _off_by(found, error).any_where(~(size * _LONGEST_SUM).is_finite)


def _product(op: Operation, a: Span, b: Span) -> Span:
    found = _rounded(op, Float.__mul__, a, b)
    if not op.may_regroup:
        return found
    return found.widened(_APPROXIMATE_ULPS, _is_ordinary(a, b)).any_where(_is_extreme(a, b))


def _divided(a: Span, b: Span) -> Span:
    return at_corners(Float.__truediv__, a, b).any_where(b.has_both_signs)


def _quotient(op: Operation, a: Span, b: Span) -> Span:
    found, is_ordinary = _rounded(op, Float.__truediv__, a, b), _is_ordinary(a, b)
    if op.has("arcp") or op.has("afn"):
        inverse = _divided(point(b.low.constant(1)), b.flushed_or_not() if op.has("afn") else b)
        inverse = _loosened(op, inverse.widened(1 + _stated_ulps(op), _is_ordinary(b)))
        inverse = inverse.flushed_or_not() if op.has("afn") else inverse
        found = hull(found, at_corners(Float.__mul__, a, inverse))
    if op.has("afn") and a.low.width == 64:  # Newton's steps make a NaN of zeros and infinities.
        found = found.any_where(~is_ordinary | _is_extreme(a, b))
    if op.may_regroup:
        found = found.widened(_APPROXIMATE_ULPS, is_ordinary).any_where(_is_extreme(a, b))
    return found.any_where(b.has_both_signs)


def _fused(op: Operation, a: Span, b: Span, c: Span) -> Span:
    found = _rounded(op, Float.fma, a, b, c)
    if op.name == "fma" and not op.may_regroup:
        return found
    return hull(found, _sum(op, _loosened(op, _in_own_type(op, _product(op, a, b))), c))


def _multiply_add(op: Operation, a: Float, b: Float, c: Float) -> Float:
    """As the back end mostly chooses."""
    gpu = op.context.target.gpu
    has_mad = gpu.version < (9, 4, 0) or gpu.generation == 100
    is_fused = a.width == 64 or not (has_mad and a.mode.flushes_results(a.width))
    return a.fma(b, c) if is_fused else a * b + c


def _root(op: Operation, a: Span) -> Span:
    found = _rounded(op, Float.sqrt, a.flushed_or_not() if op.has("afn") else a)
    is_loose = op.has("afn") or op.may_fuse or op.may_regroup
    return found.widened(2, _is_ordinary(a)) if is_loose else found


declare("fadd", lambda op, a, b: a + b, _sum)
declare("fsub", lambda op, a, b: a - b, lambda op, a, b: _sum(op, a, -b))
declare("fmul", lambda op, a, b: a * b, _product)
declare("fdiv", lambda op, a, b: a / b, _quotient)
declare("fma", lambda op, a, b, c: a.fma(b, c), _fused)
declare("fmuladd", _multiply_add, _fused)
declare("sqrt", lambda op, a: a.sqrt(), _root)
declare("floor", lambda op, a: floating.floor(a))
declare("ceil", lambda op, a: floating.ceil(a))
declare("ftrunc", lambda op, a: floating.trunc(a))
declare("rint nearbyint roundeven", lambda op, a: floating.rndne(a))


def round_away(op: Operation, a: Float) -> Float:
    whole = floating.trunc(a)
    return (whole + a.constant(1).with_sign(a.sign)).where(abs(a - whole).ge(0.5), whole)


declare("round", round_away)


def _remainder(op: Operation, a: Float, b: Float) -> Float:
    """Exact. The dividend's mantissa is shifted a few places at a time, modulo the divisor's."""
    fraction, mode = a.fraction_bits, a.mode
    x, y = a.as_input().under(EXACT), b.as_input().under(EXACT)
    (top, high), (bottom, low) = abs(x).frexp(), abs(y).frexp()
    rest, divisor = ((m.bits & (1 << fraction) - 1 | 1 << fraction).zext(64) for m in (top, bottom))
    is_reduced = abs(x).ge(abs(y)) & x.is_finite & ~y.is_zero
    places, rest = is_reduced.select(high - low, 0).frozen, rest.urem(divisor)
    for _ in range(0, 2 * a.bias + fraction, 63 - fraction):
        if places.is_zero:
            break
        step = places.ult(63 - fraction).select(places, 63 - fraction)
        rest, places = (rest << step).urem(divisor), places - step
    size = Float(rest.resize(a.width), EXACT).ldexp(a.bias - 1).ldexp(low - 1)
    size = size.where(low.sge(0), Float(rest.resize(a.width), EXACT).ldexp(low + a.bias - 2))
    result = size.with_sign(x.sign).where(is_reduced, x)
    result = result.unless(~x.is_finite | y.is_zero | y.is_nan, nan).under(mode).as_result()
    return Float(result.bits.depending_on(a.bits, b.bits), mode)


def _remainders(op: Operation, a: Span, b: Span) -> Span:
    is_unsure = a.low.bits.ne(a.high.bits) | b.low.bits.ne(b.high.bits) | op.has("afn")
    return point(_remainder(op, a.low, b.low)).any_where(is_unsure)


declare("frem", _remainder, _remainders)


# Minima and maxima.


def _extreme(op: Operation, a: Float, b: Float) -> Float:
    is_min = op.name.startswith("min")
    if op.name.endswith("imum"):
        return (floating.minimum if is_min else floating.maximum)(a, b)
    function = floating.min_ if is_min else floating.max_
    return function(a.canonical(), b.canonical(), gpu=op.context.target.gpu)


def _either_extreme(op: Operation, a: Span, b: Span) -> Span:
    """`minnum` and `maxnum` need not order zeros, and may give a NaN for a signalling one."""
    found = at_corners(partial(_extreme, op), a, b)
    found = found.unless(a.has_zero & b.has_zero, found.with_either_zero())
    return found.any_where(a.low.is_signalling | b.low.is_signalling)


declare("{min,max}imum{,num}", _extreme)
declare("{min,max}num", _extreme, _either_extreme)


# The functions of the C library. They are computed in doubles, and rounded.

_SCALES: Final = {"exp": log2(e), "exp2": 1, "exp10": log2(10)}
_FACTORS: Final = {"log": log(2), "log2": 1, "log10": 1 / log2(10)}


def _in_doubles(op: Operation, a: Float, function: Callable[[Float], Float]) -> Float:
    if a.width == 64:
        raise op.unsupported()
    return function(a.convert(64).under(EXACT)).under(a.mode).convert(a.width)


def _exponential(op: Operation, a: Float) -> Float:
    return _in_doubles(op, a, lambda x: (x * _SCALES[op.name]).approximate("exp2"))


def _logarithm(op: Operation, a: Float) -> Float:
    return _in_doubles(op, a, lambda x: x.approximate("log2") * _FACTORS[op.name])


def _exponentials(op: Operation, a: Span) -> Span:
    """Under `afn` the product with the logarithm of the base is rounded first."""
    if op.has("afn"):
        a = a.widened(2 * (op.name != "exp2"), _is_ordinary(a))
    found = at_corners(partial(_exponential, op), a).widened(_LIBRARY_ULPS, _is_ordinary(a))
    return found.flushed_or_not() if op.has("afn") else found


def _logarithms(op: Operation, a: Span) -> Span:
    a = a.flushed_or_not() if op.has("afn") else a
    return at_corners(partial(_logarithm, op), a).widened(_LIBRARY_ULPS, _is_ordinary(a))


def _circular(op: Operation, a: Float) -> Float:
    name = "sin" if op.name == "sin" else "cos"
    return _in_doubles(op, a, lambda x: (x / (2 * pi)).approximate(name))  # type: ignore[arg-type]


def _circulars(op: Operation, a: Span) -> Span:
    """The back end divides the angle by a rounded 2 pi, and old GPUs then keep only a fraction."""
    ulp = 2.0**-a.low.fraction_bits
    error = a.high - a.low + (a.magnitude.high + 4) * (4 * ulp)
    return _off_by(point(_circular(op, a.low)), error).any_where(a.is_any)


def _power(op: Operation, a: Float, b: Float) -> Float:
    return floating.exp(floating.mul_legacy(b, floating.log(a)))


def _powers(op: Operation, a: Span, b: Span) -> Span:
    """The back end takes a logarithm, so only a positive base is meant."""
    everywhere = a.low.bits.constant(1, 1)
    logarithm = at_corners(lambda x: x.approximate("log2"), a).widened(2, everywhere)
    product = at_corners(Float.__mul__, logarithm, b).widened(2, everywhere)
    found = at_corners(lambda x: x.approximate("exp2"), product).widened(_LIBRARY_ULPS, everywhere)
    is_meant = a.low.gt(0) & ~a.low.is_denormal & a.high.is_finite & b.magnitude.high.is_finite
    return found.flushed_or_not().any_where(~is_meant)


declare("exp exp2 exp10", _exponential, _exponentials)
declare("log log2 log10", _logarithm, _logarithms)
declare("sin cos", _circular, _circulars)
declare("pow", _power, _powers)


# The GPU's own approximations, which LLVM folds with other roundings.


def _hardware(name: str, function: Callable[[Float], Float]) -> None:
    def every(op: Operation, a: Span) -> Span:
        exact = at_corners(_UNFLUSHED[name], a)
        found = hull(at_corners(function, a), exact).widened(1, _is_ordinary(a))
        return found.any_where(a.has_both_signs & (name in ("rcp", "rsq")))

    declare(f"amdgcn.{name}", lambda op, a: function(a), every)


_UNFLUSHED: Final[dict[str, Callable[[Float], Float]]] = {
    "rcp": lambda x: 1 / x,
    "rsq": lambda x: x.approximate("rsq"),
    "sqrt": Float.sqrt,
    "exp2": lambda x: x.approximate("exp2"),
    "log": lambda x: x.approximate("log2"),
}
for _name in _UNFLUSHED:
    _hardware(_name, getattr(floating, _name.removesuffix("2")))


def _fast_quotient(op: Operation, a: Span, b: Span) -> Span:
    found = _divided(a.flushed_or_not(), b.flushed_or_not())
    return found.widened(3, _is_ordinary(a, b)).flushed_or_not().any_where(_is_extreme(a, b))


declare("amdgcn.fdiv.fast", lambda op, a, b: a * floating.rcp(b), _fast_quotient)


# Operations that only move bits, so that they neither flush nor quiet.


def with_flags(op: Operation, state: State, result: Scalar, operands: Sequence[Scalar]) -> Scalar:
    """The fast-math flags of an instruction that computes nothing, such as a `select`."""
    type_ = op.result[0].type
    if not (op.has("nnan") or op.has("ninf") or op.has("nsz")):
        return result
    poison = excluded(op, [number_of(op, each, type_) for each in (result, *operands)])
    if op.has("nsz") and state.is_loose("nsz"):
        is_zero = maybe(number_of(op, result, type_).is_zero)
        sign = is_zero.zext(result.bits.width) << result.bits.width - 1
        result = Scalar(result.bits.with_undefined(sign), result.poison)
    return result.poisoned(poison)


@on_scalars("fneg fabs")
def change_sign(op: Operation, state: State, a: Scalar) -> Scalar:
    sign, bounds = 1 << a.bits.width - 1, None
    if a.bounds and op.result[0].type != BFLOAT:
        span = -of_ends(*a.bounds) if op.name == "fneg" else of_ends(*a.bounds).magnitude
        bounds = span.low.bits, span.high.bits
    bits = a.bits ^ sign if op.name == "fneg" else a.bits & sign - 1
    return with_flags(op, state, Scalar(bits, a.poison, bounds), ())


@on_scalars("copysign")
def copysign(op: Operation, state: State, a: Scalar, b: Scalar) -> Scalar:
    bits = concat(a.bits.bits(0, a.bits.width - 1), with_flags(op, state, b, ()).bits.sign)
    return with_flags(op, state, Scalar(bits, either(a.poison, b.poison)), [b])


@on_scalars("canonicalize")
def canonicalize(op: Operation, state: State, a: Scalar) -> Scalar:
    """It alone must flush and quiet."""
    type_, mode = op.result[0].type, op.context.mode
    if not state.is_loose("floats"):
        return as_scalar(op, number_of(op, a, type_).canonical()).poisoned(a.poison)
    span = at_corners(lambda x: x.under(mode).canonical(), raw_span(a, type_))
    return as_scalar(op, _loosened(op, span, flushes=False)).poisoned(a.poison)


def mode_for(op: Operation, state: State) -> Mode:
    return op.context.mode._replace(loose_nans=state.is_loose("nan"))
