"""The campaign's main loop: hand out units, and record their results in order.

Recording in order makes the folder the same for any number of workers. Findings are stored before
the counts and ignore a unit that they have seen, so a kill between the two counts nothing twice.
"""

from __future__ import annotations

import errno
import itertools
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Protocol

from fuzz.campaign.errors import CampaignError, UnitInterruptedError
from fuzz.campaign.folder import Folder, Progress
from fuzz.campaign.plan import Plan, Unit
from fuzz.campaign.process import cpu_seconds
from fuzz.campaign.unit import UnitResult
from fuzz.campaign.workers import Pending, Workers
from fuzz.compare import Builds
from fuzz.triage.findings.finding import Finding
from fuzz.triage.findings.store import FindingStore

_ATTEMPTS: Final = 6
# Enough to keep the workers busy while a slow unit, or the reduction of a finding, holds up the
# recording. It also bounds the results that wait in memory.
_UNITS_A_WORKER: Final = 8
_POLL_SECONDS: Final = 1.0
# How far reducing may run past `--time`: this share of it, and at least these seconds.
_OVERTIME_SHARE: Final = 0.05
_OVERTIME_SECONDS: Final = 10.0


class Observer(Protocol):
    def advanced(self, progress: Progress) -> None:
        """Called at the start, and after each unit is recorded."""

    def found(self, finding: Finding) -> None: ...

    def note(self, message: str) -> None: ...


def run_campaign(
    plan: Plan, folder: Folder, builds: Sequence[Builds], workers: Workers, observer: Observer
) -> None:
    """Run what is left of `plan` in `folder`. `builds` are its oracles, open, for the reducer."""
    try:
        with folder.locked():
            progress = folder.resume(plan, observer.note)
            if progress.next_unit:
                state = "is finished" if progress.finished else "goes on"
                cases = progress.tally.total.cases
                observer.note(f"the campaign in {folder.path} {state} after {cases} cases")
            if not progress.finished:
                store = FindingStore(folder.path, builds if plan.reduce else (), observer.note)
                _record_all(progress, folder, store, workers, observer)
    except OSError as error:
        raise CampaignError(_storage_problem(folder, error)) from error


def _record_all(
    progress: Progress, folder: Folder, store: FindingStore, workers: Workers, observer: Observer
) -> None:
    plan = progress.plan
    start = time.monotonic() - progress.seconds
    allowed = plan.seconds or math.inf
    deadline = start + allowed
    cutoff = deadline + max(_OVERTIME_SHARE * allowed, _OVERTIME_SECONDS)
    observer.advanced(progress)
    queue = _Queue(plan.units(progress.next_unit), workers, observer)
    reducing = 0.0
    # Too short a time must not leave a pass untried, nor a killed run's last findings uncounted.
    at_least = 1 if progress.next_unit else len(plan.chains)
    for unit, result in queue.results(deadline, at_least):
        progress.cpu_seconds += result.cpu_seconds
        if result.failures:
            before, used = time.monotonic(), cpu_seconds()
            findings = store.add(unit.number, result.failures, deadline, cutoff)
            progress.cpu_seconds += cpu_seconds() - used
            for finding in findings:
                progress.found[finding.id] = round(progress.cpu_seconds, 1)
                observer.found(finding)
            reducing += time.monotonic() - before
        progress.tally.add(result.tally)
        progress.next_unit = unit.number + 1
        progress.seconds = time.monotonic() - start
        folder.write([progress])
        observer.advanced(progress)
    progress.seconds = time.monotonic() - start
    folder.write([progress])
    if plan.reduce and plan.seconds and reducing > progress.seconds / 2:
        observer.note(
            f"reducing new findings took {reducing:.0f} of {progress.seconds:.0f} s; "
            "a longer --time, or --no-reduce, leaves more of it for cases"
        )


@dataclass
class _Submitted:
    unit: Unit
    pending: Pending
    attempts: int = 1


class _Queue:
    """The units that are with the workers, oldest first."""

    def __init__(self, units: Iterator[Unit], workers: Workers, observer: Observer) -> None:
        self._units = units
        self._workers = workers
        self._observer = observer
        self._submitted: deque[_Submitted] = deque()
        self._starved = False

    def results(self, deadline: float, at_least: int) -> Iterator[tuple[Unit, UnitResult]]:
        """Each unit with its result, in order, until the deadline.

        The first `at_least` are awaited past the deadline, so long as there is a worker.
        """
        while self._top_up():
            left = math.inf if at_least > 0 and not self._starved else deadline - time.monotonic()
            if left <= 0:
                return
            oldest = self._submitted[0]
            try:
                result = oldest.pending.result(min(left, _POLL_SECONDS))
            except TimeoutError:
                continue
            except UnitInterruptedError as error:
                self._retry(oldest, error)
                continue
            at_least -= 1
            yield self._submitted.popleft().unit, result

    def _top_up(self) -> bool:
        """Submit as many units as the workers can use; False once there are none left."""
        workers = self._workers.count()
        if not workers and not self._starved:
            self._observer.note("waiting for a worker to join")
        self._starved = not workers
        room = _UNITS_A_WORKER * max(workers, 1) - len(self._submitted)
        for unit in itertools.islice(self._units, max(room, 0)):
            self._submitted.append(_Submitted(unit, self._workers.submit(unit)))
        return bool(self._submitted)

    def _retry(self, submitted: _Submitted, error: UnitInterruptedError) -> None:
        if submitted.attempts == _ATTEMPTS:
            raise CampaignError(
                f"work unit {submitted.unit.number} failed {_ATTEMPTS} times: {error}; "
                "once that is mended, the same command goes on from here"
            ) from error
        self._observer.note(f"running work unit {submitted.unit.number} again: {error}")
        submitted.attempts += 1
        submitted.pending = self._workers.submit(submitted.unit)


def _storage_problem(folder: Folder, error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"cannot write to {folder.path}: the disk is full ({error.strerror}); "
            "make room, and the same command goes on from here"
        )
    if isinstance(error, FileExistsError):
        return f"{error.filename} is not a folder; give another --out"
    return f"cannot use {error.filename or folder.path}: {error.strerror or error}"
