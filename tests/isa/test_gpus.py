"""The list of GPUs agrees with llc, and newer GPUs and triples are understood."""

import re
import subprocess

import pytest

from pylower.isa.gpus import NAMES, gpu
from pylower.mir.parser import parse_module
from pylower.mir.target import Target, TargetError

IDS = """
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %y
  %v = load volatile i64, ptr addrspace(1) %own
  ret void
}
"""


def test_every_cpu_of_llc_is_listed(llc22):
    done = subprocess.run([llc22, "-mtriple=amdgcn", "-mcpu=help"], capture_output=True, text=True)
    cpus = re.findall(r"^ +(\S+) +- Select the", done.stderr, re.MULTILINE)
    assert set(NAMES) - set(cpus) == {"gfx940", "gfx941"}  # LLVM 21 dropped them.
    assert set(cpus) <= set(NAMES)


@pytest.mark.parametrize(
    "cpu", "fiji gfx908 gfx90a gfx90c gfx950 gfx1030 gfx11-generic gfx1250".split()
)
def test_features_are_those_that_llc_uses(cpu, llc22):
    command = [llc22, *Target(cpu).llc_args(), "-stop-after=finalize-isel"]
    mir = subprocess.run(command, input=IDS, capture_output=True, text=True, check=True).stdout
    assert gpu(cpu).needs_aligned_vgprs == ("_align2" in mir)
    assert gpu(cpu).has_packed_work_item_ids == bool(re.search(r"workItemIDY: .*mask", mir))


@pytest.mark.parametrize(
    ("cpu", "generation"),
    [("gfx1170", 110), ("gfx1154", 110), ("gfx1310", 130), ("gfx12-5-generic", 120)],
)
def test_a_newer_gpu_is_known_by_its_name(cpu, generation):
    assert (Target(cpu).generation, Target(cpu).wave_size) == (generation, 32)


@pytest.mark.parametrize(
    "cpu", "gfx9000 gfx90 gfx907 gfx1003 gfx1130 gfx11000 GFX900 fijii".split()
)
def test_a_misspelt_gpu_is_refused(cpu):
    with pytest.raises(TargetError, match=f"unknown CPU '{cpu}'; give --mcpu a name such as"):
        Target(cpu)


@pytest.mark.parametrize(
    ("architecture", "cpu"),
    [
        ("amdgpu9.42", "gfx942"),
        ("amdgpu9.0a", "gfx90a"),
        ("amdgpu11.00", "gfx1100"),
        ("amdgpu10.3", "gfx10-3-generic"),
        ("amdgpu12", "gfx12-generic"),
        ("amdgpu7", "gfx700"),
        ("amdgpu", ""),
    ],
)
def test_a_triple_may_name_the_gpu(architecture, cpu):
    assert Target(triple=f"{architecture}-amd-amdpal") == Target(cpu, triple="amdgcn-amd-amdpal")


def test_a_cpu_counts_for_more_than_the_triple():
    assert Target("gfx1031", triple="amdgpu10.3-amd-amdhsa") == Target("gfx1031")


def test_the_triple_of_a_mir_file_names_the_gpu():
    text = '--- |\n  target triple = "amdgpu11.00-amd-amdhsa"\n  define void @f() { ret void }\n'
    text += "...\n---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"
    assert parse_module(text).functions[0].target == Target("gfx1100")
