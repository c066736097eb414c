"""What si-wqm asks about an instruction."""

from __future__ import annotations

from enum import IntEnum, auto
from functools import cache
from typing import Final

from pylower.analysis.exec_use import EXEC_NAMES
from pylower.isa.opcodes import INIT_EXECS, KILLS, Encoding, opcode
from pylower.mir.model import DEF, IMPLICIT, Function, Instr, Operand, Reg
from pylower.mir.target import Target

UNFLAGGED_GATHER: Final = "IMAGE_GATHER4_B_CL_O"
"""It takes derivatives as its siblings do, but LLVM's table does not say so."""


class Role(IntEnum):
    """Why the pass takes note of an opcode."""

    SAMPLE = auto()
    """Takes derivatives of its operands across each quad."""
    EXACT = auto()
    """Has an effect that helper lanes must not have."""
    EXPORT = auto()
    WQM = auto()
    SOFT_WQM = auto()
    STRICT_WWM = auto()
    STRICT_WQM = auto()
    QUAD_LOAD = auto()
    """Spreads an attribute over the four lanes of each quad."""
    SET_INACTIVE = auto()
    QUERY = auto()
    KILL = auto()
    INIT_EXEC = auto()


_ROLES: Final = {
    UNFLAGGED_GATHER: Role.SAMPLE,
    "WQM": Role.WQM,
    "SOFT_WQM": Role.SOFT_WQM,
    "STRICT_WWM": Role.STRICT_WWM,
    "STRICT_WQM": Role.STRICT_WQM,
    "V_SET_INACTIVE_B32": Role.SET_INACTIVE,
    "V_SET_INACTIVE_B64": Role.SET_INACTIVE,
    "SI_PS_LIVE": Role.QUERY,
    "SI_LIVE_MASK": Role.QUERY,
    "SI_DEMOTE_I1": Role.KILL,
    **dict.fromkeys(KILLS, Role.KILL),
    **dict.fromkeys(INIT_EXECS, Role.INIT_EXEC),
}
"""By operation. The other roles follow from the encoding and LLVM's flags."""
_NEED_A_LANE: Final = frozenset(
    """
    S_SENDMSG S_SENDMSGHALT S_TRAP S_WAIT_EVENT DS_ORDERED_COUNT DS_GWS_INIT DS_GWS_BARRIER
    S_SETREG_B32 S_SETREG_IMM32_B32 S_ROUND_MODE S_DENORM_MODE
    V_READFIRSTLANE_B32 V_READLANE_B32 V_WRITELANE_B32 SI_RESTORE_S32_FROM_VGPR SI_SPILL_S32_TO_VGPR
    """.split()
)
_DUAL_SOURCE_TARGETS: Final = (21, 22)


@cache
def role(name: str) -> Role | None:
    described = opcode(name)
    if described.encoding is Encoding.EXP:
        return Role.EXPORT
    if described.encoding is Encoding.LDSDIR:
        return Role.QUAD_LOAD
    if described.is_wqm:
        return Role.SAMPLE
    return Role.EXACT if described.disables_wqm else _ROLES.get(described.operation)


def has_derivatives(fn: Function) -> bool:
    """Whether samples in this function take their derivatives from neighbouring lanes."""
    return fn.calling_convention == "amdgpu_ps" and _has_sampler(fn.target)


def _has_sampler(target: Target) -> bool:
    asked = target.feature("extended-image-insts")
    return target.gpu.has_graphics if asked is None else asked


def is_dual_source_export(instr: Instr) -> bool:
    return bool(instr.operands) and instr.operands[0] in _DUAL_SOURCE_TARGETS


def is_vector_store(name: str) -> bool:
    """Whether it writes memory through the vector memory unit; LDS does not count."""
    described = opcode(name)
    return described.uses_vm_cnt and described.may_store


@cache
def needs_a_lane(name: str) -> bool:
    """Whether running it with EXEC zero would still have an effect, or read junk."""
    described = opcode(name)
    return (
        described.operation in _NEED_A_LANE
        or described.operation.startswith("S_BARRIER")
        or described.encoding is Encoding.EXP
        or (described.encoding is Encoding.SMEM and described.may_store)
        or described.is_return
        or described.is_call
        or described.is_inline_asm
    )


def is_exec(op: Operand) -> bool:
    return type(op) is Reg and op.name in EXEC_NAMES


def steers_lanes(instr: Instr) -> bool:
    """Whether it is control flow's own write to EXEC: no kill, no initialisation, no fake."""
    for op in instr.operands:
        if type(op) is Reg and op.flags & DEF and op.name in EXEC_NAMES:
            return not op.flags & IMPLICIT or _writes_exec_implicitly(instr.opcode)
    return False


def _writes_exec_implicitly(name: str) -> bool:
    described = opcode(name)
    return "$exec" in described.implicit_defs and described.encoding is not Encoding.PSEUDO
