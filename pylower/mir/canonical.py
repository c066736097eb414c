"""Decide whether two functions print alike, from their text alone.

The text must be as llc or `pylower.mir.printer` prints it, with the body last. Instructions,
register classes, block order, successors and live-ins count. Numbering, kill and dead flags, edge
probabilities, and the order of successors, live-ins and a PHI's inputs do not.
"""

from __future__ import annotations

import re
from operator import itemgetter
from typing import Final

from pylower.mir.documents import repair_wave32

_BODY: Final = re.compile(r"\nbody: *\|.*")
_LABEL: Final = re.compile(r"\n *bb\.(\d+).*")
_BLOCK: Final = re.compile(r"%bb\.(\d+)")
_LIST: Final = re.compile(r": (?:(?<=successors: )|(?<=liveins: ))(.*)")
_PHI: Final = re.compile(r" PHI ((?:[^,\n]+, %bb\.\d+(?:, (?=[^,\n]+, %bb))?)+)")
_PHI_INPUT: Final = re.compile(r"([^, ][^,]*), (%bb\.\d+)")
_PROBABILITY: Final = re.compile(r"\(0x[0-9a-f]{8}\)")
_COMMENT: Final = re.compile(r" /\* [^*]* \*/")
_VIRTUAL: Final = re.compile(
    r"(%(?:\d+|(?!(?:bb|ir|ir-block|stack|fixed-stack|const|jump-table|subreg)\.)[\w$-]+))"
)
_NUMBERED: Final = {
    prefix: re.compile(rf"({re.escape(prefix)}\d+)") for prefix in ("!", "%stack.", "%fixed-stack.")
}
"""What llc renumbers besides registers and blocks: metadata and frame objects."""


def prints_alike(document_a: str, document_b: str, keep_flags: bool = False) -> bool:
    """`keep_flags` makes kill and dead flags count too."""
    a, b = _body(document_a), _body(document_b)
    for simplify in (repair_wave32,) if keep_flags else (repair_wave32, _without_flags):
        if a == b:
            return True
        a, b = simplify(a), simplify(b)
    if a == b:
        return True
    if a.count(" = ") != b.count(" = ") and "/*" not in a and "/*" not in b:
        return False
    return _canonical(a) == _canonical(b)


def canonical_body(document: str, keep_flags: bool = False) -> str:
    """A function's body in a form that is equal for functions that print alike.

    `document` is a function's document, or only its body. `keep_flags` makes kill and dead flags
    count too.
    """
    text = _body(document)
    return _canonical(text if keep_flags else _without_flags(text))


def _without_flags(text: str) -> str:
    return text.replace(" killed ", " ").replace(" dead ", " ")


def _canonical(body: str) -> str:
    text = repair_wave32(_PROBABILITY.sub("", body))
    if "/*" in text:
        text = _COMMENT.sub("", text)
    text = _LIST.sub(_sorted_list, _number_blocks(text))
    if " PHI " in text:
        text = _PHI.sub(_sorted_phi, text)
    text = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    text = _number_in_order(text, _VIRTUAL, "%")
    for prefix, pattern in _NUMBERED.items():
        if prefix in text:
            text = _number_in_order(text, pattern, prefix)
    return text + "\n"


def _body(document: str) -> str:
    start = _BODY.search(document, max(document.find("\nbody:"), 0))
    text = document[start.end() :] if start else "\n" + document
    return text.partition("\n...")[0]


def _number_blocks(text: str) -> str:
    """Labels become `bb.0:`, `bb.1:` and so on, without names and attributes."""
    pieces = _LABEL.split(text)
    numbers = {old: new for new, old in enumerate(pieces[1::2])}
    pieces[1::2] = [f"\nbb.{numbers[old]}:" for old in pieces[1::2]]
    pieces = _BLOCK.split("".join(pieces))
    pieces[1::2] = [f"%bb.{numbers.get(old)}" for old in pieces[1::2]]
    return "".join(pieces)


def _number_in_order(text: str, pattern: re.Pattern[str], prefix: str) -> str:
    """Respell what `pattern` captures as `prefix` and a number, by first appearance."""
    pieces = pattern.split(text)
    names = pieces[1::2]
    numbers = {name: f"{prefix}{number}" for number, name in enumerate(dict.fromkeys(names))}
    pieces[1::2] = map(numbers.__getitem__, names)
    return "".join(pieces)


def _sorted_list(found: re.Match[str]) -> str:
    return ": " + ", ".join(sorted(found[1].split(", ")))


def _sorted_phi(found: re.Match[str]) -> str:
    """The inputs in the order of their blocks."""
    pairs = sorted(_PHI_INPUT.findall(found[1]), key=itemgetter(1))
    return " PHI " + ", ".join(map(", ".join, pairs))
