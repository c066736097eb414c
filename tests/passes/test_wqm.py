"""si-wqm against expected MIR, against llc, and on LLVM's bugs.

In `wqm/*.mir`, a line that ends in `; -` is one that the pass removes, and a `; +` comment is one
that it adds.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from fuzz import known
from fuzz.compare import Builds, compare
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir
from fuzz.generate import cases
from oracle.llvm import batch, open_llvm
from oracle.verdict import Verdict
from pylower.mir.model import OperandError
from pylower.mir.parser import parse_module, read_module
from pylower.mir.printer import print_instr
from pylower.mir.runline import RunOptions, read_run_options
from pylower.mir.target import Target
from pylower.passes import PassError, run_passes
from pylower.passes.workarounds import recording
from tests.verdicts import assert_right

PASSES = ("si-wqm",)
ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = sorted(Path(__file__).with_name("wqm").glob("*.mir"))
FIXED_IN_22 = {"wqm-kill-mask-xor", "wqm-nop-kill-then-branch", "wqm-strict-in-divergent"}
KNOWN_BUGS = sorted(known.CORPUS.glob("wqm-*.mir"))
CORPUS = [path for path in KNOWN_BUGS if path.stem not in FIXED_IN_22]
KILL = "implicit-def $exec, implicit-def $scc, implicit $exec"


def by_stem(path):
    return path.stem


@pytest.fixture(scope="module")
def llvm(llc22):
    with open_llvm(llc22) as opened:
        yield opened


def read(path):
    return read_module(path, read_run_options(path.read_text()).target)


def against(llvm, module, thorough=True):
    return compare(module.functions, PASSES, llvm, ir=module.ir, thorough=thorough)


def lines(function):
    return [
        line
        for block in function.blocks
        for line in (
            f"bb.{block.number}:",
            *(print_instr(instr, function) for instr in block.instrs),
        )
    ]


def expected_lines(document):
    body = [line.strip() for line in document.split("body: |\n")[1].splitlines()]
    kept = [line for line in body if not line.endswith(("; -", "...")) and "liveins:" not in line]
    return [line.removeprefix("; + ") for line in kept]


def shader(*body, cpu="gfx900"):
    text = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in body)
    ir = "--- |\n  define amdgpu_ps void @f() { ret void }\n...\n"
    document = f"---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{text}...\n"
    return parse_module(ir + document, Target(cpu)).functions[0]


def opcodes(function):
    return [instr.opcode for instr in run_passes(function, PASSES).instrs()]


@pytest.mark.parametrize("path", EXAMPLES, ids=by_stem)
def test_examples_give_the_expected_instructions(path):
    documents = path.read_text().split("---\n")[1:]
    for function, document in zip(read(path).functions, documents, strict=True):
        assert lines(run_passes(function, PASSES)) == expected_lines(document), function.name


@pytest.mark.parametrize("path", EXAMPLES, ids=by_stem)
def test_examples_are_right_and_print_as_llc_prints_them(path, llvm):
    for result in against(llvm, read(path)):
        assert (result.pylower.verdict, result.alike) == (Verdict.OK, True), result.function.name


def test_llvms_own_tests_print_alike(shared, llvm):
    paths = sorted((shared / "llvm-tests").glob("wqm*.mir"))
    results = [result for path in paths for result in against(llvm, read(path))]
    assert len(results) == 14
    assert [result.function.name for result in results if not result.alike] == []


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100"])
def test_shaders_from_ir_print_alike_and_raise_no_alarm(cpu, llc22, llvm):
    folder = ROOT / "tests" / "shaders"
    source = "".join(
        path.read_text() for path in (*folder.glob("*.ll"), *folder.glob(f"{cpu}/*.ll"))
    )
    target = Target(cpu, triple="amdgcn-amd-amdpal")
    command = [llc22, *target.llc_args(), "-stop-before=si-wqm", "-o", "-"]
    mir = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    results = against(llvm, parse_module(mir, target), thorough=False)
    assert sum(result.changed for result in results) >= 50
    assert [result.function.name for result in results if not result.alike] == []
    assert [result.function.name for result in results if result.pylower.verdict.is_wrong] == []


@pytest.mark.parametrize("path", KNOWN_BUGS, ids=by_stem)
def test_pylower_is_right_on_known_bugs(path, llvm):
    assert {result.pylower.verdict for result in against(llvm, read(path))} == {Verdict.OK}


@pytest.mark.parametrize("path", CORPUS, ids=by_stem)
def test_pylower_names_its_workaround_where_llvm_22_is_wrong(path, llvm):
    with recording() as workarounds:
        results = against(llvm, read(path))
    assert {(r.llvm.verdict.is_wrong, r.pylower.verdict) for r in results} == {(True, Verdict.OK)}
    assert workarounds == {path.stem}


OTHER_FORMS = {
    "wqm-kill-immediate-mask": (
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        f"SI_KILL_I1_TERMINATOR 1, 1, {KILL}",
        "bb.1:",
        "EXP 0, %0, %0, %0, %0, 0, 0, 15, implicit $exec",
        "S_ENDPGM 0",
    ),
    "wqm-query-unused": (
        "%0:sreg_64_xexec = SI_PS_LIVE",
        "S_ENDPGM 0, implicit undef %0",
    ),
    "wqm-kill-f32-stale-vcc": (
        "liveins: $vgpr0, $vcc",
        "%0:vgpr_32 = V_CNDMASK_B32_e32 3, $vgpr0, implicit $vcc, implicit $exec",
        "SI_KILL_F32_COND_IMM_TERMINATOR %0, 0, 3, implicit-def dead $vcc, implicit $exec",
        "bb.1:",
        "S_ENDPGM 0, implicit %0",
    ),
    "wqm-debug-instrs-crash": (
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = WQM %0, implicit $exec",
        "%2:sreg_64 = COPY $exec, implicit-def $exec",
        "DBG_VALUE %2, $noreg",
        "DBG_VALUE %2, $noreg",
        "EXP 0, %1, %1, %1, %1, 0, 0, 15, implicit $exec",
        "S_ENDPGM 0",
    ),
    "wqm-killed-lanes-back-after-loop": (
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = WQM %0, implicit $exec",
        "EXP 0, %1, %1, %1, %1, 0, 0, 15, implicit $exec",
        "bb.1:",
        "%2:sreg_64 = S_OR_B64 $exec, 0, implicit-def dead $scc",
        "%3:sreg_64 = COPY %2",
        "%4:sreg_64_xexec = V_CMP_NE_U32_e64 2, %0, implicit $exec",
        f"SI_DEMOTE_I1 %4, 0, {KILL}",
        "$exec = S_ANDN2_B64_term $exec, %3, implicit-def dead $scc",
        "S_CBRANCH_EXECNZ %bb.1, implicit $exec",
        "bb.2:",
        "$exec = S_OR_B64 $exec, %3, implicit-def dead $scc",
        "EXP 1, %1, %1, %1, %1, 0, 0, 15, implicit $exec",
        "S_ENDPGM 0",
    ),
    "wqm-late-init-exec": (
        "liveins: $vgpr0, $sgpr0",
        "S_CMP_EQ_U32 $sgpr0, 5, implicit-def $scc",
        "SI_INIT_EXEC 1, implicit-def $exec",
        "%0:vgpr_32 = WQM $vgpr0, implicit $exec",
        "EXP 0, %0, %0, %0, %0, 0, 0, 15, implicit $exec",
        "%1:sreg_32 = S_CSELECT_B32 8, 9, implicit $scc",
        "S_ENDPGM 0, implicit %1",
    ),
    "wqm-scc-live-out-crash": (
        "liveins: $vgpr0, $sgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        "S_CMP_EQ_U32 $sgpr0, 5, implicit-def $scc",
        "%1:vgpr_32 = WQM %0, implicit $exec",
        "EXP 0, %1, %1, %1, %1, 0, 0, 15, implicit $exec",
        "S_BRANCH %bb.2",
        "bb.1:",
        "S_ENDPGM 0, implicit %2",
        "bb.2:",
        "liveins: $scc",
        "%2:sreg_32 = S_CSELECT_B32 11, 22, implicit $scc",
        "S_BRANCH %bb.1",
    ),
}


@pytest.mark.parametrize("name", OTHER_FORMS)
def test_another_form_of_a_bug_gets_its_name(name, llvm):
    with recording() as workarounds:
        (result,) = compare([shader(*OTHER_FORMS[name])], PASSES, llvm)
    assert (result.llvm.verdict.is_wrong, result.pylower.verdict) == (True, Verdict.OK)
    assert workarounds == {name}


def test_a_range_of_vcc_that_only_the_pipeline_holds_gets_its_name(llvm):
    path = Path(__file__).with_name("wqm") / "vcc-range-from-an-earlier-pass.ll"
    target = Target("gfx1100", triple="amdgcn-amd-amdpal")
    with recording() as workarounds:
        (checked,) = check_ir(read_ir(path, llvm, RunOptions(target)), Builds(llvm), PASSES)
    result = checked.comparison
    assert (result.llvm.verdict, result.pylower.verdict) == (Verdict.VERIFIER, Verdict.OK)
    assert workarounds == {"wqm-kill-f32-stale-vcc"}


def test_every_workaround_has_a_reproducer():
    source = "".join(path.read_text() for path in (ROOT / "pylower/passes/wqm").glob("*.py"))
    assert set(re.findall(r'work_around\("([\w-]+)"\)', source)) == set(map(by_stem, CORPUS))


@pytest.mark.parametrize("passes", [PASSES, ("si-lower-control-flow", "si-wqm")], ids=",".join)
def test_pylower_is_right_on_generated_cases(passes, llvm):
    for index in range(4):
        functions = [case.function for case in cases(passes, 4, index, 15)]
        assert_right([each.pylower for each in compare(functions, passes, llvm, thorough=False)])


@pytest.mark.parametrize("code", [*range(1, 15), *range(17, 23)])
def test_float_kill_differs_from_llc_only_for_ordered_and_unordered(code, llvm):
    function = shader(
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        f"SI_KILL_F32_COND_IMM_TERMINATOR %0, 0, {code}, implicit-def $vcc, implicit $exec",
        "bb.1:",
        "EXP 0, %0, %0, %0, %0, 0, 0, 15, implicit $exec",
        "S_ENDPGM 0",
    )
    (result,) = compare([function], PASSES, llvm)
    assert (result.pylower.verdict, result.alike) == (Verdict.OK, code not in (7, 8))


@pytest.mark.parametrize("release", [14, 19])
def test_old_set_inactive_stays_outside_the_bracket(release, missing_tool):
    function = shader(
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        "%0:vgpr_32 = V_SET_INACTIVE_B32 %0, 42, implicit-def dead $scc, implicit $exec",
        "%1:vgpr_32 = V_ADD_U32_e32 1, %0, implicit $exec",
        "early-clobber %2:vgpr_32 = STRICT_WWM %1, implicit $exec",
        "S_ENDPGM 0, implicit %2",
    )
    assert opcodes(function)[1:5] == [
        "V_SET_INACTIVE_B32",
        "ENTER_STRICT_WWM",
        "V_ADD_U32_e32",
        "EXIT_STRICT_WWM",
    ]
    with open_llvm(shutil.which(f"llc-{release}") or missing_tool(f"no llc-{release}")) as old:
        (result,) = compare([function], PASSES, old)
    assert (result.pylower.verdict, result.alike) == (Verdict.OK, True)


def test_helper_lanes_get_the_bound_of_a_loop_that_is_left_in_wqm(llvm):
    function = shader(
        "liveins: $vgpr0",
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = V_AND_B32_e32 3, %0, implicit $exec",
        "EXP 0, %1, %1, %1, %1, 0, 0, 15, implicit $exec",
        "%2:vgpr_32 = WQM %0, implicit $exec",
        "%3:sreg_64 = S_MOV_B64 0",
        "bb.1:",
        "%4:sreg_64 = V_CMP_EQ_U32_e64 0, %1, implicit $exec",
        "%1:vgpr_32 = V_ADD_U32_e32 -1, %1, implicit $exec",
        "%3:sreg_64 = S_OR_B64 %4, %3, implicit-def dead $scc",
        "$exec = S_ANDN2_B64_term $exec, %3, implicit-def dead $scc",
        "S_CBRANCH_EXECNZ %bb.1, implicit $exec",
        "bb.2:",
        "$exec = S_OR_B64 $exec, %3, implicit-def dead $scc",
        "S_ENDPGM 0, implicit %2",
    )
    (result,) = compare([function], PASSES, llvm)
    assert (result.llvm.verdict, result.pylower.verdict) == (Verdict.MISCOMPILE, Verdict.OK)


def test_no_switch_goes_inside_a_bundle():
    function = shader(
        "liveins: $vgpr0",
        "BUNDLE implicit-def $vgpr1, implicit-def $vgpr2, implicit $vgpr0, implicit $exec {",
        "  $vgpr1 = V_MOV_B32_e32 $vgpr0, implicit $exec",
        "  $vgpr2 = V_MOV_B32_e32 $vgpr0, implicit $exec",
        "}",
        "early-clobber %0:vgpr_32 = STRICT_WWM $vgpr1, implicit $exec",
        "S_ENDPGM 0, implicit %0",
    )
    assert opcodes(function)[:5] == [
        "ENTER_STRICT_WWM",
        "BUNDLE",
        "V_MOV_B32_e32",
        "V_MOV_B32_e32",
        "EXIT_STRICT_WWM",
    ]


def test_live_mask_is_taken_once_if_the_entry_is_a_loop_header():
    function = shader(
        "%0:vgpr_32 = V_MOV_B32_e32 1, implicit $exec",
        "%1:vgpr_32 = WQM %0, implicit $exec",
        "S_CBRANCH_SCC1 %bb.0, implicit undef $scc",
        "bb.1:",
        "S_ENDPGM 0",
    )
    entry, header, _ = run_passes(function, PASSES).blocks
    assert [instr.opcode for instr in entry.instrs] == ["COPY", "S_WQM_B64"]
    assert entry.successors == [header.number]


def test_a_chain_of_blocks_deeper_than_the_stack(llvm):
    body = ["liveins: $vgpr0", "%0:vgpr_32 = COPY $vgpr0"]
    for number in range(1, 1500):
        body += [f"bb.{number}:", "%0:vgpr_32 = V_ADD_U32_e32 1, %0, implicit $exec"]
        body += ["EXP 0, %0, %0, %0, %0, 0, 0, 15, implicit $exec"]
    function = shader(*body, "%1:vgpr_32 = WQM %0, implicit $exec", "S_ENDPGM 0")
    assert opcodes(function).count("S_AND_SAVEEXEC_B64") == 1499
    assert batch.verify(llvm, [run_passes(function, PASSES)])[0].verdict is Verdict.OK


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"SI_KILL_I1_TERMINATOR 0, {KILL}", "a lane mask and an immediate"),
        ("SI_KILL_F32_COND_IMM_TERMINATOR $vgpr0, 0, 15, implicit $exec", "condition code"),
        ("%0:vgpr_32 = V_SET_INACTIVE_B32 $vgpr0, implicit $exec", "two or five"),
        ("%0:vgpr_32 = WQM implicit $exec", "one result and one source"),
        ("%0:vreg_96 = WQM 1, implicit $exec", "32 or 64 bits"),
        ("SI_INIT_EXEC $sgpr0, implicit-def $exec", "must be an immediate"),
        ("SI_PS_LIVE", "must be a register"),
    ],
)
def test_malformed_pseudos_are_refused_with_their_line(line, cause):
    with pytest.raises((PassError, OperandError), match=cause) as error:
        run_passes(shader(line, "S_ENDPGM 0"), PASSES)
    assert error.value.line == 9


def test_a_mask_ored_with_itself_into_exec_restores_no_lane():
    function = shader(
        "liveins: $vgpr0, $sgpr0_sgpr1",
        "%0:sreg_64_xexec = COPY $sgpr0_sgpr1",
        "%1:sreg_64 = V_CMP_NE_U32_e64 1, $vgpr0, implicit $exec",
        "$exec = S_OR_B64 %1, %1, implicit-def $scc",
        f"SI_DEMOTE_I1 %0, -1, {KILL}",
        "S_ENDPGM 0",
    )
    with recording() as workarounds:
        run_passes(function, PASSES)
    assert workarounds == {"wqm-kill-inactive-lanes"}


@pytest.mark.parametrize(("moved", "lanes_wait"), [("%1", False), ("%2", True)])
def test_an_xor_of_saved_exec_restores_every_lane_only_if_its_operand_was_moved(moved, lanes_wait):
    function = shader(
        "liveins: $vgpr0, $sgpr0_sgpr1",
        "%0:sreg_64_xexec = COPY $sgpr0_sgpr1",
        "%1:sreg_64 = V_CMP_NE_U32_e64 1, $vgpr0, implicit $exec",
        "%2:sreg_64 = V_CMP_NE_U32_e64 2, $vgpr0, implicit $exec",
        "%3:sreg_64 = COPY $exec",
        "%4:sreg_64 = S_XOR_B64 %3, %1, implicit-def $scc",
        f"$exec = S_MOV_B64 {moved}",
        "$exec = S_OR_B64 $exec, %4, implicit-def $scc",
        f"SI_DEMOTE_I1 %0, -1, {KILL}",
        "S_ENDPGM 0",
    )
    with recording() as workarounds:
        run_passes(function, PASSES)
    assert ("wqm-kill-inactive-lanes" in workarounds) is lanes_wait
