"""Would steering by the branches of the Python passes beat the plain generator?

    python benchmarks/steering.py --seconds 20 --seeds 3

Both get the same CPU time. The steered one traces each case, keeps those that take a new arc, and
gets half of its cases by mutating the bytes of kept ones. A case is charged its generation, its
pass, its tracing if it is steered, and `--rest` for llc and the simulator, which are not run. The
measures are the arcs taken and the departures met: each departure marks a distinct bug of LLVM.
"""

from __future__ import annotations

import argparse
import itertools
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pylower.passes
from fuzz.campaign.plan import Plan
from fuzz.campaign.sources import mir_cases
from fuzz.generate import Case
from fuzz.generate.settings import NEWEST_RELEASE
from pylower.passes import PASSES, run_passes
from pylower.passes.departures import recording

USED_BYTES = 400
"""Few cases read more of their bytes than this."""
PASSES_FOLDER = Path(pylower.passes.__file__).parent

Arc = tuple[str, int, int]
"""A file, a line and the line that ran next. Line 0 is a function's entry or exit."""


@contextmanager
def tracing() -> Iterator[set[Arc]]:
    """Collect the arcs taken inside the `with` block. coverage.py is slow to tell cases apart."""
    arcs: set[Arc] = set()
    folder = str(PASSES_FOLDER)

    def enter(frame, _event, _argument):
        file, last = frame.f_code.co_filename, 0
        if not file.startswith(folder):
            return None

        def step(frame, event, _argument):
            nonlocal last
            line = frame.f_lineno if event == "line" else 0
            arcs.add((file, last, line))
            last = line
            return step

        return step

    sys.settrace(enter)
    try:
        yield arcs
    finally:
        sys.settrace(None)


def fresh_cases(pass_name: str, seed: int) -> Iterator[Case]:
    for unit in Plan(((pass_name,),), seed).units():
        yield from mir_cases(unit.batch, NEWEST_RELEASE)


def mutated(kept: list[Case], rng: random.Random) -> Case:
    """A few bytes of a kept case are changed, dropped, or taken from another. Newer is likelier."""
    parent = kept[max(rng.randrange(len(kept)) for _ in range(2))]
    data = bytearray(parent.data)
    for _ in range(rng.randint(1, 4)):
        at, length = rng.randrange(USED_BYTES), rng.randint(1, 16)
        start = rng.randrange(USED_BYTES)
        edits = ((1, rng.randbytes(1)), (length, b""), (0, rng.choice(kept).data[start:][:length]))
        dropped, added = rng.choice(edits)
        data[at : at + dropped] = added
    return parent.rebuilt(bytes(data))


def explore(pass_name: str, seed: int, seconds: float, rest: float, steer: bool) -> str:
    rng, fresh = random.Random(seed), fresh_cases(pass_name, seed)
    kept: list[Case] = []
    seen: set[Arc] = set()
    spent, count = 0.0, 0
    with recording() as departures:
        while spent < seconds:
            count += 1
            start = time.process_time()
            case = mutated(kept, rng) if steer and count % 2 == 0 else next(fresh)
            if not steer:
                run_passes(case.function, case.passes)
            untraced = time.process_time()
            with tracing() as arcs:
                run_passes(case.function, case.passes)
            if not arcs <= seen:
                seen |= arcs
                kept.append(case)
            spent += (time.process_time() if steer else untraced) - start + rest
    return f"{count:6} cases {len(seen):5} arcs {len(departures):3} departures"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pass", dest="passes", nargs="+", default=list(PASSES))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--rest", type=float, default=0.005, help="seconds for each case")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name, seed in itertools.product(args.passes, range(1, args.seeds + 1)):
        plain, steered = (explore(name, seed, args.seconds, args.rest, s) for s in (False, True))
        print(f"{name:25} seed {seed}  plain {plain}   steered {steered}", flush=True)


if __name__ == "__main__":
    main()
