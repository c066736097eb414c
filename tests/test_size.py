"""The work of `check` grows no faster than the function. It is counted in calls, not timed."""

import sys

import pytest

from benchmarks.size import function_text, shapes_of
from fuzz.compare import compare
from oracle.judge import Reference
from oracle.llvm import open_llvm
from pylower.mir.parser import parse_module
from pylower.mir.target import Target
from pylower.passes import PASSES, run_passes

SMALL, TIMES = 200, 5


def function(name, shape, instructions):
    text = function_text(name, shapes_of(name)[shape], instructions)
    return parse_module(text, Target("gfx900")).functions[0]


def calls(work):
    count = 0

    def watch(*_):
        nonlocal count
        count += 1

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("name", PASSES)
def test_each_shape_is_valid_input_that_the_pass_changes(name, llc22):
    with open_llvm(llc22) as llvm:
        results = compare([function(name, shape, 60) for shape in shapes_of(name)], [name], llvm)
    assert {(r.llvm.verdict, r.pylower.verdict, r.changed) for r in results} == {("ok", "ok", True)}


@pytest.mark.parametrize(("name", "shape"), [(p, s) for p in PASSES for s in shapes_of(p)])
def test_the_work_is_linear(name, shape):
    def costs(instructions):
        fn = function(name, shape, instructions)
        after = run_passes(fn, [name])
        judging = calls(lambda: Reference(fn, [name], thorough=False).judge(after))
        return calls(lambda: run_passes(fn, [name])), judging

    for small, large in zip(costs(SMALL), costs(SMALL * TIMES), strict=True):
        assert large < 1.5 * TIMES * small
