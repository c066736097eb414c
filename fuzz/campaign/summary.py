"""The result of a campaign or a merge, as read from its folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Final

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.plan import Shard
from fuzz.campaign.tally import Tally
from fuzz.compare import LLVM, PYLOWER, Change
from fuzz.triage.findings.finding import Finding

_MOST_UNJUDGED: Final = 0.05
"""The share of a pass's cases that may be left unjudged."""


@dataclass(frozen=True)
class Summary:
    folder: Folder
    parts: list[Progress]
    tally: Tally
    findings: list[Finding]
    is_one_shard: bool = False
    """Whether it is one share of a campaign, and does not stand for the whole."""

    @property
    def finished(self) -> bool:
        return all(part.finished for part in self.parts)

    @property
    def llvm_fails(self) -> bool:
        """Whether LLVM is wrong on a case, other than as a baseline is or may be."""
        return any(
            part.tally.total.changes[Change.REGRESSION]
            if part.plan.baselines
            else part.tally.total.wrong(LLVM)
            for part in self.parts
        )

    @property
    def pylower_fails(self) -> bool:
        return bool(self.tally.total.wrong(PYLOWER) or self.tally.faults)

    def gaps(self) -> list[str]:
        """Each way in which less was judged than was asked for."""
        gaps = [f"shard {shard} is not among the folders" for shard in self._missing_shards()]
        gaps += [
            f"seed {p.plan.seed}, shard {p.plan.shard} did not finish" for p in self._stopped()
        ]
        tried = {passes for passes, _ in self.tally.runs}
        gaps += [f"no case was run for {passes}" for passes in sorted(self._asked() - tried)]
        for (passes, oracle), counts in sorted(self.tally.runs.items()):
            unjudged = max(counts.unjudged(LLVM), counts.unjudged(PYLOWER))
            of_all = f"of the {counts.cases} cases of {passes} against {oracle}"
            if unjudged > _MOST_UNJUDGED * counts.cases:
                gaps.append(f"{unjudged} {of_all} were not judged")
            elif unconfirmed := counts.changes[Change.UNCONFIRMED]:
                gaps.append(f"on {unconfirmed} {of_all}, only one of the builds could be judged")
        return gaps

    def _stopped(self) -> list[Progress]:
        return [part for part in self.parts if not part.finished]

    def _asked(self) -> set[str]:
        """The passes or chains that should have cases. One shard need not have all."""
        if self.is_one_shard and self.tally.runs:
            return set()
        return {name for part in self.parts for name in part.plan.tested()}

    def _missing_shards(self) -> list[Shard]:
        """The shards that would complete the campaigns of a merge."""
        present = {(part.plan.seed, part.plan.chains, part.plan.shard) for part in self.parts}
        due = {
            (seed, chains, Shard(number, shard.total))
            for seed, chains, shard in present
            for number in range(1, shard.total + 1)
        }
        return [] if self.is_one_shard else sorted({shard for *_, shard in due - present})

    def to_json(self) -> dict[str, Any]:
        seeds = {part.plan.seed for part in self.parts}
        return {
            **self.tally.to_json(),
            "findings": [finding.summary() for finding in self.findings],
            "oracles": {o.name: o.version for p in self.parts for o in p.plan.oracles},
            "baselines": {o.name: o.version for p in self.parts for o in p.plan.baselines},
            "seed": seeds.pop() if len(seeds) == 1 else None,
            "finished": self.finished,
            "gaps": self.gaps(),
            "out": str(self.folder.path),
        }


def summarize(folder: Folder, *, is_one_shard: bool = False) -> Summary:
    parts = folder.read()
    if not parts:
        raise CampaignError(f"{folder.path} holds no campaign; give the --out of `pylower fuzz`")
    tally = Tally()
    for part in parts:
        tally.add(part.tally)
    return Summary(folder, parts, tally, folder.findings(parts), is_one_shard)
