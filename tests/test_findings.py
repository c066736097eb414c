"""fuzz/known/bugs.toml, the reproducers and what is generated from them tell one story."""

import re
from collections import Counter
from pathlib import Path

import pytest

from fuzz.cli.check_ir import IrFile
from fuzz.cli.runs import Overrides
from fuzz.compare import Builds
from fuzz.compare.pipeline import compare_pipelines
from fuzz.known import CORPUS, Reach, all_bugs
from oracle.llvm import open_llvm
from pylower.mir.runline import read_run_lines
from pylower.passes import PASSES
from tools.findings import generated

ROOT = Path(__file__).resolve().parents[1]
REPRODUCERS = [reproducer for bug in all_bugs() for reproducer in bug.reproducers]
FROM_IR = {r.path: bug for bug in all_bugs() for r in bug.reproducers if r.path.suffix == ".ll"}
IN_THE_FOUR = [path for path, bug in FROM_IR.items() if bug.pass_name in PASSES]
NEEDS_ASSERTIONS = {"wqm-init-exec-input-redefined"}


def test_the_page_and_the_known_list_are_current():
    stale = [path for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run `python -m tools.findings`"


def test_every_reproducer_is_listed_once():
    saved = [path for path in CORPUS.rglob("*") if path.is_file()]
    assert Counter(reproducer.path for reproducer in REPRODUCERS) == Counter(saved)


def test_names_and_keys_are_unique():
    keys = [reproducer.key for reproducer in REPRODUCERS if reproducer.replayed]
    keys += [key for bug in all_bugs() for key in bug.findings]
    assert len(set(keys)) == len(keys)
    assert len({bug.name for bug in all_bugs()}) == len(all_bugs())


def test_every_workaround_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "pylower" / "passes").rglob("*.py"))
    names = set(re.findall(r'"((?:i1|lcf|wqm|oem)-[a-z0-9-]+)"', source))
    assert set() < names <= {reproducer.key for reproducer in REPRODUCERS}


def test_a_bug_is_said_to_come_from_ir_only_if_it_has_ir():
    said = {bug for bug in all_bugs() if bug.reach in (Reach.IR, Reach.IR_CHECKS)}
    assert said == set(FROM_IR.values())


@pytest.mark.parametrize("path", IN_THE_FOUR, ids=lambda path: path.stem)
def test_the_ir_reaches_its_bug(path, llc22):
    bug = FROM_IR[path]
    module = IrFile(str(path), Overrides(passes=[bug.pass_name]))
    with open_llvm("embedded" if bug.name in NEEDS_ASSERTIONS else llc22) as llvm:
        results = module.results(module.read(llvm, *module.runs), Builds(llvm))
        comparisons = [result.comparison for result in results]
    assert comparisons
    for comparison in comparisons:
        assert comparison.wrong() == ["llvm"]
        assert comparison.llvm.verdict in bug.verdicts
        assert comparison.workarounds
        assert comparison.workarounds <= {reproducer.key for reproducer in bug.reproducers}


@pytest.mark.parametrize("path", sorted({*FROM_IR} - {*IN_THE_FOUR}), ids=lambda path: path.stem)
def test_the_pipeline_fails_in_the_listed_pass(path, llc22):
    text, bug = path.read_text(), FROM_IR[path]
    with open_llvm(llc22) as llvm:
        results = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm), thorough=False)
        wrong = next(each.comparison for each in results if each.comparison.wrong())
    verdict, _, guilty = wrong.signature("llvm")
    assert (verdict in bug.verdicts, guilty or wrong.passes[0]) == (True, bug.pass_name)
