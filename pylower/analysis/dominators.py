"""Dominator and post-dominator trees, by the iterative method of Cooper, Harvey and Kennedy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from pylower.analysis.cfg import Cfg, depth_first, reachable
from pylower.mir.model import Block

Edges = Mapping[Block, Sequence[Block]]


def immediate_dominators(postorder: Sequence[Block], predecessors: Edges) -> dict[Block, Block]:
    """Each block's immediate dominator. The root, last in `postorder`, maps to itself."""
    rank = {block: number for number, block in enumerate(postorder)}
    parent = {postorder[-1]: postorder[-1]}
    changed = True
    while changed:
        changed = False
        for block in postorder[-2::-1]:
            common = None
            for other in predecessors[block]:
                if other not in parent:
                    continue
                common = common or other
                while other is not common:
                    if rank[other] < rank[common]:
                        other = parent[other]
                    else:
                        common = parent[common]
            if common and parent.get(block) is not common:
                parent[block] = common
                changed = True
    return parent


class DominatorTree:
    """The dominators of the blocks that `root` reaches. It answers `dominates` in constant time."""

    def __init__(self, root: Block, successors: Edges, predecessors: Edges) -> None:
        self.root = root
        preorder, postorder = depth_first(root, successors)
        self.parent = immediate_dominators(postorder, predecessors)
        children: dict[Block, list[Block]] = {block: [] for block in preorder}
        for block in preorder[1:]:
            children[self.parent[block]].append(block)
        entered, left = depth_first(root, children)
        self.order = {block: number for number, block in enumerate(entered)}
        """Each block's place in a walk of the tree; a dominator comes before what it dominates."""
        self.end: dict[Block, int] = {}
        """The place that follows all that a block dominates."""
        for block in left:
            below = children[block]
            self.end[block] = self.end[below[-1]] if below else self.order[block] + 1

    def __contains__(self, block: Block) -> bool:
        return block in self.order

    def dominates(self, above: Block, below: Block) -> bool:
        """Every block dominates itself, and, as in LLVM, each block that is out of reach."""
        if below not in self.order or above not in self.order:
            return below not in self.order
        return self.order[above] <= self.order[below] < self.end[above]

    def common(self, blocks: Iterable[Block]) -> Block:
        """The nearest block that dominates all of these; those out of reach do not count."""
        within = [block for block in blocks if block in self.order]
        nearest = within[0] if within else self.root
        for block in within:
            while not self.dominates(nearest, block):
                nearest = self.parent[nearest]
        return nearest


def dominators(cfg: Cfg) -> DominatorTree:
    return DominatorTree(cfg.fn.blocks[0], cfg.successors, cfg.predecessors)


def post_dominators(cfg: Cfg) -> DominatorTree:
    """The tree's root is a made-up block that follows every exit, and every endless loop."""
    end = Block(-1)
    exits = _exits(cfg)
    forward = cfg.successors | {block: [*cfg.successors[block], end] for block in exits}
    return DominatorTree(end, cfg.predecessors | {end: exits}, forward)


def _exits(cfg: Cfg) -> list[Block]:
    """Blocks without successors, and the farthest block of each part that reaches none."""
    exits = [block for block in cfg.fn.blocks if not cfg.successors[block]]
    ending = reachable(exits, cfg.predecessors)
    for block in cfg.fn.blocks:
        if block not in ending:
            exits.append(depth_first(block, cfg.successors)[0][-1])
            ending |= reachable(exits[-1:], cfg.predecessors)
    return exits
