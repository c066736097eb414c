"""Shrink a generated case with hypothesis, through the tree of regions that it was built from.

A smaller tree gives a program of a simpler kind, which deleting cannot reach. But hypothesis asks
about one candidate at a time, at a run of llc each, so it gets few turns before the edits start.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Final

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis.database import InMemoryExampleDatabase

from fuzz.edit.base import size
from fuzz.generate.batches import Case, trees_for
from fuzz.generate.tree import Tree
from fuzz.triage.reduce.probe import Probe

_TURNS: Final = 6


class _StillFailsError(Exception):
    """Tells hypothesis that this tree is worth keeping."""


class _OutOfTurns(BaseException):
    """Ends the shrinking: hypothesis would take an `Exception` for another failure."""


def shrink_tree(probe: Probe, case: Case) -> None:
    failing = {case.tree}
    turns = _TURNS

    def fails(tree: Tree) -> bool:
        nonlocal turns
        function = replace(case, tree=tree).function
        if size(function) >= size(probe.best.function):
            return False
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
    @given(trees_for(case.passes, case.settings))
    def passes(tree: Tree) -> None:
        if turns <= 0 or probe.exhausted:
            raise _OutOfTurns
        if tree in failing or fails(tree):
            failing.add(tree)
            raise _StillFailsError

    # A failure that `fuzz_one_input` meets goes into the database, from which a run shrinks it.
    with suppress(_StillFailsError, _OutOfTurns):
        passes.hypothesis.fuzz_one_input(case.data)  # type: ignore[attr-defined]
    with suppress(_StillFailsError, _OutOfTurns):
        passes()
