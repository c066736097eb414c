"""Which mode each instruction and each block needs.

Needs spread backwards in two ways. Through data: whatever computes an operand of an instruction
needs that instruction's modes. Through control: ahead of anything that needs WQM, every branch
must steer the helper lanes too, and every unprotected store must write for them.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pylower.analysis.cfg import Cfg
from pylower.analysis.liveness import is_reserved
from pylower.analysis.reaching import Definitions, DefinitionWalk
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, UNDEF, Block, Instr, Reg
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import facts
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.modes import EXACT, STRICT, STRICT_WQM, STRICT_WWM, WQM
from pylower.passes.wqm.scan import Scan
from pylower.passes.wqm.set_inactive import SetInactive


@dataclass(slots=True)
class BlockNeeds:
    inside: int = 0
    """The modes that its own instructions need."""
    on_entry: int = 0
    on_exit: int = 0
    wqm_until: int = 0
    """The instructions before this position are followed by something that needs WQM."""


class Needs:
    """The solution for one function, as it stands before anything is lowered."""

    def __init__(self, cfg: Cfg, scan: Scan, also_wqm: Iterable[Instr]) -> None:
        self.blocks = {block: BlockNeeds() for block in cfg.fn.blocks}
        self.modes: dict[Instr, int] = {}
        """What an instruction needs besides Exact; absent if nothing."""
        self.exact: set[Instr] = set()
        self.wqm_follows: set[Instr] = set()
        self.selects: set[Instr] = set()
        """The V_SET_INACTIVEs that stay, and select between their operands inside a bracket."""
        self.for_exec_writes: set[Instr] = set()
        """What needs WQM only because a non-terminator writes EXEC. LLVM overlooks these."""
        self._cfg = cfg
        self._bundles = scan.bundles
        self._set_inactives = set(scan[Role.SET_INACTIVE])
        self._feeds_strict: set[Instr] = set()
        self._definitions = Definitions(cfg)
        self._walks = {
            mode: DefinitionWalk(self._definitions) for mode in (WQM, STRICT_WWM, STRICT_WQM)
        }
        self._pending_instrs: list[tuple[Instr, int]] = []
        self._pending_blocks: list[Block] = []
        self._seed(scan)
        for instr in also_wqm:
            self._require(instr, WQM)
        self._solve()
        self._add_exec_writes()
        self._promote_set_inactives()

    def _seed(self, scan: Scan) -> None:
        for instr in (*scan[Role.EXACT], *scan[Role.EXPORT]):
            self.exact.add(instr)
            self._require_in_block(self._definitions.place[instr][0], EXACT)
        for consumers, mode in (
            (scan[Role.SAMPLE], WQM),
            (scan[Role.STRICT_WWM], STRICT_WWM),
            (scan[Role.STRICT_WQM], STRICT_WQM),
            (scan.dual_source_exports, STRICT_WQM),
        ):
            self._pending_instrs += [(instr, mode) for instr in consumers]
        for instr in scan[Role.QUAD_LOAD]:
            self._require(instr, STRICT_WQM)
        for instr in scan[Role.SET_INACTIVE]:
            if type(filler := SetInactive(instr).inactive) is Reg:
                self._require_operand(instr, filler, STRICT_WWM)
        if scan.has_helper_lanes:
            in_wqm = scan[Role.WQM] + scan[Role.SOFT_WQM] + scan[Role.SET_INACTIVE]
            for instr in in_wqm + scan.wqm_outputs:
                self._require(instr, WQM)

    def _solve(self) -> None:
        while self._pending_instrs or self._pending_blocks:
            while self._pending_instrs:
                instr, mode = self._pending_instrs.pop()
                for op in instr.operands:
                    if type(op) is Reg and not op.flags & DEF:
                        self._require_operand(instr, op, mode)
            while self._pending_blocks:
                self._share_with_neighbours(self._pending_blocks.pop())

    def _require_operand(self, instr: Instr, use: Reg, mode: int) -> None:
        if use.flags & UNDEF and not _keeps_other_lanes(instr, use.name):
            return
        if use.name[0] == "$" and is_reserved(self._cfg.fn, use.name):
            return
        for definition in self._walks[mode].reaching(instr, use):
            self._require(definition, mode)

    def _require(self, instr: Instr, mode: int) -> None:
        """Ask for one mode. An Exact instruction refuses, so helper lanes get no result from it."""
        known = self.modes.get(instr, 0)
        if known & mode or instr in self.exact:
            return
        if mode & STRICT and instr in self._set_inactives:
            self._feeds_strict.add(instr)
            return
        self.modes[instr] = known | mode
        self._pending_instrs.append((instr, mode))
        block, position = self._definitions.place[instr]
        self._require_in_block(block, mode)
        if mode == WQM:
            self._keep_helpers_until(block, position)

    def _require_in_block(self, block: Block, mode: int) -> None:
        needs = self.blocks[block]
        needs.inside |= mode
        if not mode & (STRICT | needs.on_entry):
            needs.on_entry |= mode
            self._pending_blocks.append(block)

    def _keep_helpers_until(self, block: Block, position: int) -> None:
        needs = self.blocks[block]
        covered = block.instrs[needs.wqm_until : position]
        needs.wqm_until = max(needs.wqm_until, position)
        self.wqm_follows.update(covered)
        for instr in covered:
            if opcode(instr.opcode).is_terminator or facts.is_vector_store(instr.opcode):
                self._require(instr, WQM)
            elif any(facts.is_vector_store(each.opcode) for each in self._bundles.get(instr, ())):
                self._pending_instrs.append((instr, WQM))  # As in LLVM, only its operands.

    def _share_with_neighbours(self, block: Block) -> None:
        """All edges into a block, and all edges out of one, must agree on the mode."""
        needs = self.blocks[block]
        if needs.on_exit & WQM:
            self._keep_helpers_until(block, len(block.instrs))
        for predecessor in self._cfg.predecessors[block]:
            other = self.blocks[predecessor]
            if needs.on_entry & ~other.on_exit:
                other.on_exit |= needs.on_entry
                other.on_entry |= needs.on_entry
                self._pending_blocks.append(predecessor)
        for successor in self._cfg.successors[block]:
            other = self.blocks[successor]
            if needs.on_exit & ~other.on_entry:
                other.on_entry |= needs.on_exit
                self._pending_blocks.append(successor)

    def _add_exec_writes(self) -> None:
        """A write to EXEC steers the helper lanes, whether or not it ends its block."""
        known = {instr for instr, modes in self.modes.items() if modes & WQM}
        for instr in list(filter(facts.steers_lanes, self.wqm_follows - known)):
            self._require(instr, WQM)
        self._solve()
        self.for_exec_writes = {instr for instr, modes in self.modes.items() if modes & WQM} - known

    def _promote_set_inactives(self) -> None:
        """The selecting form runs in WWM itself, yet asks nothing of its active operand."""
        for instr in self._set_inactives:
            operands = SetInactive(instr)
            if not (
                operands.selects_by_mask and operands.fills_lanes and instr in self._feeds_strict
            ):
                if not operands.active_modifiers:
                    continue
                work_around("wqm-set-inactive-modifiers")
            self.selects.add(instr)
            self.modes[instr] = self.modes.get(instr, 0) | STRICT_WWM
            self._require_in_block(self._definitions.place[instr][0], STRICT_WWM)


def _keeps_other_lanes(instr: Instr, name: str) -> bool:
    return any(op.name == name and op.sub and not op.flags & UNDEF for op in instr.defs())
