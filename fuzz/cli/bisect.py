"""`pylower bisect`: which releases of LLVM are wrong on a case."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fuzz.cli.errors import note, status_of
from fuzz.cli.formats import is_ir
from fuzz.cli.options import (
    FunctionsOption,
    JsonOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    OptLevelOption,
    PassOption,
)
from fuzz.cli.oracles import each_llvm
from oracle.verdict import Verdict

if TYPE_CHECKING:
    from fuzz.cli.source import Overrides
    from fuzz.compare import Comparison
    from oracle.llvm import Llvm

Row = dict[str, Any]


def bisect(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .mir, .ll or .bc file.")],
    llvms: Annotated[
        list[str] | None,
        typer.Option(
            "--llvm", metavar="L", help="Try this LLVM, not every release. May be repeated."
        ),
    ] = None,
    passes: PassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    opt_level: OptLevelOption = None,
    functions: FunctionsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a case on releases 14 to 22, downloading those that are missing.

    A release that cannot read the case is invalid-input, and counts as neither right nor wrong.
    """
    from fuzz.cli.results import FORMAT_VERSION
    from fuzz.cli.source import Overrides, require_functions
    from fuzz.triage.bisect import by_outcome, describe_releases

    overrides = Overrides(passes, mcpu, mattr, mtriple, opt_level, functions)
    judge = _judge_ir if is_ir(file) else _judge_mir
    rows: list[Row] = []
    for row in judge(file, overrides, llvms):
        rows.append(row)
        (note if as_json else print)(_in_words(row))
    require_functions(functions, (row["function"] for row in rows))
    dated = _by_case(rows)
    if as_json:
        ranges = [{"function": f, "pass": p, **by_outcome(v)} for (f, p), v in dated.items()]
        print(json.dumps({"format": FORMAT_VERSION, "results": rows, "releases": ranges}, indent=2))
    else:
        for (function, chain), verdicts in dated.items():
            print(f"{function}: {chain}: {describe_releases(verdicts)}")
    raise typer.Exit(status_of(filter(None, (row[n] for row in rows for n in ("llvm", "pylower")))))


def _judge_mir(file: str, overrides: Overrides, specs: Sequence[str] | None) -> Iterator[Row]:
    from fuzz.cli.source import Source
    from fuzz.compare.case import TestCase
    from fuzz.triage.bisect import try_on

    source = Source(file, overrides)
    chain = source.passes()
    cases = [TestCase(fn, chain, source.options, source.ir) for fn in source.functions()]
    for llvm in each_llvm(specs, overrides.mattr):
        for case in cases:
            comparison = try_on(case, llvm)
            yield _row(file, llvm, comparison) | {
                "respelt": comparison.function is not case.function
            }


def _judge_ir(file: str, overrides: Overrides, specs: Sequence[str] | None) -> Iterator[Row]:
    """A release that cannot read the module gets one row, which stands for all its functions."""
    from fuzz.cli.check_ir import IrFile
    from fuzz.compare.ir_source import IrError
    from fuzz.compare.pipeline import Checked
    from oracle.llvm.protocol import UnsupportedError

    module = IrFile(file, overrides)
    for llvm in each_llvm(specs, overrides.mattr):
        try:
            results = list(module.results(module.read(llvm), llvm))
        except (IrError, UnsupportedError) as error:
            unread = dict.fromkeys(("llvm", "pylower"), Verdict.INVALID_INPUT)
            yield _place(file, "*", "*", llvm) | unread | {"detail": str(error)}
        else:
            yield from (_row(file, llvm, r.comparison) for r in results if isinstance(r, Checked))


def _place(file: str, function: str, chain: str, llvm: Llvm) -> Row:
    oracle = {"oracle": llvm.name, "version": llvm.version}
    return {"file": file, "function": function, "pass": chain, **oracle}


def _row(file: str, llvm: Llvm, comparison: Comparison) -> Row:
    return _place(file, comparison.function.label, ",".join(comparison.passes), llvm) | {
        "pylower": None,
        **{name: judgement.verdict for name, judgement in comparison.judgements.items()},
        "detail": next(filter(None, (j.detail for j in comparison.judgements.values())), ""),
    }


def _in_words(row: Row) -> str:
    words = [f"{row['version']:<8} {row['function']}", row["pass"], row["llvm"]]
    words[-1] += " (respelt for this release)" * row.get("respelt", False)
    if row["pylower"] and row["pylower"].is_wrong:
        words[-1] += f" (pylower: {row['pylower']})"
    return ": ".join(filter(None, [*words, row["detail"]]))


def _by_case(rows: Sequence[Row]) -> dict[tuple[str, str], dict[str, Verdict]]:
    unread = {row["version"]: row["llvm"] for row in rows if row["pass"] == "*"}
    cases: dict[tuple[str, str], dict[str, Verdict]] = {}
    for row in rows:
        if row["pass"] != "*":
            verdicts = cases.setdefault((row["function"], row["pass"]), dict(unread))
            verdicts[row["version"]] = row["llvm"]
    return cases
