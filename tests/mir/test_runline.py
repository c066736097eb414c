"""Reading options from RUN lines, and writing them back."""

import pytest

from pylower.mir.errors import MirError
from pylower.mir.runline import RunOptions, read_run_lines, read_run_options
from pylower.mir.target import Target

WQM = RunOptions(Target("fiji", "", "amdgcn"), ("si-wqm",))


@pytest.mark.parametrize(
    "text",
    [
        "# RUN: llc -mtriple=amdgcn -mcpu=fiji -run-pass=si-wqm -o - %s | FileCheck -mcpu=x %s",
        "#RUN: llc --mtriple amdgcn -mcpu fiji -run-pass si-wqm -verify-machineinstrs %s -o -",
        "; RUN: not --crash llc-22 -mtriple=amdgcn -mcpu=fiji -passes='si-wqm' < %s 2>&1",
        "# RUN: llc -mtriple=amdgcn -mcpu=fiji \\\n# RUN:   -run-pass=liveintervals,si-wqm %s",
        "# RUN: rm -f %t\n# RUN: llc -mtriple=amdgcn -mcpu=fiji -run-pass=si-wqm\n# RUN: llc -O0",
        "# RUN: llc -mtriple=amdgcn -mcpu=fiji -passes='require<live-intervals>,si-wqm'",
        "# RUN: llc -mtriple=amdgcn -mcpu=fiji -start-before=si-wqm -o - %s",
        "# RUN: pylower lower -mtriple=amdgcn -mcpu=fiji -run-pass=si-wqm -o - %s | FileCheck %s",
        "# RUN: pylower lower %s --mtriple amdgcn --mcpu fiji --pass si-wqm",
    ],
)
def test_spellings(text):
    assert read_run_options(text) == WQM


def test_no_run_line_says_nothing():
    assert read_run_options("name: f") == RunOptions()


def test_a_written_line_reads_back():
    target = Target("gfx1030", "-wavefrontsize32,+wavefrontsize64", "amdgcn-amd-amdpal")
    extra = ("-amdgpu-remove-redundant-endcf=0", "-x-y=a b; c")
    options = RunOptions(target, ("si-lower-control-flow", "si-wqm"), 0, extra)
    assert read_run_options(options.run_line()) == options
    assert options.switch("amdgpu-remove-redundant-endcf") is False
    assert options.switch("other") is None


MANY = """\
; RUN: llc -mtriple=amdgcn -mcpu=fiji -verify-machineinstrs < %s | FileCheck -check-prefix=A %s
; RUN: llc -mtriple=amdgcn -mcpu=fiji < %s 2>&1 | FileCheck -check-prefix=B %s
; RUN: llc -mtriple=r600 -mcpu=redwood < %s
; RUN: not --crash llc -mtriple=amdgcn -mcpu=fiji -global-isel < %s
; RUN: opt -S %s | llc -O0 -start-after greedy,1 \\
; RUN:   -stop-before=prologepilog -o %t && llc -O1 -start-before=si-wqm -stop-after=si-wqm %s
"""


def test_every_call_is_read_once():
    plain, r600, failing, piped, last = read_run_lines(MANY)
    assert plain == RunOptions(WQM.target)
    assert [run.line for run in (plain, r600, failing, piped, last)] == [1, 3, 4, 5, 5]
    assert r600.target is None
    assert "r600" in r600.target_error
    assert (failing.expects_failure, failing.extra) == (True, ("-global-isel",))
    assert piped == RunOptions(
        opt_level=0, start_after="greedy,1", stop_before="prologepilog", input_is_piped=True
    )
    assert last == RunOptions(opt_level=1, start_before="si-wqm", stop_after="si-wqm")


def test_a_range_of_passes_reads_back():
    options = RunOptions(Target("gfx900"), start_after="greedy,1", stop_after="prologepilog")
    assert read_run_lines(options.run_line()) == [options]


def test_two_stops_are_refused():
    with pytest.raises(MirError, match=r"t\.mir:2:1: RUN line: llc takes one start and one stop"):
        read_run_lines("\n# RUN: llc -stop-before=a -stop-after=b", "t.mir")
