"""`pylower report`: one HTML page about a folder's findings."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from fuzz.cli.errors import UsageError, note
from fuzz.cli.oracles import each_llvm
from fuzz.files import write_file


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
    from fuzz.triage.findings.dating import date_findings
    from fuzz.triage.findings.layout import INDEX
    from fuzz.triage.report.page import PAGE, render_page

    campaign = Folder(folder)
    parts = campaign.read()
    if not parts and not (folder / INDEX).is_file():
        raise UsageError(f"{folder} holds no campaign; give the --out of `pylower fuzz`")
    campaign.findings(parts)
    if bisect:
        with campaign.locked() if parts else nullcontext():
            for llvm in each_llvm(None):
                note(f"trying {llvm}")
                date_findings(folder, llvm)
    page = output or folder / PAGE
    write_file(page, render_page(folder))
    print(page)
