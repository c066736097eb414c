"""Before si-wqm, runs each instruction in the lanes that the markers ask for."""

from oracle.semantics.decode import decode
from oracle.semantics.decoder import Decoder
from oracle.semantics.state import State, Step, in_order, nothing
from oracle.semantics.value import whole_quads
from oracle.stages import ballots, extents
from pylower.isa.opcodes import opcode
from pylower.mir.model import Instr, Reg


class StrictDecoding:
    def __init__(self, d: Decoder, opcodes: set[str]) -> None:
        self._extents = found = extents.find(d.fn, d.meaning, opcodes)
        strict, helpers_vary = found.whole_wave | found.strict_quads, d.meaning.helpers_vary
        self.is_needed = helpers_vary or bool(strict)
        self._blurs = ballots.blurs(d) if helpers_vary else {}
        self._strict_blurs = (
            ballots.strict_selects(d, strict - found.with_helpers) if helpers_vary else {}
        )

    def decode(self, d: Decoder, instr: Instr) -> Step:
        found = self._extents
        d.in_whole_wave = instr in found.whole_wave
        d.in_strict_expression = is_strict = d.in_whole_wave or instr in found.strict_quads
        d.may_lack_helpers = d.meaning.helpers_vary and not (
            is_strict or instr in found.with_helpers
        )
        step = decode(d, instr)
        if is_strict and _widens(d, instr):
            return in_order(self._strictly(d, instr, step), self._strict_blurs.get(instr, nothing))
        return in_order(step, self._blurs.get(instr, nothing))

    def _strictly(self, d: Decoder, instr: Instr, step: Step) -> Step:
        whole_wave, result = d.in_whole_wave, instr.defs()[0]
        merged = d.words(result) if instr in self._extents.merged and d.is_vector(result) else ()

        def run(state: State) -> None:
            saved = state.exec
            state.set_exec(saved.constant(-1) if whole_wave else whole_quads(saved), briefly=True)
            step(state)
            for each in merged:
                each.write(state, each.read(state).with_undefined(~saved.inverse_ballot()))
            state.set_exec(saved)

        return run


def _widens(d: Decoder, instr: Instr) -> bool:
    """Whether an instruction of a strict expression runs in the expression's lanes."""
    described, result = opcode(instr.opcode), instr.defs()[0]
    if described.operation.startswith(("V_SET_INACTIVE", "IMPLICIT_DEF")) or described.is_call:
        return False
    if described.may_store and not extents.crosses_lanes(instr.opcode):
        return False
    if instr.defines_exec:
        return False
    reads_a_lane = instr.opcode == "COPY" and d.meaning.illegal_copies and _is_data(d, instr.reg(1))
    return d.meaning.live_only or _is_data(d, result) or described.is_valu or reads_a_lane


def _is_data(d: Decoder, reg: Reg) -> bool:
    """A vector, but no `vreg_1`: mask arithmetic that si-i1-copies adds is about the real EXEC."""
    return d.is_vector(reg) and d.fn.classes.get(reg.name) != "vreg_1"
