"""What each control-flow pseudo becomes."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from pylower.analysis.cfg import Cfg, first_non_phi, first_terminator
from pylower.analysis.defuse import DefUse
from pylower.analysis.liveness import reads, writes
from pylower.isa.opcodes import KILLS, Encoding, opcode
from pylower.isa.registers import overlap
from pylower.mir.model import (
    DEAD,
    DEF,
    IMPLICIT,
    KILLED,
    Block,
    Function,
    Instr,
    Label,
    OperandError,
    Reg,
)
from pylower.passes.lower_control_flow import kills
from pylower.passes.lower_control_flow.combine import changes_exec
from pylower.passes.scalar import (
    READS_EXEC,
    SAVES_EXEC,
    copy,
    keeping_scc,
    located_at,
    logic,
    new_mask,
)
from pylower.passes.workarounds import work_around

_DEMOTES: Final = frozenset({"SI_DEMOTE_I1"})


class Lowering:
    """Lowers the pseudos of one function, and remembers what the later clean-up needs."""

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.index = DefUse(fn)
        self.restores: list[Instr] = []
        """The OR that each SI_END_CF became, in the order of lowering."""
        self.whole_masks: set[str] = set()
        """The saved masks of simple ifs. Each holds all of the EXEC from before its if."""
        self._exec = Reg(fn.target.exec)
        self._opcode = fn.target.mask_opcode
        self._around_kills = self._ifs_around(KILLS)
        self._around_demotes = self._ifs_around(_DEMOTES)

    @cached_property
    def cfg(self) -> Cfg:
        return Cfg(self.fn)

    def lower(self, pseudo: Instr, block: Block, position: int) -> None:
        match pseudo.opcode:
            case "SI_IF":
                self._lower_if(pseudo, block, position)
            case "SI_ELSE":
                self._lower_else(pseudo, block, position)
            case "SI_IF_BREAK":
                self._lower_if_break(pseudo, block, position)
            case "SI_LOOP":
                self._lower_loop(pseudo, block, position)
            case "SI_END_CF":
                self._lower_end(pseudo, block, position)
            case _:
                pseudo.opcode = "S_CBRANCH_EXECNZ"

    def _lower_if(self, pseudo: Instr, block: Block, position: int) -> None:
        saved, condition = pseudo.reg(0).name, pseudo.reg(1)
        simple = self._is_simple_if(pseudo, block, position)
        old = saved if simple else new_mask(self.fn)
        taken = new_mask(self.fn)
        suffix = _suffix_at(block, position)
        if suffix:
            save = Instr(self._opcode("S_MOV", suffix), [Reg(old, DEF), self._exec])
        else:
            # The idle definition keeps the scheduler from moving vector code below the copy.
            save = copy(old, self._exec)
            save.operands.append(self._exec.with_flags(IMPLICIT | DEF))
        code = [
            save,
            logic(self._opcode("S_AND", suffix), taken, Reg(old), condition, dead_scc=True),
        ]
        if simple:
            self.whole_masks.add(saved)
        else:
            dead = any(op.name == "$scc" and op.flags & DEAD for op in pseudo.defs())
            xor = self._opcode("S_XOR", suffix)
            code.append(logic(xor, saved, Reg(taken), Reg(old), dead_scc=dead))
        move = self._opcode("S_MOV", "_term")
        code.append(Instr(move, [self._exec.with_flags(DEF), Reg(taken, KILLED)]))
        self._add_branch(pseudo, block, position, "S_CBRANCH_EXECZ")
        self._replace(pseudo, code)

    def _is_simple_if(self, pseudo: Instr, block: Block, position: int) -> bool:
        """Whether the join may turn on every lane that was on before the if."""
        if not kills.sole_end(self.index, pseudo) or pseudo in self._around_kills:
            return False
        if pseudo in self._around_demotes:
            if self.fn.calling_convention != "amdgpu_ps":
                work_around("lcf-simple-if-demote-outside-ps")
            return False
        if kills.is_kill_after(block, position):
            work_around("lcf-simple-if-kill-terminator")
            return False
        return True

    def _ifs_around(self, opcodes: frozenset[str]) -> set[Instr]:
        marked = kills.blocks_with(self.fn, opcodes)
        return kills.ifs_around(self.cfg, self.index, marked) if marked else set()

    def _lower_else(self, pseudo: Instr, block: Block, position: int) -> None:
        result, waiting = pseudo.reg(0).name, _hoisted(pseudo.reg(1), block, position)
        finished = new_mask(self.fn)
        rejoin = Instr(self._opcode("S_OR_SAVEEXEC"), [Reg(finished, DEF), waiting, *SAVES_EXEC])
        keep = self._opcode("S_AND", _suffix_at(block, position))
        code = [
            logic(keep, result, self._exec, Reg(finished)),
            logic(self._opcode("S_XOR", "_term"), self._exec.name, self._exec, Reg(result)),
        ]
        self._add_branch(pseudo, block, position, "S_CBRANCH_EXECZ")
        self._replace(pseudo, code)
        self._insert_at_start(pseudo, block, rejoin)

    def _lower_if_break(self, pseudo: Instr, block: Block, position: int) -> None:
        result, leaving, left = pseudo.reg(0).name, pseudo.reg(1), pseudo.reg(2)
        code = []
        if not self._is_masked_by_exec(leaving, block, position):
            if leaving.flags & KILLED and overlap(left.name, leaving.name):
                work_around("lcf-break-repeated-operand-kill")
                leaving = leaving.with_flags(remove=KILLED)
            active = new_mask(self.fn)
            code.append(logic(self._opcode("S_AND"), active, self._exec, leaving))
            leaving = Reg(active)
        code.append(logic(self._opcode("S_OR"), result, leaving, left))
        self._replace(pseudo, code)

    def _is_masked_by_exec(self, condition: Reg, block: Block, position: int) -> bool:
        """Whether a vector instruction of this block made the condition, under the same EXEC."""
        source = self.index.unique_def(condition.name)
        if not source or self.index.block_of[source] is not block:
            return False
        if not opcode(source.opcode).is_valu:
            return False
        start = self.index.position(source)
        if start > position or not _writes_lane_mask(source.opcode):
            work_around("lcf-break-unmasked-valu")
            return False
        if any(map(changes_exec, block.instrs[start + 1 : position])):
            work_around("lcf-break-after-exec-change")
            return False
        return True

    def _lower_loop(self, pseudo: Instr, block: Block, position: int) -> None:
        leave = self._opcode("S_ANDN2", "_term")
        self._add_branch(pseudo, block, position, "S_CBRANCH_EXECNZ")
        self._replace(pseudo, [logic(leave, self._exec.name, self._exec, pseudo.reg(0))])

    def _lower_end(self, pseudo: Instr, block: Block, position: int) -> None:
        mask = pseudo.reg(0)
        if any(writes(instr, mask.name) for instr in block.instrs[:position]):
            restore = logic(self._opcode("S_OR", "_term"), self._exec.name, self._exec, mask)
            self._replace(pseudo, [restore])
            if position + 1 < len(block.instrs):
                tail = self.cfg.split_block(block, position + 1)
                self.index.note(tail, tail.instrs)
        else:
            mask = _hoisted(mask, block, position)
            restore = logic(self._opcode("S_OR"), self._exec.name, self._exec, mask)
            self.index.erase(pseudo)
            self._insert_at_start(pseudo, block, restore, is_moved=position > 0)
        self.restores.append(restore)

    def _replace(self, pseudo: Instr, code: list[Instr]) -> None:
        self.index.replace(pseudo, *located_at(pseudo, code))

    def _insert_at_start(
        self, pseudo: Instr, block: Block, instr: Instr, is_moved: bool = True
    ) -> None:
        code = [instr]
        if is_moved and _needs_incoming_scc(block):
            work_around("lcf-hoist-live-scc")
            code = keeping_scc(self.fn, code)
        self.index.insert(block, first_non_phi(block), *located_at(pseudo, code))

    def _add_branch(self, pseudo: Instr, block: Block, position: int, name: str) -> None:
        """Branch to the pseudo's target after every terminator but a final jump."""
        targets = pseudo.targets()
        if not targets:
            raise OperandError(pseudo, f"{pseudo.opcode} must name a block")
        while position < len(block.instrs) and not opcode(block.instrs[position].opcode).is_barrier:
            position += 1
        branch = Instr(name, [Label(targets[0]), READS_EXEC])
        self.index.insert(block, position, *located_at(pseudo, [branch]))


def _suffix_at(block: Block, position: int) -> str:
    """What makes an opcode fit at a terminator's place: only terminators may follow another."""
    if first_terminator(block) < position:
        work_around("lcf-pseudo-after-terminator")
        return "_term"
    return ""


def _hoisted(mask: Reg, block: Block, position: int) -> Reg:
    """A use of `mask` that moves from `position` to the start of the block."""
    if mask.flags & KILLED and any(reads(instr, mask.name) for instr in block.instrs[:position]):
        work_around("lcf-hoist-stale-kill")
        return mask.with_flags(remove=KILLED)
    return mask


def _needs_incoming_scc(block: Block) -> bool:
    if not any(live.name == "$scc" for live in block.live_ins):
        return False
    first = next((i for i in block.instrs if reads(i, "$scc") or writes(i, "$scc")), None)
    return first is not None and reads(first, "$scc")


def _writes_lane_mask(name: str) -> bool:
    """Compares and carry-outs: the vector instructions that write 0 for each inactive lane."""
    described = opcode(name)
    if described.encoding is Encoding.PSEUDO:
        return False
    results = [operand.bits for operand in described.operands if operand.is_def]
    return described.is_vector_compare or 1 in results or "$vcc" in described.implicit_defs
