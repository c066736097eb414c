"""A run of one wave that remembers what each step read and wrote."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from oracle.concrete.simulation import Simulation, Start
from oracle.semantics.registers import Registers, Word, Words
from oracle.semantics.value import Value
from oracle.stages.program import Code, Program
from pylower.mir.model import Block, Instr


@dataclass(slots=True)
class Executed:
    block: Block
    instr: Instr | None
    """None for the entry to the block, or a step that no one instruction stands for."""
    exec_before: int
    exec_after: int = 0
    is_entry: bool = False
    is_notable: bool = False
    """Whether it changed EXEC, was observed, stored, or ended the wave."""
    reads: list[tuple[Words, Value]] = field(default_factory=list)
    writes: list[tuple[Words, Value, Value]] = field(default_factory=list)
    """Each with the bit for where it was written."""


class _Watched(Registers):
    def __init__(self, initial: Callable[[Word], Value]) -> None:
        super().__init__(initial)
        self.step: Executed | None = None

    def read(self, words: Words, where: Value) -> Value:
        value = super().read(words, where)
        if self.step:
            self.step.reads.append((words, value))
        return value

    def write(self, words: Words, value: Value, where: Value) -> None:
        super().write(words, value, where)
        if self.step:
            self.step.writes.append((words, value, where))


class Traced(Simulation):
    registers: _Watched
    register_file = _Watched

    def __init__(self, program: Program, start: Start, **options: Any) -> None:
        super().__init__(program, start, **options)
        self.tracks_undefined = True
        self.history: list[Executed] = []
        self.entry_exec = self._exec_now()

    def _exec_now(self) -> int:
        return self.registers.read(self.exec_words, self.start.waves.everyone).frozen.as_int() or 0

    def run_block(self, code: Code) -> None:
        if self.call_depth or not any(code is each for each in self.program.blocks):
            return super().run_block(code)  # A callee's steps count as the call's.
        mask = self._exec_now()
        self.history.append(Executed(code.block, None, mask, mask, True, True))
        for step, instr in zip(code.steps, code.origins, strict=True):
            self.time = len(self.history)
            executed = self.registers.step = Executed(code.block, instr, mask)
            self.history.append(executed)
            effects = len(self.observations) + len(self.memory.log)
            step(self)
            self.registers.step = None
            mask = executed.exec_after = self._exec_now()
            has_effect = effects != len(self.observations) + len(self.memory.log)
            is_over = self.running.is_zero
            executed.is_notable = bool(instr) and (
                has_effect or is_over or mask != executed.exec_before
            )
            if self.is_stopped:
                break
