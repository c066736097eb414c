"""The two questions that bitwuzla is asked about a bit: can it be set, and in which wave?

A query's limit counts the solver's polls, so it ends alike on every machine. The limits on time
and memory only stand behind that.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Final

from bitwuzla import Bitwuzla, Kind, Option, Options, Result, TermManager

from oracle.concrete.arrays import Array
from oracle.symbolic.bits import Term
from oracle.symbolic.budget import OutOfBudgetError
from oracle.symbolic.encoding import Encoding, Formula, Lane, Precision
from oracle.symbolic.models import Model
from oracle.symbolic.terms import Terms

_MOST_MILLISECONDS: Final = 120_000
_MOST_MEGABYTES: Final = 6000
_COST_OF_A_SOLVER: Final = 600
_COST_OF_A_POLL: Final = 6


class Answer(Enum):
    NONE = auto()
    UNKNOWN = auto()


class _Query:
    def __init__(self, terms: Terms, precision: Precision, pinned: Mapping[Term, Array]) -> None:
        budget, size = terms.budget, terms.size
        options = Options()
        options.set(Option.PRODUCE_MODELS, True)
        options.set(Option.PRODUCE_UNSAT_ASSUMPTIONS, not precision.keeps_habits)
        options.set(Option.ABSTRACTION, False)
        options.set(Option.TIME_LIMIT_PER, _MOST_MILLISECONDS)
        options.set(Option.MEMORY_LIMIT, _MOST_MEGABYTES)
        budget.spend(_COST_OF_A_SOLVER)
        self.solver, self._budget, self._at_start = (
            Bitwuzla(TermManager(), options),
            budget,
            budget.left,
        )
        self.encoding = Encoding(self.solver, size, budget, precision, pinned)
        self._encoded = 0

    def holds(self, *assumptions: Formula) -> bool:
        """Whether these can all be true. A larger formula takes longer between polls."""
        budget = self._budget
        self.encoding.tie()
        self._encoded = self._encoded or self._at_start - budget.left
        cost = _COST_OF_A_POLL + self._encoded // 20_000
        budget.spend(50 + self._encoded // 20)

        def is_over() -> bool:
            budget.left -= cost
            return budget.left < 0

        self.solver.configure_terminator(is_over)
        if (result := self.solver.check_sat(*assumptions)) == Result.UNKNOWN:
            raise OutOfBudgetError
        return bool(result == Result.SAT)

    def value(self, formula: Formula) -> int:
        self._budget.spend(5)
        return int(self.solver.get_value(formula).value(10))


def is_impossible(terms: Terms, goal: Sequence[Term], precision: Precision, limit: int) -> bool:
    """Whether it is shown that no lane of any wave has all these bits set."""
    assert not precision.keeps_habits
    with terms.budget.share(limit):
        query = _Query(terms, precision, {})
        lane = query.encoding.add_lane()
        wanted = [query.encoding.at(each, lane) for each in goal]
        while query.holds(*wanted):
            if not _refute_a_vote(query, lane):
                return False
        return True
    return False


def _refute_a_vote(query: _Query, lane: Lane) -> bool:
    """The model may say `any(p)` without a lane for it. The lane at hand is any lane, so if it
    cannot have `p` under some of the model's uniform facts, then those rule out `any(p)`."""
    encoding, make = query.encoding, query.encoding.make
    facts = [each if query.value(each) else make(Kind.NOT, each) for each in encoding.facts]
    pairs = [(encoding.at(vote, None), encoding.at(vote.args[0], lane)) for vote in encoding.votes]
    is_refuted = False
    for vote, here in [(a, b) for a, b in pairs if query.value(a) and not query.value(b)]:
        if not query.holds(here, *facts):
            core = set(query.solver.get_unsat_assumptions())
            needed = [each for each in facts if each in core]
            query.solver.assert_formula(make(Kind.NOT, make(Kind.AND, vote, vote, *needed)))
            is_refuted = True
    return is_refuted


def find(
    terms: Terms,
    goal: Sequence[Term],
    lanes: int,
    limit: int,
    pinned: Mapping[Term, Array] | None = None,
    *,
    opaque: frozenset[str] = frozenset(),
    relates: bool = False,
) -> Model | Answer:
    """A guess at a wave that has all these bits set in a lane, in which only this many lanes bear
    on the rest."""
    with terms.budget.share(limit):
        query = _Query(terms, Precision(opaque, relates, keeps_habits=True), pinned or {})
        encoding, make, require = query.encoding, query.encoding.make, query.solver.assert_formula
        first = encoding.add_lane()
        is_whole = lanes == terms.size
        others = [encoding.add_lane(n if is_whole else None) for n in range(not is_whole, lanes)]
        for each in goal:
            require(encoding.at(each, first))
        encoding.tie()
        for vote in encoding.votes:
            voters = [encoding.at(vote.args[0], lane) for lane in (first, *others)]
            require(make(Kind.OR, make(Kind.NOT, encoding.at(vote, None)), *voters))
        for atom, mask in encoding.balloted.items() if not others else ():  # All lanes are alike.
            ones, zeros = (encoding.number(n % (1 << terms.size), terms.size) for n in (-1, 0))
            require(make(Kind.EQUAL, mask, make(Kind.ITE, encoding.at(atom, first), ones, zeros)))
        if not query.holds():
            return Answer.NONE

        def number(lane: Lane | None) -> int:
            return query.value(encoding.number_of(lane)) if lane else 0

        values = {
            term: {number(lane): query.value(each) for lane, each in instances.items()}
            for term, instances in encoding.free.items()
        }
        return Model(number(first), values)
    return Answer.UNKNOWN
