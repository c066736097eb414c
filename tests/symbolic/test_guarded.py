"""A known miscompile of si-wqm, behind conditions that seeded waves do not meet.

Each file in `guarded` is the start of a function, and computes the condition `%rare`.
"""

from pathlib import Path

import pytest

from fuzz.compare import Builds
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir
from oracle.llvm import open_llvm
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

GUARDS = sorted(Path(__file__).with_name("guarded").glob("*.ll"))
FUNCTION = """
define amdgpu_ps float @f(float %a, float %b, float %g, i32 %u, i32 %v, i32 inreg %s, i32 inreg %x, i32 inreg %y, i32 inreg %z, i32 inreg %w, i32 inreg %h, i64 inreg %m, i64 inreg %n, ptr addrspace(1) inreg %p) {{
entry:
{guard}
  br i1 %rare, label %then, label %join
then:
  %c = icmp eq i32 %s, 0
  %s1 = select i1 %c, i32 %x, i32 %y
  %f1 = bitcast i32 %s1 to float
  %sum.a = fadd float %a, %f1
  %k = fcmp ogt float %sum.a, 0.0
  call void @llvm.amdgcn.kill(i1 %k)
  %s2 = select i1 %c, i32 %z, i32 %x
  %f2 = bitcast i32 %s2 to float
  %r = fadd float %f2, %b
  br label %join
join:
  %out = phi float [ %r, %then ], [ %b, %{last} ]
  ret float %out
}}
"""


@pytest.mark.parametrize("path", GUARDS, ids=lambda path: path.stem)
def test_the_miscompile_is_shown(path, llc22):
    guard = path.read_text()
    source = FUNCTION.format(guard=guard, last="test" if "\ntest:" in guard else "entry")
    with open_llvm(llc22) as llvm:
        options = RunOptions(Target("gfx900", triple="amdgcn-amd-amdpal"))
        (checked,) = check_ir(read_ir(source, llvm, options), Builds(llvm), ["si-wqm"])
    theirs, ours = checked.comparison.llvm, checked.comparison.pylower
    assert (theirs.verdict, ours.verdict) == ("miscompile", "ok"), (theirs.detail, ours.detail)
