"""From wrong final code to a finding."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

BUGS = Path(__file__).with_name("bugs")


@pytest.fixture
def fails_with(missing_tool):
    """Whether a lit test fails with an llc."""
    filecheck = shutil.which("FileCheck-22") or missing_tool("FileCheck-22 is not on PATH")

    def run(test, llc):
        command = test.read_text().partition("\n")[0].partition("RUN: llc")[2]
        command = llc + command.replace("%s", str(test)).replace("FileCheck", filecheck)
        return subprocess.run(["bash", "-o", "pipefail", "-c", command]).returncode != 0

    return run


def filed(pylower, tmp_path, name, llc):
    assert pylower("reduce", BUGS / name, "--llvm", llc, "--out=found").returncode == 0
    (finding,) = json.loads((tmp_path / "found" / "findings.json").read_text())["findings"]
    page = Path(tmp_path, pylower("report", "found").stdout.strip()).read_text()
    assert finding["id"] in page
    return finding, (tmp_path / "found" / finding["file"]).parent


def test_a_machine_passs_fault_is_filed_as_mir_and_ir(pylower, check, llc, fails_with, tmp_path):
    bad, good = llc(16), llc(19)
    finding, folder = filed(pylower, tmp_path, "ll-sink-temporal.ll", bad)
    assert (finding["pass"], finding["reduced"], finding["from_ir"]) == ("machine-sink", True, True)
    assert [fails_with(folder / "test.mir", each) for each in (bad, good)] == [True, False]
    assert [subprocess.run([folder / "repro.sh", each]).returncode for each in (bad, good)] == [
        1,
        0,
    ]
    assert "What the pass changed" in (folder / "issue.md").read_text()
    (row,) = check(folder / "reduced.ll", "--pass=pipeline", "--llvm", bad)[1]["results"]
    assert row["guilty"] == "machine-sink"
    assert [
        "inreg %n" in (folder / f"{name}.ll").read_text() for name in ("reduced", "original")
    ] == [False, True]


def test_a_fault_that_only_ir_shows_is_filed_as_ir(pylower, llc, fails_with, tmp_path):
    """The embedded LLVM cannot run a pass on MIR."""
    finding, folder = filed(pylower, tmp_path, "ll-pep-live-scc.ll", "embedded")
    assert (finding["pass"], finding["file"][-3:]) == ("si-pre-emit-peephole", ".ll")
    assert "mbcnt" in (folder / "reduced.ll").read_text()  # Each lane keeps its own address.
    assert "S_AND_B64" in (folder / "issue.md").read_text()
    assert fails_with(folder / "test.ll", llc(22))
    assert subprocess.run([folder / "repro.sh", llc(22)]).returncode == 1
