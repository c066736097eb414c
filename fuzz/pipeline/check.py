"""The three-way check at each pass of the real pipeline, for every function of an IR module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from fuzz.compare import Comparison, judge_outcomes
from fuzz.pipeline.latent import is_latent
from fuzz.pipeline.source import IrSource, read_ir
from oracle.llvm import Llvm, batch
from oracle.llvm.batch import Outcome
from oracle.llvm.capture import CHUNK_FUNCTIONS, Capture, Point, capture
from oracle.llvm.failures import Failure
from oracle.llvm.irtext import IrModule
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
    chunk_ir: str = ""
    """An IR section that defines the function, among others."""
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
    def ir(self) -> str:
        """The IR section that the function's MIR needs."""
        module = IrModule(self.chunk_ir)
        definition = module.source(self.name)
        mentions = definition + print_function(self.comparison.function)
        return module.declarations(mentions, without={self.name}) + definition

    def reproducer(self) -> str:
        """A self-contained .mir file."""
        origin = f"# The input of {self.pass_name} for the IR function {self.name!r}."
        document = print_function(self.comparison.function)
        return f"{self.options.run_line()}\n{origin}\n{frame_ir(self.ir)}{document}"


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
    thorough: bool = True,
    extra_args: Sequence[str] = (),
) -> Iterator[Checked | Dropped]:
    """Judge LLVM and pylower at each pass, function by function.

    `source` is a file's path or IR text. Without `passes` or `functions`, all are taken; without
    `target`, the module's own. Raises `IrError` for IR that LLVM cannot read.
    """
    if not isinstance(source, IrSource):
        source = read_ir(source, llvm, target.triple if target else None)
    target = replace(target or Target(), triple=source.triple)
    pipeline = passes_in(opt_level, extra_args)
    chosen = [name for name in pipeline if name in passes or not passes]
    points = [Point(when, name) for name in chosen for when in ("before", "after")]
    points = list(dict.fromkeys([*points, Point("after", pipeline[-1])]))
    args = [*target.llc_args(), f"-O{opt_level}", *extra_args]
    judge = _Judge(llvm, target, opt_level, pipeline, thorough)
    for chunk in capture(llvm, source.module, source.select(functions), points, args):
        step = _THOROUGH_STEP if thorough else CHUNK_FUNCTIONS
        for start in range(0, len(chunk), step):
            yield from judge.each(chunk[start : start + step], chosen)


@dataclass(frozen=True)
class _Judge:
    llvm: Llvm
    target: Target
    opt_level: int
    pipeline: Sequence[str]
    thorough: bool

    def each(self, captures: list[Capture], passes: list[str]) -> Iterator[Checked | Dropped]:
        compiled = [found for found in captures if not found.dropped]
        by_pass = [self._at(name, compiled) for name in passes]
        for found in captures:
            if found.dropped:
                yield Dropped(found.name)
            else:
                yield from (results[found.name] for results in by_pass)

    def _at(self, pass_name: str, captures: Sequence[Capture]) -> dict[str, Checked]:
        results: dict[str, Checked] = {}
        by_ir: dict[str, list[Capture]] = {}
        for found in captures:
            if Point("before", pass_name) in found.documents:
                by_ir.setdefault(found.ir, []).append(found)
            else:
                reason = _stopped_short(found.failure, pass_name)
                results[found.name] = self._unjudged(found.name, pass_name, reason)
        for ir, group in by_ir.items():
            results |= {result.name: result for result in self._judge_group(pass_name, group, ir)}
        return results

    def _judge_group(self, pass_name: str, group: list[Capture], ir: str) -> Iterator[Checked]:
        section = IrSection(ir)
        inputs: list[tuple[Capture, Function]] = []
        for found in group:
            try:
                inputs.append((found, self._parse(found, Point("before", pass_name), section)))
            except MirError as error:
                reason = Judgement(Verdict.INCONCLUSIVE, f"pylower cannot read its MIR: {error}")
                yield self._unjudged(found.name, pass_name, reason)
        functions = [function for _, function in inputs]
        outcomes = [self._outcome(found, function, pass_name) for found, function in inputs]
        comparisons = self._compare(functions, outcomes, pass_name, ir)
        for (found, _), comparison in zip(inputs, comparisons, strict=True):
            latent = is_latent(comparison, found, self.pipeline)
            yield Checked(comparison, self._options(pass_name), ir, latent)

    def _parse(self, found: Capture, point: Point, section: IrSection) -> Function:
        signature = section.signature(found.name)
        like = Function(
            found.name,
            signature.target(self.target),
            calling_convention=signature.calling_convention,
            attributes=signature.attributes,
            ir_name=found.name,
        )
        return parse_function(found.documents[point], like)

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

    def _compare(
        self, functions: list[Function], outcomes: list[Outcome], pass_name: str, ir: str
    ) -> list[Comparison]:
        def judge(places: Sequence[int], verifier: Llvm | None) -> list[Comparison]:
            return judge_outcomes(
                [functions[place] for place in places],
                [outcomes[place] for place in places],
                [pass_name],
                verifier,
                ir=ir,
                options=Options(opt_level=self.opt_level),
                thorough=self.thorough,
            )

        comparisons = judge(range(len(functions)), self.llvm)
        # llc cannot read back all that it prints. That is no fault of pylower's output.
        refused = [n for n, c in enumerate(comparisons) if c.pylower.verdict is Verdict.VERIFIER]
        if refused:
            inputs = batch.verify(self.llvm, [functions[place] for place in refused], ir)
            excused = [n for n, o in zip(refused, inputs, strict=True) if o.verdict != Verdict.OK]
            for place, comparison in zip(excused, judge(excused, None), strict=True):
                comparisons[place] = comparison
        return comparisons

    def _unjudged(self, name: str, pass_name: str, reason: Judgement) -> Checked:
        comparison = Comparison(Function(name, self.target), (pass_name,), reason, reason)
        return Checked(comparison, self._options(pass_name))

    def _options(self, pass_name: str) -> RunOptions:
        return RunOptions(target=self.target, passes=(pass_name,), opt_level=self.opt_level)


def _stopped_short(failure: Failure | None, pass_name: str) -> Judgement:
    if failure is None:
        reason = f"LLVM drops it before {pass_name}"
    elif failure.verdict is Verdict.VERIFIER:
        reason = f"it fails LLVM's verifier before {pass_name}, after '{failure.stage}': "
        reason += failure.message
    else:
        reason = f"LLVM aborts before {pass_name}: {failure.message}"
    return Judgement(Verdict.INVALID_INPUT, reason)
