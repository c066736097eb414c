"""Date a failure: run one case on many releases, and say which of them are wrong."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from fuzz.compare import Comparison
from fuzz.reduce.specimen import Specimen
from fuzz.respell import spellings
from oracle.llvm import Llvm
from oracle.llvm.protocol import UnsupportedError
from oracle.verdict import Judgement, Verdict


class Attempt(NamedTuple):
    specimen: Specimen
    """The case as that release was given it."""
    comparison: Comparison


def try_on(specimen: Specimen, llvm: Llvm) -> Attempt:
    """Judge a release on the first spelling that it accepts. If it accepts none, the verdict is
    `invalid-input` with its complaint about the case as written: neither right nor wrong."""
    refused = []
    for spelt in spellings(specimen, llvm.major):
        try:
            attempt = Attempt(spelt, spelt.compare(llvm))
        except UnsupportedError as error:
            unread = Judgement(Verdict.INVALID_INPUT, str(error))
            return Attempt(spelt, Comparison(spelt.function, spelt.passes, unread, unread))
        if attempt.comparison.llvm.verdict is not Verdict.INVALID_INPUT:
            return attempt
        refused.append(attempt)
    return refused[0]


def major_of(version: str) -> int:
    return int(version.partition(".")[0])


def ranges(numbers: Iterable[int]) -> str:
    """Such as `14-16, 19`."""
    pairs = enumerate(sorted(set(numbers)))
    runs = ([n for _, n in run] for _, run in groupby(pairs, lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def by_standing(verdicts: Mapping[str, Verdict]) -> dict[str, list[int]]:
    """The releases that are `wrong`, `right` and `unjudged`, given a verdict for each version."""
    groups: dict[str, list[int]] = {"wrong": [], "right": [], "unjudged": []}
    for version, verdict in verdicts.items():
        standing = "wrong" if verdict.is_wrong else "right" if verdict.is_judged else "unjudged"
        groups[standing].append(major_of(version))
    return {standing: sorted(set(majors)) for standing, majors in groups.items()}


def describe_releases(verdicts: Mapping[str, Verdict]) -> str:
    """Such as `wrong in 15-17; right in 18-22; unjudged in 14`."""
    groups = by_standing(verdicts).items()
    return "; ".join(f"{standing} in {ranges(majors)}" for standing, majors in groups if majors)
