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
from fuzz.cli.options import (
    FunctionsOption,
    LlvmOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    PassOption,
    is_ir,
)
from fuzz.cli.oracles import opened

if TYPE_CHECKING:
    from collections.abc import Iterable

    from fuzz.cli.source import Overrides
    from fuzz.compare import Comparison, Side
    from oracle.llvm import Llvm


def reduce(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="OUT", help="Where to write the result.")
    ] = "-",
    llvm: LlvmOption = None,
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
    with opened([llvm], mattr) as (oracle,):
        note(f"using {oracle}")
        reducer = _reduce_ir if is_ir(file) else _reduce_mir
        text = reducer(file, overrides, oracle, deadline)
    if output == "-":
        sys.stdout.write(text)
    else:
        Path(output).write_text(text, encoding="utf-8")


def _reduce_mir(file: str, overrides: Overrides, llvm: Llvm, deadline: float) -> str:
    from fuzz.cli.source import Source
    from fuzz.compare import compare
    from fuzz.reduce.search import reduce as reduce_specimen
    from fuzz.reduce.specimen import Specimen

    source = Source(file, overrides)
    chain = source.passes()
    comparisons = compare([*source.functions()], chain, llvm, ir=source.ir, options=source.options)
    failing, side = _first_failure(comparisons, file)
    original = Specimen(failing.function, chain, source.options, source.ir)
    reduced, comparison, _ = reduce_specimen(original, llvm, side, deadline=deadline)
    note(f"reduced from {original.length} to {reduced.length} instructions")
    return reduced.text(_notes(comparison, side, llvm))


def _reduce_ir(file: str, overrides: Overrides, llvm: Llvm, deadline: float) -> str:
    from fuzz.cli.check_ir import IrFile
    from fuzz.pipeline.check import Checked
    from fuzz.reduce.ir import reduce_ir

    module = IrFile(file, overrides)
    source = module.read(llvm)
    results = {r.comparison: r for r in module.results(source, llvm) if isinstance(r, Checked)}
    failing, side = _first_failure(results, file)
    name, options = failing.function.name, replace(results[failing].options, extra=(*module.extra,))
    reduced = reduce_ir(source.module.text, name, options, side, llvm, deadline=deadline)
    note(f"reduced to {reduced.length} instructions of IR")
    return reduced.text(_notes(reduced.mir.comparison, side, llvm))


def _first_failure(comparisons: Iterable[Comparison], file: str) -> tuple[Comparison, Side]:
    from fuzz.reduce.symptom import wrong_sides

    reason = "it has no such function"
    for comparison in comparisons:
        name = comparison.function.label
        for side in wrong_sides(comparison):
            note(f"reducing {name}: {side}: {comparison.of(side).verdict}")
            return comparison, side
        reason = f"{name} is {comparison.llvm.verdict}: {comparison.llvm.detail}".rstrip(": ")
    note(f"nothing in {file} fails, so there is nothing to reduce ({reason})")
    raise typer.Exit(Status.UNJUDGED)


def _notes(comparison: Comparison, side: Side, llvm: Llvm) -> list[str]:
    judgement = comparison.of(side)
    return [
        f"Reduced by pylower against LLVM {llvm.version}, at {','.join(comparison.passes)}.",
        f"{side}: {judgement.verdict}: {judgement.detail}",
    ]
