"""`pylower bisect`: which releases of LLVM are wrong on a case."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fuzz.cli.errors import note, status_of
from fuzz.cli.formats import is_ir
from fuzz.cli.options import (
    AnyPassOption,
    FunctionsOption,
    GlobalIselOption,
    JsonOption,
    LlcArgsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    require_passes,
)
from fuzz.cli.oracles import each_llvm
from fuzz.progress import enable_progress, show_progress
from oracle.verdict import Verdict

if TYPE_CHECKING:
    from fuzz.cli.runs import Overrides
    from fuzz.compare import Comparison
    from oracle.llvm import Llvm
    from pylower.mir.runline import RunOptions

Row = dict[str, Any]


def bisect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    llvms: Annotated[
        list[str] | None,
        typer.Option(
            "--llvm", metavar="L", help="Try this LLVM, not every release. May be repeated."
        ),
    ] = None,
    passes: AnyPassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    global_isel: GlobalIselOption = None,
    llc_args: LlcArgsOption = None,
    functions: FunctionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a case on releases 14 to 22, downloading those that are missing.

    A release that cannot read the case is invalid-input, and counts as neither right nor wrong.
    """
    from fuzz.cli.results import FORMAT_VERSION
    from fuzz.cli.runs import Overrides
    from fuzz.cli.source import require_functions
    from fuzz.triage.bisect import by_outcome, describe_releases

    enable_progress()
    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions, global_isel, llc_args)
    judge = _judge_ir if is_ir(file) else _judge_mir
    rows: list[Row] = []
    for row in judge(file, overrides, llvms):
        rows.append(row)
        show_progress()
        (note if as_json else print)(_in_words(row))
    require_functions(functions, (row["function"] for row in rows))
    dated = _by_case(rows)
    if as_json:
        ranges = [
            {"function": f, "pass": p, "run": r, **by_outcome(v)} for (f, p, r), v in dated.items()
        ]
        print(json.dumps({"format": FORMAT_VERSION, "results": rows, "releases": ranges}, indent=2))
    else:
        is_one_run = len({run for _, _, run in dated}) == 1
        for (function, chain, run), verdicts in dated.items():
            which = chain if is_one_run else f"{chain}, {run}"
            print(f"{function}: {which}: {describe_releases(verdicts)}")
    raise typer.Exit(status_of(filter(None, (row[n] for row in rows for n in ("llvm", "pylower")))))


def _judge_mir(file: str, overrides: Overrides, specs: Sequence[str] | None) -> Iterator[Row]:
    from fuzz.cli.source import Source
    from fuzz.compare.case import TestCase
    from fuzz.triage.bisect import try_on
    from pylower.passes import Options

    source = Source(file, overrides)
    runs = source.runs()
    for llvm in _releases(specs, overrides, [name for run, _ in runs for name in run.passes]):
        for run, chain in runs:
            for fn in source.functions(run.target):
                comparison = try_on(
                    TestCase(fn, chain, Options.of(run), source.ir, source.waves), llvm
                )
                yield _row(file, run, llvm, comparison) | {"respelt": comparison.function is not fn}


def _judge_ir(file: str, overrides: Overrides, specs: Sequence[str] | None) -> Iterator[Row]:
    """A release that cannot read the module gets one row, which stands for all its functions."""
    from fuzz.cli.check_ir import IrFile
    from fuzz.compare import Builds
    from fuzz.compare.final import PIPELINE
    from fuzz.compare.ir_source import IrError
    from fuzz.compare.stages import Checked
    from oracle.llvm.protocol import UnsupportedError

    module = IrFile(file, overrides)
    for llvm in _releases(specs, overrides, [n for n in overrides.pass_names if n != PIPELINE]):
        for run in module.runs:
            try:
                for each in module.results(module.read(llvm, run), Builds(llvm)):
                    if isinstance(each, Checked):
                        yield _row(file, run, llvm, each.comparison)
            except (IrError, UnsupportedError) as error:
                unread = dict.fromkeys(("llvm", "pylower"), Verdict.INVALID_INPUT)
                detail = str(error).partition("\n")[0]
                yield _place(file, "*", "*", run, llvm) | unread | {"detail": detail}


def _releases(
    specs: Sequence[str] | None, overrides: Overrides, passes: Sequence[str]
) -> Iterator[Llvm]:
    """Some releases may lack a pass. It is an error if all do."""
    from oracle.llvm.protocol import UnsupportedError

    errors: list[UnsupportedError | None] = []
    for llvm in each_llvm(specs, overrides.mattr):
        show_progress(f"trying {llvm}")
        try:
            require_passes(llvm, passes)
            errors.append(None)
        except UnsupportedError as error:
            errors.append(error)
        yield llvm
    if errors[-1] and all(errors):
        raise errors[-1]


def _place(file: str, function: str, chain: str, run: RunOptions, llvm: Llvm) -> Row:
    from fuzz.cli.runs import unusual_options

    how = " ".join([str(run.target), *unusual_options(run)])
    oracle = {"oracle": llvm.name, "version": llvm.version}
    return {"file": file, "function": function, "pass": chain, "run": how, **oracle}


def _row(file: str, run: RunOptions, llvm: Llvm, comparison: Comparison) -> Row:
    from fuzz.compare.final import PipelineComparison
    from pylower.ir.extract import shown_name

    name, chain = shown_name(comparison.function.label), ",".join(comparison.passes)
    row = _place(file, name, chain, run, llvm) | {
        "pylower": None,
        **{name: judgement.verdict for name, judgement in comparison.judgements.items()},
        "detail": next(filter(None, (j.detail for j in comparison.judgements.values())), ""),
    }
    if isinstance(comparison, PipelineComparison):
        row |= {"from": comparison.final.reference, "guilty": comparison.final.guilty or None}
    return row


def _in_words(row: Row) -> str:
    words = [f"{row['version']:<8} {row['function']}", row["pass"], row["llvm"]]
    words[-1] += f" in {row['guilty']}" if row.get("guilty") else ""
    words[-1] += " (respelt for this release)" * row.get("respelt", False)
    if row["pylower"] and row["pylower"].is_wrong:
        words[-1] += f" (pylower: {row['pylower']})"
    return ": ".join(filter(None, [*words, row["detail"]]))


def _by_case(rows: Sequence[Row]) -> dict[tuple[str, str, str], dict[str, Verdict]]:
    """By function, pass and run."""
    cases: dict[tuple[str, str, str], dict[str, Verdict]] = {}
    unread = [row for row in rows if row["pass"] == "*"]
    for row in rows:
        if row["pass"] != "*":
            start = {each["version"]: each["llvm"] for each in unread if each["run"] == row["run"]}
            verdicts = cases.setdefault((row["function"], row["pass"], row["run"]), start)
            verdicts[row["version"]] = row["llvm"]
    return cases
