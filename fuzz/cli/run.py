"""`pylower run`: simulate a .mir file, and show EXEC lane by lane along the path."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import Status, UsageError, note
from fuzz.cli.options import (
    FunctionsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    PassOption,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from oracle.verdict import Wave
    from pylower.mir.model import Function


def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir file, or - for stdin.")],
    wave: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Which wave; a counterexample names one."),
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
    from fuzz.cli.runs import Overrides
    from fuzz.cli.source import Source, require_functions
    from oracle.judge import WAVES

    source = Source(file, Overrides(passes, mcpu, mattr, mtriple, functions=functions))
    source.require_a_function()
    stored = next((each for each in source.waves if each.seed == wave), None)
    if wave >= WAVES and not stored:
        raise UsageError(f"there is no wave {wave}; give --wave a number from 0 to {WAVES - 1}")
    chain = source.stated_passes()
    seen, simulated = [], []
    for fn in source.functions():
        seen.append(fn.label)
        simulated.append(_show_wave(fn, wave, stored, chain))
    require_functions(functions, seen)
    if not all(simulated):
        note(f"{source.path}: {sum(simulated)} of {len(simulated)} functions could be simulated")
        raise typer.Exit(Status.UNJUDGED)


def _show_wave(fn: Function, wave: int, stored: Wave | None, chain: Sequence[str]) -> bool:
    """Print the wave's whole path, or why there is none. Returns whether there is one."""
    from oracle.explain import hex_mask
    from oracle.judge import trace
    from oracle.semantics.state import UnsupportedError
    from pylower.mir.model import OperandError

    title = f"{fn.label}: {fn.target}, wave {wave}"
    try:
        path = trace(fn, stored or wave, chain)
    except (UnsupportedError, OperandError) as error:
        print(f"{title}: cannot be simulated: {error}\n")
        return False
    size = path.wave_size
    print(f"{title}, entry EXEC {hex_mask(path.entry_exec, size)}")
    print(_ruler(size))
    for step in path.steps:
        text = f"  {step.text.partition(' :: ')[0]}" if step.text else f"bb.{step.block}:"
        print(f"{_lanes(step.exec, size)}  {hex_mask(step.exec, size)}  {text}")
    print(path.ending, end="\n\n")
    return True


def _ruler(wave_size: int) -> str:
    return "".join(f"{lane:<9}" for lane in range(0, wave_size, 8)).rstrip()


def _lanes(mask: int, wave_size: int) -> str:
    """`#` for each lane that is on and `.` for each that is off, from lane 0, in eights."""
    marks = "".join("#" if mask >> lane & 1 else "." for lane in range(wave_size))
    return " ".join(marks[start : start + 8] for start in range(0, wave_size, 8))
