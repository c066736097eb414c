"""The little that the back ends need to know about the text of a MIR file."""

from __future__ import annotations

import json
import re
from typing import Final

_NAME: Final = re.compile(r"^name: *(.*)$", re.MULTILINE)
_PLAIN: Final = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)
_FIXED_VCC_USER: Final = re.compile(r"\b(?:V_|S_CBRANCH_VCC|SI_KILL_|SI_DEMOTE_).*")
_IMPLICIT_VCC_LO: Final = re.compile(r"(implicit(?:-def)?(?: [a-z]+)* \$vcc)_lo\b")


def split_output(text: str) -> tuple[str, list[str]]:
    """The IR section, without its indentation, and the function documents that llc printed."""
    ir = ""
    documents = [part + "\n...\n" for part in text.split("\n...\n")[:-1]]
    if documents and documents[0].startswith("--- |"):
        ir = documents.pop(0)[len("--- |\n") : -len("...\n")]
    return ("\n" + ir).replace("\n  ", "\n")[1:], documents


def ir_section(ir: str) -> str:
    # The comment fixes the block's indentation, whatever that of the IR's first line is.
    return "--- |\n  ;\n  " + ir.replace("\n", "\n  ") + "\n...\n"


def name_of(document: str) -> str:
    found = _NAME.search(document)
    spelling = found[1] if found else ""
    if spelling.startswith("'"):
        return spelling[1:-1].replace("''", "'")
    if spelling.startswith('"'):
        return str(json.loads(re.sub(r"\\x(..)", r"\\u00\1", spelling)))
    return spelling


def renamed(document: str, name: str) -> str:
    spelling = name if is_plain(name) else json.dumps(name, ensure_ascii=False)
    return _NAME.sub(lambda _: f"name: {spelling}", document, count=1)


def is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None


def readable_by_llc(document: str) -> str:
    """In wave32 llc prints an opcode's own VCC operand as `$vcc_lo`, but reads only `$vcc`."""
    if "$vcc_lo" not in document:
        return document
    return _FIXED_VCC_USER.sub(lambda found: _IMPLICIT_VCC_LO.sub(r"\1", found[0]), document)
