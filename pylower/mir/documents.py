"""Cut a .mir file into its IR section and its function documents, without parsing them.

Everything here is lazy, so a large module goes through memory one function at a time.
"""

from __future__ import annotations

import codecs
import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

from pylower.isa.opcodes import opcode
from pylower.mir.errors import MAX_DOCUMENT_CHARS, MAX_FILE_BYTES, MirError
from pylower.mir.fields import unquote

_CHUNK_BYTES: Final = 1 << 20
_MARKER: Final = re.compile(r"\n(?:---|\.\.\.)(?=\s|\Z)")
_CONTENT: Final = re.compile(r"^[ \t]*([^\s#%])", re.MULTILINE)
_NAME: Final = re.compile(r"""^( *)['"]?name['"]? *:(.*)""", re.MULTILINE)
_IMPLICIT_VCC_LO: Final = re.compile(r"(implicit(?:-def)? (?:[a-z-]+ )*\$vcc)_lo\b")
_OPCODE: Final = re.compile(r"(?<![\w%$.@-])[A-Z]\w*")


class Document(NamedTuple):
    """One YAML document, without its `---` and `...`."""

    text: str
    line: int
    """The line of the file on which `text` starts."""

    @property
    def name(self) -> str:
        """The function's name; empty if it has none."""
        start = _CONTENT.search(self.text)
        indent = len(start[0]) - 1 if start else 0
        names = (found[2] for found in _NAME.finditer(self.text) if len(found[1]) <= indent)
        return unquote(next(names, ""))


class Split(NamedTuple):
    ir: str | None
    """The IR section without its YAML indentation; None if there is none."""
    documents: Iterator[Document]


def split_text(text: str, path: str = "<string>") -> Split:
    """Split MIR that is already in memory."""
    return split_chunks([normalise(text)], path)


def printed_ir(output: str) -> str:
    """The module in MIR that llc wrote. It may be a whole library, and has no limit of its own."""
    return _ir_text(output.partition("--- |")[2].partition("\n...")[0])


def split_chunks(chunks: Iterable[str], path: str) -> Split:
    """Split text that arrives in pieces, each of which starts at the start of a line."""
    documents = _documents(chunks, path)
    first = next(documents, None)
    if first is None:
        return Split(None, documents)
    content = _CONTENT.search(first.text)
    if content and content[1] == "|":
        return Split(_ir_text(first.text[content.end() :]), documents)
    return Split(None, chain([first], documents))


def normalise(text: str) -> str:
    """Drop a byte order mark and turn every line end into a line feed."""
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_chunks(path: str | Path) -> Iterator[str]:
    """A file's text in pieces of whole lines."""
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise _too_large(str(path))
    with open(path, "rb") as stream:
        yield from decode_chunks(stream, str(path))


def decode_chunks(stream: BinaryIO, path: str) -> Iterator[str]:
    """A stream's text in pieces of whole lines. Refuses what is not text, or too large."""
    line, size = 1, 0
    while data := stream.read(_CHUNK_BYTES):
        if not size:
            check_format(data, path)
        data += stream.readline(MAX_DOCUMENT_CHARS)
        size += len(data)
        if size > MAX_FILE_BYTES:
            raise _too_large(path)
        text = normalise(data.decode(errors="replace"))  # A comment may be in any encoding.
        if "\0" in text:
            raise _error_at_byte(path, line, data, data.index(0), "a NUL byte; this is not text")
        yield text
        line += text.count("\n")


def repair_wave32(text: str) -> str:
    """Respell the implicit `$vcc_lo` that llc prints in wave32 as the `$vcc` that it reads."""

    def respell(found: re.Match[str]) -> str:
        line_start = text.rfind("\n", 0, found.start()) + 1
        name = _OPCODE.search(text, line_start, found.start())
        return found[1] if name and _may_need_vcc(name[0]) else found[0]

    return _IMPLICIT_VCC_LO.sub(respell, text) if "$vcc_lo" in text else text


def _may_need_vcc(name: str) -> bool:
    described = opcode(name)
    return not described.is_known or "$vcc" in described.implicit_defs + described.implicit_uses


def frame_ir(ir: str) -> str:
    """IR as the first document of a .mir file."""
    return "--- |\n" + "".join(f"  {line}\n" for line in ir.rstrip("\n").split("\n")) + "...\n"


def _documents(chunks: Iterable[str], path: str) -> Iterator[Document]:
    """The documents that hold more than comments."""
    return (
        document for document in _between_markers(chunks, path) if _CONTENT.search(document.text)
    )


def _between_markers(chunks: Iterable[str], path: str) -> Iterator[Document]:
    held: list[str] = []
    line, size = 1, 0
    for chunk in chunks:
        for index, piece in enumerate(_MARKER.split("\n" + chunk)):
            if index:
                text = "".join(held)
                yield Document(text, line)
                line += text.count("\n")
                held, size = [], 0
            # The split took the line feed before each marker; the first one was our own.
            held.append(piece + "\n" if index else (piece + "\n")[1:])
            size += len(piece)
            if size > MAX_DOCUMENT_CHARS:
                limit = MAX_DOCUMENT_CHARS >> 20
                raise MirError(path, line, 1, f"this document is past the limit of {limit} MiB")
        held[-1] = held[-1][:-1]
    yield Document("".join(held), line)


def _ir_text(scalar: str) -> str:
    """The text of a YAML block scalar, given what follows its `|`."""
    rows = scalar.split("\n")[1:]
    return textwrap.dedent("\n".join(row for row in rows if row[:1] != "#")).strip("\n") + "\n"


def refuse_utf16(start: bytes, path: str) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise MirError(path, 1, 1, "the file is UTF-16; convert it: iconv -f UTF-16 -t UTF-8")


def check_format(start: bytes, path: str) -> None:
    refuse_utf16(start, path)
    if start.startswith(b"BC\xc0\xde"):
        raise MirError(
            path, 1, 1, "this is LLVM bitcode, not MIR; 'pylower check' takes a .bc file"
        )


def _too_large(path: str) -> MirError:
    return MirError(path, 1, 1, f"the file is past the limit of {MAX_FILE_BYTES >> 20} MiB")


def _error_at_byte(path: str, first_line: int, data: bytes, offset: int, cause: str) -> MirError:
    line = first_line + data.count(b"\n", 0, offset)
    return MirError(path, line, offset - data.rfind(b"\n", 0, offset), cause)
