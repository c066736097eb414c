"""`Value` on arrays against Python's integers, and its rules for undefined bits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.semantics.value import concat, whole_quads
from tests.semantics.waves import value

WIDTHS = (1, 2, 8, 16, 24, 31, 32, 33, 63, 64, 65, 128)


def signed(n, w):
    return n - (n >> w - 1 << w)


CASES = {
    "and": (lambda a, b: a & b, lambda a, b, w: a & b),
    "or": (lambda a, b: a | b, lambda a, b, w: a | b),
    "xor": (lambda a, b: a ^ b, lambda a, b, w: a ^ b),
    "not": (lambda a, b: ~a, lambda a, b, w: ~a),
    "add": (lambda a, b: a + b, lambda a, b, w: a + b),
    "sub": (lambda a, b: a - b, lambda a, b, w: a - b),
    "mul": (lambda a, b: a * b, lambda a, b, w: a * b),
    "udiv": (lambda a, b: a.udiv(b), lambda a, b, w: a // b if b else -1),
    "urem": (lambda a, b: a.urem(b), lambda a, b, w: a % b if b else a),
    "shl": (lambda a, b: a << b, lambda a, b, w: a << min(b, w)),
    "lshr": (lambda a, b: a >> b, lambda a, b, w: a >> min(b, w)),
    "ashr": (lambda a, b: a.ashr(b), lambda a, b, w: signed(a, w) >> min(b, w)),
    "eq": (lambda a, b: a.eq(b), lambda a, b, w: a == b),
    "ne": (lambda a, b: a.ne(b), lambda a, b, w: a != b),
    "ult": (lambda a, b: a.ult(b), lambda a, b, w: a < b),
    "ule": (lambda a, b: a.ule(b), lambda a, b, w: a <= b),
    "slt": (lambda a, b: a.slt(b), lambda a, b, w: signed(a, w) < signed(b, w)),
    "sge": (lambda a, b: a.sge(b), lambda a, b, w: signed(a, w) >= signed(b, w)),
    "select": (lambda a, b: a.sign.select(b, ~a), lambda a, b, w: b if a >> w - 1 else ~a),
    "ctpop": (lambda a, b: a.ctpop(), lambda a, b, w: a.bit_count()),
    "ctlz": (lambda a, b: a.ctlz(), lambda a, b, w: w - a.bit_length()),
    "cttz": (lambda a, b: a.cttz(), lambda a, b, w: (a & -a).bit_length() - 1 if a else w),
    "bitreverse": (lambda a, b: a.bitreverse(), lambda a, b, w: int(f"{a:0{w}b}"[::-1], 2)),
    "high": (lambda a, b: a.bits(a.width // 2, (a.width + 1) // 2), lambda a, b, w: a >> w // 2),
    "low": (lambda a, b: a.bits(0, (a.width + 1) // 2), lambda a, b, w: a),
    "zext": (lambda a, b: a.zext(a.width + 32), lambda a, b, w: a),
    "sext": (lambda a, b: a.sext(a.width + 32), lambda a, b, w: signed(a, w)),
    "concat": (lambda a, b: concat(a, b), lambda a, b, w: a | b << w),
}


def numbers(width):
    top = 1 << width
    edges = [0, 1, width - 1, width, top // 2 - 1, top // 2, top - 1]
    return st.sampled_from([n % top for n in edges]) | st.integers(0, top - 1)


@st.composite
def operands(draw, count):
    width = draw(st.sampled_from(WIDTHS))
    return width, draw(st.tuples(*[numbers(width)] * count)), draw(st.tuples(*[st.booleans()] * 2))


def make(number, width, is_constant):
    return value(number if is_constant else [number, number], width)


def first(found):
    return int(np.ravel(found.data)[0])


@settings(max_examples=400)
@given(operands(2))
def test_each_primitive_agrees_with_python(drawn):
    width, (a, b), constants = drawn
    for name, (ours, theirs) in CASES.items():
        result = ours(make(a, width, constants[0]), make(b, width, constants[1]))
        assert (first(result), result.undef) == (theirs(a, b, width) % (1 << result.width), None), (
            name
        )


@settings(max_examples=400)
@given(operands(6))
def test_a_defined_bit_does_not_depend_on_the_junk(drawn):
    width, (a, b, a_gaps, b_gaps, a_junk, b_junk), constants = drawn
    x = make(a, width, constants[0]).with_undefined(value(a_gaps, width))
    y = make(b, width, constants[1]).with_undefined(value(b_gaps, width))
    for name, (ours, theirs) in CASES.items():
        result = ours(x, y)
        other = theirs(a ^ a_junk & a_gaps, b ^ b_junk & b_gaps, width) % (1 << result.width)
        assert first(result) == theirs(a, b, width) % (1 << result.width), name
        assert not (first(result) ^ other) & ~first(result.undefined_bits), name


def test_logic_keeps_the_bits_that_junk_cannot_reach():
    x = value(0x1234, 16).with_undefined(value(0xFF00, 16))
    assert [(x & 0xFF).as_int(), (x | 0xFF00).as_int(), (x << 8).as_int()] == [0x34, 0xFF34, 0x3400]
    assert ((x + 1).bits(0, 8).as_int(), x.ne(0).as_int(), x.eq(0x34).as_int()) == (0x35, 1, None)


@pytest.mark.parametrize("size", [32, 64])
@given(data=st.data())
@settings(max_examples=20)
def test_masks_and_shuffles(size, data):
    masks = data.draw(st.lists(numbers(size), min_size=2, max_size=2))
    bits = value([[mask] for mask in masks], size).inverse_ballot()
    assert bits.data.tolist() == [[bool(mask >> n & 1) for n in range(size)] for mask in masks]
    assert bits.ballot(size).data.ravel().tolist() == masks
    moved = bits.shuffle(value([n + 1 for n in range(size)], 32), size).ballot(size)
    assert moved.data.ravel().tolist() == [mask >> 1 | mask % 2 << size - 1 for mask in masks]
    quads = sum(15 << n for n in range(0, size, 4) if masks[0] >> n & 15)
    assert whole_quads(value(masks[0], size)).as_int() == quads


def test_a_constant_that_is_undefined_in_some_lanes_is_not_uniform():
    assert not value(7, 32).with_undefined(value([1] + [0] * 31, 1)).is_uniform
