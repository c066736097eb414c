"""Candidates against a reference, on a real llc and with faults put into the table of passes."""

import pytest

from fuzz.compare import LLVM, PYLOWER, TestCase, compare, compare_each
from fuzz.compare.candidates import Output
from fuzz.compare.judging import Judge
from fuzz.compare.python import run_python
from fuzz.known import CORPUS
from oracle import judge
from oracle.judge import Reference
from oracle.llvm import open_llvm
from oracle.llvm.batch import Outcome, run_passes
from oracle.verdict import Verdict
from pylower.mir.model import KILLED
from pylower.mir.parser import parse_module, read_module
from pylower.mir.target import Target
from pylower.passes import PASSES
from pylower.passes.options import PassError

PASS = "si-lower-control-flow"
LOWER = PASSES[PASS]
GFX900 = Target("gfx900")
IF = """
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2
    %0:vreg_64 = COPY $vgpr0_vgpr1
    %1:vgpr_32 = COPY $vgpr2
    %2:sreg_64 = V_CMP_GT_U32_e64 8, %1, implicit $exec
    %3:sreg_64 = SI_IF %2, %bb.2, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
    S_BRANCH %bb.1
  bb.1:
    GLOBAL_STORE_DWORD %0, %1, 0, 0, implicit $exec
  bb.2:
    SI_END_CF %3, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
    GLOBAL_STORE_DWORD %0, %1, 4, 0, implicit $exec
    S_ENDPGM 0
"""


@pytest.fixture(scope="module")
def llvm(llc22):
    with open_llvm(llc22) as opened:
        yield opened


def functions(text=IF):
    return parse_module(text, GFX900).functions


def verdicts(comparison):
    return comparison.llvm.verdict, comparison.pylower.verdict


def judged(function, outcome):
    """As if llc had given this outcome."""
    case = TestCase(function, (PASS,))
    return Judge(case).compare({LLVM: Output.of(outcome, 22), PYLOWER: run_python([case])[0]})


def test_both_right(llvm):
    (comparison,) = compare(functions(), [PASS], llvm)
    assert verdicts(comparison) == (Verdict.OK, Verdict.OK)
    assert comparison.alike
    assert comparison.changed


def test_only_llvm_wrong(llvm):
    inputs = read_module(CORPUS / "oem-cmpx-live-scc.mir", Target("gfx1030")).functions
    (comparison,) = compare(inputs, ["si-optimize-exec-masking"], llvm)
    assert verdicts(comparison) == (Verdict.MISCOMPILE, Verdict.OK)
    assert comparison.llvm.counterexample
    assert not comparison.alike


def never_restores(fn, options):
    LOWER(fn, options)
    del fn.blocks[-1].instrs[0]


def kills_too_early(fn, options):
    LOWER(fn, options)
    fn.classes["%unused"] = "vgpr_32"
    fn.blocks[0].instrs[0].operands[1] = fn.blocks[0].instrs[0].reg(1).with_flags(KILLED)
    fn.blocks[0].instrs[2].operands[2] = fn.blocks[0].instrs[2].reg(2).with_flags(KILLED)


def raises(fn, options):
    raise KeyError("%9")


def refuses(fn, options):
    raise PassError("not this form")


def does_nothing(fn, options):
    pass


def never_ends(fn, options):
    while True:
        pass


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (never_restores, (Verdict.OK, Verdict.MISCOMPILE)),
        (kills_too_early, (Verdict.OK, Verdict.VERIFIER)),
        (does_nothing, (Verdict.OK, Verdict.VERIFIER)),
        (raises, (Verdict.OK, Verdict.CRASH)),
        (never_ends, (Verdict.OK, Verdict.TIMEOUT)),
        (refuses, (Verdict.OK, Verdict.CRASH)),
    ],
)
def test_a_fault_in_a_python_pass(llvm, monkeypatch, fault, expected):
    monkeypatch.setitem(PASSES, PASS, fault)
    monkeypatch.setattr("fuzz.compare.python._PASS_SECONDS", 0.5)
    assert verdicts(compare(functions(), [PASS], llvm)[0]) == expected


@pytest.mark.parametrize("thorough", [True, False])
def test_an_output_that_cannot_be_printed_costs_only_its_case(llvm, monkeypatch, thorough):
    def fault(fn, options):
        LOWER(fn, options)
        if fn.name == "g":
            fn.blocks[0].instrs[0].operands.append([1])

    monkeypatch.setitem(PASSES, PASS, fault)
    inputs = functions() + functions(IF.replace("name: f", "name: g"))
    found = [verdicts(c) for c in compare(inputs, [PASS], llvm, thorough=thorough)]
    assert found == [(Verdict.OK, Verdict.OK), (Verdict.OK, Verdict.CRASH)]


@pytest.mark.parametrize("thorough", [True, False])
def test_an_output_that_cannot_be_decoded_costs_only_its_case(llvm, monkeypatch, thorough):
    def fault(fn, options):
        LOWER(fn, options)
        if fn.name == "f":
            del fn.blocks[0].instrs[0].operands[1]

    monkeypatch.setitem(PASSES, PASS, fault)
    inputs = functions() + functions(IF.replace("name: f", "name: g"))
    found = [verdicts(c) for c in compare(inputs, [PASS], llvm, thorough=thorough)]
    assert found == [(Verdict.OK, Verdict.VERIFIER), (Verdict.OK, Verdict.OK)]


def test_the_reference_runs_once_for_all_candidates(llvm, monkeypatch):
    made = []
    monkeypatch.setattr(judge, "Reference", lambda *a, **k: made.append(a) or Reference(*a, **k))
    (results,) = compare_each(functions(), [PASS], [llvm, llvm], baseline=llvm)
    assert [[j.verdict for j in each.judgements.values()] for each in results] == [["ok"] * 3] * 2
    assert len(made) == 1


def test_a_campaign_verifies_an_output_that_differs_from_llvms_only_in_flags(llvm, monkeypatch):
    monkeypatch.setitem(PASSES, PASS, kills_too_early)
    for comparison in compare(functions() + functions(), [PASS], llvm, thorough=False):
        assert (comparison.alike, *verdicts(comparison)) == (True, Verdict.OK, Verdict.VERIFIER)
        assert "killed in block" in comparison.pylower.detail


def test_input_that_fails_the_verifier_is_invalid_for_all(llvm):
    bad = functions(IF.replace("%1, 4, 0", "%0, 4, 0"))
    invalid, valid = compare(bad + functions(), [PASS], llvm, llvm)
    assert [j.verdict for j in invalid.judgements.values()] == [Verdict.INVALID_INPUT] * 3
    assert (invalid.change, *verdicts(valid)) == (None, Verdict.OK, Verdict.OK)


def test_a_crash_of_llvm_stands_where_the_input_cannot_be_simulated():
    inputs = functions(
        IF.replace(
            "    S_ENDPGM 0", "    $exec = S_BREV_B64 %2\n    S_SETVSKIP 1, 0\n    S_BRANCH %bb.2"
        )
    )
    comparison = judged(inputs[0], Outcome(Verdict.CRASH, message="SIGSEGV"))
    assert verdicts(comparison) == (Verdict.CRASH, Verdict.INCONCLUSIVE)


def test_an_error_in_the_judge_is_loud_and_blames_only_pylower(llvm):
    (outcome,) = run_passes(llvm, functions(), [PASS])
    unreadable = outcome._replace(text=outcome.text.replace("S_ENDPGM 0", "S_ENDPGM ,, ="))
    comparison = judged(*functions(), unreadable)
    assert verdicts(comparison) == (Verdict.INCONCLUSIVE, Verdict.CRASH)
    assert "internal error" in comparison.pylower.detail


def test_an_llvm_that_lowers_nothing_is_not_ok(llvm):
    (unchanged,) = run_passes(llvm, functions(), [])
    comparison = judged(*functions(), unchanged)
    assert verdicts(comparison) == (Verdict.VERIFIER, Verdict.OK)
    assert "SI_IF" in comparison.llvm.detail


def test_a_generated_case_that_breaks_a_precondition_raises_no_alarm(llvm, monkeypatch):
    monkeypatch.setitem(PASSES, PASS, lambda fn, options: None)
    inputs = functions() + functions(IF.replace("S_ENDPGM 0", "S_ENDPGM 0, implicit %3"))
    valid, invalid = compare(inputs, [PASS], llvm, thorough=False, generated=True)
    assert verdicts(valid) == (Verdict.OK, Verdict.VERIFIER)
    assert verdicts(invalid) == (Verdict.INVALID_INPUT, Verdict.INVALID_INPUT)
    assert "only pseudos may read" in invalid.pylower.detail
