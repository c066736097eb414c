"""Workers on Dask distributed. Its scheduler queues the units and reruns those of a lost worker."""

from __future__ import annotations

from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from distributed import Client, Future, KilledWorker
from distributed.comm.addressing import resolve_address

from fuzz.campaign.backends import close_idle
from fuzz.campaign.errors import CampaignError, UnitInterruptedError
from fuzz.campaign.plan import Unit
from fuzz.campaign.unit import UnitResult, run_unit

_CONNECT_SECONDS: Final = 10


class ClusterWorkers:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            resolve_address(address)  # A client that is given a malformed one cannot be closed.
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CampaignError(
                f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`"
            ) from error

    def count(self) -> int:
        self._require_scheduler()
        return int(sum(self._client.nthreads().values()))

    def submit(self, unit: Unit) -> _Task:
        self._require_scheduler()
        # Results are recorded in order, so the earliest unit is the most urgent.
        return _Task(self._client.submit(run_unit, unit, pure=False, priority=-unit.number))

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.run(close_idle, on_error="ignore")
        self._client.close()

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise CampaignError(
                f"lost the Dask scheduler at {self._address}; run the same command again to go on"
            )


@dataclass(frozen=True)
class _Task:
    future: Future[UnitResult]

    def result(self, timeout: float) -> UnitResult:
        try:
            return self.future.result(timeout)
        except (KilledWorker, CancelledError) as error:
            raise UnitInterruptedError(str(error)) from error
        except ImportError as error:
            raise CampaignError(f"a worker lacks pylower ({error}); install it on each") from error
