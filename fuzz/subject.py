"""A function under judgement, with all that is costly to work out about it, made on demand."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.parser import parse_function

if TYPE_CHECKING:
    from oracle.judge import Reference


@dataclass
class Subject:
    function: Function
    passes: Sequence[str]
    thorough: bool
    assume_valid: bool
    their_text: str
    """LLVM's output; empty if there is none to judge."""
    _likeness: dict[str, bool] = field(default_factory=dict, init=False)

    @cached_property
    def reference(self) -> Reference:
        from oracle.judge import Reference  # A campaign's main process may never need numpy.

        return Reference(self.function, self.passes, self.thorough, assume_valid=self.assume_valid)

    @cached_property
    def their_output(self) -> Function:
        return parse_function(self.their_text, self.function)

    def prints_like(self, our_text: str) -> bool:
        """Whether LLVM gave an output, and it prints like this one."""
        if self.their_text and our_text not in self._likeness:
            self._likeness[our_text] = prints_alike(our_text, self.their_text)
        return self._likeness.get(our_text, False)


def prepare(batch: Sequence[tuple[Subject, Function, str]]) -> None:
    """Parse, and then decode, for many at once: subjects with pylower's outputs and their texts.

    This only saves time, since a processor runs one kind of work faster than several in turn.
    A fault is left to be met again when its subject is judged.
    """
    outputs: dict[Function, list[Function]] = {}
    for subject, ours, text in batch:
        outputs[ours] = [ours]
        with suppress(Exception):
            if subject.their_text and not subject.prints_like(text):
                outputs[ours].append(subject.their_output)
    for subject, ours, _ in batch:
        with suppress(Exception):
            subject.reference.expect(outputs[ours])
