"""One line on a terminal that says what long work is at."""

from __future__ import annotations

import os
import sys

_is_enabled = False
_is_shown = False


def enable_progress() -> None:
    """For a command that has no display of its own. Standard error must be a terminal."""
    global _is_enabled
    _is_enabled = sys.stderr.isatty()


def show_progress(text: str = "") -> None:
    """Replace the line. Without `text` it is erased, as it must be before anything is printed."""
    global _is_shown
    if _is_enabled and (text or _is_shown):
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        line = "".join(filter(str.isprintable, text))[: width - 1]
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        _is_shown = bool(text)
