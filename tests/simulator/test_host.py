"""The simulator against the host CPU, on MIR that LLVM's real pipeline made."""

import pytest

from fuzz.selfcheck import check_batch
from oracle.llvm import open_llvm
from oracle.semantics import control
from pylower.mir.target import Target


@pytest.fixture(scope="module")
def embedded():
    with open_llvm("embedded") as llvm:
        yield llvm


@pytest.mark.parametrize(
    ("cpu", "level", "points"), [("gfx900", 2, 8), ("gfx1100", 2, 8), ("gfx1030", 0, 6)]
)
def test_each_lane_stores_what_the_host_does(embedded, cpu, level, points):
    outcomes = list(check_batch(embedded, Target(cpu), level, seed=0, count=15))
    assert [(o.points, o.disagreement) for o in outcomes] == [(points, "")] * 15


def test_wrong_meaning_of_a_pseudo_is_noticed(embedded, monkeypatch):
    monkeypatch.setitem(control._CONDITIONS, "SI_IF", control.always)
    assert any(o.disagreement for o in check_batch(embedded, Target("gfx900"), 2, 0, 10))
