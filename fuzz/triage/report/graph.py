"""Lay out a CFG: blocks top to bottom as in the listing, with jumps as arcs at their sides."""

from __future__ import annotations

from collections.abc import Collection
from typing import Final, NamedTuple

from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, opcode
from pylower.mir.model import Block, Function

_WIDTH: Final = 250
_LINE: Final = 15
_GAP: Final = 24
_TRACK: Final = 12
"""Between the arcs on one side."""


class Node(NamedTuple):
    y: int
    height: int
    lines: list[str]
    visited: bool


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[str]
    """SVG path data. Nodes start at x = 0; back edges run to the left of it."""
    node_width: int
    left: int
    width: int
    height: int


def draw_graph(fn: Function, visited: Collection[int]) -> Graph:
    nodes, y = [], 2
    for block in fn.blocks:
        lines = _caption(block)
        nodes.append(Node(y, _LINE * len(lines) + 10, lines, block.number in visited))
        y += nodes[-1].height + _GAP
    place = {block.number: index for index, block in enumerate(fn.blocks)}
    pairs = [(place[block.number], place[to]) for block in fn.blocks for to in block.successors]
    edges = [_straight(nodes[a], nodes[b]) for a, b in pairs if b == a + 1]
    forward = _tracks([(a, b) for a, b in pairs if b > a + 1])
    backward = _tracks([(a, b) for a, b in pairs if b <= a])
    edges += [_arc(nodes[a], nodes[b], _WIDTH, _reach(n)) for (a, b), n in forward.items()]
    edges += [_arc(nodes[a], nodes[b], 0, -_reach(n)) for (a, b), n in backward.items()]
    left, right = (_reach(max(side.values(), default=-2)) + 6 for side in (backward, forward))
    return Graph(nodes, edges, _WIDTH, -left, left + _WIDTH + right, y - _GAP + 2)


def _caption(block: Block) -> list[str]:
    opcodes = (instr.opcode for instr in block.instrs)
    steering = [op for op in opcodes if opcode(op).is_terminator or op in CONTROL_FLOW_PSEUDOS]
    return [f"bb.{block.number}", *steering]


def _tracks(jumps: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """Shorter jumps run nearer to the blocks, and overlapping ones never share a track."""
    tracks: dict[tuple[int, int], int] = {}
    for jump in sorted(jumps, key=lambda pair: abs(pair[0] - pair[1])):
        crossed = (n for other, n in tracks.items() if _overlap(jump, other))
        tracks[jump] = max(crossed, default=-1) + 1
    return tracks


def _overlap(a: tuple[int, int], b: tuple[int, int]) -> bool:
    return min(a) <= max(b) and min(b) <= max(a)


def _reach(track: int) -> int:
    return _TRACK * (track + 2)


def _straight(source: Node, target: Node) -> str:
    return f"M{_WIDTH // 2},{source.y + source.height} V{target.y}"


def _arc(source: Node, target: Node, x: int, reach: int) -> str:
    return f"M{x},{source.y + source.height - 6} h{reach} V{target.y + 7} H{x}"
