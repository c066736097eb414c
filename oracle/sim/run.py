"""The dispatch loop: runs a program's waves, together wherever they are at the same block."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Final

import numpy as np

from oracle.sim import packed
from oracle.sim.entry import Entry
from oracle.sim.machine import Effect, Machine
from oracle.sim.program import Code, Program
from oracle.verdict import Step
from pylower.mir.model import Instr
from pylower.mir.printer import print_instr

_SHORT: Final = 8
_WATERFALL: Final = 70
"""Turns of a loop."""
_CHEAP: Final = 700
"""Steps that any loop may take."""


@dataclass
class Run:
    """What some waves did. Each has ended, was dropped, or ran out of steps."""

    machine: Machine
    steps: int = 0
    out_of_steps: int = 0
    reached: set[int] = field(default_factory=set)
    """Numbers of the blocks in which some wave had a live lane on."""
    path: list[Step] = field(default_factory=list)
    """Kept only when tracing."""
    step_of: dict[int, int] = field(default_factory=dict)
    """When tracing, the place in `path` of each effect, by the effect's `id`."""


def default_budget(program: Program) -> int:
    """Enough steps for a waterfall over 64 values inside a few short loops."""
    return 2 * program.size + 8000


class _Loops:
    """Decides when to give up on waves that are about to go round a loop again."""

    def __init__(self, program: Program, budget: int, patient: bool) -> None:
        self._budget = budget
        self._most_turns = math.inf if patient else _WATERFALL if program.has_waterfall else _SHORT
        self._turns = [0] * len(program.blocks)
        self._began = self._turns.copy()
        self._last = -1

    def overstay(self, m: Machine, place: int, steps: int) -> bool:
        """Past the budget only short loops go on, so that the waves behind get their turn."""
        goes_back, self._last = place <= self._last, place
        if not goes_back:
            self._turns[place], self._began[place] = 0, steps
            return False
        turns = self._turns[place] = self._turns[place] + 1
        if steps > self._budget:
            return turns > _SHORT or steps > 2 * self._budget
        is_long = turns > self._most_turns and steps - self._began[place] > _CHEAP
        return is_long and bool(m.waiting or m.ended)


def run(
    program: Program,
    entry: Entry,
    waves: int,
    budget: int,
    *,
    patient: bool = False,
    trace: bool = False,
) -> Run:
    """Run a set of waves; just one if `trace` is set.

    Unless `patient`, a long loop is also given up when other waves have got past it.
    """
    m = entry.machine(program, waves)
    result = Run(m)
    waiting, reached = m.waiting, result.reached
    waiting[0] = waves
    loops = _Loops(program, budget, patient)
    shown: dict[Instr, tuple[int, str]] = {}
    with np.errstate(all="ignore"):
        while waiting:
            place = min(waiting)
            code, group = program.blocks[place], waiting.pop(place)
            if loops.overstay(m, place, result.steps):
                result.out_of_steps |= group
                continue
            result.steps += len(code.ops)
            m.select(group)
            m.alone = not waiting
            number = code.block.number
            m.saw_live_lane = number in reached or m.on & m.live != 0
            if trace:
                _trace(program, code, result, packed.lowest_bit(waves) // 64, shown)
            else:
                for op in code.ops:
                    op(m)
                    if not m.group:
                        break
            if m.saw_live_lane:
                reached.add(number)
    return result


def _trace(
    program: Program, code: Code, result: Run, wave: int, shown: dict[Instr, tuple[int, str]]
) -> None:
    """`shown` keeps each instruction's place and text for the next turn of a loop."""
    m, block, lanes = result.machine, code.block, packed.wave_set(wave)
    result.path.append(Step(block.number, -1, "", packed.of_wave(m.exec, wave)))
    for op, instr in zip(code.ops, code.origins, strict=True):
        before, effects, wave_effects = m.exec, len(m.effects), len(m.wave_effects)
        op(m)
        new: list[Effect] = m.effects[effects:] + m.wave_effects[wave_effects:]
        stopped = not (m.group or m.waiting)
        if instr and (new or stopped or (before ^ m.exec) & lanes):
            if instr not in shown:
                shown[instr] = block.instrs.index(instr), print_instr(instr, program.fn).strip()
            result.path.append(Step(block.number, *shown[instr], packed.of_wave(m.exec, wave)))
        for effect in new:
            result.step_of[id(effect)] = len(result.path) - 1
        if not m.group:
            break
