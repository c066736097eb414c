"""Read what a failed run of LLVM printed: what went wrong, in which pass and in which function."""

from __future__ import annotations

import re
import signal
from typing import Final, NamedTuple

from oracle.llvm.protocol import MOST_OUTPUT_BYTES, Run
from oracle.verdict import Verdict

REFUSED: Final = "llc refuses it: "

_LOG: Final = re.compile(
    r"^(?:# )?\*\*\* IR Dump .*\n(?:# Machine code .*\n(?:(?!# End machine).*\n)*+.*\n+)?", re.M
)
"""What `-print-changed` wrote. Other messages may stand between its dumps."""
_RUNNING: Final = re.compile(r"Running pass '([^'\n]*)' on function '@(.*)'$", re.MULTILINE)
_BAD_CODE: Final = re.compile(
    r"\*\*\* Bad machine code: (.*?) \*\*\*\n- function: +(.*)\n((?:- .*\n)*)"
)
_INSTRUCTION: Final = re.compile(r"^- instruction: (?:\d+B\t)?(.*)", re.MULTILINE)
_BANNER: Final = re.compile(r"^# After (.*)", re.MULTILINE)
_LOCATED: Final = re.compile(r"error: <stdin>:(\d+):\d+: (.*)\n(.*)")
_ERROR: Final = re.compile(r"(?:LLVM ERROR|error): (?:<unknown>:0:0: )?(.*)|(Assertion .*)")
_NO_REGISTERS: Final = re.compile(r"error: .*((?:no|ran out of) registers .*?) in function")
_FATAL: Final = re.compile("LLVM ERROR: |Assertion |UNREACHABLE ")
_IN_FUNCTION: Final = re.compile(r"in function '?([^\s':]+)")


class Failure(NamedTuple):
    verdict: Verdict
    message: str
    """One line, free of addresses and of the function's name."""
    function: str | None = None
    """The function that LLVM named."""
    line: int | None = None
    """The line of the input that LLVM could not read."""
    stage: str = ""
    """LLVM's title of the pass at fault; empty if no pass was running."""
    by_verifier: bool = False
    is_refusal: bool = False
    """Whether LLVM chose to stop, as it does for code that it cannot select."""


def read_failure(run: Run) -> Failure:
    """What ended a run. An orderly failure outside any pass is the input's."""
    if run.overflowed:
        limit = MOST_OUTPUT_BYTES >> 20
        return Failure(Verdict.INCONCLUSIVE, f"llc's log is past the limit of {limit} MiB")
    run = run._replace(stderr=_LOG.sub("", run.stderr))
    running = _RUNNING.findall(run.stderr)
    stage, function = running[-1] if running else ("", None)
    function = function and function.strip('"')
    if run.timed_out:
        return Failure(
            Verdict.TIMEOUT, _within("LLVM does not finish", stage), function, None, stage
        )
    if (bad := _BAD_CODE.search(run.stderr)) and (why := _NO_REGISTERS.search(run.stderr)):
        # The allocator goes on after its error, and leaves code that the verifier rejects.
        return Failure(Verdict.INVALID_INPUT, f"{REFUSED}{why[1]}", bad[2])
    if bad:
        return _verifier_failure(bad, run.stderr)
    if located := _LOCATED.search(run.stderr):
        message = f"llc cannot read it: {located[2]}: {located[3].strip()}".rstrip(": ")
        return Failure(Verdict.INVALID_INPUT, message, line=int(located[1]))

    error = _ERROR.search(run.stderr)
    cause = (error[1] or error[2]) if error else _ending(run)
    if function is None and (named := _IN_FUNCTION.search(cause)):
        function = named[1]
    cause = re.sub(r" ?0x[0-9a-f]{8,}:?", "", cause)
    if not stage and run.status > 0 and not _FATAL.search(run.stderr):
        return Failure(Verdict.INVALID_INPUT, f"{REFUSED}{cause}", function)
    is_refusal = bool(error and error[1]) and cause != "out of memory"
    return Failure(Verdict.CRASH, _within(cause, stage), function, None, stage, False, is_refusal)


def _verifier_failure(bad: re.Match[str], stderr: str) -> Failure:
    instruction = _INSTRUCTION.search(bad[3])
    message = f"{bad[1]}: {instruction[1]}" if instruction else bad[1]
    stage = banner[1] if (banner := _BANNER.search(stderr)) else ""
    verdict = Verdict.VERIFIER if stage else Verdict.INVALID_INPUT
    return Failure(verdict, message, bad[2], stage=stage, by_verifier=True)


def _ending(run: Run) -> str:
    if run.status < 0:
        return signal.strsignal(-run.status) or f"signal {-run.status}"
    return run.stderr.strip().partition("\n")[0] or f"exit status {run.status}"


def _within(cause: str, stage: str) -> str:
    return f"{cause} in '{stage}'" if stage else cause
