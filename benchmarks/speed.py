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
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Final

import psutil
import typer

from fuzz.campaign.plan import Plan
from fuzz.campaign.sources import mir_cases
from fuzz.lowering import lower
from fuzz.process import tune
from oracle.judge import Reference
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.batch import run_passes as run_in_llc
from oracle.llvm.bundle import Bundle, Member
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function
from pylower.passes import PASSES, Options

PYLOWER: Final = [sys.executable, "-m", "fuzz.cli"]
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


@dataclass(frozen=True)
class Cost:
    cpu: float
    clock: float
    peak_bytes: int
    """The largest total of resident memory in pylower's own processes, where it was watched."""
    output: str


def run_pylower(*args: str, watch_memory: bool = False) -> Cost:
    cpu, clock, peak = cpu_seconds(), time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen([*PYLOWER, *args], stdout=output, stderr=errors)
        while watch_memory and process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.2)
        status = process.wait()
        output.seek(0)
        errors.seek(0)
        if status not in (0, 1):
            sys.exit(f"pylower {' '.join(args)} ended with status {status}:\n{errors.read()}")
        return Cost(cpu_seconds() - cpu, time.monotonic() - clock, peak, output.read())


def resident_bytes(root: psutil.Process) -> int:
    try:
        family = [root, *root.children()]
        return sum(each.memory_info().rss for each in family if each.exe() == root.exe())
    except psutil.Error:  # One of them has just ended.
        return 0


def run_campaign(
    passes: Sequence[str], cases: int, llvm: str, jobs: int = 1, watch_memory: bool = False
) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        cost = run_pylower(
            *("fuzz", "--seed", str(SEED), "--cases", str(cases), "--llvm", llvm, "--out", out),
            *("--jobs", str(jobs), "--no-reduce", "--json", *(f"--pass={name}" for name in passes)),
            watch_memory=watch_memory,
        )
    result = json.loads(cost.output)
    if result["cases"] != cases or result["faults"]:
        sys.exit(f"the campaign did not run its {cases} cases: {result['faults']}")
    return cost


def split_our_time(name: str, cases: int, llvm: Llvm, account: Counter[str]) -> list[Function]:
    """Do a campaign's work stage by stage. Returns the cases on which llc does not abort."""
    survivors = []
    for unit in Plan(((name,),), SEED, cases=cases).units():
        with charged(account, "generating"):
            inputs = [case.function for case in mir_cases(unit.batch, llvm.major)]
        with charged(account, "the pass"):
            lowered = [lower(function, [name], Options()) for function in inputs]
        ours = [lowering.result for lowering in lowered]
        suspects = {fn for fn, each in zip(inputs, lowered, strict=True) if each.departures}
        with charged(account, "llc, with its input and verifier"):
            outcomes = run_in_llc(llvm, inputs, [name], suspects=suspects)
        with charged(account, "printing"):
            printed = [print_function(function) for function in ours]
        with charged(account, "comparing text"):
            different = [
                index
                for index, outcome in enumerate(outcomes)
                if outcome.text and not prints_alike(printed[index], outcome.text)
            ]
        with charged(account, "parsing"):
            theirs = {i: parse_function(outcomes[i].text, inputs[i]) for i in different}
        with charged(account, "simulating"):
            for index, function in enumerate(inputs):
                reference = Reference(function, [name], thorough=False, assume_valid=True)
                reference.judge(ours[index])
                if index in theirs:
                    reference.judge(theirs[index])
        survivors += [fn for fn, outcome in zip(inputs, outcomes, strict=True) if outcome.text]
        gc.freeze()  # A campaign does not keep its cases, so it pays nothing to collect them.
    return survivors


def llc_seconds_a_case(llc: str, name: str, functions: Sequence[Function], size: int) -> float:
    """llc alone, without the verifier, on files of `size` functions that are written beforehand.

    A file holds one target. Shorter files would raise the floor, so only the longest count.
    """
    seconds_by_length: defaultdict[int, list[float]] = defaultdict(list)
    for target in {function.target for function in functions}:
        group = [function for function in functions if function.target == target]
        command = [llc, *target.llc_args(), f"-run-pass={name}", "-x", "mir", "-o", "-"]
        for start in range(0, len(group), size):
            members = [Member(f, n, None, True) for n, f in enumerate(group[start : start + size])]
            source = Bundle(members, None).text.encode()
            before = cpu_seconds()
            subprocess.run(command, input=source, stdout=subprocess.DEVNULL, check=True)
            seconds_by_length[len(members)].append(cpu_seconds() - before)
    longest = max(seconds_by_length)
    return statistics.mean(seconds_by_length[longest]) / longest


@app.command()
def floor(cases: Cases = 4000, llc: Llc = "llc-22", passes: Passes = None) -> None:
    """For each pass: llc alone, a whole campaign, one llc for each case, and where time goes."""
    tune()
    for name in passes or PASSES:
        stages: Counter[str] = Counter()
        with open_llvm(llc) as llvm:
            functions = split_our_time(name, cases, llvm, stages)
        alone = llc_seconds_a_case(llc, name, functions, FLOOR_BATCH)
        one_by_one = llc_seconds_a_case(llc, name, functions[:: max(cases // 40, 1)], 1)
        campaign = run_campaign([name], cases, llc).cpu / cases
        median = statistics.median(sum(1 for _ in fn.instrs()) for fn in functions)
        stages["the rest, such as start-up"] = campaign * cases - stages.total()

        print(f"{name}: {cases} cases, median {median:.0f} instructions; CPU ms a case")
        print(f"  {'llc alone, in batches':36}{alone * 1000:7.2f}")
        print(f"  {'one llc for each case':36}{one_by_one * 1000:7.2f}  {one_by_one / alone:5.1f}x")
        print(f"  {'a whole campaign':36}{campaign * 1000:7.2f}  {campaign / alone:5.1f}x")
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
def memory(cases: Cases = 20_000, times: int = 10, llc: Llc = "llc-22") -> None:
    """The peak memory of a campaign and of a longer one."""
    short, long = (
        run_campaign(list(PASSES), n, llc, watch_memory=True).peak_bytes / 2**20
        for n in (cases, cases * times)
    )
    print(f"{cases} cases {short:.0f} MB, {cases * times} cases {long:.0f} MB: {long / short:.2f}x")


if __name__ == "__main__":
    app()
