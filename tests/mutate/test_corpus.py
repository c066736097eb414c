"""`--corpus`: reading the user's MIR, the mutants made of it, and campaigns on them."""

import json
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from fuzz.compare import compare
from fuzz.mutate.corpus import CorpusError, read_corpus
from fuzz.mutate.mutants import mutants
from fuzz.mutate.mutators import MUTATORS, Mutation, NoSiteError
from fuzz.mutate.sites import Sites
from oracle.llvm import batch, open_llvm
from oracle.verdict import Verdict
from pylower.mir.parser import parse_module
from pylower.mir.printer import print_body
from pylower.passes import PASSES

EXAMPLES = Path(__file__).parent.parent / "passes"
LCF = "si-lower-control-flow"
UNDEFINED_IF = """\
# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-lower-control-flow -o - %s
--- |
  @table = addrspace(3) global i32 poison
  define void @f() { ret void }
...
---
name: f
body: |
  bb.0:
    %3:sreg_32 = S_MOV_B32 target-flags(amdgpu-abs32-lo) @table
    %0:sreg_64 = SI_IF undef %1:sreg_64, %bb.2, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
  bb.1:
    %2:vgpr_32 = V_MOV_B32_e32 %3, implicit $exec
  bb.2:
    SI_END_CF %0, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
    S_ENDPGM 0
...
"""


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The passes' examples, without the input that is malformed or meets a bug of LLVM."""
    folder = tmp_path_factory.mktemp("examples")
    odd = shutil.ignore_patterns("refused", "special", "other_forms")
    shutil.copytree(EXAMPLES, folder, ignore=odd, dirs_exist_ok=True)
    return read_corpus(folder, None, lambda _: None)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "if.mir").write_text(UNDEFINED_IF)
    return tmp_path / "corpus"


def test_what_cannot_be_used_is_named_and_skipped(folder):
    (folder / "binary.mir").write_bytes(b"\xff\x00")
    (folder / "broken.mir").write_text(UNDEFINED_IF.replace("S_ENDPGM 0", "S_ENDPGM (("))
    (folder / "dangling.mir").symlink_to(folder / "nowhere")
    (folder / "open.mir").write_text(UNDEFINED_IF.replace("SI_END_CF %0", "S_NOP 0"))
    notes = []
    corpus = read_corpus(folder, None, notes.append)
    assert [parent.name for parent in corpus.parents] == ["if.mir:f"]
    wanted = ["binary.mir:1:2", "broken.mir:16:", "dangling.mir", "never rejoin"]
    assert [text in note for text, note in zip(wanted, notes, strict=True)] == [True] * 4


def test_a_corpus_without_input_is_refused(tmp_path):
    with pytest.raises(CorpusError, match="holds input"):
        read_corpus(tmp_path, None, print)
    with pytest.raises(CorpusError, match="not a folder"):
        read_corpus(tmp_path / "absent", None, print)


def test_a_parent_needs_no_ir_and_branches_on_defined_values(folder, llc22):
    (parent,) = read_corpus(folder, None, print).parents
    with open_llvm(llc22) as llvm:
        (result,) = compare([parent.function], [LCF], llvm)
    assert (result.llvm.verdict, result.llvm.blocks_reached) == (Verdict.OK, 3)


def test_mutants_depend_on_the_seed_and_leave_their_parents_alone(examples):
    def texts(seed, count):
        made = mutants(examples.draw([LCF], 1, 0), [LCF], seed, 0, count)
        return [print_body(mutant.function) for mutant in made]

    first = texts(1, 20)
    assert texts(1, 10) == first[:10]
    assert texts(2, 20) != first
    assert len(set(first)) >= 18


@pytest.mark.parametrize("mutator", MUTATORS, ids=lambda mutator: mutator.__name__)
def test_each_mutator_finds_something_to_change(examples, mutator):
    rng, changed = random.Random(0), 0
    for parent in examples.parents:
        function = parent.function.copy()
        with suppress(NoSiteError):
            mutator(Mutation(Sites(function), [parent.function], rng))
        changed += print_body(function) != print_body(parent.function)
    assert changed >= len(examples.parents) // 8


@pytest.mark.parametrize("name", PASSES)
def test_mutants_are_judged_and_raise_no_false_alarm(examples, llc22, name):
    functions = [
        mutant.function
        for index in range(3)
        for mutant in mutants(examples.draw([name], 1, index), [name], 1, index, 12)
    ]
    with open_llvm(llc22) as llvm:
        results = compare(functions, [name], llvm, thorough=False)
    assert [r.pylower.detail for r in results if r.pylower.verdict.is_wrong] == []
    assert sum(r.pylower.verdict is Verdict.OK for r in results) >= 0.75 * len(results)
    assert [r.function.name for r in results if r.llvm.verdict.is_wrong and not r.workarounds] == []


def test_reading_an_unwritten_half_is_not_held_against_llvm(llc22):
    text = """\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    undef %0.sub1:vreg_64 = V_MOV_B32_e32 0, implicit $exec
    %1:vgpr_32 = COPY %0.sub0
    %2:vgpr_32 = STRICT_WWM %1, implicit $exec
    %0.sub0:vreg_64 = COPY %2
    S_ENDPGM 0, implicit %0
"""
    with open_llvm(llc22) as llvm:
        extra = ["-enable-subreg-liveness"]
        (outcome,) = batch.run_passes(
            llvm, parse_module(text).functions, ["si-wqm"], extra_args=extra
        )
    assert outcome.verdict is Verdict.INVALID_INPUT


def test_a_campaign_follows_its_corpus_but_not_a_changed_one(pylower, folder, tmp_path, llc22):
    def fuzz(corpus, *more):
        options = ["--llvm", llc22, "--seed", 1, "--cases", 10, "--jobs", 1, "--no-reduce"]
        return pylower("fuzz", "--corpus", corpus, "--out", tmp_path / "out", *options, *more)

    result = json.loads(fuzz(folder, "--json").stdout)
    assert (result["cases"], result["pylower"]["ok"]) == (10, 10)
    assert [run["pass"] for run in result["runs"]] == [LCF]
    moved = Path(shutil.move(folder, tmp_path / "moved"))
    assert "is finished after 10 cases" in fuzz(moved).stderr
    (moved / "if.mir").write_text(UNDEFINED_IF.replace("S_ENDPGM 0", "S_ENDPGM 1"))
    refused = fuzz(moved)
    assert refused.returncode == 2
    assert "the content of --corpus is" in refused.stderr


def test_gen_writes_mutants_that_llc_reads(pylower, folder, llc22):
    written = pylower("gen", "--corpus", folder, "--seed", 1, "--cases", 8).stdout
    assert len(parse_module(written).functions) == 8
    command = [llc22, "-mtriple=amdgcn-amd-amdhsa", "-run-pass=none", "-x", "mir", "-o", "-"]
    assert subprocess.run(command, input=written.encode(), capture_output=True).returncode == 0
    refused = pylower("gen", "--corpus", folder, "--pass", "si-wqm")
    assert refused.returncode == 2
    assert "holds no input for si-wqm" in refused.stderr
