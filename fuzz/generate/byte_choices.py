"""Decisions read from a string of bytes.

Hypothesis is slow per draw, so it supplies one wide draw and a builder reads every decision from
it, one byte each. A smaller byte picks an earlier alternative and builders list the simplest
first; so smaller, zeroed or missing bytes give a simpler program, which is what shrinking needs.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """Reads decisions from `data`; past its end every decision is the simplest one."""

    __slots__ = ("byte",)

    def __init__(self, data: bytes) -> None:
        self.byte = chain(data, repeat(0)).__next__

    def below(self, bound: int) -> int:
        """A number from 0 to `bound - 1`."""
        if bound <= 256:
            return self.byte() * bound >> 8
        width = (bound.bit_length() + 7) // 8
        return int.from_bytes(bytes(self.byte() for _ in range(width))) * bound >> 8 * width

    def between(self, low: int, high: int) -> int:
        """A number from `low` to `high`, both included."""
        return low + self.below(high - low + 1)

    def chance(self, probability: float) -> bool:
        """True with this probability; False is the simple answer."""
        return 255.5 - self.byte() < probability * 256 - 0.5

    def pick(self, items: Sequence[T]) -> T:
        """One of at most 256 items, the first being the simplest."""
        return items[self.byte() * len(items) >> 8]

    def recent(self, items: Sequence[T]) -> T:
        """One of the items, later ones being likelier and the last the simplest."""
        byte = self.byte()
        return items[-1 - (byte * byte * len(items) >> 16)]

    def weighted(self, options: Sequence[tuple[float, T]]) -> T:
        """One item of `(weight, item)` pairs. An item of weight 0 is never picked."""
        point = self.byte() * sum(weight for weight, _ in options) / 256
        for weight, item in options:
            point -= weight
            if point < 0:
                return item
        raise ValueError("no option has a positive weight")

    def shuffled(self, items: Iterable[T]) -> list[T]:
        """A permutation; the simplest one keeps the order."""
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in range(len(rest))]
