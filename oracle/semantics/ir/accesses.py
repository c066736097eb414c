"""Loads, stores, atomics and the intrinsics that copy and fill memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Final

from oracle.semantics import memory, messages
from oracle.semantics.atomics import UPDATES
from oracle.semantics.ir import pointers
from oracle.semantics.ir.leaves import Leaf
from oracle.semantics.ir.operation import HANDLERS, Operation, in_lanes, instruction
from oracle.semantics.ir.pointers import FAT_POINTER, space_of
from oracle.semantics.ir.scalars import (
    Leaves,
    Scalar,
    bits_of,
    either,
    settled,
    unsettled,
    words_of,
)
from oracle.semantics.loads_stores import buffer_address
from oracle.semantics.memory import CONSTANT_MEMORY, Access, Space
from oracle.semantics.operands import PRIVATE_APERTURE
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat
from pylower.ir.types import FloatType, PointerType, Type, VectorType, scalar
from pylower.ir.values import Local

_SPACES: Final = {0: Space.FLAT, 2: Space.REGION, 3: Space.LOCAL, 5: Space.PRIVATE}
_CONSTANT_SPACES: Final = (4, 6)
_LONGEST_COPY: Final = 4096
_LONGEST_VARIABLE_COPY: Final = 260
_FLOAT_UPDATES: Final = {
    "fadd": "fadd",
    "fsub": "fsub",
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}


def access_of(op: Operation, space: int) -> Access:
    instr = op.instr
    return Access(
        _SPACES.get(space, Space.GLOBAL),
        op.where,
        instr.ordering * (space != FAT_POINTER),
        instr.syncscope if space != FAT_POINTER else "singlethread",
        "volatile" in instr.flags and space != FAT_POINTER,
        space in _CONSTANT_SPACES or "invariant.load" in instr.metadata,
        op.aliasing,
        protected=space == FAT_POINTER,
        branch=op.branch,
    )


def _address(
    op: Operation,
    state: State,
    pointer: Scalar,
    space: int,
    size: Value | int,
    alignment: int,
    *,
    writes: bool,
) -> Value:
    """Drops the waves in which the access is undefined behaviour."""
    bits = pointer.bits
    if space > FAT_POINTER:
        raise op.unsupported(f"in address space {space}")
    op.undefined_if(state, pointer.poison, "has poison for its address")
    if bits.undef is not None:
        op.undefined_if(state, bits.is_undefined, "has an undefined address")
    # A pointer out of seeded memory is any number. The machine follows it all the same, so that
    # agreement still counts.
    is_strict = bool(pointer.bounds) or space in (3, 5) or state.is_loose("pointers")
    if is_strict:
        op.undefined_if(state, (bits.frozen & alignment - 1).ne(0), "is misaligned")
    if space == FAT_POINTER:
        return buffer_address(bits.bits(32, 128).split(32), bits.bits(0, 32))
    address, known = pointers.flat(bits.frozen, space), state.constant(0, 1)
    if pointer.bounds:
        start, end = pointer.bounds
        known = end.ne(0)
        is_outside = address.ult(start) | address.ugt(end) | (end - address).ult(size)
        op.undefined_if(state, known & is_outside, "is out of bounds")
        if space in (0, 5) and not state.meaning.is_candidate:  # Each stray address costs time.
            bits = (known & is_outside).select(start.resize(bits.width), bits)
    if space in (0, 5):
        offset = address - PRIVATE_APERTURE
        is_stray = offset.ult(1 << 32) & (offset + size).ugt(op.context.lent)
        op.undefined_if(state, is_stray & ~known, "is out of bounds")
    if space == 0 and is_strict:
        op.undefined_if(state, address.eq(0), "goes through the null pointer")
    if writes and space not in (2, 3, 5) and is_strict:
        is_constant = (address & CONSTANT_MEMORY).ne(0) | (space in _CONSTANT_SPACES)
        op.undefined_if(state, is_constant, "writes to constant memory")
    return address if space == 6 else bits


def _aligned(op: Operation, type_: Type) -> int:
    return op.instr.align or op.context.module.layout.alignment(type_)


@lru_cache(maxsize=256)
def _runs(leaves: tuple[Leaf, ...]) -> list[list[int]]:
    """The numbers of the leaves, in groups with no padding inside."""
    gaps, total, end = [], 0, 0
    for leaf in leaves:
        total, end = total + (leaf.offset != end), leaf.offset + leaf.width
        gaps.append(total)
    return [list(run) for _, run in groupby(range(len(leaves)), gaps.__getitem__)]


def from_memory(op: Operation, state: State, leaf: Leaf, bits: Value) -> Scalar:
    is_pointer = isinstance(leaf.type, PointerType)
    found = pointers.from_bits(op, bits, space_of(leaf.type)) if is_pointer else None
    return found or unsettled(state, bits)


def to_memory(state: State, leaf: Leaf, value: Scalar) -> Value:
    is_pointer = isinstance(leaf.type, PointerType)
    return pointers.as_bits(state, value) if is_pointer else settled(state, value)


def load_leaves(op: Operation, state: State, access: Access, address: Value) -> Leaves:
    """Bits beyond an integer's own must be those that a store of its type leaves."""
    results = []
    for run in _runs(op.result):
        first, last = op.result[run[0]], op.result[run[-1]]
        width = last.offset + last.width - first.offset
        words = memory.load(state, access, address + first.offset // 8, (width + 7) // 8)
        is_foreign = bits_of(words, width, -width % 8).frozen.ne(0) if width % 8 else None
        for leaf in map(op.result.__getitem__, run):
            bits = bits_of(words, leaf.offset - first.offset, leaf.width)
            results.append(from_memory(op, state, leaf, bits).poisoned(is_foreign))
    return results


def store_leaves(op: Operation, state: State, access: Access, address: Value, data: Leaves) -> None:
    leaves = op.leaves(op.instr.operands[0].type)
    for run in _runs(leaves):
        pieces = [to_memory(state, leaves[number], data[number]) for number in run]
        if spare := -sum(each.width for each in pieces) % 8:
            pieces.append(state.constant(0, spare).with_undefined(state.constant(1, 1)))
        memory.store(state, access, address + leaves[run[0]].offset // 8, words_of(pieces))


@instruction("load")
def load(op: Operation, state: State, pointer: Leaves) -> Leaves:
    type_, space = op.instr.type, space_of(op.instr.operands[0].type)
    size = op.context.module.layout.store_size(type_)
    address = _address(op, state, pointer[0], space, size, _aligned(op, type_), writes=False)
    return load_leaves(op, state, access_of(op, space), address)


@instruction("store")
def store(op: Operation, state: State, data: Leaves, pointer: Leaves) -> None:
    type_, space = op.instr.operands[0].type, space_of(op.instr.operands[1].type)
    size = op.context.module.layout.store_size(type_)
    address = _address(op, state, pointer[0], space, size, _aligned(op, type_), writes=True)
    store_leaves(op, state, access_of(op, space), address, data)


def _float_update(op: Operation, state: State, name: str, type_: Type) -> Callable[..., Value]:
    """Whether the memory system or a loop computes it, it is as loose as the instruction."""
    pair = replace(op.instr, type=type_, operands=[Local(type_, "")] * 2, metadata={})
    step = replace(op, instr=pair, name=_FLOAT_UPDATES[name])

    def update(old: Value, data: Value) -> Value:
        operands = [[Scalar(piece) for piece in each.split(step.width)] for each in (old, data)]
        results = HANDLERS[step.name](step, state, *operands) or ()
        return concat(*[settled(state, each) for each in results])

    return update


def update(
    op: Operation, state: State, access: Access, address: Value, name: str, data: Sequence[Leaves]
) -> Leaves:
    """Gives the old value. Where all lanes add floats to one address, they may be summed first."""
    type_ = op.instr.type
    leaves = op.result[: len(data[0])]
    operands = [concat(*[to_memory(state, *p) for p in zip(leaves, e, strict=True)]) for e in data]
    if name in _FLOAT_UPDATES and isinstance(scalar(type_), FloatType):
        function = _float_update(op, state, name, type_)
        if (
            name in ("fadd", "fsub")
            and state.is_loose("floats")
            and not isinstance(type_, VectorType)
        ):
            is_shared = ~state.any_lane(address.ne(state.first_lane(address)) & state.active)
            operands[0] = operands[0].with_undefined(is_shared & state.exec.ctpop().ugt(1))
    elif name in UPDATES:
        function = UPDATES[name]
    else:
        raise op.unsupported(name)
    old = memory.atomic(state, access, address, name, operands, function)
    return [from_memory(op, state, leaf, old.bits(leaf.offset, leaf.width)) for leaf in leaves]


def _update_at(op: Operation, state: State, pointer: Leaves, name: str, *data: Leaves) -> Leaves:
    type_, space = op.instr.operands[1].type, space_of(op.instr.operands[0].type)
    size = op.context.module.layout.store_size(type_)
    address = _address(op, state, pointer[0], space, size, op.instr.align or size, writes=True)
    if node := op.metadata("noalias.addrspace"):
        is_private = pointers.flat(pointer[0].bits, space).bits(32, 32).eq(PRIVATE_APERTURE >> 32)
        op.undefined_if(state, is_private & bool(node), "is in an address space that it excludes")
    return update(op, state, access_of(op, space), address, name, data)


@instruction("atomicrmw")
def atomicrmw(op: Operation, state: State, pointer: Leaves, data: Leaves) -> Leaves:
    return _update_at(op, state, pointer, op.instr.operation, data)


@instruction("cmpxchg")
def cmpxchg(op: Operation, state: State, pointer: Leaves, expected: Leaves, new: Leaves) -> Leaves:
    (old,) = _update_at(op, state, pointer, "cmpxchg", new, expected)
    return [old, Scalar(old.bits.eq(expected[0].bits), either(old.poison, expected[0].poison))]


@instruction("amdgcn.{global,flat}.atomic.{fadd,fmin,fmax,fmin.num,fmax.num,csub}")
@instruction("amdgcn.atomic.{inc,dec} amdgcn.ds.{fadd,fmin,fmax}")
def atomic_intrinsic(
    op: Operation, state: State, pointer: Leaves, data: Leaves, *rest: Leaves
) -> Leaves:
    name = op.name.removesuffix(".num").rpartition(".")[2]
    name = {"inc": "uinc_wrap", "dec": "udec_wrap", "csub": "usub_sat"}.get(name, name)
    weakest = replace(op, instr=replace(op.instr, syncscope="singlethread"))
    return _update_at(weakest, state, pointer, name, data)


@instruction("fence")
def fence(op: Operation, state: State) -> None:
    if not op.branch:
        messages.wave_barrier(state)


def _pieces(op: Operation, state: State, length: Scalar) -> list[tuple[Value, int, Value]]:
    """The words and then the bytes of a copy: each one's offset, its size, and its lanes."""
    op.undefined_if(state, either(length.poison, length.bits.is_undefined), "has no defined length")
    count, on = length.bits.frozen.resize(64), state.exec
    if (number := count.as_int()) is not None and number <= _LONGEST_COPY:
        return [(count.constant(at), min(4, number - at), on) for at in range(0, number, 4)]
    state.drop_for(count.ugt(_LONGEST_VARIABLE_COPY) & state.active, "copies too many bytes")
    words = [
        (count.constant(at), 4, count.uge(at + 4)) for at in range(0, _LONGEST_VARIABLE_COPY, 4)
    ]
    rest = [((count & ~3) + at, 1, (count & 3).ugt(at)) for at in range(3)]
    masks = ((at, size, (bit & state.active).ballot(state.size)) for at, size, bit in words + rest)
    return [piece for piece in masks if not piece[2].is_zero]


def _block(
    op: Operation, state: State, number: int, pointer: Leaves, length: Leaves
) -> tuple[Access, Value]:
    space, attributes = space_of(op.instr.operands[number].type), op.instr.argument_attributes
    stated = attributes[number].get("align") if attributes else None
    size = length[0].bits.frozen.resize(64)
    with in_lanes(state, (size.ne(0) & state.active).ballot(state.size)):
        alignment = stated if isinstance(stated, int) else 1
        address = _address(op, state, pointer[0], space, size, alignment, writes=not number)
    return access_of(op, space), address


@instruction("memcpy memcpy.inline memmove")
def copy(
    op: Operation, state: State, to: Leaves, source: Leaves, length: Leaves, _: Leaves
) -> None:
    pieces, data = _pieces(op, state, length[0]), []
    (writes, target), (reads, origin) = (
        _block(op, state, *each, length) for each in enumerate((to, source))
    )
    if op.name != "memmove":
        spaces = [space_of(each.type) for each in op.instr.operands]
        gap = pointers.flat(target, spaces[0]) - pointers.flat(origin, spaces[1])
        size = length[0].bits.resize(64)
        op.undefined_if(
            state, gap.ne(0) & (gap.ult(size) | (-gap).ult(size)), "has overlapping ends"
        )
    for offset, count, lanes in pieces:
        with in_lanes(state, lanes):
            data.append(memory.load(state, reads, origin + offset.resize(origin.width), count))
    for (offset, _size, lanes), words in zip(pieces, data, strict=True):
        with in_lanes(state, lanes):
            memory.store(state, writes, target + offset.resize(target.width), words)


@instruction("memset memset.inline")
def fill(op: Operation, state: State, to: Leaves, byte: Leaves, length: Leaves, _: Leaves) -> None:
    pieces, word = _pieces(op, state, length[0]), concat(*[settled(state, byte[0])] * 4)
    access, target = _block(op, state, 0, to, length)
    for offset, count, lanes in pieces:
        with in_lanes(state, lanes):
            memory.store(
                state, access, target + offset.resize(target.width), [word.bits(0, 8 * count)]
            )


def forget(state: State, place: range) -> None:
    """An alloca holds `undef` again. What it held is one such value, so most runs keep that."""
    for offset in place[::4] if state.is_loose("allocas") else ():
        junk = state.junk(f"scratch {offset}", 32, True)
        memory.store(state, Access(Space.PRIVATE), state.constant(offset), [junk])


@instruction("lifetime.start lifetime.end")
def lifetime(op: Operation, state: State, *operands: Leaves) -> None:
    bounds = operands[-1][0].bounds
    start = bounds[0].as_int() if bounds else None
    for place in op.context.allocas:
        if start == PRIVATE_APERTURE + place.start:
            forget(state, place)
