"""A build is known by its content."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.gate import wrapper
from fuzz.campaign.backends import borrowed
from fuzz.campaign.errors import CampaignError
from fuzz.campaign.plan import Oracle
from oracle.llvm import open_llvm
from oracle.llvm.identity import files_of

VERSION_1 = Path(__file__).parents[1] / "campaign" / "version-1"


def rebuild(path):
    with open(path, "ab") as file:
        file.write(b"\n")


def build_of(llc):
    with open_llvm(str(llc)) as llvm:
        return llvm.build


def test_a_build_is_the_same_under_another_name(llc22, tmp_path):
    (tmp_path / "link").symlink_to(llc22)
    assert build_of(tmp_path / "link") == build_of(llc22) != build_of("embedded")
    assert any("libLLVM" in file for file in files_of(llc22))


def test_a_script_changes_with_the_llc_and_the_libraries_behind_it(llc22, tmp_path):
    library = shutil.copy(libm(), tmp_path / "libLLVMExtra.so")
    inner = wrapper(tmp_path / "inner", llc22)
    script = wrapper(tmp_path / "script", f"env LD_PRELOAD={library} {inner}")
    builds = [build_of(script), build_of(script)]
    for part in library, script:
        rebuild(part)
        builds.append(build_of(script))
    assert builds[0] == builds[1]
    assert len(set(builds)) == 3
    assert Path(llc22).resolve() in [Path(file).resolve() for file in files_of(str(script))]


def libm():
    mapped = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return next(path for path in mapped if "/libm." in path)


def test_an_image_is_known_by_its_id(docker22):
    import docker

    client = docker.from_env()
    assert client.images.get("pylower-llvm:22").id.startswith(f"sha256:{build_of(docker22)}")
    client.close()


def test_a_rebuilt_llc_does_not_get_the_old_ones_results(pylower, sound, tmp_path):
    command = "fuzz", "--llvm", sound, "--pass=si-i1-copies", "--cases=2", "--seed=1", "--no-reduce"
    statuses = [pylower(*command, "--out", tmp_path / "out").returncode for _ in range(2)]
    rebuild(sound)
    refused = pylower(*command, "--out", tmp_path / "out")
    assert [*statuses, refused.returncode] == [0, 0, 2]
    assert refused.stderr.count(", build ") == 2


def test_a_worker_notices_a_rebuild_in_mid_run(sound):
    with open_llvm(str(sound)) as llvm:
        oracle = Oracle.of(llvm)
    with pytest.raises(CampaignError, match="a worker has"), borrowed(oracle):
        rebuild(sound)


def test_a_folder_that_knows_only_a_version_goes_on_with_a_warning(pylower, llc22, tmp_path):
    state = shutil.copytree(VERSION_1, tmp_path / "out") / "campaign.json"
    with open_llvm(llc22) as llvm:
        text = (
            state.read_text()
            .replace('"cases": 200', '"cases": 7')
            .replace('"reduce": true', '"reduce": false')
        )
        state.write_text(text.replace("22.1.8", llvm.version))
    options = "--llvm=llc-22", "--pass=si-wqm", "--cases=7", "--no-reduce", "--json"
    done = pylower("fuzz", *options, "--out", state.parent)
    assert (done.returncode, json.loads(done.stdout)["cases"]) == (1, 7)
    assert "only by name and version" in done.stderr
    assert build_of(llc22) in state.read_text()
