"""The judge on edits of si-wqm's output: wrong switches and kills are caught, harmless moves pass.

The inputs are the functions of `wqm/*.mir`, where the unedited output can be read.
"""

from pathlib import Path

import pytest

from oracle.judge import judge
from oracle.verdict import Verdict
from pylower.mir.parser import parse_function, parse_instr, read_module
from pylower.mir.printer import print_instr
from pylower.mir.target import Target
from pylower.passes import run_passes

PASSES = ("si-wqm",)


def find(function, text):
    """The block and position of the first instruction that contains `text`."""
    return next(
        (block, position)
        for block in function.blocks
        for position, instr in enumerate(block.instrs)
        if text in print_instr(instr, function)
    )


def delete(text):
    def edit(function):
        block, position = find(function, text)
        del block.instrs[position]

    return edit


def move(text, distance):
    def edit(function):
        block, position = find(function, text)
        block.instrs.insert(position + distance, block.instrs.pop(position))

    return edit


def replace(text, old, new):
    def edit(function):
        block, position = find(function, text)
        line = print_instr(block.instrs[position], function)
        assert old in line
        block.instrs[position] = parse_instr(line.replace(old, new), function.classes)

    return edit


WRONG = {
    "no switch into WQM": ("sample", delete("S_WQM")),
    "late switch into WQM": ("sample", move("S_WQM", 4)),
    "early switch back into WQM": ("store_in_branch", move("$exec = COPY", -1)),
    "no switch back into WQM": ("store_in_branch", delete("$exec = COPY")),
    "no switch into Exact": ("sample", delete("S_AND_B64")),
    "early switch into Exact": ("sample", move("S_AND_B64", -1)),
    "late switch into Exact": ("sample", move("S_AND_B64", 2)),
    "switch over a live SCC": ("switch_saves_scc", delete("$scc = COPY")),
    "no switch into WWM": (
        "whole_wave",
        replace("ENTER_STRICT", "ENTER_STRICT_WWM -1", "S_OR_SAVEEXEC_B64 0"),
    ),
    "early switch into WWM": ("whole_wave", move("ENTER_STRICT", -3)),
    "no switch out of WWM": ("whole_wave", delete("EXIT_STRICT")),
    "early switch out of WWM": ("whole_wave", move("EXIT_STRICT", -2)),
    "no switch into strict WQM": (
        "whole_quad_in_branch",
        replace("ENTER_STRICT", "ENTER_STRICT_WQM -1", "S_OR_SAVEEXEC_B64 0"),
    ),
    "late switch into strict WQM": ("whole_quad_in_branch", move("ENTER_STRICT", 1)),
    "no switch out of strict WQM": ("whole_quad_in_branch", delete("EXIT_STRICT")),
    "early switch out of strict WQM": ("whole_quad_in_branch", move("EXIT_STRICT", -1)),
    "kill leaves its lanes on": ("kill", delete("S_AND_B64_term")),
    "float kill leaves its lanes on": ("kill_by_float", delete("S_ANDN2_B64_term")),
    "float kill spares NaN": ("kill_by_float", replace("V_CMP_NLE", "NLE", "GT")),
    "demote turns off a needed helper": ("demote", replace("sreg_64 = S_WQM", "S_WQM", "S_MOV")),
}
HARMLESS = {
    "Exact after the sample": ("sample", move("S_AND_B64", 1)),
    "WWM after a scalar copy": ("whole_wave", move("ENTER_STRICT", 1)),
    "WWM ends after the move": ("whole_wave", move("EXIT_STRICT", 1)),
    "Exact ahead of the first store's scalar": ("store_ahead_of_sample", move("S_AND_B64", 1)),
}


@pytest.fixture(scope="module")
def examples():
    paths = Path(__file__).with_name("wqm").glob("*.mir")
    return {fn.name: fn for path in paths for fn in read_module(path, Target("gfx900")).functions}


def verdict_after(edit, before):
    after = run_passes(before, PASSES)
    assert judge(before, after, PASSES).verdict is Verdict.OK
    edit(after)
    return judge(before, after, PASSES).verdict


@pytest.mark.parametrize(("name", "edit"), WRONG.values(), ids=WRONG)
def test_wrong_edit_is_a_miscompile(examples, name, edit):
    assert verdict_after(edit, examples[name]) is Verdict.MISCOMPILE


@pytest.mark.parametrize(("name", "edit"), HARMLESS.values(), ids=HARMLESS)
def test_harmless_move_passes(examples, name, edit):
    assert verdict_after(edit, examples[name]) is Verdict.OK


def test_an_initialiser_that_llvm_18_has_lowered_raises_no_alarm(examples):
    text = """
name: f
body: |
  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2
    $exec = S_MOV_B64 -1
    %0:vreg_64 = COPY $vgpr0_vgpr1
    %1:vgpr_32 = COPY $vgpr2
    %2:vgpr_32 = WQM %1, implicit $exec
    GLOBAL_STORE_DWORD %0, %2, 0, 0, implicit $exec
    S_ENDPGM 0
"""
    before = parse_function(text, like=examples["sample"])
    assert verdict_after(delete("GLOBAL_STORE"), before) is Verdict.MISCOMPILE
