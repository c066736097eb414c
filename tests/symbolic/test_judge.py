"""What the solver adds to a verdict: waves, unreachable blocks and proofs."""

import pytest

from benchmarks.wrong_proofs import proof_of
from oracle.judge import Reference, judge
from oracle.verdict import Proof

E = "implicit $exec"
SCC = "implicit-def dead $scc"


def loop(body, trips="%s"):
    """`%i` counts from 0, and `%r` is stored after the last trip."""
    return f"""
        %i:sreg_32 = S_MOV_B32 0
        %r:sreg_32 = S_MOV_B32 0
        bb.1:
        {body}
        %i:sreg_32 = S_ADD_U32 %i, 1, {SCC}
        S_CMP_LT_U32 %i, {trips}, implicit-def $scc
        S_CBRANCH_SCC1 %bb.1, implicit $scc
        bb.9:
        %x:vgpr_32 = V_MOV_B32_e32 %r, {E}
        STORE %x
        S_ENDPGM 0
    """


def pair(function, code, old, new):
    assert old in code
    return function(code), function(code.replace(old, new))


SELECTS = {
    "the candidate's own comparison": (
        f"%h:vgpr_32 = V_MUL_LO_U32_e64 %v, 40503, {E}\n%c:sreg_64 = S_MOV_B64 0",
        "S_MOV_B64 0",
        f"V_CMP_EQ_U32_e64 19088743, %h, {E}",
    ),
    "the boundary of a range": (
        f"%h:vgpr_32 = V_MUL_LO_U32_e64 %v, 40503, {E}\n%c:sreg_64 = V_CMP_LT_U32_e64 19088743, %h, {E}",
        "CMP_LT",
        "CMP_LE",
    ),
    "the boundary of a float": (
        f"%h:vgpr_32 = V_MUL_F32_e32 1078530011, %v, implicit $mode, {E}\n"
        f"%c:sreg_64 = V_CMP_LT_F32_e64 0, 1150964326, 0, %h, 0, implicit $mode, {E}",
        "CMP_LT",
        "CMP_LE",
    ),
    "a loaded value": (
        f"%l:vgpr_32 = GLOBAL_LOAD_DWORD %out, 64, 0, {E} :: (load (s32), addrspace 1)\n"
        f"%h:vgpr_32 = V_MUL_LO_U32_e64 %l, 40503, {E}\n%c:sreg_64 = V_CMP_EQ_U32_e64 19088743, %h, {E}",
        "19088743",
        "19088744",
    ),
    "an interpolated value": (
        f"$m0 = COPY %s\n%l:vgpr_32 = V_INTERP_P1_F32 %v, 0, 0, implicit $mode, implicit $m0, {E}\n"
        f"%h:vgpr_32 = V_MUL_LO_U32_e64 %l, 40503, {E}\n%c:sreg_64 = V_CMP_EQ_U32_e64 19088743, %h, {E}",
        "19088743",
        "19088744",
    ),
}


@pytest.mark.parametrize("name", SELECTS)
def test_a_rare_outcome_of_a_select_is_found(function, name):
    code, old, new = SELECTS[name]
    code += f"\n%x:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %c, {E}\nSTORE %x\nS_ENDPGM 0"
    before, after = pair(function, code, old, new)
    assert Reference(before, thorough=False).judge(after).verdict == "ok"
    result = judge(before, after)
    assert result.verdict == "miscompile"
    assert result.counterexample.data.is_solved
    assert judge(before, after) == result
    stored = Reference(before, thorough=False, waves=[result.counterexample.data])
    assert stored.judge(after).verdict == "miscompile"


def test_a_select_in_a_late_trip_is_found(function):
    body = f"""
        %m:sreg_32 = S_MUL_I32 %i, 40503
        S_CMP_EQ_U32 %m, {40503 * 111}, implicit-def $scc
        %r:sreg_32 = S_CSELECT_B32 %s, %r, implicit $scc
    """
    code = f"%n:sreg_32 = S_MUL_I32 %s, 40503\n{loop(body, '%n')}"
    assert (
        judge(*pair(function, code, "S_CSELECT_B32 %s", "S_CSELECT_B32 7")).verdict == "miscompile"
    )


def guarded(test):
    return f"""
        {test}
        S_CBRANCH_SCC0 %bb.3, implicit $scc
        bb.2:
        %r:sreg_32 = S_MOV_B32 5
        bb.3:
    """


def test_a_block_that_no_trip_reaches_needs_no_wave(function):
    test = "%m:sreg_32 = S_MUL_I32 %i, 6\nS_CMP_EQ_U32 %m, 7, implicit-def $scc"
    result = judge(*pair(function, loop(guarded(test)), "S_MOV_B32 5", "S_MOV_B32 6"))
    assert (result.verdict, result.detail, result.blocks_unreachable) == ("ok", "", 1)


def test_it_says_when_that_holds_only_up_to_a_bound(function):
    test = "S_CMP_LT_U32 %s, %i, implicit-def $scc"
    result = judge(*pair(function, loop(guarded(test)), "S_MOV_B32 5", "S_MOV_B32 6"))
    assert (result.verdict, result.blocks_unreachable) == ("ok", 1)
    assert "trips of each loop" in result.detail


def test_a_loop_is_proved_for_any_trip_count(function):
    code = loop(f"%r:sreg_32 = S_ADD_U32 %r, %i, {SCC}")
    before, after = pair(function, code, "%r, %i", "%i, %r")
    assert Reference(before, prove=True).judge(after).proof == Proof()
    assert judge(before, after).proof is None


def test_a_fault_past_the_bound_gets_no_full_proof(function):
    code = loop(f"%m:sreg_32 = S_LSHR_B32 %i, 20, {SCC}\n%r:sreg_32 = S_OR_B32 %r, %m, {SCC}")
    assert proof_of(*pair(function, code, "%i, 20", "%i, 21"), ()) == Proof(3)


def test_a_bound_leaves_room_for_a_wave_to_end(function):
    code = loop(
        f"%m:sreg_32 = S_LSHR_B32 %i, 20, {SCC}\n%r:sreg_32 = S_OR_B32 %r, %m, {SCC}", "500"
    )
    before, after = pair(function, code, "%i, 20", "%i, 21")
    result = Reference(before, thorough=False, prove=True).judge(after)
    assert (result.verdict, result.proof) == ("ok", None)


def test_a_pointer_is_any_number_to_a_proof(function):
    """Seeded pointers are aligned, and lie in a few regions."""
    code = f"%x:vgpr_32 = V_AND_B32_e32 3, %out.sub0, {E}\nSTORE %x\nS_ENDPGM 0"
    assert proof_of(*pair(function, code, "e32 3,", "e32 2,"), ()) is None


@pytest.mark.parametrize(("old", "new", "is_proved"), [("undef %u:vgpr_32", "%v", True), ("%v", "undef %u:vgpr_32", False)])  # fmt: skip
def test_only_the_reference_may_be_undefined(function, old, new, is_proved):
    code = f"%z:vgpr_32 = V_MOV_B32_e32 0, {E}\n%x:vgpr_32 = V_AND_B32_e32 {{}}, %v, {E}\nSTORE %x\nS_ENDPGM 0"
    proof = proof_of(function(code.format(old)), function(code.format(new)), ())
    assert bool(proof) == is_proved


def test_a_load_does_not_move_past_a_store(function):
    load = f"%l:vgpr_32 = GLOBAL_LOAD_DWORD %out, 0, 0, {E} :: (load (s32), addrspace 1)"
    rest = "STORE %l\nS_ENDPGM 0"
    before, after = (
        function(f"{a}\n{b}\n{rest}") for a, b in ((load, "STORE %v"), ("STORE %v", load))
    )
    assert proof_of(before, after, ()) is None


def test_each_branch_on_undef_may_go_its_own_way(function):
    code = """
        S_CBRANCH_SCC1 %bb.3, implicit undef $scc
        bb.1:
        S_CBRANCH_SCC0 %bb.3, implicit undef $scc
        bb.2:
        STORE %v
        bb.3:
        S_ENDPGM 0
    """
    before, after = pair(function, code, "STORE %v", "STORE %out.sub0")
    assert proof_of(before, after, ()) is None
    assert judge(before, after).verdict != "ok"


def test_an_image_load_does_not_move_past_an_image_store(function):
    fields = f"%v, %image, 1, 0, 0, 0, 0, 0, 0, 0, {E}"
    head = "%image:sgpr_256 = COPY $sgpr8_sgpr9_sgpr10_sgpr11_sgpr12_sgpr13_sgpr14_sgpr15"
    load, store = f"%l:vgpr_32 = IMAGE_LOAD_V1_V1 {fields}", f"IMAGE_STORE_V1_V1 %v, {fields}"
    first, second = (
        function(f"{head}\n{a}\n{b}\nSTORE %l\nS_ENDPGM 0")
        for a, b in ((load, store), (store, load))
    )
    assert (proof_of(first, first, ()), proof_of(first, second, ())) == (Proof(), None)
