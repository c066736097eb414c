"""Right and wrong rewrites of ALU code. A function's name gives the verdict, which is
model-labelled, and a comment in the `after` file gives the reason."""

import subprocess
from pathlib import Path

import pytest

from oracle.judge import judge
from oracle.verdict import Verdict
from pylower.mir.parser import read_module

FOLDER = Path(__file__).with_name("alu")
KINDS = sorted(path.name.split(".")[0] for path in FOLDER.glob("*.before.mir"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_verdict_is_the_one_in_the_name(kind):
    before, after = (
        read_module(FOLDER / f"{kind}.{side}.mir").functions for side in ("before", "after")
    )
    found = {a.name: judge(a, b).verdict for a, b in zip(before, after, strict=True)}
    assert found == {
        name: Verdict.OK if name.startswith("ok_") else Verdict.MISCOMPILE for name in found
    }
    assert len(set(found.values())) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_both_sides_pass_the_machine_verifier(kind, llc22):
    for path in FOLDER.glob(f"{kind}.*.mir"):
        command = [llc22, "-mtriple=amdgcn-amd-amdhsa", "-run-pass=none", "-o", "-", path]
        assert subprocess.run(command, capture_output=True, text=True, timeout=60).stderr == ""
