"""Record in a folder which releases each of its findings is wrong on."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from fuzz.compare import LLVM
from fuzz.compare.case import read_case_file
from fuzz.triage.bisect import try_on
from fuzz.triage.findings.finding import load_index
from fuzz.triage.findings.issue import write_issue
from oracle.llvm import Llvm
from oracle.verdict import Verdict


def date_findings(out: Path, llvm: Llvm) -> None:
    """Run each reproducer of an LLVM bug on one more LLVM."""
    verdicts = {}
    for finding in load_index(out).sorted():
        if finding.candidate == LLVM:
            case = read_case_file(out / finding.file)[0]
            verdicts[finding.id] = {llvm.version: try_on(case, llvm).llvm.verdict}
    record_releases(out, verdicts)


def record_releases(out: Path, verdicts: Mapping[str, Mapping[str, Verdict]]) -> None:
    """Store verdicts by finding and version, and bring the draft issues up to date."""
    index = load_index(out)
    for finding in index.sorted():
        if finding.candidate == LLVM:
            finding.releases |= verdicts.get(finding.id, {})
            write_issue(out, finding)
    index.save(out)
