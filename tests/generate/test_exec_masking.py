"""The generator for si-optimize-exec-masking: valid, judged, and wide enough to find bugs."""

import random
import statistics
from collections import Counter
from contextlib import suppress

import pytest

from fuzz.compare import compare
from fuzz.generate import GENERATORS, cases
from fuzz.generate.batches import trees_for
from fuzz.generate.seeded import draw
from fuzz.generate.settings import Settings
from fuzz.generate.spelling import known_targets
from oracle.llvm import batch, open_llvm
from oracle.verdict import Verdict
from pylower.mir.model import OperandError
from pylower.passes import run_passes
from pylower.passes.workarounds import recording

PASSES = ("si-optimize-exec-masking",)
GENERATOR = GENERATORS[PASSES[0]]


@pytest.fixture(scope="module")
def llvm(llc22):
    with open_llvm(llc22) as opened:
        yield opened


def with_every_feature(target, count):
    settings = Settings(target, features=frozenset(GENERATOR.features))
    rng = random.Random(str(target))
    return [
        GENERATOR.build(draw(trees_for(PASSES, settings), rng)[0], settings, f"f{n}")
        for n in range(count)
    ]


def sample(batches, count):
    return [case.function for index in range(batches) for case in cases(PASSES, 0, index, count)]


@pytest.mark.parametrize("target", known_targets(22), ids=str)
def test_inputs_and_pylowers_outputs_pass_the_verifier(target, llvm):
    functions = with_every_feature(target, 60)
    outputs = [run_passes(function, PASSES) for function in functions]
    for batch_of_functions in (functions, outputs):
        outcomes = batch.verify(llvm, batch_of_functions)
        assert [outcome.message for outcome in outcomes if outcome.verdict is not Verdict.OK] == []


@pytest.mark.parametrize("index", range(4))
def test_pylower_is_right_and_differs_from_llc_only_on_purpose(index, llvm):
    functions = [case.function for case in cases(PASSES, 0, index, 30)]
    judged = 0
    for comparison in compare(functions, PASSES, llvm):
        ours = comparison.pylower
        assert ours.verdict is Verdict.OK or ours.unreached, ours.detail
        judged += ours.verdict is Verdict.OK
        with recording() as workarounds:
            run_passes(comparison.function, PASSES)
        assert comparison.alike or workarounds, comparison.function.name
    assert judged >= 20


def test_the_median_case_has_at_least_40_instructions():
    assert statistics.median(len(list(function.instrs())) for function in sample(20, 10)) >= 40


def test_most_cases_trip_no_llvm_bug_yet_many_bugs_are_tripped():
    functions = sample(150, 10)
    tripped, clean = Counter(), 0
    for function in functions:
        with recording() as workarounds:
            run_passes(function, PASSES)
        tripped.update(workarounds)
        clean += not workarounds
    assert clean > 0.75 * len(functions)
    assert len(tripped) >= 15


def test_damaged_input_raises_nothing_but_an_operand_error():
    rng = random.Random(0)
    survivors = 0
    for function in sample(30, 10):
        for instr in rng.sample(list(function.instrs()), 6):
            cut = rng.randrange(len(instr.operands))
            instr.operands[cut:] = rng.choice(([], [7], instr.operands[cut + 1 :]))
        with suppress(OperandError):
            run_passes(function, PASSES)
            survivors += 1
    assert survivors > 200
