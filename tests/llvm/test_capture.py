import shutil

import pytest

from oracle.llvm import local, open_llvm
from oracle.llvm.capture import CHUNK_FUNCTIONS, capture
from pylower.ir.parser import parse_module
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

OPTIONS = RunOptions(Target("gfx1200"))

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


def captured(llvm, text, names=None, options=OPTIONS):
    module = parse_module(text)
    return {c.name: c for c in capture(llvm, module, names or module.definitions(), options)}


def around(found, pass_name):
    place = [stage.name for stage in found.function.stages].index(pass_name)
    return [stage.text for stage in found.function.stages[place - 1 : place + 1]]


def test_functions_that_abort_llvm_are_set_apart(llvm):
    found = captured(llvm, TROUBLE + BRANCH)
    assert "Cannot select" in found["unselectable"].failure.message
    assert found["unselectable"].failure.verdict == "invalid-input"
    assert "no libcall" in found["libcall"].failure.message
    assert [name for name in found if found[name].dropped] == ["foreign"]
    assert [name for name in found if found[name].is_complete] == ["caller", "branch"]
    assert ["SI_IF" in text for text in around(found["branch"], "si-lower-control-flow")] == [1, 0]


@pytest.mark.parametrize("spec", ["llc-14", "llc-16", "llc-22", "embedded", "docker:22"])
@pytest.mark.parametrize(("level", "extra"), [(0, ()), (2, ("-global-isel",))])
def test_every_back_end_gives_the_stages_and_the_ir(spec, level, extra, request, missing_tool):
    if spec.startswith("docker"):
        request.getfixturevalue("docker22")
    elif spec != "embedded" and not shutil.which(spec):
        missing_tool(f"{spec} is not on PATH")
    with open_llvm(spec) as llvm:
        found = captured(llvm, BRANCH, options=RunOptions(Target("gfx900"), (), level, extra))
        function = found["branch"].function
        in_ir = found["branch"].compilation.ir_stages("branch")
    names = [stage.name for stage in function.stages]
    assert names[0] == ("irtranslator" if extra else "amdgpu-isel")
    assert ("regallocfast" if level == 0 else "greedy") in names
    assert "NoVRegs" in function.stages[-1].properties
    assert "llvm.amdgcn.if.i64" in {each.callee_name for each in function.header.instructions()}
    assert next(s.name for s in in_ir if "amdgcn.if" in s.text) == "si-annotate-control-flow"


def test_a_callee_is_in_its_callers_log_though_it_lies_in_another_chunk(llvm):
    filler = "".join(f"define void @f{n}() {{ ret void }}\n" for n in range(CHUNK_FUNCTIONS))
    text = f"define internal void @c() {{ ret void }}\n{filler}define void @g() {{ call void @c() ret void }}"
    assert captured(llvm, text, ["c"])["c"].is_complete
    assert set(captured(llvm, text, ["g"])["g"].compilation.functions) == {"c", "g"}


def test_a_log_past_the_limit_ends_llc(llc, monkeypatch):
    monkeypatch.setattr(local, "MOST_OUTPUT_BYTES", 20_000)
    failure = captured(llc, BRANCH)["branch"].failure
    assert (failure.verdict, "past the limit" in failure.message) == ("inconclusive", True)


def test_a_librarys_functions_are_compiled_though_nothing_calls_them(llc22):
    text = "define linkonce_odr hidden i32 @f(i32 %x) alwaysinline {\n  ret i32 %x\n}\n"
    with open_llvm(llc22) as llvm:
        (found,) = capture(llvm, parse_module(text), ["f"], RunOptions(Target("gfx900")))
    assert found.is_complete
