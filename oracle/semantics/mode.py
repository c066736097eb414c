"""MODE and the other hardware registers."""

from collections.abc import Callable
from typing import Final

from oracle.semantics.decoder import MODE, Decoder, Fields, instruction
from oracle.semantics.floats import Mode
from oracle.semantics.operands import Constant, Operand, Part
from oracle.semantics.state import Site, State, Step, nothing
from oracle.semantics.value import hashed
from pylower.mir.model import Reg

_FLOAT_FIELDS: Final = 0x80_03FF
_MEM_VIOL: Final = 3, 8, 1
"""The bit of TRAPSTS that asks for a GWS instruction to be tried again. Here none fails."""
_MODE_ID: Final = 1
_FLAT_SCRATCH_IDS: Final = {20: "$flat_scr_lo", 21: "$flat_scr_hi"}


def under_mode(step: Callable[[State, Mode], None]) -> Step:
    """Run a step once for each MODE that the running waves have."""

    def run(state: State) -> None:
        register, loose = MODE.read(state), state.is_loose("nan")
        if (number := register.as_int()) is not None:
            step(state, Mode(number, loose))
            return
        fields = state.decide(register & _FLOAT_FIELDS)
        for number, waves in state.cases(fields, state.running):
            mode = Mode(number, loose)
            state.in_waves(waves, lambda state, mode=mode: step(state, mode))  # type: ignore[misc]

    return run


def _field(f: Fields) -> tuple[int, int, int]:
    """The register's id, and the field's offset and width."""
    code = f.immediate("simm16")
    offset = code >> 6 & 31
    return code & 63, offset, min((code >> 11 & 31) + 1, 32 - offset)


def _modelled(d: Decoder, register: int) -> Operand | None:
    if register in _FLAT_SCRATCH_IDS and d.target.generation >= 100:
        return d.operand(Reg(_FLAT_SCRATCH_IDS[register]))
    return MODE if register == _MODE_ID else None


@instruction("S_GETREG_B32")
def getreg(d: Decoder, f: Fields) -> Step:
    """A register that is not modelled holds some number that never changes."""
    to, (register, offset, width) = d.operand(f["sdst"]), _field(f)
    source = Constant(0, 32) if _field(f) == _MEM_VIOL else _modelled(d, register)

    def run(state: State) -> None:
        whole = source.read(state) if source else hashed(state.domain, f"hwreg {register}", [], 32)
        to.write(state, whole.bits(offset, width).zext(32))

    return run


@instruction("S_SETREG_B32 S_SETREG_IMM32_B32")
def setreg(d: Decoder, f: Fields) -> Step:
    """A write to a register that is not modelled is observed."""
    source, (register, offset, width) = d.operand(f.instr.operands[0]), _field(f)
    if _field(f) == _MEM_VIOL:
        return nothing
    whole = _modelled(d, register)
    key = "hwreg", register, offset, width
    site = Site(key, d.where(f.instr), ["the value"], per_lane=False, channel=key[:2])

    def run(state: State) -> None:
        value = state.first_lane(source.read(state)).bits(0, width)
        if whole:
            Part(whole, offset, width).write(state, value)
        else:
            state.observe(site, state.running, [value])

    return run


@instruction("S_ROUND_MODE S_DENORM_MODE")
def set_float_mode(d: Decoder, f: Fields) -> Step:
    field = Part(MODE, 0 if f.opcode.operation == "S_ROUND_MODE" else 4, 4)
    number = f.immediate("simm16")
    return lambda state: field.write(state, state.constant(number, 4))
