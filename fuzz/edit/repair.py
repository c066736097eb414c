"""Make a function consistent again after an edit: edges, PHIs, live-ins and register flags.

Each invalid candidate costs a run of llc, so most of the reducer's speed is won here.
"""

from __future__ import annotations

from collections.abc import Iterable

from fuzz.edit.liveness import Liveness, cells
from pylower.mir.edges import falls_through, implied_successors
from pylower.mir.model import DEAD, KILLED, Block, Function, Instr, LiveIn


def fallthroughs(fn: Function) -> dict[int, int]:
    """For each block that runs on into the next one, that block."""
    return {
        block.number: after.number
        for block, after in zip(fn.blocks, fn.blocks[1:], strict=False)
        if falls_through(block) and after.number in block.successors
    }


def predecessors(fn: Function, number: int) -> list[Block]:
    return [block for block in fn.blocks if number in block.successors]


def repair(fn: Function) -> None:
    _relink(fn)
    _drop_unreachable(fn)
    _prune_phis(fn)
    _refresh_liveness(fn)
    used = {reg.name for instr in fn.instrs() for reg in instr.regs()}
    listed = "".join(fn.fields.values())
    fn.classes = {name: kind for name, kind in fn.classes.items() if name in used or name in listed}


def unbound(fn: Function) -> int:
    """How many of the virtual registers and SCC some path reads before it has set them.

    LLVM's verifier lets some of that through, and passes then crash through no fault of theirs.
    """
    live = Liveness(fn).live_in[fn.blocks[0].number]
    return sum(cell[0] == "%" or cell == "$scc" for cell in live)


def dead_ends(fn: Function) -> int:
    """How many blocks neither return nor lead anywhere."""
    return sum(falls_through(block) and not block.successors for block in fn.blocks)


def hidden_divergence(fn: Function) -> int:
    """How many blocks turn lanes off, with no second edge to stand for the path of those lanes.

    That edge is how most passes know that the next block may not write every lane.
    """
    return sum(
        len(block.successors) == 1 and any(map(_may_turn_lanes_off, block.instrs))
        for block in fn.blocks
    )


def _may_turn_lanes_off(instr: Instr) -> bool:
    restores = instr.opcode.startswith(("SI_END_CF", "S_OR_"))
    return not restores and instr.defines_exec


def _relink(fn: Function) -> None:
    for block, after in zip(fn.blocks, [*fn.blocks[1:], None], strict=True):
        # A block with no successors that does not return ends in `unreachable`.
        successors = implied_successors(block, after if block.successors else None)
        if set(successors) != set(block.successors):
            block.successors, block.weights = successors, {}


def _drop_unreachable(fn: Function) -> None:
    blocks = fn.by_number()
    reached: set[int] = set()
    pending = [fn.blocks[0].number]
    while pending:
        number = pending.pop()
        if number not in reached:
            reached.add(number)
            pending += blocks[number].successors
    fn.blocks = [block for block in fn.blocks if block.number in reached]


def _prune_phis(fn: Function) -> None:
    edges = {(block.number, after) for block in fn.blocks for after in block.successors}
    for block in fn.blocks:
        for phi in block.instrs:
            if phi.is_phi:
                pairs = zip(phi.operands[1::2], phi.operands[2::2], phi.targets(), strict=True)
                kept = [pair[:2] for pair in pairs if (pair[2], block.number) in edges]
                phi.operands[1:] = [operand for pair in kept for operand in pair]


def _refresh_liveness(fn: Function) -> None:
    liveness = Liveness(fn)
    ignored = {"$vcc_hi"} if fn.target.wave_size == 32 else set()
    for block in fn.blocks:
        physical = {cell for cell in liveness.live_in[block.number] if cell[0] == "$"}
        block.live_ins = _covering(block.live_ins, physical, ignored)
        for instr, index, ends in liveness.operands(block):
            if not ends and instr.reg(index).flags & (DEAD | KILLED):
                instr.operands[index] = instr.reg(index).with_flags(remove=DEAD | KILLED)


def _covering(old: Iterable[LiveIn], live: set[str], ignored: set[str]) -> list[LiveIn]:
    """Live-ins for exactly the live registers, spelt as before where that is still right."""
    kept = [entry for entry in old if cells(entry.name) and cells(entry.name) <= live]
    covered = ignored.union(*(cells(entry.name) for entry in kept))
    return kept + [LiveIn(name) for name in sorted(live - covered)]
