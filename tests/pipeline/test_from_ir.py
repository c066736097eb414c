"""The final code against the IR, and the search among the IR passes and the generic stages."""

import json
from pathlib import Path

import pytest

from fuzz.compare import Builds
from fuzz.compare.pipeline import compare_pipelines
from oracle.llvm import open_llvm
from pylower.mir.runline import read_run_lines

BUGS = Path(__file__).with_name("bugs")
CASES = [c for c in json.loads((BUGS / "cases.json").read_text()) if c["level"] != "machine"]
INSTALLED = (16, 19, 22)
KERNEL = """; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu={cpu} {options} %s
@b = internal addrspace(3) global [256 x i32] poison, align 4
@a = internal addrspace(3) global [256 x i32] poison, align 4
@table = internal addrspace(4) constant [4 x i16] [i16 3, i16 -7, i16 300, i16 9]
define internal {{ i8, half }} @halve(i32 %n, half %h) noinline {{
  %q = udiv i32 %n, 3
  %t = trunc i32 %q to i8
  %m = fmul half %h, 0.5
  %r = insertvalue {{ i8, half }} poison, i8 %t, 0
  %s = insertvalue {{ i8, half }} %r, half %m, 1
  ret {{ i8, half }} %s
}}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) %sum, i8 %i, half %h) #0 {{
  %own = alloca [4 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr inbounds i32, ptr addrspace(3) @a, i32 %id
  %other = xor i32 %id, 65
  %pb = getelementptr inbounds i32, ptr addrspace(3) @b, i32 %other
  store i32 %id, ptr addrspace(3) %pa
  call void @llvm.amdgcn.s.barrier()
  %theirs = load i32, ptr addrspace(3) %pb
  call void @llvm.memset.p5.i32(ptr addrspace(5) %own, i8 %i, i32 16, i1 false)
  %at = and i32 %theirs, 3
  %slot = getelementptr i32, ptr addrspace(5) %own, i32 %at
  store i32 %theirs, ptr addrspace(5) %slot
  %first = load i32, ptr addrspace(5) %own
  %pt = getelementptr i16, ptr addrspace(4) @table, i32 %at
  %t = load i16, ptr addrspace(4) %pt
  %w = sext i16 %t to i32
  %before = atomicrmw add ptr addrspace(1) %sum, i32 %w syncscope("agent") monotonic
  %n = add i32 %first, %before
  %r = call {{ i8, half }} @halve(i32 %n, half %h)
  %p = getelementptr {{ i8, half }}, ptr addrspace(1) %out, i32 %id
  store {{ i8, half }} %r, ptr addrspace(1) %p
  ret void
}}
attributes #0 = {{ "amdgpu-flat-work-group-size"="1,256" }}
"""


def finals(llc, text):
    with open_llvm(llc) as llvm:
        found = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm))
        return [each.comparison.final for each in found]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_public_bug_is_put_down_to_its_pass(llc, case):
    text = (BUGS / case["file"]).read_text()
    (bad,) = finals(llc(max(set(case["bad"]) & set(INSTALLED))), text)
    assert (bad.judgement.verdict, bad.reference, bad.guilty) == ("miscompile", "ir", case["pass"])
    for release in sorted(set(case["good"]) & set(INSTALLED))[-1:]:
        (good,) = finals(llc(release), text)
        assert (good.judgement.verdict, good.reference) == ("ok", "ir")


@pytest.mark.parametrize(
    ("cpu", "options"), [("gfx90a", "-O2"), ("gfx1100", "-O0"), ("gfx1201", "-global-isel")]
)
def test_lds_allocas_atomics_and_calls_join_up(llc22, cpu, options):
    found = finals(llc22, KERNEL.format(cpu=cpu, options=options))
    assert [(each.judgement.verdict, each.reference) for each in found] == [("ok", "ir")] * 2


def test_what_the_ir_cannot_run_is_judged_from_the_machine(llc22):
    text = """; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a %s
define i32 @f() {
  %r = call i32 @llvm.amdgcn.s.getreg(i32 6148)
  ret i32 %r
}"""
    (final,) = finals(llc22, text)
    assert (final.judgement.verdict, final.reference) == ("ok", "machine")
    assert final.why_not_ir == "no meaning for llvm.amdgcn.s.getreg"
