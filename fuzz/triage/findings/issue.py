"""A draft of the report to LLVM, made from the other files in a finding's folder."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Final

from fuzz.compare import BASELINE, LLVM, PYLOWER
from fuzz.files import write_file
from fuzz.triage.bisect import describe_releases
from fuzz.triage.findings.finding import Finding
from fuzz.triage.findings.render import code, render
from oracle.verdict import Verdict
from pylower.mir.canonical import canonical_body
from pylower.mir.runline import read_run_options

_TRAITS: Final = {
    "message": "llc reports {}.",
    "at": "The verifier points at {}.",
    "input": "The reduced input has {}.",
    LLVM: "Only llc's output has {}.",
    BASELINE: "Only the baseline's output has {}.",
    PYLOWER: "Only pylower's output has {}.",
    "operands": "The outputs differ in the operands of {}.",
}


def write_issue(out: Path, finding: Finding) -> None:
    """A fault of pylower's own gets none."""
    if finding.candidate != LLVM or not finding.reduced:
        return
    folder = (out / finding.file).parent
    mir = (out / finding.file).read_text(encoding="utf-8")
    text = render(
        "issue.md.jinja",
        finding=finding,
        cause=_in_words(finding.cause.traits),
        mir=mir,
        arguments=read_run_options(mir).llc_args(),
        ir=read_optional(folder / "reduced.ll"),
        story=(read_optional(folder / "counterexample.txt") or "").partition("\nreplay:")[0],
        change=_change(folder, finding),
        releases=describe_releases(finding.releases) if finding.releases else None,
    )
    write_file(folder / "issue.md", text)


def read_optional(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.is_file() else None


def counterpart(finding: Finding) -> str:
    """The candidate whose output is shown beside LLVM's."""
    return BASELINE if finding.baseline and finding.baseline[1] is Verdict.OK else PYLOWER


def _in_words(traits: Collection[str]) -> str:
    sentences = []
    for kind, sentence in _TRAITS.items():
        values = sorted(t.removeprefix(f"{kind}:") for t in traits if t.startswith(f"{kind}:"))
        if values:
            sentences.append(sentence.format(", ".join(map(code, values))))
    return " ".join(sentences)


def _change(folder: Path, finding: Finding) -> str:
    wrong, right = (read_optional(folder / f"{n}.mir") for n in (LLVM, counterpart(finding)))
    keep_flags = finding.verdict is Verdict.VERIFIER
    if wrong is None or right is None:
        return ""
    before, after = (canonical_body(text, keep_flags).splitlines() for text in (wrong, right))
    return "\n".join(difflib.unified_diff(before, after, "llc", "expected", n=99, lineterm=""))
