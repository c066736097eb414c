"""How much CPU time does a campaign take to find each of a sample of known bugs?

    python benchmarks/first_finding.py --seeds 1 2 3 4 5 --limit 300

For each bug it takes the newest of `--releases` that has it, and runs the work units of
`pylower fuzz --pass P --seed S` until one shows that very bug. The time is that of Python and llc
up to the end of the unit, without reduction. A reproducer is never a seed; it says what counts:

- the same signature, and every trait by which a campaign would group the reproducer;
- the same workarounds of pylower's pass and no other, so that no second known bug can be the cause;
- where a later release has the fix, a right result on that release.
"""

from __future__ import annotations

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fuzz.campaign.plan import Plan
from fuzz.campaign.process import cpu_seconds
from fuzz.campaign.sources import mir_cases
from fuzz.compare import LLVM, Comparison, compare
from fuzz.compare.case import TestCase, read_cases
from fuzz.compare.signature import Signature, signature_of
from fuzz.known import CORPUS
from fuzz.triage.bisect import try_on
from fuzz.triage.findings.cause import Cause, describe
from oracle.llvm import Llvm, open_llvm
from oracle.verdict import Verdict

CASES = Path(__file__).resolve().parents[1] / "tests" / "triage" / "known-cases.json"


@dataclass(frozen=True)
class Bug:
    name: str
    bad: int
    fixed: int | None
    signature: Signature
    cause: Cause

    def shows_in(self, comparison: Comparison, failure: Cause, llvms: Mapping[int, Llvm]) -> bool:
        if signature_of(comparison.llvm) != self.signature:
            return False
        if not self.cause.explains(failure) or failure.workarounds != self.cause.workarounds:
            return False
        if self.fixed is None:
            return True
        later = try_on(TestCase(comparison.function, comparison.passes), llvms[self.fixed])
        return later.llvm.verdict is Verdict.OK


class Found(NamedTuple):
    seconds: float
    case: int


def known_bug(entry: dict[str, Any], llvms: Mapping[int, Llvm]) -> Bug:
    path = CORPUS / entry["file"]
    bad = max(llvms.keys() & entry["bad"])
    fixed = min((good for good in llvms.keys() & entry["good"] if good > bad), default=None)
    (case,) = read_cases(path.read_text(encoding="utf-8"), str(path))
    comparison = try_on(case, llvms[bad])
    if comparison.llvm.verdict != entry["kind"]:
        raise SystemExit(f"{path.name} is {comparison.llvm.verdict} on LLVM {bad}")
    cause = describe(comparison, LLVM).minimal()
    return Bug(path.stem, bad, fixed, signature_of(comparison.llvm), cause)


def hunt(
    bugs: Sequence[Bug], seed: int, limit: float, llvms: Mapping[int, Llvm]
) -> dict[str, Found]:
    """One campaign for bugs of the same pass and release. It stops once it has them all."""
    passes, llvm = bugs[0].cause.passes, llvms[bugs[0].bad]
    found: dict[str, Found] = {}
    spent, count = 0.0, 0
    for unit in Plan((passes,), seed, seconds=limit).units():
        start = cpu_seconds()
        functions = [case.function for case in mir_cases(unit.batch, llvm.major)]
        comparisons = compare(functions, passes, llvm, thorough=False)
        failures = [
            (place, comparison, describe(comparison, LLVM))
            for place, comparison in enumerate(comparisons, count + 1)
            if comparison.llvm.verdict.is_wrong
        ]
        spent += cpu_seconds() - start
        count += len(functions)
        if spent > limit:
            break
        for place, comparison, failure in failures:
            for bug in bugs:
                if bug.name not in found and bug.shows_in(comparison, failure, llvms):
                    found[bug.name] = Found(spent, place)
        if len(found) == len(bugs):
            break
    return found


def row(bug: Bug, results: Sequence[Found | None]) -> str:
    hits = [result.seconds for result in results if result]
    median = f"{statistics.median(hits):.1f} s" if hits else "-"
    each = ", ".join(f"{r.seconds:.1f} s (case {r.case})" if r else "missed" for r in results)
    return f"{bug.name:30} LLVM {bug.bad}  {len(hits)}/{len(results)}  median {median:8} {each}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--limit", type=float, default=300, help="CPU seconds for each campaign")
    parser.add_argument("--releases", type=int, nargs="+", default=[16, 19, 22])
    parser.add_argument("--only", nargs="+", default=[""], help="starts of the bugs' names")
    args = parser.parse_args()
    entries = json.loads(CASES.read_text(encoding="utf-8"))
    with ExitStack() as stack:
        llvms = {major: stack.enter_context(open_llvm(str(major))) for major in args.releases}
        campaigns = defaultdict(list)
        for entry in entries:
            if entry["file"].startswith(tuple(args.only)):
                bug = known_bug(entry, llvms)
                campaigns[bug.cause.passes, bug.bad].append(bug)
        for bugs in campaigns.values():
            runs = [hunt(bugs, seed, args.limit, llvms) for seed in args.seeds]
            for bug in bugs:
                print(row(bug, [run.get(bug.name) for run in runs]), flush=True)


if __name__ == "__main__":
    main()
