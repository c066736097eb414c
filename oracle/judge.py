"""A reference and a candidate in, a verdict out.

The reference runs once, with each pseudo's reference meaning, and any number of candidates are
compared with that run. The judge knows nothing of how a pass works.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from oracle.concrete import witness
from oracle.concrete.sampling import MOST_WAVES, Effort, Samples
from oracle.concrete.simulation import Start
from oracle.concrete.trace import Traced
from oracle.concrete.waves import seeded
from oracle.preconditions import CONTRACTS, unstated_wave32, violation
from oracle.semantics.meaning import Meaning
from oracle.semantics.state import UnsupportedError
from oracle.stages import meaning
from oracle.stages.entry import constants_of, entry_for
from oracle.stages.frames import Layout, layout_of
from oracle.stages.program import load
from oracle.stages.symbols import Module
from oracle.verdict import Judgement, Step, Verdict
from pylower.mir.frame import FieldError, frame_objects
from pylower.mir.model import Function, OperandError

WAVES: Final = MOST_WAVES
"""Waves are numbered from 0 up to this."""
_NO_MODULE: Final = Module()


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
        module: Module = _NO_MODULE,
    ) -> None:
        """Unless `thorough`, the first waves are enough if they run some of the change, and a
        counterexample may lack its paths. With `assume_valid`, the preconditions are the caller's
        to check."""
        self._before, self._passes, self._module = before, passes, module
        only_masks = bool(passes) and CONTRACTS.keys() >= set(passes)
        self._effort = (
            Effort.QUICK if not thorough else Effort.PATHS if only_masks else Effort.VALUES
        )
        self._samples: dict[tuple[Meaning, Layout], Samples] = {}
        self._invalid: Judgement | None = None
        if not assume_valid and (
            reason := violation(before, *passes) if only_masks else unstated_wave32(before)
        ):
            self._invalid = Judgement(Verdict.INVALID_INPUT, reason)

    def _samples_for(self, after: Function | None) -> Samples:
        """A candidate can bear on how the reference is read, and on where its frame lies."""
        before = self._before
        key = meaning.of_reference(before, self._passes, after), layout_of(before, after)
        if key not in self._samples:
            program = load(before, *key, self._module)
            self._samples[key] = Samples(program, entry_for(program), self._effort)
        return self._samples[key]

    @cached_property
    def problem(self) -> Judgement | None:
        """Why no candidate can be judged. The reference first runs when this is asked."""
        try:
            return self._invalid or self._samples_for(None).explore()
        except (UnsupportedError, OperandError, FieldError) as error:
            return _refusal_for(error)

    @property
    def well_defined(self) -> bool:
        """Whether every wave ended, and every value that was observed is defined."""
        return not self.problem and self._samples_for(None).well_defined

    def add_waves(self, count: int) -> None:
        """Judge on at least this many more waves, whether or not they reach anything new."""
        if not self.problem:
            self._samples_for(None).add_waves(count)

    def judge(self, after: Function) -> Judgement:
        if self._invalid:
            return self._invalid
        try:
            samples = self._samples_for(after)
            samples.explore()
        except (UnsupportedError, OperandError, FieldError) as error:
            return _refusal_for(error)
        reference = samples.program
        try:
            how = meaning.of_candidate(after, reference.meaning)
            means_the_same = not (how.after_wqm and reference.meaning.helpers_vary)
            if means_the_same and _is_unchanged(self._before, after):
                return samples.explore() or samples.result(Verdict.OK)
            return samples.judge(load(after, how, reference.frame.layout, self._module))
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


def trace(fn: Function, wave: int, passes: Sequence[str] = ()) -> Trace:
    """Run one of the seeded waves. Raises `UnsupportedError` or `OperandError`."""
    program = load(fn, meaning.of_reference(fn, passes), layout_of(fn, None), _NO_MODULE)
    start = Start(seeded(wave, 1, fn.target.wave_size, constants_of(fn)), entry_for(program))
    run = Traced(program, start)
    run.run(Effort.PATHS.budget(program))
    endings = (how.value for how, waves in run.endings.items() if waves.any())
    ending = next(endings, None) or f"stopped: the wave {next(iter(run.dropped))}"
    launched = start.waves.value(start.entry.launched).as_int() or 0
    return Trace(launched, run.size, tuple(witness.path_of(run, longest=None)), ending)
