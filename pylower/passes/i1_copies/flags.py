"""Takes `killed` and `dead` off the masks whose lives have grown past those flags."""

from __future__ import annotations

from pylower.mir.model import DEAD, KILLED, Block, Instr, Reg
from pylower.passes.i1_copies.booleans import Booleans
from pylower.passes.workarounds import work_around


def repair_flags(booleans: Booleans) -> None:
    index = booleans.index
    regs = booleans.fn.operands_named(booleans.prolonged)
    for name in booleans.prolonged & {reg.name for reg in regs if reg.flags & (KILLED | DEAD)}:
        ends = [instr for instr in (*index.defs(name), *index.uses(name)) if _ends(instr, name)]
        if not ends:
            continue
        live_out = _live_out(booleans, name)
        for instr in ends:
            if index.block_of[instr] in live_out or _is_read_later(booleans, instr, name):
                work_around("i1-stale-kill")
                instr.operands = [
                    op.with_flags(remove=KILLED | DEAD)
                    if type(op) is Reg and op.name == name
                    else op
                    for op in instr.operands
                ]


def _ends(instr: Instr, name: str) -> bool:
    ending = DEAD if instr.opcode == "PHI" else DEAD | KILLED
    return any(reg.name == name and reg.flags & ending for reg in instr.regs())


def _live_out(booleans: Booleans, name: str) -> set[Block]:
    """The blocks at whose end a register is live."""
    index, predecessors = booleans.index, booleans.flow.cfg.predecessors
    homes = {index.block_of[instr] for instr in index.defs(name)}
    reads = list(booleans.reads_of(name))
    live_out = {place for user, _, place in reads if user.opcode == "PHI"}
    stack = [place for _, _, place in reads]
    while stack:
        block = stack.pop()
        if block not in homes:
            fresh = [before for before in predecessors[block] if before not in live_out]
            live_out.update(fresh)
            stack += fresh
    return live_out


def _is_read_later(booleans: Booleans, instr: Instr, name: str) -> bool:
    """Whether the rest of the instruction's block reads a register."""
    block, position = booleans.index.block_of[instr], booleans.index.position
    return any(
        position(user) > position(instr)
        for user, _, place in booleans.reads_of(name)
        if place is block and user is not instr and user.opcode != "PHI"
    )
