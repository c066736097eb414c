"""An llc on this machine."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from functools import cache

from oracle.llvm.protocol import (
    ENVIRONMENT,
    RELEASES,
    Llvm,
    LlvmError,
    Run,
    decode,
    patience,
    probe_version,
    shell_limits,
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
        try:
            done = subprocess.run(
                [*_tied_to_parent(), "/bin/sh", "-c", script, "sh", self.path, *args],
                input=source,
                capture_output=True,
                env=self._environment,
                timeout=patience(seconds),
            )
        except subprocess.TimeoutExpired:
            return Run(-signal.SIGXCPU, "", "")
        return Run(done.returncode, decode(done.stdout), decode(done.stderr))


@cache
def _tied_to_parent() -> list[str]:
    """A command prefix by which llc dies when we do. Without it, llc ends at its time limit."""
    setpriv = shutil.which("setpriv")
    if setpriv is None:
        return []
    prefix = [setpriv, "--pdeathsig", "KILL"]
    trial = subprocess.run([*prefix, "/bin/sh", "-c", ":"], capture_output=True)
    return prefix if trial.returncode == 0 else []
