"""Collapses `x op (x op y)` to `x op y`, for AND and OR, near a lowered pseudo."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple

from pylower.analysis.defuse import DefUse, clear_kill
from pylower.analysis.liveness import is_scc_live, writes
from pylower.isa.registers import overlap
from pylower.mir.model import DEAD, KILLED, UNDEF, Block, Function, Instr, Operand, Reg
from pylower.passes.workarounds import work_around

_IDEMPOTENT: Final = frozenset({"S_AND_B32", "S_AND_B64", "S_OR_B32", "S_OR_B64"})


class _Term(NamedTuple):
    """A value that goes into an AND or OR, with the instruction that reads it."""

    operand: Operand
    reader: Instr
    is_undef: bool = False
    """Whether an `undef` flag lies on the value's way, so that any other may arrive instead."""

    def is_like(self, other: _Term) -> bool:
        a, b = self.operand, other.operand
        return type(a) is Reg and type(b) is Reg and (a.name, a.sub) == (b.name, b.sub)


def changes_exec(instr: Instr) -> bool:
    """Whether EXEC may differ after it. A copy changes only its result, whatever else it lists."""
    if instr.opcode == "COPY":
        return overlap(instr.reg(0).name, "$exec")
    return instr.opcode == "SI_CALL" or writes(instr, "$exec")


class Combiner:
    def __init__(self, fn: Function, index: DefUse) -> None:
        self._fn, self._index = fn, index
        self._settled: set[Block] = set()
        """The blocks whose last sweep found no repeated operand beyond the new code."""

    def sweep(self, block: Block, start: int, old: Instr | None = None) -> None:
        """Combine from `start` to the end of the block. The code from `old` on is not new."""
        index = self._index
        end = index.position(old) if old and index.block_of[old] is block else len(block.instrs)
        new = block.instrs[start:end]
        is_settled = block in self._settled and not self._feeds_others(new)
        rest = [] if is_settled else block.instrs[end:]
        self._combine_each(block, new)
        if self._combine_each(block, rest):
            self._settled.discard(block)
        else:
            self._settled.add(block)

    def _feeds_others(self, code: list[Instr]) -> bool:
        users = (user for i in code for reg in i.defs() for user in self._index.uses(reg.name))
        return any(user.opcode in _IDEMPOTENT and user not in code for user in users)

    def _combine_each(self, block: Block, code: list[Instr]) -> int:
        """Returns how many had a repeated operand, whether or not it could go."""
        return sum(
            _combine(self._fn, self._index, block, outer)
            for outer in code
            if outer.opcode in _IDEMPOTENT and len(outer.explicit()) == 3
        )


def _combine(fn: Function, index: DefUse, block: Block, outer: Instr) -> bool:
    left, right = _terms(fn, index, outer, 1), _terms(fn, index, outer, 2)
    if len(left) + len(right) != 3:
        return False
    nested, (kept,), pair = (2, left, right) if len(left) == 1 else (1, right, left)
    choice = _choose(kept, pair)
    if choice is None:
        return False
    survivor, dropped, twin = choice
    inner = survivor.reader
    first = min(index.position(inner), index.position(kept.reader))
    end = index.position(outer)
    if any(map(changes_exec, block.instrs[first:end])):
        return True
    if not _is_sound(index, outer, survivor, dropped, twin):
        return True
    if nested == 1:
        _note_wrong_choice(kept, pair)
    replaced = outer.reg(nested).name
    sources = [outer.operands[3 - nested], survivor.operand]
    index.set_operands(outer, [outer.operands[0], *sources, *outer.operands[3:]])
    if not index.uses(replaced) and not _sets_live_scc(index, inner):
        index.erase(inner)
        end -= 1
    _extend_life(block.instrs[first:end], survivor.operand)
    return True


def _terms(fn: Function, index: DefUse, outer: Instr, position: int) -> list[_Term]:
    """What an operand stands for, seen through a copy or a like operation in the same block.

    Of what that instruction reads, only virtual registers and EXEC count.
    """
    op = outer.operands[position]
    if type(op) is not Reg or not op.is_virtual:
        return [_Term(op, outer, type(op) is Reg and bool(op.flags & UNDEF))]
    source = index.unique_def(op.name)
    if not source or index.block_of[source] is not index.block_of[outer]:
        return []
    if source.opcode != outer.opcode and not _is_full_copy(source):
        return []
    return [
        _Term(read, source, bool((read.flags | op.flags) & UNDEF))
        for read in source.uses()
        if not read.is_implicit and (read.is_virtual or read.name == fn.target.exec)
    ]


def _is_full_copy(instr: Instr) -> bool:
    return instr.opcode == "COPY" and not instr.reg(0).sub and not instr.reg(1).sub


def _choose(kept: _Term, pair: list[_Term]) -> tuple[_Term, _Term, _Term] | None:
    """The inner term that must stay, the one that may go, and the twin that makes that so."""
    a, b = pair
    if a.is_like(kept):
        return b, a, kept
    if b.is_like(kept):
        return a, b, kept
    return (a, b, a) if a.is_like(b) else None


def _is_sound(index: DefUse, outer: Instr, survivor: _Term, dropped: _Term, twin: _Term) -> bool:
    """Whether the twins hold one value, and the survivor still holds its own at `outer`."""
    block, place = index.block_of[outer], index.position
    inner_at, twin_at, outer_at = place(survivor.reader), place(twin.reader), place(outer)
    if inner_at >= outer_at or twin_at > outer_at:
        work_around("lcf-combine-later-def")
        return False
    low, high = sorted((inner_at, twin_at))
    if _is_written(block.instrs[inner_at:outer_at], survivor.operand) or _is_written(
        block.instrs[low:high], twin.operand
    ):
        work_around("lcf-combine-redefined-operand")
        return False
    if twin.is_undef and not dropped.is_undef:
        work_around("lcf-combine-undef-twin")
        return False
    return True


def _is_written(instrs: Sequence[Instr], op: Operand) -> bool:
    return type(op) is Reg and op.is_virtual and any(writes(instr, op.name) for instr in instrs)


def _note_wrong_choice(kept: _Term, pair: list[_Term]) -> None:
    """Where the nested operation is the first operand, LLVM may keep a twin and lose the rest."""
    a, b = pair
    if not a.is_like(kept):
        work_around("lcf-combine-dup-operand" if a.is_like(b) else "lcf-combine-keeps-twin")


def _sets_live_scc(index: DefUse, inner: Instr) -> bool:
    if any(op.name == "$scc" and op.flags & DEAD for op in inner.defs()):
        return False
    # The outer operation sets SCC again, so the block's successors do not matter.
    if is_scc_live(index.block_of[inner], index.position(inner) + 1, ()):
        work_around("lcf-combine-live-scc")
        return True
    return False


def _extend_life(instrs: Sequence[Instr], op: Operand) -> None:
    """Let `op` live through `instrs`."""
    assert type(op) is Reg
    for instr in instrs:
        if any(use.name == op.name and use.flags & KILLED for use in instr.uses()):
            work_around("lcf-combine-stale-kill")
            clear_kill(instr, op.name)
