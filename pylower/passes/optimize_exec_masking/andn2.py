"""Switch to the lanes of an `else` in one instruction.

saved = S_OR_SAVEEXEC mask      becomes     saved = S_ANDN2_SAVEEXEC mask
exec = S_XOR exec, saved
"""

from __future__ import annotations

from pylower.mir.model import UNDEF, Instr
from pylower.mir.target import Target
from pylower.passes.optimize_exec_masking.view import BlockView, name_at, saveexec
from pylower.passes.workarounds import work_around


def fuse_or_xor(view: BlockView, position: int) -> bool:
    """Fuse the pair that ends at `position`, and say whether there was one."""
    if position == 0:
        return False
    widen, flip = view.instrs[position - 1 : position + 1]
    if not (_is_pair(view.target, widen, flip) and view.can_erase(position - 1, position)):
        return False
    mask = widen.reg(1)
    if mask.flags & UNDEF:
        work_around("oem-andn2-drops-undef")
    opcode = view.target.mask_opcode("S_ANDN2_SAVEEXEC")
    view.replace({position - 1: (saveexec(opcode, name_at(widen, 0), mask, widen),), position: ()})
    return True


def _is_pair(target: Target, widen: Instr, flip: Instr) -> bool:
    saved = name_at(widen, 0)
    return (
        flip.opcode == target.mask_opcode("S_XOR")
        and widen.opcode == target.mask_opcode("S_OR_SAVEEXEC")
        and bool(name_at(widen, 1))
        and saved not in ("", target.exec)
        and name_at(flip, 0) == target.exec
        and {name_at(flip, 1), name_at(flip, 2)} == {target.exec, saved}
    )
