"""How often does a Python pass print what llc prints?

    python benchmarks/alike.py --pass si-lower-control-flow --mcpu gfx900 before.mir

Each file holds MIR from just before the pass, as `llc -stop-before=PASS` prints it. Without
`--mcpu`, the target comes from the file. Numbering, kill and dead flags and the order of a PHI's
inputs do not count. Each function that differs is named, with the places where the Python pass
departed from LLVM on purpose; `--diff` shows how. The exit status is 1 if a difference has no
such reason, or if LLVM's verifier refuses the Python pass's output.
"""

from __future__ import annotations

import argparse
import difflib
import sys
from collections import Counter
from pathlib import Path

from oracle.llvm import open_llvm
from oracle.llvm.batch import run_passes as run_llc
from oracle.llvm.batch import verify
from oracle.llvm.protocol import Llvm
from oracle.verdict import Verdict
from pylower.mir.canonical import canonical_body
from pylower.mir.parser import read_module
from pylower.mir.printer import print_function
from pylower.mir.target import Target
from pylower.passes import PASSES, run_passes
from pylower.passes.departures import recording


def measure(llvm: Llvm, path: Path, name: str, target: Target | None, show: bool) -> Counter[str]:
    module = read_module(path, target)
    counts: Counter[str] = Counter(functions=len(module.functions))
    outcomes = run_llc(llvm, module.functions, [name], module.ir)
    differing = []
    for fn, outcome in zip(module.functions, outcomes, strict=True):
        if outcome.verdict is Verdict.INVALID_INPUT:
            counts["refused by llc"] += 1
            continue
        with recording() as departures:
            result = run_passes(fn, [name])
        reason = ", ".join(sorted(departures)) or "UNEXPLAINED"
        if outcome.verdict is not Verdict.OK:
            counts["llc fails"] += 1
            differing.append(result)
            print(f"  {fn.name}: llc {outcome.verdict} ({reason})")
            continue
        ours, theirs = canonical_body(print_function(result)), canonical_body(outcome.text)
        changed = theirs != canonical_body(print_function(fn))
        counts["changed by llc"] += changed
        if ours == theirs:
            counts["alike"] += 1
            counts["changed and alike"] += changed
            continue
        counts["differ on purpose" if departures else "unexplained"] += 1
        differing.append(result)
        print(f"  {fn.name}: differs ({reason})")
        if show:
            lines = theirs.splitlines(keepends=True), ours.splitlines(keepends=True)
            sys.stdout.writelines(difflib.unified_diff(*lines, "llc", "pylower"))
    for fn, outcome in zip(differing, verify(llvm, differing, module.ir), strict=True):
        if outcome.verdict is not Verdict.OK:
            counts["ill-formed"] += 1
            print(f"  {fn.name}: pylower's output is ill-formed: {outcome.message}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--pass", dest="name", required=True, choices=list(PASSES))
    parser.add_argument("--mcpu")
    parser.add_argument("--mattr", default="")
    parser.add_argument("--llvm", default="llc-22")
    parser.add_argument("--diff", action="store_true")
    args = parser.parse_args()
    target = Target(args.mcpu, args.mattr) if args.mcpu else None
    faults = 0
    with open_llvm(args.llvm) as llvm:
        for path in args.files:
            counts = measure(llvm, path, args.name, target, args.diff)
            print(f"{path.name}: " + ", ".join(f"{n} {what}" for what, n in counts.items()))
            faults += counts["unexplained"] + counts["ill-formed"]
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
