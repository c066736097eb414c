"""Join findings: those that share an id, those of several folders, and mixtures of known bugs.

A reduced case may still meet several known bugs. Its finding stands only while it is the sole
sign of one of them; after that it is folded into the finding of a single bug.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from fuzz.findings.finding import Finding, Index, load_findings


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
            folded += [out / "cases" / mixture.id, out / "findings" / mixture.id]
    index.save(out)
    for folder in folded:
        shutil.rmtree(folder, ignore_errors=True)


def _heir(mixture: Finding, index: Index) -> Finding | None:
    if len(mixture.cause.departures) < 2:
        return None
    singles = [f for f in index.sorted() if f.reduced and len(f.cause.departures) == 1]
    if not {f.cause.departures[0] for f in singles}.issuperset(mixture.cause.departures):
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
