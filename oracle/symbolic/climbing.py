"""Looks for inputs by trying many and keeping the nearest, where a solver is slow: behind floats.

All lanes of a trial hold the same values, so a wave is one row of one column.
"""

from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from oracle.concrete.arrays import Array, dtype_of
from oracle.symbolic.bits import Term, cone
from oracle.symbolic.evaluation import Evaluation
from oracle.symbolic.models import LEAVES, Model
from oracle.symbolic.terms import Terms

_TRIALS: Final = 512
_PARENTS: Final = 12
_GENERATIONS: Final = 150
_PATIENCE: Final = 20
_FAR: Final = 70.0


def distance(terms: Terms, goal: Sequence[Term], value: Callable[[Term], Array]) -> Array:
    """How far each lane is from having all these bits set, in bits of difference."""
    known: dict[tuple[Term, bool], Array] = {}

    def of_bit(bit: Term, wanted: bool) -> Array:
        if not bit.args:
            return 0.0 if (bit is terms.true) == wanted else np.inf
        if (bit, wanted) not in known:
            atom, yes, no = bit.args
            ways = (
                of_atom(atom, True) + of_bit(yes, wanted),
                of_atom(atom, False) + of_bit(no, wanted),
            )
            known[bit, wanted] = result = np.minimum(*ways)
            terms.budget.spend(10 + np.size(result) // 100)
        return known[bit, wanted]

    def of_atom(atom: Term, wanted: bool) -> Array:
        if (atom, wanted) not in known:
            if atom.op in ("any", "quad"):
                gap = of_bit(atom.args[0], wanted) + 0.5
            elif atom.op in ("ult", "flt") or (wanted and atom.op in ("eq", "feq")):
                gap = _gap(atom, value(atom.args[0]), value(atom.args[1]))
            else:
                gap = _FAR
            known[atom, wanted] = result = np.where(value(atom) == wanted, 0.0, gap)
            terms.budget.spend(20 + np.size(result) // 50)
        return known[atom, wanted]

    return sum([of_bit(each, True) for each in goal])


def _gap(atom: Term, a: Array, b: Array) -> Array:
    if (width := atom.args[0].width) > 64:
        return _FAR
    if atom.op[0] == "f":  # Floats in their order.
        sign = 1 << width - 1
        a, b = (np.where(x >= sign, (sign - 1) - (x & sign - 1), x | sign) for x in (a, b))
    return 1 + np.log2(1.0 + (np.maximum(a, b) - np.minimum(a, b)))


def climb(samples: Evaluation, goal: Sequence[Term], start: Model | None, seed: int) -> Model:
    """The nearest inputs that it gets to, from the samples' values and from those of a guess."""
    terms, rng = samples.terms, np.random.default_rng(seed)
    leaves = [each for each in cone(goal, LEAVES) if each.op in LEAVES]
    pools = [np.unique(samples[each]).astype(np.uint64) for each in leaves]
    trials = np.stack([rng.choice(pool, _TRIALS) for pool in pools])
    for row, leaf in enumerate(leaves):
        if start and leaf in start.values:
            trials[row, : _TRIALS // 2] = start.usual(leaf)
        if leaf.params[0] == "lanes":
            trials[row] = pools[row] = np.array([(1 << terms.size) - 1], np.uint64)
    least, since = np.inf, 0
    for _ in range(_GENERATIONS):
        fixed = {
            leaf: row.astype(dtype_of(leaf.width)).reshape(-1, 1)
            for leaf, row in zip(leaves, trials, strict=True)
        }
        trial = Evaluation(terms, samples.start, fixed=fixed)
        with np.errstate(all="ignore"):
            gaps = np.atleast_2d(distance(terms, goal, trial.compact)) + np.zeros((_TRIALS, 1))
        order = np.argsort(gaps.min(axis=1) + rng.random(_TRIALS) * 1e-9, kind="stable")
        best, lane = order[0], int(gaps[order[0]].argmin())
        is_nearer = gaps[best, lane] < least - 0.01
        least, since = (gaps[best, lane], 0) if is_nearer else (least, since + 1)
        if not gaps[best, lane] or since > _PATIENCE:
            break
        trials = _offspring(trials[:, order[:_PARENTS]], leaves, pools, rng)
        terms.budget.spend(300 + 100 * len(leaves))
    return Model(lane, {leaf: {lane: int(row[best, 0])} for leaf, row in fixed.items()})


def _offspring(
    parents: Array, leaves: Sequence[Term], pools: Sequence[Array], rng: np.random.Generator
) -> Array:
    """A few inputs of each move by a step of any size, or take a sample's or another's value."""
    trials = parents[:, np.arange(_TRIALS) % _PARENTS]
    for row, (leaf, pool) in enumerate(zip(leaves, pools, strict=True)):
        if leaf.params[0] == "lanes":
            continue
        sizes, kinds = (
            rng.integers(64 - leaf.width, 64, _TRIALS, np.uint64),
            rng.integers(0, 8, _TRIALS),
        )
        step = (rng.integers(0, 1 << 63, _TRIALS, np.uint64) | np.uint64(1 << 63)) >> sizes
        old, other = trials[row], trials[rng.integers(len(leaves))]
        moves = [old + step, old - step, old ^ np.uint64(1 << 63) >> sizes]
        new = np.choose(kinds, [*moves, *moves, rng.choice(pool, _TRIALS), other])
        changes = (rng.random(_TRIALS) * len(leaves) < 1.5) & (np.arange(_TRIALS) >= _PARENTS)
        trials[row] = np.where(changes, new & np.uint64((1 << leaf.width) - 1), old)
    return trials
