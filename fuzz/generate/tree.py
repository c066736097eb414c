"""Control flow as a hypothesis strategy, which the MIR and IR generators share.

    body   ::= code (region code)*
    region ::= IF body | IF_ELSE body body | LOOP body | JUMP | RETURN
             | SWITCH body body+ | GRAPH body body+ | CALL body

A generator turns any tree into a valid function. Hypothesis shrinks a tree by dropping a region,
by putting an inner region in its place, and by lowering seeds.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import Final, NamedTuple

from hypothesis import strategies as st


class Shape(Enum):
    IF = auto()
    IF_ELSE = auto()
    LOOP = auto()
    JUMP = auto()
    """Perhaps leaves an enclosing region, as `break` and `continue` do."""
    RETURN = auto()
    """Perhaps leaves the function."""
    SWITCH = auto()
    GRAPH = auto()
    """Any edges between its bodies, so the flow may be unstructured or irreducible."""
    CALL = auto()
    """Its body is a function of its own."""


_BODIES: Final = {
    Shape.IF: 1,
    Shape.IF_ELSE: 2,
    Shape.LOOP: 1,
    Shape.JUMP: 0,
    Shape.RETURN: 0,
    Shape.CALL: 1,
}
"""The other shapes have two to four, which lie two levels deeper so that trees stay small."""


class Code(NamedTuple):
    """Straight-line code."""

    seed: int

    def statements(self, mean: float) -> int:
        """How many there are. Small seeds give few."""
        return int(self.seed % 256 / 128 * mean + 0.5)


class Region(NamedTuple):
    shape: Shape
    seed: int
    """Decides its conditions, whether it is divergent, and the values that leave it."""
    bodies: tuple[Body, ...]


Body = tuple[Code | Region, ...]


class Tree(NamedTuple):
    seed: int
    """Decides what concerns the whole function."""
    body: Body

    @property
    def blocks(self) -> int:
        return sum(isinstance(node, Code) for node in nodes(self.body))


class Grammar(NamedTuple):
    shapes: tuple[Shape, ...]
    """The simplest first. One that is listed twice is twice as likely."""
    widths: tuple[int, ...]
    """The most regions in a body, at each depth."""
    fewest: int = 0
    """The fewest regions in the outermost body."""


SEEDS: Final = st.integers(0, 2**32 - 1)


@cache
def trees(grammar: Grammar) -> st.SearchStrategy[Tree]:
    return _trees(bodies(grammar, 0))


@st.composite
def _trees(draw: st.DrawFn, body: st.SearchStrategy[Body]) -> Tree:
    return Tree(draw(SEEDS), draw(body))


@cache
def bodies(grammar: Grammar, depth: int) -> st.SearchStrategy[Body]:
    shapes = [shape for shape in grammar.shapes if depth or shape is not Shape.JUMP]
    if depth >= len(grammar.widths) or not shapes:
        return _bodies(None)
    several = st.lists(bodies(grammar, depth + 2), min_size=2, max_size=4)
    regions = _regions(st.sampled_from(shapes), bodies(grammar, depth + 1), several)
    fewest = 0 if depth else grammar.fewest
    return _bodies(st.lists(regions, min_size=fewest, max_size=grammar.widths[depth]))


@st.composite
def _bodies(draw: st.DrawFn, regions: st.SearchStrategy[list[Body]] | None) -> Body:
    first: Body = (Code(draw(SEEDS)),)
    return first if regions is None else sum(draw(regions), first)


@st.composite
def _regions(
    draw: st.DrawFn,
    shapes: st.SearchStrategy[Shape],
    inner: st.SearchStrategy[Body],
    several: st.SearchStrategy[list[Body]],
) -> Body:
    """A region and the code that follows it."""
    shape, seed = draw(shapes), draw(SEEDS)
    parts = [draw(inner) for _ in range(_BODIES[shape])] if shape in _BODIES else draw(several)
    return Region(shape, seed, tuple(parts)), Code(draw(SEEDS))


def nodes(body: Body) -> Iterator[Code | Region]:
    """All code and regions, at any depth."""
    for node in body:
        yield node
        for inner in node.bodies if isinstance(node, Region) else ():
            yield from nodes(inner)
