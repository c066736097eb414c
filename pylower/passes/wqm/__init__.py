"""si-wqm: helper lanes, whole wave mode, kills and demotes.

It follows `llvm/lib/Target/AMDGPU/SIWholeQuadMode.cpp` of LLVM 22.

Assumes: virtual registers, and control flow that is already arithmetic on EXEC.
Guarantees: whatever feeds a derivative is computed for helper lanes too, no helper lane exports
or makes a protected store, strict code runs in the lanes that it asks for, a killed lane stays
dead, and SCC and VCC keep every value that is read later.

Deliberate differences, each where LLVM miscompiles, crashes or fails its verifier
(docs/passes/si-wqm.md names the reproducers):

- SCC survives a float kill, a switch from strict to Exact mode, a switch that moves past a
  definition of EXEC, and the switch at entry. It may be live out of the block, and debug
  instructions may stand anywhere.
- The float kill's "ordered" and "unordered" codes are not swapped, and its value may be an
  immediate, or a scalar beside a literal.
- A kill on true spares inactive lanes. Its condition may be any immediate or a physical register.
- A mask that was taken in WQM does not bring helper lanes back into Exact code.
- Every write to EXEC stays outside the brackets that save and restore it.
- V_SET_INACTIVE, and strict WQM in divergent flow, are entered from WQM if helper lanes matter.
- The live mask is taken before anything needs it, and once, even if the entry block is a loop.
- Nothing but a terminator follows a terminator, and no terminator runs in a strict mode.
- IMAGE_GATHER4_B_CL_O gets helper lanes, like every other gather with a bias. Samples, exports
  and protected stores count inside a bundle too.
- Lowering to a copy loses no subregister or source modifier, and takes immediates and 16 bits.

V_SET_INACTIVE in the spelling of LLVM 14 to 19 is left outside the strict bracket, as they do.
"""

from __future__ import annotations

from collections.abc import Callable

from pylower.analysis.cfg import Cfg
from pylower.mir.model import Block, Function, Instr
from pylower.passes.departures import depart
from pylower.passes.options import Options
from pylower.passes.wqm import tidy
from pylower.passes.wqm.copies import lower_copies
from pylower.passes.wqm.divergence import Divergence
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.kills import FLOAT_KILL, KillLowering
from pylower.passes.wqm.leaks import stop_leaks
from pylower.passes.wqm.modes import WQM
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.prologue import Prologue, build_prologue, isolate_entry, needs_live_mask
from pylower.passes.wqm.scc import blocks_leaving_scc_live
from pylower.passes.wqm.survey import Survey, may_change
from pylower.passes.wqm.switches import Switcher, enter_wqm_for_good

__all__ = ["run"]


def run(fn: Function, options: Options) -> None:
    """Rewrite `fn` in place. No option changes what this pass does."""
    if not may_change(fn):
        return
    had_registers = bool(fn.classes)
    with tidy.bundles_closed(fn) as bundles:
        _lower(fn, bundles)
        tidy.order_terminators(fn)
    if fn.classes and not had_registers:
        depart("wqm-no-vregs")


def _lower(fn: Function, bundles: dict[Instr, list[Instr]]) -> None:
    cfg = Cfg(fn)
    survey = Survey(cfg, bundles)
    if cfg.predecessors[fn.blocks[0]] and needs_live_mask(survey):
        cfg = isolate_entry(fn)
    needs = Needs(cfg, survey)
    divergence = Divergence(cfg, needs)
    prologue = build_prologue(fn, survey, needs)
    lower_copies(fn, survey, needs, prologue.live_mask)
    if needs.followed_vcc and any(kill.opcode == FLOAT_KILL for kill in survey[Role.KILL]):
        depart("wqm-kill-f32-stale-vcc")
    scc_live_out = blocks_leaving_scc_live(cfg)
    in_wqm = _switch_modes(cfg, survey, needs, divergence, prologue, scc_live_out)
    KillLowering(cfg, prologue.live_mask, in_wqm, divergence, scc_live_out).run(survey[Role.KILL])


def _switch_modes(
    cfg: Cfg,
    survey: Survey,
    needs: Needs,
    divergence: Divergence,
    prologue: Prologue,
    scc_live_out: set[Block],
) -> Callable[[Instr], bool]:
    """Insert the switches, and return a test of whether an instruction now runs in WQM."""
    if not survey.leaves_exact:
        return lambda _: False
    if survey.modes == WQM:
        enter_wqm_for_good(cfg, prologue, scc_live_out)
        return lambda _: True
    if survey.is_wide:
        needs.blocks[cfg.fn.blocks[0]].on_entry |= WQM
    mode_of = Switcher(cfg, needs, divergence, prologue, scc_live_out).run()
    if survey.is_wide:
        stop_leaks(cfg.fn, needs, mode_of, prologue, scc_live_out)
    return lambda instr: mode_of[instr] == WQM
