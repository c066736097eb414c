"""Scalar logic, exact in every bit. This is the arithmetic that the passes write."""

from __future__ import annotations

from re import Match

from oracle.sim import logic, packed
from oracle.sim.decoder import Decoder, handles
from oracle.sim.machine import Machine, Op
from oracle.sim.packed import ALL, LOW, Scalar
from pylower.mir.model import Instr, Reg

_OPERATION = "|".join(logic.OPERATIONS)


def _field(bits: int) -> int:
    return ALL if bits == 64 else LOW


def whole_quads(value: Scalar) -> Scalar:
    bits, unknown = value
    return packed.quads(bits), unknown and packed.quads(unknown) & ~packed.quads(bits & ~unknown)


@handles(rf"S_({_OPERATION})_B(32|64)", plain=True)
def _logic(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    operation, bits = logic.OPERATIONS[match[1]], int(match[2])
    field = _field(bits)
    to = d.scalar(instr.reg(0), bits)
    a, b = d.scalar(instr.operands[1], bits), d.scalar(instr.operands[2], bits)

    def run(m: Machine) -> None:
        value, unknown = operation(a.scalar(m), b.scalar(m), field)
        to.put_scalar(m, value, unknown)
        m.put_scc(value, unknown)

    return run


@handles(r"S_(NOT|WQM)_B(32|64)", plain=True)
def _unary(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    bits, is_not = int(match[2]), match[1] == "NOT"
    to, source = d.scalar(instr.reg(0), bits), d.scalar(instr.operands[1], bits)

    def run(m: Machine) -> None:
        value = source.scalar(m)
        value = logic.invert(value, _field(bits)) if is_not else whole_quads(value)
        to.put_scalar(m, *value)
        m.put_scc(*value)

    return run


@handles(rf"S_({_OPERATION})_(SAVE|WR)EXEC_B(32|64)", plain=True)
def _save_exec(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    operation, saves_old, bits = logic.OPERATIONS[match[1]], match[2] == "SAVE", int(match[3])
    to, source = d.scalar(instr.reg(0), bits), d.scalar(instr.operands[1], bits)
    exec_ = d.scalar(Reg("$exec"), bits)

    def run(m: Machine) -> None:
        old = exec_.scalar(m)
        new = operation(source.scalar(m), old, _field(bits))
        to.put_scalar(m, *(old if saves_old else new))
        exec_.put_scalar(m, *new)
        m.put_scc(*new)

    return run


@handles(r"ENTER_(?:STRICT_)?(WWM|WQM)", plain=True)
def _enter_strict(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    saved, whole_wave = d.mask(instr.reg(0)), match[1] == "WWM"
    added = d.mask(instr.operands[1])

    def run(m: Machine) -> None:
        saved.put_scalar(m, m.exec, 0)
        m.put_exec(m.exec | added.scalar(m)[0] if whole_wave else packed.quads(m.exec))
        m.clobber_scc()

    return run
