"""How much a judgement may cost, in waves and in steps of the simulator."""

from typing import Final, NamedTuple

from oracle.concrete.waves import FIRST_WAVES
from oracle.stages.program import Program

_SHORT_RUN: Final = 2500
_LONG_RUN: Final = 12_000


class Effort(NamedTuple):
    waves: int
    """Those that are always run."""
    affordable: int
    """The steps that further waves may cost."""
    steps: int
    """Those that one wave may take."""
    is_thorough: bool
    """Whether every changed block must run. A campaign asks only that some do."""
    only_masks: bool
    """Whether the passes only move masks. That shows in which lanes have an effect, even if all
    the data is undefined."""
    enough: tuple[int, int] | None = None
    """Fewer steps, which will do if they let any wave end: for the first waves, and for others."""

    def budget(self, program: Program) -> int:
        return self.steps + 2 * program.size

    def short_budget(self, program: Program, *, is_first: bool) -> int:
        return self.enough[not is_first] + 2 * program.size if self.enough else self.budget(program)


def of_passes(*, thorough: bool, only_masks: bool, in_pipeline: bool) -> Effort:
    """A pipeline runs long loops once: the first waves, on the first and last machine stage."""
    if not thorough:
        return Effort(FIRST_WAVES if only_masks else 64, 0, 8000, False, only_masks)
    if not in_pipeline:
        return Effort(64, 1500 if only_masks else 6000, 40_000, True, only_masks)
    if only_masks:
        return Effort(64, 0, 40_000, True, True, (_SHORT_RUN, _SHORT_RUN))
    return Effort(64, 5000, 40_000, True, False, (_LONG_RUN, _SHORT_RUN))


def of_ir(*, thorough: bool) -> Effort:
    effort = of_passes(thorough=thorough, only_masks=False, in_pipeline=False)
    return effort._replace(enough=(_SHORT_RUN, _SHORT_RUN))
