"""The folder that downloads go to, and how processes take turns at filling it."""

from __future__ import annotations

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from oracle.llvm.protocol import LlvmError


def cache_folder() -> Path:
    return Path(os.environ.get("PYLOWER_CACHE") or user_cache_path("pylower")) / "llvm-v1"


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    """Hold a lock that the system releases however we end."""
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / f"{name}.lock").open("w")
    except OSError as error:
        raise LlvmError(
            f"cannot write to {folder}: {error.strerror}; set PYLOWER_CACHE to another folder"
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def announce(step: str) -> None:
    """Say why the user is waiting."""
    print(f"{step}...", file=sys.stderr, flush=True)
