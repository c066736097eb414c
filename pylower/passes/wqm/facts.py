"""What si-wqm asks about an instruction. LLVM has flags in its tables; here the name decides."""

from __future__ import annotations

import re
from enum import IntEnum, auto
from functools import cache
from typing import Final

from pylower.isa.registers import Bank, class_bank, physical_bank
from pylower.memo import memo
from pylower.mir.model import DEF, IMPLICIT, Function, Instr, Operand, Reg
from pylower.mir.opcodes import KILLS, is_debug, is_return
from pylower.mir.target import Target

EXEC_NAMES: Final = frozenset({"$exec", "$exec_lo", "$exec_hi"})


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
    Role.SAMPLE: r"IMAGE_(GET_LOD|GATHER4H|(SAMPLE|GATHER4)(_C)?(_B)?(_CL)?(_O)?(_nortn)?)_V\d.*",
    Role.EXPORT: r"EXP(_ROW)?(_DONE)?",
    Role.EXACT: r"T?BUFFER_.*_exact|BUFFER_ATOMIC_.*|IMAGE_(STORE|ATOMIC)_.*|SI_RETURN_TO_EPILOG",
    Role.WQM: "WQM",
    Role.SOFT_WQM: "SOFT_WQM",
    Role.STRICT_WWM: "STRICT_WWM",
    Role.STRICT_WQM: "STRICT_WQM",
    Role.QUAD_LOAD: r"L?DS_(PARAM|DIRECT)_LOAD",
    Role.SET_INACTIVE: r"V_SET_INACTIVE_B(32|64)",
    Role.QUERY: "SI_PS_LIVE|SI_LIVE_MASK",
    Role.KILL: "|".join((*KILLS, "SI_DEMOTE_I1")),
    Role.INIT_EXEC: r"SI_INIT_(EXEC|EXEC_FROM_INPUT|WHOLE_WAVE)",
}
_META: Final = re.compile(
    r"IMPLICIT_DEF|KILL|CFI_INSTRUCTION|(EH|GC)_LABEL|LIFETIME_.*|PSEUDO_PROBE|ARITH_FENCE|FAKE_USE"
    r"|MEMBARRIER|CONVERGENCECTRL_.*|IGLP_OPT|SCHED_.*|SI_MASKED_UNREACHABLE|WAVE_BARRIER"
)
_SCALAR_MEMORY: Final = re.compile(
    r"S_(ATC_|ATOMIC_|BUFFER_|DCACHE_|GET_WAVEID|GL1_|LOAD_|MEM|PREFETCH_|SCRATCH_|STORE_)"
)
_SCALAR_PSEUDO: Final = re.compile(
    r"SI_(?!INDIRECT_|SPILL_([VAW]|S32_TO)|BLOCK_|RESTORE_|KILL_.*_PSEUDO)|ADJCALLSTACK|ATOMIC_FENCE|GET_|WWM_COPY"
    r"|ENDPGM_TRAP|SIMULATED_TRAP|(ENTER|EXIT)_STRICT_"
)
_VECTOR_STORE: Final = re.compile(
    r"(T?BUFFER|FLAT|GLOBAL|SCRATCH)_(STORE(?!_ASYNC)|ATOMIC|LOAD_(\w+_)?LDS(?!.*ASYNC)(?<!TO_LDS))"
    r"|IMAGE_SAMPLE\w*_nortn"
)
_NEEDS_A_LANE: Final = re.compile(
    r"S_(ATOMIC_|BUFFER_ATOMIC_|BUFFER_STORE_|SCRATCH_STORE_|STORE_|(BUFFER_)?PREFETCH_|BARRIER"
    r"|SENDMSG(HALT)?$|TRAP|WAIT_EVENT|SETREG_\w*B32|ROUND_MODE|DENORM_MODE)"
    r"|EXP(_|$)|DS_ORDERED_COUNT|DS_GWS_(INIT|BARRIER)|INLINEASM|V_(READFIRST|READ|WRITE)LANE_B32"
    r"|SI_RESTORE_S32_FROM_VGPR|SI_SPILL_S32_TO_VGPR"
)
_NO_SAMPLER: Final = re.compile(r"|generic(-hsa)?|gfx90a|gfx9[45].|gfx9-4-generic|gfx125.")
_DUAL_SOURCE_TARGETS: Final = (21, 22)


@memo
def role(opcode: str) -> Role | None:
    return next((found for found, names in _ROLES.items() if re.fullmatch(names, opcode)), None)


def has_derivatives(fn: Function) -> bool:
    """Whether samples in this function take their derivatives from neighbouring lanes."""
    return fn.calling_convention == "amdgpu_ps" and _has_sampler(fn.target)


def _has_sampler(target: Target) -> bool:
    asked = target.feature("extended-image-insts")
    return not _NO_SAMPLER.fullmatch(target.cpu) if asked is None else asked


def is_dual_source_export(instr: Instr) -> bool:
    return bool(instr.operands) and instr.operands[0] in _DUAL_SOURCE_TARGETS


@cache
def is_branch(opcode: str) -> bool:
    return opcode.startswith(("S_BRANCH", "S_CBRANCH_")) or opcode in (
        "S_SETPC_B64",
        "SI_BR_UNDEF",
        "SI_LOOP",
        "SI_WATERFALL_LOOP",
    )


@cache
def is_vector_store(opcode: str) -> bool:
    """Whether it writes memory through the vector memory unit; LDS does not count."""
    return bool(_VECTOR_STORE.match(opcode))


@cache
def needs_a_lane(opcode: str) -> bool:
    """Whether running it with EXEC zero would still have an effect, or read junk."""
    return bool(_NEEDS_A_LANE.match(opcode)) or is_return(opcode) or _is_call(opcode)


def _is_call(opcode: str) -> bool:
    return opcode.startswith(("SI_CALL", "SI_TCRETURN", "SI_CS_CHAIN", "S_CALL_", "S_SWAPPC_"))


@cache
def _is_meta(opcode: str) -> bool:
    return is_debug(opcode) or bool(_META.fullmatch(opcode))


@cache
def _is_scalar_alu(opcode: str) -> bool:
    if opcode.startswith("S_"):
        return not _SCALAR_MEMORY.match(opcode) and not _is_call(opcode)
    return bool(_SCALAR_PSEUDO.match(opcode)) and not _is_call(opcode)


def is_exec(op: Operand) -> bool:
    return type(op) is Reg and op.name in EXEC_NAMES


def is_vector(fn: Function, op: Operand) -> bool:
    if type(op) is not Reg:
        return False
    bank = class_bank(fn.classes.get(op.name, "")) if op.is_virtual else physical_bank(op.name)
    return bank is not Bank.SCALAR


def depends_on_exec(fn: Function, instr: Instr) -> bool:
    """Whether what it does may vary with EXEC. LLVM counts scalar loads in, and so do we."""
    opcode = instr.opcode
    if _is_meta(opcode):
        return False
    scalar = not is_vector(fn, instr.reg(0)) if opcode == "COPY" else _is_scalar_alu(opcode)
    return not scalar or any(map(_reads_exec, instr.operands))


@memo
def _reads_exec(op: Operand) -> bool:
    return type(op) is Reg and op.name in EXEC_NAMES and not op.flags & DEF


def defines_exec(instr: Instr) -> bool:
    """Whether its operands say so, truly or only to hold the scheduler back."""
    return any(
        type(op) is Reg and op.flags & DEF and op.name in EXEC_NAMES for op in instr.operands
    )


def steers_lanes(instr: Instr) -> bool:
    """Whether it is control flow's own write to EXEC: no kill, no initialisation, no fake."""
    for op in instr.operands:
        if type(op) is Reg and op.flags & DEF and op.name in EXEC_NAMES:
            return not op.flags & IMPLICIT or _writes_exec_implicitly(instr.opcode)
    return False


@cache
def _writes_exec_implicitly(opcode: str) -> bool:
    return "_SAVEEXEC_" in opcode or "_WREXEC_" in opcode or opcode.startswith("V_CMPX_")
