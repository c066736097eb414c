"""si-lower-control-flow and si-i1-copies against expected MIR, against llc, and on LLVM's bugs.

In the examples, the `# CHECK:` lines are all the lines that the pass adds or changes, in order.
An example without any must be left alone.
"""

import contextlib
import difflib
import json
import random
import re
from pathlib import Path

import pytest

from fuzz.compare import compare
from fuzz.generate import cases
from fuzz.known import CORPUS
from oracle.llvm import batch
from oracle.verdict import Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import OperandError
from pylower.mir.parser import read_module
from pylower.mir.printer import print_body, print_function
from pylower.mir.target import Target
from pylower.passes import Options, PassError, run_passes
from pylower.passes.workarounds import recording
from tests.verdicts import assert_right

LCF, I1 = "si-lower-control-flow", "si-i1-copies"
HERE = Path(__file__).resolve().parent
EXAMPLES = sorted([*HERE.glob("lower_control_flow/*.mir"), *HERE.glob("i1_copies/*.mir")])
FIXED_IN_22 = {"i1-phi-incoming-order", "i1-select-mask-class"}
LLVM_BUGS = sorted(
    path
    for path in CORPUS.glob("*.mir")
    if path.name.startswith(("lcf-", "i1-")) and path.stem not in FIXED_IN_22
)
OTHER_FORMS = sorted(HERE.glob("i1_copies/other_forms/*.mir"))
"""Further ways to meet a listed bug, whose name is the file's up to the first dot."""


def load(path):
    """A file's one function, its pass and its IR section."""
    module = read_module(path)
    return module.functions[0], re.findall(r"-run-pass=(\S+)", path.read_text()), module.ir


def rows(function):
    lines = map(str.strip, print_body(function).splitlines())
    return [line for line in lines if line and not line.startswith("successors:")]


def unlike_llc(functions, passes, llvm, ir):
    outcomes = batch.run_passes(llvm, functions, passes, ir=ir)
    return [
        function.name
        for function, outcome in zip(functions, outcomes, strict=True)
        if not prints_alike(print_function(run_passes(function, passes)), outcome.text)
    ]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_gives_the_expected_lines(path):
    function, passes, _ = load(path)
    before, after = rows(function), rows(run_passes(function, passes))
    expected = re.findall(r"^# CHECK: (.*)", path.read_text(), re.MULTILINE)
    assert [line[2:] for line in difflib.ndiff(before, after) if line[0] == "+"] == expected
    assert expected or before == after


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_is_right_and_prints_as_llc_prints_it(path, llvm):
    function, passes, ir = load(path)
    (comparison,) = compare([function], passes, llvm, ir=ir)
    assert comparison.pylower.verdict is Verdict.OK, comparison.pylower.detail
    assert comparison.alike


@pytest.mark.parametrize(("name", "functions"), [(LCF, 27), (I1, 3)])
def test_llvms_own_tests_print_alike_live_ins_included(name, functions, shared, llvm):
    folder = shared / "llvm-tests"
    count, unlike = 0, []
    for entry in json.loads((folder / "manifest.json").read_text()):
        if entry["pass"] == name:
            options = dict(arg[1:].split("=") for arg in entry["llc_args"] if "=" in arg)
            target = Target(options.get("mcpu", ""), triple=options.get("mtriple", "amdgcn"))
            module = read_module(folder / entry["file"], target)
            count += len(module.functions)
            unlike += unlike_llc(module.functions, [name], llvm, module.ir)
    assert (count, unlike) == (functions, [])


@pytest.mark.parametrize("path", LLVM_BUGS + OTHER_FORMS, ids=lambda path: path.stem)
def test_llc_is_wrong_and_pylower_right_and_says_why(path, llvm):
    function, passes, ir = load(path)
    with recording() as workarounds:
        run_passes(function, passes)
    assert workarounds == {path.name.partition(".")[0]}
    (comparison,) = compare([function], passes, llvm, ir=ir)
    assert comparison.pylower.verdict is Verdict.OK, comparison.pylower.detail
    assert comparison.llvm.verdict.is_wrong


@pytest.mark.parametrize("name", [LCF, I1])
def test_generated_cases_are_right_and_unlike_llc_only_on_purpose(name, llvm):
    functions = [case.function for index in range(4) for case in cases((name,), 1, index, 15)]
    comparisons = compare(functions, [name], llvm, thorough=False)
    assert_right([comparison.pylower for comparison in comparisons])
    for comparison in comparisons:
        with recording() as workarounds:
            run_passes(comparison.function, [name])
        assert comparison.alike or workarounds, print_function(comparison.function)


@pytest.mark.parametrize("options", [Options(opt_level=0), Options(remove_redundant_endcf=False)])
def test_options_keep_a_redundant_restore(options):
    function, passes, _ = load(HERE / "lower_control_flow" / "redundant-restore.mir")

    def restores(result):
        return sum(instr.opcode == "S_OR_B64" for instr in result.instrs())

    assert restores(run_passes(function, passes)) == 1
    assert restores(run_passes(function, passes, options)) == 2


def test_a_function_from_globalisel_keeps_its_booleans():
    function, passes, _ = load(HERE / "i1_copies" / "divergent-join.mir")
    function.fields["selected"] = "true"
    assert rows(run_passes(function, passes)) == rows(function)


def damage(function, rng):
    """Drop, move or swap something at random, with no care for validity."""
    block, other = rng.choice(function.blocks), rng.choice(function.blocks)
    instr = rng.choice(block.instrs or [None])
    donor = rng.choice([each for each in function.instrs() if each.operands])
    match rng.randrange(5):
        case 0 if instr:
            block.instrs.remove(instr)
        case 1 if instr:
            block.instrs.remove(instr)
            other.instrs.insert(rng.randint(0, len(other.instrs)), instr)
        case 2 if instr and instr.operands:
            instr.operands[rng.randrange(len(instr.operands))] = rng.choice(donor.operands)
        case 3 if instr and instr.operands:
            del instr.operands[rng.randrange(len(instr.operands))]
        case _:
            block.successors = sorted({*block.successors} ^ {other.number})


def test_damaged_input_raises_only_the_passes_own_errors():
    rng, taken = random.Random(0), 0
    for path in EXAMPLES + LLVM_BUGS:
        original, passes, _ = load(path)
        for _ in range(60):
            function = original.copy()
            for _ in range(rng.randint(1, 4)):
                damage(function, rng)
            with contextlib.suppress(PassError, OperandError):
                run_passes(function, passes)
                taken += 1
    assert taken > 1000


def test_erased_booleans_lose_their_class_unless_a_list_of_registers_prints_it():
    dropped = 0
    for case in cases([I1], 1, 0, 40):
        plain = run_passes(case.function, [I1])
        assert {reg.name for i in plain.instrs() for reg in i.regs() if reg.is_virtual} <= {
            *plain.classes
        }
        case.function.fields["registers"] = ""
        listed = run_passes(case.function, [I1])
        assert case.function.classes.keys() <= listed.classes.keys()
        dropped += len(listed.classes) - len(plain.classes)
    assert dropped
