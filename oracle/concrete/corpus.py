"""Picks, from all the waves that one judgement ran, the few that another stage needs."""

from collections import Counter
from collections.abc import Sequence
from typing import Final

import numpy as np

from oracle.concrete.differential import Outcome
from oracle.verdict import Wave

_USUAL_BATCHES: Final = 2
"""Every judgement runs so many of its own."""
_WAVES_A_BLOCK: Final = 8
_MOST_OTHERS: Final = 48


def distilled(outcomes: Sequence[Outcome]) -> list[Wave]:
    """The shortest waves through each rare block, a spread of the solver's other short ones, and
    the counterexample."""
    runs: Counter[tuple[int, int]] = Counter()
    chosen: list[Wave] = []
    others: list[Wave] = []
    longest = 0
    for place, outcome in enumerate(outcomes):
        waves, steps = outcome.reference.start.waves.waves, outcome.reference.steps.ravel()
        rows = sorted(np.flatnonzero(outcome.compared).tolist(), key=steps.__getitem__)
        is_usual = place < _USUAL_BATCHES
        longest = max([longest, *steps[rows]]) if is_usual else longest
        needed: set[int] = set()
        for side, run in enumerate((outcome.reference, outcome.candidate)):
            for block, reached in run.reached.items():
                lacking = _WAVES_A_BLOCK - runs[side, block]
                through = [row for row in rows if reached[row, 0]][:lacking]
                runs[side, block] += len(through)
                needed.update(through)
        for row in rows if not is_usual else ():
            if row in needed:
                chosen.append(waves[row])
            elif waves[row].is_solved and steps[row] <= longest:
                others.append(waves[row])
    shown = [each.counterexample.data for each in outcomes if each.counterexample]
    spread = others[:: len(others) // _MOST_OTHERS + 1]
    return [*filter(None, shown), *chosen, *spread]
