"""Lowers the pseudos that, once modes are decided, only pass a value on."""

from __future__ import annotations

from typing import Final

from pylower.analysis.exec_use import is_vector
from pylower.isa.opcodes import opcode
from pylower.isa.registers import class_bits, half_of, parts, subregister_parts
from pylower.mir.model import DEF, EARLY_CLOBBER, UNDEF, Function, Instr, Operand, Reg
from pylower.passes.options import PassError
from pylower.passes.workarounds import work_around
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.scan import Scan
from pylower.passes.wqm.set_inactive import SetInactive

_VECTOR_MOVES: Final = {32: "V_MOV_B32_e32", 64: "V_MOV_B64_PSEUDO"}
_SCALAR_MOVES: Final = {32: "S_MOV_B32", 64: "S_MOV_B64"}


def lower_copies(fn: Function, scan: Scan, needs: Needs, live_mask: str) -> None:
    if scan[Role.QUERY]:
        _lower_queries(fn, scan[Role.QUERY], live_mask)
    for instr in scan[Role.STRICT_WWM] + scan[Role.STRICT_WQM]:
        _lower_strict_marker(fn, instr)
    for instr in scan[Role.WQM] + scan[Role.SOFT_WQM]:
        _make_copy(fn, instr)
    for instr in scan[Role.SET_INACTIVE]:
        if instr not in needs.selects:
            _lower_idle_set_inactive(fn, instr)


def _lower_queries(fn: Function, queries: list[Instr], live_mask: str) -> None:
    uses = (op for instr in fn.instrs() if not opcode(instr.opcode).is_debug for op in instr.uses())
    read = {op.name for op in uses if not op.flags & UNDEF}
    for query in queries:
        result = query.reg(0)
        if result.sub:
            work_around("wqm-query-subregister")
        elif result.is_virtual and result.name not in read:
            work_around("wqm-query-unused")
        query.opcode, query.operands = "COPY", [result, Reg(live_mask)]


def _lower_strict_marker(fn: Function, instr: Instr) -> None:
    """A real move, which no later pass can coalesce into the strict code."""
    destination = instr.reg(0)
    if not _is_vgpr(fn, destination):
        if not destination.is_virtual:
            work_around("wqm-strict-physical-result")
        rest = [op for op in instr.operands[1:] if type(op) is not Reg or op.name != "$exec"]
        instr.operands = [destination.with_flags(remove=EARLY_CLOBBER), *rest]
        _make_copy(fn, instr)
        return
    bits = _bits(fn, destination)
    if bits == 16:
        work_around("wqm-strict-16-bit")
    instr.opcode = _VECTOR_MOVES.get(bits, "COPY")
    instr.operands[0] = destination.with_flags(add=EARLY_CLOBBER)
    source = _source(instr)
    kind = fn.classes.get(source.name, "") if type(source) is Reg else ""
    if type(source) is Reg and kind.startswith("av_") and instr.opcode != "COPY":
        work_around("wqm-strict-source-class")  # A move cannot read an AGPR.
        fn.classes[source.name] = "vgpr_32" if kind == "av_32" else kind.replace("av_", "vreg_")


def _lower_idle_set_inactive(fn: Function, instr: Instr) -> None:
    """If the inactive lanes get nothing, or nobody reads them, the active operand is all."""
    operands = SetInactive(instr)
    if operands.fills_lanes and not operands.selects_by_mask:
        return
    active = operands.active
    if type(active) is Reg:
        active = active.replace(suffix="")
    instr.operands = [instr.reg(0), active, *instr.operands[len(instr.explicit()) :]]
    _make_copy(fn, instr)


def _make_copy(fn: Function, instr: Instr) -> None:
    if type(_source(instr)) is Reg:
        instr.opcode = "COPY"
        return
    moves = _VECTOR_MOVES if is_vector(fn, instr.reg(0)) else _SCALAR_MOVES
    bits = _bits(fn, instr.reg(0))
    if bits not in moves:
        raise PassError(f"{instr.opcode} of an immediate must be 32 or 64 bits wide", instr.line)
    instr.opcode = moves[bits]


def _source(instr: Instr) -> Operand:
    explicit = instr.explicit()
    if len(explicit) != 2 or not instr.reg(0).flags & DEF:
        raise PassError(f"{instr.opcode} takes one result and one source", instr.line)
    return explicit[1]


def _is_vgpr(fn: Function, op: Reg) -> bool:
    return fn.classes.get(op.name, op.name[1:]).startswith(("vgpr", "vreg"))


def _bits(fn: Function, op: Reg) -> int:
    if half_of(op.sub or op.name) is not None:
        return 16
    if op.sub:
        return 32 * len(subregister_parts(op.sub))
    if op.is_virtual:
        return class_bits(fn.classes.get(op.name, "")) or fn.target.wave_size
    return 32 * len(parts(op.name))
