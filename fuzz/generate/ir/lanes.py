"""Expressions that cross lanes.

They are written only where LLVM's convergence rules fix the lanes that take part. Where an
intrinsic may read a lane that is off and gives no fallback, a `select` passes its result over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from fuzz.generate.ir.builder import Builder, Case, Rule, on_gpu
from fuzz.generate.ir.types import I16, is_integer, is_scalar, is_word
from fuzz.generate.ir.writer import Value, boolean, constant, word
from pylower.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I32,
    I64,
    IntType,
    StructType,
    Type,
    VectorType,
)

_MOVABLE: Final = (I32, I64, FLOAT, DOUBLE, I16, HALF, VectorType(2, I16), VectorType(2, I32))
_SCANS: Final = "add xor or and sub umin umax smin smax mul shl".split()


def _divergent(value: Value) -> Value:
    value.uniform = False
    return value


def _uniform(value: Value) -> Value:
    value.uniform = True
    return value


def _any_value(b: Builder, type_: Type, constants: float = 0.1) -> Value:
    with b.uniformly(b.choices.chance(0.1)):
        return b.exact(b.operand(type_, constants))


def lane_intrinsic(b: Builder, name: str, first: Value, *others: Value) -> Value:
    """One of those that LLVM 19 overloaded. Before it they take words only."""
    if b.release >= 19:
        return b.apply(f"amdgcn.{name}", first, *others)
    return b.call(f"amdgcn.{name}", I32, first, *others)


def _moving(write: Callable[[Builder, Type], Value]) -> Callable[[Builder, Type], Value]:
    """Through a word, where the release has the intrinsic for no other type."""
    return lambda b, type_: (
        write(b, type_) if type_ == I32 or b.release >= 20 else b.convert(write(b, I32), type_)
    )


def uniform_value(b: Builder, type_: Type) -> Value:
    """A value on which the lanes are sure to agree."""
    with b.uniformly():
        value = b.operand(type_)
    return value if value.uniform else b.constant(type_)


def _mask_type(b: Builder) -> Type:
    return IntType(b.target.wave_size)


def ballot(b: Builder, condition: Value) -> Value:
    return _uniform(b.call(f"amdgcn.ballot.{_mask_type(b)}", _mask_type(b), condition))


def lanes_below(b: Builder, mask: Value, start: Value) -> Value:
    """`start`, plus the bits of a mask that belong to lower lanes."""
    result = b.call("amdgcn.mbcnt.lo", I32, b.resize(mask, I32), start)
    if mask.type == I64:
        result = b.call("amdgcn.mbcnt.hi", I32, b.resize(b.op("lshr", mask, 32), I32), result)
    return _divergent(result)


def lane_number(b: Builder) -> Value:
    """Within the wave."""
    result = b.call("amdgcn.mbcnt.lo", I32, word(-1), word(0))
    if b.target.wave_size == 64:
        result = b.call("amdgcn.mbcnt.hi", I32, word(-1), result)
    return _divergent(result)


def if_active(b: Builder, lane: Value, value: Value) -> Value:
    """`value` if that lane is on, and else a constant."""
    active = b.op("lshr", ballot(b, boolean(True)), b.resize(lane, _mask_type(b)))
    return b.select(b.resize(active, I1), value, b.constant(value.type))


# Votes


def _vote(b: Builder) -> Value:
    if b.choices.chance(0.15) and not b.settings.global_isel:
        left, right = (_any_value(b, I32, constants) for constants in (0, 0.4))
        name = f"amdgcn.icmp.{_mask_type(b)}.i32"
        return _uniform(b.call(name, _mask_type(b), left, right, word(b.choices.between(32, 41))))
    with b.uniformly(b.choices.chance(0.1)):
        old = b.choices.chance(0.5)
        return ballot(b, b.leaf(I1) if old else b.operand(I1, 0.1))


def _ballot(b: Builder, type_: Type) -> Value:
    mask = b.keep(_vote(b))
    if b.choices.chance(0.25):
        mask = b.apply("ctpop", mask)
    elif mask.type == I64 and b.choices.chance(0.3):
        mask = b.op("lshr", mask, 32)
    return b.resize(mask, type_)


def _any_or_all(b: Builder, type_: Type) -> Value:
    other = ballot(b, boolean(True)) if b.choices.chance(0.3) else 0
    return b.compare(b.choices.pick(("ne", "eq")), _vote(b), other)


def _rank(b: Builder, type_: Type) -> Value:
    mask = _vote(b) if b.choices.chance(0.7) else b.operand(_mask_type(b))
    return lanes_below(b, mask, b.operand(I32, 0.7))


def _inverse_ballot(b: Builder, type_: Type) -> Value:
    mask = uniform_value(b, _mask_type(b))
    return _divergent(b.call(f"amdgcn.inverse.ballot.{mask.type}", I1, mask))


def _quads(b: Builder, type_: Type) -> Value:
    name = b.choices.pick(("amdgcn.s.wqm", "amdgcn.s.quadmask", ""))
    if not name:
        return b.resize(b.call("amdgcn.s.bitreplicate", I64, uniform_value(b, I32)), type_)
    return b.apply(name, uniform_value(b, type_))


# One lane


def _read_first(b: Builder, type_: Type) -> Value:
    return _uniform(lane_intrinsic(b, "readfirstlane", _any_value(b, type_)))


def _some_lane(b: Builder) -> Value:
    return b.op("and", uniform_value(b, I32), b.target.wave_size - 1)


def _read_lane(b: Builder, type_: Type) -> Value:
    value = _any_value(b, type_)
    if b.choices.chance(0.5):
        lane = _some_lane(b)
        return _uniform(if_active(b, lane, lane_intrinsic(b, "readlane", value, lane)))
    zeros = b.resize(b.apply("ctlz", ballot(b, boolean(True)), boolean(True)), I32)
    last = b.op("xor", zeros, b.target.wave_size - 1)
    return _uniform(lane_intrinsic(b, "readlane", value, last))


def _write_lane(b: Builder, type_: Type) -> Value:
    value = b.exact(uniform_value(b, type_))
    return _divergent(lane_intrinsic(b, "writelane", value, _some_lane(b), _any_value(b, type_)))


def _reduce(b: Builder, type_: Type) -> Value:
    names = "umin umax" + " min max add sub and or xor" * (b.release >= 22)
    value = _any_value(b, type_ if b.release >= 22 else I32)
    result = b.apply(f"amdgcn.wave.reduce.{b.choices.pick(names.split())}", value, word(0))
    return b.resize(_uniform(result), type_)


# Permutations


def _dpp_control(b: Builder) -> int:
    choices, shift = b.choices, b.choices.pick((1, 2, 4, 8, 3, 15))
    controls = [choices.below(256), 0x110 + shift, 0x100 + shift, 0x120 + shift, 0x140, 0x141]
    if b.target.generation >= 100:
        return choices.pick([*controls, 0x150 + shift, 0x160 + shift])
    return choices.pick([*controls, 0x138, 0x130, 0x134, 0x13C, 0x142, 0x143])


def dpp(b: Builder, value: Value, old: Value) -> Value:
    masks = [word(b.choices.below(16) if b.choices.chance(0.15) else 15) for _ in range(2)]
    zero_fill = boolean(b.choices.chance(0.5))
    control = word(_dpp_control(b))
    return _divergent(b.apply("amdgcn.update.dpp", old, value, control, *masks, zero_fill))


def _update_dpp(b: Builder, type_: Type) -> Value:
    """Its fallback is often what some operation leaves unchanged, so that the two may combine."""
    identities = (0, 0, 0, -1, 1, 0x7FFF_FFFF, 1 << 31)
    old = constant(type_, b.choices.pick(identities) if is_integer(type_) else 0)
    return dpp(
        b, _any_value(b, type_, 0.2), _any_value(b, type_) if b.choices.chance(0.25) else old
    )


def _dpp8(b: Builder, type_: Type) -> Value:
    selectors, lane = b.choices.bits(24), lane_number(b)
    moved = _divergent(b.apply("amdgcn.mov.dpp8", _any_value(b, I32), word(selectors)))
    picked = b.op("and", b.op("lshr", word(selectors), b.op("mul", b.op("and", lane, 7), 3)), 7)
    return if_active(b, b.op("or", b.op("and", lane, ~7), picked), moved)


def _permlane16(b: Builder, type_: Type) -> Value:
    name = b.choices.pick(("permlane16", "permlanex16"))
    values = _any_value(b, type_, 0.5), _any_value(b, type_)
    selectors = uniform_value(b, I32), uniform_value(b, I32)
    flags = boolean(False), boolean(b.choices.chance(0.5))
    return _divergent(lane_intrinsic(b, name, *values, *selectors, *flags))


def _permlane64(b: Builder, type_: Type) -> Value:
    moved = _divergent(lane_intrinsic(b, "permlane64", _any_value(b, type_)))
    return if_active(b, b.op("xor", lane_number(b), 32), moved)


def _swap_rows(b: Builder, type_: Type) -> Value:
    distance, values = b.choices.pick((16, 32)), (_any_value(b, I32), _any_value(b, I32))
    name, flags = f"amdgcn.permlane{distance}.swap", (boolean(False), boolean(False))
    both = _divergent(b.call(name, StructType((I32, I32)), *values, *flags))
    other = b.op("xor", lane_number(b), distance)
    first, second = (if_active(b, other, b.field(both, at)) for at in b.choices.shuffled((0, 1)))
    b.offer(first)
    return second


def _swizzle(b: Builder, type_: Type) -> Value:
    keep, flip = 31 if b.choices.chance(0.6) else b.choices.below(32), b.choices.below(32)
    moved = b.call("amdgcn.ds.swizzle", I32, _any_value(b, I32), word(flip << 10 | keep))
    source = b.op("xor", b.op("and", lane_number(b), keep | 32), flip)
    return if_active(b, source, _divergent(moved))


def _permute(b: Builder, type_: Type) -> Value:
    """Within 32 lanes, as gfx10 and gfx11 can. No two lanes push to the same one."""
    pulls = not b.choices.chance(0.3)
    distance = b.op("and", _any_value(b, I32) if pulls else uniform_value(b, I32), 31)
    other = b.op("xor", lane_number(b), distance)
    name = "amdgcn.ds.bpermute" if pulls else "amdgcn.ds.permute"
    return if_active(b, other, b.call(name, I32, b.op("shl", other, 2), _any_value(b, I32)))


# The whole wave


def whole_wave(b: Builder, type_: Type) -> Value:
    """An expression that all lanes compute. It reads only what all of them have."""
    choices = b.choices
    everywhere = [each.value for each in b.parameters if each.value.uniform]
    everywhere = [value for value in everywhere if value.type == type_]

    def widened() -> Value:
        with b.uniformly(choices.chance(0.25)):
            active = b.leaf(type_) if choices.chance(0.6) else b.value(type_)
        return _divergent(b.apply("amdgcn.set.inactive", active, b.constant(type_)))

    value = widened()
    for _ in range(choices.between(1, 4)):
        form, opcode = choices.below(6), choices.pick(_SCANS)
        if form < 3:
            other = dpp(b, value, constant(type_, choices.pick((0, -1))))
        elif form == 5:
            other = widened()
        else:
            other = choices.pick([b.constant(type_), *everywhere])
        other = b.op("and", other, 15) if opcode == "shl" else other
        value = b.apply(opcode, value, other) if len(opcode) == 4 else b.op(opcode, value, other)
    if type_ == I32 and choices.chance(0.3):
        lane = word(choices.pick((15, 0, 31, b.target.wave_size - 1)))
        value = lane_intrinsic(b, "readlane", value, lane)
    elif choices.chance(0.5):
        value = dpp(b, value, constant(type_, 0))
    return b.apply("amdgcn.strict.wwm", value)


def _is_movable(type_: Type) -> bool:
    return type_ in _MOVABLE


def _is_mask(type_: Type) -> bool:
    return type_ in (I32, I64)


def _is_number(type_: Type) -> bool:
    return is_integer(type_) and is_scalar(type_)


def _is_condition(type_: Type) -> bool:
    return type_ == I1


def _in_wave64(case: Case) -> bool:
    return on_gpu(110)(case) and case.settings.target.wave_size == 64


def _rule(
    feature: str,
    weight: float,
    makes: Callable[[Type], bool],
    write: Callable[[Builder, Type], Value],
    needs: Callable[[Case], bool] = on_gpu(),  # noqa: B008 (a pure function)
) -> Rule:
    return Rule(feature, weight, makes, write, needs, crosses_lanes=True)


DPP: Final = _rule("dpp", 4, _is_movable, _moving(_update_dpp), on_gpu(80))
RULES: Final = (
    _rule("ballots", 2.5, _is_number, _ballot),
    _rule("ballots", 2, _is_condition, _any_or_all),
    _rule("ballots", 0.7, is_word, _rank),
    _rule("ballots", 1, _is_condition, _inverse_ballot, on_gpu(release=17)),
    _rule("ballots", 0.3, _is_mask, _quads, on_gpu(90, 18)),
    _rule("single-lanes", 2, _is_movable, _moving(_read_first)),
    _rule("single-lanes", 1, _is_movable, _moving(_read_lane)),
    _rule("single-lanes", 0.7, _is_movable, _moving(_write_lane)),
    _rule("single-lanes", 0.7, _is_mask, _reduce, on_gpu(80, 17)),
    DPP,
    _rule("dpp", 0.3, is_word, _dpp8, on_gpu(100)),
    _rule("permutes", 2, _is_movable, _moving(_permlane16), on_gpu(100)),
    _rule("permutes", 0.7, _is_movable, _moving(_permlane64), _in_wave64),
    _rule("permutes", 1.5, is_word, _swap_rows, on_gpu(release=20, names="gfx950")),
    _rule("permutes", 0.6, is_word, _swizzle),
    _rule("permutes", 0.8, is_word, _permute, on_gpu(80)),
    _rule("whole-wave", 2, is_word, whole_wave, on_gpu(80)),
    _rule("whole-wave", 0.7, _is_mask, whole_wave, on_gpu(80, 17)),
)
