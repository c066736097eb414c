"""Which meaning each side of a comparison is run with."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import Final, NamedTuple

from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, KILLS
from pylower.mir.model import Function

INIT_EXEC: Final = frozenset(
    {"SI_INIT_EXEC", "SI_INIT_EXEC_LO", "SI_INIT_EXEC_FROM_INPUT", "SI_INIT_WHOLE_WAVE"}
)
_AWAITS_WQM: Final = KILLS | {
    "WQM",
    "SOFT_WQM",
    "STRICT_WWM",
    "STRICT_WQM",
    "WWM",
    "SI_DEMOTE_I1",
    "SI_LIVE_MASK",
    "SI_PS_LIVE",
}
_MADE_BY_WQM: Final = frozenset(
    {"ENTER_STRICT_WWM", "ENTER_STRICT_WQM", "ENTER_PSEUDO_WM", "SI_EARLY_TERMINATE_SCC0"}
)


class Meaning(NamedTuple):
    literal: bool = False
    """si-wqm has run: EXEC is all there is to know about helper lanes and strict regions."""
    wide: bool = False
    """The function needs helper lanes. Unless it is `literal`, they are on from the start."""
    filtered: bool = False
    """Effects count in live lanes only, because the output may leave helper lanes off."""
    edges: bool = False
    """EXEC and the live-ins are observed on entry to each block."""
    is_output: bool = False


@cache
def crosses_lanes(opcode: str) -> bool:
    return bool(
        re.search(r"PERMLANE|PERMUTE|SWIZZLE|(?i:_dpp)|WAVE_REDUCE|(READ\w*|WRITE)LANE", opcode)
    )


@cache
def has_implicit_derivatives(opcode: str) -> bool:
    words = opcode.split("_")
    if words[0] != "IMAGE" or len(words) < 2:
        return False
    explicit = {"L", "LZ", "D", "CD"}.intersection(words)
    return (words[1] in ("SAMPLE", "GATHER4", "GATHER4H") and not explicit) or "LOD" in words


def of_input(fn: Function, passes: Sequence[str], output: Function | None = None) -> Meaning:
    """Without `passes`, the function's stage and its `output` say whether si-wqm is among them."""
    if tuple(passes) == ("si-optimize-exec-masking",):
        return Meaning(literal=True, edges=True)
    opcodes = fn.opcodes()
    allocated = (
        not fn.classes and not opcodes & (_AWAITS_WQM | INIT_EXEC) and "si-wqm" not in passes
    )
    if allocated or _shows_wqm_has_run(fn, opcodes):
        return Meaning(literal=True)
    wide = _is_wide(fn, opcodes)
    if "si-wqm" in passes or (not passes and _meets_wqm(fn, opcodes, output)):
        return Meaning(wide=wide, filtered=True)
    # Up to LLVM 16, si-lower-control-flow turns SI_INIT_EXEC into a move that ends helper lanes.
    return Meaning(wide=wide and not opcodes & INIT_EXEC)


def of_output(fn: Function, before: Meaning) -> Meaning:
    meaning = before._replace(is_output=True)
    if before.filtered:
        opcodes = fn.opcodes()
        if not opcodes & _AWAITS_WQM or _shows_wqm_has_run(fn, opcodes):
            return meaning._replace(literal=True, filtered=False)
    return meaning


def _meets_wqm(fn: Function, opcodes: set[str], output: Function | None) -> bool:
    if not opcodes & {"PHI", *CONTROL_FLOW_PSEUDOS} and "vreg_1" not in fn.classes.values():
        return True
    if output is None:
        return False
    left = output.opcodes()
    return _shows_wqm_has_run(output, left) or bool(
        opcodes & _AWAITS_WQM and not left & _AWAITS_WQM
    )


def _is_wide(fn: Function, opcodes: set[str]) -> bool:
    if "WQM" in opcodes or fn.calling_convention != "amdgpu_ps":
        return "WQM" in opcodes
    has_sampler = fn.target.gpu.has_graphics
    return "amdgpu-ps-wqm-outputs" in fn.attributes or (
        has_sampler and any(map(has_implicit_derivatives, opcodes))
    )


def _shows_wqm_has_run(fn: Function, opcodes: set[str]) -> bool:
    if opcodes & _MADE_BY_WQM:
        return True
    return bool(opcodes & {"S_WQM_B32", "S_WQM_B64"}) and any(
        instr.opcode.startswith("S_WQM") and instr.reg(0).name.startswith("$exec")
        for instr in fn.instrs()
    )
