import json
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from fuzz.findings.sighting import Origin, sight
from fuzz.findings.store import FindingStore
from fuzz.reduce.specimen import read_specimens
from oracle.llvm import LlvmError, open_llvm

KNOWN_BUGS = Path(__file__).resolve().parent.parent / "known-bugs"


@pytest.fixture(scope="session")
def known_bugs():
    return KNOWN_BUGS


@pytest.fixture(scope="session")
def known_cases():
    cases = json.loads((KNOWN_BUGS / "cases.json").read_text())
    return {case["file"].removesuffix(".mir"): case for case in cases}


@pytest.fixture(scope="session")
def release(missing_tool):
    """Opens a release by its number, downloading it if need be."""
    with ExitStack() as stack:

        @cache
        def opened(major):
            try:
                return stack.enter_context(open_llvm(str(major)))
            except LlvmError as error:
                missing_tool(str(error))

        yield opened


@pytest.fixture(scope="session")
def bug():
    """A known bug by name, after replacing each key of `changes` in its text by the value."""

    def read(name, changes=None):
        text = (KNOWN_BUGS / f"{name}.mir").read_text()
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        return read_specimens(text)[0]

    return read


@pytest.fixture(scope="session")
def sightings():
    def of(specimen, llvm, seed=7):
        found = sight(specimen.compare(llvm), llvm, Origin(seed), specimen.options, specimen.ir)
        assert found
        return found

    return of


@pytest.fixture(scope="session")
def filed(tmp_path_factory, release, bug, sightings):
    """The folder of the finding that one known bug gives on one release."""

    @cache
    def folder(name, major):
        out, llvm = tmp_path_factory.mktemp(name), release(major)
        (finding,) = FindingStore(out, [llvm]).add(0, sightings(bug(name), llvm))
        return (out / finding.file).parent

    return folder
