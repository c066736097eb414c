"""Compare the simulator with the host CPU on generated integer programs.

Usage: python benchmarks/host.py [PROGRAMS [LLVM [FIRST_SEED]]]
"""

import sys
from collections import Counter

from fuzz.generate.spelling import known_targets
from fuzz.selfcheck import check_batch
from oracle.llvm import open_llvm

BATCH = 100


def main(programs="5000", spec="embedded", first_seed="0"):
    points, disagreements = Counter(), 0
    with open_llvm(spec) as llvm:
        targets = known_targets(llvm.major)
        for seed, start in enumerate(range(0, int(programs), BATCH), int(first_seed)):
            target, level = targets[seed % len(targets)], 0 if seed % 5 == 4 else 2
            count = min(BATCH, int(programs) - start)
            for outcome in check_batch(llvm, target, level, seed, count):
                points[outcome.points] += 1
                if outcome.disagreement:
                    disagreements += 1
                    where = f"seed {seed}, {target}, -O{level}, {outcome.name}"
                    print(f"{where}: {outcome.disagreement}", flush=True)
    print(f"{disagreements} disagreements; programs by points simulated: {dict(points)}")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
