"""Small functions with each fate that llc can deal them."""

import time

import pytest

from fuzz.known import CORPUS
from oracle.llvm import open_llvm
from pylower.mir.parser import parse_module, read_module
from pylower.mir.target import Target


@pytest.fixture(scope="session")
def llc(llc22):
    with open_llvm(llc22) as llvm:
        yield llvm


@pytest.fixture(scope="session")
def make():
    def make(name, line="S_NOP 0", cpu="gfx900"):
        text = (
            f"---\nname: x\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {line}\n    S_ENDPGM 0\n"
        )
        (function,) = parse_module(text, Target(cpu)).functions
        function.name = name
        return function

    return make


@pytest.fixture(scope="session")
def known_bug():
    def known_bug(stem, name):
        (function,) = read_module(CORPUS / f"{stem}.mir").functions
        function.name = name
        return function

    return known_bug


@pytest.fixture
def script(tmp_path):
    def script(name, body):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    return script


@pytest.fixture(scope="session")
def eventually():
    def eventually(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return result

    return eventually
