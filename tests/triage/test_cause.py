"""The traits that tell failures apart, and the ids that are made of them."""

from dataclasses import replace

import pytest

from fuzz.compare import BASELINE, LLVM, PYLOWER, Comparison, TestCase, compare_case
from fuzz.triage.findings.cause import describe
from oracle.verdict import Judgement, Verdict

OK, MISCOMPILE = Judgement(Verdict.OK), Judgement(Verdict.MISCOMPILE)


@pytest.fixture(scope="module")
def sound(bug, release):
    """A case on which both outputs are right and the same."""
    return compare_case(bug("wqm-kill-mask-xor"), release(22))


def spoilt(comparison, old, new, **more):
    text = comparison.outputs[LLVM]
    assert old in text
    outputs = {LLVM: text.replace(old, new, 1), PYLOWER: text}
    return replace(comparison, judgements={LLVM: MISCOMPILE, PYLOWER: OK}, outputs=outputs, **more)


def test_unrelated_miscompiles_have_different_ids_reduced_or_not(sound):
    edits = [
        ("S_ANDN2", "S_XOR"),
        ("S_ANDN2", "S_OR"),
        ("U32_e64 8,", "U32_e64 9,"),
        ("S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ"),
        ("S_ANDN2_B64 $exec", "S_ANDN2_B64 -1"),
    ]
    causes = [describe(spoilt(sound, *edit), LLVM) for edit in edits]
    assert len({cause.outline().id for cause in causes}) == len(edits)
    assert len({cause.minimal().id for cause in causes}) == len(edits)


def test_unrelated_hangs_have_different_ids(bug):
    def hang(name):
        case = TestCase(bug(name).function, ("si-optimize-exec-masking",))
        return describe(Comparison(case, {LLVM: Judgement(Verdict.TIMEOUT)}), LLVM)

    one, other = hang("oem-cmpx-live-scc"), hang("oem-saveexec-negates-exec")
    assert one.outline().id != other.outline().id
    assert not one.explains(other)


def test_a_regression_does_not_get_the_name_of_a_known_bug(sound):
    named = spoilt(sound, "S_ANDN2", "S_XOR", workarounds=frozenset({"wqm-kill-f32-scc"}))
    regressed = replace(named, judgements={**named.judgements, BASELINE: OK})
    old, new = describe(named, LLVM).minimal(), describe(regressed, LLVM).minimal()
    assert (old.bug, new.workarounds) == ("wqm-kill-f32-scc", [])
    assert new.id.endswith("-regression")
    assert not old.explains(new)
