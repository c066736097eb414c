"""A Python process that does nothing but pylower's work: its settings, and its cost."""

import gc
import os
from typing import Final

# Functions are many small objects that stay alive together. At the default threshold the collector
# would walk them again and again. A finished simulation is a cycle, so it must still run.
_ALLOCATIONS_A_COLLECTION: Final = 50_000


def tune() -> None:
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads spin at start-up


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    return sum(os.times()[:4])
