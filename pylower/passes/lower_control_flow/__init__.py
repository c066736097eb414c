"""si-lower-control-flow: turn the control-flow pseudos into arithmetic on EXEC and branches.

It follows SILowerControlFlow.cpp of LLVM 22. The input has virtual registers and no PHIs, and its
regions nest properly. The output gives each lane the same effects, and has no pseudo left.

Where LLVM 22 is wrong, this pass deliberately differs:

- It combines nested masks to the operand that is not repeated, and only if no operand changes in
  between. It keeps the inner operation while its SCC is read.
- SI_IF_BREAK goes without its AND only if the condition is surely zero in inactive lanes.
- An if is not simple when a kill follows it in its block, or, whatever the calling convention,
  when a demote lies inside it.
- Code put at a block's start preserves a live SCC; code put after a terminator is terminators.
- A use that moves, or a life that grows, leaves no stale `killed` flag.
"""

from __future__ import annotations

from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS
from pylower.mir.model import Function
from pylower.passes.lower_control_flow.combine import Combiner
from pylower.passes.lower_control_flow.pseudos import Lowering
from pylower.passes.lower_control_flow.restores import remove_redundant_restores
from pylower.passes.options import Options
from pylower.passes.workarounds import work_around


def run(fn: Function, options: Options) -> None:
    pseudos = [instr for instr in fn.instrs() if instr.opcode in CONTROL_FLOW_PSEUDOS]
    if not pseudos:
        return
    lowering = Lowering(fn)
    index = lowering.index
    combiner = Combiner(fn, index)
    for pseudo in pseudos:
        block = index.block_of[pseudo]
        position = index.position(pseudo)
        previous = block.instrs[position - 1] if position else None
        following = block.instrs[position + 1 : position + 2]
        lowering.lower(pseudo, block, position)
        combiner.sweep(block, index.position(previous) if previous else 0, *following)
        if following and following[0] not in index.block_of:
            work_around("lcf-combine-erases-next-instr")
    if options.opt_level > 0 and options.remove_redundant_endcf:
        remove_redundant_restores(lowering)
