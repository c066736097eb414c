"""The result of a campaign or a merge, as read from its folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.tally import Tally
from fuzz.findings.finding import Finding, load_findings


@dataclass(frozen=True)
class Summary:
    folder: Folder
    parts: list[Progress]
    tally: Tally
    findings: list[Finding]

    @property
    def finished(self) -> bool:
        return all(part.finished for part in self.parts)

    def to_json(self) -> dict[str, Any]:
        seeds = {part.plan.seed for part in self.parts}
        return {
            **self.tally.to_json(),
            "findings": [finding.summary() for finding in self.findings],
            "oracles": {name: version for p in self.parts for name, version in p.plan.oracles},
            "seed": seeds.pop() if len(seeds) == 1 else None,
            "finished": self.finished,
            "out": str(self.folder.path),
        }


def summarize(folder: Folder) -> Summary:
    parts = folder.read()
    if not parts:
        raise CampaignError(f"{folder.path} holds no campaign; give the --out of `pylower fuzz`")
    tally = Tally()
    for part in parts:
        tally.add(part.tally)
    return Summary(folder, parts, tally, load_findings(folder.path))
