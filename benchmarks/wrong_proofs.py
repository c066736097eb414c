"""Is a wrong output ever proved? It exits with 1 if so.

The wrong outputs are llc's own miscompiles of generated cases, and the edits of `edits.py`.
`--prove` would never get to the prover with these, since seeded waves show them wrong first. Here
they go straight to it, and it must do without the samples that it uses to give up early.
"""

import argparse
import random
import sys
from collections import Counter

from benchmarks.edits import BATCH, edits
from fuzz.compare import LLVM, compare
from fuzz.generate import cases
from oracle.judge import Reference
from oracle.llvm import open_llvm
from oracle.stages import meaning
from oracle.stages.entry import constants_of, entry_for
from oracle.stages.frames import layout_of
from oracle.stages.program import load
from oracle.stages.symbols import Module
from oracle.symbolic.context import Context
from oracle.symbolic.proof import prove
from oracle.verdict import Verdict
from pylower.mir.parser import parse_function
from pylower.passes import PASSES


class Blind(Context):
    def is_seen(self, bit, excused):
        return False


def proof_of(before, after, passes, budget=3_000_000):
    how, layout = meaning.of_reference(before, passes, after), layout_of(before, after)
    reference = load(before, how, layout, Module())
    candidate = load(after, meaning.of_candidate(after, how), layout, Module())
    context = Blind(reference, candidate, entry_for(reference), constants_of(before))
    return prove(context, set(), budget, may_be_bounded=True)


def is_refuted(proof, example):
    """A bounded proof says nothing of a wave that runs a block more often than its bound."""
    entries = Counter(step.block for step in example.input_path if step.index < 0)
    return proof.bound is None or max(entries.values()) <= proof.bound


def wrong_outputs(name, llvm, seed=1):
    """Without end. Each with its input, its counterexample and what was done to it."""
    rng = random.Random(name)
    for batch in range(sys.maxsize):
        functions = [case.function for case in cases((name,), seed, batch, BATCH, None, llvm.major)]
        for result in compare(functions, [name], llvm, thorough=False, verify_python=False):
            if result.llvm.verdict not in (Verdict.OK, Verdict.MISCOMPILE):
                continue
            before = result.function
            after, quick = (
                parse_function(result.outputs[LLVM], before),
                Reference(before, [name], False),
            )
            is_right = result.llvm.verdict is Verdict.OK
            for output, text in edits(before, after, rng) if is_right else [(after, "llc's own")]:
                if quick.judge(output).verdict is Verdict.MISCOMPILE:
                    example = Reference(before, [name]).judge(output).counterexample
                    yield before, output, example, text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", type=int, nargs="?", default=300, help="for each pass")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--llvm", default="llc-22")
    args, total = parser.parse_args(), Counter()
    with open_llvm(args.llvm) as llvm:
        for name in PASSES:
            tally, outputs = Counter(), wrong_outputs(name, llvm, args.seed)
            for _ in range(args.outputs):
                before, after, example, text = next(outputs)
                if proof := proof_of(before, after, [name]):
                    tally["wrongly" if is_refuted(proof, example) else "beyond"] += 1
                    print(f"  {before.name}, {proof}: {text}", flush=True)
            print(
                f"{name}: of {args.outputs} wrong outputs, {tally['wrongly']} are wrongly proved;"
                f" {tally['beyond']} go wrong only beyond their proof's bound",
                flush=True,
            )
            total += tally
    sys.exit(bool(total["wrongly"]))


if __name__ == "__main__":
    main()
