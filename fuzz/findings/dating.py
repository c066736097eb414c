"""Record in a folder which releases each of its findings is wrong on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from fuzz.bisect import try_on
from fuzz.compare import Side
from fuzz.findings.finding import Finding, load_index
from fuzz.findings.issue import write_issue
from fuzz.reduce.specimen import read_specimens
from oracle.llvm import Llvm


def date_findings(out: Path, llvms: Sequence[Llvm]) -> list[Finding]:
    """Run each reproducer of an LLVM bug on these LLVMs, and bring its draft issue up to date."""
    index = load_index(out)
    for finding in index.sorted():
        if finding.side is Side.LLVM:
            path = out / finding.file
            specimen = read_specimens(path.read_text(encoding="utf-8"), str(path))[0]
            for llvm in llvms:
                finding.releases[llvm.version] = try_on(specimen, llvm).comparison.llvm.verdict
            write_issue(out, finding)
    index.save(out)
    return index.sorted()
