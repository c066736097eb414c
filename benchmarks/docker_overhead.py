"""What Docker costs: the same batch through the same build of llc, outside and inside a container.

Usage: python benchmarks/docker_overhead.py [RELEASE]
"""

import statistics
import sys
import time

from fuzz.generate import cases
from oracle.llvm import open_llvm
from oracle.llvm.batch import run_passes

PASSES = ("si-lower-control-flow",)
FUNCTIONS = 250
ROUNDS = 15


def main(release: int) -> None:
    functions = [case.function for case in cases(PASSES, 0, 0, FUNCTIONS, release=release)]
    with open_llvm(str(release)) as local, open_llvm(f"docker:{release}") as docker:
        seconds: dict[str, list[float]] = {local.name: [], docker.name: []}
        for _ in range(ROUNDS):
            for llvm in (local, docker):
                start = time.perf_counter()
                run_passes(llvm, functions, PASSES)
                seconds[llvm.name].append(time.perf_counter() - start)
    for label, summary in (("median", statistics.median), ("best", min)):
        outside, inside = map(summary, seconds.values())
        print(
            f"{label} of {ROUNDS} batches of {FUNCTIONS}: local {outside * 1000:.0f} ms, "
            f"Docker {inside * 1000:.0f} ms, ratio {inside / outside:.2f}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 22)
