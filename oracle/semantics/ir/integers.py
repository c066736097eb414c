"""Integer instructions and intrinsics, of any width."""

import operator
from collections.abc import Callable
from typing import Final

from oracle.semantics.ir.operation import Operation, on_bits, on_scalars
from oracle.semantics.ir.scalars import Scalar, either
from oracle.semantics.operations import integer
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat

PREDICATES: Final[dict[str, Callable[[Value, Value], Value]]] = {
    name: getattr(Value, name) for name in "eq ne ult ule ugt uge slt sle sgt sge".split()
}


def _is_signed(op: Operation) -> bool:
    return op.name[0] == "s"


def high_product(a: Value, b: Value, signed: bool) -> Value:
    """The upper half of the full product."""
    width = a.width
    if width != 64:
        product = integer.extend(a, 2 * width, signed) * integer.extend(b, 2 * width, signed)
        return product.bits(width, width)
    (a0, a1), (b0, b1) = ([half.zext(64) for half in each.split(32)] for each in (a, b))
    middle = a1 * b0 + (a0 * b0 >> 32)
    high = a1 * b1 + (middle >> 32) + ((middle & 0xFFFF_FFFF) + a0 * b1 >> 32)
    return high - a.sign.select(b, 0) - b.sign.select(a, 0) if signed else high


def _overflows(name: str, a: Value, b: Value, result: Value, signed: bool) -> Value:
    if name == "mul":
        return high_product(a, b, signed).ne(result.sign.sext(a.width) if signed else 0)
    if name == "shl":
        return (result.ashr(b) if signed else result >> b).ne(a)
    if signed:
        return ((result ^ a) & (result ^ b if name == "add" else a ^ b)).sign
    return result.ult(a) if name == "add" else a.ult(b)


def _wraps(op: Operation, a: Value, b: Value, result: Value) -> Value | None:
    flags = [flag for flag in ("nuw", "nsw") if flag in op.instr.flags]
    return either(*[_overflows(op.name, a, b, result, flag == "nsw") for flag in flags])


@on_bits("add sub mul")
def arithmetic(op: Operation, a: Value, b: Value) -> Scalar:
    result = getattr(operator, op.name)(a, b)
    return Scalar(result, _wraps(op, a, b, result))


@on_bits("and xor")
def logic(op: Operation, a: Value, b: Value) -> Value:
    return a & b if op.name == "and" else a ^ b


@on_bits("or")
def or_(op: Operation, a: Value, b: Value) -> Scalar:
    return Scalar(a | b, either((a & b).ne(0)) if op.has("disjoint") else None)


def _is_too_far(amount: Value) -> Value:
    return amount.ugt(amount.width - 1)


@on_bits("shl")
def shl(op: Operation, a: Value, b: Value) -> Scalar:
    result = a << b
    return Scalar(result, either(_is_too_far(b), _wraps(op, a, b, result)))


@on_bits("lshr ashr")
def shift_right(op: Operation, a: Value, b: Value) -> Scalar:
    result = a >> b if op.name == "lshr" else a.ashr(b)
    return Scalar(result, either(_is_too_far(b), (result << b).ne(a) if op.has("exact") else None))


@on_scalars("{s,u}div {s,u}rem")
def divide(op: Operation, state: State, dividend: Scalar, divisor: Scalar) -> Scalar:
    a, b, signed = dividend.bits, divisor.bits, _is_signed(op)
    by_zero, overflows = either(b.eq(0), divisor.poison), None
    op.undefined_if(state, by_zero, "divides by zero or by poison")
    if signed and (least := either(a.eq(1 << a.width - 1), dividend.poison)) is not None:
        overflows = least & b.eq(-1)
        op.undefined_if(state, overflows, "overflows")
    x, y = (integer.abs_(a), integer.abs_(b)) if signed else (a, b)
    is_quotient = op.name.endswith("div")
    result = x.udiv(y) if is_quotient else x.urem(y)
    if signed:
        result = (a.sign ^ b.sign if is_quotient else a.sign).select(-result, result)
    is_inexact = x.urem(y).ne(0) if op.has("exact") else None
    return Scalar(result, either(dividend.poison, by_zero, overflows, is_inexact))


@on_bits("trunc")
def trunc(op: Operation, a: Value) -> Scalar:
    result = a.bits(0, op.width)
    flags = [flag for flag in ("nuw", "nsw") if op.has(flag)]
    return Scalar(
        result, either(*[integer.extend(result, a.width, f == "nsw").ne(a) for f in flags])
    )


@on_bits("zext")
def zext(op: Operation, a: Value) -> Scalar:
    return Scalar(a.zext(op.width), either(a.sign) if op.has("nneg") else None)


@on_bits("sext")
def sext(op: Operation, a: Value) -> Value:
    return a.sext(op.width)


@on_bits("{s,u}{add,sub,mul}.with.overflow")
def with_overflow(op: Operation, a: Value, b: Value) -> list[Value]:
    result = getattr(operator, op.name[1:4])(a, b)
    return [result, _overflows(op.name[1:4], a, b, result, _is_signed(op))]


@on_bits("{s,u}{add,sub}.sat")
def saturating(op: Operation, a: Value, b: Value) -> Value:
    function = integer.add if op.name[1] == "a" else integer.sub
    return function(a, b, signed=_is_signed(op), clamp=1)


@on_bits("{s,u}shl.sat")
def shl_saturating(op: Operation, a: Value, b: Value) -> Scalar:
    signed = _is_signed(op)
    limit = ~a.sign.sext(a.width) ^ 1 << a.width - 1 if signed else a.constant(-1)
    result = _overflows("shl", a, b, a << b, signed).select(limit, a << b)
    return Scalar(result, either(_is_too_far(b)))


@on_bits("{s,u}{min,max}")
def extreme(op: Operation, a: Value, b: Value) -> Value:
    return (integer.min_ if op.name[2] == "i" else integer.max_)(a, b, signed=_is_signed(op))


@on_bits("{s,u}cmp")
def three_way(op: Operation, a: Value, b: Value) -> Value:
    less, greater = (PREDICATES[op.name[0] + each](a, b).zext(op.width) for each in ("lt", "gt"))
    return greater - less


@on_bits("abs")
def abs_(op: Operation, a: Value, least_is_poison: Value) -> Scalar:
    result = integer.abs_(a)
    return Scalar(result, either(result.sign & least_is_poison))


@on_bits("ctlz cttz")
def count_zeros(op: Operation, a: Value, zero_is_poison: Value) -> Scalar:
    return Scalar(a.ctlz() if op.name == "ctlz" else a.cttz(), either(a.eq(0) & zero_is_poison))


@on_bits("ctpop")
def ctpop(op: Operation, a: Value) -> Value:
    return a.ctpop()


@on_bits("bitreverse")
def bitreverse(op: Operation, a: Value) -> Value:
    return a.bitreverse()


@on_bits("bswap")
def bswap(op: Operation, a: Value) -> Value:
    return concat(*reversed(a.split(8)))


@on_bits("fshl fshr")
def funnel_shift(op: Operation, high: Value, low: Value, amount: Value) -> Value:
    width = high.width
    amount = amount.urem(width) if width & width - 1 else amount & width - 1
    left = amount if op.name == "fshl" else width - amount
    return high << left | low >> width - left
