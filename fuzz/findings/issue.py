"""A draft of the report to LLVM, made from the other files in a finding's folder."""

from __future__ import annotations

import difflib
from pathlib import Path

from fuzz.bisect import describe_releases
from fuzz.compare import Side
from fuzz.findings.finding import Finding
from fuzz.findings.render import render
from oracle.verdict import Verdict
from pylower.mir.canonical import canonical_body
from pylower.mir.runline import read_run_options


def write_issue(out: Path, finding: Finding) -> None:
    """A fault of pylower's own gets none."""
    if finding.side is not Side.LLVM or not finding.reduced:
        return
    folder = (out / finding.file).parent
    mir = (out / finding.file).read_text(encoding="utf-8")
    text = render(
        "issue.md.jinja",
        finding=finding,
        mir=mir,
        arguments=read_run_options(mir).llc_args(),
        ir=read_optional(folder / "reduced.ll"),
        story=(read_optional(folder / "counterexample.txt") or "").partition("\nreplay:")[0],
        change=_change(folder, keep_flags=finding.verdict is Verdict.VERIFIER),
        releases=describe_releases(finding.releases) if finding.releases else None,
    )
    (folder / "issue.md").write_text(text, encoding="utf-8")


def read_optional(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.is_file() else None


def _change(folder: Path, keep_flags: bool) -> str:
    wrong, right = read_optional(folder / "llvm.mir"), read_optional(folder / "pylower.mir")
    if wrong is None or right is None:
        return ""
    before, after = (canonical_body(text, keep_flags).splitlines() for text in (wrong, right))
    return "\n".join(difflib.unified_diff(before, after, "llc", "expected", n=99, lineterm=""))
