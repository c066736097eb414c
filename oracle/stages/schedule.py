"""The order in which blocks are served, so that waves that part ways soon run together again.

The order only affects speed: every wave follows its own branches.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pylower.mir.model import Function

_Edges = Mapping[int, Sequence[int]]


def _postorder(entry: int, successors: _Edges) -> list[int]:
    order, seen, stack = [], {entry}, [(entry, iter(successors[entry]))]
    while stack:
        block, rest = stack[-1]
        for successor in rest:
            if successor not in seen and successor in successors:
                seen.add(successor)
                stack.append((successor, iter(successors[successor])))
                break
        else:
            order.append(block)
            stack.pop()
    return order


def _loop_depths(postorder: list[int], successors: _Edges) -> dict[int, int]:
    """Empty if there is no loop."""
    rank = {block: index for index, block in enumerate(postorder)}
    predecessors: dict[int, list[int]] = defaultdict(list)
    latches: dict[int, list[int]] = defaultdict(list)
    for block in postorder:
        for successor in successors[block]:
            predecessors[successor].append(block)
            if rank.get(successor, -1) >= rank[block]:
                latches[successor].append(block)
    if not latches:
        return {}
    around: dict[int, int] = {}
    folded: dict[int, int] = {}  # A loop that has been walked counts as its header from then on.
    for header in postorder:
        todo = latches.get(header)
        while todo:
            block = todo.pop()
            while block in folded:
                folded[block] = folded.get(folded[block], folded[block])
                block = folded[block]
            if rank[block] < rank[header]:
                around[block] = folded[block] = header
                todo += predecessors[block]
    depths: dict[int, int] = defaultdict(int)
    for block in reversed(postorder):
        depths[block] = depths[around.get(block, -1)] + (block in latches)
    return depths


def order(fn: Function) -> list[int]:
    """All block numbers: in reverse postorder, with each loop before what follows it."""
    return _order(tuple([(block.number, tuple(block.successors)) for block in fn.blocks]))


@lru_cache(maxsize=256)
def _order(graph: tuple[tuple[int, tuple[int, ...]], ...]) -> list[int]:
    """An output mostly has its input's graph."""
    entry, successors = graph[0][0], dict(graph)
    postorder = _postorder(entry, successors)
    if depths := _loop_depths(postorder, successors):
        exits_first = {b: sorted(s, key=depths.__getitem__) for b, s in successors.items()}
        postorder = _postorder(entry, exits_first)
    reached = set(postorder)
    return [*reversed(postorder), *(block for block in successors if block not in reached)]
