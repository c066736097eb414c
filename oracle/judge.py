"""Before and after in, verdict out.

The input runs once with each pseudo's reference meaning, and any number of outputs are compared
with that run. The judge knows nothing of how a pass works.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

from oracle.explain import summary
from oracle.preconditions import unstated_wave32, violation
from oracle.sim import edges, meaning, packed, witness
from oracle.sim.entry import Entry, entry_for
from oracle.sim.errors import UnsupportedError
from oracle.sim.matching import Mismatch, first_mismatch
from oracle.sim.program import Program, load
from oracle.sim.run import Run, default_budget, run
from oracle.verdict import Counterexample, Judgement, Step, Verdict
from pylower.mir.canonical import canonical_body
from pylower.mir.model import Function, OperandError
from pylower.mir.printer import print_function

_THOROUGH_ROUNDS: Final = 4
_MOST_ROUNDS: Final = 64
_PATIENCE: Final = 6
_STEPS: Final = 10_000
"""What further rounds may cost: this, and as much again for each of a few unreached blocks."""
_NO_EFFECTS: Final = "the input has no store, export or result, so only its ending was compared"

WAVES: Final = _MOST_ROUNDS * packed.WAVES
"""Waves are numbered from 0 up to this."""


def judge(before: Function, after: Function, passes: Sequence[str] = ()) -> Judgement:
    """Say whether `after` does what `before` does. `passes` are those that made it, if known."""
    return Reference(before, passes, output=after).judge(after)


class Reference:
    """An input and what it does on the seeded waves."""

    def __init__(
        self,
        before: Function,
        passes: Sequence[str] = (),
        thorough: bool = True,
        *,
        output: Function | None = None,
        assume_valid: bool = False,
    ) -> None:
        """Unless `thorough`, one round of waves is enough if it runs some of the change, and a
        counterexample may lack its paths.

        Where `passes` are not known, an `output` helps to tell them. With `assume_valid`, the
        preconditions are the caller's to check.
        """
        self._before = before
        self._rounds: list[tuple[Entry, Run]] = []
        self._reached: set[int] = set()
        self._tried = self._spent = self._stale = 0
        self._thorough = thorough
        self._least = _THOROUGH_ROUNDS if thorough else 1
        self._expected: dict[Function, Program | None] = {}
        self._refusal: Judgement | None = None
        if not assume_valid and (
            reason := violation(before, *passes) if passes else unstated_wave32(before)
        ):
            self._refusal = Judgement(Verdict.INVALID_INPUT, reason)
            return
        try:
            self._program = load(before, meaning.of_input(before, passes, output))
        except (UnsupportedError, OperandError) as error:
            self._refusal = _refusal_for(error)

    @cached_property
    def problem(self) -> Judgement | None:
        """Why no output of this input can be judged. The input first runs when this is asked."""
        try:
            return self._refusal or self._explore()
        except (UnsupportedError, OperandError) as error:
            return _refusal_for(error)

    @property
    def well_defined(self) -> bool:
        """Whether every wave ended, and every value that was observed is known."""
        if self.problem:
            return False
        machines = [reference.machine for _, reference in self._rounds]
        return all(
            m.ended == packed.ALL
            and not any(
                (packed.waves_with(unknown) if isinstance(bits, int) else unknown) & effect.lanes
                for effect in (*m.effects, *m.wave_effects)
                if effect.site.instr
                for bits, unknown in effect.values
            )
            for m in machines
        )

    def add_waves(self, count: int) -> None:
        """Judge on at least this many more waves, whether or not they reach anything new."""
        for _ in range(0, 0 if self.problem else count, packed.WAVES):
            self._add_round(keep=True)

    def _add_round(self, *, keep: bool = False) -> None:
        """Outputs are run on the first rounds, and on each later one that shows something new."""
        entry = entry_for(self._program, self._tried)
        budget = default_budget(self._program)
        if self._tried == 1 and not self._rounds[0][1].machine.ended:
            budget *= 8  # the loops may be long rather than endless
        reference = run(self._program, entry, packed.ALL, budget)
        is_new = not (reference.reached <= self._reached and self._is_informative())
        if keep or is_new or self._tried < _THOROUGH_ROUNDS:
            self._rounds.append((entry, reference))
            self._reached |= reference.reached
        self._tried += 1
        self._stale = 0 if is_new and self._is_informative() else self._stale + 1
        self._spent += reference.steps

    def _can_add_round(self) -> bool:
        """The more blocks are unreached, the more rounds in a row may show nothing new."""
        unreached = len(self._before.blocks) - len(self._reached)
        return (
            self._stale < min(_PATIENCE + unreached, 3 * _PATIENCE)
            and self._tried < _MOST_ROUNDS
            and self._spent < _STEPS * min(1 + unreached, 5) + 8 * self._program.size
        )

    def _explore(self) -> Judgement | None:
        self._add_round()
        while self._can_add_round() and (
            not self._is_informative()
            or (self._thorough and len(self._reached) < len(self._before.blocks))
        ):
            self._add_round()
        if self._is_informative():
            return None
        reason = self._rounds[0][1].machine.drop_reason or "runs on without any effect"
        return self._result(Verdict.INCONCLUSIVE, f"on every wave the input {reason}")

    def _is_informative(self) -> bool:
        """Whether some wave ended, or had effects and went on having a meaning."""
        return any(
            reference.machine.ended
            or any(effect.lanes & reference.out_of_steps for effect in reference.machine.effects)
            for _, reference in self._rounds
        )

    def _result(
        self, verdict: Verdict, detail: str = "", example: Counterexample | None = None
    ) -> Judgement:
        return Judgement(verdict, detail, len(self._reached), len(self._before.blocks), example)

    def expect(self, outputs: Iterable[Function]) -> None:
        """Decode outputs that will be judged as they are now. Raises on one that cannot be."""
        for after in () if self._refusal else outputs:
            self._expected[after] = self._decode(after)

    def _decode(self, after: Function) -> Program | None:
        """None if it is the input, and means the same."""
        before = self._program.meaning
        output = meaning.of_output(after, before)
        if (output.literal == before.literal or not before.wide) and _same(self._before, after):
            return None
        return load(after, output)

    def judge(self, after: Function) -> Judgement:
        if self.problem:
            return self.problem
        if self._program.meaning.edges and not edges.correspond(self._before, after):
            return self._judge_by_effects(after)
        try:
            program = self._expected.pop(after) if after in self._expected else self._decode(after)
            return self._judge(program) if program else self._result(Verdict.OK)
        except UnsupportedError as error:
            return self._result(Verdict.INCONCLUSIVE, f"in the output: {error}")
        except OperandError as error:
            return self._result(Verdict.VERIFIER, f"in the output: {_at_line(error)}")

    def _judge_by_effects(self, after: Function) -> Judgement:
        """For an output that has other blocks or live-ins than its input."""
        plain = Reference(self._before, output=after)
        result = plain.judge(after)
        if result.verdict is Verdict.OK and not plain._has_effects():
            reason = "the blocks or their live-ins differ, and the input has no effect to compare"
            return self._result(Verdict.INCONCLUSIVE, reason)
        return result

    def _has_effects(self) -> bool:
        return any(ran.machine.effects or ran.machine.wave_effects for _, ran in self._rounds)

    def _judge(self, program: Program) -> Judgement:
        reached: set[int] = set()
        done = 0
        while self._tried < self._least and self._can_add_round():
            self._add_round()
        while True:
            for entry, reference in self._rounds[done:]:
                if example := self._compare(program, entry, reference, reached):
                    return self._result(Verdict.MISCOMPILE, summary(example), example)
            done = len(self._rounds)
            if _ran_some_change(self._before, self._reached, program.fn, reached):
                return self._result(Verdict.OK, "" if self._has_effects() else _NO_EFFECTS)
            if not self._can_add_round():
                return self._result(Verdict.INCONCLUSIVE, "no wave ran any of the changed code")
            self._add_round()

    def _compare(
        self, program: Program, entry: Entry, reference: Run, reached: set[int]
    ) -> Counterexample | None:
        """Waves that end get steps to spare. The others are compared as far as they got."""
        ended = reference.machine.ended
        generous = 4 * reference.steps + default_budget(program)
        for waves, budget in ((ended, generous), (packed.ALL ^ ended, reference.steps // 2 + 500)):
            while waves:
                output = run(program, entry, waves, budget, patient=bool(waves & ended))
                reached |= output.reached
                if (mismatch := self._mismatch(reference, output, waves)) is None:
                    break
                wave = packed.wave_set(packed.lowest_bit(mismatch.lanes) // 64)
                is_settled = mismatch.expected and wave & ended & output.machine.ended
                if is_settled and not self._thorough:
                    return witness.without_paths(mismatch, entry, output)
                if example := self._replay(program, entry, wave, generous):
                    return example
                waves ^= wave  # it only ran out of steps because it shared them
        return None

    def _mismatch(self, reference: Run, output: Run, waves: int) -> Mismatch | None:
        how = self._program.meaning
        return first_mismatch(reference, output, waves, helpers=how.filtered and how.wide)

    def _replay(
        self, program: Program, entry: Entry, wave: int, budget: int
    ) -> Counterexample | None:
        reference = run(self._program, entry, wave, budget // 2, trace=True)
        output = run(program, entry, wave, budget, trace=True)
        mismatch = self._mismatch(reference, output, wave)
        return mismatch and witness.counterexample(mismatch, program, entry, reference, output)


def _refusal_for(error: UnsupportedError | OperandError) -> Judgement:
    if isinstance(error, OperandError):
        return Judgement(Verdict.INVALID_INPUT, _at_line(error))
    return Judgement(Verdict.INCONCLUSIVE, str(error))


def _at_line(error: OperandError) -> str:
    return f"line {error.line}: {error}" if error.line else str(error)


def _same(a: Function, b: Function) -> bool:
    return (
        len(a.blocks) == len(b.blocks)
        and all(
            (x.number, len(x.instrs), x.successors) == (y.number, len(y.instrs), y.successors)
            for x, y in zip(a.blocks, b.blocks, strict=True)
        )
        and all(
            (x.opcode, x.operands) == (y.opcode, y.operands)
            for x, y in zip(a.instrs(), b.instrs(), strict=True)
        )
        and a.classes == b.classes
    )


def _ran_some_change(before: Function, ran: set[int], after: Function, ran_after: set[int]) -> bool:
    """False only if the functions differ, and the blocks that waves reached do not."""
    if len(ran) == len(before.blocks) and len(ran_after) == len(after.blocks):
        return True

    def opcodes(fn: Function, blocks: set[int]) -> list[str]:
        return [i.opcode for block in fn.blocks if block.number in blocks for i in block.instrs]

    def text(fn: Function, blocks: set[int] | None = None) -> str:
        shown = [
            replace(block, live_ins=[], weights={})
            if blocks is None or block.number in blocks
            else replace(block, instrs=[], successors=[], live_ins=[], weights={})
            for block in fn.blocks
        ]
        return canonical_body(print_function(replace(fn, blocks=shown)))

    if opcodes(before, ran) != opcodes(after, ran_after):
        return True
    return text(before) == text(after) or text(before, ran) != text(after, ran_after)


@dataclass(frozen=True)
class Trace:
    """The path of one wave through one function."""

    entry_exec: int
    wave_size: int
    steps: tuple[Step, ...]
    ending: str


def trace(fn: Function, wave: int, passes: Sequence[str] = ()) -> Trace:
    """Run one of the seeded waves. Raises `UnsupportedError` or `OperandError`."""
    program = load(fn, meaning.of_input(fn, passes))
    round_, index = divmod(wave, packed.WAVES)
    entry = entry_for(program, round_)
    result = run(program, entry, packed.wave_set(index), default_budget(program), trace=True)
    m = result.machine
    if m.dropped:
        ending = f"stopped: the wave {m.drop_reason}"
    elif result.out_of_steps:
        ending = f"still running after {result.steps} steps"
    else:
        ending = "ended: no lane is live" if m.emptied else "ended"
    return Trace(packed.of_wave(entry.exec, index), entry.waves.size, tuple(result.path), ending)
