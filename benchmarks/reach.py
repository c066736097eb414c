"""Which jumps between lines of pylower/passes one case takes. Shared by the other benchmarks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pylower.passes

PASSES_FOLDER = Path(pylower.passes.__file__).parent

Arc = tuple[str, int, int]
"""A file, a line and the line that ran next. Line 0 is a function's entry or exit."""


@contextmanager
def tracing() -> Iterator[set[Arc]]:
    """Collect the arcs taken inside the `with` block. coverage.py is slow to tell cases apart."""
    arcs: set[Arc] = set()
    folder = str(PASSES_FOLDER)

    def enter(frame, _event, _argument):
        file, last = frame.f_code.co_filename, 0
        if not file.startswith(folder):
            return None

        def step(frame, event, _argument):
            nonlocal last
            line = frame.f_lineno if event == "line" else 0
            arcs.add((file, last, line))
            last = line
            return step

        return step

    sys.settrace(enter)
    try:
        yield arcs
    finally:
        sys.settrace(None)
