"""LLVM's known bugs: `bugs.toml`, their reproducers in `corpus/`, and their known list."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Final, NamedTuple

from oracle.verdict import Verdict

CORPUS: Final = Path(__file__).parent / "corpus"
KNOWN_LIST: Final = Path(__file__).parent / "known-findings.json"


class Reach(StrEnum):
    """What it takes to meet a bug. `bugs.toml` explains each."""

    IR = "ir"
    IR_CHECKS = "ir-checks"
    MIR = "mir"
    CONTRIVED = "contrived"


class Upstream(NamedTuple):
    url: str
    state: str


class Reproducer(NamedTuple):
    path: Path
    key: str
    """What a finding of this bug is called in a known list."""
    wrong: frozenset[int]
    right: frozenset[int]
    replayed: bool


@dataclass(frozen=True)
class Bug:
    name: str
    pass_name: str
    reach: Reach
    verdicts: tuple[Verdict, ...]
    summary: str
    reproducers: tuple[Reproducer, ...]
    note: str = ""
    found_by: str = ""
    upstream: Upstream | None = None
    title: str = ""
    findings: tuple[str, ...] = ()
    """The ids of a campaign's findings that were read, and are this bug."""

    @property
    def wrong(self) -> frozenset[int]:
        return frozenset().union(*(reproducer.wrong for reproducer in self.reproducers))

    def to_json(self) -> dict[str, Any]:
        facts = {"name": self.name, "summary": self.summary, "reach": self.reach}
        return {**facts, "upstream": self.upstream and self.upstream.url}

    def __str__(self) -> str:
        return f"{self.name} ({self.upstream.url if self.upstream else 'no upstream report'})"


@cache
def all_bugs() -> tuple[Bug, ...]:
    text = (Path(__file__).parent / "bugs.toml").read_text(encoding="utf-8")
    return tuple(map(_bug, tomllib.loads(text)["bug"]))


def bugs_called(keys: Iterable[str]) -> list[Bug]:
    """The bugs that have a reproducer or a finding with one of these keys."""
    wanted = set(keys)
    return [b for b in all_bugs() if wanted & {*b.findings, *(r.key for r in b.reproducers)}]


def ranges(numbers: Iterable[int]) -> str:
    """Such as `14-16, 19`."""
    pairs = enumerate(sorted(set(numbers)))
    runs = ([n for _, n in run] for _, run in groupby(pairs, lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _releases(text: str) -> frozenset[int]:
    """The reverse of `ranges`."""
    runs = (part.split("-") for part in text.split(",") if part)
    return frozenset(n for run in runs for n in range(int(run[0]), int(run[-1]) + 1))


def _bug(entry: dict[str, Any]) -> Bug:
    entry["pass_name"] = entry.pop("pass")
    entry["reach"] = Reach(entry["reach"])
    entry["verdicts"] = tuple(map(Verdict, entry["verdicts"]))
    entry["reproducers"] = tuple(_reproducer(**each) for each in entry["reproducers"])
    entry["findings"] = tuple(entry.get("findings", ()))
    entry["upstream"] = Upstream(**entry["upstream"]) if "upstream" in entry else None
    return Bug(**entry)


def _reproducer(file: str, wrong: str = "", right: str = "", id: str = "") -> Reproducer:
    path = CORPUS / file
    releases = _releases(wrong), _releases(right)
    return Reproducer(path, id or path.stem, *releases, bool(wrong) and path.suffix == ".mir")
