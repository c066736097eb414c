"""Instructions with which a lane reads or writes another. DPP is part of `binding`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Final

from oracle.semantics import lanes
from oracle.semantics.decoder import Decoder, Fields, instruction
from oracle.semantics.floats import Float, Mode, from_integer
from oracle.semantics.lanes import Route
from oracle.semantics.mode import under_mode
from oracle.semantics.operands import Operand
from oracle.semantics.operations import floating, integer
from oracle.semantics.state import State, Step
from oracle.semantics.value import Value
from pylower.mir import model
from pylower.mir.model import Block, Function, Reg

Share = Callable[[State, Value], Value]

REDUCTIONS: Final[dict[str, tuple[Callable[[Value, Value], Value], Callable[[int], int]]]] = {
    "ADD": (operator.add, lambda width: 0),
    "SUB": (operator.add, lambda width: 0),
    "AND": (operator.and_, lambda width: -1),
    "OR": (operator.or_, lambda width: 0),
    "XOR": (operator.xor, lambda width: 0),
    "UMIN": (partial(integer.min_, signed=False), lambda width: -1),
    "UMAX": (partial(integer.max_, signed=False), lambda width: 0),
    "MIN": (partial(integer.min_, signed=True), lambda width: (1 << width - 1) - 1),
    "MAX": (partial(integer.max_, signed=True), lambda width: 1 << width - 1),
}
"""Each with its identity."""


def sharing(d: Decoder) -> Share:
    """Gives a value, or the bit of EXEC, as far as another lane may rely on it."""
    uncertain = d.uncertain_lanes()
    if uncertain is None:
        return lambda state, value: value
    return lambda state, value: value.with_undefined(uncertain(state))


def _in_every_lane(d: Decoder, op: model.Operand, source: Operand) -> Callable[[State], Value]:
    """A virtual register promises nothing of its inactive lanes, since a pass may copy it, or
    compute it again, in the active lanes alone."""
    if d.meaning.is_candidate or not (isinstance(op, Reg) and op.is_virtual and source.per_lane):
        return source.read_all
    return lambda state: source.read_all(state).with_undefined(~state.exec.inverse_ballot())


class Fetcher:
    """Reads a source in the lanes that a route names. `source` is what `op` was decoded as."""

    def __init__(
        self, d: Decoder, op: model.Operand, source: Operand, fetches_inactive: bool
    ) -> None:
        self._read = _in_every_lane(d, op, source) if fetches_inactive else source.read
        self._fetches_inactive, self._shared = fetches_inactive, sharing(d)

    def is_valid(self, state: State, route: Route) -> Value:
        if self._fetches_inactive:
            return route.is_valid(state.constant(1, 1), state.size)
        return route.is_valid(self._shared(state, state.active), state.size)

    def fetch(self, state: State, route: Route, otherwise: Value | int) -> Value:
        value = self._shared(state, self._read(state)).shuffle(route.origin, state.size)
        return self.is_valid(state, route).select(value, otherwise)


def starts_waterfall(block: Block) -> bool:
    """Whether it reads the first lane, and then narrows EXEC to the lanes that agree."""
    opcodes = [instr.opcode for instr in block.instrs]
    return "V_READFIRSTLANE_B32" in opcodes and any(
        "AND_SAVEEXEC" in opcode or "CMPX" in opcode for opcode in opcodes
    )


def in_waterfall(block: Block) -> bool:
    return starts_waterfall(block) or any(i.opcode == "SI_WATERFALL_LOOP" for i in block.instrs)


def waterfall_blocks(fn: Function) -> set[int]:
    """The numbers of the blocks in its waterfall loops, of however many each has."""
    headers = {block.number for block in fn.blocks if starts_waterfall(block)}
    found: set[int] = set()
    todo = [
        block.number
        for block in fn.blocks
        for instr in block.instrs
        if instr.opcode in ("S_CBRANCH_EXECNZ", "SI_WATERFALL_LOOP")
        and headers & {*instr.targets()}
    ]
    while todo:
        if (number := todo.pop()) not in found and number not in headers:
            found.add(number)
            todo += [block.number for block in fn.blocks if number in block.successors]
    return found | headers


@instruction("V_READFIRSTLANE_B32")
def readfirstlane(d: Decoder, f: Fields) -> Step:
    """A waterfall loop serves every lane, whichever comes first. Elsewhere it matters
    whether a helper lane is on, unless it holds what the live lanes do."""
    to, source = d.operand(f["vdst"]), d.operand(f["src0"])
    is_waterfall = d.may_lack_helpers and starts_waterfall(d.block)
    uncertain = None if is_waterfall else d.uncertain_lanes()

    def run(state: State) -> None:
        first = state.first_lane(value := source.read_all(state))
        if uncertain:
            helpers, differs = uncertain(state), value.ne(first)
            is_open = state.any_lane((differs.frozen | differs.is_undefined) & state.active)
            is_open |= ~state.any_lane(state.active & ~helpers)
            first = first.with_undefined(state.first_lane(helpers) & is_open)
        to.write(state, first)

    return run


@instruction("V_READLANE_B32 SI_RESTORE_S32_FROM_VGPR")
def readlane(d: Decoder, f: Fields) -> Step:
    to, source, which = (d.operand(op) for op in f.instr.operands[:3])
    op, shared = f.instr.operands[1], sharing(d)
    is_spill = f.opcode.operation != "V_READLANE_B32" or d.holds_scalars(op)
    read = source.read_all if is_spill else _in_every_lane(d, op, source)

    def run(state: State) -> None:
        value = shared(state, read(state))
        to.write(state, value.shuffle(state.first_lane(which.read(state)), d.size))

    return run


@instruction("V_WRITELANE_B32 SI_SPILL_S32_TO_VGPR")
def writelane(d: Decoder, f: Fields) -> Step:
    """It ignores EXEC. LLVM saves a caller's lanes from a spill, but not from the intrinsic."""
    to, source, which, old = (d.operand(op) for op in f.instr.operands[:4])
    is_intrinsic = f.opcode.operation == "V_WRITELANE_B32" and f.instr.reg(0).is_virtual
    has_caller = d.fn.calling_convention in ("", "fastcc", "amdgpu_gfx")
    is_checked = is_intrinsic and has_caller and not (d.meaning.is_candidate or d.meaning.after_wqm)

    def run(state: State) -> None:
        is_chosen = state.lane.eq(state.first_lane(which.read(state)) & d.size - 1)
        if is_checked:
            callers = is_chosen & ~state.launched.inverse_ballot()
            state.drop(state.any_lane(callers), "writes a lane that its caller has off")
        value = is_chosen.select(state.first_lane(source.read(state)), old.read_all(state))
        to.write_lanes(state, value, state.running)

    return run


def _pull(
    d: Decoder,
    to: Operand,
    source: model.Operand,
    route: Callable[[State], Route],
    *,
    fetches_inactive: bool = False,
    otherwise: Operand | None = None,
) -> Step:
    """Each active lane reads its origin. If that is inactive it gets `otherwise`, or zero."""
    fetch = Fetcher(d, source, d.operand(source), fetches_inactive).fetch

    def run(state: State) -> None:
        to.write(state, fetch(state, route(state), otherwise.read(state) if otherwise else 0))

    return run


@instruction("DS_SWIZZLE_B32")
def swizzle(d: Decoder, f: Fields) -> Step:
    pattern, generation = f.immediate("offset"), d.target.generation
    to, source = d.operand(f["vdst"]), f["addr"]
    return _pull(d, to, source, lambda state: lanes.swizzle(state.lane, pattern, generation))


def _addressed(d: Decoder, f: Fields) -> Callable[[State], Value]:
    address, offset, generation = d.operand(f["addr"]), f.immediate("offset"), d.target.generation
    return lambda state: lanes.addressed(state.lane, address.read(state) + offset, generation)


@instruction("DS_BPERMUTE_B32 DS_BPERMUTE_FI_B32")
def bpermute(d: Decoder, f: Fields) -> Step:
    to, source, origin = d.operand(f["vdst"]), f["data0"], _addressed(d, f)
    is_fi = f.opcode.operation == "DS_BPERMUTE_FI_B32"
    return _pull(d, to, source, lambda state: Route(origin(state)), fetches_inactive=is_fi)


@instruction("DS_PERMUTE_B32")
def permute(d: Decoder, f: Fields) -> Step:
    to, source, target = d.operand(f["vdst"]), d.operand(f["data0"]), _addressed(d, f)
    shared = sharing(d)

    def run(state: State) -> None:
        value, where, active = (
            shared(state, each) for each in (source.read(state), target(state), state.active)
        )
        to.write(state, lanes.permute(value, where, state.lane, active, d.size))

    return run


@instruction("V_PERMLANE16_B32 V_PERMLANEX16_B32 V_PERMLANE16_VAR_B32 V_PERMLANEX16_VAR_B32")
def permlane16(d: Decoder, f: Fields) -> Step:
    """The modifiers of the first two sources hold `fi` and `bound_ctrl`."""
    low, high = d.operand(f["src1"]), d.operand(f["src2"]) if "src2" in f else None
    across_rows = "X16" in f.opcode.operation

    def route(state: State) -> Route:
        selector = low.read(state)
        if high:
            halves = state.first_lane(selector), state.first_lane(high.read(state))
            selector = lanes.permlane16_selector(state.lane, *halves)
        return lanes.permlane16(state.lane, selector, across_rows)

    return _pull(
        d,
        d.operand(f["vdst"]),
        f["src0"],
        route,
        fetches_inactive=f.immediate("src0_modifiers") != 0,
        otherwise=None if f.immediate("src1_modifiers") else d.operand(f["vdst_in"]),
    )


@instruction("V_PERMLANE64_B32")
def permlane64(d: Decoder, f: Fields) -> Step:
    to, source, size = d.operand(f["vdst"]), f["src0"], d.size
    return _pull(
        d, to, source, lambda state: lanes.permlane64(state.lane, size), fetches_inactive=True
    )


@instruction("V_PERMLANE16_SWAP_B32 V_PERMLANE32_SWAP_B32")
def permlane_swap(d: Decoder, f: Fields) -> Step:
    """The odd rows or the upper half of the first register change places with the even rows or
    the lower half of the second."""
    distance = 16 if "16" in f.opcode.operation else 32
    results = d.operand(f["vdst"]), d.operand(f["src0_out"])
    operands = f["vdst_in"], f["src0"]
    sources = [d.operand(op) for op in operands]
    first, second = (Fetcher(d, op, d.operand(op), f.immediate("fi") != 0) for op in operands)
    zero_fills = f.immediate("bound_ctrl") != 0

    def run(state: State) -> None:
        route, is_upper = Route(state.lane ^ distance), (state.lane & distance).ne(0)
        a, b = (each.read(state) for each in sources)
        values = (
            is_upper.select(second.fetch(state, route, 0 if zero_fills else a), a),
            is_upper.select(b, first.fetch(state, route, 0 if zero_fills else b)),
        )
        for result, value in zip(results, values, strict=True):
            result.write(state, value)

    return run


@instruction(
    *[f"WAVE_REDUCE_{name}_B{width}" for name in ("AND", "OR", "XOR") for width in (32, 64)],
    *[f"WAVE_REDUCE_U{name}_U{width}" for name in ("MIN", "MAX") for width in (32, 64)],
    *[f"WAVE_REDUCE_{name}_I{width}" for name in ("MIN", "MAX") for width in (32, 64)],
    *[f"WAVE_REDUCE_{name}_{kind}" for name in ("ADD", "SUB") for kind in ("I32", "U64")],
)
def wave_reduce(d: Decoder, f: Fields) -> Step:
    """Over the active lanes. If there is none, the expansions give different results."""
    name, width = f.opcode.operation.split("_")[2], int(f.opcode.operation[-2:])
    (combine, identity), shared = REDUCTIONS[name], sharing(d)
    to, source = (d.operand(op, width) for op in f.instr.operands[:2])

    def run(state: State) -> None:
        value = shared(state, state.active.select(source.read(state), identity(width)))
        result = lanes.reduce(value, state.lane, d.size, combine)
        to.write(state, (-result if name == "SUB" else result).with_undefined(state.exec.eq(0)))

    return run


@instruction("WAVE_REDUCE_FADD_F32 WAVE_REDUCE_FSUB_F32 WAVE_REDUCE_FMIN_F32 WAVE_REDUCE_FMAX_F32")
def wave_reduce_floats(d: Decoder, f: Fields) -> Step:
    """In the order in which LLVM does it: lane by lane, or at once for a scalar."""
    name, gpu, shared = f.opcode.operation.split("_")[2], d.target.gpu, sharing(d)
    to, source = (d.operand(op) for op in f.instr.operands[:2])
    is_sum = name in ("FADD", "FSUB")
    extreme = partial(floating.min_ if name == "FMIN" else floating.max_, gpu=gpu)

    def run(state: State, mode: Mode) -> None:
        value, active = Float(shared(state, source.read(state)), mode), shared(state, state.active)
        value = -value if name == "FSUB" else value
        if source.per_lane:
            result = value.constant({"FADD": -0.0, "FSUB": 0.0}.get(name, float("nan")))
            for lane in map(state.constant, range(d.size)):
                each = Float(value.bits.shuffle(lane, d.size), mode)
                more = result + each if is_sum else extreme(result, each)
                result = more.where(active.shuffle(lane, d.size), result)
        else:
            count = from_integer(active.ballot(d.size).ctpop(), False, 32, mode)
            result = value * count if is_sum else value
        to.write(state, result.bits.with_undefined(state.exec.eq(0)))

    return under_mode(run)
