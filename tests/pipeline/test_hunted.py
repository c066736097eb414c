"""Reduced programs on which a campaign once raised a false alarm, blamed the wrong pass, or could
not judge."""

from dataclasses import replace
from pathlib import Path

import pytest

from fuzz.compare import Builds
from fuzz.compare.pipeline import compare_pipelines
from fuzz.triage.bisect import try_ir_on
from fuzz.triage.findings.failing import Origin, failing_from_ir
from oracle.llvm import open_llvm
from pylower.mir.runline import read_run_lines

RIGHT = sorted(Path(__file__).with_name("right").glob("*.ll"))
BLAMED = sorted(Path(__file__).with_name("blamed").glob("*.ll"))


@pytest.mark.parametrize("path", RIGHT, ids=lambda path: path.stem)
def test_llc_compiles_it_rightly(path, llc22):
    with open_llvm(llc22) as llvm:
        assert try_ir_on(path.read_text(), llvm) == "ok"


@pytest.mark.parametrize("path", BLAMED, ids=lambda path: path.stem)
def test_the_right_pass_is_blamed(path, llc22):
    text = path.read_text()
    with open_llvm(llc22) as llvm:
        results = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm), thorough=False)
        (checked,) = (each for each in results if each.name == "f")
    assert f"; GUILTY: {checked.comparison.final.guilty}\n" in text


def test_running_out_of_registers_is_no_failure_of_the_verifier(llc22):
    text = """; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx908 -O0 %s
define amdgpu_kernel void @f(ptr addrspace(1) %p, <32 x i32> %v) "amdgpu-num-sgpr"="48" {
  %w = xor <32 x i32> %v, splat (i32 4097)
  br label %next
next:
  store <32 x i32> %w, ptr addrspace(1) %p
  ret void
}"""
    with open_llvm(llc22) as llvm:
        (checked,) = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm))
    judgement = checked.comparison.llvm
    assert (judgement.verdict, "registers" in judgement.detail) == ("invalid-input", True)


def test_wrong_code_is_not_filed_as_the_crash_of_a_pass_that_cannot_run_alone(llc22):
    """GlobalISel gives up on it, and `-run-pass=amdgpu-isel` crashes on any input."""
    text = """; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1150 -mattr=-real-true16 %s
define amdgpu_cs void @f(ptr addrspace(1) %p, ptr addrspace(4) inreg %in) {
  %x = load i16, ptr addrspace(4) %in
  %zeros = call i16 @llvm.ctlz.i16(i16 %x, i1 false)
  %some = icmp ne i16 %x, 0
  %r = select i1 %some, i16 %zeros, i16 -1
  store i16 %r, ptr addrspace(1) %p
  ret void
}"""
    selector = "-global-isel", "-global-isel-abort=0", "-new-reg-bank-select"
    options = replace(read_run_lines(text)[0], extra=selector)
    with open_llvm(llc22) as llvm:
        (checked,) = compare_pipelines(text, options, Builds(llvm), thorough=False)
        (failing,) = failing_from_ir(checked, Builds(llvm), Origin(source=text))
    assert (failing.cause.passes, failing.cause.verdict) == (("amdgpu-isel",), "miscompile")


def test_a_hang_is_waited_for_once_and_spares_the_other_functions(llc22, monkeypatch):
    monkeypatch.setattr("oracle.llvm.protocol._IR_BASE_SECONDS", 1.5)
    text = """; RUN: llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -global-isel %s
define void @before() { ret void }
define void @hangs(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %pair = load <2 x i24>, ptr addrspace(1) %in, align 8
  store <2 x i24> %pair, ptr addrspace(1) %out, align 8
  ret void
}
define i32 @after(i32 %x) { ret i32 %x }"""
    with open_llvm(llc22) as llvm:
        limits, run = [], llvm.run
        monkeypatch.setattr(
            llvm, "run", lambda *args: limits.append((args[2], done := run(*args))) or done
        )
        results = [*compare_pipelines(text, read_run_lines(text)[0], Builds(llvm), thorough=False)]
    finals = [each.comparison.final for each in results]
    assert [each.judgement.verdict for each in finals] == ["ok", "timeout", "ok"]
    assert finals[1].guilty == "legalizer"
    assert sum(done.timed_out and seconds > 1 for seconds, done in limits) == 1


def test_a_counterexample_from_ir_gives_the_arguments_and_what_was_loaded(llc22):
    text = """; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 %s
define amdgpu_kernel void @f(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load float, ptr addrspace(1) %in
  %truth = fptoui float %x to i1
  %wide = zext i1 %truth to i32
  store i32 %wide, ptr addrspace(1) %out
  ret void
}"""
    with open_llvm(llc22) as llvm:
        (checked,) = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm))
    inputs = dict(checked.comparison.llvm.counterexample.inputs)
    assert [*inputs] == ["%in", "%out", "%x"]
    assert 1 < float(inputs["%x"].split("(")[1].split()[0]) < 2
