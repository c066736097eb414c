"""The `pylower` command. Each subcommand is a function in a module of its own.

Those modules import what they work with inside the function, so that `--help` starts quickly.
"""

from __future__ import annotations

from typing import Annotated

import typer

from fuzz.campaign.process import tune
from fuzz.cli import (
    bisect,
    check,
    equiv,
    fuzz,
    gen,
    llvm,
    lower,
    merge,
    nightly,
    reduce,
    report,
    run,
)
from fuzz.cli.errors import run_guarded

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(cls=lower.LlcStyleCommand)(lower.lower)
app.command()(check.check)
app.command()(equiv.equiv)
app.command()(run.run)
app.command()(gen.gen)
app.command()(fuzz.fuzz)
app.command()(merge.merge)
app.command()(reduce.reduce)
app.command()(bisect.bisect)
app.command()(report.report)
app.command()(nightly.nightly)
app.add_typer(llvm.app, name="llvm")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"pylower {version('pylower')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find wrong code from LLVM's AMDGPU back end, without a GPU.

    Exit status: 0 all was judged and is right, 1 something is wrong, 2 bad usage or unreadable
    input, 3 something could not be judged.
    """


def main() -> None:
    tune()
    run_guarded(lambda: app(prog_name="pylower"))
