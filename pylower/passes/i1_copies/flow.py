"""Where a wave may go while some of its lanes wait: around loops, and on the way to a join."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Final, NamedTuple

from pylower.analysis.cfg import Cfg, first_terminator, reachable
from pylower.analysis.dominators import DominatorTree, dominators, post_dominators
from pylower.analysis.outline import Outline, Regions
from pylower.mir.model import Block, Function, Instr
from pylower.passes.workarounds import work_around

_BRANCHES: Final = ("SI_IF", "SI_ELSE")
_BACK_EDGES: Final = ("SI_LOOP", "SI_WATERFALL_LOOP")


class Loop(NamedTuple):
    """A loop that lanes leave one by one."""

    body: set[Block]
    entries: list[Block]
    """The blocks outside that lead to its header."""


class Approach(NamedTuple):
    """How a wave gets from the incoming blocks of a PHI to the PHI."""

    sources: set[Block]
    """The incoming blocks that it cannot reach after another: no lane is waiting there."""
    entries: list[Block]
    """The blocks that lead into the approach from outside."""


class Flow:
    def __init__(self, fn: Function) -> None:
        self.cfg = Cfg(fn)
        self._approaches: dict[tuple[Block, ...], Approach] = {}

    @cached_property
    def dominators(self) -> DominatorTree:
        return dominators(self.cfg)

    @cached_property
    def post_dominators(self) -> DominatorTree:
        return post_dominators(self.cfg)

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.cfg, self.dominators, self.post_dominators)

    def approach(self, join: Block, incoming: list[Block]) -> Approach:
        """Find the blocks that the wave may visit while lanes wait for `join`."""
        if (key := (join, *incoming)) not in self._approaches:
            self._approaches[key] = self._approach(join, incoming)
        return self._approaches[key]

    def _approach(self, join: Block, incoming: list[Block]) -> Approach:
        outline = Outline(self.regions, [join, *self.cfg.predecessors[join]])
        within = dict.fromkeys((join, *incoming))
        parking = [block for block in incoming if block is not join and self._parks(block, join)]
        _spread(outline, within, parking)
        as_in_llvm = _approach_over(outline, within, join, incoming)
        # LLVM's search ends at each incoming block, but the wave may go on from there.
        meanwhile = _visited_meanwhile(outline, join, incoming)
        if all(block in within for block in meanwhile):
            return as_in_llvm
        whole = _approach_over(outline, within | meanwhile, join, incoming)
        if whole != as_in_llvm:
            work_around("i1-join-search-stops-early")
        return whole

    def _parks(self, block: Block, join: Block) -> bool:
        """Whether a block ends in a divergent branch all of whose lanes come to `join`."""
        is_divergent = any(i.opcode in (*_BRANCHES, "SI_LOOP") for i in _terminators(block))
        return is_divergent and self.post_dominators.dominates(join, block)

    def cycle_entries(
        self, block: Block, users: list[Block], also: Collection[Block] = ()
    ) -> list[Block] | None:
        """Whether the wave may run `block` again before it has got past all of `users`.

        If so, the result is the blocks just ahead of the smallest such cycle and of `also`.
        """
        if block not in self._on_cycles:
            return None
        region = self._smallest_cycle(block, self.post_dominators.common([block, *users]))
        if region is None:
            return None
        region.update(also)
        top = self.dominators.common(region)
        if top not in region:
            return [top]
        return [before for before in self.cfg.predecessors[top] if before not in region]

    def _smallest_cycle(self, block: Block, bound: Block) -> set[Block] | None:
        """The blocks up to the first post-dominator ahead of which `block` can be met again."""
        region, stack, limit = {block}, [], block
        while limit is not bound:
            stack.append(limit)
            limit = self.post_dominators.parent[limit]
            is_cycle = False
            while stack:
                for after in self.cfg.successors[stack.pop()]:
                    is_cycle |= after is block
                    if after not in region:
                        region.add(after)
                        if after is not limit:
                            stack.append(after)
            if is_cycle:
                return region
        return None

    @cached_property
    def _on_cycles(self) -> set[Block]:
        """The blocks that can follow themselves, by Kosaraju's method."""
        cyclic: set[Block] = set()
        order = self.cfg.reverse_postorder()
        unplaced = set(order)
        for block in order:
            stack = [block] if block in unplaced else []
            while stack:
                for before in self.cfg.predecessors[stack.pop()]:
                    if before in unplaced:
                        unplaced.remove(before)
                        cyclic.add(before)
                        stack.append(before)
            unplaced.discard(block)
        return cyclic

    def outermost_left(self, block: Block, places: Iterable[Block]) -> Loop | None:
        """The largest divergent loop that holds `block` but not all of `places`."""
        loops = self._divergent_loops.get(block)
        if not loops:
            return None
        wanted = set(places)
        left = [loop for loop in loops if not wanted <= loop.body]
        return max(left, key=lambda loop: len(loop.body), default=None)

    @cached_property
    def _divergent_loops(self) -> dict[Block, list[Loop]]:
        """The divergent loops around each block."""
        around: dict[Block, list[Loop]] = {}
        edges = self.cfg.predecessors.copy()
        for latch, header in self._divergent_back_edges():
            edges[header] = []
            body = reachable([latch, header], edges)
            edges[header] = self.cfg.predecessors[header]
            loop = Loop(body, [before for before in edges[header] if before not in body])
            for block in body:
                around.setdefault(block, []).append(loop)
        return around

    def _divergent_back_edges(self) -> Iterator[tuple[Block, Block]]:
        for latch in self.cfg.fn.blocks:
            for instr in _terminators(latch):
                for number in instr.targets() if instr.opcode in _BACK_EDGES else ():
                    if self.dominators.dominates(self.cfg.by_number[number], latch):
                        yield latch, self.cfg.by_number[number]


def _spread(outline: Outline, within: dict[Block, None], starts: list[Block]) -> None:
    """Add the blocks that follow `starts`, up to those that are already there."""
    stack = [after for block in starts for after in outline.successors(block)]
    while stack:
        block = stack.pop()
        if block not in within:
            within[block] = None
            stack += outline.successors(block)


def _visited_meanwhile(outline: Outline, join: Block, incoming: list[Block]) -> dict[Block, None]:
    """Every block between `join` and a pseudo that leaves lanes waiting for it."""
    visited = {join: None}
    leaving = [block for block in incoming if block is not join and _sends_to(block, join)]
    _spread(outline, visited, leaving)
    return visited


def _approach_over(
    outline: Outline, within: Collection[Block], join: Block, incoming: list[Block]
) -> Approach:
    sources = {join} if join in incoming else set()
    entries: dict[Block, None] = {}
    for block in within:
        predecessors = outline.predecessors(block)
        outside = [before for before in predecessors if before not in within]
        if len(outside) == len(predecessors):
            sources.add(block)
        else:
            entries.update(dict.fromkeys(outside))
    return Approach(sources, list(entries))


def _terminators(block: Block) -> list[Instr]:
    return block.instrs[first_terminator(block) :]


def _sends_to(block: Block, join: Block) -> bool:
    """Whether a block's pseudo turns lanes off until the wave gets to its successor `join`."""
    return any(
        (join.number in instr.targets()) == (instr.opcode in _BRANCHES)
        for instr in _terminators(block)
        if instr.opcode in _BRANCHES or instr.opcode in _BACK_EDGES
    )
