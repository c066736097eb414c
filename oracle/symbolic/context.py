"""What the questions about one reference and one candidate share."""

from collections.abc import Callable
from functools import cached_property
from typing import Final, TypeVar

from oracle.concrete.simulation import Start
from oracle.concrete.waves import FIRST_WAVES, seeded
from oracle.semantics.value import Value
from oracle.stages.entry import Entry
from oracle.stages.program import Program
from oracle.symbolic.bits import Term, cone
from oracle.symbolic.budget import Budget
from oracle.symbolic.evaluation import Evaluation
from oracle.symbolic.inputs import Inputs
from oracle.symbolic.run import Run, UnlistedError, Unrolled
from oracle.symbolic.terms import ARITHMETIC, HEAVY, Terms

T = TypeVar("T")

_SAMPLES: Final = 37
"""One wave of each style."""


class Context:
    def __init__(
        self, reference: Program, candidate: Program, entry: Entry, constants: tuple[int, ...]
    ) -> None:
        self.reference, self.candidate, self.entry = reference, candidate, entry
        self.constants, self.budget = constants, Budget(100)
        size = reference.fn.target.wave_size
        self.terms = Terms(size, self.budget)
        self.inputs = Inputs(self.terms)
        self.scratch_is_memory = False
        self._answers: dict[tuple[Term, Term, bool], tuple[bool, int]] = {}

    @cached_property
    def samples(self) -> Evaluation:
        waves = seeded(FIRST_WAVES, _SAMPLES, self.terms.size, self.constants)
        return Evaluation(self.terms, Start(waves, self.entry))

    def with_any_scratch(self, work: Callable[[], T]) -> T:
        """Scratch is kept in registers, until an address in it turns out to be no constant."""
        try:
            return work()
        except UnlistedError:
            if self.scratch_is_memory:
                raise
        self.scratch_is_memory = True
        return work()

    def unrolled(self, trips: int) -> tuple[Run, Run, int]:
        """Both sides' runs, and the bound up to which they follow every loop."""

        def both() -> tuple[Run, Run, int]:
            runs: list[Run] = []
            loops = Unrolled(trips), Unrolled(trips)
            for program, own in zip((self.reference, self.candidate), loops, strict=True):
                options = {"scratch_is_memory": self.scratch_is_memory}
                reference = runs[0] if runs else None
                runs.append(
                    Run(program, self.entry, self.inputs, own, reference=reference, **options).run()
                )
            return runs[0], runs[1], min(each.bound for each in loops)

        return self.with_any_scratch(both)

    def is_seen(self, bit: Value, excused: Value) -> bool:
        return bool((self.samples[bit.data] & ~self.samples[excused.data]).any())

    def is_impossible(
        self, bit: Value, excused: Value, limit: int, *, relates: bool = True
    ) -> bool:
        """Whether it is shown that the bit is set in no lane, other than in the waves `excused`.
        Arithmetic is computed only if it cannot be shown without."""
        if bit.implies(excused):
            return True
        key = bit.data, excused.data, relates
        answer, tried = self._answers.get(key, (False, 0))
        if answer or tried >= limit or self.is_seen(bit, excused):
            return answer
        from oracle.symbolic import solver
        from oracle.symbolic.encoding import Precision

        goal = [bit.data, (~excused).data]
        used = {each.op for each in cone(goal, ("habit",))}
        for opaque in dict.fromkeys(each & used for each in (ARITHMETIC, HEAVY, frozenset())):
            precision = Precision(opaque, relates)
            answer = answer or solver.is_impossible(self.terms, goal, precision, limit)
        self._answers[key] = answer, limit
        return answer
