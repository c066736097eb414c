"""Shrink a generated case with hypothesis, through the bytes that it was built from.

Simpler bytes give programs of a simpler kind, which deleting cannot reach. But hypothesis asks
about one candidate at a time, at a run of llc each, so it gets few turns before the edits start.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Final

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from fuzz.edit.base import size
from fuzz.generate import Case
from fuzz.triage.reduce.probe import Probe
from pylower.mir.printer import print_body

_TURNS: Final = 6


class _StillFailsError(Exception):
    """Tells hypothesis that these bytes are worth keeping."""


class _OutOfTurns(BaseException):
    """Ends the shrinking: hypothesis would take an `Exception` for another failure."""


def shrink_choices(probe: Probe, case: Case) -> None:
    failing = {case.data}
    turns = _TURNS

    def fails(data: bytes) -> bool:
        nonlocal turns
        function = case.rebuilt(data).function
        if size(function) >= size(probe.best.function):
            # Bytes that the generator never read may go for free.
            return print_body(function) == print_body(probe.best.function)
        turns -= 1
        return probe.offer(replace(probe.best, function=function))

    @settings(
        database=InMemoryExampleDatabase(),
        derandomize=False,
        phases=[Phase.reuse, Phase.shrink],
        deadline=None,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.binary(min_size=len(case.data), max_size=len(case.data)))
    def passes(data: bytes) -> None:
        if turns <= 0 or probe.exhausted:
            raise _OutOfTurns
        if data in failing or fails(data):
            failing.add(data)
            raise _StillFailsError

    # A failure that `fuzz_one_input` meets goes into the database, from which a run shrinks it.
    with suppress(_StillFailsError, _OutOfTurns):
        passes.hypothesis.fuzz_one_input(case.data)  # type: ignore[attr-defined]
    with suppress(_StillFailsError, _OutOfTurns):
        passes()
