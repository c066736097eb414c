"""The LLVM inside llvmlite. It reads IR but not MIR, and lives in `oracle.llvm.worker`."""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import IO, Final, cast

from oracle.llvm.identity import digest_of
from oracle.llvm.protocol import RELEASES, Llvm, LlvmError, Run

_WORKER_GONE: Final = (EOFError, OSError, pickle.UnpicklingError)
_START: Final = (
    "import sys; sys.path.append(sys.argv[1]); from oracle.llvm.worker import serve; serve()"
)


class EmbeddedLlvm(Llvm):
    name = "embedded"
    reads_mir = False

    def __init__(self) -> None:
        self.worker: subprocess.Popen[bytes] | None = None
        self._start()

    @property
    def build(self) -> str:
        files = metadata.files("llvmlite") or ()
        return digest_of(str(file.locate()) for file in files if file.stem == "libllvmlite")

    def run(self, args: Sequence[str], source: bytes, seconds: float) -> Run:
        if self.worker is None:
            self._start()
        try:
            pickle.dump((list(args), source, seconds), self._requests)
            self._requests.flush()
            return cast(Run, pickle.load(self._answers))
        except _WORKER_GONE:
            self.close()
            return Run(-signal.SIGKILL, "", "")
        except BaseException:
            self.close()  # Half an answer is left in the pipe.
            raise

    def close(self) -> None:
        worker, self.worker = self.worker, None
        if worker is not None:
            with suppress(OSError):
                self._requests.close()
            self._answers.close()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(timeout=2)
            worker.kill()  # A fork of ours may be holding the pipes open.
            worker.wait()

    def _start(self) -> None:
        root = Path(__file__).resolve().parents[2]
        self.worker = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, root],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._requests = cast(IO[bytes], self.worker.stdin)
        self._answers = cast(IO[bytes], self.worker.stdout)
        try:
            self.version = pickle.load(self._answers)
        except _WORKER_GONE as error:
            self.close()
            raise LlvmError(
                f"llvmlite does not load; reinstall it, or use --llvm {RELEASES[-1]}"
            ) from error
