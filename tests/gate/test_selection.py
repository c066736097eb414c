"""A failure during selection is LLVM's unless the GPU may lack what the IR asks for."""

import pytest

from fuzz.campaign.tally import Tally
from fuzz.compare import LLVM, Builds, Change
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir
from oracle.llvm import open_llvm
from oracle.llvm.failures import Failure
from oracle.llvm.support import lacks_a_pattern
from oracle.verdict import Verdict
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

NO_PATTERN = """
define i16 @f(i16 %a) minsize {
  %quotient = udiv i16 %a, 7
  %remainder = urem i16 %a, 7
  %both = xor i16 %quotient, %remainder
  ret i16 %both
}
"""
ILL_TYPED_COPY = """
define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %bytes = load <8 x i8>, ptr addrspace(1) %in, align 8
  %word = bitcast <8 x i8> %bytes to i64
  store i64 %word, ptr addrspace(1) %out
  ret void
}
"""
BROKEN_BY_A_PASS = """
define <4 x i16> @f(<2 x i32> %x) {
  %c = icmp eq <2 x i32> %x, zeroinitializer
  %s = select <2 x i1> %c, <2 x i32> <i32 1, i32 2>, <2 x i32> <i32 300000, i32 400000>
  %b = bitcast <2 x i32> %s to <4 x i16>
  %r = add <4 x i16> %b, <i16 1, i16 2, i16 3, i16 4>
  ret <4 x i16> %r
}
"""


@pytest.mark.parametrize(
    ("ir", "extra", "verdict"),
    [(NO_PATTERN, (), "crash"), (ILL_TYPED_COPY, ("-global-isel",), "verifier")],
    ids=["SelectionDAG", "GlobalISel"],
)
def test_a_gate_counts_such_a_bug_as_shared_and_not_as_unjudged(ir, extra, verdict, llc22):
    with open_llvm(llc22) as llvm:
        source = read_ir(ir, llvm, RunOptions(Target("gfx1100", "-real-true16"), (), 2, extra))
        results = [*check_ir(source, Builds(llvm, llvm), ["pipeline"], thorough=False)]
    first, tally = results[0].comparison, Tally()
    tally.count([(llc22, each.comparison) for each in results])
    assert (first.llvm.verdict, first.change) == (verdict, Change.SHARED)
    assert tally.total.unjudged(LLVM) == 0


@pytest.mark.parametrize(
    ("node", "target", "expected"),
    [
        ("t7: i16,i16 = udivrem t2, Constant:i16<7>", Target("gfx900", "-xnack"), True),
        ("v2f16 = fneg", Target("gfx1100"), True),
        ("intrinsic %llvm.amdgcn.ds.gws.init", Target("gfx1200"), False),
        ("f32 = AMDGPUISD::FMUL_LEGACY", Target("gfx1100"), False),
        ("i32,ch = AtomicLoadAdd<(load store (s32), addrspace 4)>", Target("gfx900"), False),
        ("f128 = fadd", Target("gfx900"), False),
        ("i16 = add", Target("gfx700", "+16-bit-insts"), False),
        ("f64 = fadd", Target("gfx900", "-fp64"), False),
    ],
)
def test_only_plain_arithmetic_on_a_whole_gpu_must_be_selected(node, target, expected):
    assert lacks_a_pattern(Failure(Verdict.CRASH, f"Cannot select: {node}"), target) is expected


def test_the_pass_that_breaks_the_ir_is_blamed(llc22):
    with open_llvm(llc22) as llvm:
        source = read_ir(BROKEN_BY_A_PASS, llvm, RunOptions(Target("gfx1030")))
        (checked,) = check_ir(source, Builds(llvm), ["pipeline"], thorough=False)
    final = checked.comparison.final
    assert (final.judgement.verdict, final.guilty) == ("crash", "amdgpu-codegenprepare")


def test_a_dpp_control_of_another_generation_is_invalid_input(llc22):
    text = """
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
define i32 @f(i32 %x) {
  %shifted = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 304, i32 15, i32 15, i1 true)
  ret i32 %shifted
}"""
    with open_llvm(llc22) as llvm:
        source = read_ir(text, llvm, RunOptions(Target("gfx1100")))
        (checked,) = check_ir(source, Builds(llvm), ["pipeline"], thorough=False)
    assert checked.comparison.llvm.verdict == "invalid-input"
