"""`pylower reduce`: shrink a failing function of MIR or IR."""

from __future__ import annotations

import math
import sys
import time
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import Status, UsageError, note
from fuzz.cli.formats import is_ir
from fuzz.cli.options import (
    AnyPassOption,
    BaselineOption,
    FunctionsOption,
    GlobalIselOption,
    LlcArgsOption,
    LlvmOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    require_passes,
)
from fuzz.cli.oracles import opened_with_baseline
from fuzz.files import write_file
from fuzz.progress import enable_progress

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from fuzz.cli.runs import Overrides
    from fuzz.compare import Builds, Comparison


def reduce(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="Where to write the result.")
    ] = "-",
    llvm: LlvmOption = None,
    baseline: BaselineOption = None,
    passes: AnyPassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    global_isel: GlobalIselOption = None,
    llc_args: LlcArgsOption = None,
    functions: FunctionsOption = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            "--time", min=0, metavar="SECONDS", help="Keep the best case after this long."
        ),
    ] = None,
) -> None:
    """Shrink the first function that fails, while it stays valid and fails in the same way.

    Exit status 0 means that OUT was written, and 3 that nothing in FILE fails.
    """
    from fuzz.cli.runs import Overrides

    enable_progress()
    if output != "-" and (Path(output).is_dir() or not Path(output).parent.is_dir()):
        raise UsageError(f"cannot write {output}; give -o a file in a folder that exists")
    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions, global_isel, llc_args)
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    with opened_with_baseline([llvm], baseline, mattr) as (builds,):
        note(f"using {builds}")
        reducer = _reduce_ir if is_ir(file) else _reduce_mir
        text = reducer(file, overrides, builds, deadline)
    if output == "-":
        sys.stdout.write(text)
    else:
        write_file(output, text)


def _reduce_mir(file: str, overrides: Overrides, builds: Builds, deadline: float) -> str:
    from fuzz.cli.source import Source
    from fuzz.compare import compare
    from fuzz.triage.reduce.search import reduce as reduce_case
    from pylower.passes import Options

    source = Source(file, overrides)

    def comparisons() -> Iterator[Comparison]:
        for run, chain in source.runs():
            require_passes(builds.llvm, run.passes)
            functions = [*source.functions(run.target)]
            yield from compare(functions, chain, *builds, ir=source.ir, options=Options.of(run))

    failing, candidate = _first_failure(comparisons(), file)
    reduced = reduce_case(failing.case, *builds, candidate, deadline=deadline)
    note(f"reduced from {failing.case.length} to {reduced.case.length} instructions")
    return reduced.case.text(_notes(reduced, candidate, builds))


def _reduce_ir(file: str, overrides: Overrides, builds: Builds, deadline: float) -> str:
    from fuzz.cli.check_ir import IrFile
    from fuzz.compare.stages import Checked
    from fuzz.triage.reduce.ir import reduce_ir

    module, sources = IrFile(file, overrides), []
    module.require_passes(builds.llvm)

    def comparisons() -> Iterator[Comparison]:
        """A function's faults that reach the final code come before its latent ones."""
        for run in module.runs:
            sources.append(module.read(builds.llvm, run))
            results = (r for r in module.results(sources[-1], builds) if isinstance(r, Checked))
            for _, own in groupby(results, lambda each: each.name):
                yield from (each.comparison for each in sorted(own, key=lambda r: bool(r.latent)))

    failing, candidate = _first_failure(comparisons(), file)
    name, (pass_name,) = failing.function.name, failing.passes
    reduced = reduce_ir(sources[-1], name, pass_name, candidate, builds, deadline=deadline)
    note(f"reduced to {reduced.length} instructions of IR")
    return reduced.text(_notes(reduced.checked.comparison, candidate, builds))


def _first_failure(comparisons: Iterable[Comparison], file: str) -> tuple[Comparison, str]:
    reason = "it has no such function"
    for comparison in comparisons:
        name, judgement = comparison.function.label, comparison.llvm
        for candidate in comparison.wrong():
            note(f"reducing {name}: {candidate}: {comparison.judgements[candidate].verdict}")
            return comparison, candidate
        why = "so is the baseline" if judgement.verdict.is_wrong else judgement.detail
        reason = f"{name} is {judgement.verdict}: {why}".rstrip(": ")
    note(f"nothing in {file} fails, so there is nothing to reduce ({reason})")
    raise typer.Exit(Status.UNJUDGED)


def _notes(comparison: Comparison, candidate: str, builds: Builds) -> list[str]:
    judgement = comparison.judgements[candidate]
    where = comparison.signature(candidate).guilty or ",".join(comparison.passes)
    return [
        f"Reduced by pylower against LLVM {builds.llvm.version}, at {where}.",
        f"{candidate}: {judgement.verdict}: {judgement.detail}",
    ]
