"""`pylower reduce`: shrink a failing function of MIR or IR."""

from __future__ import annotations

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import Status, UsageError, note
from fuzz.cli.formats import is_ir
from fuzz.cli.options import (
    BaselineOption,
    FunctionsOption,
    LlvmOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    PassOption,
)
from fuzz.cli.oracles import opened_with_baseline
from fuzz.files import write_file

if TYPE_CHECKING:
    from collections.abc import Iterable

    from fuzz.cli.source import Overrides
    from fuzz.compare import Builds, Comparison


def reduce(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="Where to write the result.")
    ] = "-",
    llvm: LlvmOption = None,
    baseline: BaselineOption = None,
    passes: PassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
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
    from fuzz.cli.source import Overrides

    if output != "-" and (Path(output).is_dir() or not Path(output).parent.is_dir()):
        raise UsageError(f"cannot write {output}; give -o a file in a folder that exists")
    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions)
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

    source = Source(file, overrides)
    chain, functions = source.passes(), [*source.functions()]
    comparisons = compare(functions, chain, *builds, ir=source.ir, options=source.options)
    failing, candidate = _first_failure(comparisons, file)
    reduced = reduce_case(failing.case, *builds, candidate, deadline=deadline)
    note(f"reduced from {failing.case.length} to {reduced.case.length} instructions")
    return reduced.case.text(_notes(reduced, candidate, builds))


def _reduce_ir(file: str, overrides: Overrides, builds: Builds, deadline: float) -> str:
    from fuzz.cli.check_ir import IrFile
    from fuzz.compare.pipeline import Checked
    from fuzz.triage.reduce.ir import reduce_ir

    module = IrFile(file, overrides)
    source = module.read(builds.llvm)
    results = [each for each in module.results(source, *builds) if isinstance(each, Checked)]
    failing, candidate = _first_failure((each.comparison for each in results), file)
    checked = next(each for each in results if each.comparison is failing)
    options = replace(checked.options, extra=(*module.extra,))
    text = source.module.text
    reduced = reduce_ir(text, checked.name, options, candidate, *builds, deadline=deadline)
    note(f"reduced to {reduced.length} instructions of IR")
    return reduced.text(_notes(reduced.mir, candidate, builds))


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
    return [
        f"Reduced by pylower against LLVM {builds.llvm.version}, at {','.join(comparison.passes)}.",
        f"{candidate}: {judgement.verdict}: {judgement.detail}",
    ]
