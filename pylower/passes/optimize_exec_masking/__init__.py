"""si-optimize-exec-masking: shorten the EXEC arithmetic near the end of each block.

Follows `llvm/lib/Target/AMDGPU/SIOptimizeExecMasking.cpp` of LLVM 22, down to its search limits.
The input has physical registers only, with truthful live-ins and kill flags. The output has the
same EXEC, and the same value in every live register, on every edge.

It differs from LLVM only where LLVM's output is wrong. Each such place calls `work_around` with the
name of its reproducer:

- `terminators`: a `_term` opcode after a terminator that stays is not stripped.
- `copies`: no SAVEEXEC is formed if it would negate the wrong operand, see another EXEC, or drop
  a value that is still needed. An immediate or `undef` operand is carried over as it is.
- `andn2`: an `undef` operand stays `undef`.
- `cmpx`: no V_CMPX is formed if SCC is live, the float mode changes after the compare, or the
  compare has the short encoding or another result than the mask.
- Everywhere: an instruction is not erased if it also defines another live register.
"""

from __future__ import annotations

from typing import Final

from pylower.mir.model import Function
from pylower.passes.optimize_exec_masking.andn2 import fuse_or_xor
from pylower.passes.optimize_exec_masking.cmpx import clear_kills, fuse_compare
from pylower.passes.optimize_exec_masking.copies import UnswappableError, fold_copy_to_exec
from pylower.passes.optimize_exec_masking.terminators import strip_terminators
from pylower.passes.optimize_exec_masking.view import BlockView
from pylower.passes.options import Options, PassError

_EXEC_WRITE_WINDOW: Final = 10


def run(fn: Function, options: Options) -> None:
    """Rewrite `fn` in place. No option affects this pass."""
    _require_physical_registers(fn)
    if "optnone" in fn.attributes:
        return
    blocks = fn.by_number()
    views = [BlockView(fn, block, blocks) for block in fn.blocks]
    try:
        for view in views:
            fold_copy_to_exec(view, strip_terminators(view))
    except UnswappableError:
        pass  # LLVM gives up on the remaining blocks too. That costs speed, not correctness.
    moved_reads: set[str] = set()
    for view in views:
        last = _last_exec_write(view)
        if last is not None and not fuse_or_xor(view, last):
            moved_reads.update(fuse_compare(view, last))
    if moved_reads:
        clear_kills(fn.instrs(), moved_reads.__contains__)


def _last_exec_write(view: BlockView) -> int | None:
    """Position of the block's last write to EXEC, if it is near enough to the end."""
    for position in view.back_from(len(view.instrs), _EXEC_WRITE_WINDOW):
        if view.writes(view.instrs[position], view.target.exec):
            return position
    return None


def _require_physical_registers(fn: Function) -> None:
    for instr in fn.instrs() if fn.classes else ():
        for reg in instr.regs():
            if reg.is_virtual:
                raise PassError(
                    f"{reg.name} is virtual; this pass runs after register allocation", instr.line
                )
