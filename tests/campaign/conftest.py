"""Small real campaigns, run through the command line."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

PYLOWER = [sys.executable, "-m", "fuzz.cli"]
# llc 22 is wrong on some of these cases, so that there are findings to keep as well as counts.
# None may make it read stale memory: such a case crashes in one run and fails the verifier in
# another, which tests that compare runs would take for the campaign's fault.
OPTIONS = ["--pass", "si-wqm", "--seed", "3", "--cases", "100", "--no-reduce", "--json"]


def wait_until(condition, what):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Campaign:
    """One `pylower fuzz`. A variable in its environment marks every process that it starts."""

    def __init__(self, out, *args, **popen):
        self.out = Path(out)
        self.mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [*PYLOWER, "fuzz", "--out", out, *args],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"CAMPAIGN_UNDER_TEST": self.mark},
            **popen,
        )

    def recorded(self):
        state = self.out / "campaign.json"
        return json.loads(state.read_text())["parts"][0]["tally"]["cases"] if state.exists() else 0

    def in_mid_run(self, cases=5):
        wait_until(lambda: self.recorded() >= cases or self.process.poll() is not None, "cases")
        assert self.process.poll() is None, self.process.stderr.read()
        return self

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("CAMPAIGN_UNDER_TEST") == self.mark
        ]

    def workers(self):
        return [p for p in self.processes() if "fuzz.campaign.worker" in (p.info["cmdline"] or ())]

    def wait_for_worker(self):
        return wait_until(self.workers, "a worker")[0]

    def finish(self):
        """Wait for it, and for all that it started."""
        self.stdout, self.stderr = self.process.communicate(timeout=600)
        self.status = self.process.returncode
        wait_until(lambda: not self.processes(), "its processes to end")
        assert "Traceback" not in self.stderr
        return self

    def result(self):
        """What must not depend on how the campaign was run."""
        self.finish()
        assert self.status in (0, 1), self.stderr
        printed = json.loads(self.stdout)
        assert printed["finished"]
        keys = ("cases", "llvm", "pylower", "alike", "blocks_reached", "faults")
        saved = sorted(str(path.relative_to(self.out)) for path in self.out.glob("cases/*/*"))
        findings = [(finding["id"], finding["count"]) for finding in printed["findings"]]
        return {key: printed[key] for key in keys} | {"findings": findings, "saved": saved}


@pytest.fixture(scope="session")
def eventually():
    return wait_until


@pytest.fixture(scope="session")
def start(llc22):
    """Start the standard campaign in a folder. A later option replaces an earlier one."""
    started = []

    def start(out, *args, llvm=llc22, **popen):
        started.append(Campaign(out, *OPTIONS, "--llvm", llvm, *args, **popen))
        return started[-1]

    yield start
    for campaign in started:
        campaign.process.kill()


@pytest.fixture(scope="session")
def undisturbed_run(start, tmp_path_factory):
    return start(tmp_path_factory.mktemp("undisturbed"), "--jobs", "1").finish()


@pytest.fixture(scope="session")
def undisturbed(undisturbed_run):
    result = undisturbed_run.result()
    assert result["cases"] == 100
    assert result["findings"], "the standard campaign needs a seed on which llc 22 is wrong"
    return result
