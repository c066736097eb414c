"""What pylower 0.1 wrote and promised. It made the files in `0.1/`, so never regenerate them."""

import importlib
import json
import re
import runpy
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fuzz.campaign.nightly.known import load_known
from oracle.llvm import open_llvm

TESTS = Path(__file__).parents[1]
RELEASED = Path(__file__).parent / "0.1"
FINDING = "oem-erases-implicit-def-miscompile"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def counts(done):
    return {finding["id"]: finding["count"] for finding in json.loads(done.stdout)["findings"]}


def test_a_killed_campaign_resumes_merges_and_reports(pylower, llc22, released, tmp_path):
    folder = released / "campaign"
    state = folder / "campaign.json"
    with open_llvm(llc22) as llvm:  # A folder goes on only with its own point release.
        state.write_text(state.read_text().replace("22.1.8", llvm.version))
    options = "--pass=si-optimize-exec-masking", "--llvm=llc-22", "--cases=6", "--jobs=1"
    resumed = pylower("fuzz", *options, "--out", folder, "--json")
    result = json.loads(resumed.stdout)
    assert "goes on after 5 cases" in resumed.stderr
    assert (result["cases"], result["pylower"]["ok"], result["finished"]) == (6, 6, True)
    assert counts(resumed)[FINDING] >= 1

    untouched = shutil.copytree(TESTS / "campaign" / "version-1", tmp_path / "untouched")
    merged = pylower("merge", folder, untouched, "--out", tmp_path / "all", "--json")
    assert json.loads(merged.stdout)["cases"] == 6 + 5
    assert counts(merged) == counts(resumed) | {"wqm-kill-f32-ordered-miscompile": 2}

    assert pylower("report", tmp_path / "all").returncode == 0
    page = (tmp_path / "all" / "report.html").read_text()
    assert [name for name in counts(merged) if name not in page] == []
    assert "SI_KILL_F32_COND_IMM_TERMINATOR" in page


def test_a_users_known_list_is_held_against_tonight(pylower, llc22, released, tmp_path):
    folder, out = released / "nightly", tmp_path / "out"
    options = "--known", folder / "known.json", "--corpus", folder / "known", "--out", out
    done = pylower("nightly", "--time=0", "--llvm", llc22, "--baseline", llc22, *options)
    assert done.returncode == 0, done.stdout
    tests = ElementTree.parse(out / "junit.xml").iter("testcase")
    still_there = {
        test.get("name").split()[0] for test in tests if test.find("skipped") is not None
    }
    assert still_there == {"oem-cmpx-live-scc", "oem-erases-implicit-def"}


def test_the_shipped_known_list_opens_whole_and_finds_its_reproducers():
    path = RELEASED / "known-findings.json"
    known = load_known(path)
    assert known.entries.keys() == json.loads(path.read_text())["findings"].keys()
    lost = {key for key, entry in known.entries.items() if not known.reproducer(entry).is_file()}
    assert lost == {"wqm-quad-load-unbracketed"}  # It was no bug, as the changelog says.


def test_the_documented_example_runs_unchanged(tmp_path, monkeypatch, capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (RELEASED / "api.md").read_text(), re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    shutil.copy(TESTS / "passes/lower_control_flow/if-else-wave32.mir", tmp_path / "f.mir")
    monkeypatch.chdir(tmp_path)
    runpy.run_path("example.py")
    printed = capsys.readouterr().out
    assert "S_CBRANCH_EXECZ" in printed
    assert printed.split()[-1] == "ok"


def test_the_documented_names_are_where_they_were():
    rows = re.findall(r"^\| `([\w.]+)` \| (.*)", (RELEASED / "api.md").read_text(), re.MULTILINE)
    assert len(rows) == 9
    for module, cell in rows:
        names = re.findall(r"`([A-Z]\w*|\w+(?=\())", cell)
        assert names
        assert [n for n in names if not hasattr(importlib.import_module(module), n)] == []
