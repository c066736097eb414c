"""The simulator against the host CPU, on IR and on the MIR that LLVM's pipeline makes of it."""

from dataclasses import replace

import pytest

from benchmarks.host import check_batch, check_ir_batch, portable
from oracle.llvm import open_llvm
from oracle.semantics import control
from oracle.semantics.ir import decode, operation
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


def test_the_interpreter_of_ir_stores_what_the_host_does(embedded, monkeypatch):
    settings = portable(Target("gfx1100"), 0, embedded.major)
    assert [each.disagreement for each in check_ir_batch(settings, 0, 20)] == [""] * 20
    monkeypatch.setitem(operation.HANDLERS, "xor", operation.HANDLERS["or"])
    monkeypatch.setattr(decode, "meaning_of", operation.meaning_of.__wrapped__)
    assert any(each.disagreement for each in check_ir_batch(settings, 0, 20))


def test_wrong_meaning_of_a_pseudo_is_noticed(embedded, monkeypatch):
    monkeypatch.setitem(control._CONDITIONS, "SI_IF", control.always)
    assert any(each.disagreement for each in outcomes(embedded, "gfx900", 2, 12))
