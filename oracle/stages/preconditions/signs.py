"""Tell which stage of the pipeline a function comes from. Each sign rules some stages out."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Final, NamedTuple

from oracle.stages.preconditions.scan import Scan
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, Encoding, opcode
from pylower.mir.model import RENAMABLE

_PSEUDOS: Final = sorted(CONTROL_FLOW_PSEUDOS)
_WQM_OUTPUT: Final = ("ENTER_STRICT_WWM", "ENTER_STRICT_WQM", "SI_EARLY_TERMINATE_SCC0")


class Stage(IntEnum):
    GENERIC = 0
    SELECTED = 1
    STRUCTURED = 2
    EXPLICIT = 3
    MODES_SET = 4
    ALLOCATED = 5

    @property
    def description(self) -> str:
        return (
            "from before instruction selection (GlobalISel's generic form)",
            "in SSA form, from after instruction selection and before PHI elimination",
            "from after PHI elimination and before si-lower-control-flow",
            "from after si-lower-control-flow and before register allocation",
            "from after si-wqm and before register allocation",
            "from after register allocation",
        )[self]


class Sign(NamedTuple):
    what: str
    stages: frozenset[Stage]
    """Those at which it can be seen."""


def _span(first: Stage, last: Stage) -> frozenset[Stage]:
    return frozenset(stage for stage in Stage if first <= stage <= last)


def _sign(what: str, first: Stage, last: Stage) -> Sign:
    return Sign(what, _span(first, last))


def possible_stages(scan: Scan) -> tuple[frozenset[Stage], list[Sign]]:
    """The stages that fit every sign, and the signs."""
    signs = [*_early_signs(scan), *_late_signs(scan)]
    possible = _span(Stage.GENERIC, Stage.ALLOCATED).intersection(*(sign.stages for sign in signs))
    if not any(sign.stages == {Stage.GENERIC} for sign in signs):
        possible -= {Stage.GENERIC}
    return possible, signs


def _early_signs(scan: Scan) -> Iterator[Sign]:
    """Things that some pass removes."""
    if generic := next((n for n in scan.sites if opcode(n).encoding is Encoding.GENERIC), None):
        yield _sign(f"the generic instruction {generic}", Stage.GENERIC, Stage.GENERIC)
    if phi := scan.first("PHI"):
        yield _sign(f"a {phi}", Stage.GENERIC, Stage.SELECTED)
    classes = scan.fn.classes
    if boolean := next((name for name in scan.virtuals if classes.get(name) == "vreg_1"), None):
        yield _sign(f"the vreg_1 register {boolean}", Stage.GENERIC, Stage.SELECTED)
    if pseudo := scan.first(*_PSEUDOS):
        yield _sign(f"the pseudo {pseudo}", Stage.GENERIC, Stage.STRUCTURED)
    if scan.virtuals:
        yield _sign(f"the virtual register {scan.virtuals[0]}", Stage.GENERIC, Stage.MODES_SET)


def _late_signs(scan: Scan) -> Iterator[Sign]:
    """Things that some pass brings in."""
    if _is_allocated(scan):
        yield _sign("only physical registers", Stage.ALLOCATED, Stage.ALLOCATED)
    if switch := scan.first(*_WQM_OUTPUT):
        yield _sign(str(switch), Stage.MODES_SET, Stage.ALLOCATED)
    if not scan.first(*_PSEUDOS) and (lowered := _lowered_control_flow(scan)):
        yield _sign(f"lowered control flow, {lowered}", Stage.EXPLICIT, Stage.ALLOCATED)
    if twice := next((n for n in scan.virtuals if len(scan.writers.get(n, ())) > 1), None):
        yield _sign(f"several definitions of {twice}", Stage.STRUCTURED, Stage.MODES_SET)
    elif "isSSA" in scan.fn.fields and not scan.fn.has("isSSA"):
        yield _sign("'isSSA: false'", Stage.STRUCTURED, Stage.ALLOCATED)


def _is_allocated(scan: Scan) -> bool:
    """A function that only passes its arguments on has no virtual register at any stage."""
    if scan.fn.classes:
        return False
    if len(scan.fn.blocks) > 1 and any(scan.exec_writes()):
        return True
    return any(reg.flags & RENAMABLE for instr in scan.fn.instrs() for reg in instr.regs())


def _lowered_control_flow(scan: Scan) -> str | None:
    """Waterfall loops write EXEC at every stage, but only with an XOR, and never skip a block."""
    for site in scan.exec_writes():
        if opcode(site.instr.opcode).is_term_form and not site.is_xor:
            return str(site)
    skip = scan.first("S_CBRANCH_EXECZ")
    return str(skip) if skip else None
