"""Floating-point constants against numpy and LLVM, and the data layout against LLVM."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pylower.ir import types
from pylower.ir.floats import format_float, parse_float, to_float
from pylower.ir.layout import AMDGCN, DataLayout
from pylower.ir.parser import parse_module
from pylower.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, X86_FP80


@pytest.mark.parametrize(
    ("text", "type_", "bits"),
    [  # What LLVM 24 printed for these bits.
        ("+qnan", FLOAT, 0x7FC00000),
        ("-nan(0x1)", FLOAT, 0xFFC00001),
        ("+snan(0x1)", HALF, 0x7C01),
        ("-snan(0x4000000000000)", DOUBLE, 0xFFF4000000000000),
        ("-inf", BFLOAT, 0xFF80),
        ("1.000000e-01", FLOAT, 0x3DCCCCCD),
        ("1.401300e-45", FLOAT, 1),
        ("4.940660e-324", DOUBLE, 1),
        ("9.997550e-02", HALF, 0x2E66),
        ("1.000980e-01", BFLOAT, 0x3DCD),
        ("-0.000000e+00", FLOAT, 0x80000000),
        ("f0x3EAAAAAB", FLOAT, 0x3EAAAAAB),
        ("1.000000e+00", FP128, 0x3FFF << 112),
        ("1.000000e+00", X86_FP80, 0x3FFF8 << 60),
        # And what LLVM 22 prints.
        ("0x7FF0000020000000", FLOAT, 0x7F800001),
        ("0x36A0000000000000", FLOAT, 1),
        ("0xL00000000000000013FFF000000000000", FP128, 0x3FFF << 112 | 1),
    ],
)
def test_spellings(text, type_, bits):
    assert parse_float(text, type_) == bits


@given(st.data(), st.sampled_from([HALF, FLOAT, DOUBLE]))
def test_any_bits_survive_and_have_numpys_value(data, type_):
    bits = data.draw(st.integers(0, 2**type_.bits - 1))
    assert parse_float(format_float(bits, type_), type_) == bits
    size = type_.bits // 8
    expected = np.array(bits, f"u{size}").view(f"f{size}").item()
    assert repr(to_float(bits, type_)) == repr(expected)


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from([HALF, FLOAT, DOUBLE]))
def test_decimals_round_as_in_numpy(value, type_):
    size = type_.bits // 8
    with np.errstate(over="ignore"):
        expected = np.array(value, f"f{size}").view(f"u{size}").item()
    assert parse_float(f"{value:.800e}", type_) == expected


SCALARS = st.one_of(
    st.integers(1, 200).map(types.IntType),
    st.sampled_from([HALF, BFLOAT, FLOAT, DOUBLE, FP128]),
    st.integers(0, 10).map(types.PointerType),
)
TYPES = st.recursive(
    SCALARS | st.builds(types.VectorType, st.integers(1, 17), SCALARS),
    lambda inner: (
        st.builds(types.ArrayType, st.integers(0, 3), inner)
        | st.builds(types.StructType, st.lists(inner, max_size=4).map(tuple), st.booleans())
    ),
    max_leaves=6,
)


@settings(max_examples=10)
@given(
    st.lists(TYPES, min_size=30, max_size=30), st.sampled_from([AMDGCN, "e-p:32:32-i64:64-a:32"])
)
def test_layout_agrees_with_llvm(opt, fields, text):
    layout, struct = DataLayout(text), types.StructType(tuple(fields))
    places = [f"{struct}, ptr null, i32 0, i32 {index}" for index in range(len(fields))]
    places += [f"{field}, ptr null, i32 1" for field in fields]
    source = f'target datalayout = "{text}"\n' + "".join(
        f"define i32 @f{n}() {{ ret i32 ptrtoint (ptr getelementptr ({place}) to i32) }}\n"
        for n, place in enumerate(places)
    )
    folded = parse_module(opt(source, "-passes=instcombine"))
    theirs = [next(fn.instructions()).operands[0].value for fn in folded.functions.values()]
    assert [*layout.field_offsets(struct), *map(layout.alloc_size, fields)] == theirs


def test_pointers_and_padding():
    layout = DataLayout()
    assert [layout.pointer_bits(space) for space in (1, 3, 7, 99)] == [64, 32, 160, 64]
    assert [layout.index_bits(space) for space in (1, 7)] == [64, 32]
    vector = types.VectorType(3, types.I32)
    assert (layout.store_size(vector), layout.alloc_size(vector)) == (12, 16)
