"""What share of llc's right outputs does `--prove` prove, and how long does that take?

Only outputs that differ from their input count. The time is that of the proof alone.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from fuzz.compare import Builds, compare
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir
from fuzz.compare.stages import Checked
from fuzz.generate import cases, ir
from oracle.llvm import open_llvm
from oracle.symbolic import search
from oracle.verdict import Verdict
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES

BATCH = 5
CPUS = ("gfx900", "gfx1030", "gfx90a", "gfx1100", "gfx1200")
SECONDS = {}
"""By the identity of a pass's input, for its first output."""


def timed(prove):
    def run(context, *others):
        start = time.process_time()
        proof = prove(context, *others)
        SECONDS.setdefault(id(context.reference.fn), time.process_time() - start)
        return proof

    return run


def generated(args, llvm):
    for name in set(PASSES).intersection(args.passes):
        for batch in range(args.cases // BATCH):
            functions = [
                case.function for case in cases((name,), 1, batch, BATCH, None, llvm.major)
            ]
            yield from compare(functions, [name], llvm, thorough=False, prove=True)


def compiled(args, llvm):
    sources = [(path, RunOptions(Target(args.mcpu))) for path in args.files]
    for batch in range(args.programs // BATCH):
        settings = ir.batch_settings(1, batch, Target(CPUS[batch % len(CPUS)]), llvm.major)
        options = RunOptions(settings.target, (), settings.opt_level, tuple(settings.extra_args))
        sources.append((ir.module_text(ir.cases(settings, 1, batch, BATCH)), options))
    for source, options in sources:
        module = read_ir(source, llvm, options)
        for each in check_ir(module, Builds(llvm), args.passes, thorough=False, prove=True):
            if isinstance(each, Checked):
                yield each.comparison


def report(title, comparisons, show):
    kinds, seconds = defaultdict(Counter), defaultdict(list)
    for each in comparisons:
        name, proof, spent = each.passes[0], each.llvm.proof, SECONDS.pop(id(each.function), 0)
        if each.changed and each.llvm.verdict is Verdict.OK:
            kinds[name][proof and proof.kind] += 1
            seconds[name].append(spent)
            if show and not (proof and proof.bound is None):
                print(f"  {name} {each.function.label} {each.function.target} {proof} {spent:.1f}")
    for name, count in kinds.items():
        total, ordered = count.total(), sorted(seconds[name])
        print(
            f"{title}, {name}: of {total}, {count['full'] / total:.1%} full and"
            f" {count['bounded'] / total:.1%} bounded; median {median(ordered):.2f} s,"
            f" 95th percentile {ordered[int(0.95 * total)]:.2f} s",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="IR to compile as well")
    parser.add_argument("--cases", type=int, default=200, help="generated for each pass")
    parser.add_argument("--programs", type=int, default=50, help="generated as IR")
    parser.add_argument("--passes", type=lambda text: text.split(","), default=list(PASSES))
    parser.add_argument("--mcpu", default="", help="for the files")
    parser.add_argument("--llvm", default="llc-22")
    parser.add_argument("--show", action="store_true", help="name what has no full proof")
    args = parser.parse_args()
    search.prove = timed(search.prove)
    with open_llvm(args.llvm) as llvm:
        report("generated", generated(args, llvm), args.show)
        report("compiled", compiled(args, llvm), args.show)


if __name__ == "__main__":
    main()
