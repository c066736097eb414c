"""However a campaign is run or disturbed, it ends with the result of an undisturbed run."""

import json
import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest

from oracle.llvm.choose import built_images


def test_two_jobs(start, tmp_path, undisturbed):
    assert start(tmp_path, "--jobs", "2").result() == undisturbed


def heed_ctrl_c():
    """A shell starts its background jobs, and so perhaps these tests, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_resuming_after_sigkill_ctrl_c_and_a_full_disk(start, tmp_path, undisturbed):
    killed = start(tmp_path, "--jobs", "1").in_mid_run()
    killed.process.kill()
    assert killed.finish().recorded() < 100

    stopped = start(tmp_path, "--jobs", "1", start_new_session=True, preexec_fn=heed_ctrl_c)
    stopped.in_mid_run(killed.recorded() + 1)
    os.killpg(stopped.process.pid, signal.SIGINT)
    assert stopped.finish().status == 130
    assert not json.loads(stopped.stdout)["finished"]
    assert f"--out {tmp_path}" in stopped.stderr

    full = start(tmp_path, "--jobs", "1")
    full.wait_for_worker()
    psutil.Process(full.process.pid).rlimit(psutil.RLIMIT_FSIZE, (100, 100))
    assert full.finish().status == 2
    assert "disk is full" in full.stderr

    assert start(tmp_path, "--jobs", "1").result() == undisturbed


def test_a_kill_between_storing_findings_and_counts(start, tmp_path, undisturbed_run, undisturbed):
    """At its worst: every finding is stored, and no unit is counted."""
    shutil.copytree(undisturbed_run.out, tmp_path, dirs_exist_ok=True)
    state = json.loads((tmp_path / "campaign.json").read_text())
    part = state["parts"][0]
    nothing = dict.fromkeys(part["tally"]["llvm"], 0)
    part["next_unit"] = 0
    part["tally"] |= dict.fromkeys(["cases", "alike", "blocks", "blocks_reached"], 0)
    part["tally"] |= {"llvm": nothing, "pylower": nothing, "runs": []}
    (tmp_path / "campaign.json").write_text(json.dumps(state))
    assert start(tmp_path, "--jobs", "1").result() == undisturbed


def test_a_killed_worker_and_a_killed_llc(start, tmp_path, undisturbed, eventually):
    campaign = start(tmp_path, "--jobs", "1").in_mid_run()
    campaign.wait_for_worker().kill()

    def kill_llc():
        with suppress(psutil.NoSuchProcess):
            for process in campaign.processes():
                if "-run-pass=si-wqm" in (process.info["cmdline"] or ()):
                    process.kill()
                    return True
        return campaign.process.poll() is not None

    eventually(kill_llc, "an llc")
    assert campaign.result() == undisturbed
    assert "died" in campaign.stderr


HANGING_LLC = """#!/bin/sh
# The first run on several functions spins, and the first on a single one sleeps.
input=$(cat)
case $(printf '%s\\n' "$input" | grep -c '^body:') in
0) ;;
1) mkdir "$0.slept" 2>/dev/null && sleep 1000 ;;
*) mkdir "$0.spun" 2>/dev/null && while :; do :; done ;;
esac
printf '%s\\n' "$input" | {llc} "$@"
"""


def test_an_llc_that_hangs_now_and_then(start, llc22, tmp_path):
    options = ("--jobs", "1", "--cases", "6")  # A batch of five, and a batch of one.
    undisturbed = start(tmp_path / "undisturbed", *options).result()
    wrapper = tmp_path / "llc"
    wrapper.write_text(HANGING_LLC.format(llc=llc22))
    wrapper.chmod(0o755)
    assert start(tmp_path / "out", *options, llvm=wrapper).result() == undisturbed
    assert {path.suffix for path in tmp_path.glob("llc.*")} == {".slept", ".spun"}


@pytest.fixture(scope="module")
def containers_of(missing_tool):
    """The containers that the processes with these numbers have started."""
    if 22 not in built_images():
        missing_tool("Docker is not running, or `pylower llvm install docker:22` has not been run")
    import docker

    client = docker.from_env()
    yield lambda *pids: [
        container
        for pid in pids
        for container in client.containers.list(
            all=True, filters={"label": f"pylower.owner={pid}"}, ignore_removed=True
        )
    ]
    client.close()


def test_docker(start, tmp_path, undisturbed, containers_of, eventually):
    killed = start(tmp_path, "--jobs", "1", llvm="docker:22").in_mid_run()
    owners = [killed.process.pid, killed.wait_for_worker().pid]
    assert containers_of(*owners)
    killed.process.kill()
    killed.finish()
    eventually(lambda: not containers_of(*owners), "the containers to go")

    campaign = start(tmp_path, "--jobs", "1", llvm="docker:22").in_mid_run(killed.recorded() + 1)
    owners = [campaign.process.pid, campaign.wait_for_worker().pid]
    (container,) = containers_of(owners[1])
    container.kill()
    # A saved case names LLVM's exact version, which may not be that of the local llc.
    result = campaign.result()
    assert len(result["saved"]) == len(undisturbed["saved"])
    assert result | {"saved": undisturbed["saved"]} == undisturbed
    eventually(lambda: not containers_of(*owners), "the containers to go")


def test_dask_with_a_worker_killed(start, tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        campaign = start(tmp_path, "--scheduler", cluster.scheduler_address).in_mid_run()
        assert not campaign.workers()
        busiest = max(cluster.scheduler.workers.values(), key=lambda w: len(w.processing))
        os.kill(busiest.pid, signal.SIGKILL)
        assert campaign.result() == undisturbed


def test_shards_merge_into_the_whole(start, pylower, tmp_path, undisturbed):
    shards = [tmp_path / "1", tmp_path / "2"]
    for shard in shards:
        assert start(shard, "--jobs", "1", "--shard", f"{shard.name}/2").result()["cases"] < 100

    merged = json.loads(pylower("merge", *shards, "--out", tmp_path / "all", "--json").stdout)
    for key in ("cases", "llvm", "pylower", "alike"):
        assert merged[key] == undisturbed[key]
    assert [(f["id"], f["count"]) for f in merged["findings"]] == undisturbed["findings"]
    assert all((tmp_path / "all" / finding["file"]).is_file() for finding in merged["findings"])

    twice = pylower("merge", tmp_path / "all", shards[0], "--out", tmp_path / "twice")
    assert (twice.returncode, "count twice" in twice.stderr) == (2, True)
    assert "2/2" in pylower("merge", shards[0], "--out", tmp_path / "half").stderr
