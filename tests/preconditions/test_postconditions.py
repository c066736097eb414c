"""What a real llc gives meets each postcondition; a pass that did nothing does not."""

import shutil

import pytest

from fuzz.generate import cases
from oracle.llvm import open_llvm
from oracle.llvm.batch import run_passes
from oracle.stages.postconditions import left_unlowered
from pylower.mir.parser import parse_function, parse_module
from pylower.mir.target import Target

I1, LCF, WQM = "si-i1-copies", "si-lower-control-flow", "si-wqm"
CLOBBERS = "implicit-def $exec, implicit-def $scc, implicit $exec"
FUNCTION = """\
name: f
body: |
  bb.0:
    %c:sreg_64 = COPY $sgpr0_sgpr1
    %x:vgpr_32 = COPY $vgpr0
    ;reached
    S_BRANCH %bb.2
  bb.1:
    ;unreachable
  bb.2:
    S_ENDPGM 0
"""


def function_with(line, place=";reached", fields=""):
    return parse_module(fields + FUNCTION.replace(place, line), Target("gfx900")).functions[0]


@pytest.mark.parametrize("release", [14, 16, 19, 22])
@pytest.mark.parametrize("name", [I1, LCF, WQM])
def test_llc_leaves_nothing_unlowered(missing_tool, name, release):
    llc = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
    target = Target("gfx900")
    inputs = [cases([name], 0, index, 1, target, release)[0].function for index in range(20)]
    with open_llvm(llc) as llvm:
        outcomes = run_passes(llvm, inputs, [name])
    lowered = [(fn, o.text) for fn, o in zip(inputs, outcomes, strict=True) if o.text]
    assert any(left_unlowered(fn, [name], release) for fn, _ in lowered)
    for fn, text in lowered:
        assert left_unlowered(parse_function(text, fn), [name], release) is None


@pytest.mark.parametrize(
    ("name", "line", "what"),
    [
        (I1, "%b:vreg_1 = COPY %c", "COPY to a vreg_1"),
        (I1, "%b:vreg_1 = IMPLICIT_DEF", "IMPLICIT_DEF to a vreg_1"),
        (LCF, f"SI_END_CF %c, {CLOBBERS}", "SI_END_CF"),
        (WQM, "%y:vgpr_32 = SOFT_WQM %x, implicit $exec", "SOFT_WQM"),
        (WQM, "%y:vgpr_32 = STRICT_WWM %x, implicit $exec", "STRICT_WWM"),
        (WQM, "%l:sreg_64 = SI_LIVE_MASK", "SI_LIVE_MASK"),
        (WQM, f"SI_DEMOTE_I1 %c, 0, {CLOBBERS}", "SI_DEMOTE_I1"),
        (WQM, f"SI_KILL_I1_TERMINATOR %c, 0, {CLOBBERS}", "SI_KILL_I1_TERMINATOR"),
        (WQM, "SI_INIT_EXEC 1, implicit-def $exec", "SI_INIT_EXEC"),
    ],
)
def test_a_pass_answers_for_its_own_pseudos(name, line, what):
    function = function_with(line)
    assert left_unlowered(function, [name]) == f"A pseudo is left unlowered: {what}"
    assert left_unlowered(function, {I1, LCF, WQM, "si-optimize-exec-masking"} - {name}) is None


def test_what_llvm_leaves_by_design():
    assert not left_unlowered(function_with("%l:sreg_64 = SI_PS_LIVE", ";unreachable"), [WQM])
    assert not left_unlowered(function_with("SI_INIT_EXEC 1, implicit-def $exec"), [WQM], 16)
    assert not left_unlowered(function_with("%m:sreg_64 = COPY undef %b:vreg_1"), [I1])
    selected = function_with("%b:vreg_1 = COPY %c", fields="selected: true\n")
    assert not left_unlowered(selected, [I1])
