"""Add up the folders of campaigns that share no case, such as the shards of one."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.summary import summarize
from fuzz.triage.findings.joining import merge_findings


def merge_folders(sources: Sequence[Folder], out: Folder) -> None:
    """Write the sum of `sources` to `out`, which must hold no other campaign. The sources stay."""
    _refuse_overlap([(source, part) for source in sources for part in summarize(source).parts])
    with ExitStack() as locks:
        for source in sources:
            locks.enter_context(source.locked())
        parts = [part for source in sources for part in source.read()]
        is_source = out.path.resolve() in [source.path.resolve() for source in sources]
        if (held := out.read()) and not is_source and _records(held) == _records(parts):
            return  # This very merge has been done.
        if held:
            raise CampaignError(f"{out.path} already holds a campaign; give another --out")
        locks.enter_context(out.merging())
        merge_findings([source.path for source in sources], out.path)
        out.write(parts)


def _records(parts: Sequence[Progress]) -> list[dict[str, Any]]:
    return [part.to_json() for part in parts]


def _refuse_overlap(parts: Sequence[tuple[Folder, Progress]]) -> None:
    for (folder, part), (other_folder, other) in itertools.combinations(parts, 2):
        if part.plan.overlaps(other.plan):
            raise CampaignError(
                f"{folder.path} and {other_folder.path} hold the same cases (seed "
                f"{part.plan.seed}, shards {part.plan.shard} and {other.plan.shard}), "
                "which a merge would count twice"
            )
