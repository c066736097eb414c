"""Line two outputs up side by side, seeing through their different register numbers."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Final, NamedTuple

from fuzz.triage.text import body_of

_NUMBERED: Final = re.compile(r"%\d+\b")
_BLOCK: Final = re.compile(r"bb\.\d+|\(0x[0-9a-f]{8}\)")


class Pair(NamedTuple):
    left: str
    right: str
    differs: bool


def body_lines(document: str) -> list[str]:
    rows = body_of(document).split("\n")[1:]
    return [row[2:] for row in rows if row.startswith(" ") and row.strip()]


def side_by_side(left_document: str, right_document: str) -> list[Pair]:
    left, right = body_lines(left_document), body_lines(right_document)
    matcher = SequenceMatcher(None, [*map(_shape, left)], [*map(_shape, right)], autojunk=False)
    partners: dict[str, str] = {}
    pairs = []
    for change, i, j, k, m in matcher.get_opcodes():
        for a, b in zip_longest(left[i:j], right[k:m], fillvalue=""):
            pairs.append(Pair(a, b, change != "equal" or not _same_registers(a, b, partners)))
    return pairs


def _shape(line: str) -> str:
    return _BLOCK.sub("", _NUMBERED.sub("%", line))


def _same_registers(left: str, right: str, partners: dict[str, str]) -> bool:
    """Two registers are partners from the first line on which they stand in the same place."""
    places = zip(_NUMBERED.findall(left), _NUMBERED.findall(right), strict=True)
    return not [a for a, b in places if partners.setdefault(a, b) != b]
