"""A draft of the report to LLVM, made from the other files in a finding's folder."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Final

from fuzz.compare import BASELINE, LLVM, PYLOWER
from fuzz.compare.case import read_case_file
from fuzz.compare.python import has_python_version
from fuzz.files import write_file
from fuzz.triage.bisect import describe_releases
from fuzz.triage.findings.finding import Finding
from fuzz.triage.findings.layout import DIFF, REDUCED, REDUCED_IR
from fuzz.triage.findings.render import code, render
from oracle.verdict import Verdict
from pylower.mir.canonical import canonical_body
from pylower.mir.printer import print_function
from pylower.mir.runline import read_run_lines

INPUT: Final = "input"

_TRAITS: Final = {
    "ir": "The reduced IR has {}.",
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
    reproducer = (out / finding.file).read_text(encoding="utf-8")
    text = render(
        "issue.md.jinja",
        finding=finding,
        cause=_in_words(finding.cause.traits),
        reproducer=reproducer,
        arguments=read_run_lines(reproducer)[0].llc_args(),
        ir=None if finding.is_ir else read_optional(folder / REDUCED_IR),
        story=(read_optional(folder / "counterexample.txt") or "").partition("\nreplay:")[0],
        change=_change(folder, finding),
        is_from_input=counterpart(finding) == INPUT or finding.is_ir,
        releases=describe_releases(finding.releases) if finding.releases else None,
    )
    write_file(folder / "issue.md", text)


def read_optional(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.is_file() else None


def counterpart(finding: Finding) -> str:
    """The candidate whose output is shown beside LLVM's; failing one, the input."""
    if finding.baseline and finding.baseline[1] is Verdict.OK:
        return BASELINE
    return PYLOWER if has_python_version(finding.passes) else INPUT


def counterpart_text(folder: Path, finding: Finding) -> str | None:
    if (name := counterpart(finding)) != INPUT:
        return read_optional(folder / f"{name}.mir")
    return print_function(read_case_file(folder / REDUCED)[0].function) if finding.reduced else None


def _in_words(traits: Collection[str]) -> str:
    sentences = []
    for kind, sentence in _TRAITS.items():
        values = sorted(t.removeprefix(f"{kind}:") for t in traits if t.startswith(f"{kind}:"))
        if values:
            sentences.append(sentence.format(", ".join(map(code, values))))
    return " ".join(sentences)


def _change(folder: Path, finding: Finding) -> str:
    if finding.is_ir:
        return read_optional(folder / DIFF) or ""
    wrong, right = read_optional(folder / f"{LLVM}.mir"), counterpart_text(folder, finding)
    keep_flags = finding.verdict is Verdict.VERIFIER
    if wrong is None or right is None:
        return ""
    before, after = (canonical_body(text, keep_flags).splitlines() for text in (wrong, right))
    if counterpart(finding) == INPUT:
        return "\n".join(difflib.unified_diff(after, before, INPUT, "llc", n=99, lineterm=""))
    return "\n".join(difflib.unified_diff(before, after, "llc", "expected", n=99, lineterm=""))
