"""`pylower fuzz` and `pylower gen`, as a script sees them."""

import json
import shutil
import subprocess

import pytest

from pylower.mir.canonical import canonical_body
from pylower.mir.parser import parse_module, read_module
from pylower.mir.printer import print_body


def test_counts_findings_and_exit_status(undisturbed_run, undisturbed):
    assert undisturbed_run.status == 1
    assert sum(undisturbed["llvm"].values()) == sum(undisturbed["pylower"].values()) == 100
    assert undisturbed["pylower"]["ok"] >= 99
    wrong = sum(undisturbed["llvm"][v] for v in ("miscompile", "verifier", "crash", "timeout"))
    assert sum(count for _, count in undisturbed["findings"]) == len(undisturbed["saved"]) == wrong


def test_a_finding_replays_with_no_option_but_llvm(undisturbed_run, pylower, llc22):
    by_verdict = {each["verdict"]: each for each in json.loads(undisturbed_run.stdout)["findings"]}
    findings = list(by_verdict.values())
    assert "miscompile" in by_verdict
    files = [undisturbed_run.out / finding["file"] for finding in findings]
    results = json.loads(pylower("check", *files, "--llvm", llc22, "--json").stdout)["results"]
    assert [(r["pass"], r["llvm"]) for r in results] == [
        (f["pass"], f["verdict"]) for f in findings
    ]


def test_a_finished_campaign_is_only_printed(start, undisturbed_run, undisturbed):
    again = start(undisturbed_run.out, "--fail-on", "pylower")
    assert again.result() == undisturbed
    assert again.status == 0
    assert "is finished" in again.stderr


def test_gen_writes_the_cases_of_fuzz(pylower, undisturbed_run, undisturbed):
    written = pylower("gen", "--pass", "si-wqm", "--seed", "3", "--cases", "100").stdout
    cases = {fn.name: print_body(fn) for fn in parse_module(written).functions}
    assert len(cases) == 100
    for name in undisturbed["saved"]:
        (saved,) = read_module(undisturbed_run.out / name).functions
        assert canonical_body(print_body(saved), True) == canonical_body(cases[saved.name], True)


def test_llc_and_check_read_one_file_with_rotating_targets(pylower, llc22, tmp_path):
    file = tmp_path / "cases.mir"
    pylower("gen", "--pass", "si-lower-control-flow", "--seed", "1", "--cases", "12", "-o", file)
    assert {function.target.wave_size for function in read_module(file).functions} == {32, 64}
    subprocess.run(
        [llc22, "-mtriple=amdgcn-amd-amdhsa", "-run-pass=none", "-filetype=null", file], check=True
    )
    checked = json.loads(pylower("check", file, "--llvm", llc22, "--json").stdout)["results"]
    assert [result["pylower"] == "ok" or "unreached" in result for result in checked] == [True] * 12


def test_features_without_a_cpu_apply_to_every_target(pylower, tmp_path):
    file = tmp_path / "cases.mir"
    pylower(
        "gen", "--pass", "si-i1-copies", "--cases", "20", "--mattr", "+wavefrontsize64", "-o", file
    )
    targets = {function.target for function in read_module(file).functions}
    assert len(targets) > 1
    assert {target.wave_size for target in targets} == {64}


def test_several_oracles_and_a_chain(pylower, llc22, tmp_path):
    (tmp_path / "other-llc").symlink_to(llc22)
    chain = "si-lower-control-flow,si-wqm"
    done = pylower(
        *(
            "fuzz",
            "--pass",
            chain,
            "--pass",
            "si-i1-copies",
            "--seed",
            "1",
            "--cases",
            "9",
            "--jobs",
            "1",
        ),
        *(
            "--llvm",
            llc22,
            "--llvm",
            tmp_path / "other-llc",
            "--no-reduce",
            "--json",
            "--out",
            tmp_path / "out",
        ),
    )
    printed = json.loads(done.stdout)
    assert printed["cases"] == printed["pylower"]["ok"] == 9
    assert [(run["pass"], run["cases"]) for run in printed["runs"]] == [("si-i1-copies", 4)] * 2 + [
        (chain, 5)
    ] * 2


def test_a_timed_campaign_tries_every_pass_and_ends(pylower, llc22, tmp_path):
    done = pylower(
        "fuzz", "--time", "0.01", "--llvm", llc22, "--jobs", "1", "--no-reduce", cwd=tmp_path
    )
    assert done.returncode in (0, 1)
    assert done.stdout.count("pylower:  5 ok") == 4
    assert f"pipeline against {llc22}: 1 cases" in done.stdout
    assert "unfinished" not in done.stdout


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["fuzz", "--cases", "5", "--time", "5"], "not both"),
        (["fuzz", "--time", "0"], "positive"),
        (["fuzz", "--pass", "si-wqn"], "did you mean si-wqm"),
        (["fuzz", "--mcpu", "gfx9000"], "unknown CPU"),
        (["fuzz", "--shard", "1/2"], "same --seed"),
        (["gen", "--pass", "si-wqm,si-i1-copies"], "no generator"),
        (["gen", "--seed", "1"], "give --pass"),
        (["merge", ".", "--out", "all"], "holds no campaign"),
    ],
)
def test_bad_usage_leaves_nothing_behind(pylower, tmp_path, args, reason):
    done = pylower(*args, cwd=tmp_path)
    assert (done.returncode, reason in done.stderr) == (2, True), done.stderr
    assert not list(tmp_path.iterdir())


def test_a_cpu_that_the_release_lacks_stops_the_campaign(pylower, tmp_path, missing_tool):
    llc14 = shutil.which("llc-14") or missing_tool("llc-14 is not on PATH")
    done = pylower("fuzz", "--llvm", llc14, "--mcpu", "gfx1100", "--jobs", "1", "--out", tmp_path)
    assert (done.returncode, "gfx1100" in done.stderr) == (2, True), done.stderr


def test_a_malformed_scheduler_address_is_refused(pylower, llc22, tmp_path):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    done = pylower("fuzz", "--llvm", llc22, "--scheduler", "bogus://x", cwd=tmp_path)
    assert (done.returncode, "no Dask scheduler" in done.stderr) == (2, True), done.stderr
