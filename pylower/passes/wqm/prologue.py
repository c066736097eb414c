"""The start of the entry block: EXEC is initialised, then copied as the live mask."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from pylower.analysis.cfg import CERTAIN, Cfg, first_non_phi
from pylower.analysis.exec_use import may_read_exec
from pylower.analysis.liveness import reads, writes
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, KILLED, Block, Function, Instr, OperandError, Reg
from pylower.passes.options import PassError
from pylower.passes.scalar import DEFINES_SCC, READS_SCC, copy, located_at, new_mask
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import emit, facts
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.modes import WQM
from pylower.passes.wqm.needs import Needs
from pylower.passes.wqm.scan import Scan

_LOWEST_INLINE: Final = -16
_SEVEN_BITS: Final = 7 << 16
"""The width field of S_BFE's second operand."""


@dataclass(frozen=True)
class Prologue:
    initialisers: list[Instr]
    """The first instructions of the entry block, which set EXEC; often none."""
    live_mask: str
    """EXEC itself where that always is the live mask."""
    live_copy: Instr | None

    @property
    def open_until(self) -> int | None:
        """The end of the initialisers, if LLVM would let a switch slip ahead of them."""
        return len(self.initialisers) if len(self.initialisers) > 1 else None


def needs_live_mask(scan: Scan) -> bool:
    return bool(
        scan.has_helper_lanes or scan[Role.KILL] or (scan.leaves_exact and scan[Role.QUERY])
    )


def isolate_entry(fn: Function) -> Cfg:
    """Put an empty block ahead of an entry that is also a loop header: a prologue runs once."""
    header = fn.blocks[0]
    entry = Block(max(block.number for block in fn.blocks) + 1, live_ins=header.live_ins.copy())
    entry.successors, entry.weights = [header.number], {header.number: CERTAIN}
    fn.blocks.insert(0, entry)
    return Cfg(fn)


def build_prologue(fn: Function, scan: Scan, needs: Needs) -> Prologue:
    entry = fn.blocks[0]
    initialisers: list[Instr] = []
    position = first_non_phi(entry)
    if scan[Role.INIT_EXEC]:
        pseudo = _only_init_exec(entry, scan)
        if pseudo.opcode == "SI_INIT_WHOLE_WAVE" and scan.has_helper_lanes and scan.modes != WQM:
            work_around("wqm-switch-ahead-of-init-whole-wave")
        position = entry.instrs.index(pseudo)
        ahead, after = entry.instrs[:position], entry.instrs[position + 1 :]
        initialisers = _lower_init_exec(fn, pseudo, ahead)
        ahead = [instr for instr in ahead if instr not in initialisers]
        entry.instrs = initialisers + ahead + after
        position = len(initialisers) + len(ahead)
        if needs_live_mask(scan) and any(_wants_live_mask(fn, instr, needs) for instr in ahead):
            work_around("wqm-late-init-exec")
            position = len(initialisers)
    if not needs_live_mask(scan):
        return Prologue(initialisers, fn.target.exec, None)
    if scan.modes == WQM and set(entry.instrs[position : position + 1]) & set(scan[Role.QUERY]):
        work_around("wqm-query-first-crash")
    live_mask = new_mask(fn)
    entry.instrs.insert(position, live_copy := copy(live_mask, Reg(fn.target.exec)))
    return Prologue(initialisers, live_mask, live_copy)


def _only_init_exec(entry: Block, scan: Scan) -> Instr:
    pseudos = scan[Role.INIT_EXEC]
    if len(pseudos) > 1 or pseudos[0] not in entry.instrs:
        cause = "a function may initialise EXEC only once, in its entry block"
        raise PassError(cause, pseudos[-1].line)
    return pseudos[0]


def _wants_live_mask(fn: Function, instr: Instr, needs: Needs) -> bool:
    """Whether the live mask must have been taken before this instruction."""
    if needs.modes.get(instr, 0) & WQM and may_read_exec(fn, instr):
        return True
    return facts.role(instr.opcode) in (Role.KILL, Role.QUERY) or facts.steers_lanes(instr)


def _move_to_exec(fn: Function, mask: int) -> list[Instr]:
    """A literal has 32 bits and is zero-extended, so most 64-bit masks take two moves."""
    if fn.target.wave_size == 32 or _LOWEST_INLINE <= mask < 1 << 32:
        return [emit.set_exec(fn, mask)]
    work_around("wqm-init-exec-literal")
    low = (mask + (1 << 31)) % (1 << 32) - (1 << 31)
    halves = ("$exec_lo", low), ("$exec_hi", mask >> 32)
    return [Instr("S_MOV_B32", [Reg(half, DEF), value]) for half, value in halves]


def _lower_init_exec(fn: Function, pseudo: Instr, ahead: list[Instr]) -> list[Instr]:
    if pseudo.opcode == "SI_INIT_WHOLE_WAVE":
        if _needs_own_class(fn, pseudo.reg(0).name):
            work_around("wqm-whole-wave-result-class")
        opcode = fn.target.mask_opcode("S_OR_SAVEEXEC")
        return located_at(pseudo, [emit.save_exec(opcode, pseudo.reg(0), -1)])
    value = next(reversed(pseudo.explicit()), None)
    if type(value) is not int:
        raise OperandError(pseudo, f"the last operand of {pseudo.opcode} must be an immediate")
    if pseudo.opcode == "SI_INIT_EXEC":
        return located_at(pseudo, _move_to_exec(fn, value))
    source = pseudo.reg(0)
    if not source.is_virtual:
        work_around("wqm-init-exec-input-physical")
    elif sum(writes(instr, source.name) for instr in fn.instrs()) > 1:
        work_around("wqm-init-exec-input-redefined")
    lowest = _enable_lowest_lanes(fn, Reg(source.name, 0, source.sub), value)
    return _hoisted_input(pseudo, ahead) + located_at(pseudo, lowest)


def _needs_own_class(fn: Function, name: str) -> bool:
    """Whether a mask has a class without EXEC, and a vector instruction that may insist on it."""
    return "xexec" in fn.classes.get(name, "") and any(
        opcode(instr.opcode).is_valu and reads(instr, name) for instr in fn.instrs()
    )


def _hoisted_input(pseudo: Instr, ahead: list[Instr]) -> list[Instr]:
    """The copy that brings the lane count out of its live-in register, if there is one."""
    name = pseudo.reg(0).name
    writers = [instr for instr in ahead if writes(instr, name)]
    if not writers:
        return []
    writer = writers[0]
    if len(writers) > 1 or writer.opcode != "COPY" or writer.reg(1).is_virtual:
        raise PassError(f"{pseudo.opcode} must read a copy of a live-in SGPR", pseudo.line)
    writer.operands[1] = writer.reg(1).with_flags(remove=KILLED)
    return [writer]


def _enable_lowest_lanes(fn: Function, source: Reg, shift: int) -> list[Instr]:
    """S_BFM cannot make a mask of all the lanes, so a conditional move covers that count."""
    target = fn.target
    count = fn.new_register("sgpr_32")
    field = shift & (2 * target.wave_size - 1) | _SEVEN_BITS
    return [
        Instr("S_BFE_U32", [Reg(count, DEF), source, field, DEFINES_SCC]),
        Instr(target.mask_opcode("S_BFM"), [Reg(target.exec, DEF), Reg(count), 0]),
        Instr("S_CMP_EQ_U32", [Reg(count), target.wave_size, DEFINES_SCC]),
        Instr(target.mask_opcode("S_CMOV"), [Reg(target.exec, DEF), -1, READS_SCC]),
    ]
