"""The result of judging each candidate on one test case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Final

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER
from fuzz.compare.case import TestCase
from fuzz.compare.signature import Signature, signature_of
from fuzz.known import bugs_called
from oracle.verdict import Judgement, Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.printer import print_function

_STRAY_ACCESS: Final = ("Segmentation fault", "Bus error")


class Change(StrEnum):
    """How the build under test differs from the baseline, where one does not get a case right."""

    REGRESSION = "regression"
    """The build fails, and the baseline does not, or does in a plainly different way."""
    SHARED = "shared"
    FIXED = "fixed"
    UNCONFIRMED = "unconfirmed"
    """The build fails and the baseline cannot read the case, or only the baseline reads it."""


@dataclass(frozen=True)
class Comparison:
    case: TestCase
    judgements: Mapping[str, Judgement]
    """By the candidate's name."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """The document of each candidate that gave one."""
    workarounds: frozenset[str] = frozenset()
    """The known bugs of LLVM that the Python passes stepped around."""

    @property
    def function(self) -> Function:
        return self.case.function

    @property
    def passes(self) -> tuple[str, ...]:
        return self.case.passes

    @property
    def llvm(self) -> Judgement:
        return self.judgements[LLVM]

    @property
    def pylower(self) -> Judgement:
        """Only for passes that have a Python version."""
        return self.judgements[PYLOWER]

    @cached_property
    def alike(self) -> bool:
        """Whether LLVM's output and pylower's differ only in numbering, flags and PHI order."""
        theirs, ours = self.outputs.get(LLVM), self.outputs.get(PYLOWER)
        return bool(theirs and ours and prints_alike(theirs, ours))

    @cached_property
    def changed(self) -> bool:
        """Whether LLVM changed the function; pylower stands in where LLVM gave no output."""
        output = self.outputs.get(LLVM) or self.outputs.get(PYLOWER)
        return output is not None and not prints_alike(print_function(self.function), output)

    @property
    def change(self) -> Change | None:
        """None without a baseline, or if there is no failure to compare."""
        now, before = self.llvm, self.judgements.get(BASELINE)
        if before is None:
            return None
        if now.verdict is Verdict.INVALID_INPUT:
            return None if before.verdict is Verdict.INVALID_INPUT else Change.UNCONFIRMED
        if not now.verdict.is_wrong:
            return Change.FIXED if before.verdict.is_wrong and now.verdict is Verdict.OK else None
        if before.verdict is Verdict.INVALID_INPUT:
            return Change.UNCONFIRMED
        is_shared = before.verdict.is_wrong and not self._plainly_differ()
        return Change.SHARED if is_shared else Change.REGRESSION

    def signature(self, candidate: str) -> Signature:
        return signature_of(self.judgements[candidate])

    def _plainly_differ(self) -> bool:
        """Whether two failures do, given that a known bug in this case may account for the new one.

        The fix of one bug uncovers another, and a bug that reads stale memory may crash one build
        and make the next miscompile. A new assertion or fatal error is never put down to that.
        """
        new, old = self.signature(LLVM), self.signature(BASELINE)
        if new == old:
            return False
        bugs = bugs_called(self.workarounds)
        is_listed = any(new.verdict in bug.verdicts for bug in bugs)
        is_reported = new.verdict is Verdict.CRASH and not new.message.startswith(_STRAY_ACCESS)
        return is_reported or not is_listed or (new.verdict is old.verdict and len(bugs) == 1)

    def wrong(self, *, shared: bool = False) -> list[str]:
        """The candidates to report. One that fails as the baseline does is only if `shared`."""
        excused = {BASELINE, LLVM} if self.change is Change.SHARED and not shared else {BASELINE}
        wrong = (name for name, each in self.judgements.items() if each.verdict.is_wrong)
        return sorted(name for name in wrong if name not in excused)
