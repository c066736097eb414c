"""`pylower run`: simulate a .mir file, and show EXEC lane by lane along the path."""

from __future__ import annotations

from typing import Annotated

import typer

from fuzz.cli.errors import Status, UsageError, note
from fuzz.cli.options import (
    FunctionsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    PassOption,
)


def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir file, or - for stdin.")],
    wave: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Which seeded wave; a counterexample names one."),
    ] = 0,
    passes: PassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    functions: FunctionsOption = None,
) -> None:
    """Simulate each function on one wave, and show EXEC lane by lane.

    No pass is run: --pass says whose input the file is.
    """
    from fuzz.cli.source import Overrides, Source, require_functions
    from oracle.explain import show_path
    from oracle.judge import WAVES, trace

    if wave >= WAVES:
        raise UsageError(f"there is no wave {wave}; give --wave a number from 0 to {WAVES - 1}")
    source = Source(file, Overrides(passes, mcpu, mattr, mtriple, functions=functions))
    chain = source.stated_passes()
    seen, simulated = [], False
    for fn in source.functions():
        path = trace(fn, wave, chain)
        seen.append(fn.label)
        entry = f"0x{path.entry_exec:0{path.wave_size // 4}x}"
        print(f"{fn.label}: {fn.target}, wave {wave}, entry EXEC {entry}")
        if path.steps:
            simulated = True
            print(show_path(path.steps, path.wave_size).rstrip("\n"))
        print(path.ending, end="\n\n")
    require_functions(functions, seen)
    if not simulated:
        note(f"{source.path}: nothing could be simulated")
        raise typer.Exit(Status.UNJUDGED)
