"""Floating-point expressions.

Those that stay in scope have one right number, though its bits may be open as `Open` says. A result
that may be fused or approximated is stored, and nothing reads it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from fuzz.generate.ir.builder import Builder, Rule, Statement, on_gpu, since
from fuzz.generate.ir.integers import narrow
from fuzz.generate.ir.types import (
    is_boolean,
    is_float,
    is_integer,
    is_scalar,
    mangled,
    width,
    with_width,
)
from fuzz.generate.ir.writer import Open, Value, constant, real, word
from pylower.ir.types import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    SimpleType,
    StructType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)

PREDICATES: Final = "olt ogt oeq ole oge one ult ugt ueq ule uge une ord uno".split()
_FRACTION_BITS: Final[dict[Type, int]] = {HALF: 10, BFLOAT: 7, FLOAT: 23, DOUBLE: 52}
_ROUNDINGS: Final = "floor ceil trunc rint round".split()

_Write = Callable[[Builder, Type], Value]


def computed(b: Builder, value: Value, level: Open = Open.NAN) -> Value:
    """Note that arithmetic made it."""
    value.open = max(value.open, Open.ZERO if "flush-denormals" in b.features else level)
    return value


def _some_float(b: Builder, shape: Type) -> Type:
    return shaped_like(shape, scalar(b.some_type(is_float, FLOAT)))


def _binary(*opcodes: str) -> _Write:
    return lambda b, type_: computed(b, b.op(b.choices.pick(opcodes), *b.operands(type_)))


def _intrinsic(arity: int, *names: str) -> _Write:
    return lambda b, type_: computed(b, b.apply(b.choices.pick(names), *b.operands(type_, arity)))


def _negate(b: Builder, value: Value) -> Value:
    return b.emit(value.type, f"fneg {value}", value)


def _modified(b: Builder, type_: Type) -> Value:
    value, form = b.value(type_), b.choices.below(5)
    value = b.apply("fabs", value) if form >= 3 else value
    return value if form == 3 else _negate(b, value)


def _copy_sign(b: Builder, type_: Type) -> Value:
    return b.apply("copysign", b.operand(type_), b.exact(b.value(type_)))


def _sign_bit(b: Builder, type_: Type) -> Value:
    """What fneg and fabs do, by integer operations."""
    bits = b.cast("bitcast", b.exact(b.value(type_)), with_width(type_, width(type_)))
    opcode, sign = b.choices.pick(("xor", "and", "or")), 1 << width(type_) - 1
    return b.cast("bitcast", b.op(opcode, bits, sign - (opcode == "and")), type_)


def _divide(b: Builder, type_: Type) -> Value:
    return computed(b, b.op("fdiv", b.operand(type_), b.exact(b.operand(type_), Open.ZERO)))


def _scaled(b: Builder, type_: Type) -> Value:
    """By a power of two, as an output modifier or ldexp can."""
    powers = [real(type_, text) for text in b.choices.shuffled("2 4 0.5 1 -2 -1 8 0.25".split())]
    factor = b.select(b.value(I1), powers[0], powers[1]) if b.choices.chance(0.3) else powers[0]
    opcode, flag = b.choices.pick(("fmul", "fmul", "fadd")), b.choices.chance(0.6)
    value = b.value(type_)
    result = b.op(opcode + " nsz" * flag, value, factor if opcode == "fmul" else value)
    return computed(b, result, Open.ZERO if flag else Open.NAN)


def _exponent(b: Builder, type_: Type) -> Value:
    power = with_width(type_, 32)
    exponent = narrow(b, power, 6, True) if b.choices.chance(0.6) else b.operand(power)
    value = b.value(type_)
    return computed(b, b.call(f"ldexp.{mangled(type_)}.{mangled(power)}", type_, value, exponent))


def _fraction_and_exponent(b: Builder, type_: Type) -> Value:
    """The exponent of what is not finite is unspecified."""
    value, power = b.value(type_), with_width(type_, 32)
    both = b.call(f"frexp.{mangled(type_)}.{mangled(power)}", StructType((type_, power)), value)
    finite = b.compare("olt", b.apply("fabs", value), real(type_, "+inf"))
    if "flush-denormals" in b.features:  # Nor is that of a denormal, which may count as zero.
        least = constant(type_, 1 << _FRACTION_BITS[scalar(type_)])
        finite = b.op("and", finite, b.compare("oge", b.apply("fabs", value), least))
    b.offer(b.select(finite, b.field(both, 1), 0))
    return computed(b, b.field(both, 0), max(value.open, Open.NAN))


def _fractional_part(b: Builder, type_: Type) -> Value:
    value = b.value(type_)
    part = computed(b, b.op("fsub", value, b.apply("floor", value)))
    if not b.choices.chance(0.6):
        return part
    one = {HALF: 0x3C00, BFLOAT: 0x3F80, FLOAT: 0x3F8 << 20, DOUBLE: 0x3FF << 52}
    below_one = constant(type_, next(bits for t, bits in one.items() if t == scalar(type_)) - 1)
    least = computed(b, b.apply("minnum", part, below_one))
    return b.select(b.compare("uno", value, real(type_, "0")), value, least)


# Minima and maxima


def not_nan(b: Builder, value: Value) -> Value:
    """The value, but 1 in place of a NaN."""
    return b.select(b.compare("ord", value, real(value.type, "0")), value, real(value.type, "1"))


def _quiet(b: Builder, type_: Type, constants: float = 0) -> Value:
    """No signalling NaN, on which minnum and maxnum differ from one release to the next."""
    if b.choices.chance(constants):
        return b.constant(type_)
    form = b.choices.below(6)
    if form < 3:
        return computed(b, b.apply("canonicalize", b.value(type_)))
    return _from_integer(b, type_) if form == 3 else not_nan(b, b.value(type_))


def _extremes(b: Builder, type_: Type) -> Value:
    """A chain of minima and maxima, such as a clamp or a median."""
    choices, suffixes = b.choices, ["num"] * 3
    suffixes += ["imum"] * (b.release >= (21 if b.settings.global_isel else 19)) + ["imumnum"] * (
        b.release >= 21
    )
    suffix, flags = choices.pick(suffixes), "nnan " * choices.chance(0.2)
    inner, outer = choices.shuffled(("min", "max"))

    def operand(constants: float) -> Value:
        if flags:
            return not_nan(b, b.operand(type_, constants))
        return _quiet(b, type_, constants) if suffix == "num" else b.operand(type_, constants)

    def extreme(which: str, left: Value, right: Value) -> Value:
        result = b.apply(which + suffix, left, right, flags=flags)
        return computed(b, result, Open.ZERO if suffix == "num" else Open.NAN)

    x, form = operand(0), choices.below(6)
    if form == 5:
        bounds = {"min": real(type_, "1"), "max": real(type_, "0")}
        return extreme(outer, extreme(inner, x, bounds[inner]), bounds[outer])
    first = extreme(inner, x, y := operand(0.5))
    if form < 2:
        return first
    z = extreme(inner, extreme(outer, x, y), operand(0.3)) if form == 4 else operand(0.5)
    return extreme(inner if choices.chance(0.3) else outer, b.keep(first), z)


def _select_compared(b: Builder, type_: Type) -> Value:
    pair = b.operands(type_)
    condition = b.keep(b.compare(b.choices.pick(PREDICATES), *pair))
    yes, no = (
        _negate(b, arm) if b.choices.chance(0.2) else arm for arm in b.choices.shuffled(pair)
    )
    return b.select(condition, yes, no)


def _small(b: Builder, type_: Type) -> Value:
    if b.choices.chance(0.3):
        return real(type_, b.choices.pick("1 0 -0 -1 0.5 2 4 -2 3".split()))
    value = b.value(type_)
    fits = b.compare("olt", b.apply("fabs", value), real(type_, "5"))
    return b.select(fits, value, real(type_, "1.5"))


def _flagged(b: Builder, type_: Type) -> Value:
    """Two operations with fast-math flags, on numbers too small for any result to overflow."""
    choices, values = b.choices, [_small(b, type_) for _ in range(3)]
    for _ in range(2):
        flags = "".join(f"{flag} " for flag in ("nnan", "ninf", "nsz") if choices.chance(0.6))
        first, z = choices.shuffled(values[:-1])[:2]
        x, y = choices.shuffled((values[-1], first))
        name = choices.pick("fadd fsub fmul fma fneg minnum maxnum select select".split())
        if name == "select":
            test = b.compare(flags + choices.pick(PREDICATES), x, y)
            yes, no = choices.shuffled((x, choices.pick((y, y, z))))
            result = b.select(test, yes, no, flags)
        elif name == "fneg":
            result = b.emit(type_, f"fneg {flags}{x}", x)
        elif name in ("fadd", "fsub", "fmul"):
            result = b.op(f"{name} {flags}".strip(), x, y)
        else:
            result = b.apply(name, x, y, *[z] * (name == "fma"), flags=flags)
        is_open = "nsz" in flags or name.endswith("num")
        values.append(computed(b, result, Open.ZERO if is_open else Open.NAN))
    return values[-1]


def _reduce(b: Builder, type_: Type) -> Value:
    vector = VectorType(b.choices.pick((2, 4, 3)), type_)
    name = b.choices.pick(("fadd", "fmul", "fmaximum", "fminimum"))
    start = [b.operand(type_, 0.5)] if len(name) == 4 else []
    return computed(
        b, b.call(f"vector.reduce.{name}.{mangled(vector)}", type_, *start, b.value(vector))
    )


# Comparisons and conversions


def _compare(b: Builder, type_: Type) -> Value:
    return b.compare(b.choices.pick(PREDICATES), *b.operands(_some_float(b, type_)))


def _test_class(b: Builder, type_: Type) -> Value:
    """One or two tests of one value, of the kind that a class instruction can make at once."""
    choices, value = b.choices, b.exact(b.value(_some_float(b, type_)), Open.ZERO)

    def test() -> Value:
        if b.release >= 17 and choices.chance(0.4):
            mask = choices.bits(10)
            mask = mask & ~3 | 3 * (mask & 1) if value.open else mask  # Both kinds of NaN, or none.
            return b.call(f"is.fpclass.{mangled(value.type)}", type_, value, word(mask))
        left = b.apply("fabs", value) if choices.chance(0.5) else value
        right = real(value.type, choices.pick(("+inf", "+inf", "0", "-inf")))
        return b.compare(choices.pick(PREDICATES), left, value if choices.chance(0.3) else right)

    return (
        b.op(choices.pick(("and", "or", "xor")), test(), test()) if choices.chance(0.6) else test()
    )


def _resized(b: Builder, type_: Type) -> Value:
    others = [each for each in (FLOAT, FLOAT, HALF, DOUBLE) if each.bits != width(type_)]
    other = _some_float(b, type_)
    if width(other) == width(type_):
        other = shaped_like(type_, b.choices.pick(others))
    opcode = "fpext" if width(other) < width(type_) else "fptrunc"
    return computed(b, b.cast(opcode, b.value(other), type_))


def _rounded_narrower(b: Builder, type_: Type) -> Value:
    value = b.value(shaped_like(type_, FLOAT if width(type_) == 16 else DOUBLE))
    mode = b.choices.pick("upward downward towardzero tonearest".split())
    rounding = Value(f'!"round.{mode}"', SimpleType("metadata"))
    name = f"fptrunc.round.{mangled(type_)}.{mangled(value.type)}"
    return computed(b, b.call(name, type_, value, rounding))


def _from_integer(b: Builder, type_: Type) -> Value:
    bits = min(width(b.some_type(is_integer)), 64)
    source, signed = with_width(type_, 1 if b.choices.chance(0.1) else bits), b.choices.chance(0.5)
    if width(source) > 8 and b.choices.chance(0.3):
        value = narrow(b, source, 8, b.choices.chance(0.2))
    else:
        value = b.value(source)
    return b.cast("sitofp" if signed else "uitofp", value, type_)


def _to_integer(b: Builder, type_: Type) -> Value:
    value, signed = b.value(_some_float(b, type_)), b.choices.chance(0.5)
    opcode = "fptosi" if signed else "fptoui"
    if b.choices.chance(0.15):
        value = b.op("fadd", value, real(value.type, "0.5")) if b.choices.chance(0.5) else value
        value = computed(b, b.apply("floor", value))
    if not (b.choices.chance(0.6) or b.settings.global_isel):
        return b.call(f"{opcode}.sat.{mangled(type_)}.{mangled(value.type)}", type_, value)
    size = b.apply("fabs", value) if signed else value
    fits = b.compare("olt", size, real(value.type, str(1 << width(type_) - signed)))
    if not signed:
        fits = b.op("and", fits, b.compare("ogt", value, real(value.type, "-1")))
    return b.select(fits, b.cast(opcode, value, type_), b.constant(type_))


def _from_bits(b: Builder, type_: Type) -> Value:
    return b.cast("bitcast", b.value(with_width(type_, width(type_))), type_)


def _to_bits(b: Builder, type_: Type) -> Value:
    return b.convert(b.value(_some_float(b, type_)), type_)


def _contracted(b: Builder) -> None:
    """Store a result that may be fused."""
    choices, type_ = b.choices, b.some_type(is_float, FLOAT)
    narrower = shaped_like(type_, HALF) if width(type_) == 32 and choices.chance(0.3) else type_
    (x, y), z = b.operands(narrower), b.operand(type_)
    x, y = (b.cast("fpext", each, type_) for each in (x, y))
    if choices.chance(0.25):
        b.observe(b.apply("fmuladd", x, y, z))
        return
    product = b.op("fmul contract", x, y)
    product = _negate(b, product) if choices.chance(0.25) else product
    opcode = choices.pick(("fadd contract", "fsub contract"))
    b.observe(b.op(opcode, *choices.shuffled((product, z))))


def _approximate(b: Builder) -> None:
    """Store a result that may be a few units in the last place off."""
    choices = b.choices
    type_ = b.some_type(lambda each: scalar(each) in (FLOAT, HALF), FLOAT)
    x, form = b.exact(b.value(type_), Open.ZERO), choices.below(4)
    flags = choices.pick(("", "", "afn ", "contract ", "arcp "))
    if form == 0:
        name = choices.pick("exp exp2 exp10 log log2 log10 sqrt".split())
        b.observe(b.apply(name, x, flags=flags))
        return
    bound = ", !fpmath !{float 2.5}" * (scalar(type_) == FLOAT and choices.chance(0.6))
    top = real(type_, choices.pick(("1", "-1"))) if choices.chance(0.4) else b.operand(type_)
    bottom = b.apply("sqrt", x, flags=flags) if form == 1 else x
    b.observe(b.emit(type_, f"fdiv {flags}{top}, {bottom.name}{bound}", top, bottom))


def _is_scalar_float(type_: Type) -> bool:
    return is_float(type_) and is_scalar(type_)


def _is_convertible(type_: Type) -> bool:
    return is_integer(type_) and width(type_) <= 64


def _is_narrow_float(type_: Type) -> bool:
    return type_ in (HALF, FLOAT)


MODIFIED: Final = Rule("float-signs", 3, is_float, _modified)
RULES: Final = (
    Rule("", 1.5, is_float, _binary("fadd", "fmul", "fsub")),
    Rule("", 0.2, is_float, _from_bits),
    Rule("float-arithmetic", 3, is_float, _binary("fadd", "fmul", "fsub")),
    Rule("float-arithmetic", 2, is_float, _intrinsic(3, "fma")),
    Rule("float-arithmetic", 0.4, is_float, _intrinsic(1, "canonicalize")),
    Rule("float-divisions", 2, is_float, _divide),
    # Earlier releases round a square root as the instruction does, and not correctly.
    Rule("float-divisions", 1, is_float, _intrinsic(1, "sqrt"), since(18)),
    MODIFIED,
    Rule("float-signs", 1, is_float, _copy_sign),
    Rule("float-signs", 0.7, is_float, _sign_bit),
    Rule("float-rounding", 3, is_float, _intrinsic(1, *_ROUNDINGS)),
    Rule("float-rounding", 0.2, is_float, _intrinsic(1, "nearbyint"), since(18, global_isel=False)),
    Rule("float-rounding", 0.4, is_float, _intrinsic(1, "roundeven"), since(18)),
    Rule("float-rounding", 0.5, is_float, _fractional_part),
    Rule("float-exponents", 2.5, is_float, _scaled),
    Rule("float-exponents", 1, is_float, _exponent, since(17)),
    Rule("float-exponents", 0.4, _is_scalar_float, _fraction_and_exponent, since(17)),
    Rule("float-extremes", 3, is_float, _extremes),
    Rule("float-extremes", 0.3, _is_scalar_float, _reduce, since(21, global_isel=False)),
    Rule("fast-math", 3, is_float, _flagged),
    Rule("float-conversions", 0.3, _is_narrow_float, _rounded_narrower, on_gpu(release=22)),
    Rule("float-tests", 1.5, is_float, _select_compared),
    Rule("float-tests", 5, is_boolean, _compare),
    Rule("float-tests", 3, is_boolean, _test_class),
    Rule("float-conversions", 2.5, is_float, _resized),
    Rule("float-conversions", 1.5, is_float, _from_integer),
    Rule("float-conversions", 3, _is_convertible, _to_integer),
    Rule("float-conversions", 0.7, is_integer, _to_bits),
)
STATEMENTS: Final = (
    Statement("approximate", 3, _contracted, on_gpu()),
    Statement("approximate", 3, _approximate, on_gpu(release=18)),
)
