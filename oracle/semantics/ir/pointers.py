"""Pointers, which know the alloca or the variable that they point into.

The code puts an alloca elsewhere than the IR does. So as an integer or in memory its address is
undefined, though its junk still leads back to it.
"""

from typing import Final

from oracle.semantics.ir.integers import PREDICATES
from oracle.semantics.ir.operation import Operation, on_bits, on_scalars
from oracle.semantics.ir.scalars import Leaves, Scalar, either, settled, words_of
from oracle.semantics.operands import PRIVATE_APERTURE, SHARED_APERTURE
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat
from pylower.ir.types import ArrayType, PointerType, StructType, Type, member, scalar
from pylower.ir.values import Int, elements

ALLOCAS: Final = range(0x2_0000, 0x10_0000)
"""The part of scratch that holds them."""
APERTURES: Final = {3: SHARED_APERTURE, 5: PRIVATE_APERTURE}
FAT_POINTER: Final = 7
"""It has 32 bits of offset below a buffer's descriptor."""


def space_of(type_: Type) -> int:
    element = scalar(type_)
    return element.address_space if isinstance(element, PointerType) else 0


def flat(bits: Value, space: int) -> Value:
    return bits.zext(64) | APERTURES[space] if space in APERTURES else bits.resize(64)


def pointer_to(state: State, place: range, space: int, width: int) -> Scalar:
    start, end = (
        state.constant(at | APERTURES.get(space, 0), 64) for at in (place.start, place.stop)
    )
    return Scalar(state.constant(place.start, width), None, (start, end))


def bounds_of(pointer: Scalar) -> tuple[Value, Value]:
    unknown = pointer.bits.constant(0, 64)
    return pointer.bounds or (unknown, unknown)


def _is_alloca(address: Value) -> Value:
    return (address - (PRIVATE_APERTURE + ALLOCAS.start)).ult(len(ALLOCAS))


def as_bits(state: State, pointer: Scalar) -> Value:
    """As another program sees it."""
    bits = settled(state, pointer)
    if pointer.bounds is None:
        return bits
    return bits.with_undefined(_is_alloca(pointer.bounds[0]).select(bits.constant(0xFFFF_FFFF), 0))


def registers_of(state: State, leaves: Leaves) -> list[Value]:
    """The words that hold an operand of a machine instruction."""
    words = words_of([as_bits(state, leaf) for leaf in leaves])
    return [
        w if w.width == 32 else concat(w, state.junk("high", 32 - w.width, True)) for w in words
    ]


def from_bits(op: Operation, bits: Value, space: int) -> Scalar | None:
    """The pointer, if it may lead into an alloca."""
    allocas, address = op.context.allocas, flat(bits.frozen, space)
    if not allocas or space not in (0, 5) or (is_alloca := _is_alloca(address)).is_zero:
        return None
    start = end = address.constant(0)
    for place in allocas:
        is_here = (address - (PRIVATE_APERTURE + place.start)).ule(len(place))
        start = is_here.select(PRIVATE_APERTURE + place.start, start)
        end = is_here.select(PRIVATE_APERTURE + place.stop, end)
    return Scalar(is_alloca.select(bits.frozen, bits), None, (start, end))


@on_scalars("ptrtoint ptrtoaddr")
def ptrtoint(op: Operation, state: State, pointer: Scalar) -> Scalar:
    return Scalar(as_bits(state, pointer._replace(poison=None)).resize(op.width), pointer.poison)


@on_scalars("inttoptr")
def inttoptr(op: Operation, state: State, number: Scalar) -> Scalar:
    bits = number.bits.resize(op.width)
    return (from_bits(op, bits, space_of(op.instr.type)) or Scalar(bits)).poisoned(number.poison)


@on_scalars("icmp")
def icmp(op: Operation, state: State, a: Scalar, b: Scalar) -> Scalar:
    """An alloca lies in no known order with other objects."""
    predicate = op.instr.predicate
    result = PREDICATES[predicate](a.bits, b.bits)
    if (a.bounds or b.bounds) and predicate not in ("eq", "ne"):
        first, second = bounds_of(a)[0], bounds_of(b)[0]
        result = result.with_undefined(first.ne(second) & (_is_alloca(first) | _is_alloca(second)))
    signs_differ = a.bits.sign ^ b.bits.sign if op.has("samesign") else None
    return Scalar(result, either(a.poison, b.poison, signs_differ))


@on_scalars("addrspacecast amdgcn.addrspacecast.nonnull")
def addrspacecast(op: Operation, state: State, pointer: Scalar) -> Scalar:
    """In LDS and scratch, the null pointer is all ones. A cast into the wrong space is poison."""
    source, target, bits = (
        space_of(op.instr.operands[0].type),
        space_of(op.instr.type),
        pointer.bits,
    )
    spaces, is_wrong = {source, target}, None
    if source in APERTURES and target == 0:
        is_null, result = bits.eq(-1), flat(bits, source)
        result = is_null.select(0, result)
    elif source == 0 and target in APERTURES:
        is_null = bits.eq(0)
        is_wrong = ~is_null & bits.bits(32, 32).ne(APERTURES[target] >> 32)
        result = is_null.select(-1, bits.bits(0, 32))
    elif spaces <= {0, 1, 4, 6} or (source, target) == (8, FAT_POINTER):
        is_null, result = bits.constant(0, 1), bits.resize(op.width)
        result = concat(bits.constant(0, 32), bits) if target == FAT_POINTER else result
        is_wrong = is_segment(bits) if source == 0 else None
    else:
        raise op.unsupported(f"from address space {source} to {target}")
    return pointer._replace(bits=result).poisoned(is_wrong, is_null & op.name.endswith("nonnull"))


def is_segment(address: Value) -> Value:
    high = address.bits(32, 32)
    return high.eq(SHARED_APERTURE >> 32) | high.eq(PRIVATE_APERTURE >> 32)


@on_bits("amdgcn.is.shared amdgcn.is.private")
def is_in_aperture(op: Operation, address: Value) -> Value:
    return address.bits(32, 32).eq(APERTURES[3 if op.name.endswith("shared") else 5] >> 32)


@on_scalars("ptrmask")
def ptrmask(op: Operation, state: State, pointer: Scalar, mask: Scalar) -> Scalar:
    bits = pointer.bits & ~(~mask.bits).resize(pointer.bits.width)
    return pointer._replace(bits=bits).poisoned(mask.poison)


def _field(op: Operation, number: int) -> int:
    index = op.instr.operands[number + 1]
    index = index if isinstance(index, Int) else elements(index)[0]
    assert isinstance(index, Int)
    return index.value


@on_scalars("getelementptr")
def getelementptr(op: Operation, state: State, base: Scalar, *indices: Scalar) -> Scalar:
    layout, space = op.context.module.layout, space_of(op.instr.type)
    assert op.instr.source_type
    width, type_ = layout.index_bits(space), ArrayType(0, op.instr.source_type)
    address, poisons = base.bits.bits(0, width), [each.poison for each in (base, *indices)]
    outer: Type = type_
    for number, index in enumerate(indices):
        if isinstance(outer, StructType):
            field = _field(op, number)
            count, size = address.constant(1), layout.field_offsets(outer)[field]
            outer = outer.fields[field]
        else:
            outer, count = member(outer, 0), index.bits.sext(max(width, index.bits.width))
            size = layout.alloc_size(outer)
        if not size or (count.undef is None and count.is_zero):
            continue
        offset = count.bits(0, width) * size
        poisons += _wraps(op, address, count, size, offset)
        address += offset
        if base.bounds and op.has("inbounds"):
            start, end = base.bounds
            poisons.append(end.ne(0) & (flat(address, space) - start).ugt(end - start))
    rest = base.bits.width - width
    bits = concat(address, base.bits.bits(width, rest)) if rest else address
    return Scalar(bits, either(*poisons), base.bounds)


def _wraps(op: Operation, address: Value, count: Value, size: int, offset: Value) -> list[Value]:
    found = []
    if op.has("nusw"):
        most = ((1 << address.width - 1) - 1) // size
        found += [(count + most).ugt(2 * most), (address + offset).ult(address) ^ offset.sign]
    if op.has("nuw"):
        found += [count.ugt(((1 << address.width) - 1) // size), (address + offset).ult(address)]
    return found
