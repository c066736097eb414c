"""What a wave tells the rest of the machine: exports, barriers, fences, messages and traps."""

from collections.abc import Sequence
from typing import Final

from oracle.semantics import unknown
from oracle.semantics.cross_lane import waterfall_blocks
from oracle.semantics.decoder import M0, Decoder, Fields, instruction
from oracle.semantics.operands import Operand
from oracle.semantics.state import Ending, Site, State, Step, in_order, nothing
from oracle.semantics.value import Value

ORDERINGS: Final = {4: "acquire", 5: "release", 6: "acq_rel", 7: "seq_cst"}
"""By LLVM's numbers."""
_POSITIONS: Final = range(12, 17)
_NULL_TARGET: Final = 9
_WORKGROUP_BARRIER: Final = -1
_DEALLOC_VGPRS: Final = 3
_DEBUG_TRAP: Final = 3


def announce(
    state: State, site: Site, values: Sequence[Value] = (), *, acquires: bool = False
) -> None:
    """Something that a wave does whatever EXEC is, and at which others may look at memory."""
    state.observe(site, state.running, values)
    shares = state.meaning.barriers
    state.memory.synchronise(state.running, releases=shares, acquires=shares and acquires)


def _wave_site(d: Decoder, f: Fields, *key: object) -> Site:
    return Site(key, d.where(f.instr), ["M0"], per_lane=False)


def export(state: State, where: str, target: int, flags: object, data: Sequence[Value]) -> None:
    """Exports to different targets may change places, but `done` stays last of its kind. One may
    sink below a message, but not rise above it: GS_ALLOC_REQ makes room for it."""
    labels = ["whether the export with the done bit came first", "whether a message came first"]
    labels += ["the data"] * len(data)
    was_done = state.get(f"done {target in _POSITIONS}").bit(0) & (target < _POSITIONS.stop)
    was_sent = state.get("message").bit(0)
    if target != _NULL_TARGET:
        key = "target", target, flags
        site = Site(key, where, labels, channel=("export", target), first_datum=2, is_export=True)
        order = was_done, was_sent.with_undefined(~was_sent)
        state.observe(site, state.acting(True, 1), [*order, *data])


def finish_exports(state: State, where: str, target: int) -> None:
    """IR does not say whether a wave goes on once a kill has left it no lane in a branch."""
    kind = f"done {target in _POSITIONS}"

    def finish(state: State) -> None:
        state.observe(Site(kind, where, per_lane=False, channel=kind), state.running, ())
        state.put(kind, state.constant(1, state.size))

    if state.meaning.from_ir:
        state.in_waves(state.running & state.exec.frozen.ne(0), finish)
    else:
        finish(state)


def decode_export(d: Decoder, f: Fields) -> Step:
    target, enabled, compressed = map(f.immediate, ("tgt", "en", "compr"))
    used = [n for n in range(4) if enabled >> (2 * n if compressed else n) & 1]
    sources: list[Operand] = [d.operand(f[f"src{n}"]) for n in used]
    sources += [M0] * ("ROW" in f.opcode.operation)
    flags, where = (enabled, bool(compressed), bool(f.immediate("vm"))), d.where(f.instr)
    is_done = "DONE" in f.opcode.operation
    is_ordered_by_helpers = (
        is_done and d.meaning.helpers_vary and d.block.number in waterfall_blocks(d.fn)
    )

    def run(state: State) -> None:
        if is_ordered_by_helpers:
            has_helpers = (state.covered & ~state.get("live")).ne(0)
            state.drop(has_helpers, "ends its exports in a waterfall loop that helper lanes order")
        export(state, where, target, flags, [source.read(state) for source in sources])
        if is_done:
            finish_exports(state, where, target)

    return run


def signal(state: State, where: str, barrier: int = _WORKGROUP_BARRIER) -> None:
    _at_barrier(state, Site(("signal", barrier), where, per_lane=False), acquires=False)


def wait(state: State, where: str, barrier: int = _WORKGROUP_BARRIER) -> None:
    _at_barrier(state, Site(("wait", barrier), where, per_lane=False), acquires=True)


def _at_barrier(state: State, site: Site, *, acquires: bool) -> None:
    announce(state, site, acquires=acquires) if state.meaning.barriers else wave_barrier(state)


def _is_whole_workgroup(d: Decoder) -> bool:
    """Whether the function says that its workgroup is one wave, which needs no barrier."""
    most = str(d.fn.attributes.get("amdgpu-flat-work-group-size", "")).partition(",")[2].strip()
    return most.isdecimal() and int(most) <= d.size


@instruction("S_BARRIER")
def barrier(d: Decoder, f: Fields) -> Step:
    if _is_whole_workgroup(d):
        return wave_barrier
    where = d.where(f.instr)
    return in_order(lambda state: signal(state, where), lambda state: wait(state, where))


@instruction("S_BARRIER_SIGNAL_IMM S_BARRIER_WAIT")
def half_barrier(d: Decoder, f: Fields) -> Step:
    half = wait if f.opcode.operation == "S_BARRIER_WAIT" else signal
    number, where = f.instr.operands[0], d.where(f.instr)
    which = (number & 0xFFFF ^ 0x8000) - 0x8000 if isinstance(number, int) else 0
    if which == _WORKGROUP_BARRIER and _is_whole_workgroup(d):
        return wave_barrier
    return lambda state: half(state, where, which)


def wave_barrier(state: State) -> None:
    state.memory.synchronise(state.running, releases=False, acquires=False)


@instruction("WAVE_BARRIER")
def decode_wave_barrier(d: Decoder, f: Fields) -> Step:
    return wave_barrier


@instruction("ATOMIC_FENCE")
def fence(d: Decoder, f: Fields) -> Step:
    if not d.meaning.fences:
        return wave_barrier
    ordering, scope = f.instr.operands[:2]
    name = ORDERINGS.get(ordering, ordering) if isinstance(ordering, int) else ordering
    site = _wave_site(d, f, name, "fence for scope", scope)
    return lambda state: announce(state, site, acquires=name != "release")


def frees_registers(message: object, generation: int) -> bool:
    return message == _DEALLOC_VGPRS and generation >= 110


@instruction("S_SENDMSG S_SENDMSGHALT")
def send_message(d: Decoder, f: Fields) -> Step:
    message = f.instr.operands[0]
    if frees_registers(message, d.target.generation):
        return nothing
    site = _wave_site(d, f, f.opcode.operation, message)

    def run(state: State) -> None:
        announce(state, site, [M0.read(state)])
        state.put("message", state.constant(1, state.size))

    return run


@instruction("S_SETHALT S_SETKILL")
def halt(d: Decoder, f: Fields) -> Step:
    site = _wave_site(d, f, f.opcode.operation, f.instr.operands[0])
    return lambda state: announce(state, site)


def trap(state: State, where: str) -> None:
    """A trap grows into several instructions, so it ends the comparison."""
    state.observe(Site("trap", where, per_lane=False), state.running, ())
    state.end(state.running, Ending.TRAPPED)


@instruction("S_TRAP")
def s_trap(d: Decoder, f: Fields) -> Step:
    where = d.where(f.instr)
    return halt(d, f) if f.instr.operands[0] == _DEBUG_TRAP else lambda state: trap(state, where)


@instruction("SIMULATED_TRAP ENDPGM_TRAP")
def trap_pseudo(d: Decoder, f: Fields) -> Step:
    """Where more code follows, a wave with no lane on goes past it."""
    where, is_last = d.where(f.instr), f.instr is d.block.instrs[-1] and not d.block.successors
    is_simulated = f.opcode.operation == "SIMULATED_TRAP"

    def stop(state: State) -> None:
        return trap(state, where) if is_simulated else state.end(state.running, Ending.RETURNED)

    return stop if is_last else lambda state: state.in_waves(state.running & state.exec.ne(0), stop)


@instruction("S_MEMTIME S_MEMREALTIME GET_SHADERCYCLESHILO S_SENDMSG_RTN_B32 S_SENDMSG_RTN_B64")
def clock(d: Decoder, f: Fields) -> Step:
    name, results = unknown.name_of(f), unknown.results_of(d, f.instr)
    return unknown.hashed(name, [lambda state: state.count(name, state.running)], results)


@instruction(
    "S_NOP V_NOP S_DELAY_ALU S_CLAUSE S_INST_PREFETCH S_CODE_END",
    "S_SLEEP S_SLEEP_VAR S_WAKEUP S_SETPRIO S_ICACHE_INV S_SINGLEUSE_VDST S_SET_VGPR_MSB",
    "S_PREFETCH_INST S_PREFETCH_DATA",
)
def timing(d: Decoder, f: Fields) -> Step:
    """Like the waits, these change no value."""
    return nothing
