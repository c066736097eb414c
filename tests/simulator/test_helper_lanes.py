"""What si-wqm may do otherwise than its input, since the helper lanes are its choice."""

from oracle.judge import judge
from pylower.mir.parser import parse_function, parse_module
from pylower.mir.printer import print_function
from pylower.passes import run_passes

HELPERS_ALONE_ENTER = """
--- |
  define amdgpu_ps void @f() { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    successors: %bb.1, %bb.3
    liveins: $vgpr0, $vgpr1
    %0:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = COPY $vgpr1
    %2:vgpr_32 = WQM %0, implicit $exec
    %3:sreg_64 = V_CMP_EQ_U32_e64 1, %2, implicit $exec
    %4:sreg_64 = V_CMP_EQ_U32_e64 1, %1, implicit $exec
    %5:sreg_64 = S_AND_SAVEEXEC_B64 %3, implicit-def $exec, implicit-def dead $scc, implicit $exec
    S_CBRANCH_EXECZ %bb.3, implicit $exec
  bb.1:
    successors: %bb.2
    SI_KILL_I1_TERMINATOR %4, 0, implicit-def $exec, implicit-def dead $scc, implicit $exec
  bb.2:
    successors: %bb.3
    EXP_DONE 0, %2, %2, %2, %2, 0, 0, 15, implicit $exec
  bb.3:
    $exec = S_OR_B64 $exec, %5, implicit-def dead $scc
    S_ENDPGM 0
"""


def test_a_done_export_is_not_due_where_only_helpers_led_the_wave():
    (before,) = parse_module(HELPERS_ALONE_ENTER).functions
    result = judge(before, run_passes(before, ["si-wqm"]), ["si-wqm"])
    assert result.verdict == "ok", result.detail


def test_an_output_that_turns_all_lanes_off_where_there_are_helpers_is_wrong():
    (before,) = parse_module(HELPERS_ALONE_ENTER).functions
    text = print_function(run_passes(before, ["si-wqm"]))
    export = next(line for line in text.splitlines() if "EXP_DONE" in line)
    fault = """
    %90:sreg_64 = S_WQM_B64 $exec, implicit-def dead $scc
    S_CMP_EQ_U64 %90, $exec, implicit-def $scc
    $exec = S_CSELECT_B64 $exec, 0, implicit $scc
"""
    after = parse_function(text.replace(export, fault + export), before)
    assert judge(before, after, ["si-wqm"]).verdict == "miscompile"


SAMPLE_BESIDE_WQM = """
--- |
  define CONVENTION void @f() { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1, $sgpr0_sgpr1_sgpr2_sgpr3, $sgpr8_sgpr9_sgpr10_sgpr11_sgpr12_sgpr13_sgpr14_sgpr15
    %0:sgpr_128 = COPY $sgpr0_sgpr1_sgpr2_sgpr3
    %1:sgpr_256 = COPY $sgpr8_sgpr9_sgpr10_sgpr11_sgpr12_sgpr13_sgpr14_sgpr15
    %2:vgpr_32 = COPY $vgpr0
    %3:vgpr_32 = WQM %2, implicit $exec
    BUFFER_STORE_DWORD_OFFSET_exact %3, %0, 0, 4, 0, 0, implicit $exec
    %4:vgpr_32 = V_ADD_U32_e32 1, $vgpr1, implicit $exec
    %5:vgpr_32 = IMAGE_SAMPLE_V1_V1 %4, %1, %0, 1, 0, 0, 0, 0, 0, 0, 0, implicit $exec :: (load (s32))
    BUFFER_STORE_DWORD_OFFSET_exact %5, %0, 0, 0, 0, 0, implicit $exec
    S_ENDPGM 0
"""


def test_only_a_pixel_shader_owes_a_sample_its_helper_lanes():
    compute, pixel = (
        parse_module(SAMPLE_BESIDE_WQM.replace("CONVENTION", name)).functions[0]
        for name in ("amdgpu_cs", "amdgpu_ps")
    )
    after = run_passes(compute, ["si-wqm"])
    assert judge(compute, after, ["si-wqm"]).verdict == "ok"
    assert (
        judge(pixel, parse_function(print_function(after), pixel), ["si-wqm"]).verdict
        == "miscompile"
    )


KILLED_AND_BACK = """
--- |
  define amdgpu_ps void @f() "amdgpu-ps-wqm-outputs" { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2
    %0:vgpr_32 = COPY $vgpr2
    %1:vreg_64 = COPY $vgpr0_vgpr1
    %2:sreg_64_xexec = V_CMP_LT_U32_e64 3, %0, implicit $exec
    SI_KILL_I1_TERMINATOR %2, -1, implicit-def $exec, implicit-def dead $scc, implicit $exec
  bb.1:
    $exec = S_OR_B64 $exec, %2, implicit-def dead $scc
    %3:sreg_64_xexec = S_MOV_B64 0
    SI_DEMOTE_I1 %3, -1, implicit-def $exec, implicit-def dead $scc, implicit $exec
    EXP 7, %0, %0, %0, %0, 0, 0, 15, implicit $exec
    GLOBAL_STORE_DWORD %1, %0, 388, 0, implicit $exec
    %4:sreg_64 = S_ANDN2_B64 %2, %2, implicit-def dead $scc
    $exec = S_OR_B64 $exec, %4, implicit-def dead $scc
    $vgpr0 = COPY %0
    SI_RETURN_TO_EPILOG $vgpr0
"""


def test_killed_lanes_that_the_input_turns_on_again_are_helpers_after_a_demote():
    (before,) = parse_module(KILLED_AND_BACK).functions
    result = judge(before, run_passes(before, ["si-wqm"]), ["si-wqm"])
    assert result.verdict == "ok", result.detail


DONE_IN_WATERFALL = """
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1
    %0:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = COPY $vgpr1
    %2:vgpr_32 = WQM %0, implicit $exec
    %3:vgpr_32 = V_AND_B32_e32 1, %2, implicit $exec
    %4:sreg_64 = S_MOV_B64 $exec
  bb.1:
    %5:sgpr_32 = V_READFIRSTLANE_B32 %3, implicit $exec
    %6:sreg_64 = V_CMP_EQ_U32_e64 %5, %3, implicit $exec
    %7:sreg_64 = S_AND_SAVEEXEC_B64 %6, implicit-def $exec, implicit-def dead $scc, implicit $exec
  bb.3:
    EXP_DONE 3, %1, %1, %1, %1, 0, 0, 15, implicit $exec
    $exec = S_XOR_B64_term $exec, %7, implicit-def dead $scc
    S_CBRANCH_EXECNZ %bb.1, implicit $exec
  bb.2:
    $exec = S_MOV_B64 %4
    S_ENDPGM 0
"""


def test_helper_lanes_may_decide_which_turn_of_a_waterfall_comes_first():
    (before,) = parse_module(DONE_IN_WATERFALL).functions
    result = judge(before, run_passes(before, ["si-wqm"]), ["si-wqm"])
    assert result.verdict == "ok", result.detail
