"""Compare a night's findings with the known list, and bring the list up to date."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fuzz.campaign.nightly.known import Entry, KnownList
from fuzz.compare import PYLOWER
from fuzz.files import write_file
from fuzz.known import Bug, bugs_called
from fuzz.triage.bisect import by_outcome, major_of
from fuzz.triage.findings.finding import Finding
from oracle.verdict import Verdict

Replays = Mapping[str, Mapping[str, Verdict]]
"""What each known finding's own reproducer did tonight, by `Cause.bug` and version."""


class Status(StrEnum):
    FAULT = "fault of pylower's"
    NEW = "new"
    FIXED = "fixed"
    STILL_THERE = "still there"
    UNCHECKED = "not checked"

    @property
    def fails(self) -> bool:
        return self in (Status.FAULT, Status.NEW)


class Item(NamedTuple):
    id: str
    status: Status
    releases: frozenset[int]
    detail: str
    file: str
    bugs: Sequence[Bug] = ()
    """The known bugs that it is."""


def weigh(findings: Sequence[Finding], known: KnownList, replays: Replays) -> list[Item]:
    """A finding has one item for each status that it has on some release."""
    items = [_unlisted(f, known) for f in findings if f.cause.bug not in known.entries]
    for key, entry in known.entries.items():
        items += _listed(key, entry, [f for f in findings if f.cause.bug == key], replays[key])
    return sorted(items, key=lambda item: (list(Status).index(item.status), item.id))


def _wrong_on(*findings: Finding) -> frozenset[int]:
    return frozenset(major_of(version) for f in findings for version in f.wrong_versions)


def _unlisted(finding: Finding, known: KnownList) -> Item:
    if finding.candidate == PYLOWER:
        status = Status.FAULT
    elif finding.cause.is_among(known.entries.keys()):  # The reducer could not pull them apart.
        status = Status.STILL_THERE
    else:
        status = Status.NEW
    detail = finding.title
    if finding.baseline:
        detail += " (on the baseline, LLVM {}: {})".format(*finding.baseline)
    return Item(finding.id, status, _wrong_on(finding), detail, finding.file, finding.bugs)


def _listed(
    key: str, entry: Entry, findings: Sequence[Finding], replay: Mapping[str, Verdict]
) -> Iterable[Item]:
    tonight = by_outcome(replay)
    wrong = _wrong_on(*findings).union(tonight["wrong"])
    # Only its own reproducer can show a regression: a campaign's case may meet a second bug too.
    regressed = entry.right.intersection(tonight["wrong"])
    groups = {
        Status.NEW: regressed,
        Status.STILL_THERE: wrong - regressed,
        Status.FIXED: entry.wrong.intersection(tonight["right"]) - wrong,
        Status.UNCHECKED: entry.wrong.intersection(tonight["unjudged"]) - wrong,
    }
    detail, file = (findings[0].title, findings[0].file) if findings else ("", entry.reproducer)
    bugs = bugs_called([key])
    return (Item(key, status, on, detail, file, bugs) for status, on in groups.items() if on)


def update(known: KnownList, findings: Sequence[Finding], replays: Replays, out: Path) -> None:
    """Enter tonight's findings against LLVM, and drop those that no release has any more.

    Their reproducers are copied from `out` into `known/` beside the list. A failure that the
    release does not share is never known, so it is not entered.
    """
    for key, entry in list(known.entries.items()):
        known.entries[key] = _with_verdicts(entry, replays[key])
        if not known.entries[key].wrong:
            del known.entries[key]
    # Single bugs go first, so that a mixture of them needs no entry.
    for finding in sorted(findings, key=lambda f: len(f.cause.workarounds)):
        key = finding.cause.bug
        is_new = key not in known.entries and _unlisted(finding, known).status is Status.NEW
        if is_new and not finding.cause.change:
            entry = Entry(_copied(out / finding.file, known.path.parent, key), _wrong_on(finding))
            known.entries[key] = _with_verdicts(entry, replays[key])
    known.path.parent.mkdir(parents=True, exist_ok=True)
    known.save()


def _copied(reproducer: Path, folder: Path, key: str) -> str:
    """Copy it to a name in `known/` that no other file has, and return that name."""
    names = (f"known/{key}{f'.{n}' if n else ''}.mir" for n in itertools.count())
    name = next(name for name in names if not (folder / name).exists())
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    write_file(folder / name, reproducer.read_text(encoding="utf-8"))
    return name


def _with_verdicts(entry: Entry, verdicts: Mapping[str, Verdict]) -> Entry:
    groups = by_outcome(verdicts)
    wrong, right = frozenset(groups["wrong"]), frozenset(groups["right"])
    return Entry(entry.reproducer, entry.wrong - right | wrong, (entry.right | right) - wrong)
