"""Turn `*_term` opcodes, which exist to steer spill placement, back into plain ones."""

from __future__ import annotations

from typing import Final

from pylower.isa.opcodes import opcode
from pylower.mir.model import Instr
from pylower.passes.optimize_exec_masking.view import BlockView, name_at
from pylower.passes.workarounds import work_around

_STRIPPED: Final = frozenset(
    f"{stem}_B{bits}_term"
    for stem in ("S_MOV", "S_AND", "S_OR", "S_XOR", "S_ANDN2")
    for bits in (32, 64)
)


def strip_terminators(view: BlockView) -> int:
    """Strip the block's leading `*_term`s, and return where its terminators now begin."""
    instrs = view.instrs
    position = len(instrs)
    while position and opcode(instrs[position - 1].opcode).is_terminator:
        position -= 1
    while position < len(instrs) and instrs[position].opcode in _STRIPPED:
        instrs[position].opcode = _plain_opcode(instrs[position])
        position += 1
    if any(instr.opcode in _STRIPPED for instr in instrs[position:]):
        work_around("oem-strips-after-terminator")
    return position


def _plain_opcode(instr: Instr) -> str:
    plain = opcode(instr.opcode).operation
    return "COPY" if plain in ("S_MOV_B32", "S_MOV_B64") and name_at(instr, 1) else plain
