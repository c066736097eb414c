"""Files as users have them, and the exit status where some of them cannot be judged."""

import json
import shlex
import shutil
import subprocess

import pytest

from fuzz.cli.options import override_target
from fuzz.known import CORPUS
from pylower.mir.target import Target, TargetError

KERNEL = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  store i32 1, ptr addrspace(1) %p\n  ret void\n}\n"


@pytest.mark.parametrize(("name", "mark"), [("K.LL", b";"), ("K.MIR", b"#")])
def test_capitals_and_a_latin_1_comment(pylower, llc22, tmp_path, name, mark):
    source = (CORPUS / "wqm-kill-f32-scc").with_suffix(name[1:].lower()).read_bytes()
    (tmp_path / name).write_bytes(mark + b" caf\xe9\n" + source)
    done = pylower("check", name, "--llvm", llc22, "--pass=si-wqm", "--json")
    assert [result["llvm"] for result in json.loads(done.stdout)["results"]] == ["miscompile"]


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (
            "check k.hip --mcpu gfx90a",
            "--offload-arch=gfx90a --offload-device-only -O3 -S -emit-llvm k.hip -o k.ll",
        ),
        ("reduce k.s --llvm embedded", "-emit-llvm KERNEL.hip"),
        ("bisect k.o", "-emit-llvm KERNEL.hip"),
        ("lower k.ll", "-stop-before=PASS k.ll -o k.mir"),
        ("check .", "pylower check ./*.ll"),
    ],
)
def test_other_files_get_the_command_that_makes_input(pylower, tmp_path, command, remedy):
    for name in "k.hip", "k.s", "k.o", "k.ll":
        (tmp_path / name).write_text("x")
    done = pylower(*command.split())
    assert (done.returncode, remedy in done.stderr) == (2, True), done.stderr


def test_ir_in_utf_16_gets_the_command_that_converts_it(pylower, tmp_path):
    (tmp_path / "k.ll").write_text(KERNEL, encoding="utf-16")
    done = pylower("check", "k.ll")
    assert done.returncode == 2
    assert "k.ll:1:1: the file is UTF-16; convert it: iconv" in done.stderr


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("equiv good.mir -", "", "<stdin> holds no machine function"),
        ("equiv - good.mir", "", "<stdin> holds no machine function"),
        ("equiv good.mir -", "Stack dump\n", "<stdin>:1:1: expected a key"),
        ("run -", "", "<stdin> holds no machine function"),
        ("check - --pass pipeline", KERNEL, "<stdin>:1:1: this looks like LLVM IR"),
        ("check good.mir --pass pipeline", "", "good.mir is MIR"),
        ("check -", "*** IR Dump After X (x) ***\n", "<stdin> holds a log"),
        ("check - --function g", "name: f\n", "no function is named 'g'"),
        ("check good.mir --llc-arg '-x", "", "--llc-arg '-x: no closing quotation"),
        ("run good.mir --mcpu GFX90A", "", "such as gfx90a,"),
        ("reduce - --pass si-wqm --llvm embedded", "", "<stdin> holds no machine function"),
    ],
)
def test_bad_input_is_refused_with_its_cause(pylower, good, command, text, cause):
    done = pylower(*command.split(), stdin=text)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("text", "remedy"),
    [("name: f\nbody: |\n", "name it .mir"), ("*** IR Dump After X (x) ***\n", "name it .log")],
)
def test_other_text_in_a_ll_file_is_not_taken_for_newer_ir(pylower, llc22, tmp_path, text, remedy):
    (tmp_path / "k.ll").write_text(text)
    done = pylower("check", "k.ll", "--llvm", llc22)
    assert (done.returncode, remedy in done.stderr) == (2, True), done.stderr


def test_a_target_id_is_a_cpu_with_features():
    base, both = Target("gfx900", "+xnack"), "gfx90a:sramecc+:xnack-"
    assert override_target(base, both, None, None) == Target("gfx90a", "+xnack,+sramecc,-xnack")
    assert override_target(base, "gfx90a:xnack-", "+xnack", None).feature("xnack") is True
    with pytest.raises(TargetError, match="--mattr=-xnack"):
        override_target(None, "gfx90a:xnack", None, None)


def test_mir_that_llc_saved_under_its_default_name_is_read(pylower, good, llc22, tmp_path):
    args = "-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=si-lower-control-flow", good
    subprocess.run([llc22, *args], check=True)
    assert pylower("equiv", good, tmp_path / "good.s").returncode == 0


def test_the_command_for_opencl_makes_optimised_ir(pylower, llc22, tmp_path):
    clang = shutil.which("clang-22") or pytest.skip("clang-22 is not on PATH")
    (tmp_path / "k.cl").write_text("kernel void k(global int *p) { int x = 1; *p = x; }")
    command = shlex.split(pylower("check", "k.cl").stderr.rpartition("with: ")[2])
    subprocess.run([clang, *command[1:]], cwd=tmp_path, check=True)
    assert "alloca" not in (tmp_path / "k.ll").read_text()
    assert pylower("check", "k.ll", "--llvm", llc22, "--pass=si-wqm").returncode == 0


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({"a.mir": ""}, ["--pass=si-lower-control-flow"], "a.mir holds no function"),
        ({"a.ll": "declare void @f()"}, [], "a.ll holds no function"),
        ({"a.mir": "name: g\nbody: |\n  bb.0:\n    V_NO_SUCH_THING\n"}, ["--pass=si-lower-control-flow"], "invalid-input"),
        ({"a.ll": KERNEL + 'define void @g() "target-features"="+gfx11-insts" { ret void }'}, ["--mcpu=gfx900"], "drops these"),
    ],
)  # fmt: skip
def test_one_thing_unjudged_among_others_is_not_ok(
    pylower, good, llc22, tmp_path, files, options, reason
):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = pylower("check", good, *files, "--llvm", llc22, *options)
    assert (done.returncode, "llvm ok" in done.stdout) == (3, True)
    assert reason in done.stdout + done.stderr


def test_a_pass_that_llvm_does_not_run_is_not_ok(pylower, llc22, tmp_path):
    (tmp_path / "k.ll").write_text(KERNEL)
    options = "check", "k.ll", "--llvm", llc22, "-O0", "--pass=si-wqm"
    assert pylower(*options).returncode == 0
    assert pylower(*options, "--pass=si-optimize-exec-masking").returncode == 3


def test_a_function_that_is_inlined_away_is_no_gap(pylower, llc22, tmp_path):
    helper = "define internal void @g() alwaysinline { ret void }\n"
    (tmp_path / "k.ll").write_text(helper + KERNEL.replace("  ret", "  call void @g()\n  ret"))
    done = pylower("check", "k.ll", "--llvm", llc22, "--pass=si-wqm", "--json")
    assert (done.returncode, json.loads(done.stdout)["gaps"]) == (0, [])


def test_a_pass_that_got_no_case_is_not_ok(pylower, llc22):
    done = pylower(
        "fuzz", "--cases=3", "--seed=1", "--no-reduce", "--llvm", llc22, "--fail-on=pylower"
    )
    assert (done.returncode, "no case was run for si-optimize" in done.stderr) == (3, True)
