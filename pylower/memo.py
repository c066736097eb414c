"""A cache for the hottest functions of one argument."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Final, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_MOST: Final = 1 << 12


class _Memo(dict[K, V], Generic[K, V]):
    def __init__(self, function: Callable[[K], V]) -> None:
        self._function = function

    def __missing__(self, key: K) -> V:
        if len(self) >= _MOST:
            self.clear()
        value = self[key] = self._function(key)
        return value


def memo(function: Callable[[K], V]) -> Callable[[K], V]:
    """A hit is one dictionary lookup, a third of what `lru_cache` takes. When full, it empties."""
    return _Memo(function).__getitem__
