from pathlib import Path

import pytest

from benchmarks.gate import FAULTS, with_fault, wrapper


@pytest.fixture(scope="session")
def true_kill():
    """llc 22 is right on it, though the Python pass takes the workaround for a known bug."""
    return Path(__file__).with_name("true-kill.mir")


@pytest.fixture(scope="session")
def patched(llc22, tmp_path_factory):
    """llc 22 with one new fault, which `true_kill` shows."""
    fault = FAULTS["a kill turns on the whole live mask"]
    return with_fault(tmp_path_factory.mktemp("patched") / "llc", llc22, fault)


@pytest.fixture
def sound(llc22, tmp_path):
    """A script that only calls llc 22."""
    return wrapper(tmp_path / "sound-llc", llc22)
