"""`--baseline`: only what a build broke fails. benchmarks/gate.py does this at full size."""

import json
from dataclasses import replace

import pytest

from benchmarks.gate import FAULTS, LCF, OEM, WQM, asserting, unable_to_read, with_fault
from fuzz.campaign.plan import Plan
from fuzz.campaign.sources import mir_cases
from fuzz.compare import BASELINE, LLVM, Change, Comparison, compare
from fuzz.compare.case import read_case_file
from fuzz.known import CORPUS
from oracle.llvm import open_llvm
from oracle.verdict import Judgement, Verdict

OLD_BUG = CORPUS / "wqm-kill-f32-scc.mir"


@pytest.fixture
def check(pylower, tmp_path):
    """The exit status and the results."""

    def run(file, llvm, baseline, *more):
        done = pylower(
            "check", file, "--llvm", llvm, "--baseline", baseline, "--json", *more, cwd=tmp_path
        )
        return done.returncode, json.loads(done.stdout)["results"]

    return run


@pytest.fixture
def fuzz(pylower, tmp_path):
    def run(llvm, baseline, *more):
        builds = "--llvm", llvm, "--baseline", baseline
        done = pylower(
            "fuzz", *builds, "--seed=1", "--jobs=1", "--json", "--out", tmp_path / "out", *more
        )
        return done.returncode, json.loads(done.stdout)

    return run


def test_check_fails_on_a_regression_only(check, true_kill, patched, llc22):
    runs = [(true_kill, patched, llc22), (OLD_BUG, patched, llc22), (true_kill, llc22, patched)]
    seen = [
        (status, r["llvm"], r["baseline"], r["change"])
        for status, (r,) in (check(*run) for run in runs)
    ]
    assert seen == [
        (1, "miscompile", "ok", "regression"),
        (0, "miscompile", "miscompile", "shared"),
        (0, "ok", "miscompile", "fixed"),
    ]


def test_a_new_assertion_fails_where_the_baseline_is_wrong_too(check, llc22, tmp_path):
    status, (result,) = check(OLD_BUG, asserting(tmp_path / "llc", llc22, WQM, "SI_KILL"), llc22)
    assert (status, result["llvm"], result["baseline"]) == (1, "crash", "miscompile")
    assert "--baseline" in result["replay"]


def test_a_case_that_only_one_build_reads_does_not_pass(check, llc22, tmp_path):
    blind = unable_to_read(tmp_path / "llc", llc22, WQM)
    for builds in (llc22, blind), (blind, llc22):
        status, (result,) = check(OLD_BUG, *builds)
        assert (status, result["change"]) == (3, "unconfirmed")


def test_ir_is_held_against_the_baselines_own_pipeline(check, llc22, tmp_path):
    status, results = check(OLD_BUG.with_suffix(".ll"), "embedded", llc22)
    assert (status, [r["change"] for r in results]) == (0, [None, None, "shared", None, "shared"])
    assert not (tmp_path / "pylower-findings").exists()

    broken = tmp_path / "llc"
    log = "sed s/S_AND_B64_term/S_ANDN2_B64_term/ >&2"
    broken.write_text(f'#!/bin/sh\n{{ {llc22} "$@" 2>&1 >&3 | {log}; }} 3>&1\n')
    broken.chmod(0o755)
    (tmp_path / "k.ll").write_text(
        "define amdgpu_ps float @f(float %a, i32 %n) {\n"
        "  %k = icmp ult i32 %n, 9\n  call void @llvm.amdgcn.kill(i1 %k)\n  ret float %a\n}\n"
    )
    status, (result,) = check("k.ll", broken, llc22, "--mcpu=gfx900", "--pass", WQM)
    assert (status, result["change"]) == (1, "regression")


CRASH = Judgement(Verdict.CRASH, "Segmentation fault in 'SI Whole Quad Mode'")
ASSERTION = Judgement(Verdict.CRASH, "Assertion `x' failed.")
MISCOMPILE = Judgement(Verdict.MISCOMPILE)


@pytest.mark.parametrize(
    ("bugs", "before", "now", "change"),
    [
        ("wqm-debug-instrs-crash wqm-kill-f32-scc", CRASH, MISCOMPILE, Change.SHARED),
        ("wqm-debug-instrs-crash", CRASH, MISCOMPILE, Change.REGRESSION),
        ("oem-exec-self-copy", MISCOMPILE, CRASH, Change.SHARED),
        ("oem-exec-self-copy", MISCOMPILE, ASSERTION, Change.REGRESSION),
        ("oem-exec-self-copy", Judgement(Verdict.OK), MISCOMPILE, Change.REGRESSION),
        ("wqm-kill-f32-scc", MISCOMPILE, CRASH, Change.REGRESSION),
        ("", ASSERTION, replace(ASSERTION, detail="Assertion `y' failed."), Change.REGRESSION),
    ],
)
def test_two_failures_differ_unless_a_known_bug_accounts_for_the_new_one(bugs, before, now, change):
    (case,) = read_case_file(OLD_BUG)
    assert (
        Comparison(case, {LLVM: now, BASELINE: before}, {}, frozenset(bugs.split())).change
        is change
    )


def test_shared_failures_are_counted_and_not_saved(fuzz, sound, llc22, tmp_path):
    status, record = fuzz(sound, llc22, "--pass", WQM, "--cases=30")
    assert (status, record["findings"], record["llvm"]) == (0, [], record["baseline"])
    assert record["changes"]["shared"] == 30 - record["llvm"]["ok"] > 0
    assert not (tmp_path / "out" / "cases").exists()


def test_a_regression_is_reduced_to_a_case_that_the_baseline_passes(fuzz, pylower, llc22, tmp_path):
    broken = with_fault(tmp_path / "llc", llc22, FAULTS["a fused ANDN2 loses its negation"])
    status, record = fuzz(broken, llc22, "--pass", OEM, "--cases=5")
    finding, *_ = record["findings"]
    assert (status, finding["change"], finding["reduced"], finding["known"]) == (
        1,
        "regression",
        True,
        [],
    )
    reduced = tmp_path / "out" / finding["file"]
    assert [pylower("check", reduced, "--llvm", llc).returncode for llc in (broken, llc22)] == [
        1,
        0,
    ]
    assert "S_ANDN2_SAVEEXEC" in reduced.with_name("test.mir").read_text()
    assert "The baseline" in reduced.with_name("issue.md").read_text()
    assert pylower("report", tmp_path / "out").returncode == 0


def test_what_the_build_fixed_is_listed(fuzz, llc22, tmp_path):
    broken = with_fault(tmp_path / "llc", llc22, FAULTS["a fused ANDN2 loses its negation"])
    status, record = fuzz(llc22, broken, "--pass", OEM, "--cases=5")
    assert status == 0
    assert sum(record["fixed"].values()) == record["changes"]["fixed"] > 0


def test_a_build_that_cannot_read_one_passs_input_does_not_pass(fuzz, llc22, tmp_path):
    status, record = fuzz(unable_to_read(tmp_path / "llc", llc22, LCF), llc22, "--cases=8")
    assert status == 3
    assert [LCF in gap for gap in record["gaps"]] == [True]


@pytest.mark.parametrize("name", FAULTS)
def test_a_seeded_fault_is_a_regression(name, llc22, tmp_path):
    passes = (FAULTS[name].pass_name,)
    with (
        open_llvm(str(with_fault(tmp_path / "llc", llc22, FAULTS[name]))) as llvm,
        open_llvm(llc22) as old,
    ):
        batches = (mir_cases(unit.batch, 22) for unit in Plan((passes,), 1, cases=2000).units())
        results = (
            compare([c.function for c in b], passes, llvm, old, thorough=False) for b in batches
        )
        assert any(each.change is Change.REGRESSION for batch in results for each in batch)
