"""Named workarounds: the places where a pass differs from LLVM because LLVM is wrong.

When llc fails on a small function and the Python pass took one workaround on it, that
workaround names the cause, however the function happens to be spelt.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_taken: ContextVar[set[str] | None] = ContextVar("workarounds", default=None)


def work_around(name: str) -> None:
    """Record that LLVM 22 would go wrong just here. There is one name for each of its bugs."""
    taken = _taken.get()
    if taken is not None:
        taken.add(name)


@contextmanager
def recording() -> Iterator[set[str]]:
    """Collect the workarounds that passes take inside the `with` block. Blocks may nest."""
    taken: set[str] = set()
    token = _taken.set(taken)
    try:
        yield taken
    finally:
        _taken.reset(token)
        for name in taken:
            work_around(name)
