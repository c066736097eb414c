"""`pylower merge`: add up the folders of shards, or of any campaigns that share no case."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fuzz.cli.errors import note
from fuzz.cli.options import JsonOption
from fuzz.cli.outcome import FailOn, FailOnOption, conclude


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Campaign folders.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The new folder.")],
    fail_on: FailOnOption = FailOn.ANY,
    as_json: JsonOption = False,
) -> None:
    """Join the folders of a campaign's shards into one."""
    from fuzz.campaign.folder import Folder
    from fuzz.campaign.merge import merge_folders, missing_shards
    from fuzz.campaign.summary import summarize

    merge_folders([Folder(path) for path in folders], Folder(out))
    summary = summarize(Folder(out))
    for shard in missing_shards(summary.parts):
        note(f"warning: shard {shard} is not among the folders")
    for part in summary.parts:
        if not part.finished:
            note(f"warning: shard {part.plan.shard} of seed {part.plan.seed} did not finish")
    raise typer.Exit(conclude(summary, fail_on, as_json))
