"""The comparison at each pass of LLVM's real pipeline, for every function of an IR module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER, Output
from fuzz.compare.case import TestCase
from fuzz.compare.comparison import Comparison
from fuzz.compare.ir_source import IrError, IrSource, read_ir
from fuzz.compare.judging import Judge
from fuzz.compare.latent import is_latent
from fuzz.compare.python import run_python, verified
from oracle.llvm import Llvm, batch
from oracle.llvm.batch import Outcome
from oracle.llvm.capture import CHUNK_FUNCTIONS, Capture, Point, capture
from oracle.llvm.failures import Failure
from oracle.llvm.irtext import IrModule
from oracle.llvm.protocol import UnsupportedError
from oracle.verdict import Judgement, Verdict
from pylower.mir.documents import frame_ir
from pylower.mir.errors import MirError
from pylower.mir.ir_section import IrSection
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES
from pylower.passes.options import Options

_THOROUGH_STEP: Final = 32
"""Functions judged together where that is slow, so that results come steadily."""
_SELECTION: Final = "Instruction Selection"
"""The first stage that LLVM verifies. It includes si-i1-copies."""


class Dropped(NamedTuple):
    """A function that LLVM makes no code of for this target."""

    name: str


@dataclass(frozen=True)
class Checked:
    """One function at one pass."""

    comparison: Comparison
    """Its function is the MIR before the pass, and has no blocks if LLVM did not get that far."""
    options: RunOptions
    """What makes llc run just this pass on that MIR."""
    latent: bool | None = None
    """Whether LLVM's fault has gone after the last pass; None without a fault, or if unknown."""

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
    def case(self) -> TestCase:
        """The pass's input, with only as much of the module's IR as it needs."""
        module = IrModule(self.comparison.case.ir or "")
        definition = module.source(self.name)
        mentions = definition + print_function(self.comparison.function)
        ir = module.declarations(mentions, without={self.name}) + definition
        return replace(self.comparison.case, ir=ir)

    def reproducer(self) -> str:
        """A self-contained .mir file."""
        origin = f"# The input of {self.pass_name} for the IR function {self.name!r}."
        document = print_function(self.comparison.function)
        return f"{self.options.run_line()}\n{origin}\n{frame_ir(self.case.ir or '')}{document}"


def passes_in(opt_level: int, extra_args: Sequence[str] = ()) -> list[str]:
    """Which of the passes LLVM's pipeline has with these options, in order."""
    absent = {
        "si-optimize-exec-masking": opt_level == 0,
        "si-i1-copies": RunOptions(extra=tuple(extra_args)).switch("global-isel"),
    }
    return [name for name in PASSES if not absent.get(name)]


def check_ir(
    source: Path | str | IrSource,
    llvm: Llvm,
    target: Target | None = None,
    opt_level: int = 2,
    passes: Sequence[str] = (),
    functions: Sequence[str] = (),
    *,
    baseline: Llvm | None = None,
    thorough: bool = True,
    extra_args: Sequence[str] = (),
) -> Iterator[Checked | Dropped]:
    """Judge LLVM and pylower at each pass, function by function.

    `source` is a file's path or IR text. Without `passes` or `functions`, all are taken; without
    `target`, the module's own. A `baseline` compiles the IR itself, so each of its passes is judged
    against its own input. Raises `IrError` for IR that LLVM cannot read.
    """
    if not isinstance(source, IrSource):
        source = read_ir(source, llvm, target.triple if target else None)
    target = replace(target or Target(), triple=source.triple)
    pipeline = passes_in(opt_level, extra_args)
    chosen = [name for name in pipeline if name in passes or not passes]
    points = [Point(when, name) for name in chosen for when in ("before", "after")]
    points = list(dict.fromkeys([*points, Point("after", pipeline[-1])]))
    args = [*target.llc_args(), f"-O{opt_level}", *extra_args]
    judge = _PassJudge(llvm, target, opt_level, pipeline, thorough)
    other = _Baseline(replace(judge, llvm=baseline), source, points, args) if baseline else None
    step = _THOROUGH_STEP if thorough else CHUNK_FUNCTIONS
    for chunk in capture(llvm, source.module, source.select(functions), points, args):
        if other:
            other.capture([found.name for found in chunk])
        for start in range(0, len(chunk), step):
            part = chunk[start : start + step]
            compiled = [found for found in part if not found.dropped]
            by_pass = [judge.at(name, compiled) for name in chosen]
            if other:
                by_pass = [other.added(compiled, results) for results in by_pass]
            for found in part:
                if found.dropped:
                    yield Dropped(found.name)
                else:
                    yield from (results[found.name] for results in by_pass)


@dataclass(frozen=True)
class _PassJudge:
    """Judges one LLVM's captures at a pass."""

    llvm: Llvm
    target: Target
    opt_level: int
    pipeline: Sequence[str]
    thorough: bool

    def at(
        self, pass_name: str, captures: Sequence[Capture], *, alone: bool = False
    ) -> dict[str, Checked]:
        """By the function's name. With `alone`, LLVM is the only candidate."""
        results: dict[str, Checked] = {}
        by_ir: dict[str, list[Capture]] = {}
        for found in captures:
            if Point("before", pass_name) in found.documents:
                by_ir.setdefault(found.ir, []).append(found)
            else:
                reason = _stopped_short(found.failure, pass_name)
                results[found.name] = self._unjudged(found.name, pass_name, reason)
        for group in by_ir.values():
            results |= {each.name: each for each in self._judge_group(pass_name, group, alone)}
        return results

    def _judge_group(self, pass_name: str, group: list[Capture], alone: bool) -> Iterator[Checked]:
        """Captures that share an IR section."""
        ir, options = group[0].ir, Options(opt_level=self.opt_level)
        section = IrSection(ir)
        readable, cases = [], []
        for found in group:
            try:
                function = self._parse(found, Point("before", pass_name), section)
            except MirError as error:
                reason = Judgement(Verdict.INCONCLUSIVE, f"pylower cannot read its MIR: {error}")
                yield self._unjudged(found.name, pass_name, reason)
            else:
                readable.append(found)
                cases.append(TestCase(function, (pass_name,), options, ir))
        ours = [] if alone else verified(cases, run_python(cases), self.llvm)
        for place, (found, case) in enumerate(zip(readable, cases, strict=True)):
            outcome = self._outcome(found, case.function, pass_name)
            outputs = {LLVM: Output.of(outcome, self.llvm.major)}
            outputs |= {PYLOWER: ours[place]} if ours else {}
            comparison = Judge(case, thorough=self.thorough).compare(outputs)
            latent = None if alone else is_latent(comparison, found, self.pipeline)
            yield Checked(comparison, self._options(pass_name), latent)

    def _parse(self, found: Capture, point: Point, section: IrSection) -> Function:
        signature = section.signature(found.name)
        like = Function(
            found.name,
            signature.target(self.target),
            calling_convention=signature.calling_convention,
            attributes=signature.attributes,
            ir_name=found.name,
        )
        return replace(parse_function(found.documents[point], like), ir=section.module)

    def _outcome(self, found: Capture, before: Function, pass_name: str) -> Outcome:
        after = found.documents.get(Point("after", pass_name))
        failure = found.failure
        if after is None:
            verdict = failure.verdict if failure else Verdict.INVALID_INPUT
            return Outcome(verdict, message=failure.message if failure else "LLVM drops it")
        if failure and failure.stage == _SELECTION and self.llvm.reads_mir:
            pair = [before, parse_function(after, before)]
            was, now = batch.verify(self.llvm, pair, found.ir)
            if was.verdict is not Verdict.OK:
                reason = f"it fails LLVM's verifier before {pass_name}: {was.message}"
                return was._replace(message=reason)
            if now.verdict is not Verdict.OK:
                return Outcome(Verdict.VERIFIER, message=now.message)
        return Outcome(Verdict.OK, after)

    def _unjudged(self, name: str, pass_name: str, reason: Judgement) -> Checked:
        case = TestCase(Function(name, self.target), (pass_name,))
        comparison = Comparison(case, dict.fromkeys((LLVM, PYLOWER), reason))
        return Checked(comparison, self._options(pass_name))

    def _options(self, pass_name: str) -> RunOptions:
        return RunOptions(target=self.target, passes=(pass_name,), opt_level=self.opt_level)


class _Baseline:
    """The baseline's way through the same IR, a chunk at a time."""

    def __init__(
        self, judge: _PassJudge, source: IrSource, points: Sequence[Point], args: Sequence[str]
    ) -> None:
        self._judge, self._given, self._points, self._args = judge, source, points, args
        self._captures: dict[str, Capture] = {}

    @cached_property
    def _module(self) -> IrModule:
        return self._given.read_by(self._judge.llvm).module

    def capture(self, names: Sequence[str]) -> None:
        try:
            chunks = capture(self._judge.llvm, self._module, names, self._points, self._args)
            self._captures = {found.name: found for chunk in chunks for found in chunk}
        except (IrError, UnsupportedError) as error:
            refusal = Failure(Verdict.INVALID_INPUT, str(error))
            self._captures = {name: Capture(name, failure=refusal) for name in names}

    def added(self, captures: Sequence[Capture], results: dict[str, Checked]) -> dict[str, Checked]:
        """The build's `results` at one pass, each with the baseline as one more candidate."""
        if not results:
            return results
        pass_name = next(iter(results.values())).pass_name
        own = [self._captures[found.name] for found in captures]
        pairs = zip(captures, own, strict=True)
        differing = [old for new, old in pairs if not _same_at(pass_name, new, old)]
        theirs = results | self._judge.at(pass_name, differing, alone=True)
        return {name: _with_baseline(results[name], theirs[name].comparison) for name in results}


def _same_at(pass_name: str, a: Capture, b: Capture) -> bool:
    points = Point("before", pass_name), Point("after", pass_name)
    return a.failure == b.failure and all(a.documents.get(p) == b.documents.get(p) for p in points)


def _with_baseline(checked: Checked, theirs: Comparison) -> Checked:
    ours = checked.comparison
    judgements = {LLVM: ours.llvm, BASELINE: theirs.llvm, **ours.judgements}
    outputs = {BASELINE: theirs.outputs[LLVM]} if LLVM in theirs.outputs else {}
    comparison = replace(ours, judgements=judgements, outputs={**ours.outputs, **outputs})
    return replace(checked, comparison=comparison)


def _stopped_short(failure: Failure | None, pass_name: str) -> Judgement:
    if failure is None:
        reason = f"LLVM drops it before {pass_name}"
    elif failure.verdict is Verdict.VERIFIER:
        reason = f"it fails LLVM's verifier before {pass_name}, after '{failure.stage}': "
        reason += failure.message
    else:
        reason = f"LLVM aborts before {pass_name}: {failure.message}"
    return Judgement(Verdict.INVALID_INPUT, reason)
