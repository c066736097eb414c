"""Write a file whole or not at all: a kill or a full disk leaves the old one or the new."""

from __future__ import annotations

import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path | str) -> Iterator[TextIO]:
    """A stream whose text replaces the file's once the block ends without an exception.

    A link is followed, and the file keeps its mode. A device or a pipe is written directly.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    target = Path(path).resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    new = target.with_name(f".pylower-{secrets.token_hex(8)}")
    try:
        with new.open("x", encoding="utf-8", newline="") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, new)
        new.replace(target)
    except OSError as error:
        if error.filename in (None, str(new)):
            error.filename = str(path)
        raise
    finally:
        new.unlink(missing_ok=True)


def write_file(path: Path | str, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text)


def write_json(path: Path, content: object) -> None:
    write_file(path, json.dumps(content, indent=1) + "\n")
