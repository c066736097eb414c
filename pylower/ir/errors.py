"""The errors for IR that cannot be read, or that lacks what is asked of it."""

from __future__ import annotations


class ParseError(ValueError):
    """A fault at a place in a file. Lines and columns count from 1."""

    def __init__(self, path: str, line: int, column: int, cause: str) -> None:
        super().__init__(path, line, column, cause)
        self.path = path
        self.line = line
        self.column = column
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.cause}"


class IrError(ParseError):
    """The text is not IR that pylower can read."""


class UnresolvedError(ValueError):
    """The answer needs a struct's fields or a metadata node, and the module does not have it."""
