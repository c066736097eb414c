"""The free inputs of a wave, as terms.

An `input` has the name under which a wave stores it. Rules use `noise` to draw a few likely values
out of all the legal ones, as a pointer's regions or a workgroup's shapes. So whatever a rule makes
of noise is wrapped in a `habit`: a search for a wave looks inside it, and a proof takes it for any
number.
"""

from oracle.semantics.value import Value, concat
from oracle.stages.inputs import AnyLanes, Rule
from oracle.symbolic.bits import Term, cone
from oracle.symbolic.terms import Terms


def is_noise(term: Term) -> bool:
    return term.op == "input" and term.params[0] == "noise"


class Inputs:
    """The `Choices` that all runs in one comparison share."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.size = terms, terms.size
        self.lane = Value(terms, terms.lane_id(terms.size), 32)
        self._made: dict[Rule, Value] = {}

    def _input(self, kind: str, name: str, width: int, per_lane: bool = False) -> Value:
        term = self.terms.opaque("input", (), (kind, name, per_lane), width, not per_lane)
        return Value(self.terms, term, width)

    def word(self, name: str, per_lane: bool) -> Value:
        return self._input("word", name, 32, per_lane)

    def noise(self, name: str) -> Value:
        return self._input("noise", name, 32)

    def lanes(self) -> Value:
        """For a rule that takes some other number from them, as a count."""
        return self._habit(self.value(AnyLanes()))

    def unknown(self, name: str, width: int, per_lane: bool) -> Value:
        """Any number, which no wave can spell out."""
        words = [self._input("unknown", f"{name} {n}", 32, per_lane) for n in range(0, width, 32)]
        return concat(*words).bits(0, width)

    def value(self, rule: Rule) -> Value:
        if isinstance(rule, AnyLanes):
            return self._input("lanes", "lanes", self.size)
        if rule not in self._made:
            value = rule.value(self)
            self._made[rule] = (
                self._habit(value) if any(map(is_noise, cone([value.data]))) else value
            )
        return self._made[rule]

    def _habit(self, value: Value) -> Value:
        return Value(
            self.terms, self.terms.opaque("habit", (value.data,), (), value.width), value.width
        )
