"""Wrong code goes straight to the prover, with no seeded wave to catch it first."""

import json
from itertools import islice
from pathlib import Path

import pytest

from benchmarks.wrong_proofs import is_refuted, proof_of, wrong_outputs
from fuzz.compare import LLVM, compare_case
from fuzz.compare.case import read_case_file
from fuzz.known import all_bugs
from oracle.judge import judge
from oracle.llvm import open_llvm
from oracle.verdict import Verdict
from pylower.mir.parser import parse_function, read_module
from pylower.mir.runline import read_run_options
from pylower.passes import PASSES, run_passes
from tests.pairs.test_rewrites import KINDS, sides

PAIRS = Path(__file__).parents[1] / "simulator" / "pairs"
WRONG = [p["name"] for p in json.loads((PAIRS / "pairs.json").read_text()) if p["verdict"] != "ok"]


@pytest.mark.parametrize("name", WRONG)
def test_no_miscompiled_pair_is_proved(name):
    path = PAIRS / f"{name}.before.mir"
    (before,) = read_module(path).functions
    (after,) = read_module(PAIRS / f"{name}.after.mir", before.target).functions
    passes = read_run_options(path.read_text()).passes
    proof = proof_of(before, after, passes)
    assert not (proof and is_refuted(proof, judge(before, after, passes).counterexample))


@pytest.mark.parametrize("kind", KINDS)
def test_no_wrong_rewrite_is_proved(kind):
    before, after = (read_module(path).functions for path in sides(kind))
    passes = read_run_options(sides(kind)[0].read_text()).passes
    wrong = [(a, b) for a, b in zip(before, after, strict=True) if not a.name.startswith("ok_")]
    proofs = {a.name: proof for a, b in wrong if (proof := proof_of(a, b, passes, 500_000))}
    may_be_bounded = kind == "effects/late-iteration"
    assert [name for name, proof in proofs.items() if not (may_be_bounded and proof.bound)] == []


def test_no_listed_miscompile_is_proved(llc22):
    bugs = [bug for bug in all_bugs() if Verdict.MISCOMPILE in bug.verdicts]
    paths = [r.path for bug in bugs for r in bug.reproducers if r.path.suffix == ".mir"]
    proved, seen = [], 0
    with open_llvm(llc22) as llvm:
        for path, case in [(each, c) for each in paths for c in read_case_file(each)]:
            result = compare_case(case, llvm)
            if example := result.llvm.counterexample:
                after, seen = parse_function(result.outputs[LLVM], case.function), seen + 1
                proof = proof_of(case.function, after, case.passes)
                proved += [path.name] * bool(proof and is_refuted(proof, example))
    assert (proved, seen > 30) == ([], True)


@pytest.mark.parametrize("name", PASSES)
def test_no_wrong_edit_is_proved(name, llc22):
    with open_llvm(llc22) as llvm:
        for before, after, example, text in islice(wrong_outputs(name, llvm), 12):
            proof = proof_of(before, after, [name])
            assert not (proof and is_refuted(proof, example)), text
    assert proof_of(before, run_passes(before, [name]), [name]), "the prover proves nothing"
