import pytest

from oracle.llvm import open_llvm
from oracle.llvm.capture import CHUNK_FUNCTIONS, Point, capture
from oracle.llvm.irtext import IrModule

ARGS = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1200", "-O2"]
POINTS = [Point("before", "si-lower-control-flow"), Point("after", "si-lower-control-flow")]

BRANCH = """
define void @branch(i32 %x, ptr addrspace(1) %p) {
  %c = icmp eq i32 %x, 0
  br i1 %c, label %then, label %end
then:
  store i32 1, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
"""
TROUBLE = """
declare void @llvm.amdgcn.ds.gws.init(i32, i32)
declare double @llvm.exp.f64(double)
define void @unselectable() { call void @llvm.amdgcn.ds.gws.init(i32 0, i32 0) ret void }
define void @caller() { call void @unselectable() ret void }
define double @libcall(double %x) { %y = call double @llvm.exp.f64(double %x) ret double %y }
define void @foreign() "target-features"="+s-memtime-inst" { ret void }
"""


@pytest.fixture(scope="module", params=["llc", "embedded"])
def llvm(request):
    spec = request.getfixturevalue("llc22") if request.param == "llc" else "embedded"
    with open_llvm(spec) as llvm:
        yield llvm


def captured(llvm, text, names=None):
    module = IrModule(text)
    chunks = capture(llvm, module, names or list(module.defined), POINTS, ARGS)
    return {found.name: found for chunk in chunks for found in chunk}


def test_functions_that_abort_llvm_are_set_apart(llvm):
    found = captured(llvm, TROUBLE + BRANCH)
    assert "Cannot select" in found["unselectable"].failure.message
    assert "no libcall" in found["libcall"].failure.message
    assert [name for name in found if found[name].dropped] == ["foreign"]
    assert len(found["caller"].documents) == 2
    assert ["SI_IF" in found["branch"].documents[point] for point in POINTS] == [True, False]


def test_a_local_function_is_compiled_though_its_caller_is_in_another_chunk(llvm):
    filler = "".join(f"define void @f{n}() {{ ret void }}\n" for n in range(CHUNK_FUNCTIONS))
    text = f"define internal void @0() {{ ret void }}\n{filler}define void @g() {{ call void @0() ret void }}"
    assert len(captured(llvm, text, ["__unnamed_0"])["__unnamed_0"].documents) == 2


def test_a_module_is_cut_down_to_what_a_function_needs(llc):
    module = IrModule(
        """
$c = comdat any
@text = constant [5 x i8] c"@0 {(", align 1
@unused = global i32 0
@"an alias" = weak alias { i32 } (i32), ptr @"odd {name"
define linkonce_odr { i32 } @"odd {name"(i32 %x) unnamed_addr #0 section "s" comdat($c) {
  ret { i32 } zeroinitializer ; } @unused
}
define ptr @f() {
  call { i32 } @"odd {name"(i32 0)
  call { i32 } @"an alias"(i32 0)
  ret ptr @text
}
attributes #0 = { nounwind }
"""
    )
    assert list(module.defined) == ["odd {name", "f"]
    text = module.only({"f"})
    assert (text.count("define"), text.count("declare")) == (1, 2)
    assert 'c"@0 {("' in text
    assert "@unused" not in text
    assert llc.run([*ARGS, "-o", "-"], text.encode(), 20).stderr == ""
