"""Which physical registers are live at a point, worked out backwards from blocks' live-ins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Final

from pylower.isa.opcodes import opcode
from pylower.isa.registers import half_of, overlap, parts, units
from pylower.mir.model import DEF, UNDEF, Block, Function, Instr, LiveIn, Reg

_ALWAYS_RESERVED: Final = re.compile(
    r"\$(exec|m0|mode|noreg|flat_scr|xnack_mask|src_|ttmp|tba|tma|sgpr_null|lds_direct"
    r"|sp_reg|fp_reg|private_rsrc_reg)"
)
_RESERVING_FIELDS: Final = re.compile(
    r"\b(?:scratchRSrcReg|frameOffsetReg|stackPtrOffsetReg|sgprForEXECCopy|longBranchReservedReg"
    r"|vgprForAGPRCopy):\s*['\"]?(\$\w+)"
)
_TUPLE_SIZES: Final = frozenset((*range(1, 13), 16, 32))


def reads(instr: Instr, name: str) -> bool:
    """Whether it needs the value of any bit of a physical or virtual register."""
    for op in instr.operands:
        if type(op) is Reg and not op.flags & (DEF | UNDEF) and overlap(op.name, name):
            return not opcode(instr.opcode).is_debug
    return False


def writes(instr: Instr, name: str) -> bool:
    """Whether it defines any bit of a physical or virtual register."""
    for op in instr.operands:  # noqa: SIM110 (`any` takes twice as long)
        if type(op) is Reg and op.is_def and overlap(op.name, name):
            return True
    return False


@cache
def _is_always_reserved(name: str) -> bool:
    return bool(_ALWAYS_RESERVED.match(name))


def is_reserved(fn: Function, name: str) -> bool:
    """Whether LLVM keeps a register out of allocation, and so tracks no liveness for it."""
    if _is_always_reserved(name):
        return True
    named = _RESERVING_FIELDS.findall(fn.fields.get("machineFunctionInfo", ""))
    return any(overlap(name, reserved) for reserved in named)


class LiveRegisters:
    """A set of live physical registers, to be stepped backwards through a block."""

    def __init__(self, successors: Iterable[Block] = ()) -> None:
        """Start at the end of a block that has these successors."""
        self._names: dict[str, None] = {}
        for successor in successors:
            for live_in in successor.live_ins:
                self._names.update(dict.fromkeys(_named_by(live_in)))

    def __contains__(self, name: str) -> bool:
        """Whether any bit of the register is live."""
        return any(overlap(name, live) for live in self._names)

    def step_back(self, instr: Instr) -> None:
        """Move from just after an instruction to just before it."""
        if opcode(instr.opcode).is_debug:
            return
        physical = [op for op in instr.operands if type(op) is Reg and op.name[0] == "$"]
        for op in physical:
            if op.flags & DEF and op.name in self:
                self._remove(op.name)
        for op in physical:
            if not op.flags & (DEF | UNDEF):
                self._names[op.name] = None

    def _remove(self, name: str) -> None:
        self._names = {rest: None for live in self._names for rest in _without(live, name)}

    def as_live_ins(self, fn: Function) -> list[LiveIn]:
        """The widest live registers that are not reserved."""
        names = [name for name in self._names if not is_reserved(fn, name)]
        return [
            LiveIn(name) for name in names if not any(units(name) < units(wide) for wide in names)
        ]


def live_ins_of(fn: Function, instrs: Sequence[Instr], successors: Iterable[Block]) -> list[LiveIn]:
    """The live-in list of a block with these instructions and successors."""
    live = LiveRegisters(successors)
    for instr in reversed(instrs):
        live.step_back(_in_wave32(instr) if fn.target.wave_size == 32 else instr)
    return live.as_live_ins(fn)


def _in_wave32(instr: Instr) -> Instr:
    """The instruction as llc reads it in wave32, where an implicit VCC is only the low half."""
    if opcode(instr.opcode).is_inline_asm:
        return instr
    operands = [
        op.replace(name="$vcc_lo")
        if type(op) is Reg and op.name == "$vcc" and op.is_implicit
        else op
        for op in instr.operands
    ]
    return Instr(instr.opcode, operands)


def is_scc_live(block: Block, position: int, successors: Iterable[Block]) -> bool:
    """Whether SCC is live just before the instruction at `position`."""
    instrs = block.instrs
    for later in range(position, len(instrs)):
        if reads(instrs[later], "$scc"):
            return True
        if writes(instrs[later], "$scc"):
            return False
    return any(live.name == "$scc" for successor in successors for live in successor.live_ins)


@cache
def _named_by(live_in: LiveIn) -> tuple[str, ...]:
    """The registers that llc takes as live: with a lane mask, each subregister that it touches."""
    name, lanes = live_in
    pieces = _subregisters(name)
    if lanes is None or not pieces or lanes == (1 << 64) - 1:
        return (name,)
    place = {part: 2 * index for index, part in enumerate(parts(name))}
    return tuple(
        piece
        for piece in pieces
        if any(lanes >> (place[part] + half) & 1 for part, half in units(piece))
    )


@cache
def _without(live: str, written: str) -> tuple[str, ...]:
    """The widest registers within `live` that writing `written` leaves alone."""
    if not overlap(live, written):
        return (live,)
    kept = [piece for piece in _subregisters(live) if not overlap(piece, written)]
    return tuple(piece for piece in kept if not any(units(piece) < units(wide) for wide in kept))


@cache
def _subregisters(name: str) -> tuple[str, ...]:
    """Every register that lies within this one, lowest first."""
    whole = parts(name)
    if half_of(name) is not None or (len(whole) == 1 and "gpr" not in name):
        return ()
    found = []
    for start, first in enumerate(whole):
        if "gpr" in first:
            found += [f"{first}_lo16", f"{first}_hi16"]
        for size in range(1, len(whole) - start + 1):
            if size < len(whole) and _is_tuple(first, size):
                found.append("$" + "_".join(part[1:] for part in whole[start : start + size]))
    return tuple(found)


def _is_tuple(first: str, size: int) -> bool:
    """Whether amdgcn has a register of `size` parts that starts at `first`."""
    if size == 1 or first.startswith(("$vgpr", "$agpr")):
        return size in _TUPLE_SIZES
    return size in _TUPLE_SIZES and int(first[5:]) % (2 if size == 2 else 4) == 0
