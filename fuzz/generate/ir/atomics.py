"""The two ways in which lanes meet in memory: in atomics that commute, each on a cell of its own,
and in LDS with a barrier between the writes and the reads."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir import floats, lanes
from fuzz.generate.ir.builder import SHARED_BYTES, Builder, Case, Statement
from fuzz.generate.ir.memory import PRIVATE, bytes_of, is_element, lds, load, outside, within
from fuzz.generate.ir.types import I16
from fuzz.generate.ir.writer import Open, Pointer, Value, word
from pylower.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    I32,
    I64,
    VOID,
    ArrayType,
    StructType,
    VectorType,
)

_COMMUTING: Final = "add sub and or xor min max umin umax".split()
_SCOPES: Final = ("agent", "workgroup", "wavefront", "")


def _ordering(b: Builder) -> str:
    scope = b.choices.pick(_SCOPES)
    ordering = b.choices.pick(("acq_rel", "seq_cst")) if b.choices.chance(0.15) else "monotonic"
    return f'syncscope("{scope}") {ordering}' if scope else ordering


def _update(b: Builder, operation: str, pointer: Pointer, value: Value) -> Value:
    address = b.pointer_to(value.type, pointer)
    text = f"atomicrmw {operation} {address}, {value} {_ordering(b)}, align {bytes_of(value.type)}"
    return b.emit(value.type, text, b.lane)


def _own_atomic(b: Builder) -> None:
    """On a cell that no other lane uses, so that its result is fixed."""
    type_ = b.choices.pick((I32, I32, b.some_type((I8, I16, I64).__contains__)))
    type_ = I32 if b.release < 15 and bytes_of(type_) < 4 else type_
    arrays = [each for each in b.arrays if each.pointer.space != PRIVATE and each.element == type_]
    if arrays:
        pointer = within(b, b.choices.pick(arrays), type_)
    else:
        b.store(
            b.leaf(type_),
            pointer := b.slot(4 if bytes_of(type_) < 4 else bytes_of(type_)),
            bytes_of(type_),
        )
    operations = [*_COMMUTING, "xchg", "nand", "cmpxchg"]
    operations += ["uinc_wrap", "udec_wrap"] * (b.release >= 17)
    operations += ["usub_cond", "usub_sat"] * (b.release >= 20)
    operation, value = b.choices.pick(operations), b.operand(type_)
    if operation == "cmpxchg":
        expected, address = b.operand(type_), b.pointer_to(type_, pointer)
        text = f"cmpxchg {address}, {expected}, {value} {_ordering(b)} monotonic"
        both = b.emit(StructType((type_, I1)), text, b.lane)
        b.offer(b.field(both, b.choices.below(2)))
    elif (old := _update(b, operation, pointer, value)) and b.choices.chance(0.7):
        b.offer(old)
    if arrays:
        b.offer(load(b, type_))


def _float_atomic(b: Builder) -> None:
    """On a new cell, which nothing reads afterwards."""
    type_ = b.some_type((FLOAT, DOUBLE, HALF, VectorType(2, HALF)).__contains__, FLOAT)
    first, value = (floats.not_nan(b, b.operand(type_)) for _ in range(2))
    b.store(b.exact(first, Open.ZERO), pointer := b.slot(max(4, bytes_of(type_))), bytes_of(type_))
    b.offer(_update(b, b.choices.pick(("fadd", "fsub", "fmin", "fmax")), pointer, value))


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
    type_, size = b.some_type(is_element), b.target.wave_size
    cells, lane = lds(b, ArrayType(size, type_)), lanes.lane_number(b)
    b.store(b.exact(b.value(type_)), b.index(cells, type_, lane), bytes_of(type_))
    _barrier(b)
    other = b.op("and", b.op(b.choices.pick(("xor", "add")), lane, b.operand(I32, 0.6)), size - 1)
    b.offer(lanes.if_active(b, other, b.load(type_, b.index(cells, type_, other), bytes_of(type_))))
    if b.counters:
        _barrier(b)


def _has_float_atomics(case: Case) -> bool:
    return outside("pixel")(case) and case.settings.release >= 19


STATEMENTS: Final = (
    Statement("atomics", 2.5, _own_atomic, outside("pixel")),
    Statement("atomics", 0.7, _float_atomic, _has_float_atomics),
    Statement("atomics", 3.5, _shared_atomic, outside("pixel")),
    Statement("barriers", 4, _exchange, outside("pixel", "function")),
)
