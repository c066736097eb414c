"""Record in a folder which releases each of its findings is wrong on."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from fuzz.compare import LLVM
from fuzz.compare.case import read_case_file
from fuzz.triage.bisect import try_ir_on, try_on
from fuzz.triage.findings.finding import Finding, load_index
from fuzz.triage.findings.issue import read_optional, write_issue
from fuzz.triage.findings.layout import REDUCED_IR
from oracle.llvm import Llvm
from oracle.verdict import Verdict


def date_findings(out: Path, llvm: Llvm) -> None:
    """Run each reproducer of an LLVM bug on one more LLVM."""
    verdicts = {}
    for finding in load_index(out).sorted():
        if finding.candidate == LLVM:
            verdicts[finding.id] = {llvm.version: _verdict(out / finding.file, finding, llvm)}
    record_releases(out, verdicts)


def _verdict(path: Path, finding: Finding, llvm: Llvm) -> Verdict:
    """IR outlasts MIR, whose opcodes and register classes change between releases."""
    verdict = Verdict.INVALID_INPUT
    if not finding.is_ir:
        verdict = try_on(read_case_file(path)[0], llvm).llvm.verdict
    ir = read_optional(path if finding.is_ir else path.with_name(REDUCED_IR))
    return try_ir_on(ir, llvm) if ir and verdict is Verdict.INVALID_INPUT else verdict


def record_releases(out: Path, verdicts: Mapping[str, Mapping[str, Verdict]]) -> None:
    """Store verdicts by finding and version, and bring the draft issues up to date."""
    index = load_index(out)
    for finding in index.sorted():
        if finding.candidate == LLVM:
            finding.releases |= verdicts.get(finding.id, {})
            write_issue(out, finding)
    index.save(out)
