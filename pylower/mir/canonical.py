"""Decide whether two functions print alike, from their text alone.

The text must be as llc or `pylower.mir.printer` prints it. Instructions, register classes, block
order, successors and live-ins count. Numbering, kill and dead flags, edge probabilities, and the
order of successors, live-ins and a PHI's inputs do not.
"""

from __future__ import annotations

import re
from typing import Final

from pylower.mir.documents import repair_wave32

_BODY: Final = re.compile(r"\nbody: *\|.*")
_BODY_END: Final = re.compile(r"\n[^ \n]")
_LABEL: Final = re.compile(r"(\n *bb\.(\d+)).*")
_BLOCK: Final = re.compile(r"bb\.(?<![\w.-]bb\.)(\d+)")
_PROBABILITY: Final = re.compile(r"\(0x[0-9a-f]{8}\)")
_COMMENT: Final = re.compile(r" /\* [^*]* \*/")
_VIRTUAL: Final = re.compile(
    r"(%(?:\d+|(?!(?:bb|ir|ir-block|stack|fixed-stack|const|jump-table|subreg)\.)[\w$-]+))"
)
_NUMBERED: Final = {
    prefix: re.compile(rf"({re.escape(prefix)}\d+)") for prefix in ("!", "%stack.", "%fixed-stack.")
}
"""What llc renumbers besides registers and blocks: metadata and frame objects."""


def prints_alike(document_a: str, document_b: str) -> bool:
    return canonical_body(document_a) == canonical_body(document_b)


def canonical_body(document: str, keep_flags: bool = False) -> str:
    """A function's body in a form that is equal for functions that print alike.

    `document` is a function's document, or only its body. `keep_flags` makes kill and dead flags
    count too.
    """
    text = repair_wave32(_PROBABILITY.sub("", _body(document)))
    if not keep_flags:
        text = text.replace(" killed ", " ").replace(" dead ", " ")
    if "/*" in text:
        text = _COMMENT.sub("", text)
    rows = map(str.strip, _number_blocks(text).split("\n"))
    text = _number_in_order("\n".join([_sorted(row) for row in rows if row]), _VIRTUAL, "%")
    for prefix, pattern in _NUMBERED.items():
        if prefix in text:
            text = _number_in_order(text, pattern, prefix)
    return text + "\n"


def _body(document: str) -> str:
    start = _BODY.search(document)
    text = document[start.end() :] if start else "\n" + document
    end = _BODY_END.search(text)
    return text[: end.start()] if end else text


def _number_blocks(text: str) -> str:
    """Labels become `bb.0:`, `bb.1:` and so on, without names and attributes."""
    numbers = {old: f"bb.{new}" for new, (_, old) in enumerate(_LABEL.findall(text))}
    pieces = _BLOCK.split(_LABEL.sub(r"\1:", text))
    pieces[1::2] = [numbers.get(old, "bb.?") for old in pieces[1::2]]
    return "".join(pieces)


def _number_in_order(text: str, pattern: re.Pattern[str], prefix: str) -> str:
    """Respell what `pattern` captures as `prefix` and a number, by first appearance."""
    pieces = pattern.split(text)
    names = pieces[1::2]
    numbers = {name: f"{prefix}{number}" for number, name in enumerate(dict.fromkeys(names))}
    pieces[1::2] = map(numbers.__getitem__, names)
    return "".join(pieces)


def _sorted(row: str) -> str:
    """The line with its unordered list, if it has one, in order."""
    if row[0] in "sl" and row.startswith(("successors: ", "liveins: ")):
        key, _, items = row.partition(" ")
        return f"{key} {', '.join(sorted(items.split(', ')))}"
    if " PHI " not in row:
        return row
    head, _, tail = row.partition(" PHI ")
    operands = tail.split(", ")
    pairs = sorted(zip(operands[1::2], operands[::2], strict=False), key=lambda pair: pair[0])
    odd = operands[len(pairs) * 2 :]
    return f"{head} PHI " + ", ".join([*(f"{value}, {block}" for block, value in pairs), *odd])
