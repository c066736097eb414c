"""How `fuzz` and `merge` end: the result of a folder, and its exit status."""

from __future__ import annotations

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import Status, note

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
    gaps = summary.gaps()
    for gap in gaps:
        note(f"warning: {gap}")
    if summary.pylower_fails or (summary.llvm_fails and fail_on is FailOn.ANY):
        return Status.WRONG
    return Status.UNJUDGED if gaps else Status.OK
