"""The control-flow graph of a function: its edges, its orders, and edits that keep it whole."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final, TypeVar

from pylower.analysis.liveness import live_ins_of
from pylower.analysis.places import index_near
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Function, Instr, Label

Node = TypeVar("Node")

CERTAIN: Final = 1 << 31
"""The weight of a block's only edge."""


def first_terminator(block: Block) -> int:
    """Index of the block's first terminator, or its length if it has none."""
    first = position = len(block.instrs)
    for instr in reversed(block.instrs):
        position -= 1
        if opcode(instr.opcode).is_terminator:
            first = position
        elif not opcode(instr.opcode).is_debug:
            break
    return first


def phis(block: Block) -> Iterator[Instr]:
    for instr in block.instrs:
        if instr.opcode != "PHI":
            return
        yield instr


def first_non_phi(block: Block) -> int:
    if not block.instrs or block.instrs[0].opcode != "PHI":
        return 0
    return bisect_left(block.instrs, True, key=lambda instr: instr.opcode != "PHI")


def can_fall_through(block: Block) -> bool:
    """Whether control may run off the block's end."""
    return not any(
        opcode(instr.opcode).is_barrier for instr in block.instrs[first_terminator(block) :]
    )


def depth_first(root: Node, edges: Mapping[Node, Sequence[Node]]) -> tuple[list[Node], list[Node]]:
    """The nodes that `root` reaches, in preorder and in postorder; first edges go first."""
    preorder, postorder, seen = [root], [], {root}
    stack = [(root, iter(edges[root]))]
    while stack:
        node, rest = stack[-1]
        for following in rest:
            if following not in seen:
                seen.add(following)
                preorder.append(following)
                stack.append((following, iter(edges[following])))
                break
        else:
            postorder.append(node)
            stack.pop()
    return preorder, postorder


def reachable(starts: Iterable[Node], edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    """`starts` and every node that they lead to."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for following in edges[stack.pop()]:
            if following not in seen:
                seen.add(following)
                stack.append(following)
    return seen


class Cfg:
    """A function's edges in both directions. It stays true while only its own methods edit them.

    Predecessors are in layout order, which is the order that llc has after reading MIR.
    """

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.by_number = fn.by_number()
        self.successors: dict[Block, list[Block]] = {}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in fn.blocks}
        for block in fn.blocks:
            self.successors[block] = [self.by_number[number] for number in block.successors]
            for successor in self.successors[block]:
                self.predecessors[successor].append(block)
        self._next_number = max(self.by_number, default=-1) + 1
        self._last_place = 0

    def reverse_postorder(self) -> list[Block]:
        """The blocks that the entry reaches, each before its successors but for back edges."""
        if not self.fn.blocks:
            return []
        return depth_first(self.fn.blocks[0], self.successors)[1][::-1]

    def split_block(self, block: Block, position: int) -> Block:
        """Move the instructions from `position` on to a new block that `block` falls into.

        The new block gets the old one's successors, and its live-ins as llc computes them.
        """
        tail = Block(self._next_number, block.instrs[position:], block.successors, block.weights)
        self._next_number += 1
        del block.instrs[position:]
        block.successors, block.weights = [tail.number], {tail.number: CERTAIN}
        self.fn.blocks.insert(self._place(block) + 1, tail)
        self.by_number[tail.number] = tail
        self.successors[tail], self.successors[block] = self.successors[block], [tail]
        self.predecessors[tail] = [block]
        for successor in self.successors[tail]:
            self.predecessors[successor].remove(block)
            self.predecessors[successor].append(tail)
            _relabel(phis(successor), block, tail)
        tail.live_ins = live_ins_of(self.fn, tail.instrs, self.successors[tail])
        return tail

    def bypass_block(self, block: Block) -> None:
        """Delete a block that does nothing but lead to its one successor, which has no PHIs."""
        (successor,) = self.successors[block]
        layout = self.fn.blocks
        place = self._place(block)
        del layout[place], self.by_number[block.number], self.successors[block]
        self.predecessors[successor].remove(block)
        for predecessor in self.predecessors.pop(block):
            self._redirect(predecessor, block, successor)
            fell_in = predecessor is layout[place - 1] and can_fall_through(predecessor)
            if fell_in and layout[place : place + 1] != [successor]:
                predecessor.instrs.append(Instr("S_BRANCH", [Label(successor.number)]))

    def _place(self, block: Block) -> int:
        self._last_place = index_near(self.fn.blocks, block, self._last_place)
        return self._last_place

    def _redirect(self, block: Block, old: Block, new: Block) -> None:
        """Make the edge from `block` to `old` lead to `new`."""
        _relabel(block.instrs[first_terminator(block) :], old, new)
        edges = self.successors[block]
        weight = block.weights.pop(old.number, None)
        if new in edges:
            edges.remove(old)
        else:
            edges[edges.index(old)] = new
            self.predecessors[new].append(block)
        if weight is not None:
            block.weights[new.number] = min(block.weights.get(new.number, 0) + weight, CERTAIN)
        block.successors = [successor.number for successor in edges]


def _relabel(instrs: Iterable[Instr], old: Block, new: Block) -> None:
    for instr in instrs:
        for position, op in enumerate(instr.operands):
            if type(op) is Label and op.block == old.number:
                instr.operands[position] = Label(new.number)
