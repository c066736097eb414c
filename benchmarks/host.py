"""Compare the simulator with the host CPU on generated integer programs.

The exit status is 1 if they disagree on any.
"""

import argparse
import sys
from collections import Counter

from fuzz.generate.spelling import known_targets
from fuzz.selfcheck import check_batch
from oracle.llvm import open_llvm

BATCH = 100


def compare_with_host(programs: int, spec: str, first_seed: int) -> int:
    points, disagreements = Counter(), 0
    with open_llvm(spec) as llvm:
        targets = known_targets(llvm.major)
        for seed, start in enumerate(range(0, programs, BATCH), first_seed):
            target, level = targets[seed % len(targets)], 0 if seed % 5 == 4 else 2
            count = min(BATCH, programs - start)
            for outcome in check_batch(llvm, target, level, seed, count):
                points[outcome.points] += 1
                if outcome.disagreement:
                    disagreements += 1
                    where = f"seed {seed}, {target}, -O{level}, {outcome.name}"
                    print(f"{where}: {outcome.disagreement}", flush=True)
    print(f"{disagreements} disagreements; programs by points simulated: {dict(points)}")
    return int(disagreements > 0)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", type=int, nargs="?", default=5000)
    parser.add_argument("llvm", nargs="?", default="embedded")
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    args = parser.parse_args()
    return compare_with_host(args.programs, args.llvm, args.first_seed)


if __name__ == "__main__":
    sys.exit(main())
