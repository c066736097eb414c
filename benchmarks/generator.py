"""How good are the generated cases?

    python benchmarks/generator.py --pass si-wqm --llvm llc-19 --cases 2000

Prints the size of the cases, the time to generate one, each side's verdicts, the share of blocks
that some wave reached, and each kind of LLVM failure with the first case that shows it.
"""

from __future__ import annotations

import argparse
import re
import statistics
import time
from collections import Counter, defaultdict
from itertools import groupby

from fuzz.compare import Comparison, compare
from fuzz.generate import cases
from oracle.llvm import Llvm, open_llvm
from pylower.mir.model import Function

# Far smaller than a campaign's batches, so that a short run sees many sets of switches.
BATCH = 10


def generate(passes: list[str], seed: int, count: int, release: int) -> list[Function]:
    start = time.process_time()
    functions = [
        case.function
        for index in range(count // BATCH)
        for case in cases(passes, seed, index, BATCH, release=release)
    ]
    each = (time.process_time() - start) / len(functions)
    median = statistics.median(sum(1 for _ in function.instrs()) for function in functions)
    print(f"{len(functions)} cases, median {median} instructions, {1000 * each:.2f} ms each")
    return functions


def kind_of_failure(comparison: Comparison) -> str:
    """The verdict, with the Python pass's workarounds or else the start of the message."""
    workarounds = comparison.workarounds
    message = re.sub(r"\d+", "N", comparison.llvm.detail.split(": ")[0])[:60]
    return f"{comparison.llvm.verdict}: {', '.join(sorted(workarounds)) or message}"


def judge_all(functions: list[Function], passes: list[str], llvm: Llvm) -> None:
    places = {function.name: place for place, function in enumerate(functions, 1)}
    comparisons: list[Comparison] = []
    for _, group in groupby(sorted(functions, key=lambda f: str(f.target)), lambda f: f.target):
        comparisons += compare(list(group), passes, llvm, thorough=False)
    for side in ("llvm", "pylower"):
        verdicts = Counter(comparison.judgements[side].verdict for comparison in comparisons)
        judged = sum(count for verdict, count in verdicts.items() if verdict.is_judged)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        print(f"{side}: {judged / len(comparisons):.1%} judged: {counts}")
    reached = sum(comparison.pylower.blocks_reached for comparison in comparisons)
    print(f"blocks reached: {reached / sum(c.pylower.blocks for c in comparisons):.1%}")
    failures = defaultdict(list)
    for comparison in comparisons:
        if comparison.llvm.verdict.is_wrong:
            failures[kind_of_failure(comparison)].append(places[comparison.function.name])
    for kind, found in sorted(failures.items()):
        print(f"  {len(found):5} times, first in case {min(found):5}  {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pass", dest="passes", required=True)
    parser.add_argument("--llvm")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=2000)
    args = parser.parse_args()
    passes = args.passes.split(",")
    with open_llvm(args.llvm) as llvm:
        judge_all(generate(passes, args.seed, args.cases, llvm.major), passes, llvm)


if __name__ == "__main__":
    main()
