"""`pylower check`: judge what llc and pylower make of each function in some files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from fuzz.cli.errors import UsageError, note
from fuzz.cli.formats import is_ir, is_log
from fuzz.cli.options import (
    AnyPassOption,
    BaselineOption,
    FunctionsOption,
    GlobalIselOption,
    JsonOption,
    LlcArgsOption,
    LlvmsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    ProveOption,
    VerboseOption,
    require_passes,
)
from fuzz.cli.oracles import opened_with_baseline
from fuzz.progress import enable_progress, show_progress

if TYPE_CHECKING:
    from fuzz.cli.results import Results
    from fuzz.cli.source import MirRun, Source
    from fuzz.compare import Builds, Comparison
    from pylower.mir.model import Function

_BATCH_FUNCTIONS: Final = 100
_BATCH_INSTRUCTIONS: Final = 20_000


def check(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="MIR, IR (.ll, .llir, .bc) or -print-after-all logs."
        ),
    ],
    passes: AnyPassOption = None,
    llvms: LlvmsOption = None,
    baseline: BaselineOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    global_isel: GlobalIselOption = None,
    llc_args: LlcArgsOption = None,
    functions: FunctionsOption = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where a finding in IR or a log is saved.")
    ] = Path("pylower-findings"),
    prove: ProveOption = False,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Judge what LLVM makes of each function, and name the pass at fault.

    The passes, the target and llc's options default from each RUN line of a file. IR is judged at
    the four passes and in its final code. A log needs no LLVM.
    """
    from fuzz.cli.check_ir import IrFile
    from fuzz.cli.check_log import check_log_file
    from fuzz.cli.results import Results
    from fuzz.cli.runs import Overrides
    from fuzz.cli.source import Source, require_functions

    enable_progress()
    overrides = Overrides(
        passes, mcpu, mattr, mtriple, opt_level, functions, global_isel, llc_args, prove
    )
    logs = list(filter(is_log, files))
    modules = [IrFile(path, overrides) for path in files if is_ir(path)]
    sources = [Source(path, overrides) for path in files if not (is_ir(path) or path in logs)]
    runs = [source.runs() for source in sources]
    if logs and baseline:
        raise UsageError(f"{logs[0]} is a log, which a baseline cannot compile; give it the IR")
    results = Results(as_json, verbose, prove)
    seen: set[str] = set()
    for path in logs:
        seen |= check_log_file(path, overrides, results, out)
    if sources or modules:
        with opened_with_baseline(llvms, baseline, mattr) as every:
            for builds in every:
                note(f"using {builds}")
            for source, own in zip(sources, runs, strict=True):
                seen |= _check_mir(source, own, every, results)
            for module in modules:
                for builds in every:
                    seen |= module.check(builds, results, out)
    require_functions(functions, seen)
    raise typer.Exit(results.finish(dropped=[row for m in modules for row in m.dropped]))


def _check_mir(
    source: Source, runs: Sequence[MirRun], every: Sequence[Builds], results: Results
) -> set[str]:
    """Judge a .mir file with each LLVM, and return the names of the functions that were judged."""
    from oracle.llvm.protocol import UnsupportedError

    seen: set[str] = set()
    for run in runs:
        try:
            for builds, comparison in _comparisons(source, run, every):
                seen.add(comparison.function.label)
                _record(results, source.path, run, builds, comparison, len(runs) > 1)
                show_progress(f"{source.path}: {len(seen)} functions")
        except UnsupportedError as error:
            if len(runs) == 1 or (source.overrides.passes and "unknown pass" in str(error)):
                raise
            results.add_gap(f"{source.path}:{run.options.line}: {error}")
    if not seen and not source.overrides.functions and not any(source.functions()):
        results.add_gap(f"{source.path} holds no function")
    return seen


def _comparisons(
    source: Source, run: MirRun, every: Sequence[Builds]
) -> Iterator[tuple[Builds, Comparison]]:
    from fuzz.compare import compare_each
    from pylower.passes import Options

    llvms, baseline = [builds.llvm for builds in every], every[0].baseline
    for llvm in llvms:
        require_passes(llvm, run.options.passes)
    options = Options.of(run.options)
    for batch in _batches(source.functions(run.options.target)):
        rows = compare_each(
            batch,
            run.passes,
            llvms,
            baseline,
            ir=source.ir,
            options=options,
            waves=source.waves,
            prove=source.overrides.prove,
        )
        for row in rows:
            yield from zip(every, row, strict=True)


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


def _record(
    results: Results, path: str, run: MirRun, builds: Builds, comparison: Comparison, many: bool
) -> None:
    from fuzz.cli.results import Place
    from fuzz.cli.runs import replay_options, unusual_options
    from fuzz.cli.source import command_line
    from fuzz.compare import LLVM
    from fuzz.compare.chain import guilty_case

    label, chain = comparison.function.label, ",".join(run.options.passes)
    options = [f"--function={label}", *[f"--pass={chain}"] * bool(chain)]
    replay = command_line("check", [path], options + replay_options(run.options, builds, many))
    fields, remarks = {}, []
    if LLVM in comparison.wrong() and len(run.options.passes) != 1:
        fields["guilty"] = guilty_case(comparison, builds.llvm).passes[0]
        remarks.append(f"the first pass whose fault lasts is {fields['guilty']}")
    place = Place(path, label, builds.llvm, unusual_options(run.options))
    results.add_comparison(place, comparison, replay, fields, remarks)
