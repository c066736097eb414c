"""The files that pylower puts in a folder of findings. It deletes no others."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Final

from oracle.verdict import Verdict

INDEX: Final = "findings.json"
REDUCED: Final = "reduced.mir"
REDUCED_IR: Final = "reduced.ll"
DIFF: Final = "guilty.diff"
FOLDERS: Final = ("findings", "cases")

_OF_A_FINDING: Final = (
    *("original.mir", REDUCED, "original.ll", REDUCED_IR, DIFF),
    *("llvm.mir", "baseline.mir", "pylower.mir"),
    *("counterexample.txt", "test.mir", "test.ll", "repro.sh", "issue.md"),
)
_CASES: Final = ["[0-9a-f]" * 12 + suffix for suffix in (".mir", ".ll")]
_ID: Final = re.compile(rf".+-(?:{'|'.join(v for v in Verdict if v.is_wrong)})(?:-[\w-]+)?")


def remove_finding(out: Path, finding_id: str) -> None:
    """Its files and its cases. A folder goes only if that leaves it empty."""
    finding, cases = (out / name / finding_id for name in FOLDERS)
    saved = [path for pattern in _CASES for path in cases.glob(pattern)]
    for path in (*(finding / name for name in _OF_A_FINDING), *saved):
        path.unlink(missing_ok=True)
    remove_if_empty(finding, cases)


def remove_findings(out: Path) -> None:
    """All of them, even those that a kill kept out of the index."""
    names = {path.name for name in FOLDERS for path in (out / name).glob("*/")}
    for finding_id in filter(_ID.fullmatch, names):
        remove_finding(out, finding_id)
    (out / INDEX).unlink(missing_ok=True)
    remove_if_empty(*(out / name for name in FOLDERS))


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
