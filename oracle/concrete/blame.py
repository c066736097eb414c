"""Finds the instruction of a candidate at which it parts from its reference.

Instructions that the two have in common are paired. From the step that is seen to be wrong, the
search follows the operand or the EXEC bit that differs to the step that wrote it, until it comes to
one that is new, or that was given the same and still does otherwise.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from oracle.concrete.compare import differs
from oracle.concrete.trace import Executed, Traced
from oracle.semantics.registers import Words
from oracle.semantics.state import EXEC_WORDS
from oracle.semantics.value import Value
from pylower.isa.opcodes import opcode
from pylower.mir.model import Function, Instr


class Blame(NamedTuple):
    time: int
    """The candidate's step."""
    words: Words = ()
    """The register through which it does harm, if that is known."""
    expected: Value | None = None
    actual: Value | None = None


def in_lane(value: Value, lane: int) -> Value:
    return value.shuffle(
        value.constant(lane, 32), np.shape(value.data)[-1] if not value.is_uniform else 1
    )


def _outline(instr: Instr) -> Hashable:
    return opcode(instr.opcode).operation, *(
        op for op in instr.operands if isinstance(op, int) and op
    )


def _common(reference: Function, candidate: Function) -> dict[Instr, Instr]:
    """The reference's instruction for each of the candidate's that it has too."""
    old, new = list(reference.instrs()), list(candidate.instrs())
    matcher = SequenceMatcher(None, [*map(_outline, old)], [*map(_outline, new)], len(old) > 2000)
    return {
        new[b + n]: old[a + n] for a, b, size in matcher.get_matching_blocks() for n in range(size)
    }


def _turns(history: Sequence[Executed]) -> dict[tuple[Instr, int], int]:
    """When each instruction ran for the first time, the second, and so on."""
    counts: Counter[Instr] = Counter()
    times = {}
    for time, step in enumerate(history):
        if step.instr:
            times[step.instr, counts[step.instr]] = time
            counts[step.instr] += 1
    return times


def _operands(step: Executed) -> list[tuple[Words, Value]]:
    return [
        read for read in step.reads if read[0][0].name[0] in "$%" and read[0][0] not in EXEC_WORDS
    ]


class Search:
    def __init__(self, reference: Traced, candidate: Traced, lane: int | None) -> None:
        self._old, self._new, self._lane = reference.history, candidate.history, lane
        common, due = _common(reference.program.fn, candidate.program.fn), _turns(self._old)
        self._partner = {
            time: due[common[instr], turn]
            for (instr, turn), time in _turns(self._new).items()
            if instr in common and (common[instr], turn) in due
        }
        self._counterpart = {old: new for new, old in self._partner.items()}

    def counterpart(self, due: int) -> int | None:
        """The candidate's step for one of the reference's."""
        return self._counterpart.get(due)

    def from_missing(self, due: int) -> Blame | None:
        """For a step of the reference whose effect the candidate lacks."""
        if due in self._counterpart:
            return self.from_wrong(self._counterpart[due])
        last = max((time for time in self._counterpart if time < due), default=-1)
        start = self._counterpart.get(last, 0)
        branches = (t for t in range(start, len(self._new)) if self._is_branch(self._new[t]))
        return next((self.from_wrong(time) for time in branches), None)

    @staticmethod
    def _is_branch(step: Executed) -> bool:
        return bool(step.instr and step.instr.targets() and step.instr.opcode != "S_BRANCH")

    def from_register(self, time: int, words: Words) -> Blame | None:
        """For a register that is wrong at this step."""
        writer = self._writer(self._new, time, words)
        return Blame(writer) if writer >= 0 else None

    def from_wrong(self, time: int) -> Blame:
        blame = Blame(time)
        while blame.time in self._partner and (earlier := self._cause(blame.time)):
            blame = earlier
        return blame

    def _cause(self, time: int) -> Blame | None:
        step, twin = self._new[time], self._old[self._partner[time]]
        lane = self._lane or 0
        heeds_exec = step.instr and any(reg.is_exec for reg in step.instr.uses())
        if heeds_exec and (step.exec_before ^ twin.exec_before) & (
            -1 if self._lane is None else 1 << lane
        ):
            writer = self._writer(self._new, time, EXEC_WORDS)
            return Blame(writer, EXEC_WORDS) if writer >= 0 else None
        for (words, got), (its_words, want) in zip(_operands(step), _operands(twin), strict=False):
            want, got = in_lane(want, lane), in_lane(got, lane)
            if want.width == got.width and np.count_nonzero(differs(want, got.frozen)):
                writer = self._writer(self._new, time, words)
                due = self._writer(self._old, self._partner[time], its_words)
                skipped = self._counterpart.get(due, -1)
                writer = max(writer, skipped if skipped < time else -1)
                return Blame(writer, words, want, got) if writer >= 0 else None
        return None

    def _writer(self, history: Sequence[Executed], before: int, words: Words) -> int:
        for time in reversed(range(before)):
            for written, _, where in history[time].writes:
                if set(written) & set(words) and not in_lane(where, self._lane or 0).is_zero:
                    return time
        return -1
