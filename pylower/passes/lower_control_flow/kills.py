"""Finds the ifs that may lose lanes for good, and so cannot restore the whole of the old EXEC."""

from __future__ import annotations

from collections.abc import Collection

from pylower.analysis.cfg import Cfg, first_terminator
from pylower.analysis.defuse import DefUse
from pylower.isa.opcodes import KILLS
from pylower.mir.model import Block, Function, Instr


def blocks_with(fn: Function, opcodes: Collection[str]) -> set[Block]:
    return {block for block in fn.blocks for instr in block.instrs if instr.opcode in opcodes}


def sole_end(index: DefUse, si_if: Instr) -> Instr | None:
    """The SI_END_CF that is the only reader of an SI_IF's saved mask, if there is one."""
    users = index.real_uses(si_if.reg(0).name)
    return users[0] if len(users) == 1 and users[0].opcode == "SI_END_CF" else None


def is_kill_after(block: Block, position: int) -> bool:
    return any(instr.opcode in KILLS for instr in block.instrs[position:])


def ifs_around(cfg: Cfg, index: DefUse, marked: set[Block]) -> set[Instr]:
    """The SI_IFs from which a marked block can be reached ahead of their sole SI_END_CF."""
    around = set()
    marked = marked.copy()
    edges = cfg.successors.copy()
    for block in reversed(cfg.reverse_postorder()):
        for si_if in block.instrs[first_terminator(block) :]:
            if si_if.opcode != "SI_IF" or not (end := sole_end(index, si_if)):
                continue
            # Inner ifs come first; each is summed up here, so that outer ones need not walk it.
            join = index.block_of[end]
            if _reaches(edges, block, join, marked):
                around.add(si_if)
                marked.add(block)
            else:
                edges[block] = [join]
    return around


def _reaches(edges: dict[Block, list[Block]], start: Block, stop: Block, goal: set[Block]) -> bool:
    seen, stack = {stop}, edges[start].copy()
    while stack:
        block = stack.pop()
        if block not in seen:
            if block in goal:
                return True
            seen.add(block)
            stack += edges[block]
    return False
