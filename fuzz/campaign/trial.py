"""What a source of cases gives back for each case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from fuzz.campaign.plan import Unit
from fuzz.compare import Builds, Change, Comparison
from fuzz.triage.findings.failing import FailingCase, Origin, failing_cases
from oracle.verdict import Verdict

_SECOND_LOOKS: Final = 8


class Trial(NamedTuple):
    """What became of one case with one LLVM."""

    comparisons: Sequence[Comparison]
    """One for each pass that the case tests; none if it reached no pass."""
    failures: Sequence[FailingCase]


def to_save(
    comparison: Comparison, origin: Origin, unit: Unit, builds: Builds
) -> list[FailingCase]:
    """The failures that are worth reducing. The others are only counted."""
    listed = set(unit.known or ())
    found = failing_cases(comparison, builds, origin, shared=unit.known is not None)
    return [failing for failing in found if not failing.cause.is_among(listed)]


def for_second_look(cases: Sequence[Sequence[Comparison]]) -> list[int]:
    """The places of the cases to judge again as `check` would, since a campaign runs few waves.

    That weeds out a difference between the builds that is chance. A batch with many has a real one.
    """
    places = (
        place
        for change in (Change.REGRESSION, Change.FIXED)
        for place, comparisons in enumerate(cases)
        if any(each.change is change for each in comparisons)
    )
    return list(dict.fromkeys(places))[:_SECOND_LOOKS]


def after_second_look(first: Comparison, second: Comparison) -> Comparison:
    """The second comparison, but a campaign does not ask that every changed block ran."""
    judgements = {
        name: replace(each, verdict=Verdict.OK, detail="", unreached=())
        if each.unreached and first.judgements[name].verdict.is_judged
        else each
        for name, each in second.judgements.items()
    }
    return replace(second, judgements=judgements)
