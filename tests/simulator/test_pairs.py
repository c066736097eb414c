"""Rewrites that were written against a judge's weak points. `pairs.json` has each one's answer."""

import json
from pathlib import Path

import pytest

from oracle.judge import judge
from pylower.mir.parser import read_module
from pylower.mir.runline import read_run_options

PAIRS = Path(__file__).with_name("pairs")
ANSWERS = json.loads((PAIRS / "pairs.json").read_text())


@pytest.mark.parametrize("pair", ANSWERS, ids=lambda pair: pair["name"])
def test_verdict(pair):
    path = PAIRS / f"{pair['name']}.before.mir"
    (before,) = read_module(path).functions
    (after,) = read_module(PAIRS / f"{pair['name']}.after.mir", before.target).functions
    result = judge(before, after, read_run_options(path.read_text()).passes)
    assert result.verdict == pair["verdict"], f"{pair['reason']} {result.detail}"
