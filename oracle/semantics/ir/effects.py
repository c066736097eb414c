"""The intrinsics for ids, barriers, messages, exports, kills and traps, and those with no code."""

from typing import Final

from oracle.semantics import messages, pixel
from oracle.semantics.ir.cross_lane import uniform
from oracle.semantics.ir.operation import Operation, instruction
from oracle.semantics.ir.pointers import registers_of
from oracle.semantics.ir.scalars import Leaves, Scalar, either, settled
from oracle.semantics.registers import word
from oracle.semantics.state import Ending, Site, State
from oracle.semantics.value import concat
from pylower.ir.values import Int

_INPUTS: Final = {
    "amdgcn.dispatch.ptr": "dispatchPtr",
    "amdgcn.queue.ptr": "queuePtr",
    "amdgcn.kernarg.segment.ptr": "kernargSegmentPtr",
    "amdgcn.implicitarg.ptr": "implicitArgPtr",
    "amdgcn.dispatch.id": "dispatchID",
    "amdgcn.lds.kernel.id": "LDSKernelId",
    "amdgcn.wave.id": "waveID",
    **{
        stem + axis: name + axis.upper()
        for axis in "xyz"
        for stem, name in (
            ("amdgcn.workitem.id.", "workItemID"),
            ("amdgcn.workgroup.id.", "workGroupID"),
            ("r600.read.local.size.", "workGroupSize"),
        )
    },
}
_CLOCKS: Final = {"amdgcn.s.memtime": "S_MEMTIME", "amdgcn.s.memrealtime": "S_MEMREALTIME"}


@instruction(*_INPUTS)
def special_input(op: Operation, state: State) -> Leaves:
    """The calling convention has put it in a register of its name."""
    name = _INPUTS[op.name]
    if name not in op.context.inputs:
        raise op.unsupported("in a function of this kind")
    per_lane = name.startswith("workItem")
    bits = state.initial(word(f"${name}", per_lane, op.width))
    return [
        Scalar(
            bits.with_undefined(~state.launched.inverse_ballot())
            if per_lane and op.is_strict
            else bits
        )
    ]


@instruction("amdgcn.wavefrontsize")
def wavefront_size(op: Operation, state: State) -> Leaves:
    return [Scalar(state.constant(state.size))]


@instruction("amdgcn.groupstaticsize amdgcn.s.getpc returnaddress frameaddress amdgcn.dead")
def any_value(op: Operation, state: State, *_: Leaves) -> Leaves:
    """It depends on how the code is laid out."""
    return [Scalar(state.junk(op.name, leaf.width, False)) for leaf in op.result]


@instruction(
    "donothing sideeffect pseudoprobe fake.use prefetch var.annotation dbg.* invariant.{start,end}",
    "experimental.noalias.scope.decl experimental.convergence.*",
    "amdgcn.{end.cf,unreachable,init.exec,init.exec.from.input,iglp.opt}",
    "amdgcn.sched.{barrier,group.barrier}",
    "amdgcn.s.{waitcnt,wait.*,sleep,sleep.var,nop,setprio,prefetch.data,dcache.*}",
    "amdgcn.buffer.wb*",
)
def no_code(op: Operation, state: State, *_: Leaves) -> Leaves:
    return [Scalar(state.constant(0, leaf.width)) for leaf in op.result]


@instruction("assume")
def assume(op: Operation, state: State, condition: Leaves) -> None:
    if any(bundle.tag != "ignore" for bundle in op.instr.bundles):
        raise op.unsupported("with an operand bundle")
    op.undefined_if(state, either(~condition[0].bits, condition[0].poison), "does not hold")


def once_for_the_wave(op: Operation, state: State) -> None:
    """No rule orders the two sides of a divergent branch, so the wave must be on one."""
    if state.is_loose("order"):
        is_open = (state.get("live") & ~state.exec).ne(0) & bool(op.branch or op.may_part)
        state.drop(is_open | state.exec.eq(0), f"runs {op.where} in no fixed order")


@instruction("amdgcn.s.barrier amdgcn.s.barrier.{signal,wait}")
def barrier(op: Operation, state: State, *which: Leaves) -> None:
    number = op.instr.operands[0] if which else None
    options = [number.signed] if isinstance(number, Int) else []
    once_for_the_wave(op, state)
    if not op.name.endswith("wait"):
        messages.signal(state, op.where, *options)
    if not op.name.endswith("signal"):
        messages.wait(state, op.where, *options)


@instruction("amdgcn.wave.barrier")
def wave_barrier(op: Operation, state: State) -> None:
    if not op.branch:
        messages.wave_barrier(state)


@instruction("amdgcn.s.sendmsg amdgcn.s.sendmsghalt amdgcn.s.sethalt")
def send_message(op: Operation, state: State, _: Leaves, *data: Leaves) -> None:
    key = op.name.removeprefix("amdgcn.").replace(".", "_").upper(), op.immediate(0)
    if key[0] != "S_SETHALT" and messages.frees_registers(key[1], op.context.target.generation):
        return
    once_for_the_wave(op, state)
    values = [uniform(state, settled(state, each[0])) for each in data]
    messages.announce(state, Site(key, op.where, ["M0"], per_lane=False), values)
    if data:
        state.put("message", state.constant(1, state.size))


@instruction(*_CLOCKS)
def clock(op: Operation, state: State) -> Leaves:
    name = _CLOCKS[op.name]
    once_for_the_wave(op, state)
    turn = state.count(name, state.running)
    words = [state.uninterpreted(name, [turn, state.constant(number)], 32) for number in (0, 1)]
    return [Scalar(state.first_lane(concat(*words)))]


@instruction("trap ubsantrap debugtrap")
def trap(op: Operation, state: State, *_: Leaves) -> None:
    """Only HSA has a handler. Elsewhere a trap ends the wave, and a debug trap does nothing."""
    has_handler = "amdhsa" in op.context.target.triple
    once_for_the_wave(op, state)
    if op.name == "debugtrap":
        if has_handler:
            messages.announce(state, Site(("S_TRAP", 3), op.where, per_lane=False))
    elif has_handler:
        messages.trap(state, op.where)
    else:
        state.end(state.running, Ending.RETURNED)


@instruction("amdgcn.exp amdgcn.exp.compr")
def export(op: Operation, state: State, _target: Leaves, _enabled: Leaves, *rest: Leaves) -> None:
    target, enabled, is_compressed = op.immediate(0), op.immediate(1), op.name.endswith("compr")
    used = [n for n in range(4) if enabled >> (2 * n if is_compressed else n) & 1]
    data = [registers_of(state, rest[number])[0] for number in used]
    messages.export(state, op.where, target, (enabled, is_compressed, bool(op.immediate(-1))), data)
    if op.immediate(-2):
        once_for_the_wave(op, state)
        messages.finish_exports(state, op.where, target)


@instruction("amdgcn.kill amdgcn.wqm.demote")
def kill(op: Operation, state: State, survives: Leaves) -> None:
    victims = ~settled(state, survives[0]) & state.active
    stay = op.name.endswith("demote") and state.meaning.helper_lanes
    pixel.leave_live(state, victims.ballot(state.size), stay_as_helpers=stay)


@instruction("amdgcn.ps.live amdgcn.live.mask")
def live(op: Operation, state: State) -> Leaves:
    """Whether `ps.live` sees earlier demotes is si-wqm's choice."""
    unknown = state.get("demoted") & -op.name.endswith("ps.live")
    return [Scalar(state.get("live").with_undefined(unknown).inverse_ballot())]
