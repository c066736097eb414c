"""Find an item in a long list that is being edited, without starting from the top each time."""

from __future__ import annotations

from typing import Final, TypeVar

T = TypeVar("T")

_FIRST_REACH: Final = 64


def index_near(items: list[T], item: T, near: int) -> int:
    """`items.index(item)`, in a time that grows only with its distance from `near`."""
    reach = _FIRST_REACH
    while reach < len(items):
        start = max(near - reach, 0)
        if item in items[start : near + reach]:
            return items.index(item, start)
        reach *= 4
    return items.index(item)
