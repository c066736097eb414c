"""Lowers kills and demotes: shrink the live mask, end the wave if it is empty, update EXEC."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.analysis.exec_use import is_vector
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, IMPLICIT, KILLED, Block, Instr, Label, Operand, Reg
from pylower.passes.options import PassError
from pylower.passes.scalar import READS_EXEC, READS_SCC, located_at, new_mask
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import emit
from pylower.passes.wqm.divergence import Divergence
from pylower.passes.wqm.modes import WQM
from pylower.passes.wqm.scc import SccRanges

FLOAT_KILL: Final = "SI_KILL_F32_COND_IMM_TERMINATOR"
_IR_BLOCK: Final = re.compile(r"(?<![\w-] )%ir-block\.[^,]+")
_ORDERED: Final = ("NEQ", "NLT", "NLE", "NGT", "NGE", "NLG")
_UNORDERED_OR: Final = ("LG", "GE", "GT", "LE", "LT", "EQ")
_VICTIMS: Final = dict(enumerate((*_ORDERED, "U", "O", *_UNORDERED_OR), 1)) | dict(
    enumerate(_ORDERED, 17)
)
"""For `x cc k`, the compare of `k` with `x` that holds where it is false. From 17 on, the codes
do not say what NaN gives."""
_INLINE_FLOATS: Final = frozenset(
    struct.unpack("<8I", struct.pack("<8f", 0.5, -0.5, 1, -1, 2, -2, 4, -4))
)
_INVERSE_TWO_PI: Final = 0x3E22F983


@dataclass(frozen=True)
class KillLowering:
    cfg: Cfg
    live_mask: str
    mode_of: dict[Instr, int]
    divergence: Divergence
    scc_live_out: set[Block]

    def run(self, kills: list[Instr]) -> None:
        pending = set(kills)
        lowered = [
            (block, self._lower_block(block, pending))
            for block in self.cfg.fn.blocks
            if not pending.isdisjoint(block.instrs)
        ]
        for block, ends in lowered:
            for end in reversed(ends):
                if end < len(block.instrs):
                    tail = self.cfg.split_block(block, end)
                    if all(opcode(instr.opcode).is_debug for instr in tail.instrs[:2]):
                        work_around("wqm-debug-after-demote-crash")
                    tail.name = block.name
                    tail.attributes = "".join(_IR_BLOCK.findall(block.attributes)[:1])

    def _lower_block(self, block: Block, kills: set[Instr]) -> list[int]:
        """Expand the kills in place. Returns the positions at which the block must now end."""
        scc = SccRanges(block.instrs, block in self.scc_live_out)
        output: list[Instr] = []
        ends = []
        for position, instr in enumerate(block.instrs, 1):
            if instr not in kills:
                output.append(instr)
            elif code := self._expand(instr, scc.live[position]):
                _check_no_branch_ahead(instr, output)
                emit.as_terminator(code[-1])
                output += located_at(instr, code)
                ends.append(len(output))
            elif position == len(block.instrs) and len(block.successors) == 1:
                output += located_at(instr, [Instr("S_BRANCH", [Label(block.successors[0])])])
        block.instrs = output
        return ends

    def _expand(self, kill: Instr, scc_is_live: bool) -> list[Instr]:
        """The code for one kill, ending in its write to EXEC; none if it kills no lane."""
        if kill.opcode == FLOAT_KILL:
            return self._expand_float(kill, scc_is_live)
        match kill.explicit():
            case [Reg() as condition, int(fatal)]:
                if not condition.is_virtual:
                    work_around("wqm-kill-physical-condition")
                return self._expand_mask(kill, condition.with_flags(remove=KILLED), bool(fatal))
            case [int(condition), int(fatal)]:
                return self._expand_constant(kill, condition, fatal)
        raise PassError(f"{kill.opcode} takes a lane mask and an immediate", kill.line)

    def _expand_constant(self, kill: Instr, condition: int, fatal: int) -> list[Instr]:
        fn = self.cfg.fn
        every_lane = (1 << fn.target.wave_size) - 1
        victims = (condition if fatal else ~condition) & every_lane
        if victims != (every_lane if condition == fatal else 0):
            work_around("wqm-kill-immediate-mask")
        if not victims:
            return []
        if victims != every_lane:
            return self._expand_mask(kill, condition, bool(fatal))
        rest = self._drop_empty_quads() if self._demotes(kill) else [emit.set_exec(fn, 0)]
        return self._remove_from_live_mask(fn.target.exec) + rest

    def _expand_mask(self, kill: Instr, condition: Operand, fatal: bool) -> list[Instr]:
        """Kill the active lanes whose bit in `condition` is `fatal`."""
        fn = self.cfg.fn
        exec_ = fn.target.exec
        code = []
        victims = condition
        if not fatal or self.divergence.may_name_waiting_lanes(kill):
            if fatal:
                work_around("wqm-kill-inactive-lanes")
            victims = Reg(new_mask(fn))
            stem = "S_AND" if fatal else "S_ANDN2"
            code.append(emit.logic(fn, stem, victims.name, exec_, condition))
        code += self._remove_from_live_mask(victims)
        if self._demotes(kill):
            return code + self._drop_empty_quads()
        if self.mode_of[kill] != WQM:
            return [*code, emit.narrow_exec(fn, self.live_mask)]
        return [*code, emit.logic(fn, "S_ANDN2" if fatal else "S_AND", exec_, exec_, condition)]

    def _demotes(self, kill: Instr) -> bool:
        """In Exact mode the demoted lanes go off at once, and WQM brings them back as helpers."""
        return kill.opcode == "SI_DEMOTE_I1" and self.mode_of[kill] == WQM

    def _remove_from_live_mask(self, victims: str | Operand) -> list[Instr]:
        return [
            emit.logic(self.cfg.fn, "S_ANDN2", self.live_mask, self.live_mask, victims),
            Instr("SI_EARLY_TERMINATE_SCC0", [READS_EXEC, READS_SCC]),
        ]

    def _drop_empty_quads(self) -> list[Instr]:
        fn = self.cfg.fn
        quads = new_mask(fn)
        return [emit.logic(fn, "S_WQM", quads, self.live_mask), emit.narrow_exec(fn, quads)]

    def _expand_float(self, kill: Instr, scc_is_live: bool) -> list[Instr]:
        fn = self.cfg.fn
        exec_, vcc = fn.target.exec, fn.target.vcc
        code = self._compare_for_victims(kill) + self._remove_from_live_mask(vcc)
        if not scc_is_live:
            return [*code, emit.logic(fn, "S_ANDN2", exec_, exec_, vcc)]
        work_around("wqm-kill-f32-scc")
        survivors = new_mask(fn)
        code.append(emit.logic(fn, "S_ANDN2", survivors, exec_, vcc))
        return [*emit.keeping_scc(fn, code), emit.set_exec(fn, Reg(survivors))]

    def _compare_for_victims(self, kill: Instr) -> list[Instr]:
        """Leave in VCC the lanes to kill: a compare cannot name survivors that are inactive."""
        fn = self.cfg.fn
        explicit = kill.explicit()
        if len(explicit) != 3 or type(explicit[2]) is not int or explicit[2] not in _VICTIMS:
            cause = f"{kill.opcode} takes a value, a bound and a condition code from 1 to 14"
            raise PassError(cause, kill.line)
        value, bound, condition = explicit[0], explicit[1], _VICTIMS[explicit[2]]
        if condition in ("O", "U"):
            work_around("wqm-kill-f32-ordered")
        if type(value) is int:
            work_around("wqm-kill-f32-immediate")
        opcode = f"V_CMP_{condition}_F32"
        implicit = [Reg("$mode", IMPLICIT), READS_EXEC]
        code = []
        if not is_vector(fn, value):
            if _fit_long_encoding(fn.target.generation, value, bound):
                operands = [Reg(fn.target.vcc, DEF), 0, bound, 0, value, 0, *implicit]
                return [Instr(f"{opcode}_e64", operands)]
            work_around("wqm-kill-f32-scalar-operand")
            vector = fn.new_register("vgpr_32")
            code.append(Instr("V_MOV_B32_e32", [Reg(vector, DEF), value, READS_EXEC]))
            value = Reg(vector)
        return [
            *code,
            Instr(f"{opcode}_e32", [bound, value, Reg("$vcc", DEF | IMPLICIT), *implicit]),
        ]


def _fit_long_encoding(generation: int, value: Operand, bound: Operand) -> bool:
    """It has room for one literal from gfx10 on, and for none before."""
    literals = {op for op in (value, bound) if type(op) is int and not _is_inline(generation, op)}
    return len(literals) <= (generation >= 100)


def _is_inline(generation: int, constant: int) -> bool:
    bits = constant & 0xFFFFFFFF
    if bits == _INVERSE_TWO_PI:
        return generation >= 80
    return bits <= 64 or bits >= (1 << 32) - 16 or bits in _INLINE_FLOATS


def _check_no_branch_ahead(kill: Instr, ahead: list[Instr]) -> None:
    for instr in reversed(ahead):
        if opcode(instr.opcode).is_branch:
            raise PassError(f"{kill.opcode} may not follow a branch", kill.line)
        if not opcode(instr.opcode).is_terminator and not opcode(instr.opcode).is_debug:
            return
