"""`pylower reduce`: shrink a failing function of MIR or IR."""

from __future__ import annotations

import math
import sys
import time
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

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
from fuzz.progress import enable_progress, show_progress

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from fuzz.cli.runs import Overrides
    from fuzz.compare import Builds, Comparison
    from fuzz.compare.ir_source import IrSource
    from fuzz.compare.stages import Checked


def reduce(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="OUT", help="Where to write the result.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Write a finding there, with a lit test and a draft report."
        ),
    ] = None,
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

    Exit status 0 means that the result was written, and 3 that nothing in FILE fails.
    """
    from fuzz.campaign.folder import Folder
    from fuzz.cli.runs import Overrides

    enable_progress()
    output = output or (None if out else "-")
    if output and output != "-" and (Path(output).is_dir() or not Path(output).parent.is_dir()):
        raise UsageError(f"cannot write {output}; give -o a file in a folder that exists")
    if out and Folder(out).read():
        raise UsageError(f"{out} holds a campaign; give --out another folder")
    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions, global_isel, llc_args)
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    with opened_with_baseline([llvm], baseline, mattr) as (builds,):
        note(f"using {builds}")
        results = (_in_ir if is_ir(file) else _in_mir)(file, overrides, builds)
        failure, candidate = _first_failure(results, file)
        if out:
            text = _file_finding(failure, candidate, file, builds, out, deadline)
        else:
            text = _reduced(failure, candidate, builds, deadline)
    show_progress()
    if output == "-":
        sys.stdout.write(text)
    elif output:
        write_file(output, text)


class _Result(NamedTuple):
    comparison: Comparison
    checked: Checked | None = None
    source: IrSource | None = None
    """Both only for IR."""


def _in_mir(file: str, overrides: Overrides, builds: Builds) -> Iterator[_Result]:
    from fuzz.cli.source import Source
    from fuzz.compare import compare
    from pylower.passes import Options

    source = Source(file, overrides)
    source.require_a_function()
    for run, chain in source.runs():
        require_passes(builds.llvm, run.passes)
        functions, options = [*source.functions(run.target)], Options.of(run)
        yield from map(
            _Result,
            compare(functions, chain, *builds, ir=source.ir, options=options, waves=source.waves),
        )


def _in_ir(file: str, overrides: Overrides, builds: Builds) -> Iterator[_Result]:
    """Of a function's faults, one that is known to reach the final code comes first."""
    from fuzz.cli.check_ir import IrFile
    from fuzz.compare.final import PIPELINE
    from fuzz.compare.stages import Checked

    module = IrFile(file, overrides)
    module.require_passes(builds.llvm)
    for run in module.runs:
        source = module.read(builds.llvm, run)
        results = (each for each in module.results(source, builds) if isinstance(each, Checked))
        for _, own in groupby(results, lambda each: each.name):
            for each in sorted(
                own, key=lambda r: r.latent is not False and r.pass_name != PIPELINE
            ):
                yield _Result(each.comparison, each, source)


def _first_failure(results: Iterable[_Result], file: str) -> tuple[_Result, str]:
    reason = "it has no such function"
    for result in results:
        comparison = result.comparison
        name, judgement = comparison.function.label, comparison.llvm
        for candidate in comparison.wrong():
            note(f"reducing {name}: {candidate}: {comparison.judgements[candidate].verdict}")
            return result, candidate
        why = "so is the baseline" if judgement.verdict.is_wrong else judgement.detail
        reason = f"{name} is {judgement.verdict}: {why}".rstrip(": ")
    note(f"nothing in {file} fails, so there is nothing to reduce ({reason})")
    raise typer.Exit(Status.UNJUDGED)


def _reduced(failure: _Result, candidate: str, builds: Builds, deadline: float) -> str:
    from fuzz.triage.reduce.ir import reduce_ir
    from fuzz.triage.reduce.search import reduce as reduce_case

    case = failure.comparison.case
    if failure.source is None:
        reduced = reduce_case(case, *builds, candidate, deadline=deadline)
        note(f"reduced from {case.length} to {reduced.case.length} instructions")
        return reduced.case.text(_notes(reduced, candidate, builds))
    what = case.function.name, case.passes[0], candidate
    in_ir = reduce_ir(failure.source, *what, builds, deadline=deadline)
    note(f"reduced to {in_ir.length} instructions of IR")
    return in_ir.text(_notes(in_ir.checked.comparison, candidate, builds))


def _file_finding(
    failure: _Result, candidate: str, file: str, builds: Builds, out: Path, deadline: float
) -> str:
    """Enter the failure among a folder's findings, and return its reproducer."""
    from fuzz.triage.findings.failing import Origin, failing_cases, failing_from_ir
    from fuzz.triage.findings.store import FindingStore
    from pylower.ir.printer import print_module

    if failure.checked and failure.source:
        origin = Origin(source=print_module(failure.source.module), file=Path(file).name)
        found = failing_from_ir(failure.checked, builds, origin)
    else:
        found = failing_cases(failure.comparison, builds, Origin(file=Path(file).name))
    failing = next(each for each in found if each.cause.candidate == candidate)
    finding = FindingStore(out, [builds]).add_one(failing, deadline)
    if time.monotonic() > deadline:
        note("the time ran out, so a longer run may give a smaller case and another id")
    state = "reduced to" if finding.reduced else "not reduced; it has"
    note(f"{finding.id}: {state} {finding.length} instructions, in {(out / finding.file).parent}")
    return (out / finding.file).read_text(encoding="utf-8")


def _notes(comparison: Comparison, candidate: str, builds: Builds) -> list[str]:
    judgement = comparison.judgements[candidate]
    where = comparison.signature(candidate).guilty or ",".join(comparison.passes)
    return [
        f"Reduced by pylower against LLVM {builds.llvm.version}, at {where}.",
        f"{candidate}: {judgement.verdict}: {judgement.detail}",
    ]
