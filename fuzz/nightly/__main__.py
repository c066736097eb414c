"""The command line of `ci/nightly`."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Final

import typer

from fuzz.cli.errors import Status, UsageError, run_guarded
from fuzz.cli.options import LlvmsOption
from fuzz.cli.oracles import opened
from fuzz.nightly.job import CORPUS, ROOT, Job
from fuzz.nightly.known import KnownList, load_known

_LLVMS: Final = ("docker:19", "docker:22")
_KNOWN: Final = ROOT / "ci" / "known-findings.json"

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def nightly(
    llvms: LlvmsOption = None,
    seconds: Annotated[
        float, typer.Option("--time", min=0, help="Length of the campaign; 0 only replays.")
    ] = 1800,
    seed: Annotated[int | None, typer.Option(help="Default: today's date.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("nightly-out"),
    known: Annotated[Path, typer.Option(show_default=False, help="The known list.")] = _KNOWN,
    corpus: Annotated[
        list[Path] | None, typer.Option(help="A folder of .mir files to replay. May be repeated.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Enter new findings in the list, and drop fixed ones.")
    ] = False,
) -> None:
    """Replay the corpus, fuzz, and compare the findings with the known list.

    Exit status 1 means a new finding or a fault of pylower's.
    """
    folders = corpus or CORPUS
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise UsageError(f"there is no folder {missing[0]} to replay")
    listed = KnownList(known) if update and not known.exists() else load_known(known)
    seed = int(f"{datetime.now(UTC):%Y%m%d}") if seed is None else seed
    with opened(llvms or _LLVMS) as oracles:
        items = Job(oracles, folders, listed, out, seconds, seed, jobs).run(update)
    print((out / "summary.md").read_text(encoding="utf-8"), end="")
    raise typer.Exit(Status.WRONG if any(item.standing.fails for item in items) else Status.OK)


if __name__ == "__main__":
    run_guarded(lambda: app(prog_name="ci/nightly"))
