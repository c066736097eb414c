"""One function as one build compiled it: its final code, and each run of a pass on it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from fuzz.compare.final import FinalCode
from fuzz.compare.python import describe_error
from oracle.llvm.failures import Failure
from oracle.llvm.passes import synonyms
from oracle.llvm.support import breaks_generic_types, may_be_the_gpus
from oracle.verdict import Judgement, Verdict
from pylower.mir.errors import MirError
from pylower.mir.log import LoggedFunction, Stage
from pylower.mir.runline import END_OF_SELECTION
from pylower.mir.target import Target

if TYPE_CHECKING:
    from collections.abc import Callable

    from oracle.judge import Context
    from oracle.pipeline import Pipeline


class PassRun(NamedTuple):
    before: Stage
    after: Stage | None
    """None if llc did not survive the pass."""
    failure: Judgement | None = None


@dataclass(eq=False)
class Compiled:
    name: str
    target: Target
    function: LoggedFunction | None = None
    """None if there is no machine code of it."""
    make_pipeline: Callable[[LoggedFunction], Pipeline] | None = None
    """None if the log stops short of the final code."""
    failure: Failure | None = None
    guilty: str = ""
    valid_stages: int | None = None
    """These three are as in a `Capture`."""
    unseen: str = ""
    """What a user's log leaves out, so that no fault in it proves nothing."""
    unreadable: Judgement | None = None
    _has_fault: bool = False
    """Whether a single pass was found wrong."""

    @cached_property
    def stages(self) -> list[Stage]:
        return self.function.machine_stages if self.function else []

    @cached_property
    def pipeline(self) -> Pipeline | None:
        return self.make_pipeline(self.function) if self.make_pipeline and self.function else None

    def context(self) -> Context | None:
        """For judging one of its passes."""
        return self.pipeline.context if self.pipeline else None

    @property
    def is_supported(self) -> bool:
        """Whether a failure is LLVM's own. Until selection ends, the GPU may lack what it needs."""
        if self.failure and breaks_generic_types(self.failure, self.guilty):
            return True
        names = [stage.name for stage in self.stages[: self.valid_stages]]
        is_late = self.guilty or self.failure is None or not may_be_the_gpus(self.failure)
        return bool(is_late) and END_OF_SELECTION in names

    def is_like(self, other: Compiled) -> bool:
        """Whether two builds went the same way."""
        mine, theirs = ([(s.name, s.text) for s in c.stages if s.changed] for c in (self, other))
        return self.failure == other.failure and mine == theirs

    def runs_of(self, pass_name: str) -> list[PassRun]:
        """Those that got valid input."""
        names, valid = synonyms(pass_name), self.stages[: self.valid_stages]
        runs = [
            PassRun(valid[n], stage) for n, stage in enumerate(valid[1:]) if stage.name in names
        ]
        if self.failure and self.guilty in names and valid:
            after = self.stages[len(valid)] if len(valid) < len(self.stages) else None
            failure = Judgement(self.failure.verdict, self.failure.message)
            runs.append(PassRun(valid[-1], after, failure))
        return runs

    def stopped_short(self, pass_name: str) -> Judgement | None:
        """Why llc did not get to a pass; None if nothing stopped it."""
        failure = self.failure
        if failure is None:
            return None
        if failure.verdict is Verdict.INCONCLUSIVE:
            return Judgement(failure.verdict, failure.message)
        reason = f"LLVM aborts before {pass_name}"
        if failure.verdict is Verdict.VERIFIER:
            reason = f"it fails LLVM's verifier before {pass_name}, after '{failure.stage}'"
        return Judgement(Verdict.INVALID_INPUT, f"{reason}: {failure.message}")

    @cached_property
    def final(self) -> FinalCode:
        failure = self.failure
        if failure and failure.verdict is Verdict.VERIFIER and not self.is_supported:
            reason = f"it fails LLVM's verifier after '{failure.stage}': {failure.message}"
            return FinalCode(Judgement(Verdict.INVALID_INPUT, reason))
        if self.pipeline:
            return self._judged(self.pipeline)
        if failure and failure.verdict.is_wrong:
            before = next(reversed(self.stages[: self.valid_stages]), None)
            return FinalCode(Judgement(failure.verdict, failure.message), self.guilty, before)
        if failure:
            return FinalCode(Judgement(failure.verdict, failure.message))
        return FinalCode(Judgement(Verdict.INVALID_INPUT, "LLVM makes no code of it"))

    def _judged(self, pipeline: Pipeline) -> FinalCode:
        try:
            result = pipeline.judge()
        except Exception as error:
            return FinalCode(unjudged_for(error))
        judgement, guilty = result.judgement, result.guilty
        if self.unseen and not judgement.verdict.is_wrong:
            judgement = replace(judgement, verdict=Verdict.INCONCLUSIVE, detail=self.unseen)
            judgement = replace(judgement, unreached=())
        name = guilty.name or guilty.title if guilty else ""
        is_defined = bool(guilty and pipeline.ir_reference and pipeline.ir_reference.well_defined)
        reference = result.reference, result.why_not_ir, is_defined
        return FinalCode(judgement, name, result.last_right, guilty, *reference)

    def is_latent(self, run: PassRun, fault: Judgement) -> bool | None:
        """Whether a pass's fault is gone from the final code; None if that is not known.

        Ask in the pipeline's order, and before `final` is shown: a fault that only this pass's
        waves meet, and that lasts, makes the final code wrong.
        """
        if run.after is None:
            return False
        if self.pipeline is None or self.unseen:
            return None
        final = self.final.judgement
        is_right = final.verdict is Verdict.OK or bool(final.unreached)
        if self.final.after is run.after or fault.counterexample is None:
            return False if self.final.after is run.after else is_right or None
        follows_a_fault, self._has_fault = self._has_fault, True
        lasting = self.pipeline.between(run.before, self.stages[-1], fault.counterexample.data)
        if not lasting.counterexample:
            return lasting.verdict is Verdict.OK or None
        if follows_a_fault or self.pipeline.between(None, run.before).counterexample:
            return is_right or None  # It may be the change that cancels an earlier fault.
        if final.verdict.is_wrong:
            return None
        self.final = FinalCode(fault, run.after.name, run.before, run.after)
        return False


def unjudged_for(error: Exception) -> Judgement:
    """A fault of pylower's own says nothing of LLVM, and must not cost the other functions."""
    if isinstance(error, MirError):
        return Judgement(Verdict.INCONCLUSIVE, f"pylower cannot read its MIR: {error}")
    return Judgement(Verdict.INCONCLUSIVE, f"internal error while judging: {describe_error(error)}")
