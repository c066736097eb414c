"""Malformed input. In `refused/*.mir`, a comment on the line at fault gives the error and its cause."""

import re
from pathlib import Path

import pytest

from pylower.mir.model import OperandError
from pylower.mir.parser import parse_module
from pylower.mir.runline import read_run_options
from pylower.passes import PassError, run_passes

ERRORS = {"OperandError": OperandError, "PassError": PassError}
FILES = sorted(Path(__file__).with_name("refused").glob("*.mir"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_function_is_refused_with_its_cause_and_line(path):
    text = path.read_text()
    marks = re.finditer(r"; (\w+Error): (.*)", text)
    for function, mark in zip(parse_module(text).functions, marks, strict=True):
        with pytest.raises(ERRORS[mark[1]], match=mark[2]) as error:
            run_passes(function, read_run_options(text).passes)
        assert error.value.line == text.count("\n", 0, mark.start()) + 1, function.name
