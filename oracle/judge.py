"""A reference and a candidate in, a verdict out.

The reference runs once, with each pseudo's reference meaning, and any number of candidates are
compared with that run. The judge knows nothing of how a pass works.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple

from oracle.concrete import effort, witness
from oracle.concrete.guide import Corpus, Found
from oracle.concrete.sampling import MOST_WAVES, Samples
from oracle.concrete.simulation import Start
from oracle.concrete.trace import Traced
from oracle.concrete.waves import Waves, seeded
from oracle.semantics.meaning import Meaning
from oracle.semantics.state import UnsupportedError
from oracle.stages import meaning
from oracle.stages.entry import Entry, constants_of, entry_for
from oracle.stages.frames import Layout, layout_of
from oracle.stages.preconditions import CONTRACTS, unstated_wave32, violation
from oracle.stages.program import Program, load
from oracle.stages.symbols import Module
from oracle.symbolic import guide_for
from oracle.verdict import Judgement, Proof, Step, Verdict, Wave
from pylower.mir.frame import FieldError, frame_objects
from pylower.mir.model import Function, OperandError

WAVES: Final = MOST_WAVES
"""Waves are numbered from 0 up to this."""


class Context(NamedTuple):
    """What is known of a function beyond its own MIR."""

    module: Module = Module()
    final: Function | None = None
    """Its final code, which says where the frame objects lie."""
    entry: Callable[[Program], Entry] = entry_for
    corpus: Callable[[], Corpus] | None = None
    """For a stage of a pipeline."""


_ALONE: Final = Context()
_MOST_STORED: Final = 256


def judge(before: Function, after: Function, passes: Sequence[str] = ()) -> Judgement:
    """Say whether `after` does what `before` does. `passes` are those that made it, if known."""
    return Reference(before, passes).judge(after)


class Reference:
    """A function, and what it does on the seeded waves."""

    def __init__(
        self,
        before: Function,
        passes: Sequence[str] = (),
        thorough: bool = True,
        *,
        assume_valid: bool = False,
        prove: bool = False,
        waves: Sequence[Wave] = (),
        context: Context = _ALONE,
    ) -> None:
        """`ok` takes that every changed block ran. Unless `thorough`, the first waves are enough if
        they run some of the change, and a counterexample may lack its paths. With `assume_valid`,
        the preconditions are the caller's to check. With `prove`, `ok` may come with a proof.
        `waves` are run beside the seeded ones."""
        self._before, self._passes, self._context = before, passes, context
        self._prove, self._waves = prove, waves
        only_masks = bool(passes) and CONTRACTS.keys() >= set(passes)
        self._effort = effort.of_passes(
            thorough=thorough, only_masks=only_masks, in_pipeline=bool(context.corpus)
        )
        self._samples: dict[tuple[Meaning, Layout], Samples] = {}
        self._invalid: Judgement | None = None
        if not assume_valid and (
            reason := violation(before, *passes) if only_masks else unstated_wave32(before)
        ):
            self._invalid = Judgement(Verdict.INVALID_INPUT, reason)

    def _samples_for(self, how: Meaning, after: Function | None) -> Samples:
        """A candidate can bear on how the reference is read, and on where its frame lies."""
        context = self._context
        key = how, layout_of(self._before, context.final or after)
        if key not in self._samples:
            program = load(self._before, *key, context.module)
            self._samples[key] = Samples(program, context.entry(program), self._effort)
            if self._waves:
                self._samples[key].explore()
                self._samples[key].add_found(Found(self._waves[:_MOST_STORED], None))
        return self._samples[key]

    @cached_property
    def _alone(self) -> Samples:
        return self._samples_for(meaning.of_reference(self._before, self._passes), None)

    @cached_property
    def problem(self) -> Judgement | None:
        """Why no candidate can be `ok`. The reference first runs when this is asked."""
        try:
            return self._invalid or self._alone.explore()
        except (UnsupportedError, OperandError, FieldError) as error:
            return _refusal_for(error)

    @property
    def well_defined(self) -> bool:
        """Whether every wave ended, and every value that was observed is defined."""
        return not self.problem and self._alone.well_defined

    @property
    def corpus(self) -> Corpus:
        """Of the candidates so far."""
        corpora = [samples.corpus for samples in self._samples.values()]
        return max(corpora, key=lambda each: (len(each.waves), each.is_complete), default=Corpus())

    def add_waves(self, count: int) -> None:
        """Judge on at least this many more waves, whether or not they reach anything new."""
        if not self.problem:
            self._alone.add_waves(count)

    def judge(
        self, after: Function, passes: Sequence[str] | None = None, *, wave: Wave | None = None
    ) -> Judgement:
        """`passes` made this candidate, if not the reference's own. With `wave`, only the batch of
        waves that holds that one is run, and `ok` says nothing of coverage."""
        if self._invalid:
            return self._invalid
        passes = self._passes if passes is None else passes
        try:
            how = meaning.of_reference(self._before, passes, after)
            if how.illegal_copies and self._context.final is None:
                is_uniform = meaning.takes_copies_as_uniform(self._before, after)
                how = how._replace(copies_are_uniform=is_uniform)
            samples = self._samples_for(how, after)
            samples.explore()
            result = self._against(samples, after, passes, wave)
            if result.verdict is Verdict.INCONCLUSIVE and samples.branches_on_undefined:
                return self._with_shared_undef(how, after, passes) or result
        except (UnsupportedError, OperandError, FieldError) as error:
            return _refusal_for(error)
        return result

    def _with_shared_undef(
        self, how: Meaning, after: Function, passes: Sequence[str]
    ) -> Judgement | None:
        """LLVM's tests often branch on `undef`. One choice for it is as good as another, so a
        difference counts only if the pass has left the choice alone."""
        if not (reads := meaning.undef_reads(self._before)):
            return None
        samples = self._samples_for(how._replace(undef_is_shared=True), after)
        result = self._against(samples, after, passes, None)
        is_shared = result.verdict is not Verdict.MISCOMPILE or reads == meaning.undef_reads(after)
        return result if is_shared else None

    def _against(
        self, samples: Samples, after: Function, passes: Sequence[str], wave: Wave | None
    ) -> Judgement:
        reference = samples.program
        try:
            how = meaning.of_candidate(after, reference.meaning, passes)
            means_the_same = not (how.after_wqm and reference.meaning.helpers_vary)
            if means_the_same and _is_unchanged(self._before, after):
                return samples.explore() or replace(
                    samples.result(Verdict.OK), proof=Proof() if self._prove else None
                )
            candidate = load(after, how, reference.frame.layout, reference.module)
            if wave is not None:
                return samples.judge_at(candidate, wave)
            guide = guide_for(samples, candidate, self._prove, self._context.corpus or Corpus)
            return samples.judge(candidate, guide)
        except UnsupportedError as error:
            return samples.result(Verdict.INCONCLUSIVE, f"in the output: {error}")
        except (OperandError, FieldError) as error:
            return samples.result(Verdict.VERIFIER, f"in the output: {_at_line(error)}")


def _is_unchanged(a: Function, b: Function) -> bool:
    def outline(fn: Function) -> object:
        return [(block.number, block.successors, len(block.instrs)) for block in fn.blocks]

    return (
        outline(a) == outline(b)
        and all(
            (x.opcode, x.operands, x.memory) == (y.opcode, y.operands, y.memory)
            for x, y in zip(a.instrs(), b.instrs(), strict=True)
        )
        and a.classes == b.classes
        and frame_objects(a) == frame_objects(b)
    )


def _refusal_for(error: UnsupportedError | OperandError | FieldError) -> Judgement:
    if not isinstance(error, UnsupportedError):
        return Judgement(Verdict.INVALID_INPUT, _at_line(error))
    return Judgement(Verdict.INCONCLUSIVE, str(error))


def _at_line(error: OperandError | FieldError) -> str:
    return f"line {error.line}: {error}" if error.line else str(error)


@dataclass(frozen=True)
class Trace:
    """The path of one wave through one function."""

    entry_exec: int
    wave_size: int
    steps: tuple[Step, ...]
    ending: str


def trace(fn: Function, wave: int | Wave, passes: Sequence[str] = ()) -> Trace:
    """Run a wave, or the one with this seed. Raises `UnsupportedError` or `OperandError`."""
    program = load(fn, meaning.of_reference(fn, passes), layout_of(fn, None), _ALONE.module)
    size = fn.target.wave_size
    waves = (
        seeded(wave, 1, size, constants_of(fn)) if isinstance(wave, int) else Waves([wave], size)
    )
    start = Start(waves, entry_for(program))
    run = Traced(program, start)
    run.run(effort.of_passes(thorough=True, only_masks=True, in_pipeline=False).budget(program))
    endings = (how.value for how, waves in run.endings.items() if waves.any())
    ending = next(endings, None) or f"stopped: the wave {next(iter(run.dropped))}"
    launched = start.waves.value(start.entry.launched).as_int() or 0
    return Trace(launched, run.size, tuple(witness.path_of(run, longest=None)), ending)
