"""The buffer intrinsics. As in the machine, each descriptor names a buffer without bounds."""

from typing import Final

from oracle.semantics import unknown
from oracle.semantics.ir import accesses, opaque
from oracle.semantics.ir.operation import Operation, instruction, on_bits
from oracle.semantics.ir.pointers import registers_of
from oracle.semantics.ir.scalars import Leaves, either, settled
from oracle.semantics.loads_stores import buffer_address
from oracle.semantics.memory import Access, Space, drop_if_reordered
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat

_UPDATES: Final = {
    "swap": "xchg",
    "smin": "min",
    "smax": "max",
    "inc": "uinc_wrap",
    "dec": "udec_wrap",
    "cmpswap": "cmpxchg",
    "cond.sub.u32": "usub_cond",
    "sub.clamp.u32": "usub_sat",
}
_KINDS: Final = "amdgcn.{raw,struct}{,.ptr}"
_SWIZZLES: Final = {False: 8, True: 64}
"""The bit of the last operand, by whether the GPU is gfx12 or later."""


def _address(op: Operation, state: State, descriptor: Leaves, *places: Leaves) -> Value:
    """`places` are the index if there is one, the two offsets, and then others."""
    has_index = op.name.startswith("amdgcn.struct")
    *index, vector, uniform = (settled(state, each[0]) for each in places[: 2 + has_index])
    address = buffer_address(registers_of(state, descriptor), vector + uniform, *index)
    op.undefined_if(state, either(address.is_undefined), "has an undefined address")
    return address


def _access(op: Operation, *, protected: bool) -> Access:
    return Access(Space.GLOBAL, op.where, "", "singlethread", protected=protected, branch=op.branch)


@instruction(f"{_KINDS}{{,.atomic}}.buffer.load")
def load(op: Operation, state: State, *operands: Leaves) -> Leaves:
    if op.instr.type != op.result[0].type and len({leaf.type for leaf in op.result}) > 1:
        raise op.unsupported("with a status")
    return accesses.load_leaves(
        op, state, _access(op, protected=False), _address(op, state, *operands)
    )


@instruction("amdgcn.s.buffer.load")
def scalar_load(
    op: Operation, state: State, descriptor: Leaves, offset: Leaves, _: Leaves
) -> Leaves:
    address = buffer_address(registers_of(state, descriptor), settled(state, offset[0]))
    op.undefined_if(state, (address & min(op.width // 8, 4) - 1).ne(0), "is misaligned")
    access = _access(op, protected=False)._replace(invariant=True)
    return accesses.load_leaves(op, state, access, address)


@instruction(f"{_KINDS}.buffer.store")
def store(op: Operation, state: State, data: Leaves, *operands: Leaves) -> None:
    address = _address(op, state, *operands)
    accesses.store_leaves(op, state, _access(op, protected=True), address, data)


@instruction(f"{_KINDS}.buffer.atomic.*")
def atomic(op: Operation, state: State, *operands: Leaves) -> Leaves:
    name = op.name.partition(".atomic.")[2]
    count = 2 if name == "cmpswap" else 1
    address, access = _address(op, state, *operands[count:]), _access(op, protected=True)
    descriptor, offset = operands[count], operands[-2]
    drop_if_reordered(state, [*registers_of(state, descriptor), offset[0].bits])
    return accesses.update(op, state, access, address, _UPDATES.get(name, name), operands[:count])


def _format_name(op: Operation, verb: str, data: Leaves | None) -> str:
    """What the machine hashes such an instruction under."""
    leaves = op.leaves(op.instr.operands[0].type) if data else op.result
    gpu, is_typed = op.context.target.gpu, ".tbuffer." in op.name
    if len({leaf.type for leaf in leaves}) > 1 or (leaves[0].width == 16 and gpu.generation < 90):
        raise op.unsupported("in this form")
    operation = f"{'T' * is_typed}BUFFER_{verb}_FORMAT_{'D16_' * (leaves[0].width == 16)}"
    fields = {
        "format": op.immediate(-2) if is_typed else 0,
        "swz": int(bool(op.immediate(-1) & _SWIZZLES[gpu.generation >= 120])),
    }
    return unknown.name_with(operation + "XYZW"[: len(leaves)], fields)


@instruction(f"{_KINDS}.buffer.load.format {_KINDS}.tbuffer.load")
def load_format(op: Operation, state: State, *operands: Leaves) -> Leaves:
    return opaque.hashed(
        op, state, _format_name(op, "LOAD", None), [_address(op, state, *operands)]
    )


@instruction(f"{_KINDS}.buffer.store.format {_KINDS}.tbuffer.store")
def store_format(op: Operation, state: State, data: Leaves, *operands: Leaves) -> None:
    values = [*registers_of(state, data), _address(op, state, *operands)]
    opaque.effect(op, state, _format_name(op, "STORE", data), values, protected=True)


@on_bits("amdgcn.make.buffer.rsrc")
def make_descriptor(op: Operation, base: Value, stride: Value, size: Value, flags: Value) -> Value:
    if op.context.target.gpu.version >= (12, 5, 0):
        raise op.unsupported(f"on {op.context.target.gpu.name}")
    descriptor = concat(base.bits(0, 48), stride, size.bits(0, 32), flags)
    return descriptor if op.width == 128 else concat(flags.constant(0), descriptor)
