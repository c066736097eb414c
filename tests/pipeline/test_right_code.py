"""llc compiles these rightly, in ways that are easy to take for a fault."""

import pytest

from fuzz.compare import Builds
from fuzz.compare.pipeline import compare_pipelines
from oracle.llvm import open_llvm
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

CASES = {
    "lds-offsets-with-their-top-bits-set": """
define i32 @f(ptr addrspace(3) %p, i32 %x) {
  %far = getelementptr i8, ptr addrspace(3) %p, i32 40000
  store i32 %x, ptr addrspace(3) %far
  %pair = getelementptr i32, ptr addrspace(3) %p, i32 200
  store <2 x i32> <i32 1, i32 2>, ptr addrspace(3) %pair, align 4
  %other = getelementptr i8, ptr addrspace(3) %p, i32 50000
  %loaded = load i32, ptr addrspace(3) %other
  ret i32 %loaded
}""",
    "alloca-for-assembly": """
define void @f() {
  %slot = alloca [40 x i8], addrspace(5)
  call void asm sideeffect "; use $0", "v"(ptr addrspace(5) %slot)
  ret void
}""",
    "assembly-in-strictfp": """
define float @f(float %x, float %y) strictfp {
  call void asm sideeffect "; nothing", ""() strictfp
  %sum = call float @llvm.experimental.constrained.fadd.f32(float %x, float %y, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  ret float %sum
}""",
    "volatile-atomic": """
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
  %old = atomicrmw volatile add ptr addrspace(1) %p, i32 5 syncscope("agent") seq_cst
  ret void
}""",
    "removed-intrinsic": """
declare i32 @llvm.amdgcn.global.atomic.csub.p1(ptr addrspace(1), i32)
define i32 @f(ptr addrspace(1) %p, i32 %x) {
  %old = call i32 @llvm.amdgcn.global.atomic.csub.p1(ptr addrspace(1) %p, i32 %x)
  ret i32 %old
}""",
    "select-of-allocas": """
define i32 @f(i32 %x, i32 %y) {
entry:
  %slots = alloca [2 x i32], addrspace(5)
  %second = getelementptr i32, ptr addrspace(5) %slots, i32 1
  %odd = trunc i32 %x to i1
  br i1 %odd, label %then, label %exit
then:
  store i32 %x, ptr addrspace(5) %slots
  store i32 %y, ptr addrspace(5) %second
  %first = load i32, ptr addrspace(5) %slots
  %less = icmp ult i32 %first, %y
  %at = select i1 %less, ptr addrspace(5) %slots, ptr addrspace(5) %second
  %least = load i32, ptr addrspace(5) %at
  ret i32 %least
exit:
  ret i32 0
}""",
    "waterfall-loop": """
define float @f(<4 x i32> %buffer, i32 %at) {
  %x = call float @llvm.amdgcn.struct.buffer.load.format.f32(<4 x i32> %buffer, i32 %at, i32 0, i32 0, i32 0)
  ret float %x
}""",
    "waterfall-atomic": """
define i32 @f(<4 x i32> %buffer, i32 %x, i32 %offset) {
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.swap.i32(i32 %x, <4 x i32> %buffer, i32 0, i32 %offset, i32 0)
  ret i32 %old
}""",
    "waterfall-atomic-on-one-address": """
define i32 @f(<4 x i32> inreg %buffer, i32 %x, i32 %lane) {
  %one = and i32 %lane, 4
  %other = xor i32 %one, 4
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.swap.i32(i32 %x, <4 x i32> %buffer, i32 %one, i32 %other, i32 0)
  ret i32 %old
}""",
    "waterfall-sample": """
define float @f(<8 x i32> %image, <4 x i32> inreg %sampler, float %s) {
  %x = call float @llvm.amdgcn.image.sample.1d.f32.f32(i32 1, float %s, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  ret float %x
}""",
    "divergent-selector": """
define i32 @f(i32 %x, i32 %low, i32 %high) {
  %y = call i32 @llvm.amdgcn.permlanex16.i32(i32 %x, i32 %x, i32 %low, i32 %high, i1 0, i1 0)
  ret i32 %y
}""",
    "lane-that-has-left-the-loop": """
define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%more, %loop]
  %own = mul i32 %i, %n
  %other = call i32 @llvm.amdgcn.readlane.i32(i32 %own, i32 3)
  %more = add i32 %sum, %other
  %next = add i32 %i, 1
  %turns = and i32 %n, 3
  %again = icmp ult i32 %i, %turns
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %more
}""",
    "address-of-a-frame-object": """
define void @f(ptr addrspace(1) %out, i32 %x) {
  %slot = alloca [4 x i32], addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %slot
  store ptr addrspace(5) %slot, ptr addrspace(1) %out
  ret void
}""",
    "chain-call": """
declare amdgpu_cs_chain void @next(i32 inreg, i32)
define amdgpu_cs_chain void @f(i32 inreg %s, i32 %v) {
  %w = add i32 %v, %s
  call void (ptr, i32, i32, i32, i32, ...) @llvm.amdgcn.cs.chain(ptr @next, i32 -1, i32 inreg %s, i32 %w, i32 0)
  unreachable
}""",
}
BRANCH = """
define i32 @f(i32 %x, ptr addrspace(1) %out) {
entry:
  %c = icmp eq i32 %x, 3
  br i1 %c, label %then, label %exit
then:
  store i32 1, ptr addrspace(1) %out
  br label %exit
exit:
  ret i32 %x
}"""


def signature(llc, text, options):
    with open_llvm(llc) as llvm:
        (checked,) = compare_pipelines(text, options, Builds(llvm), thorough=False)
    return checked.comparison.signature("llvm")


@pytest.mark.parametrize("name", CASES)
def test_no_alarm(name, llc22):
    target = Target("gfx1030", triple="amdgcn-amd-amdpal")
    assert signature(llc22, CASES[name], RunOptions(target)) == ("ok", "", "")


@pytest.mark.parametrize("selector", [(), ("-global-isel",)])
def test_whole_wave_spills_may_go_to_agprs_that_the_caller_does_not_keep(selector, llc22):
    options = RunOptions(Target("gfx90a"), opt_level=0, extra=selector)
    assert signature(llc22, BRANCH, options) == ("ok", "", "")


def test_the_upper_half_of_an_aligned_pair_is_no_operand(llc22):
    text = """
define void @f(i32 %count, i32 %resource) {
  call void @llvm.amdgcn.ds.gws.barrier(i32 %count, i32 %resource)
  ret void
}"""
    assert signature(llc22, text, RunOptions(Target("gfx90a"))) == ("ok", "", "")


def test_a_quad_with_several_images_has_no_derivatives(llc22):
    text = """
define float @f(<8 x i32> %image, <4 x i32> inreg %sampler, float %s, float %t) {
  %x = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %s, float %t, <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)
  ret float %x
}"""
    assert signature(llc22, text, RunOptions(Target("gfx900"), opt_level=0)) == ("ok", "", "")


def test_buffer_instructions_may_serve_global_memory_on_any_gpu(llc22):
    text = """
define amdgpu_kernel void @f(ptr addrspace(1) %p, i32 %x) {
  store volatile i32 %x, ptr addrspace(1) %p
  ret void
}"""
    target = Target("gfx1030", features="-flat-for-global", triple="amdgcn--")
    assert signature(llc22, text, RunOptions(target)) == ("ok", "", "")


def test_a_rounding_mode_that_is_left_for_the_caller_is_wrong(llc22):
    text = """
define half @f(float %x) {
  %y = call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.upward")
  ret half %y
}"""
    verdict, _, guilty = signature(llc22, text, RunOptions(Target("gfx1030")))
    assert (verdict, guilty) == ("miscompile", "si-mode-register")


@pytest.mark.parametrize("release", [16, 19, 22])
def test_releases_differ_in_where_an_inreg_argument_goes(release, llc):
    text = "define i32 @f(i32 inreg %k) {\n  ret i32 %k\n}"
    assert signature(llc(release), text, RunOptions(Target("gfx900"))) == ("ok", "", "")
