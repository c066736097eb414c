"""Exit statuses, and the one place where an exception becomes a message and a status."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Final

from fuzz.progress import show_progress
from oracle.verdict import Verdict

_OWN_PACKAGES: Final = ("pylower.", "oracle.", "fuzz.")
"""An exception class defined in one of these has a message that is written for the user."""


class Status(IntEnum):
    OK = 0
    WRONG = 1
    USAGE = 2
    UNJUDGED = 3


class UsageError(Exception):
    """The command cannot go on as it was asked to. The message gives the remedy."""


def status_of(verdicts: Iterable[Verdict]) -> Status:
    seen = set(verdicts)
    if any(verdict.is_wrong for verdict in seen):
        return Status.WRONG
    return Status.OK if seen == {Verdict.OK} else Status.UNJUDGED


def note(message: str) -> None:
    """Tell the user something on standard error, which `--json` leaves free."""
    show_progress()
    print(message, file=sys.stderr)


def run_guarded(command: Callable[[], object]) -> None:
    """Run a command. Whatever goes wrong, end with one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            command()
        finally:
            show_progress()
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        _leave_closed_pipe()
    except SystemExit as leaving:
        # typer answers a closed pipe with status 1, which here means that something is wrong.
        if isinstance(leaving.__context__, BrokenPipeError):
            _leave_closed_pipe()
        raise
    except Exception as error:
        if os.environ.get("PYLOWER_TRACEBACK"):
            raise
        note(f"pylower: error: {_describe(error)}")
        sys.exit(Status.USAGE)


def _leave_closed_pipe() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(128 + signal.SIGPIPE)


def _describe(error: Exception) -> str:
    if type(error).__module__.startswith(_OWN_PACKAGES):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return (
        f"internal error, {type(error).__name__}: {error}; "
        "please report it, with the traceback that PYLOWER_TRACEBACK=1 shows"
    )
