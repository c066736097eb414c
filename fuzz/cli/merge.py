"""`pylower merge`: add up the folders of shards, or of any campaigns that share no case."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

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
    from fuzz.campaign.merge import merge_folders
    from fuzz.campaign.summary import summarize

    merge_folders([Folder(path) for path in folders], Folder(out))
    raise typer.Exit(conclude(summarize(Folder(out)), fail_on, as_json))
