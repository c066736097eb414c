"""What si-i1-copies assumes about `vreg_1` registers and SCC."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from oracle.stages.preconditions.scan import Scan, Site
from pylower.isa.opcodes import opcode
from pylower.isa.registers import Bank, class_bank
from pylower.mir.model import UNDEF, Reg

_MAY_TOUCH: Final = ("COPY", "PHI", "IMPLICIT_DEF")


def _booleans(scan: Scan) -> Iterator[str]:
    return (name for name in scan.virtuals if scan.fn.classes.get(name) == "vreg_1")


def only_copies_touch_booleans(scan: Scan) -> str | None:
    for name in _booleans(scan):
        for site in (*scan.writers.get(name, ()), *scan.readers.get(name, ())):
            if site.instr.opcode not in _MAY_TOUCH:
                return f"{site} touches the vreg_1 {name}; only COPY, PHI and IMPLICIT_DEF may"
            if any(reg.sub for reg in site.instr.regs() if reg.name == name):
                return f"{site} names a subregister of the vreg_1 {name}"
    return None


def phis_take_booleans(scan: Scan) -> str | None:
    classes = scan.fn.classes
    for site in scan.of("PHI"):
        result, *inputs = site.instr.regs() or [Reg("$noreg")]
        if classes.get(result.name) != "vreg_1":
            continue
        for reg in inputs:
            writers = scan.writers.get(reg.name, ())
            if not (writers and _gives_boolean(scan, writers[0])):
                return (
                    f"{site} takes {reg.name}, which is not a vreg_1 PHI, an IMPLICIT_DEF or a "
                    "COPY of a virtual lane mask or vreg_1"
                )
    return None


def _gives_boolean(scan: Scan, site: Site) -> bool:
    regs, classes = site.instr.regs(), scan.fn.classes
    if site.instr.opcode == "COPY" and len(regs) > 1:
        source = regs[1]
        return source.is_virtual and class_bank(classes[source.name]) is not Bank.VECTOR
    if site.instr.opcode == "PHI":
        return classes.get(regs[0].name) == "vreg_1"
    return site.instr.opcode == "IMPLICIT_DEF"


def terminators_read_local_scc(scan: Scan) -> str | None:
    defining = {site.block.number for site in scan.writers.get("$scc", ())}
    for site in scan.readers.get("$scc", ()):
        is_read = any(reg.name == "$scc" and not reg.flags & UNDEF for reg in site.instr.uses())
        if (
            is_read
            and opcode(site.instr.opcode).is_terminator
            and site.block.number not in defining
        ):
            return f"{site} reads an SCC that its own block does not define"
    return None


RULES: Final = (only_copies_touch_booleans, phis_take_booleans, terminators_read_local_scc)
