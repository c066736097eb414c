"""Make a function consistent again after an edit: edges, PHIs, live-ins and register flags.

Each invalid candidate costs a run of llc, so most of the reducer's speed is won here.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Final

from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import DEAD, INTERNAL, KILLED, UNDEF, Block, Function, Instr, LiveIn, Reg

_NEVER_LIVE_IN: Final = ("$exec", "$mode", "$sgpr_null", "$src_", "$flat_scr", "$noreg")


def falls_through(block: Block) -> bool:
    real = [instr for instr in block.instrs if not opcode(instr.opcode).is_debug]
    return not real or not opcode(real[-1].opcode).is_barrier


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
    return sum(cell[0] == "%" or cell == "$scc" for cell in _live_ins(fn)[fn.blocks[0].number])


def dead_ends(fn: Function) -> int:
    """How many blocks neither return nor lead anywhere."""
    return sum(falls_through(block) and not block.successors for block in fn.blocks)


def _relink(fn: Function) -> None:
    for block, after in zip(fn.blocks, [*fn.blocks[1:], None], strict=True):
        named = [n for instr in block.instrs if instr.opcode != "PHI" for n in instr.targets()]
        # A block with no successors that does not return ends in `unreachable`.
        if after and block.successors and falls_through(block):
            named.append(after.number)
        if set(named) != set(block.successors):
            block.successors = list(dict.fromkeys(named))
            block.weights = {}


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
            if phi.opcode == "PHI":
                pairs = zip(phi.operands[1::2], phi.operands[2::2], phi.targets(), strict=True)
                kept = [pair[:2] for pair in pairs if (pair[2], block.number) in edges]
                phi.operands[1:] = [operand for pair in kept for operand in pair]


@cache
def _cells(name: str) -> frozenset[str]:
    """The units in which liveness is kept: a whole virtual register, or 32-bit physical ones."""
    if name[0] == "%":
        return frozenset([name])
    return frozenset(() if name.startswith(_NEVER_LIVE_IN) else parts(name))


def _reads(reg: Reg) -> bool:
    if reg.flags & (UNDEF | INTERNAL):
        return False
    return not reg.is_def or bool(reg.sub)


def _step_back(instr: Instr, live: set[str]) -> None:
    if opcode(instr.opcode).is_debug:
        return
    for reg in instr.defs():
        live -= _cells(reg.name)
    if instr.opcode != "PHI":
        for reg in filter(_reads, instr.regs()):
            live |= _cells(reg.name)


def _live_out(block: Block, blocks: dict[int, Block], live_in: dict[int, set[str]]) -> set[str]:
    live: set[str] = set()
    for number in block.successors:
        live |= live_in[number]
        for phi in blocks[number].instrs:
            if phi.opcode == "PHI":
                pairs = zip(phi.uses(), phi.targets(), strict=False)
                live.update(reg.name for reg, source in pairs if source == block.number)
    return live


def _live_ins(fn: Function) -> dict[int, set[str]]:
    blocks = fn.by_number()
    live_in: dict[int, set[str]] = {number: set() for number in blocks}
    changed = True
    while changed:
        changed = False
        for block in reversed(fn.blocks):
            live = _live_out(block, blocks, live_in)
            for instr in reversed(block.instrs):
                _step_back(instr, live)
            changed |= live != live_in[block.number]
            live_in[block.number] = live
    return live_in


def _refresh_liveness(fn: Function) -> None:
    blocks, live_in = fn.by_number(), _live_ins(fn)
    # In wave32 an opcode's own operand is spelt `$vcc`, and reads only the low half.
    ignored = {"$vcc_hi"} if fn.target.wave_size == 32 else set()
    for block in fn.blocks:
        physical = {cell for cell in live_in[block.number] if cell[0] == "$"}
        block.live_ins = _covering(block.live_ins, physical, ignored)
        _drop_false_flags(block, _live_out(block, blocks, live_in))


def _covering(old: Iterable[LiveIn], live: set[str], ignored: set[str]) -> list[LiveIn]:
    """Live-ins for exactly the live registers, spelt as before where that is still right."""
    kept = [entry for entry in old if _cells(entry.name) and _cells(entry.name) <= live]
    covered = ignored.union(*(_cells(entry.name) for entry in kept))
    return kept + [LiveIn(name) for name in sorted(live - covered)]


def _drop_false_flags(block: Block, live: set[str]) -> None:
    for instr in reversed(block.instrs):
        written = frozenset().union(*(_cells(reg.name) for reg in instr.defs()))
        for place, op in enumerate(instr.operands):
            if isinstance(op, Reg) and op.flags & (DEAD | KILLED) and instr.opcode != "PHI":
                cells = _cells(op.name) if op.is_def else _cells(op.name) - written
                if not live.isdisjoint(cells):
                    instr.operands[place] = op.with_flags(remove=DEAD | KILLED)
        _step_back(instr, live)
