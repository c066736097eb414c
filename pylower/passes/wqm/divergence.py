"""What control flow may have done to EXEC at an instruction. Every answer errs on the safe side."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.analysis.exec_use import EXEC_NAMES
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Instr, Operand, Reg
from pylower.passes.wqm import facts, masks
from pylower.passes.wqm.modes import STRICT
from pylower.passes.wqm.needs import Needs

_LOST: Final = frozenset({""})
"""Stands for waiting lanes whose mask we cannot name. They never come back."""
_MAX_NESTING: Final = 64


class Divergence:
    """Answers on demand, about the instructions that the function has when this is made."""

    def __init__(self, cfg: Cfg, needs: Needs) -> None:
        self._cfg = cfg
        self._needs = needs
        self._code = {block: block.instrs.copy() for block in cfg.fn.blocks}

    def lanes_may_wait(self, instr: Instr) -> bool:
        """Whether some live lane may be off here, waiting at a join."""
        return instr in self._divergent

    def may_name_waiting_lanes(self, kill: Instr) -> bool:
        """Whether a kill's condition may have the bit of a waiting lane set."""
        return kill not in self._conditions_within_exec and self.lanes_may_wait(kill)

    @cached_property
    def _divergent(self) -> set[Instr]:
        """Follows the set of registers that hold waiting lanes through the function."""
        order = self._cfg.reverse_postorder()
        waiting: dict[Block, frozenset[str]] = dict.fromkeys(order, frozenset())
        divergent: set[Instr] = set()
        stale = set(order)
        while stale:
            for block in order:
                if block not in stale:
                    continue
                stale.remove(block)
                after = _follow_waiting_lanes(self._code[block], waiting[block], divergent)
                for successor in self._cfg.successors[block]:
                    joined = _joined(waiting[successor], after)
                    if joined != waiting[successor]:
                        waiting[successor] = joined
                        stale.add(successor)
        return divergent

    @cached_property
    def _conditions_within_exec(self) -> set[Instr]:
        """The kills whose condition was computed under the EXEC that they run with."""
        found: set[Instr] = set()
        at_exit: dict[Block, set[str]] = {}
        for block in self._cfg.reverse_postorder():
            predecessors = self._cfg.predecessors[block]
            chained = len(predecessors) == 1 and len(predecessors[0].successors) == 1
            within = at_exit.pop(predecessors[0], set()) if chained else set()
            for instr in self._code[block]:
                if facts.role(instr.opcode) is facts.Role.KILL:
                    if instr.operands and _is_among(instr.operands[0], within):
                        found.add(instr)
                else:
                    self._follow_masks_within_exec(instr, within)
            at_exit[block] = within
        return found

    def _follow_masks_within_exec(self, instr: Instr, within: set[str]) -> None:
        if facts.steers_lanes(instr):
            within.clear()
            return
        strict = self._needs.modes.get(instr, 0) & STRICT
        bounded = not strict and masks.stays_within(instr, lambda op: _is_among(op, within))
        for op in instr.defs():
            if bounded and op.is_virtual and not op.sub:
                within.add(op.name)
            else:
                within.discard(op.name)


def _is_among(op: Operand, names: set[str]) -> bool:
    return type(op) is Reg and (op.name in names or op.name in EXEC_NAMES)


def _joined(a: frozenset[str], b: frozenset[str]) -> frozenset[str]:
    both = a | b
    return _LOST if both >= _LOST or len(both) > _MAX_NESTING else both


def _follow_waiting_lanes(
    instrs: list[Instr], waiting: frozenset[str], divergent: set[Instr]
) -> frozenset[str]:
    """Run through a block, and add to `divergent` each instruction at which lanes wait."""
    saved = ""  # The register that the next move to EXEC leaves the other lanes in.
    taken: frozenset[str] | None = None  # If XOR has taken lanes out of it, what must be moved.
    for instr in instrs:
        if waiting:
            divergent.add(instr)
        kind = masks.operation(instr.opcode)
        names = [op.name for op in masks.sources(instr) if type(op) is Reg] if kind else []
        names = list(dict.fromkeys(names))  # `EXEC = m | m` is no restore.
        others = frozenset(names) - EXEC_NAMES
        if facts.steers_lanes(instr):
            if kind == "MOV":
                saved = saved if taken in (None, others) else ""
                waiting, saved = waiting | {saved}, ""
            elif len(names) != 2 or len(others) != 1:
                waiting |= _LOST
            elif kind == "OR":
                waiting, saved = waiting - others, ""
            elif kind != "AND" and not opcode(instr.opcode).is_saveexec and names[0] not in others:
                waiting |= others
            else:
                waiting |= _LOST
        elif kind in ("MOV", "XOR") and names:
            result = instr.reg(0).name
            if saved in names or (kind == "MOV" and not others):
                taken = _taken_out(kind, frozenset(names) - {saved}, taken)
                saved = result
            elif kind == "MOV" and others <= waiting:
                waiting = waiting - others | {result}
    return waiting


def _taken_out(
    kind: str, others: frozenset[str], before: frozenset[str] | None
) -> frozenset[str] | None:
    """What a copy of EXEC lacks after a move or an XOR with `others`; `_LOST` if unknown."""
    if kind == "MOV":
        return None if others else before
    return others if others and before is None else _LOST
