"""What triage takes from a function's document without parsing it."""

from __future__ import annotations

import re
from typing import Final

_INSTRUCTION: Final = re.compile(
    r"^ *+(?:([^=\n]*+)(?<= )= )?(?:[a-z-]++ )*+([A-Z]\w+)", re.MULTILINE
)


def body_of(document: str) -> str:
    """All that follows `body:`, from the rest of that line on."""
    return document.partition("\nbody:")[2]


def instructions_in(text: str) -> list[tuple[str, str]]:
    """What stands left of each instruction's `=`, if anything, and its opcode."""
    return _INSTRUCTION.findall(text)
