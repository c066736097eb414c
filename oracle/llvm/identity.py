"""Know a build of LLVM by its content."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

DIGITS: Final = 12

_SECONDS: Final = 30
_LIBRARY: Final = re.compile(r"calling init: (.*/[^/\n]*LLVM[^/\n]*)$", re.MULTILINE)
_PROGRAM: Final = re.compile(r"initialize program: (.*llc[^/\n]*)$", re.MULTILINE)


def files_of(program: str) -> list[str]:
    """A program, the llc that it runs if it is a script, and the LLVM libraries that they load.

    glibc's loader is asked what it really loads. Under another, there is only the program.
    """
    with TemporaryDirectory() as folder:
        tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{folder}/trace"}
        command, environment = [program, "--version"], os.environ | tracing
        subprocess.run(command, input=b"", capture_output=True, env=environment, timeout=_SECONDS)
        trace = "".join(os.fsdecode(path.read_bytes()) for path in Path(folder).iterdir())
    found = [*_LIBRARY.findall(trace), *map(shutil.which, _PROGRAM.findall(trace))]
    return [program, *filter(os.path.isfile, filter(None, found))]


def digest_of(files: Iterable[str]) -> str:
    """Of the files as they are now, wherever they lie."""
    digests = set()
    for file in files:
        status = os.stat(file)
        digests.add(_digest(os.path.realpath(file), status.st_size, status.st_ctime_ns))
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:DIGITS]


@cache
def _digest(path: str, *_state: int) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
