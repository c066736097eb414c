"""The error for unreadable MIR, and the limits past which input is refused."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from pylower.ir.errors import IrError, ParseError

MAX_FILE_BYTES: Final = 512 * 2**20
MAX_LOG_CHARS: Final = 2**30
"""After decompression."""
MAX_DOCUMENT_CHARS: Final = 64 * 2**20
"""One function, or the IR section."""
MAX_LINE_CHARS: Final = 1_000_000
"""One line of a function's body, not counting a register mask, which llc spells out in full."""
MAX_NESTING: Final = 64
"""Brackets inside brackets, in one instruction or key. Control flow may nest to any depth."""


class MirError(ParseError):
    """The text is not MIR."""


class LineError(ValueError):
    """A fault at `offset` in one line. The reader that knows the line makes it a `MirError`."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(offset, cause)
        self.offset = offset
        self.cause = cause


@contextmanager
def ir_errors() -> Iterator[None]:
    """A fault in the IR of a .mir file or a log is a fault of that file."""
    try:
        yield
    except IrError as error:
        raise MirError(error.path, error.line, error.column, f"IR: {error.cause}") from None


def excerpt(text: str) -> str:
    """A short, printable quotation for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")
