"""An llc on this machine."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Final

from oracle.llvm.identity import digest_of, files_of
from oracle.llvm.protocol import (
    ENVIRONMENT,
    MOST_OUTPUT_BYTES,
    RELEASES,
    Llvm,
    LlvmError,
    Run,
    decode,
    from_shell,
    probe_version,
    shell_limits,
    wall_clock_limit,
)

_LINGER_SECONDS: Final = 10
"""How long to wait for the errors of a process that llc's script left behind."""
_GULP_BYTES: Final = 1 << 16
_GULP_SECONDS: Final = 0.002
_WRAPPERS: Final = (
    # llc dies when we do, and not only at its time limit.
    ("setpriv", "--pdeathsig", "KILL"),
    # With the same addresses each time, a bug that reads stray memory fails in the same way.
    ("setarch", "-R"),
)


class LocalLlc(Llvm):
    def __init__(self, command: str, name: str | None = None) -> None:
        path = shutil.which(os.path.expanduser(command))
        if path is None:
            raise LlvmError(
                f"there is no program '{command}'; give --llvm the path of an llc, a release to "
                f"download ({RELEASES[0]} to {RELEASES[-1]}), docker:{RELEASES[-1]} or embedded"
            )
        self.path = os.path.abspath(path)
        self.name = name or command
        self._environment = os.environ | ENVIRONMENT
        self.version = probe_version(self)

    @property
    def build(self) -> str:
        return digest_of(self._files)

    @cached_property
    def _files(self) -> list[str]:
        return files_of(self.path)

    def run(self, args: Sequence[str], source: bytes, seconds: float) -> Run:
        script = f'{{ {shell_limits(seconds)}; }} 2>/dev/null; exec "$@"'
        command = [*_wrappers(), "/bin/sh", "-c", script, "sh", self.path, *args]
        environment, err = self._environment, bytearray()
        with (
            _collecting(err) as stderr,
            Popen(command, stdin=PIPE, stdout=PIPE, stderr=stderr, env=environment) as llc,
        ):
            try:
                out, _ = llc.communicate(source, wall_clock_limit(seconds))
            except subprocess.TimeoutExpired:
                return Run(-signal.SIGXCPU, "", "")
            finally:
                if llc.poll() is None:
                    _kill_with_descendants(llc.pid)
        if len(err) > MOST_OUTPUT_BYTES:
            return Run(-signal.SIGXFSZ, "", "")
        return Run(from_shell(llc.returncode), decode(out), decode(err))


@contextmanager
def _collecting(into: bytearray) -> Iterator[int]:
    """A pipe that is read in gulps, since llc writes a failure in thousands of pieces.

    It is closed at the limit, which ends the writer.
    """
    reading, writing = os.pipe()

    def collect() -> None:
        with open(reading, "rb", buffering=0) as pipe:
            while len(into) <= MOST_OUTPUT_BYTES and (gulp := pipe.read(_GULP_BYTES)):
                into.extend(gulp)
                if len(gulp) < _GULP_BYTES // 2:
                    time.sleep(_GULP_SECONDS)

    reader = threading.Thread(target=collect, daemon=True)
    reader.start()
    try:
        yield writing
    finally:
        os.close(writing)
    reader.join(_LINGER_SECONDS)


def _kill_with_descendants(pid: int) -> None:
    """The program may be a script that started llc. Only Linux says who its children are."""
    children: list[str] = []
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
    for child in children:
        _kill_with_descendants(int(child))


@cache
def _wrappers() -> list[str]:
    """A command prefix of those in `_WRAPPERS` that work here."""
    return [word for wrapper in _WRAPPERS for word in _if_working(*wrapper)]


def _if_working(program: str, *args: str) -> list[str]:
    if (path := shutil.which(program)) is None:
        return []
    trial = subprocess.run([path, *args, "/bin/sh", "-c", ":"], capture_output=True)
    return [path, *args] if trial.returncode == 0 else []
