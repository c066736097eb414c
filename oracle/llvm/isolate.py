"""Get a result for every member of a batch, though one bad member aborts the run of them all.

LLVM prints nothing until its last function is done, so an aborted run yields no output. It does
yield knowledge: it usually names the function at fault, and those before it got through. These
wait for one last run together, while the rest go on in runs about as long as the stretches between
failures have been. Each failure thus costs one process, and the work stays linear.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Final, Generic, NamedTuple, TypeVar

from oracle.llvm.failures import Failure
from oracle.verdict import Verdict

T = TypeVar("T")

_SHORTEST_RUN: Final = 48
"""Starting a process costs as much as reading some dozens of functions."""
_SPLIT_AFTER_TIMEOUT: Final = 16
"""Waiting for a hang costs far more than a process, so such a run is cut into many, not two."""


class Aborted(NamedTuple):
    failure: Failure
    suspect: int | None
    """The member that LLVM named."""


Attempt = Callable[[Sequence[int]], Mapping[int, T] | Aborted]
"""Runs the members with these numbers together."""


def isolate(members: Sequence[int], attempt: Attempt[T]) -> dict[int, T | Failure]:
    """Each member's result, or the failure that it causes."""
    isolation = _Isolation(attempt)
    waiting = list(members)
    while waiting:
        waiting = isolation.sweep(waiting)
    return isolation.results


class _Isolation(Generic[T]):
    def __init__(self, attempt: Attempt[T]) -> None:
        self._attempt = attempt
        self.results: dict[int, T | Failure] = {}

    def sweep(self, members: list[int]) -> list[int]:
        """Go through the members once; return those whose output an aborted run lost."""
        lost: list[int] = []
        start, length, growth = 0, len(members), 2
        while start < len(members):
            group = members[start : start + length]
            answer = self._attempt(group)
            if not isinstance(answer, Aborted):
                self.results.update(answer)
                start += len(group)
                length *= growth
            elif answer.suspect in group or len(group) == 1:
                place = group.index(answer.suspect) if answer.suspect in group else 0
                self._blame(group[place], answer.failure)
                lost += group[:place]
                start += place + 1
                length, growth = max(_SHORTEST_RUN, 2 * place), 2
            elif answer.failure.verdict is Verdict.TIMEOUT:
                length, growth = max(1, len(group) // _SPLIT_AFTER_TIMEOUT), 1
            else:
                length = len(group) // 2
        return lost

    def _blame(self, member: int, failure: Failure) -> None:
        """The time may have gone to other members, or to a passing stall, so it is tried alone."""
        if failure.verdict is Verdict.TIMEOUT:
            answer = self._attempt([member])
            if not isinstance(answer, Aborted):
                self.results.update(answer)
                return
            failure = answer.failure
        self.results[member] = failure
