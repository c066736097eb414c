"""`pylower lower`, and what all commands do about bad usage."""

import json
import shutil
import subprocess
import sys

import pytest

LCF = "si-lower-control-flow"


def body(text):
    return text[text.index("\nbody:") :]


def test_it_prints_what_llc_prints(pylower, good, llc22):
    args = ["-mtriple=amdgcn", "-mcpu=gfx900", f"-run-pass={LCF}", good, "-o", "-"]
    theirs = subprocess.run([llc22, *args], capture_output=True, text=True, check=True).stdout
    assert body(pylower("lower", *args).stdout) == body(theirs)


@pytest.mark.parametrize(
    "args",
    [
        f"good.mir --pass {LCF} --mcpu gfx900 -O 2",
        f"-march=amdgcn -mcpu gfx900 -run-pass {LCF} -verify-machineinstrs -o - good.mir",
        f"--mtriple=amdgcn -run-pass=liveintervals,{LCF},{LCF} -amdgpu-remove-redundant-endcf -",
        f"-mattr=-wavefrontsize32 -mattr=+wavefrontsize64 -mcpu=gfx1030 -passes={LCF} -x mir -O3",
    ],
)
def test_spellings(pylower, good, args):
    done = pylower("lower", *args.split(), stdin=good.read_text())
    assert (done.returncode, done.stderr) == (0, "")
    assert "$exec = S_MOV_B64_term" in done.stdout
    assert "SI_IF" not in done.stdout


def test_it_stands_in_for_llc_in_llvm_tests(pylower, shared):
    for entry in json.loads((shared / "llvm-tests/manifest.json").read_text()):
        path = shared / "llvm-tests" / entry["file"]
        run_line = path.read_text().partition("\n")[0].partition("llc")[2].partition("|")[0]
        done = pylower("pylower lower" + run_line.replace("%s", str(path)), shell=True)
        assert (done.returncode, done.stderr) == (0, ""), path.name
        assert done.stdout.count("\nname:") == entry["functions"]


def test_check_lines_cannot_match_themselves(pylower, good, missing_tool):
    filecheck = shutil.which("FileCheck-22") or missing_tool("FileCheck-22 is not on PATH")
    ir = "--- |\n  ; CHECK-NOT: banana\n  define void @f() { ret void }\n...\n---\n"
    checks = "# CHECK: successors: %bb.2(0x40000000), %bb.1(0x40000000)\n# CHECK-NOT: banana\nbody:"
    good.write_text(good.read_text().replace("---\n", ir).replace("body:", checks))
    done = pylower(f"pylower lower good.mir | {filecheck} good.mir", shell=True)
    assert done.returncode == 0, done.stderr


def test_it_may_overwrite_its_input_but_not_with_half_a_result(pylower, good):
    broken = good.read_text() + "---\nname: g\nbody: |\n  oops\n"
    (good.parent / "broken.mir").write_text(broken)
    assert pylower("lower", "broken.mir", "-o", "broken.mir").returncode == 2
    assert (good.parent / "broken.mir").read_text() == broken
    assert pylower("lower", good, "-o", good).returncode == 0
    assert "S_CBRANCH_EXECZ" in good.read_text()


def test_a_repeated_pass_option_adds_to_the_chain(pylower, good):
    repeated = pylower("lower", good, "--pass", LCF, "--pass", "si-wqm")
    assert repeated.stdout == pylower("lower", good, "--pass", f"{LCF},si-wqm").stdout
    assert "S_CBRANCH_EXECZ" in repeated.stdout


def test_the_pass_is_inferred_only_where_the_stage_tells(pylower, good):
    text = good.read_text().partition("\n")[2]
    unclear = pylower("lower", "-", stdin=text)
    assert unclear.returncode == 2
    assert "give --pass" in unclear.stderr
    clear = pylower("lower", "-", stdin=text.replace("body:", "isSSA: false\nbody:"))
    assert f"looks like input for {LCF}" in clear.stderr
    assert "S_CBRANCH_EXECZ" in clear.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("lower good.mir --pass si-wqn", "did you mean si-wqm"),
        ("lower good.mir --pass ,", "names no pass"),
        ("lower good.mir --mcpu gfx999", "unknown CPU 'gfx999'"),
        ("lower good.mir -march=x86-64", "not amdgcn"),
        ("lower good.mir -global-isel", "does not take llc's option -global-isel"),
        ("lower good.mir --function g", "no function is named 'g'"),
        ("lower good.mir -o nowhere/out.mir", "nowhere/out.mir: No such file"),
        ("lower absent.mir", "absent.mir: No such file"),
        ("check .", "is a folder"),
        ("check good.mir --llvm absent-llc", "absent-llc"),
        ("equiv good.mir -", "<stdin>:3:3: expected a block label"),
        ("run good.mir --wave 100000", "there is no wave"),
    ],
)
def test_bad_usage(pylower, good, args, message):
    done = pylower(*args.split(), stdin="name: f\nbody: |\n  oops\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_closed_pipe_is_not_a_finding(pylower, good):
    text = good.read_text()
    good.write_text("".join(text.replace("name: f", f"name: f{n}") for n in range(200)))
    done = pylower("set -o pipefail; pylower lower good.mir | head -c 1", shell=True)
    assert (done.returncode, done.stderr) == (141, "")


def test_help_loads_nothing_heavy():
    heavy = {"numpy", "hypothesis", "llvmlite", "docker", "lark"}
    command = [sys.executable, "-X", "importtime", "-c", "import fuzz.cli; fuzz.cli.main()", "-h"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not heavy & loaded
