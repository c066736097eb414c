"""Turns a function into lists of operations, one list for each block.

Most instructions act where they stand. The exceptions are all here:

- SI_ELSE rejoins the waiting lanes at the start of its block.
- SI_END_CF acts at the start of its block, unless its mask is written earlier in the block.
- SI_IF, SI_ELSE and SI_LOOP jump after the terminators that follow them.
- A vector or `vreg_1` PHI has a hidden register. Each predecessor writes it for its active lanes
  before its terminators, and the PHI reads it once the block's lanes are back.
- A scalar PHI follows the edge that the wave takes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from oracle.sim import ballots, cells, edges, extents, packed, schedule
from oracle.sim.decoder import Decoder, nothing
from oracle.sim.errors import UnsupportedError
from oracle.sim.handlers import control, cross_lane, decode, effects, moves
from oracle.sim.handlers.moves import Move
from oracle.sim.machine import EXEC, Machine, Op
from oracle.sim.meaning import INIT_EXEC, Meaning, crosses_lanes
from pylower.isa import registers
from pylower.isa.opcodes import opcode as describe
from pylower.isa.registers import Bank
from pylower.mir.model import Block, Function, Instr, Label, Operand, OperandError, Reg

_SCALAR: Final = Bank.SCALAR
_JUMPS_LATE: Final = ("SI_IF", "SI_ELSE", "SI_LOOP")
_AT_JOINS: Final = frozenset({"PHI", "SI_ELSE", "SI_END_CF"})
_ONLY_JUMPS: Final = control.BRANCHES.difference(_JUMPS_LATE)


@dataclass(slots=True)
class Code:
    """One decoded block."""

    block: Block
    ops: list[Op]
    origins: list[Instr | None]
    """The instruction that each operation comes from."""

    def add(self, op: Op, origin: Instr | None = None) -> None:
        if op is not nothing:
            self.ops.append(op)
            self.origins.append(origin)


class Program(NamedTuple):
    fn: Function
    meaning: Meaning
    blocks: list[Code]
    """In the order of the schedule; the entry is first."""
    size: int
    has_waterfall: bool
    """Whether a loop may take a turn for each lane."""
    init_exec: Instr | None
    """The pseudo that sets EXEC at entry."""


def load(fn: Function, meaning: Meaning) -> Program:
    """Raises `UnsupportedError`, or `OperandError` for an instruction of the wrong shape."""
    if not fn.blocks:
        raise UnsupportedError("the function has no blocks")
    opcodes = fn.opcodes()
    loader = _Loader(fn, meaning, opcodes)
    by_number = {block.number: loader.block(at) for at, block in enumerate(fn.blocks)}
    codes = [by_number[number] for number in loader.places]
    size = sum([len(code.ops) for code in codes])
    has_waterfall = "V_READFIRSTLANE_B32" in opcodes and any(
        map(cross_lane.starts_waterfall, fn.blocks)
    )
    init_exec = _init_exec(fn) if opcodes & INIT_EXEC else None
    return Program(fn, meaning, codes, size, has_waterfall, init_exec)


def _init_exec(fn: Function) -> Instr | None:
    init = next((instr for instr in fn.blocks[0].instrs if instr.opcode in INIT_EXEC), None)
    if init and len(init.explicit()) < 1 + init.opcode.endswith("FROM_INPUT"):
        raise OperandError(init, f"{init.opcode} lacks an operand")
    return init


class _Loader:
    def __init__(self, fn: Function, meaning: Meaning, opcodes: set[str]) -> None:
        self.d = Decoder(fn, meaning)
        self.places = {block: place for place, block in enumerate(schedule.order(fn))}
        self._extents = extents.find(fn, meaning, opcodes)
        self._helpers_vary = meaning.filtered and meaning.wide
        self._blurs = ballots.blurs(self.d) if self._helpers_vary else {}
        strict = self._extents.whole_wave | self._extents.strict_quads
        self._strict_blurs = (
            ballots.strict_selects(self.d, strict - self._extents.with_helpers)
            if self._helpers_vary and strict
            else {}
        )
        self._has_extents = self._helpers_vary or bool(strict)
        self._latches: dict[int, list[Move]] = defaultdict(list)
        self._commits: dict[int, list[Move]] = defaultdict(list)
        self._edges: dict[tuple[int, int], list[Move]] = defaultdict(list)
        self._rejoins: set[Block] = set()
        self._has_booleans = "vreg_1" in fn.classes.values()
        self._steering = {*_AT_JOINS, *(name for name in opcodes if describe(name).is_terminator)}
        """The opcodes that do more than act where they stand."""
        for block in fn.blocks if opcodes & _AT_JOINS else ():
            for instr in block.instrs:
                if instr.opcode in _AT_JOINS:
                    if instr.opcode == "PHI":
                        self._add_phi(block.number, instr)
                    else:
                        self._rejoins.add(block)

    def _add_phi(self, block: int, phi: Instr) -> None:
        d, result = self.d, phi.reg(0)
        if not result.is_virtual:
            raise OperandError(phi, "a PHI defines a virtual register")
        to = d.words(result)
        is_scalar = to[0].bank is _SCALAR
        if not is_scalar:
            hidden = cells.virtual_words(f"next {result.name}", "", d.classes[result.name], d.size)
            self._commits[block] += zip(to, hidden, strict=True)
        for position in range(2, len(phi.operands), 2):
            value, edge = phi.operands[position - 1], phi.operands[position]
            if type(edge) is not Label:
                raise OperandError(phi, "a PHI takes pairs of a register and a block")
            if not is_scalar:
                self._latches[edge.block] += moves.pair_up(d, hidden, value)
            elif self._has_booleans and type(boolean := d.word(value)) is cells.Boolean:
                self._edges[edge.block, block].append((d.mask(result), self._whole(value, boolean)))
            else:
                self._edges[edge.block, block] += moves.pair_up(d, to, value)

    def _whole(self, value: Operand, boolean: cells.Boolean) -> cells.Cell:
        """A `vreg_1` that a scalar PHI reads is uniform, so its bits count in every lane."""
        source = self._copied.get(value.name) if type(value) is Reg else None
        if source and source.is_virtual and self.d.bank(source) is Bank.SCALAR:
            return self.d.mask(source)
        return boolean.stored(self.d.size)

    @cached_property
    def _copied(self) -> dict[str, Reg]:
        return {i.reg(0).name: i.reg(1) for i in self.d.fn.instrs() if i.opcode == "COPY"}

    def block(self, position: int) -> Code:
        d = self.d
        block = d.fn.blocks[position]
        d.block = block.number
        code = Code(block, [], [])
        revivals = edges.revivals(d, block) if d.meaning.edges else {}
        if d.meaning.edges and position:
            code.add(edges.observe_entry(d, block, position))
        early = self._rejoin(code) if block in self._rejoins else ()
        commits = self._commits.get(block.number)
        commit = moves.in_parallel(commits) if commits else nothing
        code.add(commit)
        latch = self._latches.get(block.number)
        late: list[Instr] = []
        decode_one, steering = self._decoder(), self._steering
        for instr in block.instrs:
            if revivals and instr in revivals:
                code.add(revivals[instr])
            opcode = instr.opcode
            if opcode not in steering:
                if (op := decode_one(d, instr)) is not nothing:
                    code.ops.append(op)
                    code.origins.append(instr)
                continue
            if opcode == "PHI" or instr in early:
                continue
            if latch and describe(opcode).is_terminator:
                code.add(moves.in_parallel(latch))
                latch = None
            if late and describe(opcode).is_barrier:
                self._add_jumps(code, late)
            if opcode in _ONLY_JUMPS:
                self._add_jump(code, instr)
                continue
            code.add(decode_one(d, instr), instr)
            if opcode == "SI_END_CF":
                code.add(commit)
            elif opcode in _JUMPS_LATE:
                late.append(instr)
        if latch:
            code.add(moves.in_parallel(latch))
        if late:
            self._add_jumps(code, late)
        if not (block.instrs and describe(block.instrs[-1].opcode).is_barrier):
            self._fall_through(code, position)
        return code

    def _rejoin(self, code: Code) -> set[Instr]:
        """Bring back the lanes that wait for this block. Gives the instructions that are done."""
        early: set[Instr] = set()
        instrs = code.block.instrs
        for index, instr in enumerate(instrs):
            if instr.opcode == "SI_ELSE":
                code.add(control.rejoin_for_else(self.d, instr), instr)
            elif instr.opcode == "SI_END_CF" and not _is_written(instr.reg(0), instrs[:index]):
                code.add(self._decoder()(self.d, instr), instr)
                early.add(instr)
        return early

    def _add_jumps(self, code: Code, branches: list[Instr]) -> None:
        for instr in branches:
            self._add_jump(code, instr)
        branches.clear()

    def _add_jump(self, code: Code, instr: Instr) -> None:
        targets = instr.targets()
        if len(targets) != 1 or targets[0] not in self.places:
            raise OperandError(instr, f"{instr.opcode} must name one block of the function")
        code.add(self._jump(targets[0], control.condition_of(self.d, instr)), instr)

    def _jump(self, target: int, condition: control.Condition) -> Op:
        place = self.places[target]
        if not (phis := self._edges.get((self.d.block, target))):
            return _plain_jump(place, condition)
        take_edge = moves.in_parallel(phis)

        def run(m: Machine) -> None:
            if waves := condition(m) & m.group:
                if waves == m.group:
                    take_edge(m)
                else:
                    m.run_in(waves, take_edge)
                m.jump(place, waves)

        return run

    def _fall_through(self, code: Code, position: int) -> None:
        blocks = self.d.fn.blocks
        if code.block.successors and position + 1 < len(blocks):
            code.add(self._jump(blocks[position + 1].number, control.always))
            return
        if self.d.meaning.edges:
            code.add(edges.observe_end(self.d))
        code.add(effects.fall_off)

    def _decoder(self) -> Callable[[Decoder, Instr], Op]:
        return self._decode_in_extents if self._has_extents else decode

    def _decode_in_extents(self, d: Decoder, instr: Instr) -> Op:
        found = self._extents
        d.in_whole_wave = instr in found.whole_wave
        d.in_strict_expression = is_strict = d.in_whole_wave or instr in found.strict_quads
        d.may_lack_helpers = self._helpers_vary and not (is_strict or instr in found.with_helpers)
        op = decode(d, instr)
        if is_strict and self._widens(instr):
            op = self._strictly(instr, op)
            return effects.in_order(op, self._strict_blurs.get(instr, nothing))
        return effects.in_order(op, self._blurs[instr]) if instr in self._blurs else op

    def _widens(self, instr: Instr) -> bool:
        """Whether an instruction of a strict expression runs in the expression's lanes."""
        opcode = instr.opcode
        if opcode.startswith(("V_SET_INACTIVE", "SI_CALL", "IMPLICIT_DEF", "V_CMPX")):
            return False
        if effects.writes_memory(opcode) and not crosses_lanes(opcode):
            return False
        if "SAVEEXEC" in opcode or instr.defs()[0].name.startswith(EXEC):
            return False
        bank = self.d.bank(instr.defs()[0])
        # Mask arithmetic that si-i1-copies adds is about the real EXEC.
        return self.d.meaning.filtered or bank is Bank.VECTOR or opcode.startswith("V_")

    def _strictly(self, instr: Instr, op: Op) -> Op:
        whole_wave = self.d.in_whole_wave
        merged = self.d.words(instr.defs()[0]) if instr in self._extents.merged else ()

        def run(m: Machine) -> None:
            saved, stored = m.exec, m.scalars[EXEC]
            m.exec = m.waves.lanes if whole_wave else packed.quads(saved)
            m.scalars[EXEC] = m.exec, 0
            m.select(m.group)
            op(m)
            moves.forget_lanes(m, merged, m.on & ~saved)
            m.exec, m.scalars[EXEC] = saved, stored
            m.select(m.group)

        return run


@lru_cache(maxsize=1024)
def _plain_jump(place: int, condition: control.Condition) -> Op:
    if condition is control.always:
        return lambda m: m.jump(place, m.group)

    def run(m: Machine) -> None:
        if waves := condition(m) & m.group:
            m.jump(place, waves)

    return run


def _is_written(mask: Reg, instrs: list[Instr]) -> bool:
    return any(
        registers.overlap(reg.name, mask.name)
        for instr in instrs
        if instr.opcode != "PHI"
        for reg in instr.defs()
    )
