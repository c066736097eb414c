"""The reference meaning of the control-flow pseudos, and the conditions of branches.

The steps here change EXEC and the masks. `oracle.stages.program` places the jumps.
"""

from collections.abc import Callable
from typing import Final

from oracle.semantics.decoder import SCC, Decoder, Fields, instruction
from oracle.semantics.state import State, Step
from oracle.semantics.unknown import clobber_scc
from oracle.semantics.value import Value, hashed
from pylower.mir.model import UNDEF, Instr

Condition = Callable[[State], Value]
"""Gives a uniform bit: the waves that take a branch."""


@instruction("SI_IF")
def si_if(d: Decoder, f: Fields) -> Step:
    saved, condition = d.mask(f.instr.reg(0)), d.mask(f.instr.operands[1])

    def run(state: State) -> None:
        old = state.exec
        state.set_exec(old & condition.read(state))
        saved.write(state, old ^ state.exec)
        clobber_scc(state)

    return run


def _then_lanes(d: Decoder) -> str:
    return f"%then {d.block.number}"


def rejoin_for_else(d: Decoder, instr: Instr) -> Step:
    """What SI_ELSE does on entry to its block: both sides' lanes run the code before it."""
    waiting, hidden = d.mask(instr.reg(1)), _then_lanes(d)

    def run(state: State) -> None:
        state.put(hidden, state.exec)
        state.set_exec(state.exec | waiting.read(state))

    return run


@instruction("SI_ELSE")
def si_else(d: Decoder, f: Fields) -> Step:
    saved, hidden = d.mask(f.instr.reg(0)), _then_lanes(d)

    def run(state: State) -> None:
        both = state.exec
        done = state.get(hidden) & both
        saved.write(state, done)
        state.set_exec(both ^ done)
        clobber_scc(state)

    return run


@instruction("SI_IF_BREAK")
def si_if_break(d: Decoder, f: Fields) -> Step:
    result, condition, broken = map(d.mask, f.instr.operands[:3])

    def run(state: State) -> None:
        result.write(state, broken.read(state) | condition.read(state) & state.exec)
        clobber_scc(state)

    return run


@instruction("SI_LOOP")
def si_loop(d: Decoder, f: Fields) -> Step:
    broken = d.mask(f.instr.operands[0])

    def run(state: State) -> None:
        state.set_exec(state.exec & ~broken.read(state))
        clobber_scc(state)

    return run


@instruction("SI_END_CF")
def si_end_cf(d: Decoder, f: Fields) -> Step:
    waiting = d.mask(f.instr.operands[0])

    def run(state: State) -> None:
        state.set_exec(state.exec | waiting.read(state))
        clobber_scc(state)

    return run


@instruction("SI_INIT_WHOLE_WAVE")
def init_whole_wave(d: Decoder, f: Fields) -> Step:
    """All lanes are on from the entry. The result says which of them the wave came with."""
    launched = d.mask(f.instr.reg(0))
    return lambda state: launched.write(state, state.launched)


def always(state: State) -> Value:
    return state.running


def _any_lane_on(state: State) -> Value:
    return state.exec.ne(0)


def _no_lane_on(state: State) -> Value:
    return state.exec.eq(0)


def _either_way(state: State) -> Value:
    """For a branch that says itself that either way will do. Both sides make the one choice."""
    return hashed(state.domain, "undef", [state.uninterpreted("undef", [state.launched], 32)], 1)


def _scc_is_set(state: State) -> Value:
    return state.decide(SCC.read(state))


def _vcc_is_set(d: Decoder) -> Condition:
    vcc, helpers_vary = d.vcc, d.meaning.helpers_vary

    def condition(state: State) -> Value:
        mask = vcc.read(state)
        if helpers_vary:  # A vote that only helper lanes carry has no fixed answer.
            on, live = state.exec, state.get("live")
            mask = mask.with_undefined((on & live).ne(0).select(mask.frozen & on & ~live, 0))
        return state.decide(mask.ne(0))

    return condition


_CONDITIONS: Final[dict[str, Condition]] = {
    "S_BRANCH": always,
    "S_CBRANCH_EXECZ": _no_lane_on,
    "SI_IF": _no_lane_on,
    "SI_ELSE": _no_lane_on,
    "SI_MASK_BRANCH": _no_lane_on,
    "S_CBRANCH_EXECNZ": _any_lane_on,
    "SI_LOOP": _any_lane_on,
    "SI_WATERFALL_LOOP": _any_lane_on,
    "SI_BR_UNDEF": _either_way,
}
_IF_SET: Final = frozenset({"S_CBRANCH_SCC1", "S_CBRANCH_VCCNZ"})
_ON_VCC: Final = frozenset({"S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ"})
BRANCHES: Final = frozenset({*_CONDITIONS, *_IF_SET, *_ON_VCC, "S_CBRANCH_SCC0"})


def condition_of(d: Decoder, instr: Instr) -> Condition:
    """When one of `BRANCHES` jumps."""
    if instr.opcode in _CONDITIONS:
        return _CONDITIONS[instr.opcode]
    is_set: Condition = _scc_is_set
    if any(reg.flags & UNDEF for reg in instr.uses()):
        is_set = _either_way
    elif instr.opcode in _ON_VCC:
        is_set = _vcc_is_set(d)
    return is_set if instr.opcode in _IF_SET else lambda state: ~is_set(state)
