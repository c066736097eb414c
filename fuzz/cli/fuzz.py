"""`pylower fuzz`: run a campaign of generated cases, or go on with one."""

from __future__ import annotations

import math
import os
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from fuzz.cli.cases import (
    DEFAULT_CASES,
    CorpusOption,
    SeedOption,
    SourceOption,
    chosen_chains,
    chosen_corpus,
    chosen_source,
    chosen_target,
    new_seed,
    shared_out,
)
from fuzz.cli.errors import UsageError, note
from fuzz.cli.options import (
    BaselineOption,
    JsonOption,
    LlvmsOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    ProveOption,
)
from fuzz.cli.oracles import opened_with_baseline
from fuzz.cli.outcome import FailOn, FailOnOption, conclude

if TYPE_CHECKING:
    from fuzz.campaign.folder import Folder
    from fuzz.campaign.plan import Plan
    from fuzz.campaign.workers import Workers
    from fuzz.compare import Builds

_DEFAULT_PARENT: Final = Path("campaigns")


def fuzz(
    passes: Annotated[
        list[str] | None,
        typer.Option(
            "--pass",
            metavar="P[,P...]",
            help="A pass, a chain that runs in sequence, or `pipeline` for the whole back end. "
            "May be repeated. Default: the four passes and the pipeline.",
        ),
    ] = None,
    llvm: LlvmsOption = None,
    baseline: BaselineOption = None,
    seed: SeedOption = None,
    cases: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"Cases in all. Default: {DEFAULT_CASES}."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option("--time", metavar="SECONDS", help="Run for so long instead.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local workers. Default: all cores.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The campaign's folder; one that was stopped there goes on. "
            f"Default: a new one under {_DEFAULT_PARENT}/.",
        ),
    ] = None,
    no_reduce: Annotated[
        bool, typer.Option("--no-reduce", help="Only save the failing cases.")
    ] = False,
    source: SourceOption = None,
    corpus_folder: CorpusOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    shard: Annotated[
        str, typer.Option(metavar="I/N", help="Run one share of the cases; see `pylower merge`.")
    ] = "1/1",
    prove: ProveOption = False,
    fail_on: FailOnOption = FailOn.ANY,
    as_json: JsonOption = False,
) -> None:
    """Judge LLVM and pylower on generated functions, and keep what fails."""
    from fuzz.campaign.folder import Folder
    from fuzz.campaign.plan import Oracle, Plan, Shard
    from fuzz.campaign.summary import summarize

    _check_limits(cases, seconds, jobs, scheduler)
    share, target = Shard.parse(shard), chosen_target(mcpu, mattr, mtriple)
    asked = chosen_chains(passes, corpus_folder)
    folder = Folder(out or _new_folder())
    if seed is None:
        seed = _seed_for(folder, sharded=share.total > 1)
    with opened_with_baseline(llvm, baseline, mattr) as builds:
        llvms = [each for pair in builds for each in pair if each]
        with_pipeline = source != "mir" and not _began_without_pipeline(folder)
        source = chosen_source(source, llvms, corpus_folder, asked)
        oldest = min(llvms, key=lambda each: each.major)
        corpus = chosen_corpus(corpus_folder, target, asked, source, oldest)
        plan = Plan(
            chains=shared_out(asked, source, corpus, llvms, with_pipeline=with_pipeline),
            seed=seed,
            oracles=tuple(Oracle.of(*each) for each in builds),
            cases=None if seconds else cases or DEFAULT_CASES,
            seconds=seconds,
            target=target,
            source=source,
            shard=share,
            reduce=not no_reduce,
            corpus=corpus,
            prove=prove,
        )
        note(f"seed {seed}, against {', '.join(map(str, builds))}, in {folder.path}")
        stopped = _run(plan, folder, builds, _workers(jobs, scheduler))
    status = conclude(summarize(folder, is_one_shard=share.total > 1), fail_on, as_json)
    if stopped:
        note(f"stopped; the same options with --out {folder.path} go on from here")
    raise typer.Exit(128 + stopped if stopped else status)


def _check_limits(
    cases: int | None, seconds: float | None, jobs: int | None, scheduler: str | None
) -> None:
    if cases is not None and seconds is not None:
        raise UsageError("give --cases or --time, not both")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError("--time must be a positive number of seconds")
    if jobs is not None and scheduler is not None:
        note("--jobs has no effect with --scheduler, whose workers are used")


def _new_folder() -> Path:
    return _DEFAULT_PARENT / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def _seed_for(folder: Folder, sharded: bool) -> int:
    """Without `--seed`, a campaign that goes on keeps its own."""
    if parts := folder.read():
        return parts[0].plan.seed
    if sharded:
        raise UsageError("shards must agree on their cases; give each the same --seed")
    return new_seed()


def _began_without_pipeline(folder: Folder) -> bool:
    """Without `--pass`, a campaign that goes on keeps its passes."""
    from fuzz.compare.final import PIPELINE

    return any(PIPELINE not in part.plan.tested() for part in folder.read())


def _workers(jobs: int | None, scheduler: str | None) -> Workers:
    from fuzz.campaign.workers import LocalWorkers, all_cores

    if scheduler is None:
        return LocalWorkers(jobs or all_cores())
    try:
        from fuzz.campaign.cluster import ClusterWorkers
    except ModuleNotFoundError as error:
        raise UsageError("--scheduler needs Dask: pip install 'pylower[cluster]'") from error
    return ClusterWorkers(scheduler)


def _run(plan: Plan, folder: Folder, builds: Sequence[Builds], workers: Workers) -> int | None:
    """Run the campaign. Returns the number of the signal that stopped it, if one did."""
    from fuzz.campaign.display import ProgressDisplay
    from fuzz.campaign.run import run_campaign

    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    signal.signal(signal.SIGTERM, interrupt)
    try:
        with closing(workers), ProgressDisplay() as display:
            run_campaign(plan, folder, builds, workers, display)
    except KeyboardInterrupt as stop:
        return int(stop.args[0] if stop.args else signal.SIGINT)
    return None
