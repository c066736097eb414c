"""Puts a mode switch wherever an instruction cannot run in the mode that the wave is in.

A switch may go anywhere in the window since the last instruction that cared. WQM is entered as
late as possible and left as early as possible, in a gap where SCC is dead if there is one.
"""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from pylower.analysis.cfg import Cfg, first_non_phi, first_terminator
from pylower.analysis.exec_use import may_read_exec
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, KILLED, Block, Instr, Reg
from pylower.passes.scalar import copy, new_mask
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import emit, facts
from pylower.passes.wqm.divergence import Divergence
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.modes import ANY, EXACT, PLAIN, STRICT, STRICT_WQM, STRICT_WWM, WQM
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.prologue import Prologue
from pylower.passes.wqm.scc import SccRanges


def enter_wqm_for_good(cfg: Cfg, prologue: Prologue, scc_live_out: set[Block]) -> None:
    """All that a function needs if nothing in it asks for another mode."""
    fn = cfg.fn
    entry = fn.blocks[0]
    position = next(n for n, instr in enumerate(entry.instrs, 1) if instr is prologue.live_copy)
    switch = [emit.widen_exec(fn)]
    if SccRanges(entry.instrs, entry in scc_live_out).live[position]:
        work_around("wqm-entry-switch-scc")
        switch = emit.keeping_scc(fn, switch)
    entry.instrs[position:position] = switch


class Switcher:
    """Inserts the switches of a function, and records the mode of each of its instructions."""

    def __init__(
        self,
        cfg: Cfg,
        needs: Needs,
        divergence: Divergence,
        prologue: Prologue,
        scc_live_out: set[Block],
    ) -> None:
        self.cfg = cfg
        self.needs = needs
        self.divergence = divergence
        self.prologue = prologue
        self.scc_live_out = scc_live_out
        self.mode_of: dict[Instr, int] = {}
        self.ending_in_wqm: set[Block] = set()

    def run(self) -> None:
        for block in self.cfg.fn.blocks:
            _BlockSwitcher(self, block).run()


class _BlockSwitcher:
    """Walks one block. Positions refer to its instructions as they were before any switch."""

    def __init__(self, owner: Switcher, block: Block) -> None:
        self.owner = owner
        self.fn = owner.cfg.fn
        self.needs = owner.needs
        self.block = block
        self.instrs = block.instrs
        self.is_entry = block is self.fn.blocks[0]
        """Here, until lanes wait, WQM can be rebuilt from EXEC. Elsewhere it has to be saved."""
        starts_in_wqm = not self.is_entry and self.needs.blocks[block].on_entry & WQM
        self.mode = WQM if starts_in_wqm else EXACT
        self.plain_mode = self.mode
        """The mode to which leaving a strict mode returns."""
        self.saved_wqm = ""
        self.saved_plain = ""
        self.steered_until = 0
        """WQM may not be left before here, though LLVM's window may open earlier."""
        self.scc_saving_exit: int | None = None
        """Where a strict mode was last left with SCC saved around the switch."""
        self.output: list[Instr] = []
        self.done = 0
        """How many of the block's instructions are in `output`."""

    def run(self) -> None:
        if self._is_wqm_throughout():
            modes = self.needs.modes
            modes.update({load: WQM for load in self.instrs if modes.get(load) == STRICT_WQM})
        start = self._start()
        plain_window = strict_window = start
        for position in range(start, len(self.instrs) + 1):
            instr = self.instrs[position] if position < len(self.instrs) else None
            allowed = self._allowed(instr, position == start) if instr else self._allowed_at_end()
            if allowed == ANY:
                continue
            widen = bool(instr and allowed & STRICT and self._must_widen_first(instr, allowed))
            if widen or not allowed & self.mode:
                first = strict_window if (allowed | self.mode) & STRICT else plain_window
                self._switch(first, position, allowed, widen)
            if instr in self.needs.selects:
                self._name_active_lanes(instr)
            strict_window = position + 1
            if allowed == WQM and instr in self.needs.for_exec_writes:
                self.steered_until = position + 1
            elif allowed != PLAIN or instr is self.owner.prologue.live_copy:
                plain_window = position + 1
        self._advance(len(self.instrs))
        self.block.instrs = self.output
        if self.saved_wqm:
            work_around("wqm-saved-mask-unused")
        if self.mode == WQM:
            self.owner.ending_in_wqm.add(self.block)

    def _is_wqm_throughout(self) -> bool:
        """Parameter loads write whole quads anyway, so alone they get no bracket in WQM code."""
        block = self.needs.blocks[self.block]
        if self.is_entry or block.on_exit or block.inside != WQM | STRICT_WQM:
            return False
        return all(
            facts.role(instr.opcode) is Role.QUAD_LOAD
            and self.needs.modes[instr] == STRICT_WQM
            and instr not in self.needs.wqm_follows
            for instr in self.instrs
            if self.needs.modes.get(instr, 0) & STRICT
        )

    def _start(self) -> int:
        """The first position at which a switch may stand."""
        if not self.is_entry:
            return first_non_phi(self.block)
        if self.owner.prologue.initialisers:
            return len(self.owner.prologue.initialisers)
        start = first_non_phi(self.block)
        first = self.instrs[start : start + 1]
        copies_exec = (
            first and first[0].opcode == "COPY" and any(map(facts.is_exec, first[0].uses()[:1]))
        )
        return start + 1 if copies_exec else start

    def _allowed(self, instr: Instr, is_first: bool) -> int:
        """The modes in which an instruction may run."""
        terminator = opcode(instr.opcode).is_terminator
        if not terminator and not may_read_exec(self.fn, instr):
            if not facts.steers_lanes(instr):
                return ANY
            if self.mode & STRICT:
                work_around("wqm-exec-move-in-bracket")
        if self.plain_mode == EXACT and instr in self.needs.for_exec_writes:
            work_around("wqm-exec-move-in-bracket")
        block = self.needs.blocks[self.block]
        if instr in self.needs.exact:
            return EXACT
        if terminator and block.on_exit == EXACT and opcode(instr.opcode).is_branch:
            return EXACT
        modes = self.needs.modes.get(instr, 0)
        if modes & STRICT and self._may_be_strict(instr):
            return STRICT_WWM if modes & STRICT_WWM else STRICT_WQM
        opens_shader = is_first and self.is_entry and not self.owner.prologue.initialisers
        return WQM if modes & WQM or (opens_shader and block.on_entry & WQM) else PLAIN

    def _may_be_strict(self, instr: Instr) -> bool:
        """A strict bracket cannot hold a terminator or another write to EXEC."""
        steers = opcode(instr.opcode).is_terminator or facts.steers_lanes(instr)
        if steers and not opcode(instr.opcode).is_terminator:
            work_around("wqm-strict-saveexec")
            return False
        if instr in self.needs.wqm_follows:
            return not steers and not facts.is_vector_store(instr.opcode)
        if steers:
            work_around("wqm-strict-terminator")
        return not steers

    def _allowed_at_end(self) -> int:
        on_exit = self.needs.blocks[self.block].on_exit
        return WQM if on_exit & WQM else on_exit or PLAIN

    def _must_widen_first(self, instr: Instr, strict: int) -> bool:
        """Whether strict code would miss helper lanes if its bracket opened in Exact mode."""
        if self.plain_mode == WQM or not self.needs.modes.get(instr, 0) & WQM:
            return False
        if facts.role(instr.opcode) is Role.SET_INACTIVE:
            work_around("wqm-set-inactive-from-exact")
            return True
        if strict == STRICT_WQM and self.owner.divergence.lanes_may_wait(instr):
            work_around("wqm-strict-wqm-from-exact")
            return True
        return False

    def _switch(self, first: int, last: int, allowed: int, widen: bool) -> None:
        """Reach one of the `allowed` modes somewhere from `first` to `last`."""
        opens_in_bracket = first < self.done == self.scc_saving_exit
        first = max(first, self.done)
        widen = widen or (allowed == WQM and self.plain_mode == EXACT)
        narrow = allowed == EXACT and self.plain_mode == WQM
        returns = last < len(self.instrs) and self.instrs[last] in self.needs.wqm_follows
        late = allowed == WQM
        if (widen or (narrow and returns)) and self._needs_a_lane(first, last):
            late = narrow  # Exact code may run with no lane on, so keep such instructions out.
        clobbers = bool(narrow or allowed & STRICT or (widen and self.is_entry))
        position, keep_scc = self._place(first, last, late, allowed, clobbers)
        if position < self.steered_until:
            work_around("wqm-exec-move-in-bracket")
            position, keep_scc = self._place(self.steered_until, last, late, allowed, clobbers)
        if allowed & STRICT and self.is_entry and first == self.owner.prologue.open_until:
            work_around("wqm-strict-ahead-of-init-exec")
        if widen and keep_scc and self._scc_gap_precedes_live_copy(first, position):
            work_around("wqm-late-init-exec")
        if allowed & STRICT and not self.mode & STRICT:
            self._check_exec_move_ahead(first, last, late, allowed)
        if opens_in_bracket and position == first:
            work_around("wqm-switch-inside-bracket")
        if self.mode & STRICT and keep_scc:
            self.scc_saving_exit = position
        self._advance(position)
        switch = self._leave_strict() if self.mode & STRICT else []
        if widen:
            switch.append(self._widen())
        if narrow:
            if self._terminators < len(self.instrs):
                self._past_debug(position, last)  # LLVM asks if that place is behind a terminator.
            switch.append(self._narrow(returns and not self._can_rebuild_wqm(last)))
            if not keep_scc and (position == len(self.instrs) or position > self._terminators):
                emit.as_terminator(switch[-1])
        if allowed & STRICT:
            switch.append(self._enter_strict(allowed))
        self.output += emit.keeping_scc(self.fn, switch) if keep_scc else switch

    def _check_exec_move_ahead(self, first: int, last: int, late: bool, allowed: int) -> None:
        """LLVM's window for a bracket reaches back over moves to EXEC, which do not read it."""
        start = first
        while start > max(self.done, self._start()):
            if may_read_exec(self.fn, self.instrs[start - 1]):
                break
            start -= 1
        if start < first and self._place(start, last, late, allowed, clobbers=True)[0] < first:
            work_around("wqm-exec-move-in-bracket")

    def _scc_gap_precedes_live_copy(self, first: int, position: int) -> bool:
        """To spare SCC, LLVM enters WQM ahead of its definition, even if the live mask follows."""
        if not first or self.instrs[first - 1] is not self.owner.prologue.live_copy:
            return False
        return self._scc.latest_gap(self._start(), position) < first

    def _needs_a_lane(self, first: int, last: int) -> bool:
        return any(facts.needs_a_lane(instr.opcode) for instr in self.instrs[first:last])

    def _place(
        self, first: int, last: int, late: bool, allowed: int, clobbers: bool
    ) -> tuple[int, bool]:
        """Where a switch goes, and whether SCC must be saved around it."""
        # In the entry block LLVM shuns SCC on any way to a mode that may be WQM.
        if not clobbers and not (self.is_entry and allowed & WQM):
            return (last if late else first), False
        scc = self._scc
        if self.mode & STRICT and allowed == EXACT:
            if not scc.live[last if late else first]:
                return (last if late else first), False
            work_around("wqm-strict-to-exact-scc")
        first = self._past_debug(first, last)
        if late:
            position = scc.latest_gap(first, last)
        else:
            position = self._past_debug(scc.earliest_gap(first, last), last)
        if not late and scc.outlives_block(position) and not self._scc_ends_in_next_block():
            work_around("wqm-scc-live-out-crash")
        found = position
        while position < last and self.instrs[position].defines_exec:
            position += 1
        if position == found:
            return position, scc.live[position]
        if clobbers and scc.live[position]:
            work_around("wqm-switch-past-exec-def-scc")
            return position, True
        return position, False

    def _past_debug(self, start: int, last: int) -> int:
        position = start
        while position < last and opcode(self.instrs[position].opcode).is_debug:
            position += 1
        if position > start + 1 or start < position == len(self.instrs):
            work_around("wqm-debug-instrs-crash")
        return position

    def _scc_ends_in_next_block(self) -> bool:
        """LLVM can only follow a live range that ends at an instruction with another behind it."""
        cfg = self.owner.cfg
        if len(self.block.successors) != 1:
            return False
        (successor,) = cfg.successors[self.block]
        if cfg.predecessors[successor] != [self.block] or successor in self.owner.scc_live_out:
            return False
        if (self.block, successor) not in pairwise(self.fn.blocks):
            return False
        scc = SccRanges(successor.instrs, live_out=False)
        return not scc.live[scc.earliest_gap(0, len(successor.instrs))]

    @cached_property
    def _scc(self) -> SccRanges:
        return SccRanges(self.instrs, self.block in self.owner.scc_live_out)

    @cached_property
    def _terminators(self) -> int:
        return first_terminator(self.block)

    def _advance(self, position: int) -> None:
        passed = self.instrs[self.done : position]
        self.owner.mode_of.update(dict.fromkeys(passed, self.mode))
        self.output += passed
        self.done = position

    def _widen(self) -> Instr:
        saved, self.saved_wqm = self.saved_wqm, ""
        self.mode = self.plain_mode = WQM
        return copy(self.fn.target.exec, Reg(saved)) if saved else emit.widen_exec(self.fn)

    def _can_rebuild_wqm(self, position: int) -> bool:
        """S_WQM would also switch on the lanes of a quad that wait for EXEC to be restored."""
        if self.is_entry and position > self._first_steering:
            work_around("wqm-rebuilt-while-lanes-wait")
            return False
        return self.is_entry

    @cached_property
    def _first_steering(self) -> int:
        places = range(self._start(), len(self.instrs))
        return next((at for at in places if facts.steers_lanes(self.instrs[at])), len(self.instrs))

    def _narrow(self, saves: bool) -> Instr:
        live_mask = self.owner.prologue.live_mask
        self.mode = self.plain_mode = EXACT
        if not saves:
            return emit.narrow_exec(self.fn, live_mask)
        self.saved_wqm = new_mask(self.fn)
        opcode = self.fn.target.mask_opcode("S_AND_SAVEEXEC")
        return emit.save_exec(opcode, Reg(self.saved_wqm, DEF), Reg(live_mask))

    def _enter_strict(self, mode: int) -> Instr:
        self.mode = mode
        self.saved_plain = new_mask(self.fn)
        opcode = "ENTER_STRICT_WWM" if mode == STRICT_WWM else "ENTER_STRICT_WQM"
        return emit.save_exec(opcode, Reg(self.saved_plain, DEF), -1)

    def _leave_strict(self) -> list[Instr]:
        opcode = "EXIT_STRICT_WWM" if self.mode == STRICT_WWM else "EXIT_STRICT_WQM"
        self.mode = self.plain_mode
        return [Instr(opcode, [Reg(self.fn.target.exec, DEF), Reg(self.saved_plain)])]

    def _name_active_lanes(self, set_inactive: Instr) -> None:
        """Inside the bracket, only the saved EXEC still tells which lanes were active."""
        wave64 = self.fn.target.wave_size == 64
        self.fn.classes[self.saved_plain] = "sreg_64_xexec" if wave64 else "sreg_32_xm0_xexec"
        mask = opcode(set_inactive.opcode).index["src2"]
        flags = set_inactive.reg(mask).with_flags(remove=KILLED).flags
        set_inactive.operands[mask] = Reg(self.saved_plain, flags)
