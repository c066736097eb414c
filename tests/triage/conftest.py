import json
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from fuzz.compare import Builds, compare_case
from fuzz.compare.case import read_cases
from fuzz.known import CORPUS
from fuzz.triage.findings.failing import Origin, failing_cases
from fuzz.triage.findings.store import FindingStore
from oracle.llvm import LlvmError, open_llvm


@pytest.fixture(scope="session")
def known_bugs():
    return CORPUS


@pytest.fixture(scope="session")
def known_cases():
    cases = json.loads(Path(__file__).with_name("known-cases.json").read_text())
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
        text = (CORPUS / f"{name}.mir").read_text()
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        return read_cases(text)[0]

    return read


@pytest.fixture(scope="session")
def failures():
    def of(case, llvm, seed=7):
        found = failing_cases(compare_case(case, llvm), Builds(llvm), Origin(seed))
        assert found
        return found

    return of


@pytest.fixture(scope="session")
def filed(tmp_path_factory, release, bug, failures):
    """The folder of the finding that one known bug gives on one release."""

    @cache
    def folder(name, major):
        out, llvm = tmp_path_factory.mktemp(name), release(major)
        (finding,) = FindingStore(out, [Builds(llvm)]).add(0, failures(bug(name), llvm))
        return (out / finding.file).parent

    return folder
