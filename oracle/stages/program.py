"""Turns a function into steps, with one list for each block.

Most instructions act where they stand. The exceptions are all here:

- SI_ELSE rejoins the waiting lanes at the start of its block.
- SI_END_CF acts at the start of its block, unless its mask is written earlier in the block.
- SI_IF, SI_ELSE and SI_LOOP jump after the terminators that follow them.
- A vector or `vreg_1` PHI has a hidden register. Each predecessor writes it for its active lanes
  before its terminators, and the PHI reads it once the block's lanes are back.
- A scalar PHI follows the edge that the wave takes.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from oracle.semantics import calls, control, moves
from oracle.semantics.decode import decode
from oracle.semantics.decoder import Decoder
from oracle.semantics.meaning import Meaning
from oracle.semantics.moves import Move
from oracle.semantics.operands import STACK_POINTER, Boolean, Computed, Constant, Operand, register
from oracle.semantics.registers import word
from oracle.semantics.state import Ending, State, Step, UnsupportedError, nothing
from oracle.stages import block_entries, meaning, schedule
from oracle.stages.frames import Frame, Layout
from oracle.stages.strict import StrictDecoding
from oracle.stages.symbols import Module, Symbols
from pylower.isa import registers
from pylower.isa.opcodes import BRANCHING_PSEUDOS, opcode
from pylower.mir import model
from pylower.mir.model import Block, Function, Instr, Label, OperandError, Reg

_ONLY_JUMPS: Final = control.BRANCHES.difference(BRANCHING_PSEUDOS)


@dataclass(slots=True)
class Code:
    """One decoded block."""

    block: Block
    steps: list[Step]
    origins: list[Instr | None]
    """The instruction that each step comes from."""

    def add(self, step: Step, origin: Instr | None = None) -> None:
        if step is not nothing:
            self.steps.append(step)
            self.origins.append(origin)


class Program(NamedTuple):
    fn: Function
    meaning: Meaning
    frame: Frame
    module: Module
    blocks: list[Code]
    """The entry is first, and each loop comes before what follows it."""
    size: int
    unknown: Counter[str]
    """The operations that are only hashed, for want of a meaning."""
    callees: Callable[[str], Program] | None = None
    """Gives what `State.call` runs, if that is not the module's final code."""

    @property
    def is_ir(self) -> bool:
        """Its `fn` then only names the blocks and the instructions."""
        return self.callees is not None

    @property
    def loops(self) -> int:
        """How many edges go back."""
        places = {code.block.number: place for place, code in enumerate(self.blocks)}
        return sum(
            places.get(successor, len(places)) <= place
            for place, code in enumerate(self.blocks)
            for successor in code.block.successors
        )


def load(fn: Function, meaning: Meaning, layout: Layout, module: Module) -> Program:
    """Raises `UnsupportedError`, or `OperandError` for an instruction of the wrong shape."""
    if not fn.blocks:
        raise UnsupportedError("the function has no blocks")
    frame = Frame(fn, layout)
    loader = _Loader(fn, meaning, Symbols(fn, frame, module))
    by_number = {block.number: loader.block(at) for at, block in enumerate(fn.blocks)}
    codes = [by_number[number] for number in loader.places]
    if frame.has_frame_indices and not frame.is_entry:
        make_room = loader.d.operand(Reg(STACK_POINTER)), Constant(frame.stack_pointer, 32)
        codes[0].steps.insert(0, moves.in_parallel([make_room]))
        codes[0].origins.insert(0, None)
    size = sum([len(code.steps) for code in codes])
    return Program(fn, meaning, frame, module, codes, size, loader.d.unknown)


def load_callee(caller: Program, name: str) -> Program:
    if caller.callees:
        return caller.callees(name)
    callee = _final_code(caller.module, name, meaning.of_callee(caller.meaning))
    if callee.fn.target.wave_size != caller.fn.target.wave_size:
        raise UnsupportedError(f"it calls {name}, which has another wave size")
    return callee


@lru_cache(maxsize=128)
def _final_code(module: Module, name: str, how: Meaning) -> Program:
    return load(module.functions[name], how, Layout(), module)


class _Loader:
    def __init__(self, fn: Function, meaning: Meaning, symbols: Symbols) -> None:
        self.d, self._symbols = Decoder(fn, meaning, symbols), symbols
        self.places = {block: place for place, block in enumerate(schedule.order(fn))}
        opcodes = fn.opcodes()
        strict = StrictDecoding(self.d, opcodes)
        self._decode = strict.decode if strict.is_needed else decode
        self._follows_pc = any(name.startswith("S_GETPC") for name in opcodes)
        self._latches: dict[int, list[Move]] = defaultdict(list)
        self._commits: dict[int, list[Move]] = defaultdict(list)
        self._edges: dict[tuple[int, int], list[Move]] = defaultdict(list)
        for block in fn.blocks if "PHI" in opcodes else ():
            for instr in block.instrs:
                if instr.opcode == "PHI":
                    self._add_phi(block.number, instr)

    def _add_phi(self, block: int, phi: Instr) -> None:
        d, result = self.d, phi.reg(0)
        if not result.is_virtual:
            raise OperandError(phi, "a PHI defines a virtual register")
        parts = [part for part, _ in moves.moves_of(d, result, 0)]
        hidden = [
            register((word(f"{result.name} next {n}", True, part.width),))
            for n, part in enumerate(parts)
        ]
        if parts[0].per_lane:
            self._commits[block] += zip(parts, hidden, strict=True)
        for value, edge in zip(phi.operands[1::2], phi.operands[2::2], strict=False):
            if type(edge) is not Label:
                raise OperandError(phi, "a PHI takes pairs of a register and a block")
            sources = [source for _, source in moves.moves_of(d, result, value)]
            if parts[0].per_lane:
                self._latches[edge.block] += zip(hidden, sources, strict=True)
            else:
                sources = [self._as_uniform(value, source) for source in sources]
                self._edges[edge.block, block] += zip(parts, sources, strict=True)

    def _as_uniform(self, value: model.Operand, source: Operand) -> Operand:
        """A `vreg_1` that a scalar PHI reads is uniform, so its bits count in every lane."""
        if not isinstance(source, Boolean):
            return source
        copied = self._copied.get(value.name) if type(value) is Reg else None
        if copied and copied.is_virtual and not self.d.is_vector(copied):
            return self.d.mask(copied)
        return Computed(lambda state: source.bit.read_all(state).ballot(state.size), source.width)

    @cached_property
    def _copied(self) -> dict[str, Reg]:
        return {i.reg(0).name: i.reg(1) for i in self.d.fn.instrs() if i.opcode == "COPY"}

    def block(self, position: int) -> Code:
        d = self.d
        block = d.block = d.fn.blocks[position]
        code = Code(block, [], [])
        revivals = block_entries.revivals(d, block) if d.meaning.block_entries else {}
        if d.meaning.block_entries and position:
            code.add(block_entries.observe_entry(d, block, position))
        early = self._rejoin(code)
        commits, latches = self._commits.get(block.number), self._latches.get(block.number)
        commit = moves.in_parallel(commits) if commits else nothing
        latch = moves.in_parallel(latches) if latches else nothing
        code.add(commit)
        late: list[Instr] = []
        ends_in_barrier = False
        for instr in block.instrs:
            name, described = instr.opcode, opcode(instr.opcode)
            if name == "PHI" or instr in early or described.is_debug:
                continue
            code.add(revivals.get(instr, nothing))
            ends_in_barrier = described.is_barrier or described.is_return
            if described.is_terminator:
                code.add(latch)
                latch = nothing
                self._add_terminator(code, instr, late)
                continue
            code.add(self._decode(d, instr), instr)
            if self._follows_pc:
                self._symbols.pass_over(instr)
            if name == "SI_END_CF":
                code.add(commit)
        code.add(latch)
        self._add_jumps(code, late)
        if not ends_in_barrier:
            self._fall_through(code, position)
        return code

    def _add_terminator(self, code: Code, instr: Instr, late: list[Instr]) -> None:
        successors = code.block.successors
        if opcode(instr.opcode).is_barrier:
            self._add_jumps(code, late)
        if instr.opcode in _ONLY_JUMPS:
            self._add_jumps(code, [instr])
        elif instr.opcode == "S_SETPC_B64" and len(successors) == 1:  # A long branch.
            code.add(self._jump(successors[0], control.always), instr)
        else:
            code.add(self._decode(self.d, instr), instr)
            if instr.opcode in BRANCHING_PSEUDOS:
                late.append(instr)

    def _rejoin(self, code: Code) -> set[Instr]:
        """Bring back the lanes that wait for this block. Gives the instructions that are done."""
        early: set[Instr] = set()
        instrs = code.block.instrs
        for index, instr in enumerate(instrs):
            if instr.opcode == "SI_ELSE":
                code.add(control.rejoin_for_else(self.d, instr), instr)
            elif instr.opcode == "SI_END_CF" and not _is_written(instr.reg(0), instrs[:index]):
                code.add(self._decode(self.d, instr), instr)
                early.add(instr)
        return early

    def _add_jumps(self, code: Code, branches: list[Instr]) -> None:
        for instr in branches:
            targets = instr.targets()
            if len(targets) != 1 or targets[0] not in self.places:
                raise OperandError(instr, f"{instr.opcode} must name one block of the function")
            code.add(self._jump(targets[0], control.condition_of(self.d, instr)), instr)
        branches.clear()

    def _jump(self, target: int, condition: control.Condition) -> Step:
        place = self.places[target]
        if not (phis := self._edges.get((self.d.block.number, target))):
            return lambda state: state.jump(condition(state), place)
        take_edge = moves.in_parallel(phis)

        def run(state: State) -> None:
            waves = condition(state) & state.running
            state.in_waves(waves, take_edge)
            state.jump(waves, place)

        return run

    def _fall_through(self, code: Code, position: int) -> None:
        d, blocks = self.d, self.d.fn.blocks
        if code.block.successors and position + 1 < len(blocks):
            code.add(self._jump(blocks[position + 1].number, control.always))
        elif d.meaning.has_epilog and d.meaning.is_candidate and position + 1 == len(blocks):
            code.add(calls.returning(d, "the end of the code", d.meaning.returned or (), False))
        else:
            code.add(block_entries.observe_end(d) if d.meaning.block_entries else nothing)
            code.add(lambda state: state.end(state.running, Ending.FELL_OFF))


def _is_written(mask: Reg, instrs: list[Instr]) -> bool:
    return any(
        registers.overlap(reg.name, mask.name)
        for instr in instrs
        if instr.opcode != "PHI"
        for reg in instr.defs()
    )
