"""The many small decisions that one drawn seed stands for.

A draw from hypothesis costs as much as writing several instructions. So it draws the control flow,
and one seed for each region and block, from which a generator takes opcodes and operands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from random import Random
from typing import TypeVar

T = TypeVar("T")


def _fractions(seed: int) -> Callable[[], float]:
    return Random(seed).random if seed else repeat(0.0).__next__


class Choices:
    """Seed 0, to which hypothesis shrinks, makes every decision in the simplest way."""

    __slots__ = ("fraction",)

    def __init__(self, seed: int) -> None:
        self.fraction = _fractions(seed)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Decide by a node's own seed for a while, so that dropping another leaves it alone."""
        outer, self.fraction = self.fraction, _fractions(seed)
        yield
        self.fraction = outer

    def below(self, bound: int) -> int:
        """A number from 0 to `bound - 1`."""
        return int(self.fraction() * bound)

    def between(self, low: int, high: int) -> int:
        """A number from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def bits(self, count: int) -> int:
        return sum(self.below(1 << 32) << at for at in range(0, count, 32)) % (1 << count)

    def chance(self, probability: float) -> bool:
        """True with this probability. False is the simple answer."""
        return self.fraction() > 1 - probability

    def pick(self, items: Sequence[T]) -> T:
        """One of the items, the first being the simplest."""
        return items[int(self.fraction() * len(items))]

    def recent(self, items: Sequence[T]) -> T:
        """One of the items, later ones being likelier and the last the simplest."""
        return items[-1 - int(self.fraction() ** 2 * len(items))]

    def weighted(self, options: Sequence[tuple[float, T]]) -> T:
        """One item of `(weight, item)` pairs. An item of weight 0 is never picked."""
        point = self.fraction() * sum(weight for weight, _ in options)
        for weight, item in options:
            point -= weight
            if point < 0:
                return item
        raise ValueError("no option has a positive weight")

    def shuffled(self, items: Iterable[T]) -> list[T]:
        """A permutation. The simplest one keeps the order."""
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in range(len(rest))]
