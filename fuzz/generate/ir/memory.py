"""Arrays, atomics, barriers, buffers, and the register pressure that makes spills.

A lane reads and writes only memory of its own. Lanes meet in two ways: in atomics that commute,
each on a cell of its own, and in LDS with a barrier between the writes and the reads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from fuzz.generate.ir import lanes
from fuzz.generate.ir.alu import on_gpu
from fuzz.generate.ir.builder import SHARED_BYTES, Array, Builder, Case, Rule, Statement
from fuzz.generate.ir.types import I16, fills_bytes, is_scalar, mangled, total_bits
from fuzz.generate.ir.vectors import index_below
from fuzz.generate.ir.writer import Open, Pointer, Value, boolean, constant, word
from pylower.ir.types import (
    FLOAT,
    I1,
    I8,
    I32,
    I64,
    VOID,
    ArrayType,
    StructType,
    Type,
    VectorType,
)

_GLOBAL, _LOCAL, _PRIVATE = 1, 3, 5
_COMMUTING: Final = "add sub and or xor min max umin umax".split()
_SCOPES: Final = ("agent", "workgroup", "wavefront", "")
_BUFFER_TYPES: Final = (I32, I8, I16, FLOAT, *(VectorType(n, I32) for n in (2, 3, 4)))


def _bytes(type_: Type) -> int:
    return total_bits(type_) // 8


def _is_storable(type_: Type) -> bool:
    return fills_bytes(type_) and _bytes(type_) in (1, 2, 4, 8, 16)


def _is_element(type_: Type) -> bool:
    return is_scalar(type_) and _is_storable(type_) and _bytes(type_) <= 8


# Arrays


def _lds(b: Builder, type_: Type) -> Pointer:
    """A new variable."""
    name = f"@{b.function}.{b.name('lds')}"
    b.declarations.add(f"{name} = internal addrspace(3) global {type_} undef, align 16")
    return Pointer(Value(name, b.pointer_type(_LOCAL, type_)), _LOCAL)


def _allocate(b: Builder, space: int, type_: Type, size: int) -> Pointer:
    if space == _GLOBAL:
        return b.slot(size)
    if space == _LOCAL:
        return b.index(_lds(b, ArrayType(b.target.wave_size, type_)), type_, lanes.lane_number(b))
    alignment = b.choices.pick((16, 16, 16, 16, 64, 256))
    text = f"alloca {type_}, align {alignment}, addrspace(5)"
    return Pointer(b.emit(b.pointer_type(_PRIVATE, type_), text, b.lane), _PRIVATE)


def declare_arrays(b: Builder) -> None:
    """In the entry block, and with every byte written."""
    spaces = {"private-arrays": _PRIVATE, "global-arrays": _GLOBAL, "local-arrays": _LOCAL}
    for feature, space in spaces.items():
        if feature not in b.features or (space == _LOCAL and b.kind == "function"):
            continue
        for _ in range(1 + b.choices.chance(0.3)):
            element, length = b.some_type(_is_element), b.choices.pick((4, 2, 8, 4, 16))
            size = _bytes(element) * length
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


def _within(b: Builder, array: Array, type_: Type) -> Pointer:
    places = _bytes(array.element) * array.length // _bytes(type_)
    index = index_below(b, places, 0.6 * (places > 1))
    return b.index(array.pointer, type_, index, "inbounds " * b.choices.chance(0.7))


def _place(b: Builder, type_: Type) -> Pointer | None:
    """Somewhere in an array, or in either of two."""
    arrays = [each for each in b.arrays if _bytes(each.element) * each.length >= _bytes(type_)]
    if not arrays:
        return None
    first = _within(b, b.choices.pick(arrays), type_)
    is_flat = b.sometimes("flat-pointers", 0.6)
    if not b.choices.chance(0.6 if is_flat else 0.15):
        return _flat(b, first) if is_flat else first
    alike = [each for each in arrays if is_flat or each.pointer.space == first.space]
    pair = [first, _within(b, b.choices.pick(alike), type_)]
    pair = [_flat(b, each) for each in pair] if is_flat else pair
    chosen = b.select(b.value(I1), b.pointer_to(I8, pair[0]), b.pointer_to(I8, pair[1]))
    return Pointer(chosen, pair[0].space)


def _alignment(b: Builder, type_: Type) -> int:
    return 1 if b.sometimes("unaligned", 0.3) else min(_bytes(type_), 8)


def _access_type(b: Builder) -> Type:
    if b.arrays and not b.choices.chance(0.3):
        return b.choices.pick(b.arrays).element
    return b.some_type(_is_storable) if b.choices.chance(0.6) else b.choices.pick((I8, I16, I32))


def _load(b: Builder, type_: Type) -> Value:
    if (place := _place(b, type_)) is None:
        return b.leaf(type_)
    loaded = b.load(type_, place, _alignment(b, type_), "volatile " * b.sometimes("volatile", 0.3))
    loaded.uniform = False
    return loaded


def _store(b: Builder) -> None:
    """Often with a load behind it, which may or may not be of the same bytes."""
    type_ = _access_type(b)
    if place := _place(b, type_):
        b.store(b.exact(b.operand(type_, 0.15)), place, _alignment(b, type_))
    if b.choices.chance(0.7):
        b.offer(_load(b, _access_type(b)))


def _move(b: Builder) -> None:
    if not (b.arrays and _has_intrinsics(b)):
        return
    arrays = b.choices.pick(b.arrays), b.choices.pick(b.arrays)
    sizes = [_bytes(array.element) * array.length for array in arrays]
    step = b.choices.pick((1, min(_bytes(arrays[0].element), *sizes)))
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
    b.offer(_load(b, arrays[0].element))


# Atomics and barriers


def _ordering(b: Builder) -> str:
    scope = b.choices.pick(_SCOPES)
    ordering = b.choices.pick(("acq_rel", "seq_cst")) if b.choices.chance(0.15) else "monotonic"
    return f'syncscope("{scope}") {ordering}' if scope else ordering


def _update(b: Builder, operation: str, pointer: Pointer, value: Value) -> Value:
    address = b.pointer_to(value.type, pointer)
    text = f"atomicrmw {operation} {address}, {value} {_ordering(b)}, align {_bytes(value.type)}"
    return b.emit(value.type, text, b.lane)


def _own_atomic(b: Builder) -> None:
    """On a cell that no other lane uses, so that its result is fixed."""
    type_ = b.choices.pick((I32, I32, b.some_type((I8, I16, I64).__contains__)))
    type_ = I32 if b.release < 15 and _bytes(type_) < 4 else type_
    arrays = [each for each in b.arrays if each.pointer.space != _PRIVATE and each.element == type_]
    if arrays:
        pointer = _within(b, b.choices.pick(arrays), type_)
    else:
        b.store(
            b.leaf(type_),
            pointer := b.slot(4 if _bytes(type_) < 4 else _bytes(type_)),
            _bytes(type_),
        )
    operations = [*_COMMUTING, "xchg", "nand", "cmpxchg"]
    operations += ["uinc_wrap", "udec_wrap"] * (b.release >= 17)
    operation, value = b.choices.pick(operations), b.operand(type_)
    if operation == "cmpxchg":
        expected, address = b.operand(type_), b.pointer_to(type_, pointer)
        text = f"cmpxchg {address}, {expected}, {value} {_ordering(b)} monotonic"
        both = b.emit(StructType((type_, I1)), text, b.lane)
        b.offer(b.field(both, b.choices.below(2)))
    elif (old := _update(b, operation, pointer, value)) and b.choices.chance(0.7):
        b.offer(old)
    if arrays:
        b.offer(_load(b, type_))


def _shared_atomic(b: Builder) -> None:
    """The result depends on the order of the lanes, so it is at most stored."""
    if b.case.shared_bytes == SHARED_BYTES:
        return
    pointer = b.index(b.out, I8, word(b.case.shared_bytes))
    b.case.shared_bytes += 8
    with b.uniformly(b.choices.chance(0.4)):
        value = b.operand(b.choices.pick((I32, I32, I64)), 0.2)
    old = _update(b, b.choices.pick(_COMMUTING), pointer, value)
    if not b.counters and b.choices.chance(0.4):
        b.observe(old)


def _barrier(b: Builder) -> None:
    b.do('fence syncscope("workgroup") release')
    b.call("amdgcn.s.barrier", VOID)
    b.do('fence syncscope("workgroup") acquire')


def _exchange(b: Builder) -> None:
    """Each lane writes a cell of LDS, and behind a barrier reads another lane's."""
    if not b.everyone:
        return
    type_, size = b.some_type(_is_element), b.target.wave_size
    cells, lane = _lds(b, ArrayType(size, type_)), lanes.lane_number(b)
    b.store(b.exact(b.value(type_)), b.index(cells, type_, lane), _bytes(type_))
    _barrier(b)
    other = b.op("and", b.op(b.choices.pick(("xor", "add")), lane, b.operand(I32, 0.6)), size - 1)
    b.offer(lanes.if_active(b, other, b.load(type_, b.index(cells, type_, other), _bytes(type_))))
    if b.counters:
        _barrier(b)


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
    return descriptor, offset, word(0), word(0)


def own_offset(b: Builder, size: int) -> Value:
    """As `Builder.slot`, in a buffer or an image."""
    turn, turns = b.turn()
    offset = b.op("add", b.row, b.reserve(size, turns))
    return b.op("add", offset, b.op("mul", turn, size)) if turns > 1 else offset


def buffer_store(b: Builder, value: Value) -> None:
    address = _buffer_address(b, own_offset(b, 16 if _bytes(value.type) > 4 else 4))
    b.call(f"amdgcn.raw.buffer.store.{mangled(value.type)}", VOID, value, *address)


def _buffer_store(b: Builder) -> None:
    buffer_store(b, b.value(b.some_type(_BUFFER_TYPES.__contains__)))


def _buffer_load(b: Builder, type_: Type) -> Value:
    """From the first bytes, which no lane writes."""
    if b.kind == "function":
        return b.leaf(type_)
    offset = b.op("shl", index_below(b, SHARED_BYTES // 16, 0.7), 4)
    return b.call(f"amdgcn.raw.buffer.load.{mangled(type_)}", type_, *_buffer_address(b, offset))


def _buffer_atomic(b: Builder) -> None:
    """A helper lane does none, and so gets no result."""
    name = b.choices.pick("add sub and or xor smin smax umin umax swap".split())
    value, address = b.operand(I32), _buffer_address(b, own_offset(b, 4))
    old = b.offer(b.apply(f"amdgcn.raw.buffer.atomic.{name}", value, *address))
    old.open = Open.ALL if b.kind == "pixel" else Open.NOTHING


# Register pressure


def _hold(b: Builder) -> None:
    """A long vector that is stored now and again at the end of its scope, so it stays live."""
    uniform = b.only_uniform or b.choices.chance(0.4)  # 32 would not fit the limit on SGPRs.
    type_ = VectorType(b.choices.pick((8, 16, 16, 16 if uniform else 32)), I32)
    with b.uniformly(uniform):
        vector = b.op("xor", b.input(type_), constant(type_, b.number(32)))
    b.observe(b.call(f"vector.reduce.xor.{mangled(type_)}", I32, vector))
    b.offer(vector)


def _clobber(b: Builder) -> None:
    """Empty assembly that takes most of the registers that the function may have."""
    banks = b.choices.pick(("v", "s", "vs"))
    ranges = {
        "v": range(b.choices.pick((0, 2, 6)), 34),
        "s": range(b.choices.pick((4, 12, 34)), 96),
    }
    reserved = range(30, 34)  # The return address, and the stack and frame pointers.
    names = [
        f"~{{{bank}{n}}}"
        for bank in banks
        for n in ranges[bank]
        if bank == "v" or n not in reserved
    ]
    b.do(f'call void asm sideeffect "", "{",".join(names)}"()')


def _outside(*kinds: str) -> Callable[[Case], bool]:
    return lambda case: case.kind not in kinds and not case.settings.portable


def _in_entry(write: Callable[[Builder], None]) -> Callable[[Builder], None]:
    """A callee has no descriptor."""
    return lambda b: None if b.kind == "function" else write(b)


def _not_pixel(case: Case) -> bool:
    return case.kind != "pixel"


_ARRAYS: Final = (
    ("private-arrays", _not_pixel),
    ("global-arrays", _outside("pixel")),
    ("local-arrays", _outside("pixel", "function")),
)
RULES: Final = (
    *(Rule(feature, 1.5, _is_storable, _load, needs) for feature, needs in _ARRAYS),
    Rule("buffers", 1, _BUFFER_TYPES.__contains__, _buffer_load, _outside("function")),
)
STATEMENTS: Final = (
    *(Statement(feature, 6, _store, needs) for feature, needs in _ARRAYS),
    *(Statement(feature, 1, _move, needs) for feature, needs in _ARRAYS),
    Statement("atomics", 2.5, _own_atomic, _outside("pixel")),
    Statement("atomics", 3.5, _shared_atomic, _outside("pixel")),
    Statement("barriers", 4, _exchange, _outside("pixel", "function")),
    Statement("buffers", 2, _in_entry(_buffer_store), _outside("function")),
    Statement("buffers", 1, _in_entry(_buffer_atomic), _outside("function")),
    Statement("live-values", 3, _hold, on_gpu()),
    Statement("clobbers", 3, _clobber, on_gpu()),
)
