"""The generator of each pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from fuzz.generate.settings import Generator

GENERATORS: Final[dict[str, Generator]] = {}
"""By pass name; a chain of passes is named as on the command line, `a,b`."""


class NoGeneratorError(ValueError):
    """Nothing generates input for this pass or chain."""


def generator_for(passes: Sequence[str]) -> Generator:
    name = ",".join(passes)
    if name not in GENERATORS:
        raise NoGeneratorError(
            f"no generator makes input for '{name}'; give --pass one of: {'; '.join(GENERATORS)}"
        )
    return GENERATORS[name]
