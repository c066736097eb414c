"""`check` on IR: the final code, the guilty pass, and each RUN line."""

import shlex
from pathlib import Path

import pytest

from fuzz.compare import Builds
from fuzz.compare.pipeline import compare_pipelines
from fuzz.known import CORPUS
from oracle.llvm import open_llvm
from pylower.mir.runline import RunOptions, read_run_lines
from pylower.mir.target import Target

BUGS = Path(__file__).with_name("bugs")
LIVE_SCC = BUGS / "ll-pep-live-scc.ll"
STORE = """
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x) {
  store i32 %x, ptr addrspace(1) %p
  ret void
}
"""


def test_the_report_names_the_guilty_pass_and_shows_what_it_did(pylower, llc22):
    done = pylower("check", LIVE_SCC, "--llvm", llc22)
    assert done.returncode == 1
    assert "the final code is wrong, and the guilty pass is si-pre-emit-peephole" in done.stdout
    removed = [line for line in done.stdout.split("\n") if line.lstrip().startswith("-")]
    assert ["S_AND_B64" in line for line in removed] == [True]
    assert done.stderr.count("outside the model") == 1
    for mark in ("saved as ", "replay: pylower check "):
        args = shlex.split(done.stdout.partition(mark)[2].partition("\n")[0])
        again = pylower("check", *args, "--llvm", llc22)
        assert (again.returncode, "llvm miscompile" in again.stdout) == (1, True)


def test_a_baseline_tells_a_regression_from_a_shared_fault(check, llc):
    options = LIVE_SCC, "--pass=pipeline", "--llvm", llc(22), "--baseline"
    for release, expected in ((14, (1, "ok", "regression")), (19, (0, "miscompile", "shared"))):
        status, answer = check(*options, llc(release))
        (row,) = answer["results"]
        assert (status, row["baseline"], row["change"]) == expected
        assert (row["guilty"], row["pylower"]) == ("si-pre-emit-peephole", None)


@pytest.mark.parametrize(("release", "guilty"), [(16, "machine-sink"), (19, "")])
def test_a_campaign_gets_a_signature(llc, release, guilty):
    text = (BUGS / "ll-sink-temporal.ll").read_text()
    with open_llvm(llc(release)) as llvm:
        (checked,) = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm), thorough=False)
    assert checked.comparison.signature("llvm") == ("miscompile" if guilty else "ok", "", guilty)


def test_any_pass_is_judged_in_its_place(check, pylower, llc):
    options = BUGS / "ll-fold-dpp.ll", "--llvm", llc(22)
    status, answer = check(*options, "--pass=si-fold-operands,machine-cse,regallocfast")
    rows = [(row["pass"], row["llvm"], row.get("latent")) for row in answer["results"]]
    assert rows == [("si-fold-operands", "miscompile", False), ("machine-cse", "ok", None)]
    assert (status, ["not run regallocfast" in gap for gap in answer["gaps"]]) == (1, [True])
    for name, message in (("machine-snik", "did you mean machine-sink"), ("slsr", "takes IR")):
        done = pylower("check", *options, "--pass", name)
        assert (done.returncode, message in done.stderr) == (2, True)


def test_a_kernels_typed_live_ins_do_not_make_it_generic(check, llc22, tmp_path):
    (tmp_path / "k.ll").write_text(STORE)
    assert check("k.ll", "--mcpu=gfx900", "--pass=machine-scheduler", "--llvm", llc22)[0] == 0


def test_a_fault_and_the_change_that_cancels_it_are_latent(check, llc22):
    _, answer = check(CORPUS / "wqm-helpers-back-in-exact.ll", "--llvm", llc22)
    rows = {row["pass"]: (row["llvm"], row.get("latent")) for row in answer["results"]}
    assert rows["si-wqm"] == rows["si-optimize-exec-masking"] == ("miscompile", True)
    assert rows["pipeline"] == ("ok", None)


def test_every_run_line_counts(check, llc22, tmp_path):
    (tmp_path / "k.ll").write_text(
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -global-isel=0 < %s | FileCheck %s\n"
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -stop-after=greedy -info-output-file=x < %s\n"
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx1100 -mattr=+wavefrontsize64 -O0 -global-isel < %s\n"
        "; RUN: llc -mtriple=r600 -mcpu=redwood < %s\n"
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -amdgpu-no-such-option < %s\n" + STORE
    )
    status, answer = check("k.ll", "--pass=pipeline", "--llvm", llc22)
    assert [(row["target"], row["options"], row["llvm"]) for row in answer["results"]] == [
        ("gfx900 wave64", [], "ok"),
        ("gfx1100 wave64", ["-O0", "-global-isel"], "ok"),
    ]
    assert (status, [gap[:7] for gap in answer["gaps"]]) == (3, ["k.ll:5:"])
    assert not (tmp_path / "x").exists()


def test_a_function_that_globalisel_cannot_select_costs_only_itself(llc22):
    text = "define i64 @odd() { %y = call i64 @llvm.amdgcn.s.memtime() ret i64 %y }" + STORE
    options = RunOptions(Target("gfx1200"), extra=("-global-isel",))
    with open_llvm(llc22) as llvm:
        results = [each.comparison for each in compare_pipelines(text, options, Builds(llvm))]
    assert [each.llvm.verdict for each in results] == ["invalid-input", "ok"]


def test_a_crash_is_put_down_to_its_pass(check, llc22):
    status, answer = check(CORPUS / "wqm-query-first-crash.ll", "--pass=pipeline", "--llvm", llc22)
    (row,) = answer["results"]
    assert (status, row["llvm"], row["guilty"]) == (1, "crash", "si-wqm")


def test_ir_of_a_later_llvm(check, pylower, llc22, tmp_path):
    triple = 'target triple = "amdgpu11.00-amd-amdhsa"'
    (tmp_path / "k.llir").write_text(triple + STORE)
    status, answer = check("k.llir", "--pass=pipeline", "--llvm", llc22)
    assert (status, answer["results"][0]["target"]) == (0, "gfx1100 wave32")
    (tmp_path / "k.llir").write_text(triple + STORE.replace("i32 %x, ptr", "float -inf, ptr"))
    done = pylower("check", "k.llir", "--llvm", llc22)
    assert (done.returncode, "k.llir:3:" in done.stderr) == (2, True)
    assert "pylower check LOG" in done.stderr
