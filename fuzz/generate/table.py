"""The generator of each pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from fuzz.generate import exec_masking, i1_copies, lower_control_flow, wqm
from fuzz.generate.settings import Generator

GENERATORS: Final[dict[str, Generator]] = {
    "si-i1-copies": i1_copies.GENERATOR,
    "si-lower-control-flow": lower_control_flow.GENERATOR,
    "si-wqm": wqm.GENERATOR,
    "si-optimize-exec-masking": exec_masking.GENERATOR,
    "si-lower-control-flow,si-wqm": wqm.CHAIN_GENERATOR,
}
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
