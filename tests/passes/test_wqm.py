"""si-wqm against expected MIR, against llc, and on LLVM's bugs.

In `wqm/*.mir`, a line that ends in `; -` is one that the pass removes, and a `; +` comment is one
that it adds. `other_forms` has further ways to meet the listed bug that names the file. Each file in
`special` has a test of its own.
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
from pylower.mir.parser import parse_module, read_module
from pylower.mir.printer import print_instr
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import run_passes
from pylower.passes.workarounds import recording
from tests.verdicts import assert_right

PASSES = ("si-wqm",)
ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(__file__).with_name("wqm")
EXAMPLES = sorted(FOLDER.glob("*.mir"))
SPECIAL = FOLDER / "special"
WITH_LINES = [
    SPECIAL / f"{name}.mir" for name in ("bundle", "entry-is-a-loop-header", "old-set-inactive")
]
FIXED_IN_22 = {"wqm-kill-mask-xor", "wqm-nop-kill-then-branch", "wqm-strict-in-divergent"}
KNOWN_BUGS = sorted(known.CORPUS.glob("wqm-*.mir"))
CORPUS = [path for path in KNOWN_BUGS if path.stem not in FIXED_IN_22]
OTHER_FORMS = sorted(FOLDER.glob("other_forms/*.mir"))


def by_stem(path):
    return path.stem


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
    body = [line.strip(" {}") for line in document.split("body: |\n")[1].splitlines()]
    kept = [line for line in body if not line.endswith(("; -", "...")) and "liveins:" not in line]
    return [line.removeprefix("; + ") for line in kept if line]


@pytest.mark.parametrize("path", EXAMPLES + WITH_LINES, ids=by_stem)
def test_examples_give_the_expected_instructions(path):
    documents = path.read_text().split("---\n")[1:]
    for function, document in zip(read_module(path).functions, documents, strict=True):
        assert lines(run_passes(function, PASSES)) == expected_lines(document), function.name


@pytest.mark.parametrize("path", EXAMPLES, ids=by_stem)
def test_examples_are_right_and_print_as_llc_prints_them(path, llvm):
    for result in against(llvm, read_module(path)):
        assert (result.pylower.verdict, result.alike) == (Verdict.OK, True), result.function.name


def test_llvms_own_tests_print_alike(shared, llvm):
    paths = sorted((shared / "llvm-tests").glob("wqm*.mir"))
    results = [result for path in paths for result in against(llvm, read_module(path))]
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
    assert_right([result.pylower for result in results])


@pytest.mark.parametrize("path", KNOWN_BUGS, ids=by_stem)
def test_pylower_is_right_on_known_bugs(path, llvm):
    assert {result.pylower.verdict for result in against(llvm, read_module(path))} == {Verdict.OK}


@pytest.mark.parametrize("path", CORPUS + OTHER_FORMS, ids=by_stem)
def test_pylower_names_its_workaround_where_llvm_22_is_wrong(path, llvm):
    with recording() as workarounds:
        results = against(llvm, read_module(path))
    assert {(r.llvm.verdict.is_wrong, r.pylower.verdict) for r in results} == {(True, Verdict.OK)}
    assert workarounds == {path.stem}


def test_a_range_of_vcc_that_only_the_pipeline_holds_gets_its_name(llvm):
    path = FOLDER / "vcc-range-from-an-earlier-pass.ll"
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
    text = (SPECIAL / "float-kill.mir").read_text().replace("%0, 0, 1,", f"%0, 0, {code},")
    (result,) = against(llvm, parse_module(text))
    assert (result.pylower.verdict, result.alike) == (Verdict.OK, code not in (7, 8))


@pytest.mark.parametrize("release", [14, 19])
def test_old_set_inactive_prints_as_old_releases_print_it(release, missing_tool):
    with open_llvm(shutil.which(f"llc-{release}") or missing_tool(f"no llc-{release}")) as old:
        (result,) = against(old, read_module(SPECIAL / "old-set-inactive.mir"))
    assert (result.pylower.verdict, result.alike) == (Verdict.OK, True)


def test_helper_lanes_get_the_bound_of_a_loop_that_is_left_in_wqm(llvm):
    (result,) = against(llvm, read_module(SPECIAL / "loop-left-in-wqm.mir"))
    assert (result.llvm.verdict, result.pylower.verdict) == (Verdict.MISCOMPILE, Verdict.OK)


def test_a_new_entry_leads_to_the_old_one():
    (function,) = read_module(SPECIAL / "entry-is-a-loop-header.mir").functions
    entry, header, _ = run_passes(function, PASSES).blocks
    assert entry.successors == [header.number]


def test_a_chain_of_blocks_deeper_than_the_stack(llvm):
    text = (SPECIAL / "long-chain.mir").read_text()
    link = re.search(r"  bb.1:\n.*\n.*\n", text)[0]
    chain = "".join(link.replace("bb.1", f"bb.{number}") for number in range(1, 1500))
    after = run_passes(parse_module(text.replace(link, chain)).functions[0], PASSES)
    assert sum(instr.opcode == "S_AND_SAVEEXEC_B64" for instr in after.instrs()) == 1499
    assert batch.verify(llvm, [after])[0].verdict is Verdict.OK


def test_a_demote_spares_waiting_lanes_only_where_some_may_wait():
    taken = {}
    for function in read_module(SPECIAL / "waiting-lanes.mir").functions:
        with recording() as taken[function.name]:
            run_passes(function, PASSES)
    assert taken == {
        "mask_ored_with_itself": {"wqm-kill-inactive-lanes"},
        "xor_with_the_moved_mask": set(),
        "xor_with_another_mask": {"wqm-kill-inactive-lanes"},
    }
