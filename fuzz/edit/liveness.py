"""Which registers are live where, worked out from the code alone.

The generators and the reducer write live-ins and `killed` and `dead` flags from this. The passes
have their own analysis, which reads those, so one mistake cannot confirm itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Final, NamedTuple

from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import DEF, IMPLICIT, INTERNAL, UNDEF, Block, Function, Instr, Operand, Reg

Cells = frozenset[str]
"""Whole virtual registers, and physical ones in parts of 32 bits."""

_RESERVED: Final = ("$exec", "$mode", "$sgpr_null", "$src_", "$flat_scr", "$noreg")
_NONE: Final[Cells] = frozenset()


@cache
def cells(name: str) -> Cells:
    if name[0] == "%":
        return frozenset([name])
    return _NONE if name.startswith(_RESERVED) else frozenset(parts(name))


class _Role(NamedTuple):
    cells: Cells
    is_def: bool
    reads: bool
    """A write to a subregister reads the rest."""


class _Roles(dict[Operand, _Role | None]):
    """What each operand does; None if it does not count."""

    def __init__(self, wave_size: int, virtual: bool) -> None:
        self._wave_size, self._virtual = wave_size, virtual

    def __missing__(self, op: Operand) -> _Role | None:
        role = None
        if type(op) is Reg and (self._virtual or not op.is_virtual):
            # In wave32 an opcode's own operand is spelt `$vcc`, and is only the low half.
            is_half = self._wave_size == 32 and op.name == "$vcc" and op.flags & IMPLICIT
            own, is_def = cells("$vcc_lo" if is_half else op.name), op.flags & DEF != 0
            reads = not op.flags & (UNDEF | INTERNAL) and (not is_def or bool(op.sub))
            role = _Role(own, is_def, reads) if own and (is_def or reads) else None
        self[op] = role
        return role


_roles: Final = cache(_Roles)

_Access = tuple[Instr, int, _Role]


class Liveness:
    def __init__(self, fn: Function, virtual: bool = True) -> None:
        """Without `virtual` it follows only physical registers, which is quicker."""
        self._roles = _roles(fn.target.wave_size, virtual)
        self._accesses = {block.number: self._accesses_of(block) for block in fn.blocks}
        self.live_in: dict[int, set[str]] = {}
        """By the block's number. What a PHI reads is live out of a predecessor instead."""
        self._live_out = self._phi_inputs(fn.blocks)
        self._solve(fn.blocks)

    def operands(self, block: Block) -> Iterator[tuple[Instr, int, bool]]:
        """Each register operand, last first, and whether its value ends there."""
        live = self._live_out[block.number].copy()
        for instr, index, (own, _, reads) in self._accesses[block.number]:
            yield instr, index, live.isdisjoint(own)
            if reads:
                live |= own
            else:
                live -= own

    def _accesses_of(self, block: Block) -> list[_Access]:
        """Last first, so an instruction's writes come ahead of its reads."""
        found: list[_Access] = []
        role_of = self._roles.__getitem__
        for instr in reversed(block.instrs):
            first = len(found)
            for index, role in enumerate(map(role_of, instr.operands)):
                if role is None:
                    continue
                if role.is_def:
                    found.insert(first, (instr, index, role))
                elif not instr.is_phi and not opcode(instr.opcode).is_debug:
                    found.append((instr, index, role))
        return found

    def _phi_inputs(self, blocks: Sequence[Block]) -> dict[int, set[str]]:
        inputs: dict[int, set[str]] = {block.number: set() for block in blocks}
        for phi in (instr for block in blocks for instr in block.instrs if instr.is_phi):
            for reg, predecessor in zip(phi.uses(), phi.targets(), strict=False):
                if (role := self._roles[reg]) and predecessor in inputs:
                    inputs[predecessor] |= role.cells
        return inputs

    def _solve(self, blocks: Sequence[Block]) -> None:
        written: dict[int, set[str]] = {}
        for number, accesses in self._accesses.items():
            live, lost = self.live_in.setdefault(number, set()), written.setdefault(number, set())
            for _, _, (own, _, reads) in accesses:
                if reads:
                    live |= own
                else:
                    live -= own
                    lost |= own
        changed = True
        while changed:
            changed = False
            for block in reversed(blocks):
                live, out = self.live_in[block.number], self._live_out[block.number]
                for successor in block.successors:
                    out |= self.live_in[successor]
                if added := out - written[block.number] - live:
                    live |= added
                    changed = True
