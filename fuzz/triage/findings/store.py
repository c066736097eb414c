"""Group a campaign's failing cases into findings, reducing only those that may show a new cause.

A case is reduced if no known cause explains it, if it has a trait that no reduced case had, or as
an audit when its finding's count reaches a power of 16. Any other case is only saved and counted,
under the known cause whose traits it has. Every decision follows from the cases and their order.

A big case from IR has most traits by accident, so there a cause has to earn trust. Each time that
reducing a case confirms it, twice as many of its next cases are only counted; when a case turns out
to have another cause, the next is reduced too. So a frequent bug costs few reductions, and does not
hide the others of its pass.
"""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fuzz.compare import Builds
from fuzz.compare.python import describe_error
from fuzz.files import write_file
from fuzz.triage.findings.cause import Cause
from fuzz.triage.findings.failing import FailingCase
from fuzz.triage.findings.finding import Finding, load_index
from fuzz.triage.findings.joining import enter, fold_and_save
from oracle.llvm.protocol import LlvmError
from oracle.verdict import Verdict


class FindingStore:
    def __init__(
        self, out: Path, builds: Sequence[Builds] = (), note: Callable[[str], None] = print
    ) -> None:
        """A case is reduced if its LLVM is among `builds`, and is otherwise only saved. `note` is
        told of a case that the reducer fails on."""
        self._out, self._note = out, note
        self._builds = {each.llvm.name: each for each in builds}
        self._index = load_index(out)

    def findings(self) -> list[Finding]:
        return self._index.sorted()

    def add(
        self,
        unit: int,
        failures: Sequence[FailingCase],
        deadline: float = math.inf,
        cutoff: float = math.inf,
    ) -> list[Finding]:
        """Store one unit's failures, and return the findings that are new.

        Units must come in increasing order; one that is already stored is ignored. Once
        `time.monotonic()` is past `deadline`, only cases that may be an unknown bug are reduced.
        Past `cutoff` none is, and one that no cause explains stands as a finding of its own.
        """
        if unit < self._index.next_unit:
            return []
        known = set(self._index.findings)
        # Cases with few traits go first: their causes are the likeliest to explain the others.
        for failing in sorted(failures, key=lambda s: (len(s.cause.workarounds), s.length)):
            try:
                finding = self._place(failing, time.monotonic() > deadline, cutoff)
            except (LlvmError, OSError):
                raise
            except Exception as error:  # It would strike again each time the campaign resumed.
                finding = self._unreduced(failing)
                self._note(f"{finding.id} is not reduced: internal error, {describe_error(error)}")
            self._count(failing, finding)
        self._index.next_unit = unit + 1
        fold_and_save(self._index, self._out)
        return [finding for finding in self.findings() if finding.id not in known]

    def add_one(self, failing: FailingCase, cutoff: float = math.inf) -> Finding:
        """Reduce and store a case that comes from no campaign, as far as `cutoff` allows."""
        finding = self._investigate(failing, cutoff, keeps_best=True) or self._unreduced(failing)
        self._count(failing, finding)
        self._index.save(self._out)
        return finding

    def _count(self, failing: FailingCase, finding: Finding) -> None:
        finding.counts[failing.version] += 1
        path = self._out / _case_file(finding.cause, failing)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, failing.text)

    def _place(self, failing: FailingCase, hurried: bool, cutoff: float) -> Finding:
        if failing.oracle not in self._builds:
            return self._unreduced(failing)
        finding = self._explanation(failing.cause)
        if finding is None and hurried and failing.cause.workarounds:
            return self._unreduced(failing)
        if finding is None or (not hurried and self._deserves_a_look(failing, finding)):
            expected, finding = finding, self._investigate(failing, cutoff) or finding
            if expected and finding and _needs_audit(failing):
                self._adjust_trust(expected, is_confirmed=finding.id == expected.id)
        return finding or self._unreduced(failing)

    def _adjust_trust(self, finding: Finding, *, is_confirmed: bool) -> None:
        stride, _ = self._index.audits.get(finding.id, (1, 0))
        stride = 2 * stride if is_confirmed else 1
        self._index.audits[finding.id] = stride, finding.count + is_confirmed * stride

    def _explanation(self, failure: Cause) -> Finding | None:
        """The most specific cause that fits; of equals, the most frequent."""
        findings = self._index.findings
        if (seen := self._index.attributed.get(_digest(failure))) is not None:
            return findings[seen]
        fitting = [f for f in self.findings() if f.reduced and f.cause.explains(failure)]
        return max(fitting, key=lambda f: (len(f.cause.traits), f.count), default=None)

    def _deserves_a_look(self, failing: FailingCase, finding: Finding) -> bool:
        if _needs_audit(failing) and finding.from_ir:
            return finding.count >= self._index.audits.get(finding.id, (1, 0))[1]
        number = finding.count + 1
        is_audit = number.bit_count() == 1 and number.bit_length() % 4 == 1
        first_from_ir = failing.origin.source is not None and not finding.from_ir
        return is_audit or first_from_ir or not _marks(failing.cause) <= self._index.examined

    def _investigate(
        self, failing: FailingCase, cutoff: float, *, keeps_best: bool = False
    ) -> Finding | None:
        """The finding that reducing a case leads to; None if the time runs out first."""
        from fuzz.triage.findings.folder import Investigation

        llvm, baseline = self._builds[failing.oracle]
        baseline = baseline if failing.cause.change else None
        investigation = Investigation(failing, llvm, baseline, self._out, cutoff, keeps_best)
        finding = None if investigation.is_too_late else investigation.finding(self._index.findings)
        if finding is None and investigation.is_too_late:
            return None
        self._index.examined |= _marks(failing.cause)
        finding = finding or self._unreduced(failing)
        if not (finding.reduced and finding.cause.explains(failing.cause)):
            self._index.attributed[_digest(failing.cause)] = finding.id
        return finding

    def _unreduced(self, failing: FailingCase) -> Finding:
        cause = failing.cause.outline()
        cause = cause._replace(traits=frozenset()) if _needs_audit(failing) else cause
        file = _case_file(cause, failing)
        fresh = Finding(cause, file, failing.length, failing.detail, failing.version, False)
        fresh.from_ir, fresh.baseline = failing.origin.source is not None, failing.baseline
        return enter(self._index, fresh)


def _needs_audit(failing: FailingCase) -> bool:
    """Whether it comes from IR, and neither a workaround nor a message names its cause."""
    is_unnamed = failing.cause.verdict is Verdict.MISCOMPILE and not failing.cause.workarounds
    return failing.origin.source is not None and is_unnamed


def _case_file(cause: Cause, failing: FailingCase) -> str:
    return f"cases/{cause.id}/{failing.file_name}"


def _marks(failure: Cause) -> set[str]:
    """The traits whose first appearance is worth a reduction.

    Where pylower takes a workaround the outputs differ in many ways that mean nothing more.
    """
    return {
        " ".join([",".join(failure.passes), *_kind(failure), t]) for t in failure.outline().traits
    }


def _digest(failure: Cause) -> str:
    words = [*failure.passes, *_kind(failure), *sorted(failure.traits)]
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]


def _kind(failure: Cause) -> list[str]:
    return [failure.candidate, failure.verdict, *filter(None, [failure.change])]
