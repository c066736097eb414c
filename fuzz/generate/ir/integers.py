"""Integer and boolean expressions.

An operation that could give poison or divide by zero gets operands for which it does not, or a
`select` that passes its result over.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Final

from fuzz.generate.ir import constants
from fuzz.generate.ir.builder import Builder, Rule, since
from fuzz.generate.ir.types import (
    count,
    is_any,
    is_boolean,
    is_integer,
    is_scalar,
    is_word,
    mangled,
    width,
    with_width,
)
from fuzz.generate.ir.writer import Value, boolean, constant
from pylower.ir.types import I1, I32, StructType, Type, shaped_like

_PREDICATES: Final = "eq ne ult ugt ule uge slt sgt sle sge".split()
_FIELD_WIDTHS: Final = (8, 16, 24, 1, 4, 7, 9, 12, 15, 17, 23, 25, 31, 32, 33)

_Write = Callable[[Builder, Type], Value]


def _binary(*opcodes: str) -> _Write:
    return lambda b, type_: b.op(b.choices.pick(opcodes), *b.operands(type_))


def _intrinsic(arity: int, *names: str) -> _Write:
    return lambda b, type_: b.apply(b.choices.pick(names), *b.operands(type_, arity))


def _negate(b: Builder, type_: Type) -> Value:
    return b.op("sub", constant(type_, 0), b.value(type_))


def _invert(b: Builder, type_: Type) -> Value:
    return b.op("xor", b.value(type_), -1)


def _logic(b: Builder, type_: Type) -> Value:
    """A network of logical operations on a few values, in which any may be read again."""
    values = [b.value(type_), b.value(type_), b.operand(type_)]
    for _ in range(b.choices.between(2, 4)):
        last = b.op("xor", values[-1], -1) if b.choices.chance(0.15) else values[-1]
        pair = b.choices.shuffled((last, b.choices.pick(values[:-1])))
        values.append(b.keep(b.op(b.choices.pick(("and", "or", "xor")), *pair)))
    return values[-1]


def _merge_bits(b: Builder, type_: Type) -> Value:
    mask, ones, zeros = b.operand(type_), b.value(type_), b.operand(type_)
    if b.choices.chance(0.4):
        return b.op("xor", zeros, b.op("and", mask, b.op("xor", ones, zeros)))
    return b.op("or", b.op("and", ones, mask), b.op("and", zeros, b.op("xor", mask, -1)))


# Known bits and sign bits


def _some_width(b: Builder, bits: int) -> int:
    """Fewer than `bits`."""
    usual = [size for size in (bits // 2, bits - 1, *_FIELD_WIDTHS) if size < bits]
    return b.choices.between(1, bits - 1) if b.choices.chance(0.3) else b.choices.pick(usual)


def narrow(b: Builder, type_: Type, bits: int, signed: bool) -> Value:
    """A value that fits in fewer bits than its type has, in a way that LLVM can see."""
    spare, form = width(type_) - bits, b.choices.below(9)
    right = "ashr" if signed else "lshr"
    if form == 8:
        number = b.number(bits) % (1 << bits)
        return constant(type_, number - (signed and number >> bits - 1 << bits))
    if form == 7 and bits in (1, 8, 16, 32):
        return b.keep(b.resize(b.value(with_width(type_, bits)), type_, signed))
    value = b.value(type_)
    if form in (2, 3):
        return b.keep(b.op(right, value, spare))
    if form == 4:
        top = (1 << bits - signed) - 1
        value = b.apply("smax", value, -top - 1) if signed else value
        return b.keep(b.apply("smin" if signed else "umin", value, top))
    if form == 5:
        value = b.op(b.choices.pick(("lshr", "ashr")), value, constants.shift(b.choices, spare + 1))
    if form >= 6:
        return b.keep(b.resize(b.resize(value, with_width(type_, bits)), type_, signed))
    if signed:
        return b.keep(b.op("ashr", b.op("shl", value, spare), spare))
    return b.keep(b.op("and", value, (1 << bits) - 1))


def _any_narrow(b: Builder, type_: Type) -> Value:
    return narrow(b, type_, _some_width(b, width(type_)), b.choices.chance(0.5))


def _narrow_pair(b: Builder, type_: Type, signed: bool) -> list[Value]:
    """Mostly of the width and the signedness that the operation would like."""
    bits = _some_width(b, width(type_))
    other = _some_width(b, width(type_)) if b.choices.chance(0.4) else bits
    return [narrow(b, type_, size, signed != b.choices.chance(0.1)) for size in (bits, other)]


def _fix_bits(b: Builder, type_: Type) -> Value:
    return b.op(b.choices.pick(("and", "or", "and", "xor")), b.value(type_), b.constant(type_))


def _sub_word(b: Builder, type_: Type) -> Value:
    """An aligned byte or half, extended."""
    bits = 16 if width(type_) > 16 and b.choices.chance(0.4) else 8
    value, low = b.value(type_), bits * b.choices.below(width(type_) // bits)
    value = b.op(b.choices.pick(("lshr", "lshr", "ashr")), value, low) if low else value
    if b.choices.chance(0.5):
        return b.resize(b.resize(value, with_width(type_, bits)), type_, b.choices.chance(0.7))
    return b.op("and", value, (1 << bits) - 1)


def _assemble(b: Builder, type_: Type) -> Value:
    """Bytes or halves of a few values, each moved to a place of its own."""
    choices, size = b.choices, 16 if width(type_) > 16 and b.choices.chance(0.3) else 8
    sources, parts = [b.value(type_), b.operand(type_, 0.1)], []
    places = range(0, width(type_) - size + 1, size)
    for place in choices.shuffled(places)[: choices.between(2, 4)]:
        part, move = choices.pick(sources), place - choices.pick(places)
        if move:
            part = b.op("shl" if move > 0 else choices.pick(("lshr", "ashr")), part, abs(move))
        parts.append(part if choices.chance(0.1) else b.op("and", part, (1 << size) - 1 << place))
    return reduce(partial(b.op, choices.pick(("or", "or", "or", "xor", "add"))), parts)


def _move_bytes(b: Builder, type_: Type) -> Value:
    value, bits = b.value(type_), width(type_)
    opcode = b.choices.pick(("and", "or", "shl", "lshr", "ashr", "fshr", "fshl", "bswap"))
    if opcode == "bswap":
        return b.apply("bswap", value) if bits % 16 == 0 else value
    if opcode in ("and", "or"):
        return b.op(opcode, value, constants.byte_mask(b.choices, bits))
    amount = 8 * b.choices.between(1, (bits - 1) // 8)
    if opcode[0] == "f":
        return b.apply(opcode, value, b.operand(type_), amount)
    return b.op(opcode, value, amount)


# Shifts and counts


def amount(b: Builder, type_: Type) -> Value:
    """Less than the type's width."""
    bits = width(type_)
    if not b.choices.chance(0.4):
        different = count(type_) if b.choices.chance(0.3) else 1
        return constant(type_, *(constants.shift(b.choices, bits) for _ in range(different)))
    if bits & bits - 1 or b.choices.chance(0.15):
        return b.apply("umin", b.value(type_), bits - 1)
    masked = b.op("and", b.value(type_), bits - 1 >> b.choices.pick((0, 0, 0, 1, 2)))
    if b.choices.chance(0.15):
        return b.op("sub", constant(type_, bits - 1), masked)
    return b.op("or", masked, bits // 2) if b.choices.chance(0.15) else masked


def _shift(b: Builder, type_: Type) -> Value:
    opcode, value = b.choices.pick(("shl", "lshr", "ashr")), b.operand(type_, 0.1)
    if not b.choices.chance(0.1):
        return b.op(opcode, value, amount(b, type_))
    by = b.value(type_)
    fits = b.compare("ult", by, width(type_))
    return b.select(fits, b.op(opcode, value, by), b.operand(type_, 0.8))


def _funnel_shift(b: Builder, type_: Type) -> Value:
    high = b.value(type_)
    low = high if b.choices.chance(0.3) else b.operand(type_)
    by = b.operand(type_) if b.choices.chance(0.4) else amount(b, type_)
    return b.apply(b.choices.pick(("fshl", "fshr")), high, low, by)


def _variable_field(b: Builder, type_: Type) -> Value:
    mask = b.op("add", b.op("shl", constant(type_, 1), amount(b, type_)), -1)
    if b.choices.chance(0.25):
        return b.op("shl", mask, amount(b, type_))
    if b.choices.chance(0.4):
        spare = amount(b, type_)
        return b.op(b.choices.pick(("lshr", "ashr")), b.op("shl", b.value(type_), spare), spare)
    return b.op("and", b.op("lshr", b.value(type_), amount(b, type_)), mask)


def _count_zeros(b: Builder, type_: Type) -> Value:
    name, value = b.choices.pick(("ctlz", "cttz")), b.value(type_)
    if not b.choices.chance(0.6):
        return b.apply(name, value, boolean(False))
    zeros = b.apply(name, value, boolean(b.choices.chance(0.6)))
    otherwise = constant(type_, b.choices.pick((-1, -1, width(type_), 0)))
    if b.choices.chance(0.5):
        return b.select(b.compare("eq", value, 0), otherwise, zeros)
    return b.select(b.compare("ne", value, 0), zeros, otherwise)


# Extremes and saturation


def _extreme(b: Builder, sign: str, which: str, left: Value, right: Value) -> Value:
    if not b.choices.chance(0.25):
        return b.apply(sign + which, left, right)
    relation = ("l" if which == "min" else "g") + b.choices.pick("te")
    return b.select(b.compare(sign + relation, left, right), left, right)


def _extremes(b: Builder, type_: Type) -> Value:
    """A chain of minima and maxima, such as a clamp or a median."""
    choices, sign = b.choices, b.choices.pick("su")
    x, y, z = b.value(type_), b.operand(type_, 0.5), b.operand(type_, 0.5)
    inner, outer = choices.shuffled(("min", "max"))
    first, form = _extreme(b, sign, inner, x, y), choices.below(5)
    if form < 2:
        return first
    if form == 4:
        z = _extreme(b, sign, inner, _extreme(b, sign, outer, x, y), z)
    other = choices.pick("su") if choices.chance(0.2) else sign
    return _extreme(b, other, inner if choices.chance(0.25) else outer, b.keep(first), z)


def _distance(b: Builder, type_: Type) -> Value:
    if not b.choices.chance(0.5):
        return b.apply("abs", b.value(type_), boolean(False))
    sign, pair = b.choices.pick("us"), b.operands(type_)
    return b.op("sub", _extreme(b, sign, "max", *pair), _extreme(b, sign, "min", *pair))


def _three_way(b: Builder, type_: Type) -> Value:
    left, right = b.operands(_other_integer(b, type_))
    name = f"{b.choices.pick('su')}cmp.{mangled(type_)}.{mangled(left.type)}"
    return b.call(name, type_, left, right)


def _saturating_shift(b: Builder, type_: Type) -> Value:
    return b.apply(b.choices.pick(("ushl.sat", "sshl.sat")), b.value(type_), amount(b, type_))


def _saturating_truncation(b: Builder, type_: Type) -> Value:
    bits, signed = width(type_), b.choices.chance(0.5)
    value = b.value(with_width(type_, 2 * bits))
    bounds = [("smax", -signed << bits - 1), ("smin", (1 << bits - signed) - 1)]
    for name, bound in b.choices.shuffled(bounds):
        value = b.apply(name, value, bound)
    return b.resize(value, type_)


# Carries, products and quotients


def _from_boolean(b: Builder, type_: Type) -> Value:
    return b.resize(b.value(with_width(type_, 1)), type_, b.choices.chance(0.3))


def _with_overflow(names: str, b: Builder, type_: Type) -> Value:
    """The result or its flag, whichever has this type. The other is mostly stored."""
    number = _other_integer(b, type_) if is_boolean(type_) else type_
    left, right = b.operands(number)
    if b.choices.chance(0.3):
        right = _from_boolean(b, number)
    operation = b.choices.pick(names.split())
    if operation == "smul" and width(number) > 32 and b.settings.global_isel:
        operation = "umul"
    name = f"{operation}.with.overflow.{mangled(number)}"
    both = b.call(name, StructType((number, with_width(type_, 1))), left, right)
    if b.choices.chance(0.8):
        b.offer(b.field(both, int(number == type_)))
    return b.field(both, int(number != type_))


def _carry_in(b: Builder, type_: Type) -> Value:
    """A middle word of a long sum or difference. Either step may report its carry."""
    opcode, both = b.choices.pick(("add", "sub")), StructType((type_, with_width(type_, 1)))
    total, *terms = b.operands(type_)
    carry = _with_overflow(f"u{opcode}", b, with_width(type_, 1)) if b.choices.chance(0.6) else None
    incoming = b.resize(carry, type_) if carry else _from_boolean(b, type_)
    terms.insert(b.choices.chance(0.7), incoming)
    carries: list[Value] = []
    for term in terms:
        if b.choices.chance(0.55):
            result = b.call(f"u{opcode}.with.overflow.{mangled(type_)}", both, total, term)
            total, carries = b.field(result, 0), [*carries, b.field(result, 1)]
        else:
            total = b.op(opcode, total, term)
    if carries:
        b.offer(reduce(partial(b.op, "or"), carries))
    return total


def _carry_out(b: Builder, type_: Type) -> Value:
    left, right = b.operands(_other_integer(b, type_))
    result = b.offer(b.op(b.choices.pick(("add", "sub")), left, right))
    return b.compare(b.choices.pick(("ult", "ugt", "uge", "ule")), result, left)


def _product(b: Builder, type_: Type) -> Value:
    product = b.op("mul", *_narrow_pair(b, type_, b.choices.chance(0.5)))
    return b.op("add", b.keep(product), b.operand(type_)) if b.choices.chance(0.4) else product


def _high_half(b: Builder, type_: Type) -> Value:
    """Of a product or a sum that is worked out at twice the width."""
    choices, bits, signed = b.choices, width(type_), b.choices.chance(0.5)
    wide = with_width(type_, 2 * bits)
    pair = _narrow_pair(b, type_, signed) if choices.chance(0.4) else b.operands(type_)
    opcode = choices.pick(("mul", "mul", "mul", "add", "sub"))
    result = b.op(opcode, *(b.resize(each, wide, signed != choices.chance(0.1)) for each in pair))
    if choices.chance(0.3):
        b.offer(b.resize(result, type_))
    by = constants.shift(choices, 2 * bits) if choices.chance(0.3) else bits
    return b.resize(b.op(choices.pick(("lshr", "ashr")), result, by), type_)


def _dot_product(b: Builder, type_: Type) -> Value:
    choices, signed = b.choices, b.choices.chance(0.5)
    total, vectors = b.operand(type_), (b.value(I32), b.value(I32))

    def byte(vector: Value, index: int) -> Value:
        index = choices.below(4) if choices.chance(0.1) else index
        part = b.resize(b.op("lshr", vector, 8 * index), with_width(I32, 8))
        return b.resize(part, type_, signed != choices.chance(0.05))

    for index in choices.shuffled(range(4))[: choices.between(2, 4)]:
        product = b.op("mul", *(byte(vector, index) for vector in vectors))
        total = b.op("add", *choices.shuffled((total, product)))
    return total


def _divide(b: Builder, type_: Type) -> Value:
    choices, signed = b.choices, b.choices.chance(0.5)
    is_narrow = choices.chance(0.65)
    left, right = _narrow_pair(b, type_, signed) if is_narrow else b.operands(type_)
    if choices.chance(0.25):
        number = b.number(width(type_))
        right = constant(type_, 2 if (number + 1) % (1 << width(type_)) < 2 else number)
    else:
        if signed and not is_narrow:  # The least number divided by -1 would overflow.
            left = b.op("or", left, 1) if choices.chance(0.5) else b.apply("smax", left, -1)
        right = _not_zero(b, right)
    if choices.chance(0.15):
        b.offer(b.op("srem" if signed else "urem", left, right))
    return b.op("us"[signed] + choices.pick(("div", "div", "rem")), left, right)


def _not_zero(b: Builder, value: Value) -> Value:
    form = b.choices.below(6)
    if form < 3:
        return b.op("or", value, 1)
    if form == 3:
        return b.op("shl", constant(value.type, 1), amount(b, value.type))
    if form == 4:
        return b.apply("umax", value, 1)
    return b.select(b.compare("ne", value, 0), value, b.choices.pick((1, -1)))


def _flagged(b: Builder, type_: Type) -> Value:
    """An operation with a flag that its operands make true."""
    choices, bits, signed = b.choices, width(type_), b.choices.chance(0.5)
    flag, form, some = "nsw" if signed else "nuw", choices.below(6), _some_width(b, bits)
    if form == 0:
        opcode = choices.pick(("add", "sub")) if signed else "add"
        return b.op(f"{opcode} {flag}", *(narrow(b, type_, bits - 1, signed) for _ in range(2)))
    if form == 1:
        return b.op(f"mul {flag}", *(narrow(b, type_, n, signed) for n in (some, bits - some)))
    if form == 2:
        return b.op(f"shl {flag}", narrow(b, type_, some, signed), choices.below(bits - some + 1))
    high = b.op("shl", b.value(type_), some)
    if form == 3:
        return b.op("ashr exact" if signed else "lshr exact", high, choices.below(some + 1))
    if form == 4:
        opcode = "or disjoint" if b.release >= 18 else "add nuw nsw"
        return b.op(opcode, high, narrow(b, type_, some, False))
    left, right = b.operands(type_)
    return b.select(b.compare("uge", left, right), b.op("sub nuw", left, right), b.operand(type_))


# Conversions, comparisons and selects


def _other_integer(b: Builder, type_: Type) -> Type:
    """One of the case's integer widths, in the shape of `type_`."""
    return with_width(type_, width(b.some_type(is_integer)))


def _resized(b: Builder, type_: Type) -> Value:
    other = _other_integer(b, type_)
    if other == type_:
        other = with_width(type_, b.choices.pick((32, 16, 8, 64)))
    return b.resize(b.value(other), type_, b.choices.chance(0.5))


def _compare(b: Builder, type_: Type) -> Value:
    return b.compare(b.choices.pick(_PREDICATES), *b.operands(_other_integer(b, type_)))


def _test_bits(b: Builder, type_: Type) -> Value:
    value = b.value(_other_integer(b, type_))
    if b.choices.chance(0.3):
        return b.compare(*b.choices.pick((("slt", value, 0), ("sgt", value, -1), ("ne", value, 0))))
    mask = b.number(width(value.type)) if b.choices.chance(0.4) else 1 << b.choices.below(3)
    expected = b.choices.pick((0, 0, mask))
    return b.compare(b.choices.pick(("eq", "ne")), b.op("and", value, mask), expected)


def _select(b: Builder, type_: Type) -> Value:
    condition = b.value(I1 if b.choices.chance(0.4) else shaped_like(type_, I1))
    return b.select(condition, b.operand(type_, 0.4), b.operand(type_, 0.4))


def _select_compared(b: Builder, type_: Type) -> Value:
    """The arms have to do with the operands of the comparison."""
    pair = b.operands(type_)
    condition = b.keep(b.compare(b.choices.pick(_PREDICATES), *pair))
    first, second = b.choices.shuffled(pair)
    if b.choices.chance(0.6):
        second = b.operand(type_) if b.choices.chance(0.5) else b.op("sub", second, first)
    return b.select(condition, *b.choices.shuffled((first, second)))  # type: ignore[arg-type]


def _freeze(b: Builder, type_: Type) -> Value:
    value = b.value(type_)
    return b.emit(type_, f"freeze {value}", value)


def _is_logical(type_: Type) -> bool:
    return is_integer(type_) or is_boolean(type_)


def _has_bytes(type_: Type) -> bool:
    return is_integer(type_) and width(type_) > 8


def _is_short(type_: Type) -> bool:
    """Whether the target has something for twice its width."""
    return is_integer(type_) and width(type_) <= (64 if is_scalar(type_) else 32)


def _has_flag(type_: Type) -> bool:
    return is_boolean(type_) or _is_short(type_)


SUB_WORD: Final = Rule("sub-words", 3, _has_bytes, _sub_word)
RULES: Final = (
    Rule("", 0.6, is_integer, _binary("add", "xor", "sub", "and", "or", "mul")),
    Rule("", 2, is_boolean, _compare),
    Rule("", 0.2, is_integer, _resized),
    Rule("arithmetic", 4, is_integer, _binary("add", "add", "sub", "mul")),
    Rule("arithmetic", 0.5, is_integer, _negate),
    Rule("bitwise", 2, is_integer, _binary("and", "or", "xor")),
    Rule("bitwise", 2, is_integer, _logic),
    Rule("bitwise", 0.6, is_integer, _invert),
    Rule("bitwise", 0.6, is_integer, _merge_bits),
    Rule("known-bits", 3, is_integer, _any_narrow),
    Rule("known-bits", 1.5, is_integer, _fix_bits),
    Rule("known-bits", 2, is_boolean, _test_bits),
    Rule("bit-fields", 2, is_integer, _any_narrow),
    Rule("bit-fields", 1.5, is_integer, _variable_field),
    SUB_WORD,
    Rule("bytes", 1.5, _has_bytes, _assemble),
    Rule("bytes", 2.5, _has_bytes, _move_bytes),
    Rule("bytes", 1, _has_bytes, _binary("or")),
    Rule("shifts", 4, is_integer, _shift),
    Rule("shifts", 1, is_integer, _funnel_shift),
    Rule("counts", 2, is_integer, _count_zeros),
    Rule("counts", 1, is_integer, _intrinsic(1, "ctpop", "bitreverse")),
    Rule("extremes", 3.5, is_integer, _extremes),
    Rule("extremes", 1, is_integer, _distance),
    Rule("extremes", 0.3, is_integer, _three_way, since(20, global_isel=False)),
    Rule(
        "saturation", 3, is_integer, _intrinsic(2, "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
    ),
    Rule("saturation", 0.3, is_integer, _saturating_shift),
    Rule("saturation", 0.7, _is_short, _saturating_truncation),
    Rule("carries", 2.5, _has_flag, partial(_with_overflow, "uadd usub uadd usub sadd ssub")),
    Rule("carries", 2, _is_short, _carry_in),
    Rule("carries", 1.2, is_integer, _from_boolean),
    Rule("carries", 1.5, is_integer, _binary("add", "sub")),
    Rule("carries", 1, is_boolean, _carry_out),
    Rule("products", 2.5, is_integer, _product),
    Rule("products", 1.5, _is_short, _high_half),
    Rule("products", 0.5, _has_flag, partial(_with_overflow, "umul smul")),
    Rule("products", 0.6, is_word, _dot_product),
    Rule("divisions", 3, _is_short, _divide),
    Rule("flags", 2.5, is_integer, _flagged),
    Rule("flags", 0.6, is_any, _freeze),
    Rule("resizes", 3.5, is_integer, _resized),
    Rule("resizes", 0.5, is_boolean, _resized),
    Rule("selects", 3, is_any, _select),
    Rule("selects", 1, is_integer, _select_compared),
    Rule("booleans", 4, is_boolean, _binary("and", "or", "xor", "and", "or", "xor", "add")),
    Rule("booleans", 1, is_boolean, _invert),
    Rule("booleans", 1, is_boolean, _test_bits),
    Rule("booleans", 1.5, is_integer, _from_boolean),
    Rule("booleans", 1, _is_logical, _select),
)
