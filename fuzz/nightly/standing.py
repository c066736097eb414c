"""Compare a night's findings with the known list, and bring the list up to date."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fuzz.bisect import by_standing, major_of
from fuzz.compare import Side
from fuzz.findings.finding import Finding
from fuzz.nightly.known import Entry, KnownList
from oracle.verdict import Verdict

Replays = Mapping[str, Mapping[str, Verdict]]
"""What each known finding's own reproducer did tonight, by `Cause.bug` and version."""


class Standing(StrEnum):
    FAULT = "fault of pylower's"
    NEW = "new"
    FIXED = "fixed"
    STILL_THERE = "still there"
    UNCHECKED = "not checked"

    @property
    def fails(self) -> bool:
        return self in (Standing.FAULT, Standing.NEW)


class Item(NamedTuple):
    id: str
    standing: Standing
    releases: frozenset[int]
    detail: str
    file: str


def weigh(findings: Sequence[Finding], known: KnownList, replays: Replays) -> list[Item]:
    """A finding has one item for each standing that it has on some release."""
    items = [_unlisted(f, known) for f in findings if f.cause.bug not in known.entries]
    for key, entry in known.entries.items():
        items += _listed(key, entry, [f for f in findings if f.cause.bug == key], replays[key])
    return sorted(items, key=lambda item: (list(Standing).index(item.standing), item.id))


def _wrong_on(*findings: Finding) -> frozenset[int]:
    return frozenset(major_of(version) for f in findings for version in f.wrong_versions)


def _unlisted(finding: Finding, known: KnownList) -> Item:
    if finding.side is Side.PYLOWER:
        standing = Standing.FAULT
    elif _is_mixture(finding, known):
        standing = Standing.STILL_THERE
    else:
        standing = Standing.NEW
    return Item(finding.id, standing, _wrong_on(finding), finding.title, finding.file)


def _is_mixture(finding: Finding, known: KnownList) -> bool:
    """Whether it is only several known bugs that the reducer could not pull apart."""
    names = finding.cause.departures
    return len(names) > 1 and known.entries.keys() >= set(names)


def _listed(
    key: str, entry: Entry, findings: Sequence[Finding], replay: Mapping[str, Verdict]
) -> Iterable[Item]:
    tonight = by_standing(replay)
    wrong = _wrong_on(*findings).union(tonight["wrong"])
    # Only its own reproducer can show a regression: a campaign's case may meet a second bug too.
    regressed = entry.right.intersection(tonight["wrong"])
    groups = {
        Standing.NEW: regressed,
        Standing.STILL_THERE: wrong - regressed,
        Standing.FIXED: entry.wrong.intersection(tonight["right"]) - wrong,
        Standing.UNCHECKED: entry.wrong.intersection(tonight["unjudged"]) - wrong,
    }
    detail, file = (findings[0].title, findings[0].file) if findings else ("", entry.reproducer)
    return (Item(key, standing, on, detail, file) for standing, on in groups.items() if on)


def update(
    known: KnownList,
    findings: Sequence[Finding],
    replays: Replays,
    out: Path,
    corpus: Mapping[str, Path],
) -> None:
    """Enter tonight's findings against LLVM, and drop those that no release has any more.

    `corpus` gives a checked-in file for some bugs. Any other's reproducer
    is copied into `known/` beside the list.
    """
    for key, entry in list(known.entries.items()):
        known.entries[key] = _with_verdicts(entry, replays[key])
        if not known.entries[key].wrong:
            del known.entries[key]
    # Single bugs go first, so that a mixture of them needs no entry.
    for finding in sorted(findings, key=lambda f: len(f.cause.departures)):
        key = finding.cause.bug
        if key not in known.entries and _unlisted(finding, known).standing is Standing.NEW:
            path = corpus.get(key) or known.path.parent / "known" / f"{key}.mir"
            if key not in corpus:
                path.parent.mkdir(exist_ok=True)
                shutil.copyfile(out / finding.file, path)
            entry = Entry(os.path.relpath(path, known.path.parent), _wrong_on(finding))
            known.entries[key] = _with_verdicts(entry, replays[key])
    known.save()


def _with_verdicts(entry: Entry, verdicts: Mapping[str, Verdict]) -> Entry:
    groups = by_standing(verdicts)
    wrong, right = frozenset(groups["wrong"]), frozenset(groups["right"])
    return Entry(entry.reproducer, entry.wrong - right | wrong, (entry.right | right) - wrong)
