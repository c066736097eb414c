"""Measure how fast campaigns are, and how they scale. `--help` lists the measurements.

Times are CPU seconds of this process and of all that it waited for, so that a busy machine
changes them little. `docker` and `jobs` use the clock and need an idle machine.
"""

from __future__ import annotations

import gc
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Annotated, Final, NamedTuple

import psutil
import typer

from fuzz.campaign.folder import Folder
from fuzz.campaign.plan import Plan
from fuzz.campaign.process import tune
from fuzz.campaign.sources import mir_cases
from fuzz.compare import TestCase
from fuzz.compare.candidates import Output
from fuzz.compare.python import run_python, verified
from oracle.judge import Reference
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.batch import run_passes as run_in_llc
from oracle.llvm.bundle import Bundle, Member
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.target import Target
from pylower.passes import PASSES

SEED: Final = 1
FLOOR_BATCH: Final = 250

Cases = Annotated[int, typer.Option(min=1, help="Cases for each measurement.")]
Llc = Annotated[str, typer.Option(help="A local llc.")]
Passes = Annotated[list[str] | None, typer.Option("--pass", help="Default: all four.")]

app = typer.Typer(help=__doc__, add_completion=False, no_args_is_help=True)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


@contextmanager
def charged(account: Counter[str], stage: str) -> Iterator[None]:
    start = cpu_seconds()
    yield
    account[stage] += cpu_seconds() - start


class Cost(NamedTuple):
    cpu: float
    clock: float


def run_campaign(
    passes: Sequence[str],
    cases: int,
    llvm: str,
    jobs: int = 1,
    out: Path | None = None,
    meanwhile: Callable[[psutil.Process], None] | None = None,
    seed: int = SEED,
) -> Cost:
    """`meanwhile` is called over and over until the campaign ends."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "fuzz.cli", "fuzz", "--seed", str(seed), "--json"]
        command += ["--cases", str(cases), "--llvm", llvm, "--jobs", str(jobs), "--no-reduce"]
        command += ["--out", str(out or Path(scratch, "out")), *(f"--pass={p}" for p in passes)]
        report, errors = Path(scratch, "report"), Path(scratch, "errors")
        start = time.monotonic()
        with report.open("w") as stdout, errors.open("w") as stderr:
            process = psutil.Popen(command, stdout=stdout, stderr=stderr)
        while meanwhile and process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.Error):  # One of its processes has just ended.
                meanwhile(process)
        before = cpu_seconds()
        status = process.wait()
        cost = Cost(cpu_seconds() - before, time.monotonic() - start)
        if status not in (0, 1):
            sys.exit(f"the campaign ended with status {status}:\n{errors.read_text()}")
        result = json.loads(report.read_text())
    if result["cases"] != cases or result["faults"]:
        sys.exit(f"the campaign did not run its {cases} cases: {result['faults']}")
    return cost


@contextmanager
def paused(root: psutil.Process) -> Iterator[None]:
    family = [root, *root.children(recursive=True)]
    try:
        for each in family:
            each.suspend()
        yield
    finally:
        for each in family:
            with suppress(psutil.Error):
                each.resume()


def split_our_time(
    name: str, cases: int, seed: int, llvm: Llvm, account: Counter[str]
) -> list[Function]:
    """Do a campaign's work stage by stage. Returns the cases on which llc does not abort."""
    survivors = []
    for unit in Plan(((name,),), seed, cases=cases).units():
        with charged(account, "generating"):
            inputs = [case.function for case in mir_cases(unit.batch, llvm.major)]
        batch = [TestCase(function, (name,)) for function in inputs]
        with charged(account, "the pass, with printing"):
            ours = run_python(batch)
        with charged(account, "llc, with its input and verifier"):
            outcomes = run_in_llc(llvm, inputs, [name])
            verified(batch, ours, llvm, [Output.of(each, llvm.major) for each in outcomes])
        with charged(account, "comparing text"):
            different = [
                index
                for index, outcome in enumerate(outcomes)
                if outcome.text and not prints_alike(ours[index].text, outcome.text)
            ]
        with charged(account, "parsing"):
            theirs = {i: parse_function(outcomes[i].text, inputs[i]) for i in different}
        with charged(account, "simulating"):
            for index, function in enumerate(inputs):
                reference = Reference(function, [name], thorough=False, assume_valid=True)
                for output in filter(None, (ours[index].function, theirs.get(index))):
                    reference.judge(output)
        survivors += [fn for fn, outcome in zip(inputs, outcomes, strict=True) if outcome.text]
        gc.freeze()  # A campaign does not keep its cases, so it pays nothing to collect them.
    return survivors


class LlcAlone:
    """llc without the verifier, on files of `size` functions that are written beforehand."""

    def __init__(self, llc: str, name: str, functions: Sequence[Function], size: int) -> None:
        groups: defaultdict[Target, list[Function]] = defaultdict(list)
        for function in functions:
            groups[function.target].append(function)
        # A file holds one target. Shorter files would raise the floor, so only the longest count.
        self._size = size = min(size, max(map(len, groups.values())))
        options = [f"-run-pass={name}", "-x", "mir", "-o", "-"]
        self._runs = [
            ([llc, *target.llc_args(), *options], as_file(group[end - size : end]))
            for target, group in groups.items()
            for end in range(size, len(group) + 1, size)
        ]
        self._seconds: list[float] = []

    def run_next(self) -> None:
        """A bug that reads freed memory may abort a file that got through before. It is dropped."""
        if not self._runs:
            sys.exit("llc aborts on every file of these cases; give more --cases")
        run = command, source = self._runs[len(self._seconds) % len(self._runs)]
        before = cpu_seconds()
        if subprocess.run(command, input=source, stdout=DEVNULL, stderr=DEVNULL).returncode:
            self._runs.remove(run)
        else:
            self._seconds.append(cpu_seconds() - before)

    def seconds_a_case(self) -> float:
        while len(self._seconds) < len(self._runs):
            self.run_next()
        return statistics.mean(self._seconds) / self._size


def as_file(functions: Sequence[Function]) -> bytes:
    return Bundle([Member(f, n, None, True) for n, f in enumerate(functions)], None).text.encode()


def take_turns(alone: LlcAlone, campaign: psutil.Process) -> None:
    """A shared machine's speed drifts, so the floor is measured all through the campaign."""
    time.sleep(0.7)
    with paused(campaign):
        alone.run_next()


@app.command()
def floor(
    cases: Cases = 4000, llc: Llc = "llc-22", passes: Passes = None, seed: int = SEED
) -> None:
    """For each pass: llc alone, a whole campaign, one llc for each case, and where time goes."""
    tune()
    for name in passes or PASSES:
        stages: Counter[str] = Counter()
        with open_llvm(llc) as llvm:
            functions = split_our_time(name, cases, seed, llvm, stages)
        batches = LlcAlone(llc, name, functions, FLOOR_BATCH)
        turns = partial(take_turns, batches)
        campaign = run_campaign([name], cases, llc, meanwhile=turns, seed=seed).cpu
        alone = batches.seconds_a_case()
        one_by_one = LlcAlone(llc, name, functions[:: max(cases // 40, 1)], 1).seconds_a_case()
        median = statistics.median(sum(1 for _ in fn.instrs()) for fn in functions)
        stages["the rest, such as start-up"] = campaign - stages.total()

        print(f"{name}: {cases} cases, median {median:.0f} instructions; CPU ms a case")
        rows = {
            "llc alone, in batches": alone,
            "one llc for each case": one_by_one,
            "a whole campaign": campaign / cases,
        }
        for what, seconds in rows.items():
            print(f"  {what:36}{seconds * 1000:7.2f}  {seconds / alone:5.1f}x")
        for stage, seconds in stages.items():
            print(f"    {stage:34}{seconds / cases * 1000:7.2f}", flush=True)


@app.command()
def docker(cases: Cases = 4000, llc: Llc = "llc-22", image: str = "docker:22") -> None:
    """A campaign against llc in Docker and against a local llc, by the clock."""
    local, contained = (run_campaign(list(PASSES), cases, llvm).clock for llvm in (llc, image))
    print(
        f"{cases} cases: {llc} {local:.1f} s, {image} {contained:.1f} s: {contained / local:.2f}x"
    )


@app.command()
def jobs(cases: Cases = 8000, llc: Llc = "llc-22", count: int = 2) -> None:
    """A campaign with several jobs and with one, by the clock."""
    one, many = (run_campaign(list(PASSES), cases, llc, jobs=n).clock for n in (1, count))
    print(f"{cases} cases: 1 job {one:.1f} s, {count} jobs {many:.1f} s: {one / many:.2f}x as fast")


@app.command()
def memory(
    cases: Cases = 20_000,
    times: int = 10,
    llc: Llc = "llc-22",
    jobs: int = 1,
    seed: int = SEED,
    out: Annotated[Path | None, typer.Option(help="A new folder, to keep the findings.")] = None,
) -> None:
    """The peak memory of pylower's own processes after some cases, and after many more."""
    peaks = {cases: 0, cases * times: 0}

    def watch(root: psutil.Process) -> None:
        time.sleep(0.5)
        family = [each for each in (root, *root.children()) if each.exe() == root.exe()]
        resident = sum(each.memory_info().rss for each in family)
        done = sum(progress.tally.total.cases for progress in folder.read())
        peaks.update({n: max(peak, resident) for n, peak in peaks.items() if done <= n})

    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(out or Path(scratch))
        cost = run_campaign(list(PASSES), cases * times, llc, jobs, folder.path, watch, seed)
    short, long = (peak / 2**20 for peak in peaks.values())
    print(f"{cases} cases {short:.0f} MB, {cases * times} cases {long:.0f} MB: {long / short:.2f}x")
    print(f"{cost.cpu / 60:.0f} CPU minutes")


if __name__ == "__main__":
    app()
