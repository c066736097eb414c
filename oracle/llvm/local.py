"""An llc on this machine."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from typing import BinaryIO, Final

from oracle.llvm.protocol import (
    ENVIRONMENT,
    RELEASES,
    Llvm,
    LlvmError,
    Run,
    decode,
    from_shell,
    patience,
    probe_version,
    shell_limits,
)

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

    def run(self, args: Sequence[str], source: bytes, seconds: float) -> Run:
        script = f'{{ {shell_limits(seconds)}; }} 2>/dev/null; exec "$@"'
        command = [*_wrappers(), "/bin/sh", "-c", script, "sh", self.path, *args]
        environment = self._environment
        # llc writes a failure in thousands of pieces, and through a pipe each would wake us.
        with _scratch() as stdin, _scratch() as stderr:
            stdin.write(source)
            stdin.seek(0)
            with Popen(command, stdin=stdin, stdout=PIPE, stderr=stderr, env=environment) as llc:
                try:
                    out, _ = llc.communicate(timeout=patience(seconds))
                except subprocess.TimeoutExpired:
                    return Run(-signal.SIGXCPU, "", "")
                finally:
                    if llc.poll() is None:
                        _kill_with_descendants(llc.pid)
            stderr.seek(0)
            return Run(from_shell(llc.returncode), decode(out), decode(stderr.read()))


def _scratch() -> BinaryIO:
    """A file without a name; in memory where the system can do that, so that no disk fills."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("llc"), "w+b")
    return tempfile.TemporaryFile()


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
