"""The division of a campaign into work units."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.plan import WHOLE, Oracle, Plan, Shard
from pylower.mir.target import Target

CHAINS = (("a",), ("b",), ("c",), ("a", "b"))
PLAN = Plan(CHAINS, seed=1, oracles=(Oracle("llc", "22.1.8"),), cases=1000)


@given(cases=st.integers(1, 5000), chains=st.integers(1, 4))
def test_cases_are_a_total_shared_evenly(cases, chains):
    shares = Counter(dict.fromkeys(CHAINS[:chains], 0))
    for unit in Plan(CHAINS[:chains], 1, cases=cases).units():
        assert unit.batch.count > 0
        shares[unit.batch.passes] += unit.batch.count
    assert shares.total() == cases
    assert max(shares.values()) - min(shares.values()) <= 1


@given(cases=st.integers(1, 5000), total=st.integers(1, 7))
def test_shards_partition_the_units(cases, total):
    whole = replace(PLAN, cases=cases)
    shards = [replace(whole, shard=Shard(number + 1, total)) for number in range(total)]
    units = [unit for shard in shards for unit in shard.units()]
    assert sorted(units, key=lambda unit: unit.number) == list(whole.units())


def test_every_shard_gets_every_pass():
    assert {u.batch.passes for u in replace(PLAN, shard=Shard(2, 4)).units()} == set(CHAINS)


def test_a_timed_campaign_runs_the_cases_of_a_counted_one():
    counted = list(PLAN.units())
    timed = replace(PLAN, cases=None, seconds=5.0).units()
    assert list(itertools.islice(timed, len(counted))) == counted


@pytest.mark.parametrize(("text", "shard"), [("1/3", (1, 3)), ("3/3", (3, 3)), ("0/3", (3, 3))])
def test_shards_count_from_zero_or_one(text, shard):
    assert Shard.parse(text) == shard


@pytest.mark.parametrize("text", ["", "1", "4/3", "0/0", "-1/2", "a/b", "1/2/3"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(CampaignError, match="--shard I/N"):
        Shard.parse(text)


@pytest.mark.parametrize(
    ("change", "overlaps"),
    [
        ({}, True),
        ({"cases": 10}, True),
        ({"shard": Shard(1, 3)}, True),
        ({"shard": Shard(2, 2), "chains": CHAINS[:2]}, True),
        ({"shard": Shard(2, 2)}, False),
        ({"seed": 2}, False),
        ({"chains": (("d",),)}, False),
        ({"oracles": (Oracle("llc-19", "19.1.7"),)}, False),
        ({"target": Target("gfx90a")}, False),
    ],
)
def test_overlap(change, overlaps):
    first = replace(PLAN, shard=Shard(1, 2))
    assert first.overlaps(replace(first, **change)) is overlaps


@given(cases=st.integers(5, 5000))
def test_the_pipeline_gets_a_few_of_the_cases_and_from_ir(cases):
    units = list(Plan((*CHAINS, WHOLE), 1, cases=cases).units())
    assert sum(unit.batch.count for unit in units) == cases
    assert sum(u.batch.count for u in units if u.source == "ir") == math.ceil(cases / 100)
    assert {unit.batch.passes for unit in units if unit.source == "ir"} == {WHOLE}
