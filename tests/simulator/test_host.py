"""The simulator against the host CPU, on MIR that LLVM's real pipeline made."""

from dataclasses import replace

import pytest

from benchmarks.host import check_batch, portable
from oracle.llvm import open_llvm
from oracle.semantics import control
from pylower.mir.target import Target


@pytest.fixture(scope="module")
def embedded():
    with open_llvm("embedded") as llvm:
        yield llvm


def outcomes(llvm, cpu, level, count):
    """Without the switches under which this LLVM selects wrong code."""
    settings = portable(Target(cpu), 0, llvm.major, off=("carries", "divisions"))
    return list(check_batch(llvm, replace(settings, opt_level=level), 0, count))


@pytest.mark.parametrize(
    ("cpu", "level", "points"), [("gfx900", 2, 8), ("gfx1100", 2, 8), ("gfx1030", 0, 6)]
)
def test_each_lane_stores_what_the_host_does(embedded, cpu, level, points):
    found = outcomes(embedded, cpu, level, 8)
    assert [(each.points, each.disagreement) for each in found] == [(points, "")] * 8


def test_wrong_meaning_of_a_pseudo_is_noticed(embedded, monkeypatch):
    monkeypatch.setitem(control._CONDITIONS, "SI_IF", control.always)
    assert any(each.disagreement for each in outcomes(embedded, "gfx900", 2, 12))
