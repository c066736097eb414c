import os
import subprocess
import sys
from pathlib import Path

import pytest

from fuzz.known import CORPUS


@pytest.fixture
def pylower(tmp_path):
    """Runs the installed command in a scratch folder. No run may end in a traceback."""
    programs = Path(sys.executable).parent
    environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def run(*args, stdin="", shell=False):
        done = subprocess.run(
            ["bash", "-c", *args] if shell else ["pylower", *map(str, args)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=environment,
        )
        assert "Traceback" not in done.stderr
        assert "internal error" not in done.stderr
        return done

    return run


@pytest.fixture
def good(tmp_path):
    """An if with a store in it, which every release lowers correctly."""
    text = (CORPUS / "lcf-combine-dup-operand.mir").read_text()
    path = tmp_path / "good.mir"
    path.write_text(text.replace("SI_IF %4", "SI_IF %2").replace("%3, $exec", "%3, %3"))
    return path
