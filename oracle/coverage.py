"""Whether the waves ran what a pass changed, and the words for what they did not.

It needs only the two functions and the numbers of the blocks that ran, from any simulator.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import Final, NamedTuple

from oracle.changes import Changes, changed_blocks, code_of
from oracle.verdict import Judgement, Unreached, Verdict
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Function, Instr
from pylower.mir.source import source_line

_MOST_NAMED: Final = 8
_KILLS: Final = ("SI_KILL_I1_TERMINATOR", "SI_KILL_I1_PSEUDO", "SI_DEMOTE_I1")
_ONLY_CLEAR_LANES: Final = ("SI_IF", "SI_LOOP", "SI_KILL_F32_COND_IMM_TERMINATOR", *_KILLS)


class Ran(NamedTuple):
    """The numbers of one function's blocks that ran."""

    live: Set[int]
    """With a live lane on, at any point of the block."""
    entered: Set[int] = frozenset()
    """By any wave, even with no lane on."""


class Coverage:
    """A rewrite, to be asked again as more waves run. It works out the change only if it must."""

    def __init__(self, before: Function, after: Function) -> None:
        self._before, self._after = before, after

    def unreached(self, before: Ran, after: Ran) -> tuple[Unreached, ...]:
        """The changed blocks that no live lane ran; or no wave, where no live lane can enter.

        A block of the output is left out if one of the input's already stands for it.
        """
        old, new = self._missed(before, after)
        listed = set(old)
        new = [b for b in new if listed.isdisjoint(self._changes.origins.get(b.number, ()))]
        return (
            *(_named(self._before, block, False) for block in old),
            *(_named(self._after, block, True) for block in new),
        )

    def ran_some(self, before: Ran, after: Ran) -> bool:
        """False only if the functions differ, and the blocks that ran do not."""
        old, new = self._missed(before, after)
        missed = len(old) + len(new)
        return not missed or missed < len(self._changes.before) + len(self._changes.after)

    def _missed(self, before: Ran, after: Ran) -> tuple[list[Block], list[Block]]:
        if (len(before.live), len(after.live)) == (
            len(self._before.blocks),
            len(self._after.blocks),
        ):
            return [], []
        old = [block for block in self._changes.before if block.number not in before.live]
        new = [block for block in self._changes.after if block.number not in after.live]
        return (
            [b for b in old if b.number not in before.entered or b.number in self._old.with_lanes],
            [b for b in new if b.number not in after.entered or self._needs_lanes(b)],
        )

    def _needs_lanes(self, block: Block) -> bool:
        """A kill of every lane is plain to see only before it is lowered."""
        origin = self._changes.origins.get(block.number, ())
        is_emptied = any(each.number not in self._old.left_with_lanes for each in origin)
        return block.number in self._new.with_lanes and not is_emptied

    @cached_property
    def _changes(self) -> Changes:
        return changed_blocks(self._before, self._after)

    @cached_property
    def _old(self) -> _Lanes:
        return _Lanes(self._before)

    @cached_property
    def _new(self) -> _Lanes:
        return _Lanes(self._after)


class WholeCoverage(Coverage):
    """For IR, all of which is changed. A block that ends in `unreachable` is not meant to run."""

    def unreached(self, before: Ran, after: Ran) -> tuple[Unreached, ...]:
        missed = (block for block in self._before.blocks if block.number not in before.live)
        meant = (b for b in missed if b.instrs and b.instrs[-1].opcode != "unreachable")
        return tuple(_named(self._before, b, False)._replace(block=f"%{b.name}") for b in meant)

    def ran_some(self, before: Ran, after: Ran) -> bool:
        return bool(before.live)


class _Lanes:
    """Where a live lane may be on. It may anywhere, unless the code itself rules that out."""

    def __init__(self, fn: Function) -> None:
        self.with_lanes: set[int] = set()
        self.left_with_lanes: set[int] = set()
        blocks, seen = fn.by_number(), set()
        following = {a.number: b.number for a, b in zip(fn.blocks, fn.blocks[1:], strict=False)}
        pending = [(block.number, True) for block in fn.blocks[:1]]
        while pending:
            if (entry := pending.pop()) not in seen:
                seen.add(entry)
                pending += self._edges(blocks[entry[0]], entry[1], following.get(entry[0]))

    def _edges(self, block: Block, on: bool, following: int | None) -> Iterator[tuple[int, bool]]:
        """Each successor, and whether a lane may be on as a wave goes there."""
        code = code_of(block)
        # An early exit is entered once all lanes are dead, and starts by saying so.
        ever_on = on = on and not (code and _writes_exec(code[0]) and _clears_exec(code[0]))
        named: set[int] = set()
        for instr in (instr for instr in code if instr.opcode != "PHI"):
            if _clears_exec(instr):
                on = False
            elif _writes_exec(instr) and instr.opcode not in _ONLY_CLEAR_LANES:
                ever_on = on = True
            named.update(instr.targets())
            yield from ((n, on and instr.opcode != "S_CBRANCH_EXECZ") for n in instr.targets())
            if on and instr.opcode == "S_CBRANCH_EXECNZ":
                self.left_with_lanes.add(block.number)
                on = False
        if ever_on:
            self.with_lanes.add(block.number)
        if on:
            self.left_with_lanes.add(block.number)
        if not (code and opcode(code[-1].opcode).is_barrier):
            named.discard(following)
        yield from ((number, on) for number in block.successors if number not in named)


def _writes_exec(instr: Instr) -> bool:
    return instr.opcode not in _KILLS and instr.defines_exec


def _clears_exec(instr: Instr) -> bool:
    """Whether it leaves no live lane on, whatever the wave."""
    if instr.opcode in _KILLS:
        condition, killing = instr.operands[:2]
        return condition == killing
    return instr.opcode.startswith("S_MOV_B") and _writes_exec(instr) and instr.operands[1] == 0


def _named(fn: Function, block: Block, in_output: bool) -> Unreached:
    lines: defaultdict[str, list[int]] = defaultdict(list)
    for file, line in filter(None, (source_line(fn, instr) for instr in code_of(block))):
        lines[file].append(line)
    spans = {file: dict.fromkeys((min(found), max(found))) for file, found in lines.items()}
    source = ", ".join(f"{file}:{'-'.join(map(str, span))}" for file, span in spans.items())
    return Unreached(".".join(filter(None, (f"bb.{block.number}", block.name))), in_output, source)


def inconclusive(judgement: Judgement, unreached: Sequence[Unreached]) -> Judgement:
    """`judgement`, saying that these blocks were not run."""
    names = [
        f"{each.block}{' of the output' * each.in_output}{each.source and f' ({each.source})'}"
        for each in unreached[:_MOST_NAMED]
    ]
    more = f" and {len(unreached) - _MOST_NAMED} more" * (len(unreached) > _MOST_NAMED)
    detail = f"no wave ran these changed blocks: {', '.join(names)}{more}"
    return replace(judgement, verdict=Verdict.INCONCLUSIVE, detail=detail, unreached=(*unreached,))
