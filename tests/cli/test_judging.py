"""`pylower check`, `equiv` and `run` on .mir files."""

import json
import shutil

import pytest

from fuzz.known import CORPUS

BAD = CORPUS / "lcf-combine-dup-operand.mir"


def results(done):
    return json.loads(done.stdout)["results"]


@pytest.fixture
def lowered(pylower, good):
    return pylower("lower", good).stdout


def test_check_reports_each_file(pylower, good, llc22):
    done = pylower("check", good, BAD, "--llvm", llc22, "--json")
    fine, wrong = results(done)
    assert done.returncode == 1
    assert "LLVM 22." in done.stderr
    assert (fine["file"], fine["function"], fine["pass"]) == (
        str(good),
        "f",
        "si-lower-control-flow",
    )
    assert (fine["llvm"], fine["pylower"], fine["version"][:3]) == ("ok", "ok", "22.")
    assert (fine["changed"], fine["alike"], fine["coverage"]) == (True, True, 1)
    assert (wrong["llvm"], wrong["pylower"], wrong["alike"]) == ("miscompile", "ok", False)
    assert wrong["detail"]


def test_the_replay_command_replays(pylower, good, llc22):
    name = "it's $(odd).mir"
    text = BAD.read_text().partition("\n")[2].replace("name: f", "name: 'a; b'")
    (good.parent / name).write_text(text + good.read_text().partition("\n")[2])
    first = pylower("check", name, "--pass=si-lower-control-flow", "--mcpu=gfx900", "--llvm", llc22)
    again = pylower(first.stdout.partition("replay: ")[2].partition("\n")[0], shell=True)
    assert (first.returncode, again.returncode) == (1, 1)
    assert "lane" in again.stdout
    assert first.stdout.startswith(again.stdout)


def test_check_asks_each_llvm(pylower, good, llc22, missing_tool):
    llc19 = shutil.which("llc-19") or missing_tool("llc-19 is not on PATH")
    done = pylower("check", good, "--llvm", llc19, "--llvm", llc22, "--json")
    assert done.returncode == 0
    assert [result["version"][:2] for result in results(done)] == ["19", "22"]


def test_a_feature_that_llvm_ignores_is_named(pylower, good, llc22):
    done = pylower("check", good, "--llvm", llc22, "--mattr", "+bogus,+wavefrontsize64")
    assert (done.returncode, "does not know +bogus, and" in done.stderr) == (0, True)
    assert "warning" not in pylower("check", good, "--llvm", llc22, "--mattr", "+xnack").stderr


def test_the_wrong_stage_is_not_judged(pylower, good, llc22):
    done = pylower("check", good, "--pass", "si-optimize-exec-masking", "--llvm", llc22, "--json")
    (result,) = results(done)
    assert (done.returncode, result["llvm"], result["pylower"]) == (3, *["invalid-input"] * 2)
    assert "looks like MIR" in result["detail"]
    assert "try --pass si-lower-control-flow" in result["detail"]


def test_an_empty_file_is_not_ok(pylower, llc22):
    done = pylower("check", "-", "--pass", "si-wqm", "--llvm", llc22)
    assert done.returncode == 3
    assert "no function" in done.stderr


def test_equiv_passes_the_lowering_and_catches_an_edit(pylower, good, lowered):
    right = pylower("equiv", good, "-", "--json", stdin=lowered)
    assert (right.returncode, results(right)[0]["verdict"]) == (0, "ok")
    wrong = pylower("equiv", good, "-", stdin=lowered.replace("S_AND_B64", "S_OR_B64"))
    assert wrong.returncode == 1
    assert wrong.stdout.startswith("f: miscompile")


def test_equiv_pairs_by_name_and_anonymous_functions_by_position(pylower, good, lowered):
    def module(text, names):
        return "".join(
            text.replace(" f\n", f" {name}\n").replace("%1, 0, 0", f"%1, {offset}, 0")
            for name, offset in names
        )

    good.write_text(module(good.read_text(), [("a", 0), ("''", 4), ("b", 8), ("''", 12)]))
    after = module(lowered, [("''", 4), ("b", 8), ("''", 12), ("a", 0)])
    done = pylower("equiv", good, "-", "--json", stdin=after)
    verdicts = {result["function"]: result["verdict"] for result in results(done)}
    assert verdicts == dict.fromkeys(["a", "@0", "b", "@1"], "ok")


def test_equiv_does_not_pass_over_an_unpaired_function(pylower, good, lowered):
    other = lowered.replace(" f\n", " g\n")
    extra = pylower("equiv", good, "-", "--json", stdin=lowered + other)
    assert extra.returncode == 3
    assert [result["verdict"] for result in results(extra)] == ["ok", "inconclusive"]
    assert pylower("equiv", good, "-", stdin=other).returncode == 3
    assert pylower("equiv", good, "-", "--function", "f", stdin=lowered + other).returncode == 0


def test_run_shows_the_path_of_the_chosen_wave(pylower, good):
    full, other = pylower("run", good), pylower("run", good, "--wave", "1")
    assert (full.returncode, other.returncode) == (0, 0)
    assert "entry EXEC 0xffffffffffffffff" in full.stdout
    assert "######## ........ ........" in full.stdout
    assert all(text in full.stdout for text in ("bb.0", "SI_IF", "bb.2", "SI_END_CF"))
    assert full.stdout.partition("\n")[2] != other.stdout.partition("\n")[2]
