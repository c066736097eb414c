"""Write truthful live-ins and `killed`, `dead` and `renamable` flags into a finished function."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Final

from fuzz.edit.liveness import Cells, Liveness, cells
from fuzz.generate.exec_masking.machine import ADDRESS, SPARE_PAIRS, VECTOR_PAIRS, Machine, tuple_of
from fuzz.generate.finish import live_ins, set_end
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEAD, IMPLICIT, KILLED, RENAMABLE, Function, LiveIn, Reg

_VGPRS: Final = frozenset(f"$vgpr{number}" for number in range(12))
_PAIRS: Final = (ADDRESS, *VECTOR_PAIRS, *SPARE_PAIRS)


def annotate(machine: Machine, function: Function) -> None:
    liveness, entry = Liveness(function), function.blocks[0]
    if "$scc" in liveness.live_in[entry.number]:
        entry.instrs.insert(0, machine.scalar_compare())
        liveness = Liveness(function)
    # A write under a partial EXEC ends liveness, yet the other lanes must have values.
    liveness.live_in[entry.number] |= _VGPRS
    group = machine.words
    if machine.sometimes("regrouped-live-ins", 0.7) or machine.sometimes("live-results", 0.4):
        group = machine.choices.pick((1, 2, 4, 4))
    renamable = machine.sometimes("renamable", 0.7)
    for block in function.blocks:
        live = frozenset(liveness.live_in[block.number])
        block.live_ins = list(_listed(live, group, machine.words == 2))
        if machine.sometimes("missing-flags", 0.4):
            continue
        for instr, index, ends in liveness.operands(block):
            if instr in machine.unflagged:
                continue
            if ends:
                set_end(instr, index, KILLED | DEAD)
            # llc takes the flag off the sources of vector ALU instructions.
            if renamable and not opcode(instr.opcode).is_valu:
                instr.operands[index] = _renamable(instr.reg(index))


@cache
def _renamable(reg: Reg) -> Reg:
    return reg if reg.flags & IMPLICIT else reg.with_flags(add=RENAMABLE)


@lru_cache(maxsize=4096)
def _listed(live: Cells, group: int, has_vcc_pair: bool) -> tuple[LiveIn, ...]:
    """SGPRs in tuples of up to `group` words. In one of four, a lane mask says which are live."""
    numbers = sorted(int(cell[5:]) for cell in live if cell.startswith("$sgpr"))
    scalars = list(dict.fromkeys(tuple_of("sgpr", n - n % group, group) for n in numbers))
    if group < 4:
        return tuple(live_ins(live, [*scalars, *_PAIRS, *["$vcc"] * (has_vcc_pair and group > 1)]))
    quads = [
        LiveIn(name, sum(3 << 2 * (int(cell[5:]) % 4) for cell in cells(name) & live))
        for name in scalars
    ]
    rest = live.difference(*map(cells, scalars))
    return (*quads, *live_ins(rest, [*_PAIRS, *["$vcc"] * has_vcc_pair]))
