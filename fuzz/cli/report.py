"""`pylower report`: one HTML page about a folder's findings."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from fuzz.cli.errors import UsageError, note
from fuzz.cli.oracles import each_llvm


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out of `pylower fuzz`.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Default: DIR/report.html."),
    ] = None,
    bisect: Annotated[
        bool,
        typer.Option(
            "--bisect", help="First run each finding on releases 14 to 22, and record it."
        ),
    ] = False,
) -> None:
    """Write one self-contained HTML page of a campaign's findings, and print its path."""
    from fuzz.campaign.folder import Folder
    from fuzz.findings.dating import date_findings
    from fuzz.findings.finding import INDEX
    from fuzz.report.page import PAGE, render_page

    campaign = Folder(folder)
    is_campaign = folder.is_dir() and bool(campaign.read())
    if not is_campaign and not (folder / INDEX).is_file():
        raise UsageError(f"{folder} holds no campaign; give the --out of `pylower fuzz`")
    if bisect:
        with campaign.locked() if is_campaign else nullcontext():
            for llvm in each_llvm(None):
                note(f"trying {llvm}")
                date_findings(folder, llvm)
    page = output or folder / PAGE
    page.write_text(render_page(folder), encoding="utf-8")
    print(page)
