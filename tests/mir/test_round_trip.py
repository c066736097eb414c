"""What llc prints is read and printed unchanged, and what we print, llc reads."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pylower.mir.documents import repair_wave32, split_text
from pylower.mir.parser import parse_module
from pylower.mir.printer import print_module
from pylower.mir.renumber import renumber
from pylower.mir.runline import read_run_options
from pylower.mir.target import Target

VARIED = Path(__file__).with_name("varied.ll")
STAGES = {
    "generic": ["-global-isel", "-stop-before=legalizer"],
    "ssa": ["-stop-before=si-i1-copies"],
    "structured": ["-stop-before=si-lower-control-flow"],
    "explicit": ["-stop-before=si-wqm"],
    "allocated": ["-stop-before=si-optimize-exec-masking"],
    "final": ["-stop-before=branch-relaxation"],
}

HAND_WRITTEN = """\
name: by_hand
tracksRegLiveness: true
registers:
  - { id: 9, class: vgpr_32, preferred-register: '%4' }
  - id: 4
    class: vgpr_32
  - { class: sreg_32, id: 2 }
liveins:
  - { reg: '$vgpr0', virtual-reg: '%9' }
body: |
  bb.3:
    liveins: $vgpr0
    liveins: $sgpr4_sgpr5:0x3
    %9 = COPY $vgpr0   ; a comment
    %mask:sreg_64 = V_CMP_EQ_U32_e64 0,%9,implicit $exec
    %4 = V_MOV_B32_e32 undef %70:sreg_32, implicit $exec
    S_CBRANCH_SCC0 %bb.7, implicit undef $scc
    S_CBRANCH_EXECZ %bb.1, implicit $exec
  bb.5 (align 16):
    successors: %bb.1(1), %bb.7(2)
    dead undef %30.sub1:vreg_64 = COPY %4
    BUNDLE implicit %mask {
      S_NOP 0, implicit %mask
      S_NOP 1
    }
    S_CBRANCH_EXECZ %bb.7, implicit $exec
  bb.1:
    successors:
  bb.7:
    S_ENDPGM 0
"""


def llc(program, target, *args, text=None):
    command = [program, *target.llc_args(), *args, "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def reread(program, target, text):
    return llc(program, target, "-x", "mir", "-run-pass=none", text=text)


def repaired(printed):
    """llc's output without the two things in it that llc cannot read."""
    return repair_wave32(re.sub(r"(bb\.\d+)\.then block", r"\1", printed))


def bodies(text):
    return [document.text.partition("\nbody:")[2] for document in split_text(text).documents]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_llc_22_output_survives(llc22, cpu, stage):
    target = Target(cpu)
    printed = llc(llc22, target, *STAGES[stage], VARIED)
    module = parse_module(printed, target)
    ours = print_module(module)
    assert bodies(ours) == bodies(repaired(printed))
    if stage not in ("ssa", "final"):  # llc refuses its own output at these two.
        assert reread(llc22, target, ours) == reread(llc22, target, repaired(printed))


@pytest.mark.parametrize("stage", ["generic", "ssa", "allocated", "final"])
@pytest.mark.parametrize("release", [14, 16, 19])
def test_older_output_survives(missing_tool, release, stage):
    program = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
    target = Target("gfx1030")
    pointers = ["-opaque-pointers"] * (release == 14)
    printed = llc(program, target, *pointers, *STAGES[stage], VARIED)
    ours = print_module(parse_module(printed, target))
    assert [body.split() for body in bodies(ours)] == [
        body.split() for body in bodies(repaired(printed))
    ]


def test_hand_written_mir_prints_as_llc_prints_it(llc22):
    module = parse_module(HAND_WRITTEN, Target("gfx900"))
    renumber(module.functions[0])
    ours, theirs = print_module(module), reread(llc22, Target("gfx900"), HAND_WRITTEN)
    assert bodies(ours) == bodies(theirs)
    entries = re.compile(r"id: \d+, class: \w+, preferred-register: '[^']*'|virtual-reg: '%\d+'")
    assert entries.findall(ours) == entries.findall(theirs)


def test_llvm_tests_print_as_llc_prints_them(llc22, shared):
    files = sorted((shared / "llvm-tests").glob("*.mir"))
    assert files
    for path in files:
        text = path.read_text()
        module = parse_module(text)
        for fn in module.functions:
            renumber(fn)
        theirs = reread(llc22, read_run_options(text).target, text)
        assert bodies(print_module(module, rereadable=False)) == bodies(theirs), path.name
