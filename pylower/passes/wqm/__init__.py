"""si-wqm: helper lanes, whole wave mode, kills and demotes.

It follows `llvm/lib/Target/AMDGPU/SIWholeQuadMode.cpp` of LLVM 22.

Assumes: virtual registers, and control flow that is already arithmetic on EXEC.
Guarantees: whatever feeds a derivative is computed for helper lanes too, no helper lane exports
or makes a protected store, strict code runs in the lanes that it asks for, a killed lane stays
dead, and SCC and VCC keep every value that is read later.

Deliberate differences, each where LLVM miscompiles, crashes or fails its verifier
(docs/findings.md lists the reproducers):

- SCC survives a float kill, a switch from strict to Exact mode, a switch that moves past a
  definition of EXEC, and the switch at entry. It may be live out of the block, and debug
  instructions may stand anywhere.
- The float kill's "ordered" and "unordered" codes are not swapped, and its value may be a
  scalar beside a literal.
- A kill on true spares inactive lanes. Its condition may be any immediate or a physical register.
- A mask that was taken in WQM does not bring helper lanes back into Exact code. Where there are
  helper lanes, nor does a break mask bring killed lanes back.
- Junk in helper lanes decides no uniform branch, SCC, readfirstlane or end of a loop.
- Every write to EXEC stays outside the brackets that save and restore it.
- WQM is never rebuilt from an EXEC that lacks waiting lanes, nor entered ahead of an initialiser.
- V_SET_INACTIVE, and strict WQM in divergent flow, are entered from WQM if helper lanes matter.
- A parameter load gets its bracket even in a block that is otherwise all WQM.
- The live mask is taken before anything needs it, and once, even if the entry block is a loop.
- Nothing but a terminator follows a terminator, and no terminator runs in a strict mode.
- IMAGE_GATHER4_B_CL_O gets helper lanes, like every other gather with a bias. Samples, exports
  and protected stores count inside a bundle too.
- Lowering to a copy loses no subregister or source modifier, and takes immediates and 16 bits.
- The result of SI_INIT_WHOLE_WAVE keeps its register class.

V_SET_INACTIVE in the spelling of LLVM 14 to 19 is left outside the strict bracket, as they do.
"""

from __future__ import annotations

from pylower.mir.model import Function
from pylower.passes.options import Options
from pylower.passes.workarounds import work_around
from pylower.passes.wqm.lowering import lower
from pylower.passes.wqm.scan import may_change

__all__ = ["run"]


def run(fn: Function, options: Options) -> None:
    """Rewrite `fn` in place. No option changes what this pass does."""
    if not may_change(fn):
        return
    original = fn.copy()
    also_wqm: set[int] = set()
    while True:
        instrs = list(fn.instrs())
        missed = lower(fn, [instrs[index] for index in also_wqm])
        if not missed:
            break
        # Only the placed switches show what helper lanes miss, so start again knowing it.
        work_around("wqm-helpers-sway-uniform-code")
        also_wqm.update(index for index, instr in enumerate(instrs) if instr in missed)
        fresh = original.copy()
        fn.blocks, fn.classes = fresh.blocks, fresh.classes
    if fn.classes and not original.classes:
        work_around("wqm-no-vregs")
