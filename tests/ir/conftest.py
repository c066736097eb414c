import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pylower.ir.parser import parse_module


@pytest.fixture(scope="session")
def opt(missing_tool):
    """IR or bitcode as the opt of a release prints it, without the comments."""

    def run(source, *args, release=22):
        program = shutil.which(f"opt-{release}") or missing_tool(f"opt-{release} is not on PATH")
        data = source.encode() if isinstance(source, str) else source
        command = [program, "-S", *["-opaque-pointers"] * (release == 14), *args]
        done = subprocess.run(command, input=data, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
        assert not done.stderr  # It only warns about broken debug information.
        return re.sub(r" +; preds = .*", "", done.stdout.decode())

    return run


@pytest.fixture(scope="session")
def everything_text():
    return Path(__file__).with_name("everything.ll").read_text()


@pytest.fixture
def everything(everything_text):
    return parse_module(everything_text)
