import json
import shutil
import subprocess
import time
from collections import Counter

import pytest

from fuzz.compare import LLVM, Builds
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir
from fuzz.triage.findings.cause import Cause
from fuzz.triage.findings.failing import Origin, failing_cases
from fuzz.triage.findings.finding import Finding, Index, StoreError, load_findings
from fuzz.triage.findings.joining import merge_findings
from fuzz.triage.findings.store import FindingStore
from oracle.llvm import open_llvm
from oracle.llvm.local import LocalLlc
from oracle.verdict import Verdict
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

WAVE32 = {
    "gfx900": "gfx1030",
    "sreg_64": "sreg_32",
    "S_AND_B64": "S_AND_B32",
    "%3, $exec": "%3, $exec_lo",
}
FIXED = [
    ("i1-phi-incoming-order", 16, 15, 22),
    ("oem-cmpx-tuple-kill", 16, 15, 19),
    ("oem-cmpx-live-scc", 22, 16, 14),
    ("wqm-kill-mask-xor", 19, 14, 22),
    ("wqm-strict-in-divergent", 16, 18, 15),
]


def test_one_cause_has_one_id_across_targets_and_releases(bug, release, failures, tmp_path):
    old, new = release(16), release(22)
    store = FindingStore(tmp_path, [Builds(old), Builds(new)])
    store.add(0, failures(bug("lcf-combine-dup-operand"), new))
    assert store.add(1, failures(bug("lcf-combine-dup-operand", WAVE32), old)) == []
    (finding,) = store.findings()
    assert finding.id == "lcf-combine-dup-operand-miscompile"
    assert finding.counts == {old.version: 1, new.version: 1}
    assert len(list((tmp_path / "cases" / finding.id).iterdir())) == 2


def test_a_users_own_build_is_named_and_replayed(bug, llc22, failures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = tmp_path / "my llc"
    own.symlink_to(llc22)
    llvm = open_llvm("./my llc")
    (finding,) = FindingStore(tmp_path, [Builds(llvm)]).add(
        0, failures(bug("oem-cmpx-live-scc"), llvm)
    )
    folder = (tmp_path / finding.file).parent
    assert f"Seen with: LLVM {llvm.version}" in (folder / "issue.md").read_text()
    assert f"--llvm '{own}'" in (folder / "counterexample.txt").read_text()


def test_a_bug_without_a_workaround_has_a_stable_id(bug, filed, release, failures, tmp_path):
    other = bug("wqm-kill-mask-xor", {"U32_e64 8,": "U32_e64 5,", "name: f": "name: g", "@f": "@g"})
    (finding,) = FindingStore(tmp_path, [Builds(release(15))]).add(0, failures(other, release(15)))
    assert finding.id == filed("wqm-kill-mask-xor", 19).name
    assert finding.id != filed("wqm-strict-in-divergent", 16).name


def test_a_rare_cause_is_not_hidden_by_a_frequent_one(bug, release, failures, tmp_path):
    llvm = release(19)
    store = FindingStore(tmp_path, [Builds(llvm)])
    store.add(0, failures(bug("wqm-kill-f32-scc"), llvm) * 5)
    store.add(1, failures(bug("wqm-kill-mask-xor"), llvm))
    assert sorted(finding.count for finding in store.findings()) == [1, 5]


def test_a_mixture_stands_until_each_of_its_bugs_has_a_finding(tmp_path):
    def folder(*names):
        cause = Cause(("si-wqm",), LLVM, Verdict.CRASH, frozenset(f"departure:{n}" for n in names))
        out = tmp_path / cause.id
        for kind, name in ("findings", "reduced.mir"), ("cases", f"{''.join(names):0>12}.mir"):
            (out / kind / cause.id).mkdir(parents=True)
            (out / kind / cause.id / name).touch()
        file = f"findings/{cause.id}/reduced.mir"
        Index({cause.id: Finding(cause, file, 1, "", "22", True, Counter({"22": 1}))}).save(out)
        return out

    both, a, b = folder("a", "b"), folder("a"), folder("b")
    assert [f.id for f in merge_findings([both, a], tmp_path / "some")] == ["a+b-crash", "a-crash"]
    merged = merge_findings([both, a, b], tmp_path / "all")
    assert [(f.id, f.count) for f in merged] == [("a-crash", 2), ("b-crash", 1)]
    assert sorted(path.parent.name for path in tmp_path.glob("all/cases/*/*")) == [
        "a-crash",
        "a-crash",
        "b-crash",
    ]


def test_past_the_deadline_only_an_unknown_bug_is_reduced(bug, release, failures, tmp_path):
    llvm = release(16)
    seen = failures(bug("oem-cmpx-live-scc"), llvm) + failures(bug("oem-cmpx-tuple-kill"), llvm)
    findings = FindingStore(tmp_path, [Builds(llvm)]).add(0, seen, deadline=0)
    assert {f.verdict: f.reduced for f in findings} == {"miscompile": False, "verifier": True}


def test_a_reduction_that_is_cut_off_keeps_the_whole_case(bug, release, failures, tmp_path):
    llvm = release(16)
    seen = failures(bug("oem-cmpx-tuple-kill"), llvm)

    class Slow(LocalLlc):
        """Each run lasts until the cutoff."""

        def run(self, args, source, seconds):
            runs.append(args)
            time.sleep(max(cutoff - time.monotonic(), 0))
            return super().run(args, source, seconds)

    runs, cutoff = [], 0
    store = FindingStore(tmp_path, [Builds(Slow(llvm.path, llvm.name))])
    cutoff = time.monotonic() + 2
    (finding,) = store.add(0, seen * 3, deadline=0, cutoff=cutoff)
    assert (finding.count, finding.reduced) == (3, False)
    assert (tmp_path / finding.file).read_text() == seen[0].text
    assert len(runs) < 10
    store.add(1, seen)
    (reduced,) = store.findings()
    assert (reduced.count, reduced.reduced) == (4, True)


def test_a_unit_that_is_stored_is_not_counted_again(bug, release, failures, tmp_path):
    seen = failures(bug("oem-cmpx-live-scc"), release(22))
    FindingStore(tmp_path).add(3, seen)
    resumed = FindingStore(tmp_path)
    resumed.add(3, seen)
    resumed.add(4, seen)
    (finding,) = load_findings(tmp_path)
    assert (finding.count, finding.reduced) == (2, False)
    assert (tmp_path / finding.file).read_text() == seen[0].text
    assert not (tmp_path / "findings").exists()


def test_merging_adds_counts_and_keeps_the_reduced_case(bug, filed, release, failures, tmp_path):
    saved = FindingStore(tmp_path / "a")
    saved.add(0, failures(bug("oem-cmpx-live-scc"), release(22), seed=8))
    folders = [tmp_path / "a", filed("oem-cmpx-live-scc", 22).parent.parent]
    (finding,) = merge_findings(folders, tmp_path / "all")
    assert (finding.count, finding.reduced) == (2, True)
    assert (tmp_path / "all" / finding.file).is_file()
    assert len(list(tmp_path.glob("all/cases/*/*.mir"))) == 2


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda index: index.update(version=99), "format 99"),
        (lambda index: index.pop("findings"), "damaged"),
        (lambda index: index["findings"][0].update(file="../x.mir"), "inside the folder"),
    ],
)
def test_a_bad_index_is_refused(change, complaint, filed, tmp_path):
    index = json.loads((filed("oem-cmpx-live-scc", 22).parent.parent / "findings.json").read_text())
    change(index)
    (tmp_path / "findings.json").write_text(json.dumps(index))
    with pytest.raises(StoreError, match=complaint):
        load_findings(tmp_path)


def test_the_folder_is_ready_to_file(filed, release):
    folder = filed("oem-cmpx-live-scc", 22)
    for name in ("original.mir", "reduced.mir"):
        head = (folder / name).read_text().partition("---")[0]
        assert all(fact in head for fact in (release(22).version, "seed 7", "-mcpu=gfx1030"))
    assert "V_CMPX" in (folder / "llvm.mir").read_text()
    assert "V_CMPX" not in (folder / "pylower.mir").read_text()
    assert "replay: pylower check" in (folder / "counterexample.txt").read_text()
    assert "found with pylower" in (folder / "issue.md").read_text()


@pytest.mark.parametrize(("name", "found_on", "also_bad", "good"), FIXED)
def test_repro_tells_bad_releases_from_good(name, found_on, also_bad, good, filed, release):
    script = filed(name, found_on) / "repro.sh"
    runs = [
        subprocess.run([script, release(n).path], capture_output=True)
        for n in (found_on, also_bad, good)
    ]
    assert [run.returncode for run in runs] == [1, 1, 0]


def test_repro_skips_an_llc_that_cannot_run(filed, tmp_path):
    script = filed("oem-cmpx-live-scc", 22) / "repro.sh"
    assert subprocess.run([script, tmp_path / "no-llc"], capture_output=True).returncode == 125


@pytest.mark.parametrize(("name", "major"), [case[:2] for case in FIXED])
def test_the_lit_test_fails_on_llc_and_passes_on_pylower(
    name, major, filed, release, pylower, missing_tool
):
    filecheck = shutil.which("FileCheck-22") or missing_tool("FileCheck-22 is not on PATH")
    test = filed(name, major) / "test.mir"
    command = test.read_text().partition("\n")[0].removeprefix("# RUN: ").replace("%s", str(test))
    command = command.replace("FileCheck", filecheck).replace("llc", release(major).path, 1)
    assert subprocess.run(command, shell=True, capture_output=True).returncode != 0
    ours = pylower("lower", test).stdout
    checked = subprocess.run([filecheck, test], input=ours, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize("spec", ["22", "embedded"])
def test_a_finding_from_ir_keeps_its_ir(spec, known_bugs, release, tmp_path):
    release(22)
    source = (known_bugs / "wqm-kill-f32-scc.ll").read_text()
    with open_llvm(spec) as llvm:
        target = Target("gfx900", triple="amdgcn-amd-amdpal")
        (checked,) = check_ir(read_ir(source, llvm, RunOptions(target)), Builds(llvm), ["si-wqm"])
        seen = failing_cases(checked.for_llc(), Builds(llvm), Origin(1, source=source))
        (finding,) = FindingStore(tmp_path, [Builds(llvm)]).add(0, seen)
    assert (finding.id, finding.from_ir) == ("wqm-kill-f32-scc-miscompile", True)
    folder = (tmp_path / finding.file).parent
    assert "llvm.amdgcn.kill" in (folder / "reduced.ll").read_text()
    assert "reaches it from LLVM IR" in (folder / "issue.md").read_text()


def test_an_error_in_the_reducer_loses_no_case(bug, release, failures, tmp_path, monkeypatch):
    monkeypatch.setattr("fuzz.triage.reduce.search.repair", lambda fn: {}[2])
    notes, llvm = [], release(22)
    (failing,) = failures(bug("wqm-kill-f32-scc"), llvm)
    (finding,) = FindingStore(tmp_path, [Builds(llvm)], notes.append).add(0, [failing])
    assert (finding.reduced, (tmp_path / finding.file).read_text()) == (False, failing.text)
    assert ["internal error, KeyError" in note for note in notes] == [True]
