"""Where each virtual register is defined and used, and which block holds each instruction."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from pylower.analysis.places import index_near
from pylower.isa.opcodes import opcode
from pylower.mir.model import KILLED, Block, Function, Instr, Operand, Reg


class DefUse:
    """An index of a function. It stays true while instructions are edited through its methods.

    Changing a flag needs no method. An instruction that names a register twice is listed once.
    """

    def __init__(self, fn: Function) -> None:
        self.block_of: dict[Instr, Block] = {}
        self._defs: defaultdict[str, dict[Instr, None]] = defaultdict(dict)
        self._uses: defaultdict[str, dict[Instr, None]] = defaultdict(dict)
        self._last_found: defaultdict[Block, int] = defaultdict(int)
        for block in fn.blocks:
            self.note(block, block.instrs)

    def defs(self, name: str) -> Collection[Instr]:
        return self._defs.get(name, ())

    def unique_def(self, name: str) -> Instr | None:
        """The one instruction that defines a virtual register; None if there is not just one."""
        found = self._defs.get(name, ())
        return next(iter(found)) if len(found) == 1 else None

    def uses(self, name: str) -> Collection[Instr]:
        """The instructions that use a virtual register, debug instructions included."""
        return self._uses.get(name, ())

    def real_uses(self, name: str) -> list[Instr]:
        return [instr for instr in self.uses(name) if not opcode(instr.opcode).is_debug]

    def position(self, instr: Instr) -> int:
        """An instruction's index in its block. It is cheap near the last one asked for there."""
        block = self.block_of[instr]
        found = self._last_found[block] = index_near(block.instrs, instr, self._last_found[block])
        return found

    def note(self, block: Block, instrs: Iterable[Instr]) -> None:
        """Record instructions that the caller has put in, or moved to, `block`."""
        block_of, defs, uses = self.block_of, self._defs, self._uses
        for instr in instrs:
            block_of[instr] = block
            for op in instr.operands:
                if type(op) is Reg and op.is_virtual:
                    (defs if op.is_def else uses)[op.name][instr] = None

    def forget(self, instr: Instr) -> Block:
        """Drop an instruction that the caller takes out of its block, and return that block."""
        for op in instr.operands:
            if type(op) is Reg and op.is_virtual:
                (self._defs if op.is_def else self._uses)[op.name].pop(instr, None)
        return self.block_of.pop(instr)

    def insert(self, block: Block, position: int, *instrs: Instr) -> None:
        block.instrs[position:position] = instrs
        self.note(block, instrs)

    def erase(self, instr: Instr) -> None:
        self.replace(instr)

    def replace(self, instr: Instr, *instrs: Instr) -> None:
        position = self.position(instr)
        block = self.forget(instr)
        block.instrs[position : position + 1] = instrs
        self.note(block, instrs)

    def set_operands(self, instr: Instr, operands: list[Operand]) -> None:
        block = self.forget(instr)
        instr.operands = operands
        self.note(block, (instr,))

    def rename(self, old: str, new: str) -> None:
        """Replace one virtual register by another, in definitions and uses."""
        for table in (self._defs, self._uses):
            for instr in table.pop(old, ()):
                table[new][instr] = None
                instr.operands = [
                    op.replace(name=new) if type(op) is Reg and op.name == old else op
                    for op in instr.operands
                ]


def clear_kill(instr: Instr, name: str) -> None:
    """Take `killed` off an instruction's uses of a register."""
    for position, op in enumerate(instr.operands):
        if type(op) is Reg and op.flags & KILLED and op.name == name:
            instr.operands[position] = op.with_flags(remove=KILLED)
