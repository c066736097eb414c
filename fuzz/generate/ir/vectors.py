"""Expressions that build vectors, take them apart, or read their bits as another type."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir.builder import Builder, Rule
from fuzz.generate.ir.floats import computed
from fuzz.generate.ir.types import (
    count,
    is_boolean,
    is_float,
    is_scalar,
    is_vector,
    is_word,
    mangled,
    total_bits,
    width,
)
from fuzz.generate.ir.writer import Value, constant, word
from pylower.ir.types import I1, I32, IntType, Type, VectorType, scalar

_REDUCTIONS: Final = "add and or xor mul smin smax umin umax".split()


def index_below(b: Builder, length: int, variable: float) -> Value:
    """`variable` is the chance that it is no constant."""
    if not b.choices.chance(variable):
        return word(b.choices.below(length))
    spare = b.choices.below(length - 1) if b.choices.chance(0.3) else 0
    with b.uniformly(b.only_uniform or b.choices.chance(0.3)):
        value, limit = b.value(I32), length - spare
    index = (
        b.apply("umin", value, limit - 1) if limit & limit - 1 else b.op("and", value, limit - 1)
    )
    return b.op("add", index, spare) if spare else index


def _index(b: Builder, vector: Type) -> Value:
    return index_below(b, count(vector), 0.6 * ("variable-indices" in b.features))


def _vector_of(b: Builder, element: Type) -> Type:
    lengths = (2, 4, 3, 8, 16) if "variable-indices" in b.features else (2, 4)
    other = VectorType(b.choices.pick(lengths), element)
    return b.some_type(lambda type_: is_vector(type_) and scalar(type_) == element, other)


def _extract(b: Builder, type_: Type) -> Value:
    source = _vector_of(b, type_)
    vector = b.leaf(source) if count(source) > 4 or b.choices.chance(0.5) else b.value(source)
    return b.extract(vector, _index(b, source))


def _insert(b: Builder, type_: Type) -> Value:
    return b.insert(b.operand(type_, 0.15), b.operand(scalar(type_)), _index(b, type_))


def _update(b: Builder, type_: Type) -> Value:
    """An element of a vector that has just changed."""
    vector = b.leaf(_vector_of(b, type_))
    vector = b.keep(b.insert(vector, b.operand(type_), _index(b, vector.type)))
    return b.extract(vector, _index(b, vector.type))


def _build(b: Builder, type_: Type) -> Value:
    elements = b.operands(scalar(type_), min(count(type_), b.choices.pick((1, 2, 4, 4))))
    return b.vector(type_, (elements * count(type_))[: count(type_)])


def _shuffle(b: Builder, type_: Type) -> Value:
    source = _vector_of(b, scalar(type_)) if b.choices.chance(0.3) else type_
    pair = b.operands(source) if b.choices.chance(0.6) else [b.value(source)]
    picks = [b.choices.below(len(pair) * count(source)) for _ in range(count(type_))]
    first, second = [*pair, Value("poison", source)][:2]
    mask = constant(VectorType(count(type_), I32), *picks)
    return b.emit(type_, f"shufflevector {first}, {second}, {mask}", first, second)


def _partly_poison(b: Builder, type_: Type) -> Value:
    """An element of an operation on a vector whose other elements are poison."""
    vector = VectorType(b.choices.pick((2, 2, 4)), type_)
    place = word(b.choices.below(vector.count))
    partial = b.insert(Value("poison", vector), b.value(type_), place)
    opcode = b.choices.pick(
        "fadd fmul fsub".split() if is_float(type_) else "add and or mul sub".split()
    )
    result = b.op(opcode, *b.choices.shuffled((partial, b.operand(vector))))
    return b.extract(computed(b, result) if is_float(type_) else result, place)


def _to_mask(b: Builder, type_: Type) -> Value:
    booleans = b.value(VectorType(b.choices.pick((2, 4, 3, 8)), I1))
    return b.resize(b.cast("bitcast", booleans, IntType(count(booleans.type))), type_)


def _from_mask(b: Builder, type_: Type) -> Value:
    vector = type_ if is_vector(type_) else VectorType(b.choices.pick((2, 4, 8)), I1)
    booleans = b.cast("bitcast", b.resize(b.value(I32), IntType(count(vector))), vector)
    return booleans if is_vector(type_) else b.extract(booleans, _index(b, vector))


def _reduce(b: Builder, type_: Type) -> Value:
    vector = b.value(VectorType(b.choices.pick((2, 4, 2 if b.settings.global_isel else 3)), type_))
    name = b.choices.pick(_REDUCTIONS[1:4] if is_boolean(type_) else _REDUCTIONS)
    return b.call(f"vector.reduce.{name}.{mangled(vector.type)}", type_, vector)


def _bitcast(b: Builder, type_: Type) -> Value:
    bits = total_bits(type_)
    others: list[Type] = [each for each in b.case.types if total_bits(each) == bits]
    others += [VectorType(bits // n, IntType(n)) for n in (8, 16, 32) if n < bits <= 8 * n]
    others = [each for each in others if each != type_ and total_bits(each) == bits]
    return b.cast("bitcast", b.exact(b.value(b.choices.pick(others or [IntType(bits)]))), type_)


def _is_element(type_: Type) -> bool:
    return is_scalar(type_) and width(type_) in (8, 16, 32, 64)


def _is_reducible(type_: Type) -> bool:
    return is_scalar(type_) and not is_float(type_) and width(type_) in (1, 8, 16, 32, 64)


def _is_data_vector(type_: Type) -> bool:
    return is_vector(type_) and _is_element(scalar(type_))


def _has_bits(type_: Type) -> bool:
    return _is_element(scalar(type_)) and total_bits(type_) <= 128


RULES: Final = (
    Rule("", 0.5, _is_data_vector, _build),
    Rule("", 0.5, _is_data_vector, _shuffle),
    Rule("elements", 3, _is_element, _extract),
    Rule("elements", 2, _is_data_vector, _insert),
    Rule("elements", 1.5, _is_data_vector, _build),
    Rule("elements", 2, _is_data_vector, _shuffle),
    Rule("variable-indices", 1.5, _is_element, _extract),
    Rule("variable-indices", 1, _is_element, _update),
    Rule("variable-indices", 2, _is_data_vector, _insert),
    Rule("reductions", 1.5, _is_reducible, _reduce),
    Rule("elements", 0.7, _is_element, _partly_poison),
    Rule("bitcasts", 0.5, is_word, _to_mask),
    Rule("bitcasts", 1, is_boolean, _from_mask),
    Rule("bitcasts", 3, _has_bits, _bitcast),
)
