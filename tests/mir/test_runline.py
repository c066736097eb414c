"""Reading options from RUN lines, and writing them back."""

import pytest

from pylower.mir.runline import RunOptions, read_run_options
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
