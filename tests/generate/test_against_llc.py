"""Generated cases are valid for real releases of llc, can be judged, and expose their bugs."""

import shutil
from itertools import groupby
from random import Random

import pytest

from fuzz.compare import compare
from fuzz.generate import GENERATORS, cases
from fuzz.generate.batches import Case, trees_for
from fuzz.generate.seeded import draw
from fuzz.generate.settings import Settings
from oracle.judge import Reference
from oracle.llvm import open_llvm
from oracle.llvm.batch import verify
from oracle.verdict import Verdict
from pylower.mir.target import Target
from tests.verdicts import assert_right

STRUCTURED = ["si-i1-copies", "si-lower-control-flow", "si-wqm", "si-lower-control-flow,si-wqm"]
EVERY_GENERATOR = pytest.mark.parametrize("name", STRUCTURED)


@pytest.fixture
def llc(missing_tool):
    def open_release(release):
        path = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
        return open_llvm(path)

    return open_release


def sample(name, batches, **options):
    """Two cases from each batch, so that a small sample sees many sets of switches."""
    return [c for index in range(batches) for c in cases(name.split(","), 0, index, 2, **options)]


def by_target(batch):
    functions = sorted((case.function for case in batch), key=lambda f: str(f.target))
    return [list(group) for _, group in groupby(functions, key=lambda f: f.target)]


def refusals(llvm, batch):
    outcomes = [outcome for functions in by_target(batch) for outcome in verify(llvm, functions)]
    return [outcome.message for outcome in outcomes if outcome.verdict is not Verdict.OK]


def with_switches(name, switches, count, release):
    """Cases of the given switches alone: whole dimensions, not the shape of any one bug."""
    passes, settings, rng = (
        tuple(name.split(",")),
        Settings(Target("gfx900"), release, switches),
        Random(0),
    )
    trees = [draw(trees_for(passes, settings), rng)[0] for _ in range(count)]
    return [Case(f"f{number}", tree, settings, passes) for number, tree in enumerate(trees)]


@pytest.mark.parametrize("release", [14, 16, 19, 22])
@pytest.mark.parametrize("name", STRUCTURED[:3])
def test_cases_pass_the_verifier(llc, name, release):
    with llc(release) as llvm:
        assert refusals(llvm, sample(name, 32, release=release)) == []


@EVERY_GENERATOR
def test_cases_with_every_switch_on_pass_the_verifier(llc, name):
    switches = frozenset(GENERATORS[name].features) - {"compute"}
    with llc(22) as llvm:
        assert refusals(llvm, with_switches(name, switches, 60, 22)) == []


@pytest.mark.parametrize("cpu", ["", "gfx600", "gfx700", "gfx90a", "gfx942", "gfx1250"])
def test_cpus_outside_the_rotation_get_valid_cases(llc, cpu):
    target = Target(cpu)
    with llc(22) as llvm:
        for name in STRUCTURED[:3]:
            assert refusals(llvm, sample(name, 15, target=target)) == []


@EVERY_GENERATOR
def test_cases_end_and_branch_only_on_defined_values(name):
    for case in sample(name, 40):
        assert Reference(case.function, case.passes, thorough=False).problem is None


@pytest.mark.parametrize(
    ("name", "release", "switches", "verdict"),
    [
        ("si-lower-control-flow", 22, "mask-algebra dense-algebra exec-operands", "crash"),
        ("si-i1-copies", 22, "gaps uniform-branches uniform-exits live-scc", "miscompile"),
        ("si-i1-copies", 16, "loops open-loops shuffled-phis", "crash"),
        ("si-wqm", 16, "wqm strict-wqm exact-effects", "miscompile"),
        ("si-wqm", 22, "written-exec exact-effects", "miscompile"),
        ("si-i1-copies", 22, "uniform-branches uniform-exits exec-tests", "miscompile"),
        ("si-optimize-exec-masking", 22, "live-results stale-values", "miscompile"),
        ("si-i1-copies", 22, "loops joins-as-headers", "miscompile"),
        ("si-wqm", 22, "kills-after-breaks exact-effects", "miscompile"),
        ("si-wqm", 19, "kills constant-kills explicit-branches", "verifier"),
    ],
)
def test_a_few_switches_expose_a_bad_release(llc, name, release, switches, verdict):
    batch = with_switches(name, frozenset(switches.split()), 40, release)
    with llc(release) as llvm:
        results = compare([case.function for case in batch], [name], llvm, thorough=False)
    assert verdict in {result.llvm.verdict for result in results}
    assert_right([result.pylower for result in results])


@EVERY_GENERATOR
def test_loops_that_share_a_header_end_and_are_lowered_rightly(llc, name):
    def back_edges(function):
        return [to for block in function.blocks for to in block.successors if to <= block.number]

    batch = with_switches(name, frozenset({"loops", "uniform-loops", "shared-headers"}), 30, 22)
    nests = [c.function for c in batch if len(edges := back_edges(c.function)) > len(set(edges))]
    with llc(22) as llvm:
        results = compare(nests, name.split(","), llvm, thorough=False)
    assert len(results) >= 3
    assert {result.pylower.verdict for result in results} == {Verdict.OK}


def test_a_join_that_heads_a_loop_has_phi_inputs_for_every_edge():
    switches = "joins-as-headers loops deep-loops dense-algebra mask-variables redundant-phis"
    for case in with_switches("si-i1-copies", frozenset(switches.split()), 200, 22):
        blocks = case.function.blocks
        for block in blocks:
            edges = [before.number for before in blocks if block.number in before.successors]
            for phi in (instr for instr in block.instrs if instr.opcode == "PHI"):
                assert sorted(phi.targets()) == edges
