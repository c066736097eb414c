"""The function being lowered, and the questions about its registers that every step asks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Final

from pylower.analysis.cfg import first_non_phi, first_terminator
from pylower.analysis.defuse import DefUse
from pylower.analysis.liveness import reads, writes
from pylower.analysis.ssa import SsaUpdater, phi_inputs
from pylower.isa.registers import (
    Bank,
    class_bank,
    class_bits,
    parts,
    physical_bank,
    subregister_parts,
)
from pylower.mir.model import DEF, UNDEF, Block, Function, Instr, Reg
from pylower.passes.i1_copies.flow import Flow, Loop
from pylower.passes.scalar import mask_class, new_mask

BOOLEAN: Final = "vreg_1"


class Booleans:
    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.index = DefUse(fn)
        self.writes = {
            instr
            for name, register_class in fn.classes.items()
            if register_class == BOOLEAN
            for instr in self.index.defs(name)
        }
        """The instructions that define a `vreg_1`, even if it takes a lowered PHI's name."""
        self.keepers: set[Instr] = set()
        """The copies that carry a value out of a loop where LLVM has none, or passes them over."""
        self.prolonged: set[str] = set()
        """The registers that have got new uses."""
        self.retired: list[str] = []
        """The registers that may have lost their last operand."""
        self._under_scc: dict[Block, set[Instr]] = {}
        self._restores: dict[Block, list[Instr]] = {}

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.fn)

    def is_boolean(self, name: str) -> bool:
        return self.fn.classes.get(name) == BOOLEAN

    def bank(self, reg: Reg) -> Bank:
        if reg.is_virtual:
            return class_bank(self.fn.classes.get(reg.name, ""))
        return physical_bank(reg.name)

    def is_mask(self, reg: Reg) -> bool:
        """Whether an operand is scalar and has one bit for each lane."""
        wave_size = self.fn.target.wave_size
        if reg.sub:
            bits = 32 * len(subregister_parts(reg.sub))
        elif reg.is_virtual:
            bits = class_bits(self.fn.classes.get(reg.name, "")) or wave_size
        else:
            bits = 0 if reg.name == "$scc" else 32 * len(parts(reg.name))
        return bits == wave_size and self.bank(reg) is Bank.SCALAR

    def retype(self, name: str) -> None:
        self.fn.classes[name] = mask_class(self.fn)

    def drop_retired(self) -> None:
        """This spares readers a search for their uses. But a `registers` list shows them all."""
        for name in () if "registers" in self.fn.fields else self.retired:
            if not (self.index.defs(name) or self.index.uses(name)):
                self.fn.drop_register(name)

    def new_variable(self) -> SsaUpdater:
        """A lane mask that has several definitions. A PHI of `vreg_1` cannot stand for it."""
        return SsaUpdater(
            self.flow.regions,
            self.index,
            mask_class(self.fn),
            lambda phi: not self.is_boolean(phi.reg(0).name),
        )

    def leave_undefined(self, variable: SsaUpdater, blocks: list[Block]) -> None:
        """Say that the variable holds nothing yet at the end of each of these blocks."""
        for block in blocks:
            name = new_mask(self.fn)
            undefined = Instr("IMPLICIT_DEF", [Reg(name, DEF)])
            self.index.insert(block, first_terminator(block), undefined)
            variable.define(block, name)

    def use_blocks(self, name: str) -> list[Block]:
        return [self.index.block_of[user] for user in self.index.uses(name)]

    def reads_of(self, name: str) -> Iterator[tuple[Instr, int, Block]]:
        """Each instruction and operand that reads a register, and the block where lanes read it.

        They read a PHI's input in the block that it comes from.
        """
        for user in self.index.real_uses(name):
            if user.opcode == "PHI":
                for pair, (reg, number) in enumerate(phi_inputs(user)):
                    if reg.name == name and not reg.flags & UNDEF:
                        yield user, 1 + 2 * pair, self.flow.cfg.by_number[number]
                continue
            for position, op in enumerate(user.operands):
                if type(op) is Reg and op.name == name and not op.flags & (DEF | UNDEF):
                    yield user, position, self.index.block_of[user]

    def loop_left_by(self, name: str, block: Block) -> Loop | None:
        """The outermost divergent loop around `block` outside which the register is read."""
        return self.flow.outermost_left(block, (place for _, _, place in self.reads_of(name)))

    def after_restores(self, block: Block) -> int:
        """The first position in a block at which all of its lanes are on."""
        if block not in self._restores:
            self._restores[block] = [i for i in block.instrs if i.opcode == "SI_END_CF"]
        restores, start = self._restores[block], first_non_phi(block)
        return block.instrs.index(restores[-1], start) + 1 if restores else start

    def is_scc_live_before(self, instr: Instr) -> bool:
        """`instr` must be as old as the first question about its block."""
        block = self.index.block_of[instr]
        if block not in self._under_scc:
            self._under_scc[block] = under = set()
            successors = self.flow.cfg.successors[block]
            live = any(reg.name == "$scc" for after in successors for reg in after.live_ins)
            for other in reversed(block.instrs):
                live = reads(other, "$scc") or (live and not writes(other, "$scc"))
                if live:
                    under.add(other)
        return instr in self._under_scc[block]
