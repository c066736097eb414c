"""Judges a function's final code, and names the first pass whose fault lasts to it.

The final code is compared with the IR, and with the first machine stage, which holds it to more:
to its fences, to each atomic, and to every bit of a float. A campaign does that only for a function
with ordered accesses. Only on a difference are the stages between looked at, from the last one
back, on the waves that showed it.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import dropwhile
from typing import Final, NamedTuple

from oracle.concrete.guide import Corpus
from oracle.ir_judge import IrFunction, IrReference
from oracle.judge import Context, Reference
from oracle.semantics.ir.operation import UNDEFINED_BEHAVIOUR
from oracle.semantics.state import UnsupportedError
from oracle.stages.convention import convention_of, entry_from_ir, variables_of
from oracle.stages.convention.variables import reached_from
from oracle.stages.symbols import Module, through_got
from oracle.verdict import Counterexample, Judgement, Verdict, Wave
from pylower.ir import model as ir
from pylower.mir.log import LoggedFunction, Stage
from pylower.mir.model import Function

_GENERIC: Final = re.compile(r"(?:= |^\s+)(?:[a-z-]+ )*G_[A-Z]", re.MULTILINE)
_ORDERED: Final = re.compile(r"ATOMIC|volatile|monotonic|acquire|release|acq_rel|seq_cst")
_STRUCTURIZER: Final = "structurizecfg"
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


class Source(NamedTuple):
    """What a log of llc's `-print-changed` lacks."""

    module: ir.Module
    """The IR that llc was given."""
    stages: Callable[[str], Sequence[Stage]] = lambda name: ()
    """Gives a function's IR after each pass. It is asked only on a difference."""
    may_fuse: bool = False
    """Whether llc was given `-fp-contract=fast`."""


class _FinalCode(Mapping[str, Function]):
    """Each function's final code, parsed when it is first called."""

    def __init__(self, functions: Sequence[LoggedFunction]) -> None:
        named = [each for each in functions if each.name or each.header]
        self.logged = {each.name or each.signature.ir_name: each for each in named}
        self._parsed: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._parsed:
            self._parsed[name] = self.logged[name].machine_stages[-1].machine_function()
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.logged)

    def __len__(self) -> int:
        return len(self.logged)


def module_of(functions: Sequence[LoggedFunction]) -> Module:
    """What the functions of one compilation share. Each must have got to its final code."""
    got = {name for each in functions for name in through_got(each.machine_stages[-1].text)}
    return Module(_FinalCode(functions), got=frozenset(got))


class Pipeline:
    """One function's way through the back end."""

    def __init__(
        self,
        function: LoggedFunction,
        module: Module,
        thorough: bool = True,
        prove: bool = False,
        source: Source | None = None,
    ) -> None:
        """Without `source`, the IR is the first that the log shows with its module."""
        self._prove = prove
        self._function, self._module, self._thorough = function, module, thorough
        self._source = source
        self._name = function.name or function.signature.ir_name
        stages = function.machine_stages
        changes = [n for n, stage in enumerate(stages) if stage.changed or not n]
        unselected = max((n for n in changes if _is_unselected(stages[n])), default=-1)
        self._stages = stages[min((n for n in changes if n > unselected), default=len(stages)) :]

    @cached_property
    def context(self) -> Context:
        """For judging any one of its passes."""
        return self._surroundings._replace(corpus=self._corpus)

    def _corpus(self) -> Corpus:
        """The solver does best on the IR, so the waves come from there if it can be run."""
        if len(self._stages) < 2:
            return Corpus()
        corpus = self._final_against_ir[1]
        return corpus if corpus.is_complete or corpus.waves else self._final_against_machine[1]

    @cached_property
    def _final_against_ir(self) -> tuple[Judgement, Corpus]:
        if self.ir_reference is None:
            return Judgement(Verdict.INCONCLUSIVE, "the log does not show the IR"), Corpus()
        return self._judge_from_ir(self._stages[-1]), self.ir_reference.corpus

    @cached_property
    def _final_against_machine(self) -> tuple[Judgement, Corpus]:
        return self._judge(len(self._stages) - 1), self._reference.corpus

    @cached_property
    def _surroundings(self) -> Context:
        """The IR, if any, says what inputs are legal."""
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
        context = self._surroundings._replace(corpus=lambda: self._final_against_ir[1])
        return Reference(
            fn, passes, self._thorough, assume_valid=True, prove=self._prove, context=context
        )

    def _passes(self, start: int, end: int) -> list[str]:
        return [name for s in self._stages[start + 1 : end + 1] for name in (*s.unseen, s.name)]

    def _judge(self, end: int, wave: Wave | None = None) -> Judgement:
        fn = self._stages[end].machine_function()
        return self._reference.judge(fn, self._passes(0, end), wave=wave)

    @cached_property
    def _logged_ir(self) -> list[Stage]:
        stages = (stage for stage in self._function.back_end_stages if not stage.is_machine)
        return list(dropwhile(lambda stage: not stage.dump.is_in_module, stages))

    @cached_property
    def ir_reference(self) -> IrReference | None:
        """None where there is no IR. A log does not say whether the compiler may fuse at will."""
        if self._source and self._source.module.defines(self._function.name):
            first = IrFunction(self._source.module, self._source.module.functions[self._name])
        elif self._logged_ir:
            first = _ir_of(self._logged_ir[0])
        else:
            return None
        return IrReference(
            first,
            self._stages[0].machine_function(),
            self._surroundings._replace(module=self._module),
            self._thorough,
            selected=self._function.header,
            may_fuse=not self._source or self._source.may_fuse,
        )

    def judge(self) -> Result:
        if len(self._stages) < 2:
            return Result(Judgement(Verdict.INCONCLUSIVE, "the log has no pass after selection"))
        final = self._final_against_ir[0]
        is_brief = not (self._thorough or self._prove or _ORDERED.search(self._stages[0].text))
        if is_brief and final.verdict is Verdict.OK:
            return Result(final, "ir")
        machine = self._judge_machine_passes()
        if final.counterexample:
            return self._search_from_ir(final, machine)
        if machine.judgement.verdict.is_wrong:
            why = final.detail if final.verdict is not Verdict.OK else ""
            return replace(machine, why_not_ir=why or "against the IR, no wave showed the fault")
        if final.verdict is Verdict.OK and machine.judgement.proof:
            return replace(machine, why_not_ir="the proof starts there; the IR was only sampled")
        if final.verdict is Verdict.OK:
            return Result(machine.judgement if machine.judgement.unreached else final, "ir")
        if final.unreached or UNDEFINED_BEHAVIOUR in final.detail:
            return Result(final, "ir")
        return replace(machine, why_not_ir=final.detail)

    def differs(self, reference: str, like: Counterexample) -> bool:
        """Whether the final code is wrong on the waves of another fault. It blames no pass."""
        if len(self._stages) < 2:
            return False
        if reference == "ir":
            return self._judge_from_ir(self._stages[-1], like).verdict.is_wrong
        return self._judge(len(self._stages) - 1, like.data).verdict.is_wrong

    def _judge_from_ir(self, stage: Stage, like: Counterexample | None = None) -> Judgement:
        assert self.ir_reference
        if not stage.is_machine:
            return self.ir_reference.judge(_ir_of(stage), like=like)
        passes = self._passes(0, self._stages.index(stage)) if stage in self._stages else ()
        return self.ir_reference.judge(stage.machine_function(), passes, like=like)

    def _search_from_ir(self, final: Judgement, machine: Result) -> Result:
        assert final.counterexample
        like, first = final.counterexample, self._stages[0]
        at_first = self._judge_from_ir(first, like)
        # A pass may differ from its input where the IR allows that, or where it mends a fault.
        if (
            machine.guilty
            and not at_first.counterexample
            and self._judge_from_ir(machine.guilty, like).verdict is not Verdict.OK
        ):
            is_selectors = _takes_divergent_for_uniform(machine)
            found = replace(machine, reference="ir")
            return replace(found, guilty=first, last_right=None) if is_selectors else found
        if in_callee := self._wrong_callee():
            return in_callee
        earlier = self._ir_stages(like)
        stages = [
            stage for stage in (*earlier, *self._function.machine_stages) if _may_be_guilty(stage)
        ]
        guilty, shown, right = stages[-1], final, None
        if at_first.counterexample and machine.judgement.verdict is Verdict.OK and first in stages:
            del stages[stages.index(first) + 1 :]  # The later passes kept what it does.
            guilty, shown = first, at_first
        for stage in reversed(stages[:-1]):
            judgement = self._judge_from_ir(stage, like)
            if judgement.verdict is Verdict.OK:
                right = stage
                break
            if judgement.counterexample:
                guilty, shown = stage, judgement
        is_early = guilty not in self._stages[1:]
        own = self._judge_from_ir(guilty) if is_early and self._thorough else shown
        shown = own if own.counterexample else shown
        judgement = replace(final, detail=shown.detail, counterexample=shown.counterexample)
        return Result(judgement, "ir", guilty=_as_its_pass(guilty), last_right=right)

    def _ir_stages(self, like: Counterexample) -> Sequence[Stage]:
        """They take a long run of llc, which a campaign spares itself if the last IR is right."""
        if self._source is None:
            return self._logged_ir
        module, last = self._function.module, self._function.header
        if self.ir_reference and module and last and not self._thorough:
            selected = self.ir_reference.judge(IrFunction(module, last), like=like)
            if selected.verdict is Verdict.OK:
                return ()
        return self._source.stages(self._name)

    def _wrong_callee(self) -> Result | None:
        """Machine code calls final code, so a fault there shows from selection on."""
        functions, header = self._module.functions, self._function.header
        if not (header and self._function.module and isinstance(functions, _FinalCode)):
            return None
        module, called = self._function.module, []
        for name in reached_from(module, header):
            if name in functions and self._name not in [
                name,
                *reached_from(module, module.functions[name]),
            ]:
                called.append(name)
        for name in called:
            result = Pipeline(
                functions.logged[name], self._module, self._thorough, source=self._source
            ).judge()
            if result.guilty:
                detail = f"in its callee @{name}: {result.judgement.detail}"
                return replace(result, judgement=replace(result.judgement, detail=detail))
        return None

    def _judge_machine_passes(self) -> Result:
        end, judgement = len(self._stages) - 1, self._final_against_machine[0]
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
        judged = cache(partial(self._judge, wave=final.counterexample.data))
        del changes[-1:]
        if not self._thorough:  # Few faults are cancelled later, so a campaign bisects.
            del changes[bisect_left(changes, True, key=lambda n: judged(n).verdict.is_wrong) + 1 :]
        for place in reversed(changes):
            judgement = judged(place)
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


def _ir_of(stage: Stage) -> IrFunction:
    return IrFunction(stage.ir_module(), stage.ir_function())


def _as_its_pass(stage: Stage) -> Stage:
    """A pass on regions or loops shows only at the next stage. That after the structurizer only
    adds metadata."""
    is_unseen = not stage.is_machine and (not stage.name or _STRUCTURIZER in stage.unseen)
    name = _STRUCTURIZER if _STRUCTURIZER in stage.unseen else "".join(stage.unseen[-1:])
    return replace(stage, name=name, title=name, occurrence=0) if is_unseen and name else stage


def _takes_divergent_for_uniform(result: Result) -> bool:
    """si-fix-sgpr-copies may read one lane of what the selector has copied to a scalar."""
    example, guilty = result.judgement.counterexample, result.guilty
    is_first_lane = bool(example and example.culprit and "V_READFIRSTLANE" in example.culprit.text)
    return is_first_lane and guilty is not None and guilty.name == "si-fix-sgpr-copies"


def _is_unselected(stage: Stage) -> bool:
    """GlobalISel's generic stages, and what is left when it gives up."""
    return "FailedISel" in stage.properties or (
        "Selected" not in stage.properties
        and " G_" in stage.text
        and bool(_GENERIC.search(stage.text))
    )
