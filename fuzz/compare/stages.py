"""Judge compiled functions at single passes and as a whole, with the Python passes beside them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER, Output
from fuzz.compare.case import TestCase, ir_file
from fuzz.compare.comparison import Comparison
from fuzz.compare.compiled import Compiled, PassRun, unjudged_for
from fuzz.compare.final import PIPELINE, PipelineComparison
from fuzz.compare.judging import Judge
from fuzz.compare.python import has_python_version, run_python, verified
from oracle.llvm import Llvm, batch
from oracle.llvm.protocol import RELEASES
from oracle.verdict import Judgement, Verdict
from pylower.ir.model import Module
from pylower.ir.printer import print_module
from pylower.mir.canonical import prints_alike
from pylower.mir.errors import MirError
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function
from pylower.mir.runline import RunOptions
from pylower.mir.standalone import standalone
from pylower.passes.options import Options

_GROUP_CHARS: Final = 200_000
"""Of machine code. So many functions share the run of llc that verifies pylower's outputs."""

Pair = tuple[Compiled, Compiled | None]
"""A function as the build under test compiled it, and as the baseline did."""


class NotRun(NamedTuple):
    """A pass that is not in a function's pipeline."""

    name: str
    pass_name: str


@dataclass(frozen=True)
class Checked:
    """One function at one pass, or at `PIPELINE`."""

    comparison: Comparison
    """Its function is the pass's input as the log has it, and has no blocks if there is none."""
    options: RunOptions
    """How llc compiled it."""
    release: int
    latent: bool | None = None
    """Whether LLVM's fault is gone from the final code; None without a fault, or if unknown."""

    @property
    def name(self) -> str:
        return self.comparison.function.name

    @property
    def pass_name(self) -> str:
        return self.comparison.passes[0]

    @property
    def reached(self) -> bool:
        return bool(self.comparison.function.blocks)

    @cached_property
    def case(self) -> TestCase | None:
        """The input of the pass, or of the guilty pass, for llc; None if that is no MIR."""
        comparison = self.comparison
        function, name = comparison.function, self.pass_name
        if isinstance(comparison, PipelineComparison):
            before, name = comparison.final.before, comparison.final.guilty
            function = before.machine_function() if before and before.is_machine else function
        if not function.blocks:
            return None
        module = standalone(function, release=self.release)
        return TestCase(module.functions[0], (name,), Options.of(self.options), module.ir)

    @cached_property
    def ir(self) -> str | None:
        """For `PIPELINE`: a file with the function, what it calls, and a RUN line."""
        module = self.comparison.alone if isinstance(self.comparison, PipelineComparison) else None
        return ir_file(print_module(module), self.options, []) if module else None

    def for_llc(self) -> Comparison:
        """The comparison at a pass, with its input and outputs in the form that llc reads."""
        logged, outputs = self.comparison.function, {}
        for name, text in self.comparison.outputs.items():
            module = standalone(parse_function(text, logged), release=self.release)
            outputs[name] = print_function(module.functions[0])
        return replace(self.comparison, case=self.case or self.comparison.case, outputs=outputs)


class _Input(NamedTuple):
    run: PassRun
    case: TestCase
    outputs: dict[str, Output]


@dataclass(frozen=True)
class StageJudge:
    options: RunOptions
    thorough: bool = True
    llvm: Llvm | None = None
    """The build under test; None for a log."""
    baseline: Llvm | None = None
    source: Module | None = None
    prove: bool = False

    def check(self, pairs: Iterable[Pair], passes: Sequence[str]) -> Iterator[Checked | NotRun]:
        """Function by function, in the order of `passes`, but with `PIPELINE` last."""
        single = [name for name in passes if name != PIPELINE]
        for group in _groups(pairs, _GROUP_CHARS * any(has_python_version([n]) for n in single)):
            inputs = {
                (new, name): self._inputs(new, name, self.llvm)
                for new, _ in group
                for name in single
            }
            self._add_python([each for row in inputs.values() for each in row or ()])
            while group:
                new, old = group.pop(0)  # It keeps its runs, which take much memory.
                for name in single:
                    yield self._at_pass(new, old, name, inputs.pop((new, name)))
                if name := _rejected_pass(new, passes):
                    yield self._at_pass(new, old, name, self._inputs(new, name, self.llvm))
                if PIPELINE in passes:
                    yield self._as_a_whole(new, old)

    def _inputs(self, compiled: Compiled, name: str, llvm: Llvm | None) -> list[_Input] | None:
        """None if pylower cannot read them."""
        try:
            return [self._input(compiled, run, name, llvm) for run in compiled.runs_of(name)]
        except MirError as error:
            compiled.unreadable = unjudged_for(error)
            return None

    def _input(self, compiled: Compiled, run: PassRun, name: str, llvm: Llvm | None) -> _Input:
        before = run.before.machine_function()
        release = llvm.major if llvm else RELEASES[0]  # Of a log, ask what every release does.
        output = Output(failure=run.failure, release=release)
        if run.after and not (run.failure and has_python_version([name])):
            after = run.after.machine_function() if run.after.changed else before
            is_suspect = compiled.failure and compiled.failure.by_verifier and not compiled.guilty
            failure = _verifier_failure(before, after, name, llvm) if is_suspect else None
            text = "" if failure else print_function(after)
            output = Output(text, failure or run.failure, release, after)
        return _Input(run, TestCase(before, (name,), Options.of(self.options)), {LLVM: output})

    def _add_python(self, inputs: Sequence[_Input]) -> None:
        inputs = [each for each in inputs if has_python_version(each.case.passes)]
        cases, theirs = [each.case for each in inputs], [each.outputs[LLVM] for each in inputs]
        ours = run_python(cases)
        if self.llvm:
            ours = verified(cases, ours, self.llvm, theirs, from_log=True)
        for each, output in zip(inputs, ours, strict=True):
            each.outputs[PYLOWER] = output

    def _at_pass(
        self, new: Compiled, old: Compiled | None, name: str, inputs: list[_Input] | None
    ) -> Checked | NotRun:
        run, comparison = self._worst(new, name, inputs)
        if comparison is None:
            return NotRun(new.name, name)
        if old:
            theirs = comparison
            if not old.is_like(new):
                _, own = self._worst(old, name, self._inputs(old, name, self.baseline))
                absent = Judgement(Verdict.INVALID_INPUT, f"the baseline does not run {name}")
                theirs = own or _unjudged(old, name, absent)
            comparison = _with_baseline(comparison, theirs)
        is_wrong = comparison.llvm.verdict.is_wrong
        latent = new.is_latent(run, comparison.llvm) if run and is_wrong else None
        return Checked(comparison, self.options, _release(self.llvm), latent)

    def _worst(
        self, compiled: Compiled, name: str, inputs: list[_Input] | None
    ) -> tuple[PassRun | None, Comparison | None]:
        """Of a pass's runs, the first that is wrong, else unjudged, else changes something."""
        if not inputs:
            reason = compiled.unreadable if inputs is None else compiled.stopped_short(name)
            return None, _unjudged(compiled, name, reason) if reason else None
        judged = [(each.run, self._compare(compiled, each)) for each in inputs]
        return min(judged, key=lambda pair: _rank(pair[1]))

    def _compare(self, compiled: Compiled, given: _Input) -> Comparison:
        """Where no candidate changes anything, there is nothing for more waves to find."""
        after, text = given.run.after, given.outputs[LLVM].text
        is_idle = (
            after
            and not after.changed
            and all(prints_alike(text, output.text) for output in given.outputs.values())
        )
        thorough = self.thorough and not is_idle
        judge = Judge(given.case, thorough=thorough, prove=self.prove, context=compiled.context)
        return judge.compare(given.outputs)

    def _as_a_whole(self, new: Compiled, old: Compiled | None) -> Checked:
        finals = {LLVM: new.final}
        if old:
            finals[BASELINE] = new.final if old.is_like(new) else old.final
        case = TestCase(Function(new.name, new.target), (PIPELINE,))
        judgements = {name: final.judgement for name, final in finals.items()}
        comparison = PipelineComparison(case, judgements, finals=finals, source=self.source)
        return Checked(comparison, self.options, _release(self.llvm))


def _rejected_pass(compiled: Compiled, passes: Sequence[str]) -> str:
    """A pass whose output the verifier rejects needs a result, unless the pipeline's blames it."""
    is_rejected = compiled.failure and compiled.failure.by_verifier and compiled.is_supported
    if not is_rejected or PIPELINE not in passes:
        return ""
    return "" if compiled.guilty in (*passes, compiled.final.guilty) else compiled.guilty


def _groups(pairs: Iterable[Pair], most_chars: int) -> Iterator[list[Pair]]:
    group: list[Pair] = []
    size = 0
    for pair in pairs:
        group.append(pair)
        size += sum(len(stage.text) for stage in pair[0].stages[-1:])
        if size >= most_chars:
            yield group
            group, size = [], 0
    yield group


def _release(llvm: Llvm | None) -> int:
    return llvm.major if llvm else RELEASES[-1]


def _rank(comparison: Comparison) -> tuple[bool, bool, bool]:
    verdict = comparison.llvm.verdict
    return not verdict.is_wrong, verdict.is_judged, not comparison.changed


def _verifier_failure(
    before: Function, after: Function, name: str, llvm: Llvm | None
) -> Judgement | None:
    """LLVM first verifies a function after selection, of which several passes are a part."""
    if llvm is None or not llvm.reads_mir:
        return None
    module = standalone(before, after, release=llvm.major)
    was, now = batch.verify(llvm, module.functions, module.ir)
    if was.verdict is not Verdict.OK:
        return Judgement(was.verdict, f"it fails LLVM's verifier before {name}: {was.message}")
    return None if now.verdict is Verdict.OK else Judgement(Verdict.VERIFIER, now.message)


def _unjudged(compiled: Compiled, name: str, reason: Judgement) -> Comparison:
    candidates = (LLVM, PYLOWER) if has_python_version([name]) else (LLVM,)
    case = TestCase(Function(compiled.name, compiled.target), (name,))
    return Comparison(case, dict.fromkeys(candidates, reason))


def _with_baseline(ours: Comparison, theirs: Comparison) -> Comparison:
    judgements = {LLVM: ours.llvm, BASELINE: theirs.llvm, **ours.judgements}
    outputs = {BASELINE: theirs.outputs[LLVM]} if LLVM in theirs.outputs else {}
    return replace(ours, judgements=judgements, outputs={**ours.outputs, **outputs})
