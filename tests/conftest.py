"""Fixtures that find the real tools and public inputs, and skip with a reason without them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent


def _missing(reason):
    """In CI every tool is installed, so one that is missing is a failure."""
    if os.environ.get("PYLOWER_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def missing_tool():
    return _missing


@pytest.fixture(scope="session")
def pylower():
    """Runs the command. No run may end in a traceback."""

    def run(*args, **options):
        command = [sys.executable, "-m", "fuzz.cli", *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "llvm-tests").is_dir():
        pytest.skip("LLVM's public test inputs are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def llc22():
    """The path of a real llc 22."""
    return shutil.which("llc-22") or _missing("llc-22 is not on PATH")


@pytest.fixture(scope="session")
def docker22():
    """`docker:22`, built if need be. The build takes a lock, so xdist's workers can share it."""
    from oracle.llvm import LlvmError
    from oracle.llvm.image import ensure_image

    try:
        ensure_image(22)
    except LlvmError as error:
        _missing(str(error))
    return "docker:22"
