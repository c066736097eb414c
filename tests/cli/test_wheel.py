"""A wheel holds every file that the packages have, and works outside the checkout."""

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
