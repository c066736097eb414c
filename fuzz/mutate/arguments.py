"""Give a function one more argument, to which the simulator gives seeded values."""

from __future__ import annotations

from typing import Final

from pylower.isa.registers import Bank, class_bank, class_bits, parts
from pylower.mir.model import DEF, Function, Instr, Reg

_REGISTERS: Final = {"sgpr": 96, "vgpr": 256}
"""How many every CPU has."""


def argument_source(fn: Function, register_class: str) -> Reg | None:
    """A physical register that fits the class and that nothing mentions; None if there is none."""
    words = (class_bits(register_class) or 0) // 32
    if not words or register_class.startswith(("agpr", "areg")):
        return None
    stem = "sgpr" if class_bank(register_class) is Bank.SCALAR else "vgpr"
    named = {reg.name for instr in fn.instrs() for reg in instr.regs() if not reg.is_virtual}
    taken = {part for name in named for part in parts(name)}
    for first in range(0, _REGISTERS[stem] - words, words if words <= 2 else 4):
        names = [f"{stem}{first + word}" for word in range(words)]
        if taken.isdisjoint(f"${name}" for name in names):
            return Reg("$" + "_".join(names))
    return None


def define_at_entry(fn: Function, name: str) -> bool:
    """Copy a new argument into a virtual register, if one fits. Live-ins are left to `repair`."""
    source = argument_source(fn, fn.classes.get(name, ""))
    if source:
        fn.blocks[0].instrs.insert(0, Instr("COPY", [Reg(name, DEF), source]))
    return source is not None
