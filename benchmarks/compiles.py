"""How much of the generated IR does llc compile?

    python benchmarks/compiles.py --llvm 22 --llvm 14 --batches 120

Prints the share for each release, GPU and selector, and then each kind of failure. A case that
fails is lost to a campaign unless the failure is LLVM's bug.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from fuzz.generate import ir
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.failures import Failure, read_failure
from oracle.llvm.isolate import Aborted, isolate
from oracle.llvm.protocol import compile_ir

BATCH = 10


def failures(llvm: Llvm, settings: ir.IrSettings, cases: list[ir.IrCase]) -> dict[int, Failure]:
    numbers = {case.name: number for number, case in enumerate(cases)}

    def attempt(group):
        source = ir.module_text([cases[number] for number in group]).encode()
        run = compile_ir(llvm, settings.llc_args(), source)
        if run.status == 0:
            return dict.fromkeys(group)
        failure = read_failure(run)
        return Aborted(failure, numbers.get((failure.function or "").partition(".")[0]))

    return {n: result for n, result in isolate(range(len(cases)), attempt).items() if result}


def measure(llvm: Llvm, seed: int, batches: int, keep: Path | None) -> None:
    targets, tried, failed, kinds = ir.known_targets(llvm.major), Counter(), Counter(), Counter()
    for index in range(batches):
        settings = ir.batch_settings(seed, index, targets[index % len(targets)], llvm.major)
        selector = "GlobalISel" if settings.global_isel else "SelectionDAG"
        cases = ir.cases(settings, seed, index, BATCH)
        found = failures(llvm, settings, cases)
        for key in (("all", selector), (settings.target.cpu, selector)):
            tried[key] += BATCH
            failed[key] += len(found)
        for number, failure in found.items():
            kinds[selector, re.sub(r"%?\w*\d[\w.]*", "N", failure.message)[:110]] += 1
            if keep:
                head = f"; RUN: llc {' '.join(settings.llc_args())} %s\n; {failure.message}\n"
                path = keep / f"{llvm.major}-{cases[number].name}.ll"
                path.write_text(head + ir.module_text([cases[number]]))
    for selector in ("SelectionDAG", "GlobalISel"):
        shares = (f"{k[0]} {1 - failed[k] / n:.1%}" for k, n in tried.items() if k[1] == selector)
        print(f"LLVM {llvm.major}, {selector}, {tried['all', selector]} cases: {', '.join(shares)}")
    for (selector, message), count in kinds.most_common():
        print(f"  {count:4}  {selector}: {message}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--llvm", action="append", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batches", type=int, default=120, help=f"of {BATCH} cases each")
    parser.add_argument("--keep", type=Path, help="a folder for the cases that fail")
    args = parser.parse_args()
    for spec in args.llvm:
        with open_llvm(spec) as llvm:
            measure(llvm, args.seed, args.batches, args.keep)


if __name__ == "__main__":
    main()
