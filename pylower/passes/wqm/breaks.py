"""Finds the break masks that may hold a lane which is killed later in the same turn of the loop.

The restore after the loop turns such a lane on again.
"""

from __future__ import annotations

from collections.abc import Iterator

from pylower.analysis.cfg import Cfg
from pylower.analysis.liveness import writes
from pylower.mir.model import Block, Instr, Reg
from pylower.passes.wqm import facts, masks


def masks_with_killed_lanes(cfg: Cfg) -> set[str]:
    return {
        mask
        for block in cfg.fn.blocks
        for position, instr in enumerate(block.instrs)
        if facts.steers_lanes(instr) and masks.operation(instr.opcode) == "ANDN2"
        for mask in _virtual_sources(instr)
        if _is_filled_before_a_kill(cfg, block, position, mask)
    }


def _is_filled_before_a_kill(cfg: Cfg, latch: Block, end: int, mask: str) -> bool:
    """Follow the mask back through copies and ORs, for one turn of the loop that ends here."""
    pending = [(latch, end, mask, False)]
    seen = set(pending)
    while pending:
        block, position, name, past_kill = pending.pop()
        for at in range(position - 1, -1, -1):
            instr = block.instrs[at]
            if instr is latch.instrs[end]:
                earlier = set()
                break
            past_kill = past_kill or facts.role(instr.opcode) is facts.Role.KILL
            if writes(instr, name):
                if past_kill and _adds_lanes(instr):
                    return True
                sources = _virtual_sources(instr) if _joins_masks(instr) else ()
                earlier = {(block, at, source, past_kill) for source in sources}
                break
        else:
            earlier = {(b, len(b.instrs), name, past_kill) for b in cfg.predecessors[block]}
        pending += earlier - seen
        seen |= earlier
    return False


def _joins_masks(instr: Instr) -> bool:
    return masks.operation(instr.opcode) in ("MOV", "OR")


def _adds_lanes(instr: Instr) -> bool:
    """Whether its result may hold a lane that none of its virtual sources does."""
    if not _joins_masks(instr):
        return instr.opcode != "IMPLICIT_DEF"
    return not all(op.is_virtual if type(op) is Reg else op == 0 for op in masks.sources(instr))


def _virtual_sources(instr: Instr) -> Iterator[str]:
    return (op.name for op in masks.sources(instr) if type(op) is Reg and op.is_virtual)
