"""Which blocks a pass changed, and when they count as run."""

import json
import random
import textwrap
from pathlib import Path

import pytest

from fuzz.generate import cases
from oracle.changes import changed_blocks
from oracle.coverage import Coverage, Ran
from oracle.judge import judge
from pylower.mir.model import Label
from pylower.mir.parser import parse_module
from pylower.mir.renumber import renumber
from pylower.mir.target import Target
from pylower.passes import PASSES, run_passes

DIAMOND = """
bb.0:
  liveins: $vgpr0_vgpr1, $vgpr2, $sgpr0
  %0:vreg_64 = COPY $vgpr0_vgpr1
  %1:vgpr_32 = COPY $vgpr2
  %2:vgpr_32 = V_MOV_B32_e32 7, implicit $exec
  S_CMP_EQ_U32 $sgpr0, 0, implicit-def $scc
  S_CBRANCH_SCC1 %bb.2, implicit $scc
bb.1:
  GLOBAL_STORE_DWORD %0, %1, 0, 0, implicit $exec
  GLOBAL_STORE_DWORD %0, %1, 4, 0, implicit $exec
  S_BRANCH %bb.3
bb.2:
  GLOBAL_STORE_DWORD %0, %1, 0, 0, implicit $exec
  GLOBAL_STORE_DWORD %0, %1, 4, 0, implicit $exec
  S_BRANCH %bb.3
bb.3:
  %3:vgpr_32 = PHI %1, %bb.1, %2, %bb.2
  S_ENDPGM 0, implicit %3
"""
SECOND_STORE = "  GLOBAL_STORE_DWORD %0, %1, 4, 0"


def function(body, convention=""):
    ir = f"--- |\n  define {convention} void @f() {{ ret void }}\n...\n"
    document = f"---\nname: f\ntracksRegLiveness: true\nbody: |{textwrap.indent(body, '  ')}"
    return parse_module(ir + document, Target("gfx900")).functions[0]


def scrambled(fn, seed=0):
    """With other numbers for its registers and blocks."""
    fn, rng = fn.copy(), random.Random(seed)
    fn.classes = dict(rng.sample(list(fn.classes.items()), len(fn.classes)))
    layout = fn.blocks
    fn.blocks = rng.sample(layout, len(layout))
    renumber(fn)
    fn.blocks = layout
    return fn


def places(before, after):
    """The changed blocks of each, by their places in the layout."""
    changes = changed_blocks(before, after)
    return (
        [before.blocks.index(block) for block in changes.before],
        [after.blocks.index(block) for block in changes.after],
    )


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([], ([], [])),
        ([("%0, %1, 0, 0", "%0, killed %1, 0, 0")], ([], [])),
        ([("PHI %1, %bb.1, %2, %bb.2", "PHI %2, %bb.2, %1, %bb.1")], ([], [])),
        ([("PHI %1, %bb.1, %2, %bb.2", "PHI %2, %bb.1, %1, %bb.2")], ([3], [3])),
        ([("%0, %1, 0, 0", "%0, %2, 0, 0")], ([1], [1])),
        ([("%1, 4, 0", "%1, 8, 0")], ([1], [1])),
        ([("implicit $exec\n  S_BRANCH", "implicit $exec :: (volatile store (s32))\n  S_BRANCH")], ([1], [1])),
        ([("e32 7,", "e32 8,")], ([0], [0])),
        ([("%2:vgpr_32", "%2:av_32")], ([0], [0])),
        ([(SECOND_STORE, f"bb.9:\n{SECOND_STORE}"), ("%1, %bb.1", "%1, %bb.9")], ([1], [1, 2])),
        ([("bb.3:\n", "bb.3:\n  DBG_VALUE $noreg\n")], ([], [])),
    ],
)  # fmt: skip
def test_only_what_changed_counts_however_it_is_numbered(edits, expected):
    text = DIAMOND
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    before, after = function(DIAMOND), function(text)
    assert places(before, after) == places(before, scrambled(after)) == expected
    assert places(scrambled(after), before) == expected[::-1]


def test_a_branch_to_another_block_is_a_change():
    before, after = function(DIAMOND), function(DIAMOND)
    after.blocks[1].instrs[-1].operands, after.blocks[1].successors = [Label(2)], [2]
    assert 1 in places(before, after)[0]


def test_a_block_that_only_moves_is_no_change():
    before = function(DIAMOND.replace("%1, 4, 0", "%1, 8, 0", 1))
    after = before.copy()
    after.blocks[2:] = reversed(after.blocks[2:])
    assert places(before, scrambled(after)) == ([], [])


@pytest.mark.parametrize("name", PASSES)
def test_on_real_rewrites_numbering_is_no_change_and_no_change_is_missed(name):
    unchanged = 0
    for seed, case in enumerate(c for index in range(5) for c in cases([name], 1, index, 10)):
        before, after = case.function, run_passes(case.function, [name])
        assert places(before, scrambled(before, seed)) == ([], [])
        changes = changed_blocks(before, after)
        opcodes = {tuple(i.opcode for i in block.instrs) for block in after.blocks}
        for block in set(before.blocks) - set(changes.before):
            assert tuple(i.opcode for i in block.instrs) in opcodes
            unchanged += 1
    assert unchanged > 30


def unreached(before, after, live, entered=()):
    ran = Ran(set(live), {*live, *entered})
    return [
        (b.block, b.in_output)
        for b in Coverage(function(before), function(after)).unreached(ran, ran)
    ]


def test_a_changed_block_must_run_with_a_live_lane():
    after = DIAMOND.replace("%1, 4, 0", "%1, 8, 0", 1)
    assert unreached(DIAMOND, after, [0, 1, 3]) == []
    assert unreached(DIAMOND, after, [0, 2, 3]) == [("bb.1", False)]
    assert unreached(DIAMOND, after, [0, 2, 3], entered=[1]) == [("bb.1", False)]


def test_a_new_block_is_named_as_the_output_has_it():
    after = DIAMOND.replace(
        "  S_ENDPGM", "  S_CBRANCH_SCC0 %bb.5, implicit undef $scc\nbb.4:\n  S_ENDPGM"
    )
    assert unreached(DIAMOND, after + "bb.5:\n  S_TRAP 2\n", range(5)) == [("bb.5", True)]


def test_any_wave_will_do_where_no_live_lane_can_enter():
    before = DIAMOND.replace(
        "S_CBRANCH_SCC1 %bb.2, implicit $scc", "S_CBRANCH_EXECNZ %bb.2, implicit $exec"
    )
    after = before.replace("%1, 4, 0", "%1, 8, 0", 1)
    assert unreached(before, after, [0, 2, 3], entered=[1]) == []
    assert unreached(before, after, [0, 2, 3]) == [("bb.1", False)]


def test_what_follows_a_kill_of_every_lane_is_judged():
    dead = "implicit-def dead $exec, implicit-def dead $scc, implicit $exec"
    kill = "SI_KILL_I1_TERMINATOR 0, 0, implicit-def $exec, implicit-def $scc, implicit $exec"
    before = function(
        f"""
bb.0:
  liveins: $vgpr0_vgpr1, $vgpr2
  %0:vreg_64 = COPY $vgpr0_vgpr1
  %1:vgpr_32 = COPY $vgpr2
  %2:sreg_64 = V_CMP_GT_U32_e64 8, %1, implicit $exec
  %3:sreg_64 = SI_IF %2, %bb.3, {dead}
  S_BRANCH %bb.1
bb.1:
  {kill}
bb.2:
  GLOBAL_STORE_DWORD %0, %1, 0, 0, implicit $exec
bb.3:
  SI_END_CF %3, {dead}
  S_ENDPGM 0, implicit %1
""",
        "amdgpu_ps",
    )
    after = before.copy()
    del after.blocks[2].instrs[0]
    result = judge(before, after, ["si-lower-control-flow"])
    assert (result.verdict, result.blocks_reached) == ("ok", 3)


def test_a_bug_behind_a_rare_condition_is_not_ok(pylower, llc22, tmp_path):
    """No wave can set a hardware register, so the solver cannot help."""
    text = Path(__file__).with_name("guarded.ll").read_text()
    text = text.replace("mul i32 %w, %h", "call i32 @llvm.amdgcn.s.getreg(i32 63492)")
    text = text.replace("%h) {", "%h) !dbg !2 {").replace("kill(i1 %k)", "kill(i1 %k), !dbg !4")
    (tmp_path / "guarded.ll").write_text(
        text
        + """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "shader.frag", directory: "/")
!2 = distinct !DISubprogram(name: "f", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DISubroutineType(types: !{})
!4 = !DILocation(line: 12, scope: !2)
!5 = !{i32 2, !"Debug Info Version", i32 3}
"""
    )
    done = pylower("check", "guarded.ll", "--llvm", llc22, "--json", cwd=tmp_path)
    results = {result["pass"]: result for result in json.loads(done.stdout)["results"]}
    assert done.returncode == 3
    assert [results[name]["llvm"] for name in ("si-i1-copies", "si-wqm")] == ["ok", "inconclusive"]
    assert results["si-wqm"]["detail"].endswith("bb.1.then (shader.frag:12)")
    assert results["si-wqm"]["unreached"][0]["source"] == "shader.frag:12"
