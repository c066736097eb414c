"""Which branches of the Python passes do generated cases take?

    python benchmarks/branches.py --llvm llc-22 --llvm llc-19

Runs the first cases of a campaign's batches through the passes, for every generator, and prints
coverage.py's share of branches taken and each one that is missed. One batch in ten is spelt for
each `--llvm` after the first. Every batch that took a new branch is then judged, and the exit
status is 1 if one of its cases could not be, since the figure might then rest on invalid input.
Without `--llvm` the spellings are those of LLVM 22 and 19, and nothing is judged.
"""

from __future__ import annotations

import argparse
import json
import linecache
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from coverage import Coverage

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


def trace(coverage: Coverage, todo: Iterator[Batch]) -> list[Batch]:
    """Run the batches. Returns those that did something new."""
    with coverage.collect():  # Importing the passes takes branches too.
        from fuzz.lowering import lower
        from pylower.passes import Options
    novel, known = [], 0
    for batch in todo:
        with coverage.collect():
            for function in batch.functions:
                lower(function, batch.passes, Options())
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


def all_judged(novel: list[Batch], llvms: dict[int, Llvm]) -> bool:
    from fuzz.compare import compare  # It imports the passes, which `trace` must do first.

    unjudged = [
        f"{comparison.function.name} of {','.join(batch.passes)}: {side.verdict}: {side.detail}"
        for batch in novel
        for comparison in compare(batch.functions, batch.passes, llvms[batch.release], False)
        for side in (comparison.llvm, comparison.pylower)
        if not side.verdict.is_judged
    ]
    print(f"{len(novel)} batches took a new branch; {len(unjudged)} verdicts on them are open")
    sys.stdout.writelines(f"  {line}\n" for line in unjudged)
    return not unjudged


def main() -> int:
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
        report(coverage)
        return 0 if not llvms or all_judged(novel, llvms) else 1


if __name__ == "__main__":
    sys.exit(main())
