"""Where SCC is live, and the nearest place where it is not. Most mode switches overwrite it."""

from __future__ import annotations

from pylower.analysis.cfg import Cfg
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, UNDEF, Block, Instr, Reg


def _access(instr: Instr) -> tuple[bool, bool]:
    """Whether it reads SCC, and whether it writes it."""
    reads = writes = False
    for op in instr.operands:
        if type(op) is Reg and op.name == "$scc":
            if op.flags & DEF:
                writes = True
            elif not op.flags & UNDEF and not opcode(instr.opcode).is_debug:
                reads = True
    return reads, writes


def blocks_leaving_scc_live(cfg: Cfg) -> set[Block]:
    """The blocks after which some path reads SCC before it is written."""
    transparent = set()
    pending = []
    for block in cfg.fn.blocks:
        first = next((access for access in map(_access, block.instrs) if any(access)), None)
        if first is None:
            transparent.add(block)
        elif first[0]:
            pending.append(block)
    live_out: set[Block] = set()
    while pending:
        for predecessor in cfg.predecessors[pending.pop()]:
            if predecessor not in live_out:
                live_out.add(predecessor)
                if predecessor in transparent:
                    pending.append(predecessor)
    return live_out


class SccRanges:
    """SCC in one block. Position `n` is the gap just ahead of instruction `n`."""

    def __init__(self, instrs: list[Instr], live_out: bool) -> None:
        size = len(instrs)
        accesses = list(map(_access, instrs))
        self.live = [False] * size + [live_out]
        self._last_read = [size] * (size + 1)
        """For a live position, the value's last reader; the block's length if it lives on."""
        last_read: int | None = size if live_out else None
        for position in range(size - 1, -1, -1):
            reads, writes = accesses[position]
            if writes:
                last_read = None
            if reads and last_read is None:
                last_read = position
            if last_read is not None:
                self.live[position], self._last_read[position] = True, last_read
        self._last_write = [-1]
        for position, (_, writes) in enumerate(accesses):
            self._last_write.append(position if writes else self._last_write[-1])

    def outlives_block(self, position: int) -> bool:
        return self.live[position] and self._last_read[position] == len(self.live) - 1

    def earliest_gap(self, first: int, last: int) -> int:
        """Step from `first` past whole live ranges while that stays within `last` and the block."""
        limit = min(last, len(self.live) - 2)
        while self.live[first] and self._last_read[first] < limit:
            first = self._last_read[first] + 1
        return first

    def latest_gap(self, first: int, last: int) -> int:
        """Step from `last` back over whole live ranges while that stays within `first`."""
        while self.live[last] and self._last_write[last] >= first:
            last = self._last_write[last]
        return last
