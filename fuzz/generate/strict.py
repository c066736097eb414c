"""Strict expressions: store-free trees that run in the whole wave or in whole quads."""

from __future__ import annotations

from typing import Final

from fuzz.generate import kills, masks, values
from fuzz.generate.builder import Builder, Reach
from fuzz.generate.draft import written
from fuzz.generate.scope import Kind
from pylower.mir.model import EARLY_CLOBBER, UNDEF, Operand, Reg

# Two bits a lane say which lane of its quad it reads: four broadcasts, two swaps and a reversal.
_QUAD_PERMUTATIONS: Final = (0x00, 0x55, 0xAA, 0xFF, 0xB1, 0x4E, 0x1B)
_ROW_SHIFTS: Final = (0x111, 0x112, 0x114, 0x101, 0x121, 0x140)
_SWIZZLE_IN_QUAD: Final = 0x8000
_SWIZZLE_XOR: Final = (0x041F, 0x101F, 0x401F)
_MARKERS: Final = ("WQM", "SOFT_WQM", "STRICT_WWM", "STRICT_WQM")
_DUAL_SOURCE: Final = (21, 22)
_HALVES: Final = ("lo16", "hi16")
_SCRATCH: Final = {Kind.VECTOR: Reg("$vgpr5"), Kind.SCALAR: Reg("$sgpr32")}


def read_neighbour(b: Builder, word: Reg, in_quad: bool) -> Reg:
    """A DPP move or a swizzle: each lane reads another lane of `word`."""
    far = not in_quad and b.choices.chance(0.6)
    if not b.spelling.has_dpp or b.choices.chance(0.3):
        near = _SWIZZLE_IN_QUAD | b.choices.pick(_QUAD_PERMUTATIONS)
        pattern = b.choices.pick(_SWIZZLE_XOR) if far else near
        return b.define(Kind.VECTOR, "DS_SWIZZLE_B32", word, offset=pattern)
    old = b.define(Kind.VECTOR, "V_MOV_B32_e32", b.number())
    control = b.choices.pick(_ROW_SHIFTS if far else _QUAD_PERMUTATIONS)
    return b.define(old, "V_MOV_B32_dpp", old, word, control, 15, 15, b.choices.below(2))


def _set_inactive(b: Builder, inactive: Operand) -> Reg:
    active: Operand = b.pick(Kind.VECTOR)
    result = b.fresh(Kind.VECTOR)
    if b.spelling.set_inactive_is_tied:
        active = b.define(result, "COPY", active)
    elif b.choices.chance(0.05):
        active = b.number()
    if not b.spelling.set_inactive_selects:
        b.release_scc()
    mask = b.register(b.spelling.condition_class).with_flags(UNDEF)
    modifiers = b.choices.below(4) if "odd-markers" in b.features else 0
    b.add(b.spelling.set_inactive(written(result), active, inactive, mask, modifiers))
    return result


def _quad_load(b: Builder) -> Reg:
    b.define(Reg("$m0"), "COPY", b.pick(Kind.SCALAR))
    result = b.fresh(Kind.VECTOR)
    b.add(b.spelling.quad_load(written(result), b.choices.below(4), b.choices.chance(0.25)))
    return result


def _leaf(b: Builder, whole_wave: bool) -> Reg:
    if whole_wave and not b.choices.chance(0.3):
        in_register = b.choices.chance(0.25)
        return _set_inactive(b, _in_any_lane(b) if in_register else b.number())
    if not whole_wave and b.sometimes("quad-loads", 0.5) and b.spelling.has_quad_loads:
        return _quad_load(b)
    return _in_any_lane(b)


def _in_any_lane(b: Builder) -> Reg:
    """A value that needs nothing from a lane but its number."""
    shape = b.choices.below(3)
    if shape == 2:
        return masks.lane_number(b)
    source = b.pick(Kind.SCALAR) if shape else b.number()
    return b.define(Kind.VECTOR, "V_MOV_B32_e32", source)


def _interleave(b: Builder) -> None:
    """Code that is no part of the tree, as the scheduler may leave it between two of its nodes."""
    b.gap()
    if b.sometimes("interleaved-effects", 0.3):
        values.effect(b)


def _tree(b: Builder, whole_wave: bool) -> Reg:
    value = _leaf(b, whole_wave)
    for _ in range(b.choices.pick((1, 1, 1, 2, 0))):
        _interleave(b)
        moved = read_neighbour(b, value, in_quad=not whole_wave)
        shape = b.choices.below(6)
        if shape == 5:
            value = values.mix(b, Kind.VECTOR, _leaf(b, whole_wave), moved)
        elif shape == 4:
            scalar = b.scalar_op(Kind.SCALAR, "S_ADD_I32", b.pick(Kind.SCALAR), b.number())
            value = values.mix(b, Kind.VECTOR, scalar, moved)
        else:
            value = values.mix(b, Kind.VECTOR, value, moved) if shape > 1 else moved
    if b.context.selectors and b.choices.chance(0.7):
        other = b.number()
        value = b.select(Kind.VECTOR, b.choices.pick(b.context.selectors), value, other)
    return value


def _mark(b: Builder, marker: str, result: Reg, value: Operand) -> Reg:
    _interleave(b)
    b.emit(marker, written(result, EARLY_CLOBBER), value)
    return result


def whole_wave(b: Builder) -> None:
    """After a kill or a demote V_SET_INACTIVE may be undefined, and so may all that follows."""
    value = _tree(b, whole_wave=True)
    kind = Kind.LOOSE if b.features & kills.SWITCHES else Kind.VECTOR
    # Whether a saved EXEC has a helper lane's bit is si-wqm's choice, so no other lane may see it.
    if b.choices.chance(0.25) and not b.context.selectors:
        lane = b.choices.pick((b.target.wave_size - 1, 0, 5))
        scalar = b.define(b.register("sgpr_32"), "V_READLANE_B32", value, lane)
        scalar = _mark(b, "STRICT_WWM", b.fresh(Kind.SCALAR), scalar)
        b.offer(kind, b.as_vector(Kind.SCALAR, scalar))
    elif b.sometimes("subregisters", 0.3):
        pair = values.vector_tuple(b, (value, _leaf(b, whole_wave=True)))
        pair = _mark(b, "STRICT_WWM", b.register(b.spelling.vector_class(2)), pair)
        b.offer(kind, Reg(pair.name, 0, "sub0"))
        b.offer(kind, Reg(pair.name, 0, "sub1"))
    else:
        b.offer(kind, _mark(b, "STRICT_WWM", b.fresh(kind), value))
    _neighbour(b)


def whole_quads(b: Builder) -> None:
    value = _tree(b, whole_wave=False)
    b.offer(Kind.VECTOR, _mark(b, "STRICT_WQM", b.fresh(Kind.VECTOR), value))
    _neighbour(b)


def dual_source_export(b: Builder) -> None:
    data = _tree(b, whole_wave=False)
    b.emit("EXP", b.choices.pick(_DUAL_SOURCE), data, data, data, data, en=15)


def unmarked_quads(b: Builder) -> None:
    """What asks for whole quads with no marker: an attribute's load, or a dual-source export."""
    if not b.spelling.has_quad_loads:
        return
    if b.choices.chance(0.25):
        dual_source_export(b)
        return
    value = _quad_load(b)
    _interleave(b)
    if b.choices.chance(0.6):
        sources = {"src0": value, "src1": b.pick(Kind.VECTOR), "src2": value}
        value = b.define(Kind.VECTOR, "V_INTERP_P10_F32_inreg", waitexp=7, **sources)
    b.offer(Kind.VECTOR, value)


def odd_marker(b: Builder) -> None:
    """Any marker straight on an immediate or a scalar, into half a pair or a physical register."""
    marker = b.choices.pick(_MARKERS)
    flags = EARLY_CLOBBER if marker.startswith("STRICT") else 0
    kind = b.choices.pick((Kind.VECTOR, Kind.SCALAR))
    source = b.pick(Kind.SCALAR) if b.choices.chance(0.6) else b.number()
    result = b.fresh(kind)
    if kind is Kind.VECTOR and b.choices.chance(0.5):
        result, flags = Reg(b.register(b.spelling.vector_class(2)).name, 0, "sub1"), flags | UNDEF
    elif b.sometimes("physical-operands", 0.5):
        result = _SCRATCH[kind]
    b.emit(marker, written(result, flags), source)
    b.offer(kind, result if result.is_virtual else b.define(kind, "COPY", result))


def short_marker(b: Builder) -> None:
    """Any marker on 16 bits, into a register of that width or into half of a word."""
    if not b.spelling.has_half_operands:
        return
    marker = b.choices.pick(_MARKERS)
    flags = EARLY_CLOBBER if marker.startswith("STRICT") else 0
    source = _in_any_lane(b).replace(sub=b.choices.pick(_HALVES))
    word = b.define(Kind.VECTOR, "COPY", b.pick(Kind.VECTOR))
    half = word.replace(sub=b.choices.pick(_HALVES))
    if b.choices.chance(0.5):
        short = b.register("vgpr_16")
        b.emit(marker, written(short, flags), source)
        b.define(half, "COPY", short)
    else:
        b.emit(marker, written(half, flags), source)
    b.offer(Kind.VECTOR, word)


def _neighbour(b: Builder) -> None:
    """Often go straight on, so that the next mode starts where this one ends."""
    if b.choices.chance(0.25):
        b.statement(Reach.STRAIGHT)


def lone_set_inactive(b: Builder) -> None:
    """With no strict reader, or nothing to set, it is only a copy."""
    inactive = b.fresh(Kind.VECTOR).with_flags(UNDEF) if b.choices.chance(0.4) else b.number()
    b.offer(Kind.LOOSE, _set_inactive(b, inactive))
