"""What si-wqm assumes about kills and the initial EXEC."""

from __future__ import annotations

from typing import Final

from oracle.stages.preconditions.scan import Scan
from pylower.isa.opcodes import INIT_EXECS, KILLS

_KILLS: Final = sorted(KILLS)
_GRAPHICS: Final = frozenset(f"amdgpu_{stage}" for stage in ("ps", "gs", "vs", "es", "ls", "hs"))


def kills_are_in_shaders(scan: Scan) -> str | None:
    """The other graphics stages may kill too, but only a pixel shader has helper lanes."""
    convention = scan.fn.calling_convention
    misplaced = None if convention == "amdgpu_ps" else scan.first("SI_DEMOTE_I1")
    if convention not in _GRAPHICS:
        misplaced = misplaced or scan.first(*_KILLS)
    if misplaced:
        return f"{misplaced} belongs in a function that the IR section defines as amdgpu_ps"
    return None


def kills_have_one_successor(scan: Scan) -> str | None:
    for kill in scan.of(*_KILLS):
        if len(kill.block.successors) != 1:
            return f"{kill} must end a block that has exactly one successor"
    return None


def exec_is_initialised_once(scan: Scan) -> str | None:
    sites = scan.of(*sorted(INIT_EXECS))
    if len(sites) > 1:
        return f"{sites[1]} sets the initial EXEC a second time"
    if sites and sites[0].block is not scan.fn.blocks[0]:
        return f"{sites[0]} is not in the entry block"
    return None


def lane_count_is_an_argument(scan: Scan) -> str | None:
    for site in scan.of("SI_INIT_EXEC_FROM_INPUT"):
        for reg in site.instr.uses()[:1]:
            # The coalescer may reuse the register later on, as for a loop's counter.
            writers = [
                writer
                for writer in scan.writers.get(reg.name, ())
                if writer.block is site.block and writer.position < site.position
            ]
            if reg.is_virtual and not (
                len(writers) == 1
                and writers[0].instr.opcode == "COPY"
                and not any(source.is_virtual for source in writers[0].instr.uses())
            ):
                return f"{site} needs a register that is one COPY of a live-in SGPR"
    return None


RULES: Final = (
    kills_are_in_shaders,
    kills_have_one_successor,
    exec_is_initialised_once,
    lane_count_is_an_argument,
)
