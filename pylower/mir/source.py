"""Where in the source a machine instruction comes from."""

from __future__ import annotations

import re
from typing import Final

from pylower.ir import metadata
from pylower.ir.metadata import SourceLine
from pylower.ir.parser import parse_reference
from pylower.mir.model import Function, Instr

_COMMENT: Final = re.compile(r"(.*?):(\d+)(?::\d+)?(?: @\[.*\])?(?: line no:.*)?")
_NOTE: Final = "debug-location "


def source_line(fn: Function, instr: Instr) -> SourceLine | None:
    """From a log's comment, or from the IR section. In inlined code, it is the callee's line."""
    if instr.location:
        found = _COMMENT.fullmatch(instr.location)
        return SourceLine(found[1], int(found[2])) if found and int(found[2]) else None
    note = next((note for note in instr.notes if note.startswith(_NOTE)), None)
    if note is None or fn.ir is None:
        return None
    try:
        return metadata.source_line(fn.ir, parse_reference(note.removeprefix(_NOTE)))
    except ValueError:  # Broken debug information is no reason to withhold a verdict.
        return None
