"""Sharing arrays between an input's run and an output's changes nothing that is observed."""

from operator import call

import numpy as np
import pytest

from fuzz.generate import cases
from oracle.sim import meaning, packed
from oracle.sim.entry import entry_for
from oracle.sim.program import load
from oracle.sim.results import Results
from oracle.sim.run import default_budget, run
from pylower.passes import PASSES, run_passes


def observed(before, name):
    after, how = run_passes(before, [name]), meaning.of_input(before, [name])
    programs = load(before, how), load(after, meaning.of_output(after, how))
    entry = entry_for(programs[0], 0)
    machines = [run(each, entry, packed.ALL, default_budget(each)).machine for each in programs]
    return [
        (effect.lanes, bits if isinstance(bits, int) else bits.tobytes(), unknown)
        for machine in machines
        for effect in (*machine.effects, *machine.wave_effects)
        for bits, unknown in effect.values
    ]


@pytest.mark.parametrize("name", PASSES)
def test_effects_are_those_of_computing_everything_anew(name, monkeypatch):
    functions = [case.function for index in range(20) for case in cases([name], 1, index, 3)]
    shared = [observed(function, name) for function in functions]
    for method in ("of", "of_two"):
        monkeypatch.setattr(Results, method, lambda _, compute, *args: compute(*args))
    assert shared == [observed(function, name) for function in functions]
    assert sum(map(bool, shared)) > len(functions) // 2


def test_an_array_in_the_place_of_a_freed_one_gets_its_own_result():
    results = Results()
    sums = [int(results.of(np.add, 1, np.array([n]))[0]) for n in range(2000)]
    assert sums == list(range(1, 2001))


def test_each_of_two_arrays_counts_and_is_held():
    results, one = Results(), np.array([1])
    for n in range(2000):
        assert results.of_two(call, np.subtract, np.array([n]), one)[0] == n - 1
        assert results.of_two(call, np.subtract, one, np.array([n]))[0] == 1 - n


def test_the_same_question_is_answered_once():
    results, words = Results(), np.arange(4)
    assert results.of(np.add, 1, words) is results.of(np.add, 1, words)
    assert results.of(np.add, 2, words).tolist() == [2, 3, 4, 5]
