"""Which branches of the Python passes do generated cases take?

    python benchmarks/branches.py --llvm llc-22 --llvm llc-19

Runs the first cases of a campaign's batches through the passes, for every generator, and prints
coverage.py's share of branches taken and each one that is missed. One batch in ten is spelt for
each `--llvm` after the first. The batches that took a new branch then go through that llc,
and only their cases with a verdict on both sides count.
Without `--llvm` the spellings are those of LLVM 22 and 19, and nothing is judged.
"""

from __future__ import annotations

import argparse
import json
import linecache
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from coverage import Coverage

from fuzz.compare import TestCase, compare
from fuzz.generate import GENERATORS, cases
from oracle.llvm import Llvm, open_llvm
from pylower.mir.model import Function

PASSES = Path(__file__).parent.parent / "pylower" / "passes"
BATCH = 8


class Batch(NamedTuple):
    passes: list[str]
    release: int
    functions: list[Function]


def batches(names: list[str], seed: int, count: int, releases: list[int]) -> Iterator[Batch]:
    for name, index in product(names, range(count // BATCH)):
        passes = name.split(",")
        release = releases[index % 10 if index % 10 < len(releases) else 0]
        batch = cases(passes, seed, index, BATCH, release=release)
        yield Batch(passes, release, [case.function for case in batch])


def trace(coverage: Coverage, todo: Iterable[Batch]) -> list[Batch]:
    """Run the batches. Returns those that did something new."""
    # Importing the passes and filling their caches take branches too, so both start afresh.
    for name in [n for n in sys.modules if n.startswith(("pylower.passes", "fuzz.compare.python"))]:
        del sys.modules[name]
    with coverage.collect():
        from fuzz.compare.python import run_python
    novel, known = [], 0
    for batch in todo:
        with coverage.collect():
            run_python([TestCase(function, tuple(batch.passes)) for function in batch.functions])
        data = coverage.get_data()
        arcs = sum(len(data.arcs(file) or ()) for file in data.measured_files())
        if arcs > known:
            novel.append(batch)
        known = arcs
    return novel


def report(coverage: Coverage) -> None:
    with TemporaryDirectory() as folder:
        coverage.json_report(outfile=str(path := Path(folder, "coverage.json")))
        measured = json.loads(path.read_text())
    for file, details in measured["files"].items():
        for line, to in details["missing_branches"]:
            goal = linecache.getline(file, to).strip() if to > 0 else "(the function's end)"
            print(f"{file.split('passes/')[-1]}:{line} -> {goal}")
    taken, total = (measured["totals"][key] for key in ("covered_branches", "num_branches"))
    print(f"branches taken: {taken} of {total}, {taken / total:.1%}")


def judged_part(batch: Batch, llvm: Llvm) -> Batch:
    results = compare(batch.functions, batch.passes, llvm, thorough=False)
    judged = [
        r.function for r in results if r.llvm.verdict.is_judged and r.pylower.verdict.is_judged
    ]
    return batch._replace(functions=judged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pass", dest="names", action="append", choices=GENERATORS)
    parser.add_argument("--llvm", action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=4000, help="for each generator")
    args = parser.parse_args()
    with ExitStack() as stack:
        opened = [stack.enter_context(open_llvm(name)) for name in args.llvm]
        llvms = {llvm.major: llvm for llvm in opened}
        todo = batches(args.names or [*GENERATORS], args.seed, args.cases, [*llvms] or [22, 19])
        coverage = Coverage(data_file=None, branch=True, source=[str(PASSES)], config_file=False)
        novel = trace(coverage, todo)
        if llvms:
            judged = [judged_part(batch, llvms[batch.release]) for batch in novel]
            count = sum(len(batch.functions) for batch in judged)
            print(
                f"{count} of the {BATCH * len(novel)} cases in batches with a new branch are judged"
            )
            coverage.erase()
            trace(coverage, judged)
        report(coverage)


if __name__ == "__main__":
    main()
