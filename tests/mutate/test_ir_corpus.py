"""`--corpus` on IR: what is read, what may be edited, and campaigns on the mutants."""

import json
from pathlib import Path

import pytest
from llvmlite import binding

from fuzz.generate import ir
from fuzz.mutate.ir.corpus import read_ir_corpus
from fuzz.mutate.ir.mutants import mutants
from fuzz.mutate.ir.sites import Sites
from pylower.ir.parser import parse_module
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

TRITON = Path(__file__).parent.parent / "ir" / "row_softmax.gfx942.llir"
KERNEL = """\
%pair = type { i32, i32 }
@bias = addrspace(4) constant i32 7

define internal i32 @scale(i32 %0) {
  %2 = mul nsw i32 %0, 3
  ret i32 %2
}

define amdgpu_kernel void @sum(ptr addrspace(1) %out, i32 %n, i32 %x) "target-cpu"="gfx1030" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %bound = and i32 %n, 3
  %scaled = call i32 @scale(i32 %id)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ %x, %entry ], [ %more, %loop ]
  %more = add nuw i32 %total, %scaled
  %next = add i32 %i, 1
  %again = icmp ult i32 %i, %bound
  br i1 %again, label %loop, label %done
done:
  %bias = load i32, ptr addrspace(4) @bias, !range !0
  %least = call i32 @llvm.umin.i32(i32 %more, i32 %bias)
  %place = getelementptr %pair, ptr addrspace(1) %out, i32 %id, i32 1
  store i32 %least, ptr addrspace(1) %place
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.umin.i32(i32, i32) nounwind
!0 = !{i32 0, i32 8}
"""
SETTINGS = ir.IrSettings(Target("gfx1030"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "sum.ll").write_text(KERNEL)
    return tmp_path / "corpus"


def read(folder):
    return read_ir_corpus(folder, lambda p: (parse_module(p.read_text()), RunOptions()), print)


def test_addresses_and_what_ends_a_loop_are_never_edited():
    uses = Sites(parse_module(KERNEL).functions["sum"]).uses
    assert {use.user.result or use.user.opcode for use in uses} == {
        "total",
        "more",
        "least",
        "store",
    }


def test_mutants_differ_and_batches_share_one_valid_module(folder):
    (folder / "debug.ll").write_text(TRITON.read_text())
    corpus = read(folder)
    batches = [mutants(corpus.draw_ir(1, index), SETTINGS, 1, index, 10) for index in range(8)]
    assert mutants(corpus.draw_ir(1, 0), SETTINGS, 1, 0, 4) == batches[0][:4]
    cases = [case for batch in batches for case in batch]
    assert {case.parent.partition(":")[0] for case in cases} == {"debug.ll", "sum.ll"}
    assert len({case.definition.partition("(")[2] for case in cases}) >= 75
    text = ir.module_text(cases)
    binding.parse_assembly(text).verify()
    assert not any(claim in text for claim in ("!range", "!dbg", "add nuw i32 %total"))


def test_a_campaign_judges_mutants_of_text_and_bitcode(pylower, folder, tmp_path, llc22):
    module = binding.parse_assembly(f'target triple = "amdgcn-amd-amdhsa"\n{KERNEL}')
    (folder / "sum.bc").write_bytes(module.as_bitcode())
    (folder / "broken.ll").write_text("define void @f( {")
    options = ["--llvm", llc22, "--seed", 1, "--cases", 10, "--jobs", 1, "--no-reduce", "--json"]
    done = pylower("fuzz", "--corpus", folder, "--out", tmp_path / "out", *options)
    assert [line.split()[1] for line in done.stderr.splitlines() if line.startswith("skipped")] == [
        f"{folder}/broken.ll:1:18:"
    ]
    assert json.loads(done.stdout)["llvm"]["ok"] == 10


def test_from_ir_takes_the_ir_of_a_folder_that_has_mir_too(pylower, folder):
    (folder / "other.mir").write_text("")
    written = pylower("gen", "--corpus", folder, "--from", "ir", "--seed", 1, "--cases", 8).stdout
    module = parse_module(written)
    cases = [module.functions[name] for name in module.functions if name.startswith("case_")]
    assert len(cases) == 8
    assert "gfx1030" in {case.attributes["target-cpu"] for case in cases}
    assert "holds input" in pylower("gen", "--corpus", folder).stderr
