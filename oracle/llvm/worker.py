"""The process that holds llvmlite's LLVM, and makes it behave as `llc` does on IR.

LLVM's options can be set once in a process, and its errors end the process. So this one only
loads LLVM, and forks for each run. Requests and answers are pickles on standard input and output.
"""

from __future__ import annotations

import math
import os
import pickle
import re
import resource
import select
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Final, NoReturn

import llvmlite.binding as llvm

from oracle.llvm.protocol import (
    MEMORY_BYTES,
    MOST_OUTPUT_BYTES,
    Run,
    decode,
    is_bitcode,
    wall_clock_limit,
)
from pylower.mir.target import DEFAULT_TRIPLE

_TARGET_OPTION: Final = re.compile(r"-(mtriple|mcpu|mattr|O)=?(.*)")
_TARGET_LINE: Final = re.compile(r"^target (?:datalayout|triple) =.*", re.MULTILINE)
_FEATURES: Final = re.compile(r'("target-features"="[^"]+)"')
_TRACE: Final = re.compile(r"^\[.*\] 0x\w+ +(.*)\n", re.MULTILINE)
_EXECUTING: Final = re.compile(r"Executing Pass '(.*)' on (\w+) '(.*)'\.\.\.")


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # We end when our input does.
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    answer: object = ".".join(map(str, llvm.llvm_version_info))
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            answer = _run(*pickle.load(sys.stdin.buffer))


def _run(args: Sequence[str], source: bytes, seconds: float) -> Run:
    run = _run_forked(args, source, seconds)
    if run.status >= 0 or run.overflowed or "Bad machine code" in run.stderr:
        return run
    # llvmlite prints no stack dump, so a second run has to show where LLVM was.
    quiet = [arg for arg in args if not arg.startswith("-print-")]
    traced = _run_forked([*quiet, "-debug-pass=Executions"], source, seconds)
    executed = _EXECUTING.findall("\n".join(_TRACE.findall(traced.stderr)[-1:]))
    dump = "".join(
        f"Running pass '{name}' on function '@{function}'\n"
        for name, unit, function in executed
        if unit == "Function"
    )
    return run._replace(stderr=run.stderr + dump)


def _run_forked(args: Sequence[str], source: bytes, seconds: float) -> Run:
    with TemporaryFile() as out, TemporaryFile() as err:
        ended, alive = os.pipe()
        child = os.fork()
        if child == 0:
            _be_llc(args, source, seconds, out, err)
        os.close(alive)
        ready, _, _ = select.select([ended, sys.stdin], [], [], wall_clock_limit(seconds))
        os.close(ended)
        if ended not in ready:  # It is stuck, or whoever asked has gone.
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return Run(status if ready else -signal.SIGXCPU, decode(out.read()), decode(err.read()))


def _be_llc(
    args: Sequence[str], source: bytes, seconds: float, out: IO[bytes], err: IO[bytes]
) -> NoReturn:
    status = 1
    try:
        os.dup2(out.fileno(), 1)
        os.dup2(err.fileno(), 2)
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_CPU, math.ceil(seconds))
        _limit(resource.RLIMIT_AS, MEMORY_BYTES)
        _limit(resource.RLIMIT_FSIZE, MOST_OUTPUT_BYTES)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it.
        out.write(_compile(args, source).encode())
        out.flush()
        status = 0
    except (RuntimeError, UnicodeError) as error:
        message = str(error).removeprefix("LLVM IR parsing error\n").replace("<string>", "<stdin>")
        os.write(2, f"error: {message}\n".encode())
    finally:
        os._exit(status)


def _limit(kind: int, value: int) -> None:
    with suppress(ValueError, OSError):  # The user's own limit is lower.
        resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def _compile(args: Sequence[str], source: bytes) -> str:
    chosen = {"mtriple": "", "mcpu": "", "mattr": "", "O": "2"}
    for arg in args:
        if option := _TARGET_OPTION.fullmatch(arg):
            chosen[option[1]] = option[2]
        elif arg not in ("-o", "-"):
            llvm.set_option("llc", arg)
    chosen["mattr"] = re.sub(r"(?<![^,])(?=\w)", "+", chosen["mattr"])  # as llc does
    module = llvm.parse_bitcode(source) if is_bitcode(source) else None
    triple = chosen["mtriple"] or (module and module.triple) or DEFAULT_TRIPLE
    machine = llvm.Target.from_triple(triple).create_target_machine(
        cpu=chosen["mcpu"], features=chosen["mattr"], opt=int(chosen["O"]), codemodel="default"
    )
    layout = str(machine.target_data)
    module = module or llvm.parse_assembly(_retargeted(decode(source), layout, chosen["mattr"]))
    module.triple, module.data_layout = triple, layout
    module.verify()
    return str(machine.emit_assembly(module))


def _retargeted(text: str, layout: str, features: str) -> str:
    """llc reads with the target's data layout, and adds `-mattr` to each function's features."""
    if features:
        text = _FEATURES.sub(lambda found: f'{found[1]},{features}"', text)
    return f'target datalayout = "{layout}" {_TARGET_LINE.sub("", text)}'
