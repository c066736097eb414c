"""Show a campaign to a person: its progress on standard error, and its result as text."""

from __future__ import annotations

import sys
import textwrap
import time
from collections import Counter
from typing import Final, Self

from rich import progress as bars
from rich.console import Console

from fuzz.campaign.folder import Progress
from fuzz.campaign.summary import Summary
from fuzz.campaign.tally import Counts
from fuzz.compare import BASELINE, LLVM, PYLOWER, Change
from fuzz.triage.findings.finding import Finding
from oracle.verdict import Verdict

_LOG_SECONDS: Final = 10
_REASONS_SHOWN: Final = 5
_TITLE_WIDTH: Final = 140


class ProgressDisplay:
    """A progress bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = bars.Progress(
            bars.BarColumn(bar_width=20),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("starting", total=None)
        self._total: float | None = None
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def advanced(self, progress: Progress) -> None:
        plan, counts = progress.plan, progress.tally.total
        if self._total is None:
            self._total = plan.seconds or sum(unit.batch.count for unit in plan.units())
        done = progress.seconds if plan.seconds else counts.cases
        wrong = f"wrong: llvm {counts.wrong(LLVM)}, pylower {counts.wrong(PYLOWER)}"
        wrong += f"; regressions: {counts.changes[Change.REGRESSION]}" if plan.baselines else ""
        status = f"{counts.cases} cases, {counts.cases / (progress.seconds or 1):.0f}/s; {wrong}"
        self._bar.update(self._task, total=self._total, completed=done, description=status)
        if self._bar.disable and time.monotonic() - self._logged >= _LOG_SECONDS:
            self._logged = time.monotonic()
            self.note(f"{min(done / self._total, 1):4.0%} {status}")

    def found(self, finding: Finding) -> None:
        self.note(f"found {finding.id}")

    def note(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)


def describe(summary: Summary) -> str:
    tally = summary.tally
    lines = []
    for (passes, oracle), counts in sorted(tally.runs.items()):
        lines += [f"{passes} against {oracle}: {_extent(counts)}", *_verdict_lines(counts)]
    if len(tally.runs) != 1:
        lines += [f"in all: {tally.total.cases} cases", *_verdict_lines(tally.total)]
    lines += _reasons("not judged", tally.unjudged)
    lines += _reasons("cases lost to an error in pylower", tally.faults)
    lines += _reasons("fixed: the baseline fails, and the build is right", tally.fixed)
    if summary.findings:
        lines += ["", "findings:"]
    for finding in summary.findings:
        lines += [
            f"  {finding.id}: {finding.candidate} {finding.verdict}, "
            f"{finding.count} case{'s' * (finding.count != 1)}",
            f"    {textwrap.shorten(finding.title, _TITLE_WIDTH, placeholder=' ...')}",
            *(f"    matches the known bug {bug}" for bug in finding.bugs),
            f"    {summary.folder.path / finding.file}",
        ]
    wanted_small = all(part.plan.reduce for part in summary.parts)
    if wanted_small and (whole := [f.id for f in summary.findings if not f.reduced]):
        lines += ["", "not reduced; `pylower reduce FILE` does that:", *(f"  {w}" for w in whole)]
    state = "results" if summary.finished else "unfinished; results so far"
    return "\n".join([*lines, "", f"{state} in {summary.folder.path}"])


def _extent(counts: Counts) -> str:
    text = f"{counts.cases} cases"
    if counts.verdicts[PYLOWER]:
        text += f", {counts.alike} print alike"
    if counts.blocks:
        text += f", {counts.blocks_reached / counts.blocks:.0%} of blocks reached"
    return text


def _verdict_lines(counts: Counts) -> list[str]:
    rows = {
        name: ", ".join(f"{n} {v}" for v in Verdict if (n := counts.verdicts[name][v]))
        for name in (LLVM, BASELINE, PYLOWER)
    }
    for name, proofs in counts.proofs.items():
        if proofs:
            rows[name] += "; proofs: {full} full, {bounded} bounded".format_map(proofs)
    if rows[BASELINE]:
        shown = [c for c in Change if counts.changes[c] or c is not Change.UNCONFIRMED]
        rows["changes"] = ", ".join(f"{counts.changes[change]} {change}" for change in shown)
    return [f"  {name + ':':10}{text}" for name, text in rows.items() if text]


def _reasons(heading: str, reasons: Counter[str]) -> list[str]:
    lines = [f"{count:7}  {reason}" for reason, count in reasons.most_common(_REASONS_SHOWN)]
    if len(reasons) > _REASONS_SHOWN:
        lines.append(f"{'':7}  and {len(reasons) - _REASONS_SHOWN} more, which --json lists")
    return ["", f"{heading}:", *lines] if lines else []
