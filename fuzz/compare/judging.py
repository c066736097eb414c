"""Judge any number of outputs against one run of their input."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Final

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER, Output
from fuzz.compare.case import TestCase
from fuzz.compare.comparison import Comparison
from fuzz.compare.python import describe_error, has_python_version
from oracle.stages.postconditions import left_unlowered
from oracle.stages.preconditions import violation
from oracle.verdict import Judgement, Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.generic import is_generic, register_bank, register_types
from pylower.mir.model import Function
from pylower.mir.parser import parse_function

if TYPE_CHECKING:
    from oracle.judge import Context, Reference

_GENERIC: Final = "generic MIR has no meaning of its own here; check its IR with --global-isel"
NOT_JUDGED: Final = "waits, hazards and cache control lie outside the model, and are not judged"
OUTSIDE_THE_MODEL: Final = frozenset(
    "si-insert-waitcnts post-RA-hazard-rec amdgpu-wait-sgpr-hazards amdgpu-insert-delay-alu "
    "si-memory-legalizer".split()
)
"""The passes whose whole work that is. They can be found wrong, but not right."""


class Judge:
    """One test case's input. It runs once, and so does an output that several candidates give."""

    def __init__(
        self,
        case: TestCase,
        *,
        thorough: bool = True,
        prove: bool = False,
        generated: bool = False,
        context: Callable[[], Context | None] = lambda: None,
        passes: Sequence[str] | None = None,
    ) -> None:
        """Without `thorough`, fewer waves run. A case that is `generated` meets the preconditions
        by construction, so they are checked only before a verdict other than `ok` is given.
        `context` tells of the program that the function is a part of, and `passes`
        are those of a range."""
        self._case, self._thorough, self._generated = case, thorough, generated
        self._context, self._passes = context, passes or case.passes
        self._prove = prove
        self._judged: dict[str, Judgement] = {}

    def compare(self, outputs: Mapping[str, Output]) -> Comparison:
        try:
            judgements = self._judge_all(outputs)
        except ImportError:
            raise
        except Exception as error:
            # A fault in the judge is pylower's own. It must fail the run, and say nothing of LLVM.
            detail = f"internal error while judging, {describe_error(error)}"
            unjudged = Judgement(Verdict.INCONCLUSIVE, detail)
            judgements = {name: output.failure or unjudged for name, output in outputs.items()}
            if PYLOWER in outputs:
                judgements[PYLOWER] = Judgement(Verdict.CRASH, detail)
        if judgements[LLVM].verdict is Verdict.INVALID_INPUT:
            return Comparison(self._case, judgements)
        texts = {name: output.text for name, output in outputs.items() if output.text}
        workarounds = frozenset().union(*(output.workarounds for output in outputs.values()))
        shown = (each.counterexample.data for each in judgements.values() if each.counterexample)
        solved = {wave.seed: wave for wave in shown if wave and wave.is_solved}
        case = replace(self._case, waves=(*solved.values(),))
        return Comparison(case, judgements, texts, workarounds)

    @cached_property
    def _reference(self) -> Reference:
        from oracle.judge import Context, Reference  # A campaign's main process needs no numpy.

        function, passes = self._case.function, self._passes
        context = self._context() or Context()
        return Reference(
            function,
            passes,
            self._thorough,
            assume_valid=self._generated,
            prove=self._prove,
            waves=self._case.waves,
            context=context,
        )

    def _judge_all(self, outputs: Mapping[str, Output]) -> dict[str, Judgement]:
        def invalid(reason: str) -> dict[str, Judgement]:
            return dict.fromkeys(outputs, Judgement(Verdict.INVALID_INPUT, reason))

        if refusal := _refusal(outputs[LLVM].failure):
            # A broken precondition says more than LLVM does, such as which stage the MIR is from.
            broken = self._violation()
            judged = invalid(broken or refusal)
            if BASELINE in outputs and not broken:
                judged[BASELINE] = self._judge(outputs[BASELINE])
            return judged
        if not has_python_version(self._case.passes) and _awaits_selection(self._case.function):
            unjudged = Judgement(Verdict.INCONCLUSIVE, _GENERIC)
            return {name: output.failure or unjudged for name, output in outputs.items()}
        if refusal := _refusal(self._reference.problem):
            return invalid(refusal)
        # An output that needs no parsing goes first, since the others often print like it.
        order = sorted(outputs, key=lambda name: outputs[name].function is None)
        judged = {name: self._judge(outputs[name]) for name in order}
        verdicts = {judgement.verdict for judgement in judged.values()}
        if self._generated and verdicts != {Verdict.OK} and (reason := self._violation()):
            return invalid(reason)
        if refusal := _refusal(judged.get(PYLOWER)):
            if Verdict.OK not in verdicts:
                return invalid(refusal)
            fault = f"refuses input that LLVM gets right: {refusal}"
            judged[PYLOWER] = Judgement(Verdict.CRASH, fault)
        return {name: judged[name] for name in outputs}

    def _as_miscompile(self, output: Output) -> Judgement | None:
        """An output that the verifier rejects may be wrong too, which says more.

        The Python passes' known bugs are listed by what the verifier says.
        """
        if not output.text or has_python_version(self._case.passes):
            return None
        judgement = self._judge(output._replace(failure=None))
        return judgement if judgement.verdict is Verdict.MISCOMPILE else None

    def _violation(self) -> str | None:
        function, passes = self._case.function, self._case.passes
        return violation(function, *passes) if has_python_version(passes) else None

    def _judge(self, output: Output) -> Judgement:
        if output.failure:
            return self._as_miscompile(output) or output.failure
        for text, judgement in self._judged.items():
            # Any other verdict names registers and blocks, which must be the candidate's own.
            is_right = judgement.verdict is Verdict.OK
            if text == output.text or (is_right and prints_alike(text, output.text)):
                return judgement
        function = output.function or parse_function(output.text, self._case.function)
        if left := left_unlowered(function, self._case.passes, output.release):
            return Judgement(Verdict.VERIFIER, left)
        judgement = self._reference.judge(function)
        if judgement.verdict is Verdict.OK and OUTSIDE_THE_MODEL.issuperset(self._passes):
            judgement = replace(judgement, verdict=Verdict.INCONCLUSIVE, detail=NOT_JUDGED)
        self._judged[output.text] = judgement
        return judgement


def _awaits_selection(fn: Function) -> bool:
    """A type alone does not tell: SelectionDAG leaves one on a kernel's live-in registers."""
    classless = (fn.classes.get(n, "_") == "_" or register_bank(fn, n) for n in register_types(fn))
    return is_generic(fn) or any(classless)


def _refusal(judgement: Judgement | None) -> str | None:
    """Why the input is invalid, if that is the verdict."""
    return judgement.detail if judgement and judgement.verdict is Verdict.INVALID_INPUT else None
