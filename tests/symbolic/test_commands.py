"""`--prove`, and a solver's wave on its way through the commands."""

import json
import subprocess
import sys
from pathlib import Path

from fuzz.compare import compare_case
from fuzz.compare.case import read_case_file
from oracle.llvm import open_llvm

PAIRS = Path(__file__).parents[1] / "simulator" / "pairs"
GUARDED = Path(__file__).parents[1] / "coverage" / "guarded.ll"


def files(name):
    return [PAIRS / f"{name}.{side}.mir" for side in ("before", "after")]


def test_equiv_says_what_it_proved(pylower):
    def proof(name, *options):
        done = pylower("equiv", *files(name), "--json", *options)
        return json.loads(done.stdout)["results"][0].get("proof", "absent")

    assert proof("fma-is-fmac") == "absent"
    assert proof("fma-is-fmac", "--prove") == "full"
    assert proof("magic-product", "--prove") is None
    assert "proved for every wave" in pylower("equiv", *files("fma-is-fmac"), "--prove").stdout


def test_a_solvers_wave_is_kept_with_the_reduced_case(pylower, llc22, tmp_path):
    options = "--llvm", llc22
    done = pylower("check", GUARDED, *options, "--pass=si-wqm", "--prove", "--json", cwd=tmp_path)
    (result,) = json.loads(done.stdout)["results"]
    assert (done.returncode, result["proof"], result["replay"][-8:]) == (1, None, " --prove")
    assert "a solver chose this wave" in result["counterexamples"][0]["text"]

    (case,) = read_case_file(tmp_path / result["finding"])
    with open_llvm(llc22) as llvm:
        case = compare_case(case, llvm).case
    saved = tmp_path / "saved.mir"
    saved.write_text(case.text())
    assert read_case_file(saved)[0].waves == case.waves
    assert "bb.1:" in pylower("run", saved, "--wave", case.waves[0].seed).stdout
    assert pylower("reduce", saved, *options, "-o", tmp_path / "small.mir").returncode == 0
    assert pylower("check", tmp_path / "small.mir", *options).returncode == 1

    saved.write_text(case.text().replace('"seed":', '"seed":-'))
    done = pylower("check", saved, *options)
    assert (done.returncode, "saved.mir:2:1: this WAVE line" in done.stderr) == (2, True)


def test_a_campaign_counts_its_proofs(pylower, llc22, tmp_path):
    options = "--pass=si-lower-control-flow", "--cases=10", "--seed=1", "--jobs=1", "--no-reduce"
    done = pylower("fuzz", *options, "--prove", "--llvm", llc22, "--json", cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert summary["proofs"]["pylower"] == {"full": 10}
    assert summary["proofs"]["llvm"] == {"full": summary["llvm"]["ok"]}


def test_a_campaigns_judge_does_not_load_the_solver():
    program = f"""
import sys
import fuzz.cli
from oracle.judge import Reference
from pylower.mir.parser import read_module
before, after = (read_module(path).functions[0] for path in {[*map(str, files("magic-product"))]})
for thorough in (False, True):
    Reference(before, thorough=thorough).judge(after)
    print("bitwuzla" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "True"], done.stderr
