"""Whether EXEC matters to an instruction: LLVM's `SIInstrInfo::mayReadEXEC`."""

from __future__ import annotations

from typing import Final

from pylower.isa.opcodes import opcode
from pylower.isa.registers import Bank, class_bank, physical_bank
from pylower.mir.model import DEF, Function, Instr, Operand, Reg

EXEC_NAMES: Final = frozenset({"$exec", "$exec_lo", "$exec_hi"})


def may_read_exec(fn: Function, instr: Instr) -> bool:
    """It does to all but scalar ALU instructions and scalar copies; so also to scalar loads."""
    described = opcode(instr.opcode)
    if described.is_meta:
        return False
    if instr.opcode in ("COPY", "SUBREG_TO_REG"):
        is_scalar = not is_vector(fn, instr.reg(0))
    else:
        is_scalar = described.is_salu and not described.is_call
    return not is_scalar or any(map(_reads_exec, instr.operands))


def is_vector(fn: Function, op: Operand) -> bool:
    if type(op) is not Reg:
        return False
    bank = class_bank(fn.classes.get(op.name, "")) if op.is_virtual else physical_bank(op.name)
    return bank is not Bank.SCALAR


def _reads_exec(op: Operand) -> bool:
    return type(op) is Reg and op.name in EXEC_NAMES and not op.flags & DEF
