"""The target's intrinsics that work within a lane, and have one right result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from fuzz.generate.ir import floats
from fuzz.generate.ir.builder import Builder, Case, Rule, on_gpu
from fuzz.generate.ir.integers import amount
from fuzz.generate.ir.types import I16, is_word, mangled
from fuzz.generate.ir.writer import Open, Value, boolean, word
from pylower.ir.types import DOUBLE, FLOAT, HALF, I1, I32, Type, VectorType

_SHORTS: Final = VectorType(2, I16)
_DOT_PRODUCTS: Final = "gfx906 gfx908 gfx90a gfx94 gfx950 gfx1011 gfx1012 gfx103"
"""The GPUs that have them all. Later ones lack some."""


def _on_words(arity: int, names: str, b: Builder, type_: Type) -> Value:
    return b.call(f"amdgcn.{b.choices.pick(names.split())}", type_, *b.operands(I32, arity))


def _multiply(b: Builder, type_: Type) -> Value:
    suffix = ".i32" * (b.release >= 18)
    return _on_words(2, f"mul.u24{suffix} mul.i24{suffix} mulhi.u24 mulhi.i24", b, type_)


def _bit_field(b: Builder, type_: Type) -> Value:
    name = b.choices.pick(("amdgcn.ubfe", "amdgcn.sbfe"))
    return b.apply(name, b.value(type_), amount(b, type_), amount(b, type_))


def _permute(b: Builder, type_: Type) -> Value:
    bytes_ = [b.choices.below(14 if b.choices.chance(0.3) else 8) << at for at in (0, 8, 16, 24)]
    selector = b.value(I32) if b.choices.chance(0.2) else word(sum(bytes_))
    return b.call("amdgcn.perm", type_, *b.operands(I32), selector)


def _dot(names: str, b: Builder, type_: Type) -> Value:
    name = b.choices.pick(names.split())
    left, right = b.operands(_SHORTS if name.endswith("2") else I32)
    pair = [left, right]
    if name.startswith("su"):
        pair = [boolean(b.choices.chance(0.5)), left, boolean(b.choices.chance(0.5)), right]
    return b.call(f"amdgcn.{name}", type_, *pair, b.operand(I32), boolean(b.choices.chance(0.3)))


def _logic_table(b: Builder, type_: Type) -> Value:
    return b.apply("amdgcn.bitop3", *b.operands(type_, 3), word(b.choices.below(256)))


def _pack(b: Builder, type_: Type) -> Value:
    packed = _on_words(2, "cvt.pk.u16 cvt.pk.i16", b, _SHORTS)
    return b.cast("bitcast", packed, type_)


def _pack_floats(b: Builder, type_: Type) -> Value:
    packed = floats.computed(b, b.call("amdgcn.cvt.pkrtz", VectorType(2, HALF), *b.operands(FLOAT)))
    return b.extract(packed, word(b.choices.below(2))) if type_ == HALF else packed


def _median(b: Builder, type_: Type) -> Value:
    """Of numbers only: with a NaN, the result depends on the generation and the mode."""
    operands = [floats.not_nan(b, each) for each in b.operands(type_, 3)]
    return floats.computed(b, b.apply("amdgcn.fmed3", *operands), Open.ZERO)


def _legacy_product(b: Builder, type_: Type) -> Value:
    return floats.computed(b, b.call("amdgcn.fmul.legacy", type_, *b.operands(type_)), Open.ZERO)


def _part(b: Builder, type_: Type) -> Value:
    name = b.choices.pick(("amdgcn.fract", "amdgcn.frexp.mant"))
    return floats.computed(b, b.apply(name, b.value(type_)))


def _pack_normalised(b: Builder, type_: Type) -> Value:
    name = b.choices.pick(("amdgcn.cvt.pknorm.u16", "amdgcn.cvt.pknorm.i16"))
    return b.cast("bitcast", b.call(name, _SHORTS, *b.operands(FLOAT)), type_)


def _test_class(b: Builder, type_: Type) -> Value:
    value = b.exact(b.value(b.some_type(_among(FLOAT, DOUBLE), FLOAT)))
    return b.call(f"amdgcn.class.{mangled(value.type)}", I1, value, b.operand(I32, 0.7))


def _among(*types: Type) -> Callable[[Type], bool]:
    return types.__contains__


def _rule(
    weight: float, write: Callable[[Builder, Type], Value], needs: Callable[[Case], bool]
) -> Rule:
    return Rule("target-integers", weight, is_word, write, needs)


RULES: Final = (
    Rule("bit-fields", 1.5, is_word, _bit_field, on_gpu()),
    Rule("bytes", 0.5, is_word, _permute, on_gpu(80)),
    Rule("products", 0.7, is_word, _multiply, on_gpu(90)),
    _rule(1, _bit_field, on_gpu()),
    _rule(0.7, _permute, on_gpu(80)),
    _rule(1, _multiply, on_gpu(90)),
    _rule(1, partial(_on_words, 3, "alignbyte lerp sad.u8 sad.hi.u8 sad.u16 msad.u8"), on_gpu()),
    _rule(0.3, _pack, on_gpu()),
    _rule(1, partial(_dot, "udot4 sdot4 udot2 sdot2 udot8 sdot8"), on_gpu(names=_DOT_PRODUCTS)),
    _rule(1, partial(_dot, "udot4 udot8 sudot4 sudot8"), on_gpu(110)),
    _rule(1, _logic_table, on_gpu(release=20, names="gfx950")),
    Rule("target-floats", 1.5, _among(HALF, VectorType(2, HALF)), _pack_floats, on_gpu(90)),
    Rule("target-floats", 1.5, _among(FLOAT, HALF), _median, on_gpu(90)),
    Rule("target-floats", 1, _among(FLOAT), _legacy_product, on_gpu()),
    Rule("target-floats", 0.7, _among(FLOAT, HALF, DOUBLE), _part, on_gpu(90)),
    Rule("target-floats", 0.5, is_word, _pack_normalised, on_gpu()),
    Rule("target-floats", 2, _among(I1), _test_class, on_gpu()),
)
