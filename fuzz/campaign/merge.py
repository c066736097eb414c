"""Add up the folders of campaigns that share no case, such as the shards of one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import ExitStack

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.plan import Shard
from fuzz.campaign.summary import summarize
from fuzz.findings.joining import merge_findings


def merge_folders(sources: Sequence[Folder], out: Folder) -> None:
    """Write the sum of `sources` to `out`, which must hold no campaign. The sources stay."""
    _refuse_overlap([(source, part) for source in sources for part in summarize(source).parts])
    with ExitStack() as locks:
        for source in sources:
            locks.enter_context(source.locked())
        if out.read():
            raise CampaignError(f"{out.path} already holds a campaign; give another --out")
        locks.enter_context(out.locked())
        merge_findings([source.path for source in sources], out.path)
        out.write([part for source in sources for part in source.read()])


def missing_shards(parts: Sequence[Progress]) -> list[Shard]:
    """The shards that would complete the campaigns of which `parts` are shards."""
    present = {(part.plan.seed, part.plan.chains, part.plan.shard) for part in parts}
    return sorted(
        {
            Shard(number, shard.total)
            for seed, chains, shard in present
            for number in range(1, shard.total + 1)
            if (seed, chains, Shard(number, shard.total)) not in present
        }
    )


def _refuse_overlap(parts: Sequence[tuple[Folder, Progress]]) -> None:
    for (folder, part), (other_folder, other) in itertools.combinations(parts, 2):
        if part.plan.overlaps(other.plan):
            raise CampaignError(
                f"{folder.path} and {other_folder.path} hold the same cases (seed "
                f"{part.plan.seed}, shards {part.plan.shard} and {other.plan.shard}), "
                "which a merge would count twice"
            )
