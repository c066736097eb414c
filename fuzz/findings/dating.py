"""Record in a folder which releases each of its findings is wrong on."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from fuzz.bisect import try_on
from fuzz.compare import Side
from fuzz.findings.finding import load_index
from fuzz.findings.issue import write_issue
from fuzz.reduce.specimen import read_specimens
from oracle.llvm import Llvm
from oracle.verdict import Verdict


def date_findings(out: Path, llvm: Llvm) -> None:
    """Run each reproducer of an LLVM bug on one more LLVM."""
    verdicts = {}
    for finding in load_index(out).sorted():
        if finding.side is Side.LLVM:
            path = out / finding.file
            specimen = read_specimens(path.read_text(encoding="utf-8"), str(path))[0]
            verdicts[finding.id] = {llvm.version: try_on(specimen, llvm).comparison.llvm.verdict}
    record_releases(out, verdicts)


def record_releases(out: Path, verdicts: Mapping[str, Mapping[str, Verdict]]) -> None:
    """Store verdicts by finding and version, and bring the draft issues up to date."""
    index = load_index(out)
    for finding in index.sorted():
        if finding.side is Side.LLVM:
            finding.releases |= verdicts.get(finding.id, {})
            write_issue(out, finding)
    index.save(out)
