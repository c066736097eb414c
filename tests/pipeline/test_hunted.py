"""Reduced programs on which a campaign once raised a false alarm, or could not judge."""

from pathlib import Path

import pytest

from fuzz.triage.bisect import try_ir_on
from oracle.llvm import open_llvm

RIGHT = sorted(Path(__file__).with_name("right").glob("*.ll"))


@pytest.mark.parametrize("path", RIGHT, ids=lambda path: path.stem)
def test_llc_compiles_it_rightly(path, llc22):
    with open_llvm(llc22) as llvm:
        assert try_ir_on(path.read_text(), llvm) == "ok"
