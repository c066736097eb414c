"""Which meaning each side of a comparison is run with."""

from collections.abc import Sequence
from typing import Final

from oracle.semantics.binding.sources import is_inline64
from oracle.semantics.calls import returned_registers
from oracle.semantics.cross_lane import starts_waterfall
from oracle.semantics.images import has_implicit_derivatives
from oracle.semantics.meaning import Meaning, Preserved
from oracle.stages import block_entries
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, INIT_EXECS, KILLS, opcode
from pylower.mir.frame import function_info
from pylower.mir.model import UNDEF, Function, Reg

_AWAITS_WQM: Final = KILLS | frozenset(
    "WQM SOFT_WQM STRICT_WWM STRICT_WQM SI_DEMOTE_I1 SI_LIVE_MASK SI_PS_LIVE".split()
)
_MADE_BY_WQM: Final = frozenset(
    {"ENTER_STRICT_WWM", "ENTER_STRICT_WQM", "ENTER_PSEUDO_WM", "SI_EARLY_TERMINATE_SCC0"}
)
_ALLOCATORS: Final = frozenset(
    "si-lower-sgpr-spills si-pre-allocate-wwm-regs regallocfast virtregrewriter".split()
)
_FRAME_LOWERING: Final = frozenset({"prologepilog", "prolog-epilog"})
_RETURNS: Final = frozenset({"SI_RETURN", "SI_RETURN_TO_EPILOG", "S_SETPC_B64_return"})


def of_reference(fn: Function, passes: Sequence[str], candidate: Function | None = None) -> Meaning:
    """Without `passes`, the function's stage and its `candidate` tell what lies between them."""
    opcodes = fn.opcodes()
    return _about_wqm(fn, opcodes, passes, candidate)._replace(
        block_entries=tuple(passes) == ("si-optimize-exec-masking",)
        and (candidate is None or block_entries.correspond(fn, candidate)),
        illegal_copies="si-fix-sgpr-copies" in passes and not fn.has("selected"),
        fences="ATOMIC_FENCE" not in opcodes or not _legalizes_memory(fn, passes, candidate),
        bare_stores_are_volatile=_has_bare_store(fn),
        literals_as_written="S_MOV_B64" in opcodes and _has_long_literal(fn),
        preserved=~Preserved(0) if _saves_registers(fn) else Preserved.INACTIVE_LANES,
        returned=_returned(fn) if opcodes & _RETURNS else None,
        has_epilog="SI_RETURN_TO_EPILOG" in opcodes,
    )


def of_candidate(fn: Function, reference: Meaning, passes: Sequence[str] = ()) -> Meaning:
    meaning = reference._replace(is_candidate=True, preserved=_preserved(fn, reference, passes))
    if reference.live_only:
        opcodes = fn.opcodes()
        if not opcodes & _AWAITS_WQM or _shows_wqm_has_run(fn, opcodes):
            return meaning._replace(after_wqm=True, live_only=False)
    return meaning


def _preserved(fn: Function, reference: Meaning, passes: Sequence[str]) -> Preserved:
    """si-lower-sgpr-spills saves SGPRs. Frame lowering saves the rest, and the inactive lanes of
    the registers that whole-wave values have been given."""
    # `isCalleeSavedInfoValid` can be true before frame lowering, so the passes count first.
    allocates = not _ALLOCATORS.isdisjoint(passes)
    if (allocates and _FRAME_LOWERING.isdisjoint(passes)) or not _saves_registers(fn):
        return Preserved(0) if allocates else Preserved.INACTIVE_LANES
    if not passes or "si-lower-sgpr-spills" in passes or Preserved.SGPRS in reference.preserved:
        return ~Preserved(0)
    return ~Preserved.SGPRS


def takes_copies_as_uniform(before: Function, after: Function) -> bool:
    """Whether si-fix-sgpr-copies has chosen to read one lane, outside a waterfall loop."""

    def count(fn: Function) -> int:
        blocks = (block for block in fn.blocks if not starts_waterfall(block))
        return sum(i.opcode == "V_READFIRSTLANE_B32" for block in blocks for i in block.instrs)

    return count(after) > count(before)


def of_stage(fn: Function, source: Meaning, passes: Sequence[str]) -> Meaning:
    """For machine code against IR. `passes` are those that have run since selection. What it
    owes its caller is left to the comparison of machine stages."""
    has_run = "si-wqm" in passes or (
        bool(passes) and _about_wqm(fn, fn.opcodes(), (), None).after_wqm
    )
    return source._replace(
        is_candidate=True,
        after_wqm=has_run,
        live_only=not has_run,
        illegal_copies=not (passes or fn.has("legalized")),
        preserved=Preserved(0),
    )


def of_callee(caller: Meaning) -> Meaning:
    """A callee is final code. After a tail call it returns for a caller that may not yet be."""
    return Meaning(
        is_candidate=caller.is_candidate,
        after_wqm=True,
        fences=False,
        ordered_accesses=caller.ordered_accesses,
        barriers=caller.barriers,
        from_ir=caller.from_ir,
        preserved=caller.preserved & Meaning().preserved,
        returned=caller.returned if caller.from_ir else None,
    )


def undef_reads(fn: Function) -> int:
    """How many values the function says that it does not care about."""
    return sum(
        instr.opcode == "IMPLICIT_DEF" or any(reg.flags & UNDEF for reg in instr.regs())
        for instr in fn.instrs()
    )


def _about_wqm(
    fn: Function, opcodes: set[str], passes: Sequence[str], candidate: Function | None
) -> Meaning:
    allocated = (
        not fn.classes and not opcodes & (_AWAITS_WQM | INIT_EXECS) and "si-wqm" not in passes
    )
    is_late = tuple(passes) == ("si-optimize-exec-masking",)
    if is_late or allocated or _shows_wqm_has_run(fn, opcodes):
        return Meaning(after_wqm=True)
    helper_lanes = needs_helper_lanes(fn, opcodes)
    if "si-wqm" in passes or (not passes and _meets_wqm(fn, opcodes, candidate)):
        return Meaning(helper_lanes=helper_lanes, live_only=True)
    # Up to LLVM 16, si-lower-control-flow turns SI_INIT_EXEC into a move that ends helper lanes.
    return Meaning(helper_lanes=helper_lanes and not opcodes & INIT_EXECS)


def _meets_wqm(fn: Function, opcodes: set[str], candidate: Function | None) -> bool:
    if not opcodes & {"PHI", *CONTROL_FLOW_PSEUDOS} and "vreg_1" not in fn.classes.values():
        return True
    if candidate is None:
        return False
    left = candidate.opcodes()
    return _shows_wqm_has_run(candidate, left) or bool(
        opcodes & _AWAITS_WQM and not left & _AWAITS_WQM
    )


def needs_helper_lanes(fn: Function, opcodes: set[str]) -> bool:
    if "WQM" in opcodes or fn.calling_convention != "amdgpu_ps":
        return "WQM" in opcodes
    return "amdgpu-ps-wqm-outputs" in fn.attributes or (
        fn.target.gpu.has_graphics
        and any(has_implicit_derivatives(opcode(name).operation) for name in opcodes)
    )


def _shows_wqm_has_run(fn: Function, opcodes: set[str]) -> bool:
    if opcodes & _MADE_BY_WQM:
        return True
    widening = opcodes & {"S_WQM_B32", "S_WQM_B64"}
    return bool(widening) and any(
        instr.opcode in widening and instr.reg(0).is_exec for instr in fn.instrs()
    )


def _legalizes_memory(fn: Function, passes: Sequence[str], candidate: Function | None) -> bool:
    """Unless told, by fences that have all gone, with waits or cache control in their place."""
    if passes or candidate is None:
        return "si-memory-legalizer" in passes
    new = candidate.opcodes() - fn.opcodes()
    return "ATOMIC_FENCE" not in candidate.opcodes() and any(
        word in name for name in new for word in ("_WAIT", "_INV", "_WB")
    )


def _has_bare_store(fn: Function) -> bool:
    return any(not instr.memory and opcode(instr.opcode).may_store for instr in fn.instrs())


def _has_long_literal(fn: Function) -> bool:
    sources = (instr.operands[1:2] for instr in fn.instrs() if instr.opcode == "S_MOV_B64")
    return any(
        isinstance(op, int) and not -(1 << 31) <= op < 1 << 32 and not is_inline64(op)
        for source in sources
        for op in source
    )


def _saves_registers(fn: Function) -> bool:
    is_stated = "frameInfo" in fn.fields and function_info(fn).is_callee_saved_info_valid
    return fn.saves_registers or bool(is_stated)


def _returned(fn: Function) -> tuple[Reg, ...] | None:
    lists = {
        tuple([reg.with_flags(remove=~0) for reg in returned_registers(instr)])
        for instr in fn.instrs()
        if instr.opcode in _RETURNS
    }
    regs = lists.pop()
    return None if lists or any(reg.is_virtual for reg in regs) else regs
