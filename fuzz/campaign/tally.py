"""Counts of verdicts, which add up over work units and over shards."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from fuzz.compare import BASELINE, LLVM, PYLOWER, Change, Comparison
from fuzz.triage.findings.cause import describe
from oracle.verdict import Verdict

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
    verdicts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By candidate."""
    changes: Counter[str] = field(default_factory=Counter)
    """Cases by how the build differs from the baseline."""
    alike: int = 0
    """Cases in which LLVM's output and pylower's print alike."""
    blocks: int = 0
    blocks_reached: int = 0
    proofs: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By candidate, the right outputs that have each kind of proof."""

    def count(self, comparisons: Sequence[Comparison]) -> None:
        """Count one case, under the gravest verdict that each candidate got for it."""
        self.cases += 1
        for name in {name for each in comparisons for name in each.judgements} or (LLVM, PYLOWER):
            verdicts = (c.judgements[name].verdict for c in comparisons if name in c.judgements)
            self.verdicts[name][_gravest(verdicts).value] += 1
            self.proofs[name].update(_weakest_proof(comparisons, name))
        self.changes.update({each.change.value for each in comparisons if each.change})
        self.alike += bool(comparisons) and all(each.alike for each in comparisons)
        for each in comparisons:
            self.blocks += max(j.blocks for j in each.judgements.values())
            self.blocks_reached += max(j.blocks_reached for j in each.judgements.values())

    def add(self, other: Counts) -> None:
        self.cases += other.cases
        self.alike += other.alike
        self.blocks += other.blocks
        self.blocks_reached += other.blocks_reached
        self.changes.update(other.changes)
        for name, verdicts in other.verdicts.items():
            self.verdicts[name].update(verdicts)
        for name, proofs in other.proofs.items():
            self.proofs[name].update(proofs)

    def wrong(self, candidate: str) -> int:
        return sum(n for v, n in self.verdicts[candidate].items() if Verdict(v).is_wrong)

    def unjudged(self, candidate: str) -> int:
        return sum(n for v, n in self.verdicts[candidate].items() if not Verdict(v).is_judged)

    def to_json(self) -> dict[str, Any]:
        names = (LLVM, PYLOWER, BASELINE) if self.verdicts[BASELINE] else (LLVM, PYLOWER)
        changes = {change.value: self.changes[change] for change in Change}
        proofs = {n: dict(sorted(self.proofs[n].items())) for n in names if self.proofs[n]}
        return {
            "cases": self.cases,
            **{name: {v.value: self.verdicts[name][v] for v in Verdict} for name in names},
            **({"changes": changes} if BASELINE in names else {}),
            "alike": self.alike,
            "blocks": self.blocks,
            "blocks_reached": self.blocks_reached,
            **({"proofs": proofs} if proofs else {}),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Counts:
        names = (LLVM, PYLOWER, BASELINE) if BASELINE in data else (LLVM, PYLOWER)
        verdicts = {name: +Counter({v.value: data[name][v] for v in Verdict}) for name in names}
        return cls(
            data["cases"],
            defaultdict(Counter, verdicts),
            +Counter(data.get("changes", {})),
            data["alike"],
            data["blocks"],
            data["blocks_reached"],
            defaultdict(Counter, {n: Counter(p) for n, p in data.get("proofs", {}).items()}),
        )


def _weakest_proof(comparisons: Sequence[Comparison], name: str) -> list[str]:
    """Of a case's outputs, if all have one."""
    own = [each.judgements[name] for each in comparisons if name in each.judgements]
    kinds = [each.proof.kind for each in own if each.proof and each.verdict is Verdict.OK]
    return sorted(kinds)[:1] if len(kinds) == len(own) else []


@dataclass
class Tally:
    total: Counts = field(default_factory=Counts)
    runs: defaultdict[tuple[str, str], Counts] = field(default_factory=lambda: defaultdict(Counts))
    """The counts of each pass against each oracle."""
    unjudged: Counter[str] = field(default_factory=Counter)
    """How often each reason kept a comparison from being judged."""
    faults: Counter[str] = field(default_factory=Counter)
    """Errors in pylower itself that cost a whole unit, with the number of cases lost to each."""
    fixed: Counter[str] = field(default_factory=Counter)
    """The baseline's failures on cases that the build gets right, by the id each would have."""

    def count(self, comparisons: Sequence[tuple[str, Comparison]]) -> None:
        """Count one case from all its comparisons, each with the name of its oracle."""
        self.total.count([comparison for _, comparison in comparisons])
        for oracle, comparison in comparisons:
            self.runs[",".join(comparison.passes), oracle].count([comparison])
            if reason := _why_unjudged(comparison):
                self.unjudged[reason] += 1
            if comparison.change is Change.FIXED:
                self.fixed[describe(comparison, BASELINE).outline().id] += 1

    def add(self, other: Tally) -> None:
        self.total.add(other.total)
        for key, counts in other.runs.items():
            self.runs[key].add(counts)
        _add_reasons(self.unjudged, other.unjudged)
        _add_reasons(self.faults, other.faults)
        _add_reasons(self.fixed, other.fixed)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.total.to_json(),
            "runs": [
                {"pass": passes, "oracle": oracle, **self.runs[passes, oracle].to_json()}
                for passes, oracle in sorted(self.runs)
            ],
            "unjudged": dict(sorted(self.unjudged.items())),
            "faults": dict(sorted(self.faults.items())),
            "fixed": dict(sorted(self.fixed.items())),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tally:
        runs = {(run["pass"], run["oracle"]): Counts.from_json(run) for run in data["runs"]}
        return cls(
            Counts.from_json(data),
            defaultdict(Counts, runs),
            Counter(data["unjudged"]),
            Counter(data["faults"]),
            Counter(data.get("fixed", {})),
        )


def _why_unjudged(comparison: Comparison) -> str | None:
    for name, judgement in comparison.judgements.items():
        matters = name != BASELINE or comparison.change is Change.UNCONFIRMED
        if matters and not judgement.verdict.is_judged:
            first_line = _NUMBER.sub("N", judgement.detail.partition("\n")[0])
            first_line = "no wave ran the changed code" if judgement.unreached else first_line
            return f"{'the baseline: ' * (name == BASELINE)}{judgement.verdict}: {first_line}"
    return None


def _gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_GRAVEST_FIRST.index, default=Verdict.INCONCLUSIVE)


def _add_reasons(reasons: Counter[str], more: Counter[str]) -> None:
    """Reasons are free text, so their number is capped to keep a long campaign's state small."""
    for reason, count in more.items():
        known = reason in reasons or len(reasons) < _MOST_REASONS
        reasons[reason if known else "other reasons"] += count
