"""What a source of cases gives back for each case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fuzz.compare import Change, Comparison
from fuzz.triage.findings.failing import FailingCase


class Trial(NamedTuple):
    """What became of one case with one LLVM."""

    comparisons: Sequence[Comparison]
    """One for each pass that the case tests; none if it reached no pass."""
    failures: Sequence[FailingCase]


def needs_second_look(comparison: Comparison) -> bool:
    """Whether to judge it again as `check` would, since a campaign runs few waves."""
    return comparison.change in (Change.REGRESSION, Change.FIXED)
