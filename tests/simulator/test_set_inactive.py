"""V_SET_INACTIVE whose second operand is computed."""

from oracle.judge import judge
from oracle.verdict import Verdict
from pylower.mir.parser import parse_module
from pylower.mir.target import Target
from pylower.passes import run_passes

FILLED_FROM_A_VGPR = """\
name: f
body: |
  bb.0:
    liveins: $vgpr0
    %x:vgpr_32 = COPY $vgpr0
    %filler:vgpr_32 = V_MOV_B32_e32 7, implicit $exec
    %y:vgpr_32 = V_SET_INACTIVE_B32 0, %x, 0, %filler, undef %m:sreg_64_xexec, implicit $exec
    %z:vgpr_32 = DS_SWIZZLE_B32 %y, 1055, 0, implicit $exec
    early-clobber %r:vgpr_32 = STRICT_WWM %z, implicit $exec
    S_ENDPGM 0, implicit %r
"""


def test_what_inactive_lanes_are_set_to_is_computed_in_them():
    (before,) = parse_module(FILLED_FROM_A_VGPR, Target("gfx900")).functions
    after = run_passes(before, ["si-wqm"])
    assert judge(before, after, ["si-wqm"]).verdict is Verdict.OK
    instrs = after.blocks[0].instrs
    assert [instr.opcode for instr in instrs[1:3]] == ["ENTER_STRICT_WWM", "V_MOV_B32_e32"]
    instrs[1:3] = reversed(instrs[1:3])
    assert judge(before, after, ["si-wqm"]).verdict is Verdict.MISCOMPILE
