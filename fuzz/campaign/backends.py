"""Keep a worker's back ends open from one unit to the next, since a container is slow to start."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.plan import Oracle
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.choose import is_release

# A cluster's worker is not told that the campaign was killed, so an unused back end closes itself.
_IDLE_SECONDS: Final = 15.0

_idle: Final[dict[Llvm, threading.Timer]] = {}
_lock: Final = threading.Lock()


@contextmanager
def borrowed(oracle: Oracle) -> Iterator[Llvm]:
    """A back end for this thread alone. One that raises is closed, and the next is opened anew."""
    llvm = _take(oracle.name) or open_llvm(oracle.name)
    try:
        _require(llvm, oracle)
        yield llvm
        _require(llvm, oracle)  # It may have been rebuilt meanwhile.
    except BaseException:
        llvm.close()
        raise
    expiry = threading.Timer(_IDLE_SECONDS, _close_if_idle, [llvm])
    expiry.daemon = True
    with _lock:
        _idle[llvm] = expiry
        expiry.start()


def _require(llvm: Llvm, oracle: Oracle) -> None:
    """A release is known by its version, since each machine installs a copy of its own."""
    by_content = oracle.build and not is_release(oracle.name)
    if llvm.version != oracle.version or (by_content and llvm.build != oracle.build):
        raise CampaignError(
            f"the campaign is against {oracle}, but a worker has {Oracle.of(llvm)}; "
            "copy a build that may change, and give every machine the same one"
        )


def close_idle() -> None:
    with _lock:
        idle = list(_idle)
    for llvm in idle:
        _close_if_idle(llvm)


def _take(name: str) -> Llvm | None:
    with _lock:
        llvm = next((each for each in _idle if each.name == name), None)
        if llvm is not None:
            _idle.pop(llvm).cancel()
        return llvm


def _close_if_idle(llvm: Llvm) -> None:
    with _lock:
        expiry = _idle.pop(llvm, None)
    if expiry is not None:
        expiry.cancel()
        llvm.close()
