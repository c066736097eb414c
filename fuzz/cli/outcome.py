"""How `fuzz` and `merge` end: the result of a folder, and its exit status."""

from __future__ import annotations

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import Status

if TYPE_CHECKING:
    from fuzz.campaign.summary import Summary


class FailOn(StrEnum):
    ANY = "any"
    PYLOWER = "pylower"


FailOnOption = Annotated[
    FailOn,
    typer.Option("--fail-on", help="Whose faults give exit status 1: either's, or pylower's."),
]


def conclude(summary: Summary, fail_on: FailOn, as_json: bool) -> Status:
    """Print the result, and give its exit status."""
    from fuzz.campaign.display import describe

    print(json.dumps(summary.to_json(), indent=2) if as_json else describe(summary))
    counts = summary.tally.total
    if counts.wrong("pylower") or summary.tally.faults:
        return Status.WRONG
    if counts.wrong("llvm") and fail_on is FailOn.ANY:
        return Status.WRONG
    judged = any(run.judged("pylower") or run.judged("llvm") for run in summary.tally.runs.values())
    return Status.OK if judged else Status.UNJUDGED
