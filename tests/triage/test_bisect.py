import json

import pytest

from fuzz.compare import compare_case
from fuzz.compare.case import read_cases
from fuzz.triage.bisect import describe_releases, try_on
from oracle.verdict import Verdict

SET_INACTIVE = """# RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -run-pass=si-wqm -o - %s
---
name: f
tracksRegLiveness: true
isSSA: true
body: |
  bb.0:
    liveins: $vgpr0
    %0:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = V_SET_INACTIVE_B32 0, %0, 0, 0, undef %3:sreg_64_xexec, implicit $exec
    early-clobber %2:vgpr_32 = STRICT_WWM %1, implicit $exec
    S_ENDPGM 0, implicit %2
...
"""


def test_bisect_agrees_with_the_known_cases(bug, known_cases, release):
    for name, case in known_cases.items():
        expected = dict.fromkeys(case["bad"], case["kind"]) | dict.fromkeys(case["good"], "ok")
        found = {n: try_on(bug(name), release(n)).llvm.verdict for n in expected}
        assert found == expected, name


def test_a_case_is_respelt_for_an_older_release(release):
    (case,) = read_cases(SET_INACTIVE)
    assert compare_case(case, release(16)).llvm.verdict is Verdict.INVALID_INPUT
    assert try_on(case, release(16)).llvm.verdict is Verdict.OK


def test_a_release_that_lacks_the_cpu_is_neither_right_nor_wrong(pylower, known_bugs, release):
    releases = [f"--llvm={release(major).name}" for major in (14, 15, 16, 19)]
    done = pylower(
        "bisect", known_bugs / "oem-cmpx-tuple-kill.mir", "--mcpu=gfx1100", "--json", *releases
    )
    answer = json.loads(done.stdout)
    assert done.returncode == 1
    assert [row["llvm"] for row in answer["results"]] == [
        "invalid-input",
        "verifier",
        "verifier",
        "ok",
    ]
    assert {"file", "function", "pass", "oracle", "version", "pylower", "detail"} <= answer[
        "results"
    ][0].keys()
    (dated,) = answer["releases"]
    assert (dated["wrong"], dated["right"], dated["unjudged"]) == ([15, 16], [19], [14])


@pytest.mark.parametrize(
    ("verdicts", "words"),
    [
        (
            {"14.0.6": "ok", "15.0.7": "crash", "16.0.6": "verifier", "18.1.8": "crash"},
            "wrong in 15-16, 18; right in 14",
        ),
        ({"22.1.8": "inconclusive"}, "unjudged in 22"),
    ],
)
def test_ranges_in_words(verdicts, words):
    assert describe_releases({version: Verdict(v) for version, v in verdicts.items()}) == words
