"""What a campaign needs of those who run its units, and the local processes that provide it."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Final, Protocol

from fuzz.campaign.errors import UnitInterruptedError
from fuzz.campaign.plan import Unit
from fuzz.campaign.unit import UnitResult
from oracle.llvm.protocol import HUGE_PAGES

_STUCK_SECONDS: Final = 15 * 60
_EXIT_SECONDS: Final = 10
_CASES_A_PROCESS: Final = 10_000
"""A process keeps the memory that its largest batch took, so it is replaced after so many."""


class Pending(Protocol):
    def result(self, timeout: float) -> UnitResult:
        """Raises TimeoutError while the unit runs, and UnitInterruptedError if it was stopped."""


class Workers(Protocol):
    def count(self) -> int:
        """How many units can run at once just now."""

    def submit(self, unit: Unit) -> Pending: ...

    def close(self) -> None:
        """Drop the units that have not ended, and leave nothing running."""


def all_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalWorkers:
    """Worker processes, each started when it is first needed and replaced when it dies or is old.

    `ProcessPoolExecutor` would not do: one dead process breaks its whole pool, and it leaves the
    others running when the campaign is killed.
    """

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads = ThreadPoolExecutor(jobs)
        self._processes: dict[int, _Process] = {}  # by the thread that talks to each
        self._lock = threading.Lock()
        self._closed = False

    def count(self) -> int:
        return self._jobs

    def submit(self, unit: Unit) -> Future[UnitResult]:
        return self._threads.submit(self._run, unit)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes.values():
            process.dismiss()
        for process in self._processes.values():
            process.reap()
        self._threads.shutdown()

    def _run(self, unit: Unit) -> UnitResult:
        with self._lock:
            if self._closed:
                raise UnitInterruptedError("the campaign has ended")
            process = self._processes.get(threading.get_ident())
            if process is None or process.reaped:
                process = self._processes[threading.get_ident()] = _Process()
        result = process.run(unit)
        process.cases += unit.batch.count
        if process.cases >= _CASES_A_PROCESS:
            process.dismiss()
            process.reap()
        return result


class _Process:
    """The campaign's end of one `fuzz.campaign.worker`."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "fuzz.campaign.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C reaches the campaign alone, which then dismisses its workers in good order.
            start_new_session=True,
            env={
                **HUGE_PAGES,
                **os.environ,
                "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path),
                "OPENBLAS_NUM_THREADS": "1",
            },
        )
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._units, self._results = self._child.stdin, self._child.stdout
        self._reaping = threading.Lock()
        self.reaped = False
        self.cases = 0

    def run(self, unit: Unit) -> UnitResult:
        watchdog = threading.Timer(_STUCK_SECONDS, self._child.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(unit, self._units)
            self._units.flush()
            answer: UnitResult | Exception = pickle.load(self._results)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.dismiss()
            self.reap()
            raise UnitInterruptedError(f"worker {self._child.pid} died") from None
        finally:
            watchdog.cancel()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def dismiss(self) -> None:
        with suppress(OSError):
            self._units.close()

    def reap(self) -> None:
        """Wait for it to go, then end whatever it left in its process group, such as an llc."""
        with self._reaping:
            if self.reaped:
                return
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_EXIT_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._results.close()
            self.reaped = True
