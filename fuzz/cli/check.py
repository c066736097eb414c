"""`pylower check`: judge what llc and pylower make of each function in some files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from fuzz.cli.errors import note
from fuzz.cli.formats import is_ir
from fuzz.cli.options import (
    BaselineOption,
    FunctionsOption,
    JsonOption,
    LlvmsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    PassOption,
    VerboseOption,
)
from fuzz.cli.oracles import opened_with_baseline

if TYPE_CHECKING:
    from fuzz.cli.results import Results
    from fuzz.cli.source import Source
    from fuzz.compare import Builds, Comparison
    from pylower.mir.model import Function

_BATCH_FUNCTIONS: Final = 100
_BATCH_INSTRUCTIONS: Final = 20_000


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=".mir, .ll or .bc files.")],
    passes: PassOption = None,
    llvms: LlvmsOption = None,
    baseline: BaselineOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    functions: FunctionsOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where a finding in IR is saved as MIR.")
    ] = Path("pylower-findings"),
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Judge llc's output and pylower's against the input, function by function.

    The pass, the target and -O default from each file's first RUN line. IR is judged at each
    pass of LLVM's real pipeline.
    """
    from fuzz.cli.check_ir import IrFile
    from fuzz.cli.results import Results
    from fuzz.cli.source import Overrides, Source, require_functions

    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions)
    modules = [IrFile(path, overrides) for path in files if is_ir(path)]
    sources = [Source(path, overrides) for path in files if not is_ir(path)]
    chains = [source.passes() for source in sources]
    results = Results(as_json, verbose)
    seen: set[str] = set()
    with opened_with_baseline(llvms, baseline, mattr) as every:
        for builds in every:
            note(f"using {builds}")
        for source, chain in zip(sources, chains, strict=True):
            seen |= _check_mir(source, chain, every, results)
        for module in modules:
            for builds in every:
                seen |= module.check(builds, results, out)
    require_functions(functions, seen)
    raise typer.Exit(results.finish(dropped=[row for m in modules for row in m.dropped]))


def _check_mir(
    source: Source, chain: Sequence[str], every: Sequence[Builds], results: Results
) -> set[str]:
    """Judge a .mir file with each LLVM, and return the names of the functions that were judged."""
    from fuzz.compare import compare_each

    llvms, baseline = [builds.llvm for builds in every], every[0].baseline
    seen: set[str] = set()
    for batch in _batches(source.functions()):
        seen.update(fn.label for fn in batch)
        for row in compare_each(
            batch, chain, llvms, baseline, ir=source.ir, options=source.options
        ):
            for builds, comparison in zip(every, row, strict=True):
                _record(results, source, builds, comparison)
    if not seen and not source.overrides.functions:
        results.add_gap(f"{source.path} holds no function")
    return seen


def _batches(functions: Iterable[Function]) -> Iterator[list[Function]]:
    """Enough functions at a time to pay for starting llc, and few enough to keep memory flat."""
    batch: list[Function] = []
    size = 0
    for fn in functions:
        batch.append(fn)
        size += sum(len(block.instrs) for block in fn.blocks)
        if len(batch) == _BATCH_FUNCTIONS or size >= _BATCH_INSTRUCTIONS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _record(results: Results, source: Source, builds: Builds, comparison: Comparison) -> None:
    from fuzz.cli.source import build_options, command_line

    options = source.replay_options(comparison.function, comparison.passes)
    options += [f"-O{source.options.opt_level}", *build_options(builds)]
    replay = command_line("check", [source.path], options)
    results.add_comparison(source.path, comparison.function.label, builds.llvm, comparison, replay)
