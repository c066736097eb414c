"""The steps of si-wqm, in order."""

from __future__ import annotations

from itertools import chain

from pylower.analysis.cfg import Cfg
from pylower.mir.model import Function, Instr
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import tidy
from pylower.passes.wqm.copies import lower_copies
from pylower.passes.wqm.divergence import Divergence
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.kills import FLOAT_KILL, KillLowering
from pylower.passes.wqm.leaks import stop_leaks
from pylower.passes.wqm.modes import EXACT, WQM
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.prologue import build_prologue, isolate_entry, needs_live_mask
from pylower.passes.wqm.scan import Scan
from pylower.passes.wqm.scc import blocks_leaving_scc_live
from pylower.passes.wqm.switches import Switcher, enter_wqm_for_good
from pylower.passes.wqm.uniform import missed_by_helpers


def lower(fn: Function, also_wqm: list[Instr]) -> set[Instr]:
    """Lower `fn`, or give up halfway and return further instructions that turn out to need WQM."""
    with tidy.bundles_closed(fn) as bundles:
        cfg = Cfg(fn)
        scan = Scan(cfg, bundles)
        if cfg.predecessors[fn.blocks[0]] and needs_live_mask(scan):
            cfg = isolate_entry(fn)
        missed = _lower(cfg, scan, Needs(cfg, scan, also_wqm))
        tidy.order_terminators(fn)
    return missed


def _lower(cfg: Cfg, scan: Scan, needs: Needs) -> set[Instr]:
    fn = cfg.fn
    divergence = Divergence(cfg, needs)
    prologue = build_prologue(fn, scan, needs)
    lower_copies(fn, scan, needs, prologue.live_mask)
    scc_live_out = blocks_leaving_scc_live(cfg)
    kills = scan[Role.KILL]
    if not scan.leaves_exact:
        mode_of = dict.fromkeys(kills, EXACT)
    elif scan.modes == WQM:
        enter_wqm_for_good(cfg, prologue, scc_live_out)
        mode_of = dict.fromkeys(kills, WQM)
    else:
        needs.blocks[fn.blocks[0]].on_entry |= scan.modes & WQM
        switcher = Switcher(cfg, needs, divergence, prologue, scc_live_out)
        switcher.run()
        mode_of = switcher.mode_of
        if scan.has_helper_lanes:
            if missed := missed_by_helpers(cfg, needs, mode_of, switcher.ending_in_wqm):
                return missed
            stop_leaks(cfg, needs, mode_of, prologue, scc_live_out)
    if any(kill.opcode == FLOAT_KILL for kill in kills) and _has_own_vcc(fn):
        work_around("wqm-kill-f32-stale-vcc")
    KillLowering(cfg, prologue.live_mask, mode_of, divergence, scc_live_out).run(kills)
    return set()


def _has_own_vcc(fn: Function) -> bool:
    """Whether LLVM may hold a live range of VCC, from marking or from a pass before this one."""
    arguments = (live.name for live in fn.blocks[0].live_ins)
    operands = (op.name for i in fn.instrs() if i.opcode != FLOAT_KILL for op in i.regs())
    return any(name.startswith("$vcc") for name in chain(arguments, operands))
