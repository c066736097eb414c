"""Removes a restore of EXEC that an outer one overrides before anything has read EXEC."""

from __future__ import annotations

from collections.abc import Iterable

from pylower.analysis.cfg import phis
from pylower.analysis.exec_use import may_read_exec
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Instr
from pylower.passes.lower_control_flow.pseudos import Lowering


def remove_redundant_restores(lowering: Lowering) -> None:
    if len(lowering.restores) < 2 or not lowering.whole_masks:
        return
    index = lowering.index
    restores = set(lowering.restores)
    search = _ReaderSearch(lowering)
    for restore in reversed(lowering.restores):
        block = index.block_of[restore]
        reader = search.after(restore)
        if reader is None or reader not in restores or not _restores_whole_mask(lowering, reader):
            continue
        index.erase(restore)
        if _is_bare_jump(lowering, block):
            lowering.cfg.bypass_block(block)


def _restores_whole_mask(lowering: Lowering, restore: Instr) -> bool:
    mask = restore.reg(2).name
    return mask in lowering.whole_masks and lowering.index.unique_def(mask) is not None


def _is_bare_jump(lowering: Lowering, block: Block) -> bool:
    """Whether a block does nothing but lead on, and can be left out."""
    if not all(
        instr.opcode == "S_BRANCH" or opcode(instr.opcode).is_debug for instr in block.instrs
    ):
        return False
    successors = lowering.cfg.successors[block]
    is_entry = block is lowering.fn.blocks[0]
    return len(successors) == 1 and not is_entry and not any(phis(successors[0]))


class _ReaderSearch:
    """Finds the next reader of EXEC along blocks that have one successor."""

    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._first: dict[Block, Instr] = {}
        """The answer from each block's start. It holds until that reader is erased."""

    def after(self, instr: Instr) -> Instr | None:
        block_of = self._lowering.index.block_of
        block = block_of[instr]
        reader = self._first_of(block.instrs[block.instrs.index(instr) + 1 :])
        passed = {block}
        start = block
        while reader is None:
            successors = self._lowering.cfg.successors[block]
            if len(successors) != 1 or successors[0] in passed:
                return None
            block = successors[0]
            passed.add(block)
            reader = self._first.get(block)
            if reader not in block_of:
                reader = self._first_of(block.instrs)
        self._first.update(dict.fromkeys(passed - {start}, reader))
        return reader

    def _first_of(self, instrs: Iterable[Instr]) -> Instr | None:
        return next((instr for instr in instrs if may_read_exec(self._lowering.fn, instr)), None)
