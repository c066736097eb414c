"""Rewrite a case so that another release of llc can read it, without changing what it does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from fuzz.compare.case import TestCase
from fuzz.edit.operands import strip_ir_references
from fuzz.generate.spelling import Spelling
from pylower.mir.model import UNDEF, Function, Instr, Operand, Reg
from pylower.mir.printer import print_function

_BUFFER_ACCESS: Final = re.compile(
    r"BUFFER_(?:LOAD|STORE)_[A-Z0-9]+_(?P<form>OFFSET|OFFEN|IDXEN|BOTHEN|ADDR64)(?:_exact)?"
)


def spellings(case: TestCase, release: int) -> Iterator[TestCase]:
    """The case as it is, then in the release's spelling, then also without what only llc's
    later stages read: YAML fields and the IR section, whose syntax changes with each release."""
    yield case
    function = case.function.copy()
    spelling = Spelling(function.target, release)
    for block in function.blocks:
        block.instrs = [_respelt(instr, function, spelling) for instr in block.instrs]
    if print_function(function) != print_function(case.function):
        yield replace(case, function=function.copy())
    if case.ir is not None or function.fields.keys() - {"tracksRegLiveness"}:
        strip_ir_references(function)
        function.fields = {k: v for k, v in function.fields.items() if k == "tracksRegLiveness"}
        yield replace(case, function=function, ir=None)


def _respelt(instr: Instr, function: Function, spelling: Spelling) -> Instr:
    explicit = instr.explicit()
    if instr.opcode == "V_SET_INACTIVE_B32" and _is_plain_set_inactive(explicit):
        active, inactive = explicit[1:] if len(explicit) == 3 else explicit[2:5:2]
        if isinstance(active, Reg) and (len(explicit) == 6) != spelling.set_inactive_selects:
            mask = Reg(function.new_register(spelling.condition_class), UNDEF)
            return spelling.set_inactive(instr.reg(0), active, inactive, mask)
    if access := _BUFFER_ACCESS.fullmatch(instr.opcode):
        return _with_buffer_policy(instr, 4 if access["form"] == "OFFSET" else 5, spelling)
    return instr


def _is_plain_set_inactive(explicit: list[Operand]) -> bool:
    """The older spelling has no source modifiers."""
    return len(explicit) == 3 or (len(explicit) == 6 and explicit[1] == explicit[3] == 0)


def _with_buffer_policy(instr: Instr, first: int, spelling: Spelling) -> Instr:
    """The immediates from `first` on are the cache policy, TFE up to LLVM 15, and the swizzle."""
    policy = instr.explicit()[first:]
    if len(policy) not in (2, 3) or policy[1:-1] not in ([], [0]):
        return instr
    respelt = instr.copy()
    respelt.operands[first + 1 : first + len(policy) - 1] = [0] if spelling.release <= 15 else []
    return respelt
