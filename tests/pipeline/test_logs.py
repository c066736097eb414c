"""`check` on a log, with no LLVM at hand."""

import gzip
import os
import subprocess
from pathlib import Path

import pytest

LIVE_SCC = Path(__file__).with_name("bugs") / "ll-pep-live-scc.ll"
TRITON = Path(__file__).parents[1] / "mir" / "masked_add.gfx1100.log.xz"


@pytest.fixture
def log_of(llc22):
    def compile_(*options):
        command = [llc22, "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx900", LIVE_SCC, "-o", os.devnull]
        return subprocess.run([*command, *options], capture_output=True, text=True).stderr

    return compile_


@pytest.mark.parametrize(
    ("printing", "options"), [("-print-after-all", []), ("-print-changed", ["--mcpu=gfx900"])]
)
def test_a_log_names_the_guilty_pass(check, log_of, llc22, tmp_path, printing, options):
    (tmp_path / "k.gz").write_bytes(gzip.compress(log_of(printing).encode()))
    status, answer = check("k.gz", *options, env={**os.environ, "PATH": ""})
    (row,) = answer["results"]
    assert (status, row["pass"], row["guilty"]) == (1, "pipeline", "si-pre-emit-peephole")
    assert check(row["finding"], "--llvm", llc22)[1]["results"][0]["llvm"] == "miscompile"


def test_a_log_of_triton_is_right(check):
    status, answer = check(TRITON)
    assert (status, [row["llvm"] for row in answer["results"]]) == (0, ["ok"])


def test_a_log_that_stops_early_is_not_ok(check, pylower, log_of, tmp_path):
    text = log_of("-print-after-all")
    end = text.index("# *** IR Dump After SI Final Branch")
    (tmp_path / "errors").write_text(text[:end])
    status, answer = check("errors")
    assert (status, "before the final code" in answer["results"][0]["detail"]) == (3, True)
    (tmp_path / "errors").write_text(text[: end - 200])
    done = pylower("check", "errors")
    assert (done.returncode, "cut short" in done.stderr) == (2, True)


def test_a_huge_log_is_refused_unread(pylower, tmp_path):
    with (tmp_path / "k.log").open("wb") as file:
        file.truncate(2 << 30)
    done = pylower("check", "k.log")
    assert (done.returncode, "past the limit of 1024 MiB" in done.stderr) == (2, True)
