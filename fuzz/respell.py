"""Rewrite a case so that another release of llc can read it, without changing what it does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fuzz.generate.spelling import Spelling
from fuzz.reduce.operands import strip_ir_references
from fuzz.reduce.specimen import Specimen
from pylower.mir.model import UNDEF, Function, Instr, Reg
from pylower.mir.printer import print_function


def spellings(specimen: Specimen, release: int) -> Iterator[Specimen]:
    """The case as it is, then in the release's spelling, then also without what only llc's
    later stages read: YAML fields and the IR section, whose syntax changes with each release."""
    yield specimen
    function = specimen.function.copy()
    spelling = Spelling(function.target, release)
    for block in function.blocks:
        block.instrs = [_respelt(instr, function, spelling) for instr in block.instrs]
    if print_function(function) != print_function(specimen.function):
        yield replace(specimen, function=function.copy())
    if specimen.ir is not None or function.fields.keys() - {"tracksRegLiveness"}:
        strip_ir_references(function)
        function.fields = {k: v for k, v in function.fields.items() if k == "tracksRegLiveness"}
        yield replace(specimen, function=function, ir=None)


def _respelt(instr: Instr, function: Function, spelling: Spelling) -> Instr:
    explicit = instr.explicit()
    if instr.opcode == "V_SET_INACTIVE_B32" and len(explicit) in (3, 6):
        active, inactive = explicit[1:] if len(explicit) == 3 else explicit[2:5:2]
        if isinstance(active, Reg) and (len(explicit) == 6) != spelling.set_inactive_selects:
            mask = Reg(function.new_register(spelling.condition_class), UNDEF)
            return spelling.set_inactive(instr.reg(0), active, inactive, mask)
    if instr.opcode == "BUFFER_STORE_DWORD_OFFEN_exact" and explicit[3:4] == [0]:
        offset = explicit[4] if len(explicit) > 4 else None
        if isinstance(offset, int):
            store = spelling.buffer_store(instr.reg(0), instr.reg(1), instr.reg(2), offset)
            store.memory = instr.memory
            return store
    return instr
