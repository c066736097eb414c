"""Keeps helper lanes out of Exact code when control flow writes EXEC after the switch.

A mask that was taken in WQM holds helper lanes. If it is moved or ORed into EXEC in Exact mode,
they are on again. So are killed lanes, if a loop's break mask took them in ahead of the kill. LLVM
has nothing like this; here each such write is followed by another AND.
"""

from __future__ import annotations

from collections import defaultdict

from pylower.analysis.cfg import Cfg
from pylower.analysis.exec_use import EXEC_NAMES
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Function, Instr, Operand, Reg
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import emit, facts, masks
from pylower.passes.wqm.breaks import masks_with_killed_lanes
from pylower.passes.wqm.modes import EXACT
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.prologue import Prologue
from pylower.passes.wqm.scc import SccRanges


def stop_leaks(
    cfg: Cfg,
    needs: Needs,
    mode_of: dict[Instr, int],
    prologue: Prologue,
    scc_live_out: set[Block],
) -> None:
    fn = cfg.fn
    writes = {block: _exact_writes(block, needs, mode_of, prologue) for block in fn.blocks}
    if not any(writes.values()):
        return
    helpers = _HelperMasks(fn, mode_of, set())
    stale = masks_with_killed_lanes(cfg)
    not_live = _HelperMasks(fn, mode_of, stale) if stale else helpers
    for block, positions in writes.items():
        leaks = [n for n in positions if not_live.in_result(block.instrs[n])]
        if not leaks:
            continue
        if any(helpers.in_result(block.instrs[n]) for n in leaks):
            work_around("wqm-helpers-back-in-exact")
        else:
            work_around("wqm-killed-lanes-back-after-loop")
        scc = SccRanges(block.instrs, block in scc_live_out)
        for position in leaks:
            repair = [emit.narrow_exec(fn, prologue.live_mask)]
            if scc.live[position + 1]:
                repair = emit.keeping_scc(fn, repair)
            elif opcode(block.instrs[position].opcode).is_terminator:
                emit.as_terminator(repair[0])
            block.instrs[position + 1 : position + 1] = repair


def _exact_writes(
    block: Block, needs: Needs, mode_of: dict[Instr, int], prologue: Prologue
) -> list[int]:
    """Positions, last first, of the writes to EXEC in Exact mode that Exact code follows."""
    block_needs = needs.blocks[block]
    if not (block_needs.inside | block_needs.on_exit) & EXACT:
        return []
    matters = bool(block_needs.on_exit & EXACT)
    found = []
    for position in range(len(block.instrs) - 1, -1, -1):
        instr = block.instrs[position]
        matters = matters or instr in needs.exact
        in_exact = matters and mode_of.get(instr) == EXACT
        if in_exact and facts.steers_lanes(instr) and instr not in prologue.initialisers:
            found.append(position)
    return found


class _HelperMasks:
    """The registers that may hold the bit of a helper lane, wherever they are read."""

    def __init__(self, fn: Function, mode_of: dict[Instr, int], given: set[str]) -> None:
        self._mode_of = mode_of
        self._tainted = given.copy()
        readers: defaultdict[str, list[Instr]] = defaultdict(list)
        pending = [instr for instr in fn.instrs() if instr.opcode != "IMPLICIT_DEF"]
        for instr in pending:
            if masks.operation(instr.opcode):
                for op in instr.uses():
                    readers[op.name].append(instr)
        while pending:
            instr = pending.pop()
            names = [op.name for op in instr.defs() if op.is_virtual]
            if names and not self._tainted.issuperset(names) and self._in_destination(instr):
                self._tainted.update(names)
                for name in names:
                    pending += readers.pop(name, ())

    def in_result(self, instr: Instr) -> bool:
        return not masks.stays_within(instr, lambda op: self._is_clean(instr, op))

    def _in_destination(self, instr: Instr) -> bool:
        if opcode(instr.opcode).is_saveexec:
            return self._mode_of.get(instr) != EXACT
        return self.in_result(instr)

    def _is_clean(self, instr: Instr, op: Operand) -> bool:
        if type(op) is not Reg:
            return False
        if op.name in EXEC_NAMES:
            return self._mode_of.get(instr) == EXACT
        return op.is_virtual and op.name not in self._tainted
