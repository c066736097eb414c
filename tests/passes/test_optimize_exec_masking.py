"""si-optimize-exec-masking against expected MIR, against llc, and on LLVM's bugs.

In `optimize_exec_masking/*.mir`, a function's `; CHECK:` lines are all the instructions that it
must have afterwards. A function without any must be left alone.
"""

import json
import re
from pathlib import Path

import pytest

from fuzz.compare import compare
from fuzz.known import CORPUS
from oracle.llvm import batch
from oracle.verdict import Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.parser import read_module
from pylower.mir.printer import print_function, print_instr
from pylower.mir.target import Target
from pylower.passes import run_passes
from pylower.passes.workarounds import recording

PASSES = ("si-optimize-exec-masking",)
EXAMPLES = sorted(Path(__file__).with_name("optimize_exec_masking").glob("*.mir"))
SPECIAL = Path(__file__).with_name("optimize_exec_masking") / "special"
LLVM_BUGS = sorted(set(CORPUS.glob("oem-*.mir")) - {CORPUS / "oem-cmpx-tuple-kill.mir"})


def lines(function):
    return [print_instr(instr, function) for instr in function.instrs()]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_give_the_expected_instructions(path):
    documents = path.read_text().split("---\n")[1:]
    for function, document in zip(read_module(path).functions, documents, strict=True):
        expected = re.findall(r"; CHECK: (.*)", document) or lines(function)
        assert lines(run_passes(function, PASSES)) == expected, function.name


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_print_as_llc_prints_them(path, llvm):
    assert unlike_llc(read_module(path).functions, llvm) == []


def unlike_llc(functions, llvm, ir=None):
    outcomes = batch.run_passes(llvm, functions, PASSES, ir=ir)
    assert [outcome.message for outcome in outcomes if outcome.verdict is not Verdict.OK] == []
    return [
        function.name
        for function, outcome in zip(functions, outcomes, strict=True)
        if not prints_alike(print_function(run_passes(function, PASSES)), outcome.text)
    ]


def test_llvms_own_tests_print_alike_except_where_llc_negates_exec(shared, llvm):
    folder = shared / "llvm-tests"
    count, unlike = 0, []
    for entry in json.loads((folder / "manifest.json").read_text()):
        if entry["pass"] in PASSES:
            options = dict(arg[1:].split("=") for arg in entry["llc_args"] if "=" in arg)
            target = Target(options.get("mcpu", ""), options.get("mattr", ""), "amdgcn")
            module = read_module(folder / entry["file"], target)
            count += len(module.functions)
            unlike += unlike_llc(module.functions, llvm, module.ir)
    assert (count, unlike) == (28, ["optimize_if_andn2_saveexec"])


@pytest.mark.parametrize("path", LLVM_BUGS, ids=lambda path: path.stem)
def test_llc_is_wrong_and_pylower_right_and_says_why(path, llvm):
    functions = read_module(path).functions
    with recording() as workarounds:
        run_passes(functions[0], PASSES)
    assert workarounds == {path.stem}
    (comparison,) = compare(functions, PASSES, llvm)
    assert comparison.pylower.verdict is Verdict.OK, comparison.pylower.detail
    assert comparison.llvm.verdict.is_wrong


@pytest.mark.parametrize(
    ("name", "taken"), [("revived-source", {"oem-erases-implicit-def"}), ("optnone", set())]
)
def test_what_must_be_left_alone(name, taken):
    (function,) = read_module(SPECIAL / f"{name}.mir").functions
    with recording() as workarounds:
        assert lines(run_passes(function, PASSES)) == lines(function)
    assert workarounds == taken
