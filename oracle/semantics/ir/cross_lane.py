"""The intrinsics with which a lane reads another.

What a lane holds while it is inactive is undefined. So is the part that a lane takes, if no rule
says whether it is there: a helper, or any lane in an irreducible cycle.
"""

from collections.abc import Callable
from functools import partial
from typing import Final

from oracle.semantics import lanes
from oracle.semantics.cross_lane import REDUCTIONS
from oracle.semantics.decoder import uncertain_lanes
from oracle.semantics.ir import conversions
from oracle.semantics.ir.integers import PREDICATES
from oracle.semantics.ir.operation import OWN_LANES, Lanes, Operation, instruction
from oracle.semantics.ir.scalars import Leaves, Scalar, choose, maybe, settled, unsettled
from oracle.semantics.lanes import Route
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat, whole_quads
from pylower.ir.values import MetadataValue

_INTEGER_PREDICATES: Final = dict(enumerate("eq ne ugt uge ult ule sgt sge slt sle".split(), 32))
_DPP8_SELECTORS: Final = (1 << 24) - 1


def _uncertain(op: Operation, state: State) -> Value:
    if op.may_part and state.is_loose("lanes"):
        return state.running
    find = uncertain_lanes(state.meaning, op.lanes is Lanes.WAVE, op.lanes is Lanes.OWN)
    return find(state) if find else state.constant(0, 1)


def active(op: Operation, state: State) -> Value:
    """Each lane's bit of EXEC, as far as another lane may rely on it."""
    return state.active.with_undefined(_uncertain(op, state))


def _counted(op: Operation, state: State) -> Value:
    """For what is computed on a scalar unit, which may see EXEC from outside a strict region."""
    on = active(op, state)
    return on.with_undefined(~state.get(OWN_LANES).inverse_ballot()) if op.is_strict else on


def shared(op: Operation, state: State, value: Scalar) -> Value:
    return settled(state, value).with_undefined(maybe(~active(op, state)))


def uniform(state: State, value: Value) -> Value:
    """An operand that must be the same in all lanes. It is undefined if it is not."""
    if value.is_uniform:
        return value
    first = state.first_lane(value)
    return first.with_undefined(state.any_lane(maybe(value.ne(first)) & state.active).frozen)


def _ballot(op: Operation, state: State, bit: Scalar) -> Leaves:
    mask = (shared(op, state, bit) & _counted(op, state)).ballot(state.size)
    return [Scalar(mask.resize(op.width))]


@instruction("amdgcn.ballot")
def ballot(op: Operation, state: State, bit: Leaves) -> Leaves:
    return _ballot(op, state, bit[0])


@instruction("amdgcn.icmp")
def compare_integers(op: Operation, state: State, a: Leaves, b: Leaves, _: Leaves) -> Leaves:
    if (predicate := _INTEGER_PREDICATES.get(op.immediate(2))) is None:
        return [Scalar(state.junk("compare", op.width, False))]
    bit = PREDICATES[predicate](settled(state, a[0]), settled(state, b[0]))
    return _ballot(op, state, Scalar(bit))


@instruction("amdgcn.fcmp")
def compare_floats(op: Operation, state: State, a: Leaves, b: Leaves, _: Leaves) -> Leaves:
    if not 0 < op.immediate(2) < 15:
        return [Scalar(state.junk("compare", op.width, False))]
    return _ballot(op, state, conversions.compare(op, state, op.immediate(2), a[0], b[0]))


@instruction("read_register")
def read_register(op: Operation, state: State, _: Leaves) -> Leaves:
    operand = op.instr.operands[0]
    assert isinstance(operand, MetadataValue)
    (name,) = op.context.module.node(operand.metadata).operands
    if name not in ("exec", "exec_lo", "exec_hi"):
        raise op.unsupported(f"of {name}")
    mask = _counted(op, state).ballot(state.size)
    if state.size == 32:  # The high half of EXEC then holds anything.
        mask = concat(mask, state.junk("exec_hi", 32, False))
    return [Scalar(mask.bits(32 * (name == "exec_hi"), op.width))]


@instruction("amdgcn.inverse.ballot")
def inverse_ballot(op: Operation, state: State, mask: Leaves) -> Leaves:
    return [Scalar(uniform(state, settled(state, mask[0])).resize(state.size).inverse_ballot())]


@instruction("amdgcn.wqm.vote")
def vote(op: Operation, state: State, bit: Leaves) -> Leaves:
    """It takes the mask as it lies in its register, inactive lanes and all."""
    return [Scalar(whole_quads(shared(op, state, bit[0]).ballot(state.size)).inverse_ballot())]


@instruction("amdgcn.readfirstlane")
def readfirstlane(op: Operation, state: State, value: Leaves) -> Leaves:
    on = _counted(op, state)
    first = (~maybe(~on)).ballot(state.size).cttz().resize(32)
    may_precede = maybe(on) & state.lane.ult(first)
    results = []
    for each in value:
        bits = settled(state, each)
        found = bits.shuffle(first, state.size)
        if not may_precede.is_zero:
            found = found.with_undefined(state.any_lane(may_precede & maybe(bits.ne(found))))
        results.append(unsettled(state, found))
    return results


@instruction("amdgcn.readlane")
def readlane(op: Operation, state: State, value: Leaves, index: Leaves) -> Leaves:
    lane = uniform(state, settled(state, index[0]))
    lane = lane.with_undefined(lane.uge(state.size))
    return [unsettled(state, shared(op, state, each).shuffle(lane, state.size)) for each in value]


@instruction("amdgcn.writelane")
def writelane(op: Operation, state: State, value: Leaves, index: Leaves, old: Leaves) -> Leaves:
    is_chosen = state.lane.eq(uniform(state, settled(state, index[0])) & state.size - 1)
    return [
        choose(is_chosen, unsettled(state, uniform(state, settled(state, new))), kept)
        for new, kept in zip(value, old, strict=True)
    ]


def _pull(
    op: Operation,
    state: State,
    value: Leaves,
    route: Route,
    otherwise: Leaves | None = None,
    *,
    fetches_inactive: bool = False,
) -> Leaves:
    """Each lane reads its origin. If that is inactive it gets `otherwise`, or zero."""
    is_valid = route.is_valid(
        state.running | 1 if fetches_inactive else active(op, state), state.size
    )
    zeros = [Scalar(each.bits.constant(0)) for each in value]
    return [
        choose(
            is_valid,
            unsettled(state, shared(op, state, new).shuffle(route.origin, state.size)),
            old,
        )
        for new, old in zip(value, otherwise or zeros, strict=True)
    ]


def _dpp(op: Operation, state: State, old: Leaves, value: Leaves) -> Leaves:
    control, rows, banks, zero_fills = map(op.immediate, range(-4, 0))
    if not lanes.is_dpp_control(control):
        raise op.unsupported(f"with the control {control:#x}")
    route = lanes.dpp(state.lane, control, state.size)
    moved = _pull(op, state, value, route, None if zero_fills else old)
    enabled = state.constant(lanes.dpp_enabled(rows, banks), state.size).inverse_ballot()
    return [choose(enabled, new, kept) for new, kept in zip(moved, old, strict=True)]


@instruction("amdgcn.update.dpp")
def update_dpp(op: Operation, state: State, old: Leaves, value: Leaves, *_: Leaves) -> Leaves:
    return _dpp(op, state, old, value)


@instruction("amdgcn.mov.dpp")
def mov_dpp(op: Operation, state: State, value: Leaves, *_: Leaves) -> Leaves:
    old = [Scalar(state.junk("dpp", each.bits.width, True)) for each in value]
    return _dpp(op, state, old, value)


@instruction("amdgcn.mov.dpp8")
def mov_dpp8(op: Operation, state: State, value: Leaves, _: Leaves) -> Leaves:
    return _pull(op, state, value, lanes.dpp8(state.lane, op.immediate(1) & _DPP8_SELECTORS))


@instruction("amdgcn.ds.swizzle")
def swizzle(op: Operation, state: State, value: Leaves, _: Leaves) -> Leaves:
    route = lanes.swizzle(state.lane, op.immediate(1) & 0xFFFF, op.context.target.generation)
    return _pull(op, state, value, route)


def _addressed(op: Operation, state: State, address: Leaves) -> Value:
    return lanes.addressed(state.lane, settled(state, address[0]), op.context.target.generation)


@instruction("amdgcn.ds.bpermute amdgcn.ds.bpermute.fi.b32")
def bpermute(op: Operation, state: State, address: Leaves, value: Leaves) -> Leaves:
    route = Route(_addressed(op, state, address))
    return _pull(op, state, value, route, fetches_inactive=".fi" in op.name)


@instruction("amdgcn.ds.permute")
def permute(op: Operation, state: State, address: Leaves, value: Leaves) -> Leaves:
    target, bits = _addressed(op, state, address), shared(op, state, value[0])
    return [
        unsettled(state, lanes.permute(bits, target, state.lane, active(op, state), state.size))
    ]


@instruction("amdgcn.permlane{,x}16{,.var}")
def permlane16(op: Operation, state: State, old: Leaves, value: Leaves, *rest: Leaves) -> Leaves:
    selector, *high = (settled(state, each[0]) for each in rest[:-2])
    if high:
        halves = uniform(state, selector), uniform(state, high[0])
        selector = lanes.permlane16_selector(state.lane, *halves)
    route = lanes.permlane16(state.lane, selector, "x16" in op.name)
    otherwise = None if op.immediate(-1) else old
    return _pull(op, state, value, route, otherwise, fetches_inactive=bool(op.immediate(-2)))


@instruction("amdgcn.permlane64")
def permlane64(op: Operation, state: State, value: Leaves) -> Leaves:
    return _pull(op, state, value, lanes.permlane64(state.lane, state.size), fetches_inactive=True)


@instruction("amdgcn.permlane{16,32}.swap")
def permlane_swap(op: Operation, state: State, a: Leaves, b: Leaves, *_: Leaves) -> Leaves:
    distance, zero_fills = 16 if "16" in op.name else 32, op.immediate(3)
    route, is_upper = Route(state.lane ^ distance), (state.lane & distance).ne(0)
    pull: Callable[..., Leaves] = partial(_pull, op, state, fetches_inactive=bool(op.immediate(2)))
    return [
        choose(is_upper, pull(b, route, None if zero_fills else a)[0], a[0]),
        choose(is_upper, b[0], pull(a, route, None if zero_fills else b)[0]),
    ]


@instruction("amdgcn.wave.reduce.{add,sub,and,or,xor,min,max,umin,umax}")
def reduce(op: Operation, state: State, value: Leaves, _: Leaves) -> Leaves:
    name = op.name.rpartition(".")[2].upper()
    combine, identity = REDUCTIONS[name]
    terms = _counted(op, state).select(settled(state, value[0]), identity(op.width))
    result = lanes.reduce(terms, state.lane, state.size, combine)
    return [unsettled(state, -result if name == "SUB" else result)]


@instruction("amdgcn.set.inactive")
def set_inactive(op: Operation, state: State, value: Leaves, filler: Leaves) -> Leaves:
    if op.lanes is not Lanes.WAVE:
        return value
    is_own = state.get(OWN_LANES).inverse_ballot()
    if state.meaning.helpers_vary:
        is_own = is_own.with_undefined((state.covered & ~state.get("live")).inverse_ballot())
    return [choose(is_own, *pair) for pair in zip(value, filler, strict=True)]


# The annotations of structured control flow. Here a mask holds only its own lane's bit.


def _as_mask(op: Operation, bit: Value) -> Scalar:
    return Scalar(bit.sext(op.result[-1].width))


@instruction("amdgcn.if")
def if_(op: Operation, state: State, condition: Leaves) -> Leaves:
    bit = settled(state, condition[0])
    return [Scalar(bit), _as_mask(op, ~bit)]


@instruction("amdgcn.else")
def else_(op: Operation, state: State, skipped: Leaves) -> Leaves:
    return [Scalar(skipped[0].bits.ne(0)), _as_mask(op, skipped[0].bits.eq(0))]


@instruction("amdgcn.if.break")
def if_break(op: Operation, state: State, condition: Leaves, left: Leaves) -> Leaves:
    return [_as_mask(op, settled(state, condition[0]) | left[0].bits.ne(0))]


@instruction("amdgcn.loop")
def loop(op: Operation, state: State, left: Leaves) -> Leaves:
    return [Scalar(left[0].bits.ne(0))]
