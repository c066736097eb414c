"""`pylower nightly`: replay a corpus, fuzz, and fail on what is not known."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from fuzz.cli.errors import Status, UsageError, note
from fuzz.cli.options import LlvmsOption
from fuzz.cli.oracles import opened_with_baseline

if TYPE_CHECKING:
    from fuzz.campaign.folder import Folder
    from fuzz.compare import Builds

_LLVMS: Final = ("docker:19", "docker:22")


def nightly(
    llvms: LlvmsOption = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="L",
            help="The llc that must share a known failure. Default: the nearest release.",
        ),
    ] = None,
    seconds: Annotated[
        float,
        typer.Option(
            "--time", min=0, metavar="SECONDS", help="Length of the campaign; 0 only replays."
        ),
    ] = 1800,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Default: today's date.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local workers. Default: all cores.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path(
        "nightly-out"
    ),
    known: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The known list. Default: pylower's own.")
    ] = None,
    corpus: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="Replay these .mir files, not pylower's. May be repeated."
        ),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Enter new findings in --known, and drop fixed ones.")
    ] = False,
) -> None:
    """Replay the known bugs, fuzz, and fail on a finding that is not known.

    A failure is known if it is in the list, and a release of LLVM fails alike on that very case.
    Without --llvm, it tests docker:19 and docker:22.
    """
    from fuzz.campaign.nightly.job import SUMMARY, Job
    from fuzz.campaign.nightly.known import KnownList, load_known
    from fuzz.campaign.nightly.status import Status as ItemStatus
    from fuzz.known import CORPUS, KNOWN_LIST

    if update and known is None:
        raise UsageError("--update changes a list of your own; name it with --known FILE")
    path = known or KNOWN_LIST
    listed = KnownList(path) if update and not path.exists() else load_known(path)
    seed = int(f"{datetime.now(UTC):%Y%m%d}") if seed is None else seed
    with opened_with_baseline(llvms or _LLVMS, baseline) as named, ExitStack() as stack:
        builds = [_with_release(each, stack) for each in named]
        note(f"against {', '.join(map(str, builds))}")
        fuzz = partial(_fuzz, builds, (*listed.entries,), seconds, seed, jobs) if seconds else None
        items = Job(builds, corpus or [CORPUS], listed, out, note).run(fuzz, update)
    print((out / SUMMARY).read_text(encoding="utf-8"), end="")
    statuses = {item.status for item in items}
    if any(status.fails for status in statuses):
        raise typer.Exit(Status.WRONG)
    raise typer.Exit(Status.UNJUDGED if ItemStatus.UNCHECKED in statuses else Status.OK)


def _with_release(builds: Builds, stack: ExitStack) -> Builds:
    """Without a baseline, an LLVM that is no release gets the nearest one."""
    from oracle.llvm import open_llvm
    from oracle.llvm.batch import require_mir
    from oracle.llvm.choose import is_release, nearest_release

    require_mir(builds.llvm)
    if builds.baseline or is_release(builds.llvm.name):
        return builds
    return builds._replace(baseline=stack.enter_context(open_llvm(nearest_release(builds.llvm))))


def _fuzz(
    builds: Sequence[Builds],
    known: tuple[str, ...],
    seconds: float,
    seed: int,
    jobs: int | None,
    folder: Folder,
) -> None:
    from fuzz.campaign.display import ProgressDisplay
    from fuzz.campaign.plan import Oracle, Plan
    from fuzz.campaign.run import run_campaign
    from fuzz.campaign.workers import LocalWorkers, all_cores
    from fuzz.cli.cases import shared_out

    oracles = tuple(Oracle.of(*each) for each in builds)
    # In the pipeline only a build's difference from its release is new, and a release has none.
    chains = shared_out([], "mir", None, with_pipeline=any(each.baseline for each in builds))
    plan = Plan(chains, seed, oracles, seconds=seconds, known=known)
    note(f"fuzzing for {seconds:g} s with seed {seed}")
    with closing(LocalWorkers(jobs or all_cores())) as workers, ProgressDisplay() as display:
        run_campaign(plan, folder, builds, workers, display)
