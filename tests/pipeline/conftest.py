import json
import shutil
from functools import partial

import pytest


@pytest.fixture
def pylower(pylower, tmp_path):
    return partial(pylower, cwd=tmp_path)


@pytest.fixture
def check(pylower):
    """The exit status and the JSON of `pylower check`."""

    def run(*args, **options):
        done = pylower("check", *args, "--json", **options)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return run


@pytest.fixture
def llc(missing_tool):
    def find(release):
        return shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")

    return find
