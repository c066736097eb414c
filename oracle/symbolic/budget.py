"""A limit on work that is the same on every run and machine."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

_DEEPEST_TERM: Final = 1_000_000


class OutOfBudgetError(Exception):
    pass


class Budget:
    """It counts terms, gates and the solver's polls, weighted so that a unit is roughly a
    microsecond."""

    def __init__(self, units: int) -> None:
        self.left = units

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfBudgetError

    @contextmanager
    def share(self, limit: int) -> Iterator[None]:
        """Lets a block spend only a part. Running out of that just ends the block."""
        held_back = max(self.left - limit, 0)
        self.left -= held_back
        try:
            with suppress(OutOfBudgetError):
                yield
        finally:
            self.left += held_back
        self.spend(0)


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Terms are walked by recursion, which the budget bounds. Python keeps calls from Python to
    Python off the C stack, so none may go through `map`, a generator or `*arguments`."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEEPEST_TERM)
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
