"""The campaign folder: what it refuses, and that the first format stays readable."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from fuzz.campaign.display import describe
from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder
from fuzz.campaign.merge import merge_folders
from fuzz.campaign.plan import Oracle, Plan, Shard
from fuzz.campaign.summary import summarize
from pylower.mir.target import Target

# Written by the first release, and never to be regenerated: every later release must read it.
VERSION_1 = Path(__file__).parent / "version-1"
PLAN = Plan((("si-wqm",),), 1, (Oracle("llc-22", "22.1.8"),), cases=200)


@pytest.fixture
def folder(tmp_path):
    return Folder(shutil.copytree(VERSION_1, tmp_path / "campaign"))


def test_version_1_opens_and_goes_on_where_it_stopped(folder):
    progress = folder.resume(PLAN, print)
    assert not progress.finished
    left = [unit.batch for unit in PLAN.units(progress.next_unit)]
    assert [(batch.index, batch.count) for batch in left] == [
        (1, 5),
        (2, 10),
        (3, 10),
        (4, 20),
        (5, 50),
        (6, 50),
        (7, 50),
    ]
    summary = summarize(folder)
    assert summary.tally.total.cases == 5
    assert (
        sum(finding.count for finding in summary.findings) == summary.tally.total.wrong("llvm") > 0
    )
    assert all((folder.path / finding.file).is_file() for finding in summary.findings)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 2}, "--seed is 1 there and 2 here"),
        ({"cases": 300}, "--cases is 200 there and 300 here"),
        ({"chains": (("si-i1-copies",),)}, "--pass is si-wqm there and si-i1-copies here"),
        ({"oracles": (Oracle("llc-22", "22.2.0"),)}, "(22.1.8) there and llc-22 (22.2.0) here"),
        ({"target": Target("gfx90a")}, "-mcpu=gfx90a here"),
        ({"shard": Shard(1, 2)}, "--shard is 1/1 there and 1/2 here"),
        ({"reduce": False}, "--no-reduce is unset there and set here"),
    ],
)
def test_other_options_are_refused_by_name(folder, change, reason):
    with pytest.raises(CampaignError) as refusal:
        folder.resume(replace(PLAN, **change), print)
    assert reason in str(refusal.value)


def test_a_plan_with_a_target_is_read_back(tmp_path):
    plan = replace(PLAN, target=Target("gfx1100", "+wavefrontsize64"), cases=None, seconds=1.5)
    Folder(tmp_path).resume(plan, print)
    assert Folder(tmp_path).resume(plan, print).plan == plan


def test_a_folder_in_use_is_refused(folder, tmp_path):
    with folder.locked():
        with pytest.raises(CampaignError, match=r"in use by process \d+"), folder.locked():
            pass
        with pytest.raises(CampaignError, match="in use"):
            merge_folders([folder], Folder(tmp_path / "merged"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (json.dumps({"version": 2}), "format version 2"),
        (json.dumps({"version": 1, "parts": [{}]}), "damaged"),
        ("[]", "damaged"),
        ("{", "damaged"),
    ],
)
def test_a_state_that_cannot_be_read_is_refused(folder, text, reason):
    (folder.path / "campaign.json").write_text(text)
    with pytest.raises(CampaignError, match=reason):
        folder.resume(PLAN, print)


def test_findings_without_their_campaign_are_refused(folder):
    (folder.path / "campaign.json").unlink()
    with pytest.raises(CampaignError, match=r"no campaign\.json"), folder.locked():
        pass


def test_a_finding_that_was_left_whole_is_listed(folder):
    summary = summarize(folder)
    assert "not reduced" not in describe(summary)
    summary.findings[0].reduced = False
    assert summary.findings[0].id in describe(summary).partition("not reduced")[2]


def test_a_merge_overwrites_no_campaign(folder):
    with pytest.raises(CampaignError, match="already holds a campaign"):
        merge_folders([folder], folder)
