"""Passes that have no Python version, on MIR. benchmarks/bug_cases.py tries every release."""

import json
from pathlib import Path

import pytest

from fuzz.compare import compare_case
from fuzz.compare.case import read_case_file
from fuzz.triage.findings.cause import describe
from oracle.llvm import open_llvm

BUGS = Path(__file__).with_name("bugs")
CASES = [c for c in json.loads((BUGS / "cases.json").read_text()) if c["file"].endswith(".mir")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_reported_bug_is_found_on_a_bad_release_only(case, llc):
    (given,) = read_case_file(BUGS / case["file"])
    for kind, verdict in (("bad", "miscompile"), ("good", "ok")):
        for release in [n for n in case[kind] if n in (14, 16, 19, 22)][-1:]:
            with open_llvm(llc(release)) as llvm:
                comparison = compare_case(given, llvm)
            assert (comparison.passes, comparison.llvm.verdict) == ((case["pass"],), verdict)


def with_run_lines(tmp_path, name, *options):
    first, _, rest = (BUGS / name).read_text().partition("\n")
    start = first.partition(" -run-pass")[0]
    (tmp_path / "f.mir").write_text("".join(f"{start} {each} %s\n" for each in options) + rest)
    return "f.mir"


def test_lists_and_ranges_name_their_guilty_pass(check, pylower, llc22, tmp_path):
    file = with_run_lines(
        tmp_path,
        "fold-or-ones.mir",
        "-passes=machine-cse",
        "-run-pass=machine-cse,si-fold-operands,dead-mi-elimination",
        "-start-after=machine-sink -stop-before=si-shrink-instructions",
    )
    status, answer = check(file, "--llvm", llc22)
    rows = [(r["pass"][:14], r["llvm"], r["pylower"], r.get("guilty")) for r in answer["results"]]
    assert (status, rows) == (
        1,
        [
            ("machine-cse", "ok", None, None),
            ("machine-cse,si", "miscompile", None, "si-fold-operands"),
            ("machine-sink..", "miscompile", None, "si-fold-operands"),
        ],
    )
    assert "-run-pass=si-fold-operands -" in pylower("reduce", file, "--llvm", llc22).stdout


def test_a_pass_that_llc_lacks_is_refused(pylower, llc22):
    done = pylower("check", BUGS / "fold-or-ones.mir", "--pass=si-fold-operand", "--llvm", llc22)
    assert done.returncode == 2
    assert "unknown pass 'si-fold-operand' (did you mean si-fold-operands?)" in done.stderr


def test_a_pass_outside_the_model_is_not_called_right(check, llc22):
    status, answer = check(
        BUGS / "pep-and-live-scc.mir", "--pass=si-insert-waitcnts", "--llvm", llc22
    )
    assert (status, "outside the model" in answer["results"][0]["detail"]) == (3, True)


def test_a_pass_is_not_blamed_for_input_from_another_stage(check, llc22):
    status, answer = check(BUGS / "sink-temporal.mir", "--pass=greedy", "--llvm", llc22)
    assert (status, answer["results"][0]["detail"][:11]) == (3, "wrong stage")


def test_generic_mir_raises_no_alarm(check, llc22, tmp_path):
    (tmp_path / "g.mir").write_text(
        "name: f\nlegalized: true\nregBankSelected: true\nbody: |\n  bb.0:\n"
        "    %0:sgpr(s32) = COPY $sgpr0\n    %1:sgpr(s32) = G_ADD %0, %0\n"
        "    S_ENDPGM 0, implicit %1\n"
    )
    status, answer = check("g.mir", "--pass=instruction-select", "--mcpu=gfx900", "--llvm", llc22)
    assert (status, "--global-isel" in answer["results"][0]["detail"]) == (3, True)


def test_two_bugs_of_one_pass_do_not_explain_each_other(llc22):
    with open_llvm(llc22) as llvm:
        a, b = (
            describe(compare_case(read_case_file(BUGS / name)[0], llvm), "llvm")
            for name in ("fold-dpp-commute.mir", "fold-or-ones.mir")
        )
    assert "operands:VALU_dpp" in a.traits
    assert (a.explains(b), b.explains(a)) == (False, False)


def test_bisect_takes_any_pass(pylower, llc):
    done = pylower("bisect", BUGS / "cse-sdwa-sub.mir", "--llvm", llc(19), "--llvm", llc(22))
    assert done.stdout.endswith("machine-cse: wrong in 19; right in 22\n")


def test_a_corpus_is_mutated_for_the_pass_of_its_run_line(pylower, llc22, tmp_path):
    (tmp_path / "mine").mkdir()
    with_run_lines(tmp_path / "mine", "fold-or-ones.mir", "-run-pass=si-fold-operands")
    options = "--corpus=mine", "--cases=12", "--seed=1", "--jobs=1", "--no-reduce", "--json"
    done = pylower("fuzz", *options, "--pass=si-fold-operands", "--llvm", llc22, "--out=run")
    answer = json.loads(done.stdout)
    assert {finding["pass"] for finding in answer["findings"]} == {"si-fold-operands"}
    assert answer["llvm"]["miscompile"] + answer["llvm"]["ok"] >= 10


def test_a_scalar_copy_in_whole_wave_code_must_be_uniform_in_all_lanes(check, llc, tmp_path):
    """si-fix-sgpr-copies rightly keeps the inactive lanes' values, which the copy would lose."""
    (tmp_path / "f.mir").write_text("""
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $sgpr6, $vgpr4
    %0:vgpr_32 = COPY $vgpr4
    %1:sgpr_32 = COPY $sgpr6
    %2:sreg_64_xexec = IMPLICIT_DEF
    %3:vgpr_32 = V_SET_INACTIVE_B32 0, %1, 0, 7, %2, implicit $exec
    %4:sreg_32 = COPY %3
    %5:vgpr_32 = COPY %4
    %6:vgpr_32 = V_MOV_B32_dpp %0, %5, 289, 15, 15, 0, implicit $exec
    early-clobber %7:vgpr_32 = STRICT_WWM %6, implicit $exec
    $vgpr0 = COPY %7
    SI_RETURN implicit $vgpr0
""")
    target = "--mcpu=gfx1030", "--mattr=+wavefrontsize64"
    status, _ = check("f.mir", *target, "--pass=si-fix-sgpr-copies", "--llvm", llc(22))
    assert status == 0
