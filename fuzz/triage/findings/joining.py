"""Join findings: those that share an id, those of several folders, and mixtures of known bugs.

A reduced case may still meet several known bugs. Its finding stands only while it is the sole
sign of one of them; after that it is folded into the finding of a single bug.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from fuzz.triage.findings.finding import Finding, Index, load_findings
from fuzz.triage.findings.layout import remove_finding


def merge_findings(folders: Sequence[Path], out: Path) -> list[Finding]:
    """Join folders that share no case: counts add up, and the smallest reproducer is kept."""
    index = Index()
    for folder in folders:
        for finding in load_findings(folder):
            kept = enter(index, finding)
            home = Path("findings", finding.id)
            if finding.reduced:
                # A larger reproducer's folder still adds what the kept one lacks, such as its IR.
                copy = shutil.copy2 if kept is finding else _copy_if_missing
                shutil.copytree(folder / home, out / home, copy_function=copy, dirs_exist_ok=True)
        if (folder / "cases").is_dir():
            shutil.copytree(folder / "cases", out / "cases", dirs_exist_ok=True)
    fold_and_save(index, out)
    return index.sorted()


def fold_and_save(index: Index, out: Path) -> None:
    """Files are copied before the index changes and removed after, so a kill loses none."""
    folded = []
    for mixture in index.sorted():
        if heir := _heir(mixture, index):
            heir.counts += mixture.counts
            del index.findings[mixture.id]
            for digest, key in index.attributed.items():
                index.attributed[digest] = heir.id if key == mixture.id else key
            shutil.copytree(out / "cases" / mixture.id, out / "cases" / heir.id, dirs_exist_ok=True)
            folded.append(mixture.id)
    index.save(out)
    for finding_id in folded:
        remove_finding(out, finding_id)


def _heir(mixture: Finding, index: Index) -> Finding | None:
    if len(mixture.cause.workarounds) < 2:
        return None
    singles = [f for f in index.sorted() if f.reduced and len(f.cause.workarounds) == 1]
    if not {f.cause.workarounds[0] for f in singles}.issuperset(mixture.cause.workarounds):
        return None
    fitting = (single for single in singles if single.cause.explains(mixture.cause))
    return max(fitting, key=lambda single: single.count, default=None)


def enter(index: Index, finding: Finding) -> Finding:
    """Add a finding, or join it with the one of its id; the better reproducer stands for both."""
    if known := index.findings.get(finding.id):
        finding, other = sorted((known, finding), key=lambda f: (not f.reduced, f.length))
        finding.counts += other.counts
        finding.from_ir |= other.from_ir
    index.findings[finding.id] = finding
    return finding


def _copy_if_missing(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copy2(source, target)
