import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from oracle.llvm import LlvmError, open_llvm
from oracle.llvm.batch import run_passes, verify
from oracle.llvm.container import OWNER_LABEL
from oracle.llvm.engine import connect
from oracle.llvm.protocol import compile_ir

EMPTY_KERNEL = b"define amdgpu_kernel void @k() { ret void }"
GFX900 = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"]


@pytest.fixture
def no_docker(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/stopped.sock")


def containers_of(pid):
    return connect().api.containers(all=True, filters={"label": f"{OWNER_LABEL}={pid}"})


def owner(spec, then="input()"):
    """A process that has opened an LLVM, and can be killed."""
    code = f"from oracle.llvm import open_llvm; l = open_llvm({spec!r}); print(flush=True); {then}"
    process = subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    process.stdout.readline()
    return process


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("no-such-llc", "no program 'no-such-llc'.*docker:22"),
        ("true", "not a working llc.*pylower llvm install 22"),
        ("9", "choose 14 or a later one"),
        ("docker:", "needs a release or an image"),
        ("docker:22", "cannot reach the Docker engine; start it"),
    ],
)
def test_a_refusal_gives_the_remedy(spec, message, no_docker):
    with pytest.raises(LlvmError, match=message):
        open_llvm(spec)


def test_an_llc_without_amdgcn_is_refused(llc22, script):
    with pytest.raises(LlvmError, match=r"without amdgcn.*LLVM_TARGETS_TO_BUILD"):
        open_llvm(script("llc", f"{llc22} --version | grep -v amdgcn"))


def test_the_default_is_the_newest_llc_with_amdgcn(llc22, script, tmp_path, monkeypatch, no_docker):
    for name, edit in [("llc", "s/ 22/ 9/"), ("llc-22", ""), ("llc-30", "s/ 22/ 30/; /amdgcn/d")]:
        script(name, f"{llc22} --version | /bin/sed '{edit}'")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert open_llvm().name == "llc-22"


def test_the_last_resort_is_embedded_and_it_refuses_mir(tmp_path, monkeypatch, no_docker, make):
    monkeypatch.setenv("PATH", str(tmp_path))
    with open_llvm() as llvm:
        assert (llvm.name, llvm.major) == ("embedded", 22)
        with pytest.raises(LlvmError, match="pylower llvm install 22"):
            verify(llvm, [make("f")])


def test_a_built_image_comes_before_any_llc(docker22):
    with open_llvm() as llvm:
        assert llvm.name == docker22


def test_llc_dies_with_its_parent(llc22, script, tmp_path, eventually):
    note = tmp_path / "pid"
    body = f'[ "$1" = --version ] && exec {llc22} --version\necho $$ >{note}\nexec sleep 600'
    with owner(script("llc", body), "l.run([], b'', 600)") as process:
        pid = int(eventually(lambda: note.exists() and note.read_text()))
        process.kill()
    assert eventually(lambda: not is_running(pid))


def test_a_release_is_downloaded_once(tmp_path, monkeypatch, capsys, missing_tool):
    monkeypatch.setenv("PYLOWER_CACHE", str(tmp_path))
    try:
        with ThreadPoolExecutor() as pool:
            opened = list(pool.map(open_llvm, ["14", "14"]))
    except LlvmError as error:
        missing_tool(str(error))
    assert [(llvm.name, llvm.major) for llvm in opened] == [("14", 14)] * 2
    assert capsys.readouterr().err.count("Downloading") == 1


def test_a_failed_download_gives_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("PYLOWER_CACHE", str(tmp_path))
    monkeypatch.setenv("PYLOWER_CONDA_CHANNEL", (tmp_path / "empty").as_uri())
    with pytest.raises(LlvmError, match=r"cannot download LLVM 14.*PYLOWER_CONDA_CHANNEL"):
        open_llvm("14")


def test_embedded_forgets_options_and_survives_its_worker():
    with open_llvm("embedded") as llvm:
        assert "body:" in compile_ir(llvm, [*GFX900, "-stop-after=si-wqm"], EMPTY_KERNEL).stdout
        llvm.worker.kill()
        assert "s_endpgm" in compile_ir(llvm, GFX900, EMPTY_KERNEL).stdout


def test_the_embedded_worker_dies_with_its_parent(eventually):
    with owner("embedded", "print(l.worker.pid, flush=True); input()") as process:
        pid = int(process.stdout.readline())
        assert is_running(pid)
        process.kill()
    assert eventually(lambda: not is_running(pid))


def test_one_confined_container_serves_every_run(docker22, make, known_bug):
    functions = [make("a"), known_bug("lcf-combine-erases-next-instr", "b"), make("c")]
    with open_llvm(docker22) as llvm:
        container = llvm.container_id
        outcomes = run_passes(llvm, functions, ["si-lower-control-flow"])
        assert [outcome.verdict for outcome in outcomes] == ["ok", "crash", "ok"]
        assert llvm.container_id == container
        limits = connect().api.inspect_container(container)["HostConfig"]
        assert (limits["NetworkMode"], limits["Memory"]) == ("none", 4 << 30)
    assert container not in [found["Id"] for found in containers_of(os.getpid())]


def test_a_killed_container_is_replaced(docker22, make):
    with open_llvm(docker22) as llvm:
        killed = llvm.container_id
        connect().api.kill(killed)
        assert verify(llvm, [make("f")])[0].verdict == "ok"
        assert llvm.container_id != killed


def test_the_container_goes_when_its_owner_is_killed(docker22, eventually):
    with owner(docker22) as process:
        assert len(containers_of(process.pid)) == 1
        process.kill()
    assert eventually(lambda: not containers_of(process.pid))


def test_any_image_can_be_named(docker22):
    with open_llvm("docker:pylower-llvm:22") as llvm:
        assert llvm.major == 22
    with pytest.raises(LlvmError, match="docker pull pylower-test-absent"):
        open_llvm("docker:pylower-test-absent")


def test_the_list_marks_the_default(llc22, no_docker):
    command = [sys.executable, "-c", "from fuzz.cli import main; main()", "llvm", "list"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split()[2][:2] for line in lines if line[0] == "*"] == ["22"]
    assert lines[-1].split()[0] == "embedded"
