"""What an edit is, what "smaller" means, and which instructions hold a region together."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, opcode
from pylower.mir.model import KILLED, RENAMABLE, Function, Instr, Reg

Edit = Callable[[Function], None]
"""Changes a function in place, and does nothing if what it is about is gone.

Edits know an instruction by its `line`, which `tag` makes unique and copies keep, so that edits
drawn up for one function can be applied one after another.
"""


class Size(NamedTuple):
    """Ordered so that every accepted edit makes it less, which is why reduction ends."""

    instructions: int
    blocks: int
    registers: int
    """Operands that name a register: a constant is simpler."""
    decorations: int


def size(fn: Function) -> Size:
    instrs = list(fn.instrs())
    regs = [reg for instr in instrs for reg in instr.regs()]
    decorations = (
        len(fn.fields)
        + sum(bool(reg.flags & KILLED) + bool(reg.flags & RENAMABLE) for reg in regs)
        + sum(len(instr.flags) + len(instr.notes) + len(instr.memory) for instr in instrs)
        + sum(bool(block.name or block.attributes) + bool(block.weights) for block in fn.blocks)
        + sum(instr.is_phi for instr in instrs)
    )
    return Size(len(instrs), len(fn.blocks), len(regs), decorations)


def tag(fn: Function) -> None:
    for line, instr in enumerate(fn.instrs(), 1):
        instr.line = line


def find(fn: Function, line: int) -> Instr | None:
    return next((instr for instr in fn.instrs() if instr.line == line), None)


def remove(fn: Function, lines: Collection[int]) -> None:
    """Delete instructions. A bundle goes with its header."""
    for block in fn.blocks:
        kept = []
        header_gone = False
        for instr in block.instrs:
            gone = instr.line in lines or (instr.bundled and header_gone)
            if not instr.bundled:
                header_gone = gone
            if not gone:
                kept.append(instr)
        block.instrs = kept


def virtual(regs: list[Reg]) -> list[str]:
    return [reg.name for reg in regs if reg.is_virtual]


def is_structural(instr: Instr) -> bool:
    """Whether it opens or closes a region of code that is still on virtual registers.

    Such instructions go only with their whole region: the passes assume that regions nest.
    """
    if instr.opcode in CONTROL_FLOW_PSEUDOS:
        return True
    return instr.defines_exec and opcode(instr.opcode).is_scalar and bool(virtual(instr.regs()))


def is_removable(instr: Instr) -> bool:
    return not is_structural(instr) and not opcode(instr.opcode).is_return


def saved_masks(fn: Function) -> set[str]:
    """The registers that carry EXEC from where a region opens to where it closes."""
    masks: set[str] = set()
    for instr in filter(is_structural, fn.instrs()):
        conditional = instr.opcode in ("SI_IF", "SI_IF_BREAK")
        masks.update(virtual(instr.defs() + instr.uses()[conditional:]))
    exec_copies = {
        name
        for instr in fn.instrs()
        if instr.opcode == "COPY" and instr.uses()[0].is_exec
        for name in virtual(instr.defs())
    }
    count = 0
    while count != len(masks):
        count = len(masks)
        for instr in fn.instrs():
            if not masks.isdisjoint(virtual(instr.defs())):
                sources = set(virtual(instr.uses()))
                masks |= sources if instr.opcode in ("COPY", "PHI") else sources & exec_copies
    return masks
