"""What a pass changed, from the two dumps."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import Final

from fuzz.compare.final import FinalCode

_BRIEF_LINES: Final = 16
_CONTEXT: Final = 2
_ASIDE: Final = re.compile(r" :: .*|, debug-location .*|, !\w[\w.]* !\d+|\s*;.*|^# .*")
_INCIDENTAL: Final = re.compile(
    r"\b(?:killed|renamable|dead) |(?<=\w):\w+|\(0x[0-9a-f]{8}\)|\(tied-def \d+\)"
)


def guilty_diff(final: FinalCode, brief: bool = False) -> str:
    """Empty where the guilty pass has no output, or turns IR into machine code.

    A `brief` one is the part around the instruction at which the two runs part.
    """
    before, after = final.before, final.after
    if before is None or after is None or before.is_machine != after.is_machine:
        return ""
    rows = _diff(_lines(before.text), _lines(after.text))
    if not brief or len(rows) <= _BRIEF_LINES:
        return "\n".join(rows)
    example = final.judgement.counterexample
    culprit = _plain(_ASIDE.sub("", example.culprit.text)) if example and example.culprit else ""
    places = (n for n, row in enumerate(rows) if row[0] != "-" and _plain(row[1:]) == culprit)
    start = min(max(next(places, 0) - _BRIEF_LINES // 2, 0), len(rows) - _BRIEF_LINES)
    more = f"({len(rows) - _BRIEF_LINES} more lines; -v shows all)"
    return "\n".join([*rows[start : start + _BRIEF_LINES], more])


def _lines(dump: str) -> list[str]:
    return [line for row in dump.split("\n") if (line := _ASIDE.sub("", row))]


def _plain(line: str) -> str:
    return _INCIDENTAL.sub("", line).strip()


def _diff(old: list[str], new: list[str]) -> list[str]:
    """Lines that differ only in flags count as equal, unless nothing else differs."""
    rows: list[str] = []
    for sides in (([*map(_plain, old)], [*map(_plain, new)]), (old, new)):
        for hunk in () if rows else SequenceMatcher(None, *sides).get_grouped_opcodes(_CONTEXT):
            rows += ["..."] * bool(rows)
            for change, i, j, k, m in hunk:
                rows += [f"-{line}" for line in old[i:j] if change != "equal"]
                rows += [f"{' ' if change == 'equal' else '+'}{line}" for line in new[k:m]]
    return rows
