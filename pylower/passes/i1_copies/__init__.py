"""si-i1-copies: turn each `vreg_1`, a one-bit vector register, into a scalar lane mask.

It follows SILowerI1Copies.cpp of LLVM 22. The input is in SSA form with structured control flow,
and only COPY, PHI and IMPLICIT_DEF touch `vreg_1`. In the output, each mask holds the right bit for
every lane that is active where it is read.

Where LLVM 22 is wrong, this pass deliberately differs:

- A merge never comes before its operand's definition, and saves a live SCC that it cannot avoid.
- Lanes that wait at a join are followed through all of the blocks that the wave visits meanwhile.
- A value that is read outside a divergent loop is kept for the lanes that left early, also when
  no PHI at the loop's exit takes it, when it leaves several loops, or when it is a header's PHI.
- A PHI's input is taken through a COPY only if the source is a whole, virtual lane mask.
- Merging an undefined value keeps the other lanes' zeros.
- A register that takes over a PHI's name keeps its class, and is itself still lowered.
- `undef` operands stay so, and a life that grows leaves no stale `killed` or `dead` flag.
"""

from __future__ import annotations

from pylower.mir.model import Function
from pylower.passes.i1_copies.booleans import BOOLEAN, Booleans
from pylower.passes.i1_copies.copies import constrain_selects, lower_reads, lower_writes
from pylower.passes.i1_copies.flags import repair_flags
from pylower.passes.i1_copies.phis import lower_phis
from pylower.passes.options import Options


def run(fn: Function, options: Options) -> None:
    if fn.has("selected") or BOOLEAN not in fn.classes.values():
        return
    booleans = Booleans(fn)
    selects = lower_reads(booleans)
    lower_phis(booleans)
    lower_writes(booleans)
    constrain_selects(fn, selects)
    repair_flags(booleans)
    booleans.drop_retired()
