"""Files are written whole or not at all, and only pylower's own are replaced."""

import json
import resource
import shutil
from pathlib import Path

import pytest

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder
from fuzz.campaign.merge import merge_folders
from fuzz.campaign.summary import summarize
from fuzz.files import replacing, write_file
from fuzz.known import CORPUS

VERSION_1 = Path(__file__).parents[1] / "campaign" / "version-1"


@pytest.fixture
def campaign(tmp_path):
    return Folder(shutil.copytree(VERSION_1, tmp_path / "campaign"))


@pytest.mark.parametrize(
    "command", ["lower f.mir", "reduce f.mir --time=0 --llvm=22", "gen --pass=si-wqm --cases=1"]
)
def test_a_write_that_fails_leaves_the_old_file(pylower, tmp_path, command):
    file = Path(shutil.copy(CORPUS / "wqm-kill-f32-scc.mir", tmp_path / "f.mir"))
    text = file.read_text()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = pylower(*command.split(), "-o", "f.mir", cwd=tmp_path, preexec_fn=fill_the_disk)
    assert (done.returncode, "f.mir: File too large" in done.stderr) == (2, True)
    assert (file.read_text(), list(tmp_path.iterdir())) == (text, [file])


def test_a_file_keeps_its_mode_and_its_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    write_file(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )
    with pytest.raises(KeyboardInterrupt), replacing(link) as stream:  # noqa: PT012
        stream.write("half")
        raise KeyboardInterrupt
    assert (real.read_text(), len(list(tmp_path.iterdir()))) == ("new", 2)


def test_a_device_is_written_and_not_replaced(pylower):
    assert (
        "S_ENDPGM" in pylower("lower", CORPUS / "wqm-kill-f32-scc.mir", "-o", "/dev/stdout").stdout
    )


def test_a_campaign_leaves_a_users_files_alone(pylower, llc22, tmp_path):
    mine = [tmp_path / name for name in ("lock", "campaign.json.new", "findings.json.new")]
    for path in mine:
        path.write_text("mine")
    options = "--pass=si-wqm", "--seed=3", "--cases=20", "--no-reduce"
    assert pylower("fuzz", "--llvm", llc22, *options, "--out", tmp_path).returncode == 1
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_folder_that_lost_its_findings_does_not_report_none(pylower, campaign, tmp_path):
    (campaign.path / "findings.json").unlink()
    for command in ("report", campaign.path), ("merge", campaign.path, "--out", tmp_path / "all"):
        done = pylower(*command)
        assert (done.returncode, "findings.json is missing" in done.stderr) == (2, True)
    with pytest.raises(CampaignError, match="is missing"):
        campaign.resume(campaign.read()[0].plan, print)


@pytest.mark.parametrize(
    "step", ["fuzz.triage.findings.joining.fold_and_save", "fuzz.campaign.folder.Folder.write"]
)
def test_a_merge_that_was_cut_short_can_be_repeated(campaign, tmp_path, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    out = Folder(tmp_path / "all")
    with monkeypatch.context() as patch:
        patch.setattr(step, die)
        with pytest.raises(KeyboardInterrupt):
            merge_folders([campaign], out)
    assert (out.path / "findings").exists()
    for _ in range(2):
        merge_folders([campaign], out)
        assert summarize(out).findings == summarize(campaign).findings


def test_a_merge_that_lacks_a_shard_does_not_pass(pylower, campaign, tmp_path):
    state = json.loads((campaign.path / "campaign.json").read_text())
    state["parts"][0]["plan"] |= {"cases": 10, "shard": [1, 2]}
    (campaign.path / "campaign.json").write_text(json.dumps(state))
    done = pylower("merge", campaign.path, "--out", tmp_path / "all", "--fail-on=pylower")
    assert (done.returncode, "shard 2/2" in done.stderr) == (3, True)
