"""What every back end is: something that takes llc's arguments and a file, and answers as llc."""

from __future__ import annotations

import math
import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple, Self

RELEASES: Final = range(14, 23)
"""Those that pylower is tested with. Later ones are taken too."""
MEMORY_BYTES: Final = 4 << 30
"""What one run of LLVM may use."""
MOST_OUTPUT_BYTES: Final = 512 << 20
"""What one run may write to standard error, where its log goes."""

HUGE_PAGES: Final = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"}
"""The environment in which a process's heap grows in huge pages."""

ENVIRONMENT: Final = {
    # Symbolising the stack would make each crash cost a second.
    "LLVM_DISABLE_SYMBOLIZATION": "1",
    # From LLVM 18 this spares a crash the search for names among exports, a tenth of its cost.
    "LLVM_ENABLE_SYMBOLIZER_MARKUP": "1",
    "LLVM_DISABLE_CRASH_REPORT": "1",
    # A sixth of llc's time would go to page faults.
    **HUGE_PAGES,
}

_PROBE_SECONDS: Final = 30
_BASE_SECONDS: Final = 5
_BYTES_A_SECOND: Final = 100_000
_IR_BASE_SECONDS: Final = 12
_IR_BYTES_A_SECOND: Final = 2000
_BRIEF_BYTES_A_SECOND: Final = 40_000
_RETRIES: Final = 2
_OPAQUE_POINTERS_FROM: Final = 15
_OPAQUE_POINTER: Final = re.compile(rb"[ (<]ptr(?: [%@a-z]|[,)>])")
_REFUSAL_CHARS: Final = 1 << 14
_REFUSAL: Final = re.compile(
    r"Unknown command line argument '.*?'|for the --?[\w-]+ option: .*|"
    r"'.*' is not a recognized processor|run-pass \S+ is not registered|"
    r'"\S+" pass is not registered'
)


class LlvmError(Exception):
    """An LLVM cannot be used. The message gives the remedy."""


class UnsupportedError(LlvmError):
    """This release does not know a CPU, a pass or an option."""


class Run(NamedTuple):
    status: int
    """The exit status, or minus the number of the signal that ended the run."""
    stdout: str
    stderr: str

    @property
    def timed_out(self) -> bool:
        return self.status == -signal.SIGXCPU

    @property
    def overflowed(self) -> bool:
        """Whether it wrote more than `MOST_OUTPUT_BYTES`."""
        return self.status == -signal.SIGXFSZ

    @property
    def interrupted(self) -> bool:
        """Whether something other than the input may have ended it."""
        return -self.status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Llvm(ABC):
    """One LLVM, for one thread at a time. Close it, or use it in a `with` statement."""

    name: str
    """A value of `--llvm` that opens it again."""
    version: str
    """Such as `22.1.8`."""
    reads_mir: bool = True

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    @abstractmethod
    def build(self) -> str:
        """A digest of its content, which tells apart two builds that print the same version."""

    @abstractmethod
    def run(self, args: Sequence[str], source: bytes, seconds: float) -> Run:
        """Run `llc ARGS` with `source` as standard input, for at most `seconds` of CPU time."""

    def close(self) -> None:  # noqa: B027 (a back end may hold nothing)
        """End whatever it started."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        return f"{self.name} (LLVM {self.version})"


def time_limit(size: int, longest: int = 0) -> float:
    """CPU seconds for so many bytes. llc's time can be quadratic in their `longest` function."""
    return _BASE_SECONDS + size / _BYTES_A_SECOND + (longest / _BYTES_A_SECOND) ** 2 / 2


def run_with_retry(
    llvm: Llvm, args: Sequence[str], source: bytes, seconds: float | None = None
) -> Run:
    """Run it, again if it was killed from outside. Raise if the fault is in the arguments."""
    seconds = seconds or time_limit(len(source))
    if llvm.major < _OPAQUE_POINTERS_FROM and _OPAQUE_POINTER.search(source):
        args = ["-opaque-pointers", *(arg for arg in args if "-opaque-pointers" not in arg)]
    run = llvm.run(args, source, seconds)
    for _ in range(_RETRIES):
        if run.interrupted:
            run = llvm.run(args, source, seconds)
    if refusal := _REFUSAL.search(run.stderr, 0, _REFUSAL_CHARS):
        raise UnsupportedError(
            f"{llvm} refuses its options: {refusal[0].strip()}; change them, or choose another "
            "release with --llvm"
        )
    return run


def ir_time_limit(size: int) -> float:
    """CPU seconds for so many bytes of IR, which are enough for a debug build."""
    return _IR_BASE_SECONDS + size / _IR_BYTES_A_SECOND


def brief_time_limit(size: int) -> float:
    """Several times what a release build needs. A run that passes it may only be slow."""
    return 0.5 + size / _BRIEF_BYTES_A_SECOND


def compile_ir(
    llvm: Llvm, args: Sequence[str], source: bytes, limit: Callable[[int], float] = ir_time_limit
) -> Run:
    return run_with_retry(llvm, [*args, "-o", "-"], source, limit(len(source)))


def probe_version(llvm: Llvm) -> str:
    """Ask an llc for its version, and refuse one that cannot compile for amdgcn."""
    run = llvm.run(["--version"], b"", _PROBE_SECONDS)
    version = re.search(r"LLVM version (\d+(?:\.\d+)*)", run.stdout)
    remedy = f"get one with `pylower llvm install {RELEASES[-1]}` and pass --llvm {RELEASES[-1]}"
    if version is None or "Registered Targets" not in run.stdout:
        said = run.stderr.strip().partition("\n")[0]
        raise LlvmError(f"'{llvm.name}' is not a working llc{said and f' ({said})'}; {remedy}")
    if not re.search(r"^\s*amdg(?:cn|pu)\s", run.stdout, re.MULTILINE):
        raise LlvmError(
            f"'{llvm.name}' was built without amdgcn; add AMDGPU to LLVM_TARGETS_TO_BUILD, "
            f"or {remedy}"
        )
    return version[1]


def from_shell(status: int) -> int:
    """A status as `Run` has it. A shell reports its child's death by signal N as 128 + N."""
    return 128 - status if 128 < status < 128 + signal.NSIG else status


def shell_limits(seconds: float) -> str:
    """Shell commands that limit a run.

    The limit is on CPU time, so that a busy machine causes no timeout. It is also delivered as a
    signal that llc answers by naming the function that it was working on.
    """
    return f"ulimit -c 0; ulimit -S -t {math.ceil(seconds)}; ulimit -S -v {MEMORY_BYTES >> 10}"


def wall_clock_limit(seconds: float) -> float:
    """How long to wait, by the clock, for a run that may use `seconds` of CPU time."""
    return 4 * max(seconds, 2)


def decode(output: bytes | bytearray) -> str:
    return output.decode(errors="replace")


def is_bitcode(source: bytes) -> bool:
    return source.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))
