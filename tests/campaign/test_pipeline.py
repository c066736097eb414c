"""Campaigns on the whole pipeline."""

import json
import shutil
from pathlib import Path

from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.plan import Oracle, Plan
from fuzz.compare import LLVM, Builds
from fuzz.compare.final import PIPELINE
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import compare_pipelines
from fuzz.triage.findings.failing import Origin, failing_from_ir
from fuzz.triage.findings.finding import load_index
from fuzz.triage.findings.store import FindingStore
from fuzz.triage.reduce.ir import reduce_ir
from oracle.llvm import open_llvm
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES

NARROW = Path(__file__).parents[1] / "pipeline" / "bugs" / "ll-sdiv-narrow.ll"
GUILTY = "amdgpu-codegenprepare"
OPTIONS = RunOptions(Target("gfx900"))
# The quotient is as wrong without the `or` that keeps its divisor from zero.
GUARDED = """
define void @f(ptr addrspace(1) inreg %out, i32 %x, i32 %n) {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %all = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %lane)
  %row = shl i32 %all, 2
  %p = getelementptr i8, ptr addrspace(1) %out, i32 %row
  %a = ashr i32 %x, 31
  %b0 = ashr i32 %n, 30
  %b = or i32 %b0, 1
  %a4 = shl i32 %a, 3
  %v = sdiv i32 %a4, %b
  store i32 %v, ptr addrspace(1) %p
  ret void
}
"""


def test_a_finding_names_the_guilty_pass_unless_the_baseline_shares_it(pylower, llc22, tmp_path):
    (tmp_path / "corpus").mkdir()
    shutil.copy(NARROW, tmp_path / "corpus")
    options = "--pass=pipeline", "--corpus=corpus", "--cases=5", "--seed=2", "--jobs=1", "--json"
    done = pylower("fuzz", *options, "--llvm", llc22, "--no-reduce", "--out=a", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, [run["pass"] for run in result["runs"]]) == (1, [PIPELINE])
    assert [(f["pass"], f["count"]) for f in result["findings"]] == [
        (GUILTY, result["llvm"]["miscompile"])
    ]
    done = pylower("fuzz", *options, "--llvm", llc22, "--baseline", llc22, "--out=b", cwd=tmp_path)
    shared = json.loads(done.stdout)["changes"]["shared"]
    assert (done.returncode, shared) == (0, result["llvm"]["miscompile"])


def test_a_campaign_that_began_without_the_pipeline_goes_on_without(pylower, llc22, tmp_path):
    with open_llvm(llc22) as llvm:
        plan = Plan(tuple((name,) for name in PASSES), 1, (Oracle.of(llvm),), 5, reduce=False)
    Folder(tmp_path).write([Progress(plan)])
    options = "--llvm", llc22, "--cases=5", "--jobs=1", "--no-reduce", "--json", "--out", tmp_path
    result = json.loads(pylower("fuzz", *options).stdout)
    assert (result["cases"], {run["pass"] for run in result["runs"]}) == (5, set(PASSES))


def test_reduced_ir_has_no_undefined_behaviour_and_no_race(llc22):
    with open_llvm(llc22) as llvm:
        reduced = reduce_ir(read_ir(GUARDED, llvm, OPTIONS), "f", PIPELINE, LLVM, Builds(llvm))
    final = reduced.checked.comparison.final
    assert (final.guilty, final.is_well_defined) == (GUILTY, True)
    assert ("or i32" in reduced.ir, "%row = shl" in reduced.ir) == (True, True)


def test_a_frequent_bug_is_reduced_ever_more_rarely(llc22, tmp_path):
    with open_llvm(llc22) as llvm:
        builds = Builds(llvm)
        (checked,) = compare_pipelines(GUARDED, OPTIONS, builds, thorough=False)
        failures = failing_from_ir(checked, builds, Origin(1, source=GUARDED))
        FindingStore(tmp_path, [builds]).add(0, failures * 3)
    index = load_index(tmp_path)
    (finding,) = index.sorted()
    assert (finding.count, index.audits[finding.id]) == (3, (2, 3))
