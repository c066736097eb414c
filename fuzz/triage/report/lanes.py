"""Lay out EXEC along a wave's path: a row for each step, a column for each lane."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

from oracle.verdict import Step

_MOST_ROWS: Final = 48
_LABEL_LENGTH: Final = 62


class Row(NamedTuple):
    label: str
    text: str
    """The label in full."""
    mask: str
    active: list[tuple[int, int]]
    """Runs of active lanes, as first lane and length."""
    is_entry: bool
    is_wrong: bool


class Picture(NamedTuple):
    title: str
    wave_size: int
    lane: int | None
    rows: list[Row]
    left_out: int


def draw_lanes(
    title: str,
    steps: Sequence[Step],
    wave_size: int,
    lane: int | None = None,
    wrong_step: int | None = None,
) -> Picture:
    """A long path is cut to the stretch that leads up to the wrong step."""
    start = max(min((wrong_step or 0) + 4, len(steps)) - _MOST_ROWS, 0)
    shown = list(enumerate(steps))[start : start + _MOST_ROWS]
    rows = [_row(step, wave_size, index == wrong_step) for index, step in shown]
    return Picture(title, wave_size, lane, rows, len(steps) - len(rows))


def _row(step: Step, wave_size: int, is_wrong: bool) -> Row:
    text = step.text or f"bb.{step.block}"
    label = re.sub(r", implicit.*|:\w+(?= = )", "", text)
    if len(label) > _LABEL_LENGTH:
        label = label[: _LABEL_LENGTH - 1] + "…"
    bits = f"{step.exec:0{wave_size}b}"[::-1]
    active = [(run.start(), len(run[0])) for run in re.finditer("1+", bits)]
    return Row(label, text, f"{step.exec:0{wave_size // 4}x}", active, not step.text, is_wrong)
