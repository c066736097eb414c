"""The part of `pylower check` that takes logs."""

from __future__ import annotations

from pathlib import Path

from fuzz.cli.options import override_target
from fuzz.cli.recording import record
from fuzz.cli.results import Place, Results
from fuzz.cli.runs import Overrides
from fuzz.compare.logs import check_log, never_compiled
from fuzz.compare.stages import NotRun
from fuzz.progress import show_progress
from pylower.mir.log import read_log


def check_log_file(path: str, overrides: Overrides, results: Results, out: Path) -> set[str]:
    """Judge it, save findings in `out`, and return the names of its functions."""
    show_progress(f"{path}: reading")
    given = {"mcpu": overrides.mcpu, "mattr": overrides.mattr, "mtriple": overrides.mtriple}
    logged = read_log(path, override_target(None, *given.values()))
    options = [f"--{name}={value}" for name, value in given.items() if value]
    functions, seen = overrides.functions or (), set()
    for result in check_log(logged, overrides.pass_names, functions, prove=overrides.prove):
        if isinstance(result, NotRun):
            results.add_gap(f"{path}: {result.name}: the log shows no run of {result.pass_name}")
        else:
            record(results, Place(path, result.name, None), result, options, out)
        seen.add(result.name)
        show_progress(f"{path}: function {len(seen)} of {len(functions or logged)}")
    missing = [name for name in never_compiled(logged) if name in functions or not functions]
    if missing:
        results.add_gap(f"{path} has no machine code of {', '.join(missing)}; is it cut short?")
    return {*seen, *missing}
