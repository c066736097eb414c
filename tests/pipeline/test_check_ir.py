import json
from pathlib import Path

import pytest

from fuzz.compare import Builds, pipeline
from fuzz.compare.ir_source import IrError, read_ir
from fuzz.compare.pipeline import Dropped
from fuzz.known import CORPUS
from oracle.llvm import open_llvm
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES

KILL_BUG = CORPUS / "wqm-kill-f32-scc.ll"

LOOP = """
define void @loop(i32 %n, ptr addrspace(1) %p) {
entry:
  %limit = and i32 %n, 3
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %head ]
  %odd = phi i1 [ false, %entry ], [ %flip, %head ]
  %hit = icmp eq i32 %i, %n
  %flip = xor i1 %odd, %hit
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %limit
  br i1 %more, label %head, label %exit
exit:
  br i1 %odd, label %then, label %end
then:
  store i32 %n, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
"""
TROUBLE = """
declare void @llvm.amdgcn.ds.gws.init(i32, i32)
define void @unselectable() { call void @llvm.amdgcn.ds.gws.init(i32 0, i32 0) ret void }
define void @foreign() "target-features"="+s-memtime-inst" { ret void }
define void @0() { ret void }
"""


@pytest.fixture(scope="module", params=["llc", "embedded"])
def llvm(request):
    spec = request.getfixturevalue("llc22") if request.param == "llc" else "embedded"
    with open_llvm(spec) as llvm:
        yield llvm


def check_ir(ir, llvm, target=None, opt_level=2, passes=PASSES):
    source = read_ir(ir, llvm, RunOptions(target, (), opt_level))
    return [*pipeline.check_ir(source, Builds(llvm), passes)]


def verdicts(results):
    return [(r.pass_name, r.comparison.llvm.verdict, r.comparison.pylower.verdict) for r in results]


def test_a_sound_function_is_ok_at_every_pass(llvm):
    results = list(check_ir(LOOP, llvm, Target("gfx1100")))
    assert verdicts(results) == [(name, "ok", "ok") for name in PASSES]
    assert [r.comparison.changed for r in results] == [True, True, False, True]


def test_at_o0_there_is_no_exec_mask_optimisation(llvm):
    results = check_ir(LOOP, llvm, Target("gfx900"), opt_level=0, passes=[*PASSES][:3])
    assert verdicts(results) == [(name, "ok", "ok") for name in list(PASSES)[:3]]


def test_mattr_adds_to_a_functions_own_features(llvm):
    text = LOOP.replace("%p) {", '%p) "target-features"="+dpp" {')
    (result,) = check_ir(text, llvm, Target("gfx1100", "+wavefrontsize64"), passes=["si-wqm"])
    assert "S_OR_B64 $exec" in result.comparison.outputs["llvm"]


def test_the_rest_of_a_module_is_judged_when_llvm_aborts(llvm):
    results = list(check_ir(TROUBLE + LOOP, llvm, Target("gfx1200"), passes=["si-wqm"]))
    assert results.pop() == Dropped("foreign")
    assert [r.comparison.llvm.verdict for r in results] == ["invalid-input", "ok", "ok"]
    assert "Instruction Selection" in results[0].comparison.llvm.detail


def test_an_earlier_verifier_failure_is_not_blamed_on_a_pass(llvm):
    wave_shift = """
    declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
    define i32 @f(i32 %x) {
      %y = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 304, i32 15, i32 15, i1 false)
      ret i32 %y
    }"""
    first, *later = check_ir(wave_shift, llvm, Target("gfx1100"))
    assert (first.comparison.llvm.verdict, first.comparison.pylower.verdict) == ("ok", "ok")
    assert [r.comparison.llvm.verdict for r in later] == ["invalid-input"] * 3
    assert "after 'Instruction Selection': Invalid dpp_ctrl" in later[0].comparison.llvm.detail


def test_bitcode_gives_its_triple_and_cpu(llvm, tmp_path):
    from llvmlite import binding

    text = 'target triple = "amdgcn--amdpal"' + LOOP.replace(
        "%p) {", '%p) "target-cpu"="gfx1030" {'
    )
    (tmp_path / "k.bc").write_bytes(binding.parse_assembly(text).as_bitcode())
    (result,) = check_ir(tmp_path / "k.bc", llvm, passes=["si-lower-control-flow"])
    target = result.comparison.function.target
    assert (target.cpu, target.triple.endswith("amdpal")) == ("gfx1030", True)
    assert result.comparison.llvm.verdict == "ok"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"define void @f() {\n  ret void\n  bogus\n}", r"k\.ll:3:3: expected instruction"),
        (b"define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a }", "Only PHI nodes"),
        (b'target triple = "x86_64-linux"', "is for 'x86_64-linux'.*--mtriple"),
        (b"BC\xc0\xde and no more", r"k\.ll: .* cannot read it"),
    ],
)
def test_bad_ir_is_refused_with_its_place(llvm, tmp_path, content, message):
    (tmp_path / "k.ll").write_bytes(content)
    with pytest.raises(IrError, match=message):
        read_ir(tmp_path / "k.ll", llvm, RunOptions())


def test_the_pass_at_fault_is_blamed_and_its_finding_replays(llvm, llc22, pylower):
    run = pylower("check", KILL_BUG, "--llvm", llvm.name, "--json")
    assert run.returncode == 1, run.stderr
    rows = json.loads(run.stdout)["results"]
    assert {row["pylower"] for row in rows} <= {"ok", "invalid-input", None}
    wrong, final = [row for row in rows if row["llvm"] == "miscompile"]
    assert (wrong["function"], wrong["pass"], wrong["latent"]) == ("f", "si-wqm", False)
    assert (final["pass"], final["guilty"], final["pylower"]) == ("pipeline", "si-wqm", None)
    assert wrong["counterexamples"][0]["lane"] is not None

    replay = pylower("check", wrong["finding"], "--llvm", llc22, "--json")
    (row,) = json.loads(replay.stdout)["results"]
    assert (row["function"], row["llvm"], row["pylower"]) == ("f", "miscompile", "ok")


def test_functions_are_chosen_by_name_and_dropped_ones_are_listed(pylower, tmp_path):
    (tmp_path / "k.ll").write_text(TROUBLE + LOOP)
    options = ["check", "k.ll", "--llvm=embedded", "--mcpu=gfx1200", "--json"]
    answer = json.loads(pylower(*options, "--function=@0", "--function=foreign").stdout)
    assert [row["function"] for row in answer["results"]] == ["@0"] * 5
    assert [row["function"] for row in answer["dropped"]] == ["foreign"]

    run = pylower(*options, "--function=absent")
    assert (run.returncode, "no function is named 'absent'" in run.stderr) == (2, True)


def test_blocks_are_those_of_the_ir(check, llc, tmp_path):
    (tmp_path / "f.ll").write_text("define i32 @f(i32 %x) {\n  ret i32 %x\n}\n")
    _, report = check("f.ll", "--mcpu=gfx900", "--pass=pipeline", "--llvm", llc(22))
    (result,) = report["results"]
    assert (result["from"], result["blocks_reached"], result["blocks"]) == ("ir", 1, 1)


def test_fault_of_an_ir_pass_is_shown_with_its_arguments(pylower, llc):
    case = Path(__file__).parent / "bugs" / "ll-sdiv-narrow.ll"
    shown = pylower("check", case, "--pass=pipeline", "--llvm", llc(22), "-v").stdout
    assert "the guilty pass is amdgpu-codegenprepare" in shown
    assert "%n = 0x" in shown.partition("inputs:")[2]
