"""The IR generator: valid, repeatable, free of undefined behaviour, and as wide as it claims."""

import json
import re
import shutil
import statistics
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import find, given, settings
from llvmlite import binding

from benchmarks.compiles import failures
from benchmarks.host import ARGUMENTS, Host, portable
from fuzz.generate import ir
from oracle.concrete.waves import FIRST_WAVES, seeded
from oracle.llvm import open_llvm
from pylower.ir.parser import parse_module
from pylower.mir.target import Target


def batch(index, count, release=22):
    targets = ir.known_targets(release)
    chosen = ir.batch_settings(0, index, targets[index % len(targets)], release)
    return chosen, ir.cases(chosen, 0, index, count)


@pytest.fixture(scope="module")
def sample():
    return [case for index in range(75) for case in batch(index, 20)[1]]


@given(ir.functions())
@settings(max_examples=40)
def test_the_strategy_gives_valid_ir(case):
    module = binding.parse_assembly(ir.module_text([case]))
    module.verify()
    assert not module.get_function("f").is_declaration


def test_the_strategy_shrinks_to_one_loop():
    case = find(ir.functions(), lambda case: "\nloop" in case.definition)
    assert case.definition.count("\n  ") <= 14


def test_campaign_cases_are_valid_and_small(sample):
    binding.parse_assembly(ir.module_text(sample)).verify()
    parse_module(ir.module_text(sample[::30]))
    assert 50 <= statistics.median(case.definition.count("\n  ") for case in sample) <= 100


def test_larger_batch_only_adds_cases():
    assert batch(1, 9)[1][:4] == batch(1, 4)[1]


def test_every_switch_is_on_in_some_cases_and_off_in_most(sample):
    shares = {name: sum(name in case.features for case in sample) for name in ir.FEATURES}
    assert {name: n for name, n in shares.items() if not 0 < n < len(sample) / 2} == {}


def test_each_dimension_is_met(sample):
    text = ir.module_text(sample)
    intrinsics = """kill wqm.demote wqm.i32 softwqm strict.wwm strict.wqm set.inactive ps.live
        live.mask init.exec( init.exec.from.input image.sample image.store exp. raw.buffer.atomic
        ballot readlane readfirstlane writelane update.dpp permlanex16 ds.swizzle ds.bpermute
        wave.reduce s.barrier ubfe perm( workitem.id.x""".split()
    others = """amdgpu_kernel amdgpu_cs amdgpu_ps amdgpu_gfx tail switch alloca atomicrmw cmpxchg
        addrspace(3) sdiv urem with.overflow llvm.round. fptosi shufflevector amdgpu-num-vgpr
        i128 bfloat double nnan byval( llvm.exp amdgpu-ieee "=a,""".split()
    wanted = [*(f"@llvm.amdgcn.{name}" for name in intrinsics), *others]
    assert [word for word in wanted if word not in text] == []


def test_batches_take_every_level_selector_and_wave_size():
    chosen = [batch(index, 0)[0] for index in range(60)]
    assert {each.opt_level for each in chosen} == {0, 1, 2, 3}
    assert {(each.global_isel, each.target.wave_size) for each in chosen} == {
        (selector, size) for selector in (False, True) for size in (32, 64)
    }


@pytest.mark.parametrize("release", [14, 19, 22])
def test_nearly_all_cases_compile(missing_tool, release):
    path = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
    with open_llvm(path) as llvm:
        failed = sum(len(failures(llvm, *batch(index, 5, release))) for index in range(12))
    assert failed <= 4


def test_optimising_a_portable_case_keeps_its_results():
    """It would not if the case had undefined behaviour, or stored poison or an open float."""
    chosen = replace(portable(Target("gfx1030"), 0, 22), disabled=frozenset())
    cases, waves = ir.cases(chosen, 0, 0, 60), seeded(0, FIRST_WAVES, 32, ())
    assert set(re.findall(r"@llvm\.amdgcn\.(\w+)", ir.module_text(cases))) == {"mbcnt"}
    words = [waves.word(reg, "vgpr" in reg).data for reg in ARGUMENTS]
    plain, optimised = Host(cases), Host(cases, optimise=True)
    results = [[host.digests(case.name, words) for host in (plain, optimised)] for case in cases]
    assert all((first == second).all() for first, second in results)
    assert sum(first.min() != first.max() for first, _ in results) >= 50


def test_embedded_campaign_runs_all_four_passes_and_the_pipeline(tmp_path):
    options = ["--llvm", "embedded", "--cases", "8", "--seed", "1", "--jobs", "1", "--no-reduce"]
    command = [sys.executable, "-c", "from fuzz.cli import main; main()", "fuzz", *options]
    done = subprocess.run([*command, "--json", "--out", tmp_path / "c"], capture_output=True)
    result = json.loads(done.stdout)
    assert result["cases"] == 8
    assert result["pylower"]["ok"] >= 7
    assert len({run["pass"] for run in result["runs"]}) == 5
