"""What a source of cases gives back for each case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzz.compare import Change, Comparison
from fuzz.triage.findings.failing import FailingCase
from oracle.verdict import Verdict


class Trial(NamedTuple):
    """What became of one case with one LLVM."""

    comparisons: Sequence[Comparison]
    """One for each pass that the case tests; none if it reached no pass."""
    failures: Sequence[FailingCase]


def needs_second_look(comparison: Comparison) -> bool:
    """Whether to judge it again as `check` would, since a campaign runs few waves."""
    return comparison.change in (Change.REGRESSION, Change.FIXED)


def after_second_look(first: Comparison, second: Comparison) -> Comparison:
    """The second comparison, but a campaign does not ask that every changed block ran."""
    judgements = {
        name: replace(each, verdict=Verdict.OK, detail="", unreached=())
        if each.unreached and first.judgements[name].verdict.is_judged
        else each
        for name, each in second.judgements.items()
    }
    return replace(second, judgements=judgements)
