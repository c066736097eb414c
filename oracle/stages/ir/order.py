"""The order in which a wave serves the blocks of a function, which decides where lanes rejoin.

Blocks go in reverse postorder, and a cycle is left only when no lane is in it any more. So lanes
run a block together if they are in the same turn of each cycle around it. That is LLVM's maximal
convergence. For an irreducible cycle it depends on which entry is taken for the header.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

_Edges = Mapping[str, Sequence[str]]


class Cycle(NamedTuple):
    places: range
    """The header has the first."""
    is_reducible: bool


def _postorder(roots: Sequence[str], edges: _Edges, seen: set[str]) -> Iterator[str]:
    """Of the blocks that `edges` has and `seen` lacks."""
    stack = [("", iter(roots))]
    while stack:
        for each in stack[-1][1]:
            if each in edges and each not in seen:
                seen.add(each)
                stack.append((each, iter(edges[each][::-1])))
                break
        else:
            block, _ = stack.pop()
            if stack:
                yield block


class Order:
    """Blocks go by their places. Those that the entry does not reach have none."""

    def __init__(self, entry: str, successors: _Edges) -> None:
        self._successors = successors
        self._predecessors: dict[str, list[str]] = {name: [] for name in successors}
        reached = list(_postorder([entry], successors, set()))
        for name in reached:
            for each in successors[name]:
                self._predecessors[each].append(name)
        self.names: list[str] = []
        self.cycles: list[Cycle] = []
        """Each comes after those inside it."""
        self._add(reached[::-1])
        self.places = {name: place for place, name in enumerate(self.names)}
        self.edges = [sorted({self.places[n] for n in successors[name]}) for name in self.names]

    def _add(self, blocks: list[str]) -> None:
        """Kosaraju's method finds the cycles in order. Without its header, each has its own."""
        forward = {name: self._successors[name] for name in blocks}
        backward, seen = {name: self._predecessors[name] for name in blocks}, set[str]()
        for header in reversed(list(_postorder(blocks, forward, set()))):
            members = set(_postorder([header], backward, seen))
            start = len(self.names)
            self.names += [header] * bool(members)
            if len(members) > 1 or (members and header in forward[header]):
                inner = [name for name in blocks if name in members and name != header]
                self._add(inner)
                has_one_entry = all(members.issuperset(self._predecessors[n]) for n in inner)
                self.cycles.append(Cycle(range(start, len(self.names)), has_one_entry))

    def is_in_cycle(self, place: int, *, irreducible: bool = False) -> bool:
        return any(place in c.places and not (irreducible and c.is_reducible) for c in self.cycles)

    @cached_property
    def _waits_from(self) -> list[int]:
        """For each block, the first place at which lanes may wait for it from above."""
        found = list(range(len(self.names)))
        for source, targets in enumerate(self.edges):
            around = [each.places for each in self.cycles if source in each.places]
            for target in targets:
                starts = (each.start for each in around if target >= each.stop)
                found[target] = min(found[target], source, *starts)
        return found

    def following(self, place: int) -> list[int]:
        """The blocks that lanes may wait for after this one. The first that has any is next."""
        later = range(place + 1, len(self.names))
        ranked = [((n, 0, 0), n) for n in later if self._waits_from[n] <= place]
        around = [each.places for each in self.cycles if place in each.places]
        ranked += [((each.stop, -1, -each.start), each.start) for each in around]
        return [target for _, target in sorted(ranked)]

    def unordered(self, chosen: set[int]) -> set[int]:
        """Those of the chosen blocks that may run before or after another of them."""
        after, before = [0] * len(self.names), [0] * len(self.names)
        edges = [
            {target for target in targets if target > n} for n, targets in enumerate(self.edges)
        ]
        for places, _ in self.cycles:
            exits = {target for n in places for target in self.edges[n] if target >= places.stop}
            for latch in (n for n in places if places.start in self.edges[n]):
                edges[latch] |= exits
        for place in reversed(range(len(edges))):
            for target in edges[place]:
                after[place] |= after[target] | 1 << target
        for place, targets in enumerate(edges):
            for target in targets:
                before[target] |= before[place] | 1 << place
        everyone = sum(1 << place for place in chosen)
        return {n for n in chosen if everyone & ~(after[n] | before[n] | 1 << n)}
