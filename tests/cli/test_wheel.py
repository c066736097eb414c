"""A wheel holds every file of the packages, and runs the README's example outside the checkout."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.build import build_wheel

ROOT = Path(__file__).parent.parent.parent


def test_wheel(tmp_path, monkeypatch, good):
    monkeypatch.chdir(ROOT)
    site = tmp_path / "site"
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(site)
    for package in ("pylower", "oracle", "fuzz"):
        for path in (ROOT / package).rglob("*.*"):
            assert path.suffix == ".pyc" or (site / path.relative_to(ROOT)).exists(), path
    assert list(site.rglob("Dockerfile"))
    script = "import fuzz.cli as cli; assert '/site/' in cli.__file__; cli.main()"
    command = [sys.executable, "-c", script, "lower", good]
    done = subprocess.run(command, cwd=site, capture_output=True, text=True)
    assert "S_CBRANCH_EXECZ" in done.stdout, done.stderr

    readme = (ROOT / "README.md").read_text()
    (site / "kernel.ll").write_text(re.search(r"```llvm\n(.*?)```", readme, re.DOTALL)[1])
    arguments = re.search(r"^\$ pylower (.*)", readme, re.MULTILINE)[1].split()
    done = subprocess.run([*command[:3], *arguments], cwd=site, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert re.search(r"the guilty pass is .*", readme)[0] in done.stdout
