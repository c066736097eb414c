"""`pylower lower`: run the Python passes and print MIR. It can stand in for llc in a lit test."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer
from typer.core import TyperCommand

from fuzz.cli.errors import UsageError, note
from fuzz.cli.options import (
    FunctionsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    PassOption,
    known_passes,
)
from fuzz.files import replacing
from pylower.mir.runline import REMOVE_ENDCF, RunOptions, llc_options, pass_list

if TYPE_CHECKING:
    from fuzz.cli.source import Source
    from pylower.mir.model import Function
    from pylower.passes import Options

_IGNORED: Final = frozenset(
    {"verify-machineinstrs", "verify-each", "verify-dom-info", "verify-machine-dom-info", "x"}
)
_LISTS: Final = {"run-pass": "--run-pass", "passes": "--run-pass", "mattr": "--mattr"}


class LlcStyleCommand(TyperCommand):
    """A command that also takes llc's spellings, such as `-mcpu=gfx900`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _respell(args))


def _respell(args: Sequence[str]) -> list[str]:
    """llc's arguments as this command's own."""
    lists: dict[str, list[str]] = {}
    respelled = []
    for name, value, spelling in llc_options(args):
        if name in _LISTS:
            lists.setdefault(_LISTS[name], []).append(value)
        elif name in ("mcpu", "mtriple", "march"):
            respelled.append(f"--{name}={value}")
        elif name in ("o", "O"):
            respelled += [f"-{name}", value]
        elif name == REMOVE_ENDCF:
            wanted = RunOptions(extra=(spelling,)).switch(REMOVE_ENDCF)
            respelled.append("--remove-redundant-endcf" if wanted else "--keep-redundant-endcf")
        elif name in _IGNORED:
            continue
        elif name in ("", "h") or spelling.startswith("--"):
            respelled.append(spelling)
        else:
            raise UsageError(f"lower does not take llc's option {spelling}; see lower --help")
    return [*(f"{option}={','.join(values)}" for option, values in lists.items()), *respelled]


def lower(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir file, or - for stdin.")] = "-",
    passes: PassOption = None,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="Where to write; - is stdout.")
    ] = "-",
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    functions: FunctionsOption = None,
    remove_redundant_endcf: Annotated[
        bool | None,
        typer.Option(
            "--remove-redundant-endcf/--keep-redundant-endcf", help=f"llc's -{REMOVE_ENDCF}."
        ),
    ] = None,
    rereadable: Annotated[
        bool,
        typer.Option(
            "--rereadable", help="In wave32, print the implicit $vcc that llc can read back."
        ),
    ] = False,
    run_pass: Annotated[str | None, typer.Option(hidden=True)] = None,
    march: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the Python passes on a .mir file and print the result as llc 22 would.

    Options default from the file's first RUN line. llc's own spellings work too: -run-pass=P,
    -passes=P, -mcpu=, -mattr=, -mtriple=, -march=, -O0, -verify-machineinstrs (which does
    nothing here). With -run-pass or -passes the RUN line is not consulted, as in llc.
    """
    from dataclasses import replace

    from fuzz.cli.runs import Overrides
    from fuzz.cli.source import Source

    overrides = Overrides(passes, mcpu, mattr, mtriple or march, opt_level, functions)
    source = Source(file, overrides, use_run_line=run_pass is None)
    chain = source.passes() if run_pass is None else known_passes(pass_list(run_pass))
    options = source.options
    if remove_redundant_endcf is not None:
        options = replace(options, remove_redundant_endcf=remove_redundant_endcf)
    _write(_lowered_text(source, chain, options, rereadable), output)


def _lowered_text(
    source: Source, chain: Sequence[str], options: Options, rereadable: bool
) -> Iterator[str]:
    from fuzz.cli.source import require_functions
    from pylower.mir.documents import frame_ir
    from pylower.mir.ir_section import without_comments
    from pylower.mir.printer import print_function

    if source.ir is not None:
        yield frame_ir(without_comments(source.ir))
    seen = []
    for fn in source.functions():
        seen.append(fn.label)
        yield print_function(_lowered(fn, source.path, chain, options), rereadable=rereadable)
    require_functions(source.overrides.functions, seen)
    if not seen:
        note(f"{source.path}: warning: it holds no machine function")


def _lowered(fn: Function, path: str, chain: Sequence[str], options: Options) -> Function:
    from oracle.stages.preconditions import unstated_wave32, wrong_stage
    from pylower.mir.errors import MirError
    from pylower.mir.model import OperandError
    from pylower.mir.renumber import renumber
    from pylower.passes import PassError, run_passes

    if chain and (reason := unstated_wave32(fn) or wrong_stage(fn, chain[0])):
        note(f"{path}:{fn.line}:1: warning: {fn.label}: {reason}")
    renumber(fn)
    fn.fields.setdefault("registers", "")
    try:
        return run_passes(fn, chain, options)
    except (OperandError, PassError) as error:
        raise MirError(path, error.line or fn.line, 1, f"{fn.label}: {error}") from None


def _write(pieces: Iterator[str], output: str) -> None:
    """Write nothing unless all went well; the output may be the input file itself."""
    import shutil
    import tempfile

    with tempfile.SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8", newline="") as spool:
        for piece in pieces:
            spool.write(piece)
        spool.seek(0)
        with nullcontext(sys.stdout) if output == "-" else replacing(output) as stream:
            shutil.copyfileobj(spool, stream)
