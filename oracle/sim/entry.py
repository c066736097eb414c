"""The state in which a wave starts: its EXEC, `Live` and helper lanes."""

from __future__ import annotations

from dataclasses import dataclass, field

from oracle.sim import cells, packed
from oracle.sim.errors import UnsupportedError
from oracle.sim.machine import Machine
from oracle.sim.packed import ONES, SLOT, WORD
from oracle.sim.program import Program
from oracle.sim.results import Results
from oracle.sim.waves import Waves, waves_for
from pylower.mir.model import Function, Instr


@dataclass(frozen=True)
class Entry:
    """What the input and its outputs all start from."""

    waves: Waves
    exec: int
    count: tuple[str, int, list[int]] | None = None
    """For SI_INIT_EXEC_FROM_INPUT: the register, the shift, and each wave's count of lanes."""
    results: Results = field(default_factory=Results)

    def machine(self, program: Program, running: int) -> Machine:
        m = Machine(self.waves, self.results, running, program.meaning)
        if self.count:
            name, shift, counts = self.count
            cell = cells.physical_words(name)[0]
            kept = cell.scalar(m)[0] & ~((127 << shift & WORD) * ONES)
            cell.put_scalar(m, kept | packed.pack(counts) << shift, 0)
        m.live = _initial_exec(program.init_exec, self.waves, self.count) or self.exec
        m.covered = packed.quads(m.live)
        starts_wide = program.meaning.wide and not program.meaning.literal
        m.put_exec(m.covered if starts_wide else m.live)
        return m


def entry_for(program: Program, round_: int) -> Entry:
    """Inputs that fit the function: a count of lanes that it reads is one that a wave can have."""
    fn = program.fn
    waves = waves_for(fn, round_)
    init, count = program.init_exec, None
    if init and init.opcode.endswith("FROM_INPUT"):
        shift = init.operands[1]
        if type(shift) is not int or not 0 <= shift < 32:
            raise UnsupportedError(f"no handler for {init.opcode} with this shift")
        most = WORD >> shift
        counts = [(mask.bit_count() - 1) % most + 1 for mask in packed.unpack(waves.entry_exec)]
        count = _live_in_behind(fn, init), shift, counts
    if init and not program.meaning.filtered:
        # `Live` is no register, so an output that lowers the pseudo has no way to set it.
        return Entry(waves, _initial_exec(init, waves, count) or waves.entry_exec, count)
    return Entry(waves, waves.entry_exec, count)


def _initial_exec(
    init: Instr | None, waves: Waves, count: tuple[str, int, list[int]] | None
) -> int:
    """What a function's own SI_INIT_EXEC* asks for; 0 if it has none."""
    if init is None:
        return 0
    if init.opcode == "SI_INIT_WHOLE_WAVE":
        return waves.lanes
    if type(value := init.operands[0]) is not int:
        return packed.pack((1 << lanes) - 1 for lanes in count[2]) if count else 0
    if not (mask := (value & SLOT) * ONES & waves.lanes):
        raise UnsupportedError(f"{init.opcode} leaves no lane on")
    return mask


def _live_in_behind(fn: Function, init: Instr) -> str:
    reg, instrs = init.reg(0), fn.blocks[0].instrs
    for instr in reversed(instrs[: instrs.index(init)]):
        if reg.is_virtual and instr.opcode == "COPY" and instr.reg(0).name == reg.name:
            reg = instr.reg(1)
    if reg.is_virtual:
        raise UnsupportedError("SI_INIT_EXEC_FROM_INPUT does not read a copy of a live-in SGPR")
    return reg.name
