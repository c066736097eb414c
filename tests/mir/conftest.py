import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def run_llc(missing_tool):
    """Runs the llc of a release, and returns the finished process."""

    def run(release, *args, text=None):
        program = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
        command = [program, *["-opaque-pointers"] * (release == 14), *args, "-o", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr[-2000:]
        return done

    return run
