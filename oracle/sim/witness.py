"""Turns a mismatch into a counterexample that a person can follow."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from oracle.sim import cells, packed
from oracle.sim.entry import Entry
from oracle.sim.machine import Effect
from oracle.sim.matching import Mismatch
from oracle.sim.packed import WORD, Scalar, Vector
from oracle.sim.program import Program
from oracle.sim.run import Run
from oracle.verdict import Counterexample
from pylower.isa import registers
from pylower.isa.registers import Bank
from pylower.mir.printer import print_instr

_LONGEST_PATH = 400


def _number(word: int) -> str:
    if word < 1 << 16:
        return f"{word:#010x} ({word})"
    if word > WORD - (1 << 16):
        return f"{word:#010x} ({word - WORD - 1})"
    return f"{word:#010x} ({np.uint32(word).view(np.float32):.7g} as a float)"


def _value(value: Scalar | Vector, place: int) -> str:
    bits, unknown = value
    if not isinstance(bits, int):
        return "undefined" if unknown >> place & 1 else _number(int(bits[place]))
    word, gaps = packed.of_wave(bits, place // 64), packed.of_wave(unknown, place // 64)
    if gaps == WORD:
        return "undefined"
    return f"{word & ~gaps:#010x}, undefined in bits {gaps:#010x}" if gaps else _number(word)


def _where(effect: Effect) -> str:
    site = effect.site
    if site.instr:
        return f"{site.instr.opcode} in bb.{site.block}"
    return f"the {'end of' if 'end of' in str(site.key) else 'entry to'} bb.{site.block}"


def _action(effect: Effect | None, place: int) -> str:
    if effect is None:
        return "nothing more"
    if effect.site.instr is None:
        return _where(effect)
    text = print_instr(effect.site.instr).strip().partition(" :: ")[0]
    pairs = list(zip(effect.site.labels, effect.values, strict=True))[:6]
    values = "; ".join(f"{label} = {_value(value, place)}" for label, value in pairs)
    return f"bb.{effect.site.block}: {text}" + (f" with {values}" if values else "")


def _live_ins(program: Program, entry: Entry, place: int) -> tuple[tuple[str, str], ...]:
    m = entry.machine(program, packed.ALL)
    names = [p for live_in in program.fn.blocks[0].live_ins for p in registers.parts(live_in.name)]
    words = {name: cells.physical_words(name)[0] for name in names}
    return tuple(
        (name, _value(word.scalar(m) if word.bank is Bank.SCALAR else word.vector(m), place))
        for name, word in words.items()
    )


def _wrong_step(mismatch: Mismatch, output: Run, place: int) -> int:
    """Where the wrong effect happens; for a missing one, where it was due, or else the end."""
    if mismatch.actual is not None:
        return output.step_of[id(mismatch.actual)]
    if mismatch.expected is None or mismatch.whole_wave:
        return len(output.path) - 1
    site, effects = mismatch.expected.site, output.machine.effects
    own = [output.step_of[id(effect)] for effect in effects if effect.lanes >> place & 1]
    without_lane = [
        at
        for at, step in enumerate(output.path)
        if at > max(own, default=-1)
        and step.block == site.block
        and not step.exec >> place % 64 & 1
    ]
    alike = {output.step_of[id(effect)] for effect in effects if effect.site.key == site.key}
    return min(
        alike.intersection(without_lane), default=(without_lane or [len(output.path) - 1])[-1]
    )


def counterexample(
    mismatch: Mismatch, program: Program, entry: Entry, reference: Run, output: Run
) -> Counterexample:
    """From the mismatch of two traced runs of one wave."""
    place = packed.lowest_bit(mismatch.lanes)
    wrong_step = _wrong_step(mismatch, output, place)
    if mismatch.kind == "endless":
        wrong_step = min(wrong_step, _LONGEST_PATH - 1)
    return replace(
        without_paths(mismatch, entry, output),
        inputs=_live_ins(program, entry, place),
        input_path=tuple(reference.path[: max(_LONGEST_PATH, 2 * wrong_step)]),
        output_path=tuple(output.path[: max(_LONGEST_PATH, wrong_step + 1)]),
        wrong_step=wrong_step,
    )


def without_paths(mismatch: Mismatch, entry: Entry, output: Run) -> Counterexample:
    """What went wrong, and in which lane. Only a wrong ending needs `output` to be traced."""
    place = packed.lowest_bit(mismatch.lanes)
    want, got = mismatch.expected, mismatch.actual
    has_lane = not mismatch.whole_wave
    if mismatch.kind == "endless":
        what, expected, actual = "the wave", "it ends", f"it still runs after {output.steps} steps"
    elif mismatch.kind == "runaway":
        last = output.path[-1].block
        what, expected, actual = "the wave", "it ends", f"it runs off the end of bb.{last}"
    elif want and got and mismatch.kind != "other":
        what = f"{want.site.labels[mismatch.operand]} at {_where(want)}"
        expected, actual = (_value(e.values[mismatch.operand], place) for e in (want, got))
        has_lane |= not isinstance(want.values[mismatch.operand][0], int)
    else:
        what = "; ".join(_where(effect) for effect in [want or got] if effect)
        expected, actual = _action(want, place), _action(got, place)
    return Counterexample(
        kind=mismatch.kind,
        wave=entry.waves.round * packed.WAVES + place // 64,
        wave_size=entry.waves.size,
        entry_exec=packed.of_wave(entry.exec, place // 64),
        lane=place % 64 if has_lane else None,
        what=what,
        expected=expected,
        actual=actual,
    )
