"""Instructions that pick, move and regroup scalars without computing on them."""

from dataclasses import replace
from functools import reduce

from oracle.semantics.ir.floating import with_flags
from oracle.semantics.ir.leaves import place_of
from oracle.semantics.ir.operation import HANDLERS, Operation, instruction
from oracle.semantics.ir.pointers import bounds_of
from oracle.semantics.ir.scalars import (
    Leaves,
    Scalar,
    bits_of,
    choose,
    either,
    overlapping,
    settled,
)
from oracle.semantics.state import State
from oracle.semantics.value import Value
from pylower.ir.types import FloatType, PointerType
from pylower.ir.values import Local


def poison(state: State, width: int) -> Scalar:
    return Scalar(state.constant(0, width), state.constant(1, 1))


@instruction("select")
def select(op: Operation, state: State, conditions: Leaves, yes: Leaves, no: Leaves) -> Leaves:
    results = []
    for number, (leaf, a, b) in enumerate(zip(op.result, yes, no, strict=True)):
        condition = conditions[number % len(conditions)]
        result = choose(condition.bits, a, b).poisoned(condition.poison)
        if isinstance(leaf.type, PointerType) and (a.bounds or b.bounds):
            # An undefined condition spoils the bits in its own lanes, and no others.
            start, end = map(condition.bits.frozen.select, bounds_of(a), bounds_of(b))
            result = result._replace(bounds=(start, end))
        is_float = isinstance(leaf.type, FloatType) and leaf.type == op.result[0].type
        results.append(with_flags(op, state, result, [a, b]) if is_float else result)
    return results


@instruction("freeze")
def freeze(op: Operation, state: State, value: Leaves) -> Leaves:
    """The bits that it picks are not known, so they stay undefined."""
    return [each if each.poison is None else Scalar(settled(state, each)) for each in value]


@instruction(
    "ssa.copy arithmetic.fence expect expect.with.probability {launder,strip}.invariant.group",
    "annotation ptr.annotation threadlocal.address",
    "amdgcn.{wqm,softwqm,wwm,strict.wwm,strict.wqm}",
)
def identity(op: Operation, state: State, value: Leaves, *others: Leaves) -> Leaves:
    return value


@instruction("bitcast")
def bitcast(op: Operation, state: State, value: Leaves) -> Leaves:
    """The back end pads short vectors with poison and joins them into words. Selection keeps that
    poison to its own bits, so a candidate does too, or it would be blamed for any later fault."""
    if isinstance(op.result[0].type, PointerType):
        return value
    if state.meaning.is_candidate and len(value) > len(op.result):
        value = [Scalar(settled(state, each)) for each in value]
    pieces = [each.bits for each in value]
    widths = [each.width for each in pieces]
    return [
        Scalar(
            bits_of(pieces, leaf.offset, leaf.width),
            either(*[value[n].poison for n, _, _ in overlapping(widths, leaf.offset, leaf.width)]),
        )
        for leaf in op.result
    ]


@instruction("extractvalue")
def extractvalue(op: Operation, state: State, whole: Leaves) -> Leaves:
    return whole[place_of(op.instr.operands[0].type, op.instr.indices)]


@instruction("insertvalue")
def insertvalue(op: Operation, state: State, whole: Leaves, part: Leaves) -> Leaves:
    result = list(whole)
    result[place_of(op.instr.type, op.instr.indices)] = part
    return result


def _outside(index: Scalar, count: int) -> Value | None:
    is_beyond = index.bits.uge(count) if count < 1 << index.bits.width else None
    return either(index.poison, is_beyond)


@instruction("extractelement")
def extractelement(op: Operation, state: State, vector: Leaves, indices: Leaves) -> Leaves:
    (index,), result = indices, vector[0]
    if (number := index.bits.as_int()) is not None:
        result = vector[number % len(vector)]
    for at in range(1, min(len(vector), 1 << index.bits.width) if number is None else 0):
        result = choose(index.bits.eq(at), vector[at], result)
    return [result.poisoned(_outside(index, len(vector)))]


@instruction("insertelement")
def insertelement(op: Operation, state: State, vector: Leaves, new: Leaves, at: Leaves) -> Leaves:
    (index,), result = at, list(vector)
    if (number := index.bits.as_int()) is not None:
        result[number % len(vector)] = new[0]
    for place in range(min(len(vector), 1 << index.bits.width) if number is None else 0):
        result[place] = choose(index.bits.eq(place), new[0], vector[place])
    outside = _outside(index, len(vector))
    return [each.poisoned(outside) for each in result]


@instruction("shufflevector")
def shufflevector(op: Operation, state: State, a: Leaves, b: Leaves, mask: Leaves) -> Leaves:
    both = [*a, *b]
    return [poison(state, op.width) if at is None else both[at] for at in op.instr.shuffle_mask]


@instruction("vector.extract")
def extract_vector(op: Operation, state: State, whole: Leaves, start: Leaves) -> Leaves:
    return whole[op.immediate(1) :][: len(op.result)]


@instruction("vector.insert")
def insert_vector(op: Operation, state: State, whole: Leaves, part: Leaves, at: Leaves) -> Leaves:
    return [*whole[: op.immediate(2)], *part, *whole[op.immediate(2) + len(part) :]]


@instruction("vector.reduce.*")
def reduce_vector(op: Operation, state: State, *operands: Leaves) -> Leaves:
    """From the first element on. A sum or a product of floats is given one to start from."""
    name = op.name.removeprefix("vector.reduce.")
    name = {"fmin": "minnum", "fmax": "maxnum"}.get(name, name.replace("fmini", "mini"))
    name = name.replace("fmaxi", "maxi")
    pair = replace(op.instr, operands=[Local(op.instr.type, "")] * 2)
    step = replace(op, instr=pair, name=name, may_regroup=op.has("reassoc"))
    elements = [[each] for leaves in operands for each in leaves]
    return reduce(lambda a, b: list(HANDLERS[name](step, state, a, b) or ()), elements)
