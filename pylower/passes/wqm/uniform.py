"""Finds values that helper lanes lack, although the whole wave acts on what they hold.

Code that needs no mode runs in whichever the wave is in. So a VGPR may be written in Exact mode
and compared in WQM, where junk in helper lanes then decides a uniform branch, SCC, the first
active lane's value, or when a loop ends. LLVM does not look for this.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.analysis.exec_use import is_vector, may_read_exec
from pylower.analysis.liveness import is_reserved, reads
from pylower.analysis.reaching import Definitions, DefinitionWalk
from pylower.isa.opcodes import opcode
from pylower.mir.model import UNDEF, Block, Instr
from pylower.passes.wqm import facts, masks
from pylower.passes.wqm.modes import EXACT, WQM
from pylower.passes.wqm.needs import Needs

_PICKS_A_LANE: Final = "V_READFIRSTLANE_B32"
_VCC_BRANCHES: Final = ("S_CBRANCH_VCCZ", "S_CBRANCH_VCCNZ")


def missed_by_helpers(
    cfg: Cfg, needs: Needs, mode_of: dict[Instr, int], ending_in_wqm: set[Block]
) -> set[Instr]:
    """The vector instructions that ran in Exact mode, but that must run in WQM after all."""
    in_wqm = {instr for instr, mode in mode_of.items() if mode == WQM}
    for block in _left_in_wqm(cfg, needs, ending_in_wqm):
        in_wqm.update(block.instrs)
    if not any(_gathers_lanes(instr) and instr not in needs.modes for instr in in_wqm):
        return set()
    walk = DefinitionWalk(Definitions(cfg))
    pending = list(_wave_decisions(cfg, in_wqm))
    seen = set(pending)
    missed = set()
    while pending:
        for definition in _sources(cfg, walk, pending.pop()):
            if definition in seen or definition in needs.exact or definition in needs.modes:
                continue
            seen.add(definition)
            if definition in in_wqm or mode_of.get(definition) != EXACT:
                pending.append(definition)
            elif any(is_vector(cfg.fn, op) for op in definition.defs()):
                if may_read_exec(cfg.fn, definition):
                    missed.add(definition)
            elif not _drops_inactive_lanes(definition):
                pending.append(definition)
    return missed


def _left_in_wqm(cfg: Cfg, needs: Needs, ending_in_wqm: set[Block]) -> set[Block]:
    """The blocks that ask for no mode, and that the wave may reach in WQM."""
    found: set[Block] = set()
    pending = list(ending_in_wqm)
    while pending:
        for successor in cfg.successors[pending.pop()]:
            if not needs.blocks[successor].on_entry and successor not in found:
                found.add(successor)
                pending.append(successor)
    return found


def _gathers_lanes(instr: Instr) -> bool:
    return opcode(instr.opcode).is_vector_compare or instr.opcode == _PICKS_A_LANE


def _wave_decisions(cfg: Cfg, in_wqm: set[Instr]) -> Iterator[Instr]:
    """The instructions at which one lane's value can decide for all."""
    for block in cfg.fn.blocks:
        loops = any(instr.opcode == "S_CBRANCH_EXECNZ" for instr in block.instrs)
        for instr in block.instrs:
            is_uniform = instr.opcode in _VCC_BRANCHES or reads(instr, "$scc")
            picks_a_lane = instr.opcode == _PICKS_A_LANE
            ends_loop = loops and facts.steers_lanes(instr)
            if is_uniform or (instr in in_wqm and (picks_a_lane or ends_loop)):
                yield instr


def _sources(cfg: Cfg, walk: DefinitionWalk, instr: Instr) -> Iterator[Instr]:
    for use in instr.uses():
        if not use.flags & UNDEF and (use.is_virtual or not is_reserved(cfg.fn, use.name)):
            yield from walk.reaching(instr, use)


def _drops_inactive_lanes(instr: Instr) -> bool:
    return _gathers_lanes(instr) or masks.stays_within(instr, facts.is_exec)
