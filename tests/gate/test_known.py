"""`pylower nightly`: a failure is known only if a release fails alike on that very case."""

import json
import shutil

import pytest

from benchmarks.gate import WQM, asserting, unable_to_read
from fuzz.campaign.folder import Folder
from fuzz.campaign.nightly.known import load_known
from fuzz.campaign.summary import summarize
from fuzz.known import CORPUS, KNOWN_LIST

BUG = "wqm-kill-f32-scc"


@pytest.fixture
def known(tmp_path):
    """A list as pylower 0.1 wrote one, of two bugs whose reproducers have since moved."""
    entries = json.loads(KNOWN_LIST.read_text())["findings"]
    moved = {
        key: entries[key] | {"reproducer": f"../ci/corpus/{key}.mir"}
        for key in (BUG, "wqm-kill-inactive-lanes")
    }
    (tmp_path / "known.json").write_text(json.dumps({"version": 1, "findings": moved}))
    return tmp_path / "known.json"


@pytest.fixture
def nightly(pylower, known, tmp_path):
    def run(llvm, *more, file=CORPUS / f"{BUG}.mir"):
        corpus = tmp_path / "corpus"
        corpus.mkdir(exist_ok=True)
        shutil.copy(file, corpus)
        return pylower(
            "nightly",
            "--time=0",
            "--llvm",
            llvm,
            "--known",
            known,
            "--corpus",
            corpus,
            *more,
            cwd=tmp_path,
        )

    return run


def test_a_new_fault_does_not_hide_behind_a_known_name(nightly, patched, true_kill, known):
    before = load_known(known).entries
    done = nightly(patched, "--update", file=true_kill)
    assert done.returncode == 1
    assert "with the baseline" in done.stderr
    assert "-regression`" in done.stdout.partition("## New")[2].partition("##")[0]
    assert load_known(known).entries == before


def test_a_known_finding_says_which_bug_it_is(nightly, sound, llc22, tmp_path):
    done = nightly(sound, "--baseline", llc22)
    assert done.returncode == 0
    assert f"{BUG} (https://github.com/llvm/llvm-project/pull/193143)" in done.stdout
    draft = (tmp_path / "nightly-out" / "findings" / f"{BUG}-miscompile" / "issue.md").read_text()
    facts = "Cause: A float kill overwrites", "pull/193143", "Releases tried: 22.", "not contrived"
    assert [fact for fact in facts if fact not in draft] == []


def test_a_listed_reproducer_that_now_asserts_is_new(nightly, llc22, tmp_path):
    broken = asserting(tmp_path / "llc", llc22, WQM, "SI_KILL_F32")
    done = nightly(broken, "--baseline", llc22, file=CORPUS / "oem-cmpx-tuple-kill.mir")
    assert (done.returncode, "Assertion" in done.stdout) == (1, True)


def test_what_could_not_be_replayed_does_not_pass(nightly, llc22, tmp_path):
    done = nightly(unable_to_read(tmp_path / "llc", llc22, WQM), "--baseline", llc22)
    assert (done.returncode, done.stdout.partition("\n")[0]) == (3, "# pylower nightly: incomplete")


def test_a_campaign_saves_a_shared_failure_only_if_it_is_not_listed(
    nightly, sound, llc22, known, tmp_path
):
    def night():
        done = nightly(sound, "--baseline", llc22, "--time=0.01", "--seed=1", "--jobs=1")
        folder = Folder(tmp_path / "nightly-out" / "campaign")
        summary = summarize(folder)
        assert summary.tally.total.changes["shared"] > 0
        return done.returncode, {name for f in summary.findings for name in f.cause.workarounds}

    status, met = night()
    assert (status, bool(met)) == (1, True)
    record, shipped = (json.loads(path.read_text()) for path in (known, KNOWN_LIST))
    record["findings"] |= {name: shipped["findings"][name] for name in met}
    known.write_text(json.dumps(record))
    assert night() == (0, set())


def test_only_a_nights_own_files_are_deleted(nightly, pylower, llc22, known, tmp_path):
    out = tmp_path / "nightly-out"
    nightly("22")
    finding = out / "findings" / f"{BUG}-miscompile"
    mine = [finding / "notes.txt", out / "cases" / "mine" / "a.mir", out / "replay" / "todo"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")

    listed = known.read_text()
    done = pylower(
        "nightly",
        "--time=0",
        "--llvm=22",
        "--known",
        known,
        "--update",
        "--corpus",
        finding,
        cwd=tmp_path,
    )
    assert (done.returncode, "copy it elsewhere" in done.stderr) == (2, True)
    assert ((finding / "reduced.mir").exists(), known.read_text()) == (True, listed)

    shutil.rmtree(tmp_path / "corpus")
    assert nightly("22", file=CORPUS / "oem-cmpx-tuple-kill.mir").returncode == 0
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert list(finding.iterdir()) == mine[:1]


def test_the_shipped_list_is_not_updated(pylower, tmp_path):
    done = pylower("nightly", "--update", cwd=tmp_path)
    assert (done.returncode, "--known FILE" in done.stderr) == (2, True)
