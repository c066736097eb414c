"""Real pipeline output is never invalid; each rule refuses what breaks it."""

import subprocess
from pathlib import Path

import pytest

from fuzz.known import all_bugs
from oracle.stages.preconditions import CONTRACTS, passes_due, violation
from pylower.mir.parser import parse_module
from pylower.mir.runline import read_run_options
from pylower.mir.target import Target

I1, LCF, WQM, OEM = CONTRACTS
UNUSUAL = Path(__file__).with_name("unusual.ll")
KNOWN_BUGS = [
    r.path for bug in all_bugs() if bug.reach != "contrived" for r in bug.reproducers if r.replayed
]
CLOBBERS = "implicit-def $exec, implicit-def $scc, implicit $exec"
KILL = f"SI_KILL_I1_TERMINATOR %c, 0, {CLOBBERS}"

REGION = f"""\
name: f
body: |
  bb.0:
    %x:vgpr_32 = COPY $vgpr0
    %c:sreg_64 = V_CMP_EQ_U32_e64 0, %x, implicit $exec
    ;entry
    %m:sreg_64 = SI_IF %c, %bb.2, {CLOBBERS}
  bb.1:
    ;then
  bb.2:
    ;join
    SI_END_CF %m, {CLOBBERS}
    ;after
    S_ENDPGM 0
"""
STRAIGHT = """\
--- |
  define amdgpu_ps void @f() { ret void }
---
name: f
body: |
  bb.0:
    %c:sreg_64 = COPY $sgpr0_sgpr1
    ;entry
  bb.1:
    ;then
  bb.2:
    S_ENDPGM 0
"""


def captured(llc, pass_name, *args):
    target = Target("gfx1030", "+wavefrontsize64", "amdgcn-amd-amdpal")
    command = [llc, *target.llc_args(), *args, f"-stop-before={pass_name}", UNUSUAL, "-o", "-"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {fn.name: fn for fn in parse_module(text, target).functions}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("pass_name", CONTRACTS)
def test_pipeline_output_is_valid(llc22, pass_name, level):
    functions = captured(llc22, pass_name, level)
    assert len(functions) > 10
    assert {name: violation(fn, pass_name) for name, fn in functions.items()} == dict.fromkeys(
        functions
    )


@pytest.mark.parametrize(
    ("due", "stage"),
    [
        (I1, "in SSA form"),
        (LCF, "after PHI elimination"),
        (WQM, "after si-lower-control-flow"),
        (OEM, "after register allocation"),
    ],
)
def test_other_passes_refuse_it_and_name_the_stage(llc22, due, stage):
    fn = captured(llc22, due)["indexed_in_a_branch"]
    assert passes_due(fn) == {due}
    for other in CONTRACTS.keys() - {due}:
        assert stage in violation(fn, other)
        assert f"--pass {due}" in violation(fn, other)


def test_generic_mir_is_too_early(llc22):
    fn = captured(llc22, "legalizer", "-global-isel")["constant"]
    assert "before instruction selection" in violation(fn, LCF)


@pytest.mark.parametrize("path", KNOWN_BUGS, ids=lambda path: path.stem)
def test_known_bugs_are_valid(path):
    text = path.read_text()
    passes = read_run_options(text).passes
    assert {violation(fn, *passes) for fn in parse_module(text).functions} == {None}


@pytest.mark.parametrize(
    ("passes", "template", "old", "new", "cause"),
    [
        ([LCF], REGION, "SI_END_CF %m,", "S_NOP 0,", "reaches no SI_END_CF"),
        ([LCF], REGION, "SI_END_CF %m,", "SI_END_CF $vcc,", "whole virtual register"),
        ([LCF], REGION, "SI_IF %c,", "SI_IF %c.sub0,", "whole virtual register"),
        ([LCF], REGION, "SI_END_CF %m,", "SI_END_CF", "needs 1 operand"),
        ([LCF], REGION, ";after", f"SI_END_CF %c, {CLOBBERS}", "no SI_IF, SI_ELSE or loop"),
        ([LCF], REGION, ";then", "%n:sreg_64 = COPY %m\n    S_NOP 0, implicit %n", "saved mask %n"),
        ([LCF], REGION, ";after", "S_NOP 0, implicit $scc", "SCC that SI_END_CF"),
        ([LCF], REGION, ";then", "liveins: $scc\n    S_NOP 0, implicit $scc", "SCC that SI_IF"),
        ([LCF], REGION, ";join", "%y:vgpr_32 = COPY %x", "hoisted over COPY"),
        ([LCF], REGION, ";join", "%y:sreg_64 = COPY $exec", "hoisted over COPY"),
        ([LCF], REGION, ";join", "%y:vgpr_32 = V_MOV_B32_e32 0, implicit $exec", "over V_MOV"),
        ([LCF], REGION, ";then", "$exec = S_MOV_B64 %c", "writes EXEC inside an if"),
        ([LCF], REGION, ";then", "$exec = S_XOR_B64_term $exec, %c", "writes EXEC inside an if"),
        ([LCF], REGION, ";then", f"%n:sreg_64 = COPY %m\n    %m = SI_ELSE %n, %bb.2, {CLOBBERS}", "earlier block"),
        ([LCF, WQM], REGION, ";then", KILL, "amdgpu_ps"),
        ([I1], REGION, ";then", "%b:vreg_1 = COPY %c\n    S_NOP 0, implicit %b", "only COPY, PHI"),
        ([I1], REGION, ";join", "%b:vreg_1 = PHI %c, %bb.0, %c, %bb.1", "takes %c"),
        ([I1], REGION, ";then", "%x = COPY $vgpr1", "several definitions of %x"),
        ([I1], STRAIGHT, ";then", "S_CBRANCH_SCC0 %bb.2, implicit $scc", "own block does not"),
        ([WQM], STRAIGHT, ";entry", f"{KILL}\n    S_CBRANCH_EXECZ %bb.2", "one successor"),
        ([WQM], STRAIGHT, ";then", "SI_INIT_EXEC 1", "not in the entry block"),
        ([WQM], STRAIGHT, ";entry", "SI_INIT_EXEC 1\n    SI_INIT_EXEC 3", "a second time"),
        ([WQM], STRAIGHT, ";entry", "%n:sreg_32 = S_MOV_B32 1\n    SI_INIT_EXEC_FROM_INPUT %n, 0", "live-in SGPR"),
        ([WQM], STRAIGHT, ";then", "%s:sreg_64 = ENTER_STRICT_WWM -1", "after si-wqm"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)  # fmt: skip
def test_each_rule(passes, template, old, new, cause):
    assert violation(parse_module(template).functions[0], *passes) is None
    assert cause in violation(parse_module(template.replace(old, new)).functions[0], *passes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (";join", "%y:sreg_32 = S_MOV_B32 1"),
        (";join", "%m = COPY %m\n    %y:vgpr_32 = COPY %x"),
        (";after", "$exec = S_MOV_B64 %c"),
        (";after", "S_CMP_EQ_U32 0, 0, implicit-def $scc\n    S_NOP 0, implicit $scc"),
        (";then", "DBG_VALUE %m, $noreg"),
    ],
)
def test_harmless_near_misses(old, new):
    assert violation(parse_module(REGION.replace(old, new)).functions[0], LCF) is None
