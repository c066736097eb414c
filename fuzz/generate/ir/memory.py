"""Arrays and buffers. A lane reads and writes only memory of its own, or what none writes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from fuzz.generate.ir import lanes
from fuzz.generate.ir.builder import SHARED_BYTES, Array, Builder, Case, Rule, Statement, on_gpu
from fuzz.generate.ir.types import I16, fills_bytes, is_scalar, mangled, total_bits
from fuzz.generate.ir.vectors import index_below
from fuzz.generate.ir.writer import Open, Pointer, Value, boolean, word
from pylower.ir.types import (
    FLOAT,
    I1,
    I8,
    I32,
    I64,
    VOID,
    ArrayType,
    Type,
    VectorType,
)

GLOBAL, LOCAL, PRIVATE = 1, 3, 5
_DISTANCES: Final = (1, 16, 64, 255, 512, 1023, 1024, 2048, 4096, 16384, 65536, 1 << 18, 1 << 21)
"""In elements. As bytes they lie around the limits of the offset fields."""
_BUFFER_TYPES: Final = (I32, I8, I16, FLOAT, *(VectorType(n, I32) for n in (2, 3, 4)))


def bytes_of(type_: Type) -> int:
    return total_bits(type_) // 8


def _is_storable(type_: Type) -> bool:
    return fills_bytes(type_) and bytes_of(type_) in (1, 2, 4, 8, 16)


def is_element(type_: Type) -> bool:
    return is_scalar(type_) and _is_storable(type_) and bytes_of(type_) <= 8


# Arrays


def lds(b: Builder, type_: Type) -> Pointer:
    """A new variable."""
    name = f"@{b.function}.{b.name('lds')}"
    b.declarations.add(f"{name} = internal addrspace(3) global {type_} undef, align 16")
    return Pointer(Value(name, b.pointer_type(LOCAL, type_)), LOCAL)


def _allocate(b: Builder, space: int, type_: Type, size: int) -> Pointer:
    if space == GLOBAL:
        return b.slot(size)
    if space == LOCAL:
        return b.index(lds(b, ArrayType(b.target.wave_size, type_)), type_, lanes.lane_number(b))
    alignment = b.choices.pick((16, 16, 16, 16, 64, 256))
    text = f"alloca {type_}, align {alignment}, addrspace(5)"
    return Pointer(b.emit(b.pointer_type(PRIVATE, type_), text, b.lane), PRIVATE)


def declare_arrays(b: Builder) -> None:
    """In the entry block, and with every byte written."""
    spaces = {"private-arrays": PRIVATE, "global-arrays": GLOBAL, "local-arrays": LOCAL}
    for feature, space in spaces.items():
        if feature not in b.features or (space == LOCAL and b.kind == "function"):
            continue
        for _ in range(1 + b.choices.chance(0.3)):
            element, length = b.some_type(is_element), b.choices.pick((4, 2, 8, 4, 16))
            size = bytes_of(element) * length
            pointer = _allocate(b, space, ArrayType(length, element), size)
            if b.choices.chance(0.25) and _has_intrinsics(b):
                _fill(b, pointer, size)
            else:
                b.store(b.exact(b.leaf(VectorType(length, element))), pointer, min(size, 8))
            b.arrays.append(Array(pointer, element, length))  # Only now may it be read.


def _has_intrinsics(b: Builder) -> bool:
    return b.settings.opt_level > 0 or b.release >= 19


def _memory_intrinsic(b: Builder, name: str, size: int, *operands: Pointer | Value) -> None:
    spaces = [
        f".p{each.space}{'i8' * (b.release < 15)}" for each in operands if type(each) is Pointer
    ]
    values = [b.pointer_to(I8, each) if isinstance(each, Pointer) else each for each in operands]
    b.call(f"{name}{''.join(spaces)}.i32", VOID, *values, word(size), boolean(False))


def _fill(b: Builder, pointer: Pointer, size: int) -> None:
    _memory_intrinsic(b, "memset", size, pointer, b.operand(I8, 0.6))


def _flat(b: Builder, pointer: Pointer) -> Pointer:
    return Pointer(b.cast("addrspacecast", b.pointer_to(I8, pointer), b.pointer_type(0)), 0)


def _from_afar(b: Builder, pointer: Pointer, type_: Type, places: int) -> Pointer:
    """One of the first places, as a constant offset from an address far outside the object."""
    distance = b.choices.pick(_DISTANCES) * b.choices.pick((1, 1, -1))
    with b.uniformly(b.only_uniform or b.choices.chance(0.3)):
        index = b.apply("smin", b.apply("smax", b.value(I32), -distance), places - 1 - distance)
    if b.choices.chance(0.3):
        index = b.resize(index, I64, signed=True)
    return b.index(b.index(pointer, type_, index), type_, word(distance))


def within(b: Builder, array: Array, type_: Type) -> Pointer:
    places = bytes_of(array.element) * array.length // bytes_of(type_)
    if b.sometimes("offsets", 0.6):
        return _from_afar(b, array.pointer, type_, places)
    index = index_below(b, places, 0.6 * (places > 1))
    return b.index(array.pointer, type_, index, "inbounds " * b.choices.chance(0.7))


def _place(b: Builder, type_: Type) -> Pointer | None:
    """Somewhere in an array, or in either of two."""
    arrays = [each for each in b.arrays if bytes_of(each.element) * each.length >= bytes_of(type_)]
    if not arrays:
        return None
    first = within(b, b.choices.pick(arrays), type_)
    is_flat = b.sometimes("flat-pointers", 0.6)
    if not b.choices.chance(0.6 if is_flat else 0.15):
        return _flat(b, first) if is_flat else first
    alike = [each for each in arrays if is_flat or each.pointer.space == first.space]
    pair = [first, within(b, b.choices.pick(alike), type_)]
    pair = [_flat(b, each) for each in pair] if is_flat else pair
    chosen = b.select(b.value(I1), b.pointer_to(I8, pair[0]), b.pointer_to(I8, pair[1]))
    return Pointer(chosen, pair[0].space)


def _alignment(b: Builder, type_: Type) -> int:
    return 1 if b.sometimes("unaligned", 0.3) else min(bytes_of(type_), 8)


def _access_type(b: Builder) -> Type:
    if b.arrays and not b.choices.chance(0.3):
        return b.choices.pick(b.arrays).element
    return b.some_type(_is_storable) if b.choices.chance(0.6) else b.choices.pick((I8, I16, I32))


def load(b: Builder, type_: Type) -> Value:
    if (place := _place(b, type_)) is None:
        return b.leaf(type_)
    loaded = b.load(type_, place, _alignment(b, type_), "volatile " * b.sometimes("volatile", 0.3))
    loaded.uniform = False
    return loaded


def _look_up(b: Builder, type_: Type) -> Value:
    """An input at a variable place."""
    return b.load(type_, _from_afar(b, b.source, type_, 8), _alignment(b, type_))


def _store(b: Builder) -> None:
    """Often with a load behind it, which may or may not be of the same bytes."""
    type_ = _access_type(b)
    if place := _place(b, type_):
        b.store(b.exact(b.operand(type_, 0.15)), place, _alignment(b, type_))
    if b.choices.chance(0.7):
        b.offer(load(b, _access_type(b)))


def _move(b: Builder) -> None:
    if not (b.arrays and _has_intrinsics(b)):
        return
    arrays = b.choices.pick(b.arrays), b.choices.pick(b.arrays)
    sizes = [bytes_of(array.element) * array.length for array in arrays]
    step = b.choices.pick((1, min(bytes_of(arrays[0].element), *sizes)))
    size = step * b.choices.between(1, min(sizes) // step)
    target, source = (
        b.index(array.pointer, I8, word(step * b.choices.between(0, (whole - size) // step)))
        for array, whole in zip(arrays, sizes, strict=True)
    )
    if b.choices.chance(0.25):
        _fill(b, target, size)
    else:
        _memory_intrinsic(
            b, "memmove" if arrays[0] is arrays[1] else "memcpy", size, target, source
        )
    b.offer(load(b, arrays[0].element))


# Buffers


def resource(b: Builder, name: str, words: int) -> Value:
    """A descriptor, which is a parameter."""
    known = [each.value for each in b.parameters if each.value.name == name]
    return known[0] if known else b.parameter(VectorType(words, I32), True, "", name)


def _buffer_address(b: Builder, offset: Value) -> tuple[Value, ...]:
    """Now and then the descriptor differs between lanes, which takes a waterfall loop."""
    descriptor = resource(b, "%buffer", 4)
    if b.choices.chance(0.15):
        descriptor = b.insert(descriptor, b.op("shl", b.leaf(I32), 30), word(0))
    if "offsets" in b.features:  # Every access then lies 0xF0 further on.
        part = b.op("and", lanes.uniform_value(b, I32), 0xF0)
        return descriptor, b.op("add", b.op("xor", part, 0xF0), offset), part, word(0)
    return descriptor, offset, word(0), word(0)


def own_offset(b: Builder, size: int) -> Value:
    """As `Builder.slot`, in a buffer or an image."""
    turn, turns = b.turn()
    offset = b.op("add", b.row, b.reserve(size, turns))
    return b.op("add", offset, b.op("mul", turn, size)) if turns > 1 else offset


def buffer_store(b: Builder, value: Value) -> None:
    address = _buffer_address(b, own_offset(b, 16 if bytes_of(value.type) > 4 else 4))
    b.call(f"amdgcn.raw.buffer.store.{mangled(value.type)}", VOID, value, *address)


def _buffer_store(b: Builder) -> None:
    buffer_store(b, b.value(b.some_type(_BUFFER_TYPES.__contains__)))


def _buffer_load(b: Builder, type_: Type) -> Value:
    """From the first bytes, which no lane writes."""
    if b.kind == "function":
        return b.leaf(type_)
    offset = b.op("shl", index_below(b, SHARED_BYTES // 16, 0.7), 4)
    return b.call(f"amdgcn.raw.buffer.load.{mangled(type_)}", type_, *_buffer_address(b, offset))


def _constant_load(b: Builder, type_: Type) -> Value:
    """Meant for the scalar unit, though its offset may differ between lanes."""
    if b.kind == "function":
        return b.leaf(type_)
    offset = b.op("shl", index_below(b, SHARED_BYTES // 8, 0.7), 2)
    descriptor = resource(b, "%buffer", 4)
    return b.call(f"amdgcn.s.buffer.load.{mangled(type_)}", type_, descriptor, offset, word(0))


def _buffer_atomic(b: Builder) -> None:
    """A helper lane does none, and so gets no result."""
    name = b.choices.pick("add sub and or xor smin smax umin umax swap".split())
    value, address = b.operand(I32), _buffer_address(b, own_offset(b, 4))
    old = b.offer(b.apply(f"amdgcn.raw.buffer.atomic.{name}", value, *address))
    old.open = Open.ALL if b.kind == "pixel" else Open.NOTHING


def outside(*kinds: str) -> Callable[[Case], bool]:
    return lambda case: case.kind not in kinds and not case.settings.portable


def _in_entry(write: Callable[[Builder], None]) -> Callable[[Builder], None]:
    """A callee has no descriptor."""
    return lambda b: None if b.kind == "function" else write(b)


def _not_pixel(case: Case) -> bool:
    return case.kind != "pixel"


_ARRAYS: Final = (
    ("private-arrays", _not_pixel),
    ("global-arrays", outside("pixel")),
    ("local-arrays", outside("pixel", "function")),
)
RULES: Final = (
    *(Rule(feature, 1.5, _is_storable, load, needs) for feature, needs in _ARRAYS),
    Rule("offsets", 0.7, _is_storable, _look_up, on_gpu()),
    Rule(
        "buffers", 0.5, (I32, *_BUFFER_TYPES[3:]).__contains__, _constant_load, outside("function")
    ),
    Rule("buffers", 1, _BUFFER_TYPES.__contains__, _buffer_load, outside("function")),
)
STATEMENTS: Final = (
    *(Statement(feature, 6, _store, needs) for feature, needs in _ARRAYS),
    *(Statement(feature, 1, _move, needs) for feature, needs in _ARRAYS),
    Statement("buffers", 2, _in_entry(_buffer_store), outside("function")),
    Statement("buffers", 1, _in_entry(_buffer_atomic), outside("function")),
)
