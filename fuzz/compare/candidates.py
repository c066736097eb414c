"""The candidates' names, which are also their keys in JSON, and what each gives."""

from __future__ import annotations

from typing import Final, NamedTuple

from oracle.llvm import Llvm
from oracle.llvm.batch import Outcome
from oracle.llvm.protocol import RELEASES
from oracle.verdict import Judgement, Verdict
from pylower.mir.model import Function

LLVM: Final = "llvm"
"""The build under test. Every comparison has it."""
BASELINE: Final = "baseline"
"""The build that it is held against, if one was given."""
PYLOWER: Final = "pylower"
"""The Python version of the passes, if they have one."""


class Builds(NamedTuple):
    """The candidates that are builds of LLVM."""

    llvm: Llvm
    baseline: Llvm | None = None

    @property
    def oldest_release(self) -> int:
        return min(llvm.major for llvm in self if llvm)

    def __str__(self) -> str:
        return f"{self.llvm} with the baseline {self.baseline}" if self.baseline else str(self.llvm)


class Output(NamedTuple):
    """What one candidate made of one function."""

    text: str = ""
    """One YAML document; empty if the candidate gave none."""
    failure: Judgement | None = None
    """A crash, hang, verifier error or refusal, which holds whatever the simulator can say."""
    release: int = RELEASES[-1]
    """The release of LLVM whose postconditions apply."""
    function: Function | None = None
    """`text` as a function, if the candidate has it at hand."""
    workarounds: frozenset[str] = frozenset()
    """The known bugs of LLVM that the candidate stepped around."""

    @classmethod
    def of(cls, outcome: Outcome, release: int) -> Output:
        if outcome.verdict is Verdict.OK:
            return cls(outcome.text, None, release)
        return cls("", Judgement(outcome.verdict, outcome.message), release)
