"""A local worker process: pickled units come in on standard input, and their results go out.

It leads a process group of its own. When standard input closes, because the campaign ended or was
killed, it closes its back ends and takes the whole group with it.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import BinaryIO, Final, NoReturn

from fuzz.campaign.backends import close_idle
from fuzz.campaign.errors import CampaignError, UnitInterruptedError
from fuzz.campaign.plan import Unit
from fuzz.campaign.process import tune
from fuzz.campaign.unit import UnitResult, run_unit

_CLEAN_UP_SECONDS: Final = 5


def main() -> None:
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tune()
    units: queue.SimpleQueue[Unit] = queue.SimpleQueue()
    try:
        signal.signal(signal.SIGTERM, _leave)
        threading.Thread(target=_listen, args=[units], daemon=True).start()
        _serve(units, results)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            close_idle()
        finally:
            _end_group()


def _serve(units: queue.SimpleQueue[Unit], results: BinaryIO) -> None:
    while True:
        answer: UnitResult | Exception
        try:
            answer = run_unit(units.get())
        except (CampaignError, UnitInterruptedError) as error:
            answer = error
        pickle.dump(answer, results)
        results.flush()


def _listen(units: queue.SimpleQueue[Unit]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            units.put(pickle.load(sys.stdin.buffer))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_CLEAN_UP_SECONDS)
    _end_group()


def _leave(*_: object) -> NoReturn:
    raise SystemExit


def _end_group() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
