"""Computes each array once for an input and all of its outputs.

An output repeats most of its input's arithmetic on the very same arrays, and numpy takes far longer
than a lookup. Arrays never change, so the same function of the same objects has the same result.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Final, TypeVar

from oracle.sim import packed
from oracle.sim.packed import Array, Vector

T = TypeVar("T")

_MOST: Final = 512

_Entry = tuple[Any, tuple[Array, ...]]


class Results:
    """`compute` must depend on its arguments alone."""

    __slots__ = ("_known",)

    def __init__(self) -> None:
        self._known: dict[Hashable, _Entry] = {}
        """Each result with its arrays, which are held so that no other array gets their `id`."""

    def of(self, compute: Callable[..., T], setting: Hashable, *arrays: Array) -> T:
        """`compute(setting, *arrays)`. The setting counts by its value.

        For a function of arrays alone, `compute` is `operator.call` and the function its setting.
        """
        key = compute, setting, *map(id, arrays)
        found = self._known.get(key) or self._keep(key, compute(setting, *arrays), arrays)
        result: T = found[0]
        return result

    def of_two(self, compute: Callable[..., T], setting: Hashable, a: Array, b: Array) -> T:
        """As `of`, and faster."""
        key = compute, setting, id(a), id(b)
        found = self._known.get(key) or self._keep(key, compute(setting, a, b), (a, b))
        result: T = found[0]
        return result

    def _keep(self, key: Hashable, result: object, arrays: tuple[Array, ...]) -> _Entry:
        if len(self._known) >= _MOST:
            self._known.clear()
        entry = self._known[key] = result, arrays
        return entry

    def overlay(self, lanes: int, chosen: Vector, other: Vector) -> Vector:
        """`chosen` in these lanes, and `other` in the rest."""
        (words, unknown), (old, old_unknown) = chosen, other
        words = self.of_two(packed.blend, lanes, words, old)
        return words, old_unknown ^ (old_unknown ^ unknown) & lanes
