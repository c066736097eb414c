"""Counts of verdicts, which add up over work units and over shards."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final

from oracle.verdict import Verdict

if TYPE_CHECKING:
    from fuzz.compare import Comparison

SIDES: Final = ("llvm", "pylower")

_GRAVEST_FIRST: Final = (
    Verdict.MISCOMPILE,
    Verdict.VERIFIER,
    Verdict.CRASH,
    Verdict.TIMEOUT,
    Verdict.INVALID_INPUT,
    Verdict.INCONCLUSIVE,
    Verdict.OK,
)
_MOST_REASONS: Final = 100
_NUMBER: Final = re.compile(r"\b\d+(_\d+)*\b|(?<=case_)\w+")


@dataclass
class Counts:
    cases: int = 0
    verdicts: dict[str, Counter[str]] = field(
        default_factory=lambda: {side: Counter() for side in SIDES}
    )
    alike: int = 0
    """Cases in which the two outputs print alike."""
    blocks: int = 0
    blocks_reached: int = 0

    def count(self, comparisons: Sequence[Comparison]) -> None:
        """Count one case, under the gravest verdict that each side got for it."""
        self.cases += 1
        for side, verdicts in self.verdicts.items():
            verdicts[_gravest(each.of(side).verdict for each in comparisons).value] += 1
        self.alike += bool(comparisons) and all(each.alike for each in comparisons)
        self.blocks += sum(each.pylower.blocks for each in comparisons)
        self.blocks_reached += sum(each.pylower.blocks_reached for each in comparisons)

    def add(self, other: Counts) -> None:
        self.cases += other.cases
        self.alike += other.alike
        self.blocks += other.blocks
        self.blocks_reached += other.blocks_reached
        for side, verdicts in self.verdicts.items():
            verdicts.update(other.verdicts[side])

    def wrong(self, side: str) -> int:
        return sum(n for verdict, n in self.verdicts[side].items() if Verdict(verdict).is_wrong)

    def judged(self, side: str) -> int:
        return self.verdicts[side][Verdict.OK] + self.wrong(side)

    def to_json(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            **{side: {v.value: self.verdicts[side][v] for v in Verdict} for side in SIDES},
            "alike": self.alike,
            "blocks": self.blocks,
            "blocks_reached": self.blocks_reached,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Counts:
        verdicts = {side: +Counter({v.value: data[side][v] for v in Verdict}) for side in SIDES}
        return cls(data["cases"], verdicts, data["alike"], data["blocks"], data["blocks_reached"])


@dataclass
class Tally:
    total: Counts = field(default_factory=Counts)
    runs: defaultdict[tuple[str, str], Counts] = field(default_factory=lambda: defaultdict(Counts))
    """The counts of each pass against each oracle."""
    unjudged: Counter[str] = field(default_factory=Counter)
    """How often each reason kept a comparison from being judged."""
    faults: Counter[str] = field(default_factory=Counter)
    """Errors in pylower itself that cost a whole unit, with the number of cases lost to each."""

    def count(self, comparisons: Sequence[tuple[str, Comparison]]) -> None:
        """Count one case from all its comparisons, each with the name of its oracle."""
        self.total.count([comparison for _, comparison in comparisons])
        for oracle, comparison in comparisons:
            self.runs[",".join(comparison.passes), oracle].count([comparison])
            for judgement in (comparison.pylower, comparison.llvm):
                if not judgement.verdict.is_judged:
                    first_line = judgement.detail.partition("\n")[0]
                    self.unjudged[f"{judgement.verdict}: {_NUMBER.sub('N', first_line)}"] += 1
                    break

    def add(self, other: Tally) -> None:
        self.total.add(other.total)
        for key, counts in other.runs.items():
            self.runs[key].add(counts)
        _add_reasons(self.unjudged, other.unjudged)
        _add_reasons(self.faults, other.faults)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.total.to_json(),
            "runs": [
                {"pass": passes, "oracle": oracle, **self.runs[passes, oracle].to_json()}
                for passes, oracle in sorted(self.runs)
            ],
            "unjudged": dict(sorted(self.unjudged.items())),
            "faults": dict(sorted(self.faults.items())),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tally:
        runs = {(run["pass"], run["oracle"]): Counts.from_json(run) for run in data["runs"]}
        return cls(
            Counts.from_json(data),
            defaultdict(Counts, runs),
            Counter(data["unjudged"]),
            Counter(data["faults"]),
        )


def _gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_GRAVEST_FIRST.index, default=Verdict.INCONCLUSIVE)


def _add_reasons(reasons: Counter[str], more: Counter[str]) -> None:
    """Reasons are free text, so their number is capped to keep a long campaign's state small."""
    for reason, count in more.items():
        known = reason in reasons or len(reasons) < _MOST_REASONS
        reasons[reason if known else "other reasons"] += count
