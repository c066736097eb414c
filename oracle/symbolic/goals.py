"""Finds waves in which some lane has given bits set, by the cheapest way that works."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final

import numpy as np

from oracle.concrete.arrays import Array
from oracle.symbolic.bits import Term, cone
from oracle.symbolic.climbing import climb, distance
from oracle.symbolic.context import Context
from oracle.symbolic.evaluation import Evaluation
from oracle.symbolic.inputs import is_noise
from oracle.symbolic.models import LEAVES, Model, Variations
from oracle.symbolic.terms import HEAVY
from oracle.verdict import SEEDED_WAVES, Wave

_ROWS: Final = 48
_FLOATS: Final = HEAVY - {"mul", "udiv", "urem"} | {"approximate"}
_LARGEST_FOR_ALL_LANES: Final = 150


class Finder:
    def __init__(self, context: Context) -> None:
        self._context, self._seed = context, SEEDED_WAVES
        self.was_too_hard = False
        """Whether the solver ran out of budget on the last goal."""

    def waves(self, goal: Sequence[Term], count: int, limit: int) -> list[Wave]:
        """Up to `count`. Each way of looking may cost `limit`."""
        context, self.was_too_hard = self._context, False
        for model in filter(None, self._guesses(goal, limit)):
            seeds = [Wave(self._seed + row, context.constants) for row in range(_ROWS)]
            self._seed += _ROWS
            if found := Variations(context.samples, seeds).meeting(goal, model, count):
                return found
        return []

    def _guesses(self, goal: Sequence[Term], limit: int) -> Iterator[Model | None]:
        """At first in one lane, of a wave whose pointers and grid are the nearest sample's."""
        terms, parts = self._context.terms, cone(goal, LEAVES)
        usual = self._in_nearest_sample(goal, _decided_by(filter(is_noise, parts), parts))
        floats = [each for each in parts if each.op in _FLOATS and each not in usual]
        opaque = frozenset(each.op for each in floats)
        yield (guess := self._solved(goal, 1, limit, usual, opaque=opaque))
        if guess and sum(each.op == "load" for each in parts) > 1:  # Two may read one address.
            whole = cone(goal)
            pinned = self._in_nearest_sample(goal, _decided_by(filter(is_noise, whole), whole))
            yield self._solved(goal, 1, limit, pinned, opaque=opaque, relates=True)
        if self.was_too_hard or (guess and floats):
            yield from self._past_floats(goal, guess, floats, limit)
        if guess and floats:
            yield self._solved(goal, 1, limit, usual)
        others = [each for each in parts if each not in usual]
        crosses = any(each.op in ("any", "ballot", "shuffle") for each in others)
        is_small = len(others) < _LARGEST_FOR_ALL_LANES and not floats
        for lanes in [1] * bool(usual) + [2] * crosses + [terms.size] * (crosses and is_small):
            if not self.was_too_hard:
                yield self._solved(goal, lanes, limit, {})

    def _past_floats(
        self, goal: Sequence[Term], guess: Model | None, floats: Sequence[Term], limit: int
    ) -> Iterator[Model | None]:
        """Climb. Then keep what the floats are made of, and solve for the rest."""
        terms, samples, nearest = self._context.terms, self._context.samples, None
        with terms.budget.share(limit):
            nearest = climb(samples, goal, guess, self._seed)
        if nearest:
            yield nearest
            parts = cone(goal, LEAVES)
            kept = _decided_by([*cone(floats, LEAVES), *filter(is_noise, parts)], parts)
            if floats and not all(each in kept for each in nearest.values):
                there = Evaluation(terms, samples.start, fixed=nearest.arrays())
                yield self._solved(goal, 1, limit // 4, {each: there[each][0] for each in kept})

    def _solved(
        self,
        goal: Sequence[Term],
        lanes: int,
        limit: int,
        pinned: Mapping[Term, Array],
        *,
        opaque: frozenset[str] = frozenset(),
        relates: bool = False,
    ) -> Model | None:
        from oracle.symbolic.solver import Answer, find

        answer = find(
            self._context.terms, goal, lanes, limit, pinned, opaque=opaque, relates=relates
        )
        self.was_too_hard = answer is Answer.UNKNOWN
        if not isinstance(answer, Model):
            return None
        kept = {each: {0: int(value[0])} for each, value in pinned.items() if each.op in LEAVES}
        return answer._replace(values=answer.values | kept)

    def _in_nearest_sample(self, goal: Sequence[Term], wanted: Iterable[Term]) -> dict[Term, Array]:
        if not wanted:
            return {}
        samples = self._context.samples
        with np.errstate(all="ignore"):
            gaps = distance(samples.terms, goal, samples.compact)
        row = int(np.atleast_2d(gaps).min(axis=1).argmin())
        return {term: samples[term][row] for term in wanted}


def _decided_by(given: Iterable[Term], parts: Sequence[Term]) -> dict[Term, None]:
    """These, and the parts that follow from them alone."""
    decided = dict.fromkeys(given)
    for term in parts:
        is_made = term.args and term.op not in LEAVES
        if is_made and all(each in decided or each.array is not None for each in term.args):
            decided[term] = None
    return decided
