"""Judges a function's final code, and names the first pass whose fault lasts to it.

The first machine stage is the reference. Only on a difference are the stages between looked at,
from the last one back, on the waves that showed it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Final

from oracle.judge import Context, Reference
from oracle.semantics.state import UnsupportedError
from oracle.stages.convention import convention_of, entry_from_ir, variables_of
from oracle.stages.symbols import Module, through_got
from oracle.verdict import Judgement, Verdict, Wave
from pylower.mir.log import LoggedFunction, Stage
from pylower.mir.model import Function

_GENERIC: Final = re.compile(r"(?:= |^\s+)(?:[a-z-]+ )*G_[A-Z]", re.MULTILINE)
_LEGALIZER: Final = "si-memory-legalizer"


@dataclass(frozen=True)
class Result:
    judgement: Judgement
    """Of the final code. A counterexample is for the guilty pass's output."""
    reference: str = "machine"
    """`ir` or `machine`: what the code was judged against."""
    why_not_ir: str = ""
    guilty: Stage | None = None
    """The output of the first pass whose fault lasts."""
    last_right: Stage | None = None
    """The latest stage before it that is right: that pass's input, unless it cannot be judged."""


class _FinalCode(Mapping[str, Function]):
    """Each function's final code, parsed when it is first called."""

    def __init__(self, functions: Sequence[LoggedFunction]) -> None:
        named = [each for each in functions if each.name or each.header]
        self._logged = {each.name or each.signature.ir_name: each for each in named}
        self._parsed: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._parsed:
            self._parsed[name] = self._logged[name].machine_stages[-1].machine_function()
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._logged)

    def __len__(self) -> int:
        return len(self._logged)


def module_of(functions: Sequence[LoggedFunction]) -> Module:
    """What the functions of one compilation share. Each must have got to its final code."""
    got = {name for each in functions for name in through_got(each.machine_stages[-1].text)}
    return Module(_FinalCode(functions), got=frozenset(got))


class Pipeline:
    """One function's way through the back end."""

    def __init__(
        self, function: LoggedFunction, module: Module, thorough: bool = True, prove: bool = False
    ) -> None:
        self._prove = prove
        self._function, self._module, self._thorough = function, module, thorough
        stages = function.machine_stages
        changes = [n for n, stage in enumerate(stages) if stage.changed or not n]
        unselected = max((n for n in changes if _is_unselected(stages[n])), default=-1)
        self._stages = stages[min((n for n in changes if n > unselected), default=len(stages)) :]

    @cached_property
    def context(self) -> Context:
        """For judging any one of its passes. The IR, if any, says what inputs are legal."""
        module, header = self._function.module, self._function.header
        context = Context(self._module, self._stages[-1].machine_function())
        if module is None or header is None:
            return context
        try:
            convention = convention_of(module, header, self._stages[0].machine_function())
            symbols = replace(self._module, variables=variables_of(module, header))
        except UnsupportedError:
            return context
        return context._replace(module=symbols, entry=partial(entry_from_ir, convention=convention))

    @cached_property
    def _reference(self) -> Reference:
        return self._from(0, len(self._stages) - 1)

    def _from(self, start: int, end: int) -> Reference:
        fn, passes = self._stages[start].machine_function(), self._passes(start, end)
        return Reference(
            fn, passes, self._thorough, assume_valid=True, prove=self._prove, context=self.context
        )

    def _passes(self, start: int, end: int) -> list[str]:
        return [name for s in self._stages[start + 1 : end + 1] for name in (*s.unseen, s.name)]

    def _judge(self, end: int, wave: Wave | None = None) -> Judgement:
        fn = self._stages[end].machine_function()
        return self._reference.judge(fn, self._passes(0, end), wave=wave)

    def judge(self) -> Result:
        if len(self._stages) < 2:
            return Result(Judgement(Verdict.INCONCLUSIVE, "the log has no pass after selection"))
        end = len(self._stages) - 1
        judgement = self._judge(end)
        if not judgement.verdict.is_wrong and (fenced := self._last_with_fences()):
            earlier = self._judge(fenced)
            judgement = (
                judgement if earlier.proof == judgement.proof else replace(judgement, proof=None)
            )
            end, judgement = (fenced, earlier) if earlier.verdict.is_wrong else (end, judgement)
        if judgement.verdict is Verdict.VERIFIER:  # llc made code of it, so we misread it.
            return Result(replace(judgement, verdict=Verdict.INCONCLUSIVE))
        return self._search(end, judgement) if judgement.counterexample else Result(judgement)

    def between(self, start: Stage | None, end: Stage, wave: Wave | None = None) -> Judgement:
        """Judge one machine stage against an earlier one, by default the first."""
        if end not in self._stages or start not in (None, *self._stages):
            return Judgement(Verdict.INCONCLUSIVE, "it is generic code")
        reference = self._from(self._stages.index(start) if start else 0, self._stages.index(end))
        return reference.judge(end.machine_function(), wave=wave)

    def _last_with_fences(self) -> int:
        """Fences can be compared only up to the pass that turns them into waits."""
        names = [stage.name for stage in self._stages]
        has_fences = _LEGALIZER in names[1:] and "ATOMIC_FENCE" in self._stages[0].text
        return names.index(_LEGALIZER) - 1 if has_fences else 0

    def _search(self, end: int, final: Judgement) -> Result:
        assert final.counterexample
        changes = [n for n in range(1, end + 1) if _may_be_guilty(self._stages[n])]
        guilty, wrong, right = changes[-1] if changes else end, final, 0
        for place in reversed(changes[:-1]):
            judgement = self._judge(place, final.counterexample.data)
            if judgement.verdict is Verdict.OK:
                right = place
                break
            if judgement.counterexample:
                guilty, wrong = place, judgement
        # Its own input is more like its output than the first stage is, which makes for a reader.
        own = self._from(right, guilty).judge(self._stages[guilty].machine_function())
        shown = own if own.counterexample else wrong
        judgement = replace(final, detail=shown.detail, counterexample=shown.counterexample)
        return Result(judgement, guilty=self._stages[guilty], last_right=self._stages[right])


def _may_be_guilty(stage: Stage) -> bool:
    """A pass that owes the function something can be wrong by doing nothing."""
    return stage.changed or stage.name in ("si-wqm", "prologepilog", "prolog-epilog")


def _is_unselected(stage: Stage) -> bool:
    """GlobalISel's generic stages, and what is left when it gives up."""
    return "FailedISel" in stage.properties or (
        "Selected" not in stage.properties and bool(_GENERIC.search(stage.text))
    )
