"""A term's value on a batch of concrete waves. Loads see memory as it is at the start."""

from collections.abc import Mapping
from typing import Final

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array
from oracle.concrete.memory import WaveMemory
from oracle.concrete.simulation import Start
from oracle.semantics.memory import Access, Space
from oracle.semantics.value import Value
from oracle.symbolic.bits import Term
from oracle.symbolic.terms import Terms, compute

Given = Mapping[Term, tuple[Array, Array]]
"""For some terms, where they have another value than the waves give them, and that value."""

_NUMBERS_A_UNIT: Final = 400
_COST_OF_A_CALL: Final = 5
_COSTLY: Final = {"load": 30, "result": 10, "input": 15, "fma": 25, "approximate": 10, "hash": 5}


class Evaluation:
    def __init__(
        self,
        terms: Terms,
        start: Start,
        given: Given | None = None,
        *,
        fixed: Mapping[Term, Array] | None = None,
    ) -> None:
        """If all inputs are `fixed`, they may have any number of rows."""
        self.terms, self.start, self._given = terms, start, given or {}
        self._memory = WaveMemory(start.contents, None, int, logs_loads=False)
        self._values = dict(fixed or {})

    def __getitem__(self, term: Term) -> Array:
        """With a row for each wave, and a column for each lane unless it is uniform."""
        shape = len(self.start.waves), 1 if term.is_uniform else self.terms.size
        return np.broadcast_to(self.compact(term), shape)

    def compact(self, root: Term) -> Array:
        """In any shape that broadcasts to that."""
        values, todo = self._values, [root]
        with np.errstate(all="ignore"):
            while todo:
                if (term := todo.pop()) in values:
                    continue
                if term.array is not None:
                    values[term] = term.array
                elif missing := [each for each in term.args if each not in values]:
                    todo += (term, *missing)
                else:
                    value = self._computed(term, [values[each] for each in term.args])
                    if term in self._given:
                        value = np.where(*self._given[term], value)
                    values[term] = value
                    cost = _COST_OF_A_CALL + np.size(value) // _NUMBERS_A_UNIT
                    self.terms.budget.spend(cost * _COSTLY.get(term.op, 1))
        return values[root]

    def _computed(self, term: Term, args: list[Array]) -> Array:
        waves, size, params = self.start.waves, self.terms.size, term.params
        match term.op:
            case "if":
                return args[0] & args[1] | ~args[0] & args[2]
            case "any":
                return ARRAYS.ballot(args[0], size) != 0
            case "quad":
                quads = ARRAYS.whole_quads(ARRAYS.ballot(args[0], size), size)
                return ARRAYS.inverse_ballot(quads, size)
            case "input" if params[0] == "lanes":
                return waves.lanes().data
            case "input":
                return (
                    waves.noise(params[1]) if params[0] == "noise" else waves.word(*params[1:])
                ).data
            case "inverse_ballot" if ARRAYS.as_int(args[0]) == (1 << size) - 1:
                return ARRAYS.constant(1, 1)
            case "habit":
                return args[0]
            case "hash":
                widths = [each.width for each in term.args]
                return ARRAYS.hash(params[0], list(zip(args, widths, strict=True)), term.width)
            case "result":
                return self.start.contents.result(params[0], args[0], params[1])
            case "load":
                address = Value(ARRAYS, args[0], 64)
                return self._memory.read(Access(Space.GLOBAL), address, term.width, address).data
        return compute(term.op, args, params)
