"""Group a campaign's failing cases into findings, reducing only those that may show a new cause.

A case is reduced if no known cause explains it, if it has a trait that no reduced case had, or as
an audit when its finding's count reaches a power of 16. Any other case is only saved and counted,
under the known cause whose traits it has. Every decision follows from the cases and their order.
"""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Sequence
from pathlib import Path

from fuzz.findings.cause import Cause
from fuzz.findings.finding import Finding, load_index
from fuzz.findings.joining import enter, fold_and_save
from fuzz.findings.sighting import Sighting
from oracle.llvm import Llvm


class FindingStore:
    def __init__(self, out: Path, llvms: Sequence[Llvm] = (), reduce: bool = True) -> None:
        self._out = out
        self._llvms = {llvm.name: llvm for llvm in llvms} if reduce else {}
        self._index = load_index(out)

    def findings(self) -> list[Finding]:
        return self._index.sorted()

    def add(
        self,
        unit: int,
        sightings: Sequence[Sighting],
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
        for sighting in sorted(sightings, key=lambda s: (len(s.failure.departures), s.length)):
            finding = self._place(sighting, time.monotonic() > deadline, cutoff)
            finding.counts[sighting.version] += 1
            path = self._out / _case_file(finding.cause, sighting)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(sighting.text, encoding="utf-8")
        self._index.next_unit = unit + 1
        fold_and_save(self._index, self._out)
        return [finding for finding in self.findings() if finding.id not in known]

    def _place(self, sighting: Sighting, hurried: bool, cutoff: float) -> Finding:
        llvm = self._llvms.get(sighting.oracle)
        if llvm is None:
            return self._unreduced(sighting)
        finding = self._explanation(sighting.failure)
        if finding is None and hurried and sighting.failure.departures:
            return self._unreduced(sighting)
        if finding is None or (not hurried and self._deserves_a_look(sighting, finding)):
            finding = self._investigate(sighting, llvm, cutoff) or finding
        return finding or self._unreduced(sighting)

    def _explanation(self, failure: Cause) -> Finding | None:
        """The most specific cause that fits; of equals, the most frequent."""
        findings = self._index.findings
        if (seen := self._index.attributed.get(_digest(failure))) is not None:
            return findings[seen]
        fitting = [f for f in self.findings() if f.reduced and f.cause.explains(failure)]
        return max(fitting, key=lambda f: (len(f.cause.traits), f.count), default=None)

    def _deserves_a_look(self, sighting: Sighting, finding: Finding) -> bool:
        number = finding.count + 1
        is_audit = number.bit_count() == 1 and number.bit_length() % 4 == 1
        first_from_ir = sighting.origin.source is not None and not finding.from_ir
        return is_audit or first_from_ir or not _marks(sighting.failure) <= self._index.examined

    def _investigate(self, sighting: Sighting, llvm: Llvm, cutoff: float) -> Finding | None:
        """The finding that reducing a case leads to; None if the time runs out first."""
        from fuzz.findings.folder import investigate

        if time.monotonic() > cutoff:
            return None
        finding = investigate(sighting, llvm, self._out, self._index.findings, cutoff)
        if finding is None and time.monotonic() > cutoff:
            return None
        self._index.examined |= _marks(sighting.failure)
        finding = finding or self._unreduced(sighting)
        if not (finding.reduced and finding.cause.explains(sighting.failure)):
            self._index.attributed[_digest(sighting.failure)] = finding.id
        return finding

    def _unreduced(self, sighting: Sighting) -> Finding:
        cause = sighting.failure.outline()
        file = _case_file(cause, sighting)
        fresh = Finding(cause, file, sighting.length, sighting.detail, sighting.version, False)
        fresh.from_ir = sighting.origin.source is not None
        return enter(self._index, fresh)


def _case_file(cause: Cause, sighting: Sighting) -> str:
    return f"cases/{cause.id}/{sighting.file_name}"


def _marks(failure: Cause) -> set[str]:
    """The traits whose first appearance is worth a reduction.

    Where pylower departs from LLVM the outputs differ in many ways that mean nothing more.
    """
    traits = failure.outline().traits if failure.departures else failure.traits
    return {f"{','.join(failure.passes)} {failure.side} {failure.verdict} {t}" for t in traits}


def _digest(failure: Cause) -> str:
    words = [*failure.passes, failure.side, failure.verdict, *sorted(failure.traits)]
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]
