"""What campaigns and users' own properties rely on, for every generator."""

import os
import pickle
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import find, given, settings
from hypothesis.internal.conjecture.data import ConjectureData

from fuzz.generate import GENERATORS, NoGeneratorError, cases, functions
from fuzz.generate.batches import batch_settings
from fuzz.generate.tree import Code, Tree
from oracle.stages.preconditions import violation
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function
from pylower.mir.target import Target

EVERY_GENERATOR = pytest.mark.parametrize("name", GENERATORS)


def texts(batch):
    return [print_function(case.function) for case in batch]


def length(function):
    return sum(1 for _ in function.instrs())


@EVERY_GENERATOR
def test_a_larger_count_only_adds_cases(name):
    passes = name.split(",")
    assert texts(cases(passes, 7, 3, 8))[:3] == texts(cases(passes, 7, 3, 3))


@EVERY_GENERATOR
def test_seeds_and_batches_give_different_programs(name):
    batches = [cases(name.split(","), seed, index, 5) for seed in (1, 2) for index in (0, 8)]
    bodies = [text.split("body:")[1] for batch in batches for text in texts(batch)]
    assert len(set(bodies)) == len(bodies)


def test_cases_do_not_depend_on_the_hash_seed():
    script = (
        "from fuzz.generate import GENERATORS, cases\n"
        "from pylower.mir.printer import print_function\n"
        "for name in GENERATORS:\n"
        "    for index in range(12):\n"
        "        for case in cases(name.split(','), 5, index, 3):\n"
        "            print(print_function(case.function))\n"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    )
    assert first.count(b"S_ENDPGM") > 100
    assert first == second


@EVERY_GENERATOR
def test_the_median_case_has_forty_instructions_and_its_own_name(name):
    sample = [case.function for index in range(20) for case in cases(name.split(","), 1, index, 5)]
    assert statistics.median(map(length, sample)) >= 40
    assert len({function.name for function in sample}) == len(sample)


@EVERY_GENERATOR
def test_a_case_is_rebuilt_from_its_tree_and_an_empty_tree_gives_a_small_one(name):
    for case in cases(name.split(","), 1, 0, 5):
        assert texts([replace(case)]) == texts([case])
        assert texts([pickle.loads(pickle.dumps(case))]) == texts([case])
        assert length(replace(case, tree=Tree(0, (Code(0),))).function) < 20


def test_batches_rotate_through_the_targets_that_a_release_knows():
    def targets(release):
        return {str(batch_settings(["si-wqm"], 0, i, None, release).target) for i in range(16)}

    assert {"gfx900 wave64", "gfx1030 wave32", "gfx1030 wave64", "gfx1100 wave32"} < targets(22)
    assert not any(target.startswith(("gfx11", "gfx12")) for target in targets(14))
    assert cases(["si-wqm"], 0, 1, 1, Target("gfx906"))[0].function.target.cpu == "gfx906"


@EVERY_GENERATOR
def test_every_switch_is_on_in_some_batches_and_off_in_others(name):
    batches = [batch_settings(name.split(","), 0, index).features for index in range(800)]
    assert frozenset.union(*batches) == set(GENERATORS[name].features)
    assert not frozenset.intersection(*batches)


def test_a_chain_without_a_generator_is_refused_with_the_alternatives():
    with pytest.raises(NoGeneratorError, match="si-lower-control-flow,si-wqm"):
        cases(["si-wqm", "si-i1-copies"], 0, 0, 1)


@EVERY_GENERATOR
def test_the_strategy_gives_input_that_meets_the_preconditions(name):
    @settings(max_examples=40)
    @given(functions(name))
    def check(function):
        assert violation(function, name.split(",")[0]) is None
        text = print_function(function)
        assert print_function(parse_function(text, function)) == text

    check()


def test_the_strategy_shrinks_to_a_small_program():
    def has_else_and_loop(function):
        return {"SI_ELSE", "SI_LOOP"} <= function.opcodes()

    assert length(find(functions("si-lower-control-flow"), has_else_and_loop)) <= 20


@EVERY_GENERATOR
def test_hypothesis_makes_several_draws_for_each_case_of_a_campaign(name, monkeypatch):
    draws, draw = [], ConjectureData.draw

    def counted(data, *args, **kwargs):
        draws.append(data)
        return draw(data, *args, **kwargs)

    monkeypatch.setattr(ConjectureData, "draw", counted)
    cases(name.split(","), 1, 0, 20)
    _switches, *each_case = Counter(draws).values()
    assert len(each_case) == 20
    assert min(each_case) >= 8


def test_a_few_cases_have_more_switches_than_their_batch():
    shared = batch_settings(["si-wqm"], 0, 0).features
    own = [case.settings.features for case in cases(["si-wqm"], 0, 0, 250)]
    assert all(features >= shared for features in own)
    assert 0 < sum(features != shared for features in own) < 20
