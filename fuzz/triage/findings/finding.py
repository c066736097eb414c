"""A finding, and the index of them that a campaign's folder holds as `findings.json`."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from fuzz.compare import LLVM, PYLOWER, Change
from fuzz.files import write_json
from fuzz.known import Bug, bugs_called
from fuzz.triage.findings.cause import Cause
from fuzz.triage.findings.layout import INDEX
from oracle.verdict import Verdict

FORMAT: Final = 1

_ID: Final = re.compile(r"\w[\w+.-]*")
_FILE: Final = re.compile(rf"(?:findings|cases)/{_ID.pattern}/\w+\.(?:mir|ll)")


class StoreError(Exception):
    """A folder's findings cannot be read. The message gives the remedy."""


@dataclass
class Finding:
    """All the cases that share one cause."""

    cause: Cause
    file: str
    """The smallest reproducer, relative to the campaign's folder."""
    length: int
    """Its number of instructions."""
    detail: str
    version: str
    """The LLVM that the reproducer was found with."""
    reduced: bool
    counts: Counter[str] = field(default_factory=Counter)
    """Cases, by version of LLVM."""
    from_ir: bool = False
    """Whether the real pipeline reached it from LLVM IR."""
    releases: dict[str, Verdict] = field(default_factory=dict)
    """What the reproducer does on each version that it was bisected on."""
    baseline: tuple[str, Verdict] | None = None
    """The baseline's version and its verdict on the reproducer, if it does not share the fault."""

    @property
    def id(self) -> str:
        return self.cause.id

    @property
    def passes(self) -> tuple[str, ...]:
        return self.cause.passes

    @property
    def candidate(self) -> str:
        return self.cause.candidate

    @property
    def verdict(self) -> Verdict:
        return self.cause.verdict

    @property
    def is_ir(self) -> bool:
        """Whether only IR shows it."""
        return self.file.endswith(".ll")

    @property
    def count(self) -> int:
        return self.counts.total()

    @property
    def title(self) -> str:
        return f"{','.join(self.passes)}: {self.verdict}: {self.detail}"

    @property
    def wrong_versions(self) -> set[str]:
        bisected = (version for version, verdict in self.releases.items() if verdict.is_wrong)
        return {self.version, *self.counts, *bisected}

    @property
    def bugs(self) -> list[Bug]:
        """The known bugs that it matches. A failure that a baseline lacks matches none."""
        return [] if self.cause.change else bugs_called(self.cause.workarounds or [self.id])

    def summary(self) -> dict[str, Any]:
        """Its entry in `fuzz --json`, and in the index."""
        return {
            "id": self.id,
            "pass": ",".join(self.passes),
            "side": self.candidate,
            "verdict": self.verdict,
            "count": self.count,
            "file": self.file,
            "detail": self.detail,
            "instructions": self.length,
            "reduced": self.reduced,
            "from_ir": self.from_ir,
            "found_with": self.version,
            "counts": dict(sorted(self.counts.items())),
            "releases": dict(sorted(self.releases.items())),
            "traits": sorted(self.cause.traits),
            "known": [bug.to_json() for bug in self.bugs],
            "change": self.cause.change,
            "baseline": self.baseline,
        }


@dataclass
class Index:
    findings: dict[str, Finding] = field(default_factory=dict)
    next_unit: int = 0
    examined: set[str] = field(default_factory=set)
    """The traits that some reduced case had before it was reduced."""
    attributed: dict[str, str] = field(default_factory=dict)
    """For a set of traits that no cause explains, the finding that reducing it led to."""
    audits: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For a finding from IR, the cases between two that are reduced, and its count at the next."""

    def sorted(self) -> list[Finding]:
        return [self.findings[key] for key in sorted(self.findings)]

    def save(self, out: Path) -> None:
        record = {
            "version": FORMAT,
            "findings": [finding.summary() for finding in self.sorted()],
            "next_unit": self.next_unit,
            "examined": sorted(self.examined),
            "attributed": self.attributed,
            "audits": self.audits,
        }
        out.mkdir(parents=True, exist_ok=True)
        write_json(out / INDEX, record)


def load_index(out: Path) -> Index:
    path = out / INDEX
    if not path.exists():
        return Index()
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["version"] != FORMAT:
            raise StoreError(
                f"{path} has format {record['version']} and this pylower reads format {FORMAT}; "
                "use the pylower that wrote it, or another folder"
            )
        findings = {finding.id: finding for finding in map(_finding, record["findings"])}
        audits = {key: (int(n), int(due)) for key, (n, due) in record.get("audits", {}).items()}
        examined = {*record["examined"]}
        return Index(findings, record["next_unit"], examined, record["attributed"], audits)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreError(f"{path} is damaged ({error!r}); use another folder") from None


def load_findings(out: Path) -> list[Finding]:
    return load_index(out).sorted()


def _finding(entry: dict[str, Any]) -> Finding:
    passes = tuple(entry["pass"].split(","))
    if entry["side"] not in (LLVM, PYLOWER):
        raise ValueError(f"{entry['side']} is neither {LLVM} nor {PYLOWER}")
    change = Change(entry["change"]) if entry.get("change") else None
    traits, baseline = frozenset(entry["traits"]), entry.get("baseline")
    cause = Cause(passes, entry["side"], Verdict(entry["verdict"]), traits, change)
    if not _ID.fullmatch(cause.id) or not _FILE.fullmatch(entry["file"]):
        raise ValueError(f"{entry['file']} is not a reproducer inside the folder")
    return Finding(
        cause,
        entry["file"],
        entry["instructions"],
        entry["detail"],
        entry["found_with"],
        entry["reduced"],
        Counter(entry["counts"]),
        entry["from_ir"],
        {version: Verdict(verdict) for version, verdict in entry["releases"].items()},
        (str(baseline[0]), Verdict(baseline[1])) if baseline else None,
    )
