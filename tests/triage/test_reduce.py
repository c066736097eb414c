import random
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.gate import Fault, with_fault
from benchmarks.reduce import bury
from fuzz.compare import LLVM, compare, compare_case
from fuzz.compare.case import read_case_file, read_cases
from fuzz.compare.signature import signature_of
from fuzz.edit import blocks, instructions, operands
from fuzz.edit.base import size, tag
from fuzz.edit.repair import repair, unbound
from fuzz.generate import cases
from fuzz.triage.reduce.probe import LlvmProbe
from fuzz.triage.reduce.search import NothingToReduceError, reduce
from fuzz.triage.reduce.shrink import shrink_tree
from oracle.judge import Reference
from oracle.llvm import batch, open_llvm
from oracle.verdict import Verdict
from pylower.passes import PASSES

LCF = ("si-lower-control-flow",)


@pytest.mark.parametrize(
    "name", ["lcf-combine-dup-operand", "i1-merge-before-def", "oem-cmpx-live-scc"]
)
def test_a_buried_bug_comes_out_small_valid_and_unchanged(name, bug, release):
    case, llvm = bug(name), release(22)
    buried = bury(case, 60, random.Random(1))
    comparison = reduce(buried, llvm)
    reduced = comparison.case
    assert buried.length >= case.length + 60
    assert reduced.length <= case.length
    assert signature_of(comparison.llvm) == signature_of(compare_case(case, llvm).llvm)
    assert comparison.pylower.verdict is Verdict.OK
    assert Reference(reduced.function, reduced.passes).well_defined
    assert "undef" not in reduced.text()


def test_a_case_that_does_not_fail_is_refused(bug, release):
    with pytest.raises(NothingToReduceError, match="ok"):
        reduce(bug("oem-cmpx-tuple-kill"), release(22))


def test_a_chain_is_narrowed_to_the_pass_at_fault(bug, release):
    chain = replace(bug("wqm-kill-f32-scc"), passes=(*LCF, "si-wqm"))
    assert reduce(chain, release(22)).case.passes == ("si-wqm",)


def test_a_deadline_keeps_the_failing_case(bug, release):
    buried = bury(bug("lcf-combine-dup-operand"), 60, random.Random(1))
    comparison = reduce(buried, release(22), deadline=0)
    assert comparison.case.length == buried.length
    assert comparison.llvm.verdict is Verdict.MISCOMPILE


def test_hypothesis_shrinks_a_generated_case(release):
    llvm, gains = release(22), []
    for index in range(6):
        generated = cases(LCF, 0, index, 20)
        comparisons = compare([case.function for case in generated], LCF, llvm, thorough=False)
        for case, comparison in zip(generated, comparisons, strict=True):
            if comparison.llvm.verdict.is_wrong and not any(gains):
                probe = LlvmProbe(comparison, LLVM, llvm, None, float("inf"))
                shrink_tree(probe, case)
                assert compare_case(probe.best, llvm).llvm.verdict is comparison.llvm.verdict
                gains.append(comparison.case.length - probe.best.length)
        if any(gains):
            break
    assert any(gains)


@pytest.mark.parametrize("name", PASSES)
def test_most_edits_of_generated_cases_pass_the_verifier(name, release):
    candidates = []
    for case in cases((name,), 3, 0, 2):
        fn = case.function
        tag(fn)
        edits = instructions.runs(fn, 8) + instructions.regions(fn) + blocks.blocks(fn)
        for edit in edits + operands.bypasses(fn)[:5]:
            copy = fn.copy()
            edit(copy)
            repair(copy)
            if size(copy) < size(fn) and unbound(copy) <= unbound(fn):
                candidates.append(copy)
    valid = [o for o in batch.verify(release(22), candidates) if o.verdict is Verdict.OK]
    assert len(valid) >= max(0.8 * len(candidates), 5)


def test_a_region_goes_whole(bug):
    fn = bug("lcf-combine-dup-operand").function
    tag(fn)
    (edit,) = instructions.regions(fn)
    edit(fn)
    repair(fn)
    opcodes = [instr.opcode for instr in fn.instrs()]
    assert "GLOBAL_STORE_DWORD" in opcodes
    assert not {"SI_IF", "SI_END_CF"} & {*opcodes}
    assert [block.successors for block in fn.blocks] == [[1], [2], []]


def test_a_register_that_only_its_reader_defines_is_unbound(bug):
    fn = bug("wqm-strict-in-divergent").function
    assert unbound(fn) == 0
    del fn.blocks[1].instrs[1]
    assert unbound(fn) == 1


def test_a_function_keeps_its_end(bug, release):
    last_first = {
        "    S_ENDPGM 0\n": "    S_BRANCH %bb.2\n",
        "  bb.1:\n": "  bb.2:\n    S_ENDPGM 0\n\n  bb.1:\n",
    }
    reduced = reduce(bug("wqm-nop-kill-then-branch", last_first), release(19)).case
    assert "S_ENDPGM" in reduced.text()


def test_the_edge_around_a_divergent_block_stays(llc22, tmp_path):
    (case,) = read_case_file(Path(__file__).with_name("value-around-divergent-block.mir"))
    straight = replace(case, function=case.function.copy())
    assert straight.function.blocks[0].instrs.pop().opcode == "S_CBRANCH_EXECZ"
    repair(straight.function)
    fault = Fault("dead-mi-elimination", "s/V_MOV_B32_e32 22/V_MOV_B32_e32 0/g")
    with open_llvm(str(with_fault(tmp_path / "llc", llc22, fault))) as faulty:
        probe = LlvmProbe(compare_case(case, faulty), LLVM, faulty, None, float("inf"))
        assert (probe.offer(case), probe.offer(straight)) == (True, False)
    with open_llvm(llc22) as sound:
        verdicts = [compare_case(each, sound).llvm.verdict for each in (case, straight)]
    assert verdicts == [Verdict.OK, Verdict.MISCOMPILE]


def test_repair_keeps_liveness_truthful(bug):
    fn = bug("oem-cmpx-tuple-kill", {"S_ENDPGM 0,": "S_ENDPGM 0, implicit $vgpr3,"}).function
    del fn.blocks[0].instrs[3]
    repair(fn)
    assert [live.name for live in fn.blocks[0].live_ins] == ["$vgpr2_vgpr3", "$vgpr4"]
    assert fn.blocks[0].instrs[1].reg(0).flags == 0


def test_the_command_writes_a_file_that_check_takes(pylower, bug, llc22, tmp_path):
    big, small = tmp_path / "big.mir", tmp_path / "small.mir"
    big.write_text(bury(bug("wqm-kill-f32-scc"), 30, random.Random(2)).text())
    assert pylower("reduce", big, "--llvm", llc22, "-o", small).returncode == 0
    assert read_cases(small.read_text())[0].length <= 9
    assert pylower("check", small, "--llvm", llc22).returncode == 1


def test_a_finding_is_whole_when_the_time_runs_out(pylower, known_bugs, llc22, tmp_path):
    case = known_bugs / "wqm-kill-f32-scc.mir"
    assert pylower("reduce", case, "--llvm", llc22, "--out", tmp_path, "--time=0").returncode == 0
    written = {path.name for path in tmp_path.glob("findings/*/*")}
    assert written >= {"reduced.mir", "test.mir", "repro.sh", "issue.md"}


def test_the_command_says_when_nothing_fails(pylower, known_bugs, llc22, tmp_path):
    out = tmp_path / "out.mir"
    done = pylower("reduce", known_bugs / "oem-cmpx-tuple-kill.mir", "--llvm", llc22, "-o", out)
    assert (done.returncode, out.exists()) == (3, False)
    assert "nothing to reduce" in done.stderr


def test_ir_is_reduced_as_ir(pylower, known_bugs, llc22, tmp_path):
    padding = """ %p = fcmp olt float %b, 2.0
 br i1 %p, label %then, label %join
then:
 %1 = fmul float %r, %r
 br label %join
join:
 %j = phi float [ %r, %0 ], [ %1, %then ]
 %q = fsub float %j, %a
 ret float %q
"""
    big, small = tmp_path / "big.ll", tmp_path / "small.ll"
    big.write_text(
        (known_bugs / "wqm-kill-f32-scc.ll").read_text().replace(" ret float %r\n", padding)
    )
    assert pylower("reduce", big, "--llvm", llc22, "-o", small).returncode == 0
    text = small.read_text()
    assert "llvm.amdgcn.kill" in text
    assert "br " not in text
    assert "fsub" not in text
    assert pylower("check", small, "--llvm", llc22).returncode == 1
