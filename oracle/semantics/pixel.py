"""Kills, demotes, the live mask, and what inactive lanes get in whole wave code."""

from typing import Final

from oracle.semantics.decoder import SCC, Decoder, Fields, instruction
from oracle.semantics.floats import Float, Mode
from oracle.semantics.mode import under_mode
from oracle.semantics.moves import scramble
from oracle.semantics.operands import Computed, Operand
from oracle.semantics.state import Ending, State, Step, UnsupportedError, in_order
from oracle.semantics.unknown import clobber_scc_if_defined
from oracle.semantics.value import Value, whole_quads
from pylower.mir import model
from pylower.mir.model import UNDEF

_NAN_IS_UNDEFINED: Final = 16
"""The bit of LLVM's condition codes that follows those for equal, greater, less and unordered."""


def leave_live(state: State, victims: Value, *, stay_as_helpers: bool) -> None:
    """Take active lanes out of the live mask. A wave ends when it has no live lane."""
    on, live = state.exec, state.get("live")
    victims = state.decide(victims & on & live if stay_as_helpers else victims & on)
    state.put("demoted", state.get("demoted") | victims)
    killed = state.get("killed") & ~on  # The code itself has turned the others on again.
    state.put("killed", killed if stay_as_helpers else state.get("killed") | victims & live)
    live &= ~victims
    state.put("live", live)
    state.set_exec(on & (whole_quads(live) if stay_as_helpers else ~victims))
    state.end(live.eq(0), Ending.KILLED)


@instruction("SI_KILL_I1_TERMINATOR SI_KILL_I1 SI_DEMOTE_I1")
def kill(d: Decoder, f: Fields) -> Step:
    condition, flip = d.mask(f.instr.operands[0]), 0 if f.instr.operands[1] else -1
    is_demote = f.opcode.operation == "SI_DEMOTE_I1"
    stay = is_demote and d.meaning.helper_lanes

    def run(state: State) -> None:
        leave_live(state, condition.read(state) ^ flip, stay_as_helpers=stay)

    return in_order(clobber_scc_if_defined(f.instr), run)


@instruction("SI_KILL_F32_COND_IMM_TERMINATOR SI_KILL_F32_COND_IMM")
def kill_unless(d: Decoder, f: Fields) -> Step:
    value, bound, code = f.instr.operands[:3]
    if not isinstance(code, int) or not 0 <= code <= 23:
        raise UnsupportedError(f"no meaning for {f.instr.opcode} with condition code {code}")
    first, second, vcc = d.operand(value), d.operand(bound), d.vcc

    def run(state: State, mode: Mode) -> None:
        a, b = Float(first.read(state), mode), Float(second.read(state), mode)
        unordered = a.is_nan | b.is_nan
        survives = state.constant(0, 1)
        for bit, holds in enumerate((a.eq(b), b.lt(a), a.lt(b), unordered)):
            survives = survives | holds if code >> bit & 1 else survives
        if code & _NAN_IS_UNDEFINED:
            survives = survives.with_undefined(unordered)
        scramble(state, vcc, state.running)
        state.put("%victims", (~survives).ballot(state.size))

    def leave(state: State) -> None:
        leave_live(state, state.get("%victims"), stay_as_helpers=False)

    return in_order(under_mode(run), clobber_scc_if_defined(f.instr), leave)


@instruction("SI_LIVE_MASK SI_PS_LIVE")
def live_mask(d: Decoder, f: Fields) -> Step:
    """Whether SI_PS_LIVE sees earlier demotes is si-wqm's choice."""
    result, sees_demotes = d.mask(f.instr.reg(0)), f.opcode.operation == "SI_LIVE_MASK"

    def run(state: State) -> None:
        unknown = ~state.exec if sees_demotes else ~state.exec | state.get("demoted")
        result.write(state, state.get("live").with_undefined(unknown))

    return run


@instruction("SI_EARLY_TERMINATE_SCC0")
def early_terminate(d: Decoder, f: Fields) -> Step:
    return lambda state: state.end(~state.decide(SCC.read(state)), Ending.KILLED)


def _modified(d: Decoder, modifiers: model.Operand, source: model.Operand) -> Operand:
    plain = d.operand(source)
    if not isinstance(modifiers, int) or not modifiers:
        return plain
    keep, flip = -1 if not modifiers & 2 else 0x7FFF_FFFF, (modifiers & 1) << 31
    return Computed(lambda state: plain.read_all(state) & keep ^ flip, 32)


@instruction("V_SET_INACTIVE_B32 V_SET_INACTIVE_B64")
def set_inactive(d: Decoder, f: Fields) -> Step:
    """Up to LLVM 19 it writes all lanes itself. Later it selects by a mask, under EXEC."""
    _, *sources = f.instr.explicit()
    width = d.width(f.instr.reg(0))
    result, mask = d.operand(f.instr.reg(0), width), None
    if len(sources) < 5:
        active, inactive = (d.operand(op, width) for op in sources[:2])
    else:
        active, inactive = _modified(d, *sources[:2]), _modified(d, *sources[2:4])
        mask = d.mask(f.instr.reg(5).with_flags(remove=UNDEF)) if d.meaning.after_wqm else None
    is_consumed, helpers_vary = d.in_whole_wave or d.meaning.after_wqm, d.meaning.helpers_vary

    def run(state: State) -> None:
        chosen = (mask.read(state) if mask else state.exec).inverse_ballot()
        value = chosen.select(active.read_all(state), inactive.read_all(state))
        if not is_consumed:  # si-wqm makes it a copy.
            value = chosen.select(value, state.junk("inactive", width, True))
        elif helpers_vary:
            idle = state.covered & ~whole_quads(state.get("live"))
            value = value.with_undefined(idle.inverse_ballot())
        result.write_lanes(state, value, state.active if mask else state.running)

    return in_order(run, clobber_scc_if_defined(f.instr))
