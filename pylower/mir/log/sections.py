"""Cut a log into its banners and the text under each, in one pass over the file."""

from __future__ import annotations

import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final, NamedTuple

from pylower.mir import errors
from pylower.mir.documents import check_format
from pylower.mir.errors import MirError

_CHUNK_CHARS: Final = 1 << 20
_COMPRESSED: Final[list[tuple[bytes, Any]]] = [(b"\xfd7zXZ\0", lzma.open), (b"\x1f\x8b", gzip.open)]
_TIMESTAMP: Final = re.compile(r"\n\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? ?")
"""What GitHub Actions and Jenkins put at the start of each line."""
_BANNER: Final = re.compile(
    r"\*\*\* IR Dump (At Start|(?:Before|After) [^\n]{1,4000}?) \*\*\*"
    r"(?: \((?:function: ([^\n]*)|(loop: [^\n]*))\))?"
)
"""A banner need not end its line: after a pass on the call graph, the IR follows at once."""
_LEGACY: Final = re.compile(r"(.*?) \(([\w.-]+)\)(?: on (.*))?")
_NEW: Final = re.compile(r"(?:\d+-)?(.*?) on (.*)")
_ENDINGS: Final = (" omitted because no change", " filtered out", " (invalidated)")


class Section(NamedTuple):
    when: str
    """`Before` or `After`; empty for the input."""
    title: str
    """What LLVM calls the pass. The new pass manager gives the name of its class."""
    name: str
    """The name in brackets, which only the legacy pass manager gives."""
    unit: str | None
    """What the pass ran on, such as a function's name or `[module]`; None if it is not said."""
    is_unchanged: bool
    line: int
    text: str
    """From the end of the banner to the next, with whatever else was printed there."""


def is_log(path: str | Path) -> bool:
    """Whether a file starts like a log, and not like MIR or IR, whose comments may quote one."""
    try:
        head = next(read_chunks(path), "")
    except MirError:
        return False
    is_mir = Path(path).suffix == ".mir"
    return not is_mir and bool(re.search(r"^(?:[#;] )?\*\*\* IR Dump ", head, re.MULTILINE))


def read_chunks(path: str | Path) -> Iterator[str]:
    """The text of a file, which may be compressed, in pieces of whole lines without timestamps."""
    if Path(path).stat().st_size > errors.MAX_LOG_CHARS:
        raise _too_large(str(path))
    with open(path, "rb") as file:
        start = file.peek()
        check_format(start, str(path))
        decompress = next((way for magic, way in _COMPRESSED if start.startswith(magic)), None)
        try:
            with io.TextIOWrapper(
                decompress(file) if decompress else file, "utf-8-sig", "replace"
            ) as text:
                while chunk := text.read(_CHUNK_CHARS):
                    lines = chunk + text.readline(errors.MAX_DOCUMENT_CHARS)
                    yield _TIMESTAMP.sub("\n", "\n" + lines)[1:]
        except (lzma.LZMAError, zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise MirError(str(path), 1, 1, f"the file cannot be decompressed: {error}") from None


def sections(chunks: Iterable[str], path: str) -> Iterator[Section]:
    banner: re.Match[str] | None = None
    held: list[str] = []
    line, size = 1, 0
    for chunk in chunks:
        size += len(chunk)
        if size > errors.MAX_LOG_CHARS:
            raise _too_large(path)
        position = 0
        for following in _BANNER.finditer(chunk):
            text = "".join([*held, chunk[position : following.start()]])
            if banner:
                yield _section(banner, line, text)
            banner, held, position = following, [], following.end()
            line += text.count("\n")
        held.append(chunk[position:])
    if banner:
        yield _section(banner, line, "".join(held))


def _section(banner: re.Match[str], line: int, text: str) -> Section:
    if banner[1] == "At Start":
        return Section("", "", "", None, False, line, text)
    when, _, words = banner[1].partition(" ")
    ending = next(filter(words.endswith, _ENDINGS), "")
    title = words.removesuffix(ending)
    name, unit = "", banner[2] or banner[3]
    if legacy := _LEGACY.fullmatch(title):
        title, name, unit = legacy[1], legacy[2], unit or legacy[3]
    elif new := _NEW.fullmatch(title):
        title, unit = new[1], new[2]
    return Section(when, title, name, unit, ending == _ENDINGS[0], line, text)


def _too_large(path: str) -> MirError:
    cause = (
        f"the log is past the limit of {errors.MAX_LOG_CHARS >> 20} MiB; "
        "make it with -print-changed, or with -filter-print-funcs=NAME"
    )
    return MirError(path, 1, 1, cause)
