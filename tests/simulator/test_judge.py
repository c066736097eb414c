"""What the judge calls right, wrong and inconclusive."""

import pytest

from oracle.explain import explain
from oracle.judge import Reference, judge, trace
from oracle.verdict import Verdict
from pylower.passes import run_passes

E = "implicit $exec"
SCC = "implicit-def dead $scc"
PSEUDO = f"implicit-def dead $exec, {SCC}, {E}"
LCF = ["si-lower-control-flow"]

IF = f"""
    %c:sreg_64 = V_CMP_GT_U32_e64 8, %v, {E}
    %m:sreg_64 = SI_IF %c, %bb.2, {PSEUDO}
    S_BRANCH %bb.1
    bb.1:
    STORE %v
    bb.2:
    SI_END_CF %m, {PSEUDO}
    STORE %v
    S_ENDPGM 0
"""
LOWERED = f"""
    %c:sreg_64 = V_CMP_GT_U32_e64 8, %v, {E}
    %m:sreg_64 = S_AND_SAVEEXEC_B64 %c, implicit-def $exec, {SCC}, {E}
    S_CBRANCH_EXECZ %bb.2, {E}
    bb.1:
    STORE %v
    bb.2:
    $exec = S_OR_B64 $exec, %m, {SCC}
    STORE %v
    S_ENDPGM 0
"""


def test_right_lowering_is_ok_and_says_what_it_saw(function):
    result = judge(function(IF), function(LOWERED), LCF)
    assert (result.verdict, result.blocks_reached, result.blocks) == (Verdict.OK, 3, 3)


def test_lost_lanes_come_with_a_counterexample_that_replays(function):
    after = function(LOWERED.replace("S_OR_B64", "S_AND_B64"))
    example = judge(function(IF), after, LCF).counterexample
    assert (example.kind, example.wave, example.lane) == ("missing", 0, 8)
    wrong = example.output_path[example.wrong_step]
    assert (wrong.block, wrong.text.split()[0], wrong.exec) == (2, "GLOBAL_STORE_DWORD", 0xFF)
    assert "0x00000000000000ff off" in explain(example, verbose=True)
    assert example.culprit.text.startswith("$exec = S_AND_B64")
    assert trace(after, example.wave).steps == example.output_path


def test_output_may_define_what_the_input_does_not_but_not_the_reverse(function):
    undefined = function("%x:vgpr_32 = IMPLICIT_DEF\nSTORE %x\nS_ENDPGM 0")
    zero = function(f"%x:vgpr_32 = V_MOV_B32_e32 0, {E}\nSTORE %x\nS_ENDPGM 0")
    assert judge(undefined, zero).detail.endswith("is undefined")
    both = function("STORE %v\n%x:vgpr_32 = IMPLICIT_DEF\nSTORE %x\nS_ENDPGM 0")
    assert judge(both, function("STORE %v\nSTORE %v\nS_ENDPGM 0")).verdict is Verdict.OK
    assert judge(zero, undefined).counterexample.kind == "undefined"
    assert not Reference(undefined).well_defined
    assert Reference(zero).well_defined


def test_opcode_without_a_handler_is_a_function_of_its_operands(function):
    def hashed(opcode, operand, extra=""):
        return function(f"{extra}\n%x:vgpr_32 = {opcode} {operand}, {E}\nSTORE %x\nS_ENDPGM 0")

    before = hashed("V_SIN_F32_e32", "%v")
    assert judge(before, hashed("V_SIN_F32_e32", "%w", "%w:vgpr_32 = COPY %v")).verdict == "ok"
    assert judge(before, hashed("V_COS_F32_e32", "%v")).verdict == "miscompile"
    assert judge(before, hashed("V_SIN_F32_e32", "%s")).verdict == "miscompile"


@pytest.mark.parametrize(
    "instr", ["$exec = S_NEWER_B64 $exec", "%x:vgpr_32 = V_PERMLANE_BCAST_B32_e64 %v, 0, 0"]
)
def test_hash_never_stands_for_exec_or_other_lanes(function, instr):
    fn = function(f"{instr}\nSTORE %v\nS_ENDPGM 0")
    result = judge(fn, fn)
    assert result.verdict is Verdict.INCONCLUSIVE
    assert instr.split("= ")[1].split()[0] in result.detail


@pytest.mark.parametrize(("other", "verdict"), [("12345", "inconclusive"), ("%id", "ok")])
def test_change_that_no_wave_runs_is_ok_only_if_none_can(function, other, verdict):
    """A hardware register may hold anything, but no wave can set it."""
    code = f"""
        %id:sreg_32 = S_GETREG_B32 63492
        S_CMP_{"EQ" if other == "%id" else "LG"}_U32 %id, {other}, implicit-def $scc
        S_CBRANCH_SCC1 %bb.2, implicit $scc
        bb.1:
        %x:vgpr_32 = V_MOV_B32_e32 1, {E}
        STORE %x
        bb.2:
        STORE %v
        S_ENDPGM 0
    """
    result = judge(function(code), function(code.replace("STORE %x", "STORE %v")))
    assert (result.verdict, result.blocks_reached) == (verdict, 2)
    assert result.blocks_unreachable == (verdict == "ok")


def test_input_that_branches_on_undefined_is_not_judged(function):
    result = judge(function(IF.replace("8, %v", "8, undef %u:vgpr_32")), function(LOWERED), LCF)
    assert result.verdict is Verdict.INCONCLUSIVE
    assert "undefined" in result.detail


def counted_loop(turns, step=1):
    return f"""
        %n:sreg_32 = S_MOV_B32 0
        bb.1:
        %n:sreg_32 = S_ADD_I32 %n, {step}, {SCC}
        S_CMP_LT_U32 %n, {turns}, implicit-def $scc
        S_CBRANCH_SCC1 %bb.1, implicit $scc
        bb.2:
        S_ENDPGM 0, implicit %n
    """


def test_output_that_runs_on_is_wrong(function):
    result = judge(function(counted_loop(3)), function(counted_loop(3, step=0)))
    assert result.counterexample.kind == "endless"


def test_what_follows_a_long_loop_is_still_seen(function):
    result = judge(function(counted_loop(5000)), function(counted_loop(5001)))
    assert result.counterexample.expected.endswith("(5000)")


def test_endless_input_is_compared_as_far_as_it_ran(function):
    def spin(value):
        return function(f"bb.1:\n%x:vgpr_32 = V_MOV_B32_e32 {value}, {E}\nSTORE %x\nS_BRANCH %bb.1")

    assert judge(spin(1), spin(2)).verdict is Verdict.MISCOMPILE


def test_rare_constant_of_the_function_is_tried(function):
    def guarded(operand):
        return function(
            IF.replace("GT_U32_e64 8", "EQ_U32_e64 123456").replace("STORE %v", operand, 1)
        )

    assert judge(guarded("STORE %v"), guarded("S_NOP 0")).verdict is Verdict.MISCOMPILE


def test_load_in_a_strict_expression_sees_the_same_memory_on_both_sides(function):
    expression = f"""
        %a:vreg_64 = V_MOV_B64_PSEUDO 0, {E}
        %x:vgpr_32 = GLOBAL_LOAD_DWORD %a, 0, 0, {E}
        %y:vgpr_32 = V_MOV_B32_dpp %x, %x, 27, 15, 15, 1, {E}
    """
    before = f"STORE %v\n{expression}%z:vgpr_32 = STRICT_WQM %y, {E}\nSTORE %z"
    enter = f"%e:sreg_64 = ENTER_STRICT_WQM -1, implicit-def $exec, {SCC}, {E}"
    after = f"STORE %v\n{enter}{expression}$exec = EXIT_STRICT_WQM %e\nSTORE %y"
    assert judge(function(before), function(after), ["si-wqm"]).verdict is Verdict.OK
    unbracketed = function(f"STORE %v\n{expression}STORE %y")
    assert judge(function(before), unbracketed, ["si-wqm"]).verdict is Verdict.MISCOMPILE


def test_ballot_in_a_shader_with_helper_lanes_may_count_them_or_not(function):
    ballot = f"%b:sreg_64 = COPY $exec\n%n:vgpr_32 = V_BCNT_U32_B32_e64 %b.sub0, 0, {E}\nSTORE %n"
    before = function(f"%w:vgpr_32 = WQM %v, {E}\n{ballot}", convention="amdgpu_ps")
    assert judge(before, function(ballot, convention="amdgpu_ps"), ["si-wqm"]).verdict == "ok"
    wrong = function(ballot.replace("%b.sub0, 0", "%b.sub0, 1"), convention="amdgpu_ps")
    assert judge(before, wrong, ["si-wqm"]).verdict == "miscompile"


def test_a_strict_select_may_find_helper_lanes_in_a_saved_exec_or_not(function):
    save = f"%m:sreg_64_xexec = S_OR_SAVEEXEC_B64 0, implicit-def $exec, {SCC}, {E}"
    select = f"""
        %k:sreg_64_xexec = COPY %m
        %x:vgpr_32 = V_CNDMASK_B32_e64 0, 3, 0, 7, %k, {E}
        %r:sgpr_32 = V_READLANE_B32 %x, 5
    """
    marked = f"%w:vgpr_32 = WQM %v, {E}\n{save}{select}%z:sgpr_32 = STRICT_WWM %r, {E}"
    before = function(f"{marked}\n%y:vgpr_32 = COPY %z\nSTORE %y", convention="amdgpu_ps")
    enter = f"%e:sreg_64 = ENTER_STRICT_WWM -1, implicit-def $exec, {SCC}, {E}"
    after = f"{save}\n{enter}{select}$exec = EXIT_STRICT_WWM %e\n%y:vgpr_32 = COPY %r\nSTORE %y"
    assert judge(before, function(after, convention="amdgpu_ps"), ["si-wqm"]).verdict == "ok"
    wrong = function(after.replace("0, 7, %k", "0, 8, %k"), convention="amdgpu_ps")
    assert judge(before, wrong, ["si-wqm"]).verdict == "miscompile"


def test_live_ins_count_after_allocation_but_revived_dead_parts_do_not(function):
    def allocated(first, second):
        body = f"""
            $sgpr3 = S_MOV_B32 {first}
            S_NOP 0, implicit killed $sgpr3
            $sgpr2 = S_MOV_B32 {second}, implicit-def $sgpr2_sgpr3
            bb.1:
            liveins: $sgpr2_sgpr3
            S_ENDPGM 0
        """
        return function(body, head="bb.0:\n")

    passes = ["si-optimize-exec-masking"]
    assert judge(allocated(1, 2), allocated(9, 2), passes).verdict is Verdict.OK
    assert judge(allocated(1, 2), allocated(1, 9), passes).verdict is Verdict.MISCOMPILE


def test_unnamed_passes_are_told_from_the_two_functions(function):
    def shader(code, marker):
        return function(f"{marker}\n{code}".replace("STORE %v", "STORE %w"), convention="amdgpu_ps")

    before = shader(IF, f"%w:vgpr_32 = WQM %v, {E}")
    assert judge(before, shader(LOWERED, f"%w:vgpr_32 = WQM %v, {E}")).verdict is Verdict.OK
    assert judge(before, shader(LOWERED, "%w:vgpr_32 = COPY %v")).verdict is Verdict.OK


def test_output_that_never_gets_to_the_stores_of_an_endless_input_is_wrong(function):
    def spin(body):
        return function(f"bb.1:\n{body}\nS_BRANCH %bb.1")

    slower = spin(f"%x:vgpr_32 = V_MOV_B32_e32 1, {E}\n" * 3 + "STORE %v")
    assert judge(spin("STORE %v"), slower).verdict is Verdict.INCONCLUSIVE
    assert judge(spin("STORE %v"), spin("S_NOP 0")).counterexample.kind == "missing"


def test_output_may_run_off_its_end_only_where_the_input_does(function):
    def without_end(code):
        return function(code.replace("S_ENDPGM 0", ""))

    assert judge(function(IF), without_end(LOWERED)).counterexample.kind == "runaway"
    assert judge(without_end(IF), without_end(LOWERED)).verdict is Verdict.OK


@pytest.mark.parametrize("instr", ["S_TRAP 2", "S_BARRIER"])
def test_trap_or_barrier_must_be_skipped_when_no_lane_enters(function, instr):
    before, after = (code.replace("STORE %v", instr, 1) for code in (IF, LOWERED))
    unskipped = after.replace(f"S_CBRANCH_EXECZ %bb.2, {E}", "")
    assert judge(function(before), function(after)).verdict is Verdict.OK
    assert judge(function(before), function(unskipped)).counterexample.kind == "extra"


def test_ok_says_so_where_there_was_no_effect_to_compare(function):
    before, after = (function(code.replace("STORE %v", "")) for code in (IF, LOWERED))
    assert "only its ending was compared" in judge(before, after).detail
    assert not judge(function(IF), function(LOWERED)).detail


def test_allocated_output_with_other_blocks_or_live_ins_is_judged_by_its_effects(function):
    def verdict(before, after):
        head = "bb.0:\n  $sgpr2 = S_MOV_B32 1\n"
        pair = (function(body, head=head) for body in (before, after))
        return judge(*pair, ["si-optimize-exec-masking"]).verdict

    before = "bb.1:\nliveins: $sgpr2\nS_ENDPGM 0, implicit $sgpr2"
    assert verdict(before, before.replace("liveins:", "liveins: $sgpr7,")) is Verdict.OK
    assert verdict(before, f"bb.2:\nliveins: $sgpr2\n{before}") is Verdict.OK
    assert verdict(before, f"bb.2:\n$sgpr2 = S_MOV_B32 2\n{before}") is Verdict.MISCOMPILE


@pytest.mark.parametrize(
    "instr", ["COPY", "SI_ELSE", "SI_INIT_EXEC", "$vgpr9 = PHI %v, %bb.0", "%n:sreg_32 = S_ADD_U32"]
)
def test_instruction_of_the_wrong_shape_gets_a_verdict_with_its_line(function, instr):
    good, bad = (function(f"%w:vgpr_32 = WQM %v, {E}\n{more}\nSTORE %w") for more in ("", instr))
    for result, verdict in ((judge(bad, good), "invalid-input"), (judge(good, bad), "verifier")):
        assert result.verdict == verdict
        assert "line 14" in result.detail


def test_absurdly_wide_register_costs_no_more_than_a_wide_one(function):
    fn = function("%x:vreg_6400000000 = IMPLICIT_DEF\nS_ENDPGM 0, implicit %x.sub0_sub999999999")
    assert trace(fn, 0).ending == "ended"


def test_chain_may_not_skip_a_step_that_the_function_needs(function):
    def reason(code, second):
        return judge(function(code), function(code), ["si-i1-copies", second]).detail

    assert not reason(IF, "si-lower-control-flow")
    assert "control flow must be lowered" in reason(IF, "si-wqm")
    with_phi = IF.replace("bb.1:", "bb.1:\n%p:vgpr_32 = PHI %v, %bb.0")
    assert "PHI elimination" in reason(with_phi, "si-lower-control-flow")


@pytest.mark.parametrize("passes", [LCF, []])
def test_wave32_code_with_no_cpu_asks_for_one(function, passes):
    narrow = function(IF.replace("sreg_64", "sreg_32"), cpu="")
    assert "--mcpu" in judge(narrow, narrow, passes).detail
    assert judge(function(IF, ""), function(LOWERED, ""), passes).verdict is Verdict.OK


def test_quad_vote_need_not_hear_helper_lanes(function):
    vote = f"""
        %c:sreg_64 = V_CMP_GT_U32_e64 2, %v, {E}
        %q:sreg_64 = S_WQM_B64 %c, {SCC}
        %x:vgpr_32 = V_CNDMASK_B32_e64 0, 1, 0, 2, %q, {E}
        STORE %x
    """
    before = function(f"%w:vgpr_32 = WQM %v, {E}\n{vote}", convention="amdgpu_ps")
    assert judge(before, function(vote, convention="amdgpu_ps"), ["si-wqm"]).verdict == "ok"
    wrong = function(vote.replace("S_WQM", "S_NOT"), convention="amdgpu_ps")
    assert judge(before, wrong, ["si-wqm"]).verdict == "miscompile"


def test_register_that_counts_the_lanes_may_be_reused(function):
    rest = f"%s:sreg_32 = S_MOV_B32 3\n%x:vgpr_32 = COPY %s, {E}\nSTORE %x\nS_ENDPGM 0"
    before = function(f"SI_INIT_EXEC_FROM_INPUT %s, 8, implicit-def $exec\n{rest}")
    assert judge(before, run_passes(before, ["si-wqm"]), ["si-wqm"]).verdict is Verdict.OK
    assert judge(before, function(rest), ["si-wqm"]).verdict is Verdict.MISCOMPILE


@pytest.mark.parametrize(
    ("lowering", "verdict"),
    [
        ("%m:sreg_64 = COPY $exec\n$exec = S_MOV_B64 -1", Verdict.OK),
        ("$exec = S_MOV_B64 -1\n%m:sreg_64 = COPY $exec", Verdict.MISCOMPILE),
        ("%m:sreg_64 = COPY $exec", Verdict.MISCOMPILE),
    ],
)
def test_whole_wave_starts_with_all_lanes_and_knows_which_it_came_with(function, lowering, verdict):
    head = "bb.0:\n  liveins: $vgpr0_vgpr1\n"
    rest = f"""%out:vreg_64 = COPY $vgpr0_vgpr1
        %x:vgpr_32 = V_CNDMASK_B32_e64 0, 1, 0, 2, %m, {E}
        STORE %x
        S_ENDPGM 0"""
    pseudo = f"%m:sreg_64 = SI_INIT_WHOLE_WAVE implicit-def $exec, {E}"
    before, after = (function(f"{start}\n{rest}", head=head) for start in (pseudo, lowering))
    assert judge(before, after, ["si-wqm"]).verdict is verdict


def test_the_same_store_in_two_blocks_is_reported_where_it_goes_wrong(function):
    after = LOWERED.replace(f"$exec = S_OR_B64 $exec, %m, {SCC}", "")
    assert judge(function(IF), function(after), LCF).counterexample.what.endswith("in bb.2")


def test_a_different_effect_names_its_place_once(function):
    def exporting(channels):
        return function(f"EXP 0, %v, %v, %v, %v, -1, 0, {channels}, {E}\nS_ENDPGM 0")

    example = judge(exporting(15), exporting(7)).counterexample
    assert example.what == "EXP in bb.0"
    assert example.expected == "an export to target 0 with en = 0b1111, compr = 0, vm = 1"
    assert example.actual == "an export to target 0 with en = 0b0111, compr = 0, vm = 1"


def test_the_same_text_means_more_with_a_wider_register(function):
    def copying(register_class, value):
        copy = f"%a:{register_class} = {value}\n%b:{register_class} = COPY %a"
        return function(f"{copy}\nS_ENDPGM 0, implicit %b")

    narrow = copying("vgpr_32", "COPY %v"), copying("vgpr_32", "COPY $vgpr2")
    assert judge(*narrow).verdict is Verdict.OK
    wrong = copying("vreg_64", "REG_SEQUENCE $vgpr0, %subreg.sub0, %v, %subreg.sub1")
    assert "word 1 of %b" in judge(copying("vreg_64", "COPY %out"), wrong).counterexample.what
