import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fuzz.campaign.nightly.known import Entry, KnownList, KnownListError, load_known
from fuzz.campaign.nightly.status import Status, weigh
from fuzz.compare import LLVM, PYLOWER
from fuzz.known import KNOWN_LIST
from fuzz.triage.findings.cause import Cause
from fuzz.triage.findings.finding import Finding
from oracle.verdict import Verdict

CI = Path(__file__).resolve().parents[2] / "ci"
OK, BAD, UNREAD = Verdict.OK, Verdict.CRASH, Verdict.INVALID_INPUT


def finding(*workarounds, side=LLVM):
    cause = Cause(("si-wqm",), side, BAD, frozenset(f"departure:{name}" for name in workarounds))
    return Finding(cause, "x.mir", 1, "detail", "22.1.8", True, Counter({"22.1.8": 1}))


def statuses(findings, entry, replay):
    known = KnownList(Path("known.json"), {"a": entry, "b": Entry("b.mir", frozenset())})
    items = weigh(findings, known, {"a": replay, "b": {}})
    return [(item.status, sorted(item.releases)) for item in items]


@pytest.mark.parametrize(
    ("replay", "expected"),
    [
        ({"19.1.7": OK, "22.1.8": BAD}, [(Status.STILL_THERE, [22])]),
        ({"19.1.7": OK, "22.1.8": OK}, [(Status.FIXED, [22])]),
        ({"19.1.7": BAD, "22.1.8": OK}, [(Status.NEW, [19]), (Status.FIXED, [22])]),
        ({"22.1.8": UNREAD}, [(Status.UNCHECKED, [22])]),
        ({"23.0.0": BAD}, [(Status.STILL_THERE, [23])]),
    ],
)
def test_a_listed_finding_stands_as_its_reproducer_does(replay, expected):
    assert statuses([], Entry("a.mir", frozenset({22}), frozenset({19})), replay) == expected


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (finding("a"), Status.STILL_THERE),
        (finding("c"), Status.NEW),
        (finding("a", "c"), Status.NEW),
        (finding("a", "b"), Status.STILL_THERE),
        (finding(side=PYLOWER), Status.FAULT),
    ],
)
def test_a_finding_of_the_campaign(found, expected):
    assert statuses([found], Entry("a.mir", frozenset()), {}) == [(expected, [22])]


@pytest.mark.parametrize(
    ("text", "complaint"), [("{", ":1:2"), ('{"version": 9}', "format 9"), ("[]", "not a list")]
)
def test_a_bad_list_is_refused(text, complaint, tmp_path):
    (tmp_path / "known.json").write_text(text)
    with pytest.raises(KnownListError, match=complaint):
        load_known(tmp_path / "known.json")


def test_every_checked_in_entry_has_its_reproducer():
    known = load_known(KNOWN_LIST)
    assert known.entries
    assert [key for key, e in known.entries.items() if not known.reproducer(e).is_file()] == []


def test_the_job_passes_with_its_list_and_fails_without_an_entry(known_bugs, release, tmp_path):
    corpus, known, out = tmp_path / "corpus", tmp_path / "known.json", tmp_path / "out"
    corpus.mkdir()
    for name in ("oem-cmpx-live-scc.mir", "oem-cmpx-tuple-kill.mir"):
        shutil.copy(known_bugs / name, corpus)

    def nightly(*more):
        command = [CI / "nightly", "--time=0", f"--corpus={corpus}", f"--known={known}"]
        command += [f"--out={out}", *(f"--llvm={release(n).name}" for n in (16, 22)), *more]
        return subprocess.run(
            command, capture_output=True, env=os.environ | {"PYTHON": sys.executable}
        )

    assert nightly("--update").returncode == 0
    record = json.loads(known.read_text())
    assert sorted(entry["wrong"] for entry in record["findings"].values()) == [[16], [16, 22]]
    assert "Still there" in (out / "summary.md").read_text()

    del record["findings"]["oem-cmpx-live-scc"]
    known.write_text(json.dumps(record))
    assert nightly().returncode == 1
    failures = ElementTree.parse(out / "junit.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failures] == [
        "oem-cmpx-live-scc-miscompile on LLVM 16, 22"
    ]
    assert '<td class="new">new</td>' in (out / "report.html").read_text()
