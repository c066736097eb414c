"""The CFG in outline, so that a search need not walk through the regions that it has no stake in.

A region is a part of the graph that is entered only at its head and left only through its tail.
An outline shows it as one edge from head to tail, unless it holds a block that was asked to be
kept. A search around an `if` then costs the same however much is nested inside.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable

from pylower.analysis.cfg import Cfg
from pylower.analysis.dominators import DominatorTree
from pylower.mir.model import Block


class Regions:
    """Each block that branches, paired with its nearest post-dominator, if they bound a region."""

    def __init__(self, cfg: Cfg, dominators: DominatorTree, post_dominators: DominatorTree) -> None:
        self.cfg = cfg
        self.dominators = dominators
        self.below_entry = dominators.order.keys() - {dominators.root}
        """The blocks that the entry reaches, other than itself."""
        self.tail_of: dict[Block, Block] = {}
        self.head_of: dict[Block, Block] = {}
        for head in reversed(dominators.order):  # Inner regions first.
            tail = post_dominators.parent[head]
            is_pair = len(cfg.successors[head]) > 1 and dominators.parent.get(tail) is head
            if is_pair and tail is not head and self._is_closed(head, tail):
                self.tail_of[head], self.head_of[tail] = tail, head

    def _is_closed(self, head: Block, tail: Block) -> bool:
        """Whether no edge leads back to the head, or in from outside."""
        inside, stack = {tail}, list(self.cfg.successors[head])
        while stack:
            block = stack.pop()
            if block is head:
                return False
            if block not in inside:
                inside.add(block)
                inner_tail = self.tail_of.get(block)
                stack += [inner_tail] if inner_tail else self.cfg.successors[block]
        return all(
            before is head or (before in inside and before is not tail)
            for block in inside
            if block not in self.head_of
            for before in self.cfg.predecessors[block]
        )


class Outline:
    """The edges of the CFG, with each region that holds no kept block drawn as one edge."""

    def __init__(self, regions: Regions, kept: Iterable[Block] = ()) -> None:
        self._regions = regions
        self._kept: list[int] = []  # Places in the walk of the dominator tree, in order.
        for block in kept:
            self.keep(block)

    def keep(self, block: Block) -> None:
        """Show a block with its own successors, and each region around it in full."""
        if (place := self._regions.dominators.order.get(block)) is not None:
            insort(self._kept, place)

    def successors(self, block: Block) -> list[Block]:
        tail = self._regions.tail_of.get(block)
        return [tail] if tail and self._hides(block, tail) else self._regions.cfg.successors[block]

    def predecessors(self, block: Block) -> list[Block]:
        head = self._regions.head_of.get(block)
        if head and self._hides(head, block):
            return [head]
        return self._regions.cfg.predecessors[block]

    def _hides(self, head: Block, tail: Block) -> bool:
        """A region is what its head dominates and its tail does not.

        In the walk of the dominator tree, it lies on both sides of what the tail dominates.
        """
        kept, start, end = self._kept, self._regions.dominators.order, self._regions.dominators.end
        if bisect_left(kept, start[head]) < bisect_left(kept, start[tail]):
            return False
        return bisect_left(kept, end[tail]) == bisect_left(kept, end[head])
