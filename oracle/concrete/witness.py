"""Turns a mismatch into a counterexample that a person can follow."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Final

import numpy as np

from oracle.concrete.blame import Blame, Search
from oracle.concrete.compare import Mismatch
from oracle.concrete.simulation import Observation, Simulation
from oracle.concrete.stored import Difference
from oracle.concrete.trace import Executed, Traced
from oracle.semantics.memory import REGION_APERTURE
from oracle.semantics.operands import SHARED_APERTURE, words_of
from oracle.semantics.state import EXEC_WORDS
from oracle.semantics.value import Value
from oracle.verdict import Counterexample, Step
from pylower.mir.model import Function, Reg
from pylower.mir.printer import print_instr
from pylower.mir.source import source_line

_LONGEST_PATH: Final = 400
_MOST_INPUTS: Final = 48
_MEMORIES: Final = {SHARED_APERTURE >> 32: "LDS", REGION_APERTURE >> 32: "GDS"}


def _number(number: int, width: int) -> str:
    if width == 1:
        return str(number)
    digits = f"{number:#0{width // 4 + 2}x}"
    if width != 32:
        return digits
    if number < 1 << 16 or number >= (1 << 32) - (1 << 16):
        return f"{digits} ({np.uint32(number).view(np.int32)})"
    return f"{digits} ({np.uint32(number).view(np.float32):.7g} as a float)"


def _shown(number: int, width: int, undefined: int) -> str:
    if undefined == (1 << width) - 1:
        return "undefined"
    if undefined:
        return f"{number & ~undefined:#x}, undefined in bits {undefined:#x}"
    return _number(number, width)


def _value(value: Value, wave: int, lane: int | None) -> str:
    def pick(bits: Value) -> int:
        data = np.atleast_2d(bits.data)
        return int(data[wave % data.shape[0], (lane or 0) % data.shape[1]])

    return _shown(pick(value), value.width, pick(value.undefined_bits))


def _with_values(seen: Observation, mismatch: Mismatch) -> str:
    pairs = zip(seen.site.labels, seen.values, strict=False)
    shown = [(label, value) for label, value in pairs if not label.startswith("whether")][:2]
    values = [f"{label} = {_value(value, mismatch.wave, mismatch.lane)}" for label, value in shown]
    return f", with {'; '.join(values)}" if values else ""


def _action(seen: Observation | None, mismatch: Mismatch) -> str:
    return f"it takes effect{_with_values(seen, mismatch)}" if seen else "nothing more"


def _manner(key: Hashable) -> str:
    match key:
        case "target", target, (enabled, is_compressed, has_valid_mask):
            flags = f"en = {enabled:#06b}, compr = {is_compressed:d}, vm = {has_valid_mask:d}"
            return f"an export to target {target} with {flags}"
        case tuple():
            return " ".join(map(str, key))
    return str(key)


def _in_memory(found: Difference) -> tuple[str, str, str]:
    space = _MEMORIES.get(found.address >> 32)
    address = found.address & 0xFFFF_FFFF if space else found.address
    store, verb = (found.made, "left by") if found.made else (found.due, "due from")
    what = f"the {'word' if found.size == 4 else 'byte'} at {address:#x} in {space or 'memory'}"
    width = 8 * found.size
    return (
        f"{what}, {verb} {store.record.access.where}" if store else what,
        _number(found.expected, width),
        _shown(found.actual, width, found.undefined_bits),
    )


def _in_words(mismatch: Mismatch, candidate: Simulation) -> tuple[str, str, str]:
    want, got = mismatch.expected, mismatch.actual
    if mismatch.memory:
        return _in_memory(mismatch.memory)
    if mismatch.kind == "endless":
        return "the wave", "it ends", f"it still runs after {candidate.total_steps} steps"
    if mismatch.kind == "runaway":
        return "the wave", "it ends", "it runs off the end of the code"
    if want and got and mismatch.kind != "other":
        expected, actual = (
            _value(each.values[mismatch.operand], mismatch.wave, mismatch.lane)
            for each in (want, got)
        )
        return f"{want.site.labels[mismatch.operand]} at {want.site.where}", expected, actual
    seen = want or got
    expected, actual = _action(want, mismatch), _action(got, mismatch)
    if want and got and want.site.key != got.site.key:
        expected, actual = _manner(want.site.key), _manner(got.site.key)
    if want and got and want.site.where != got.site.where:
        actual += f", at {got.site.where}"
    return seen.site.where if seen else "", expected, actual


def without_paths(mismatch: Mismatch, candidate: Simulation) -> Counterexample:
    """What went wrong, and in which lane."""
    what, expected, actual = _in_words(mismatch, candidate)
    start, row = candidate.start, mismatch.wave
    wave = start.waves.waves[row]
    masks = np.resize(start.waves.value(start.entry.exec or start.entry.launched).data, row + 1)
    return Counterexample(
        kind="undefined" if mismatch.kind == "value" and actual == "undefined" else mismatch.kind,
        wave=wave.seed,
        wave_size=candidate.size,
        entry_exec=int(masks[row]),
        lane=mismatch.lane,
        what=what,
        expected=expected,
        actual=actual,
        data=wave,
    )


def _text(step: Executed, fn: Function) -> str:
    return print_instr(step.instr, fn).strip() if step.instr else ""


def path_of(run: Traced, until: int = 0, longest: int | None = _LONGEST_PATH) -> list[Step]:
    """The notable steps, up to the one at this time or further."""
    steps: list[Step] = []
    for time, step in enumerate(run.history):
        if longest and time > until and len(steps) >= longest:
            break
        if step.is_entry or (
            step.instr and (step.is_notable or time == until) and not _is_jump(step)
        ):
            index = step.block.instrs.index(step.instr) if step.instr else -1
            steps.append(
                Step(step.block.number, index, _text(step, run.program.fn), step.exec_after)
            )
    return steps


def _is_jump(step: Executed) -> bool:
    return bool(step.instr and step.instr.targets()) and step.exec_before == step.exec_after


def _live_ins(run: Traced, lane: int | None) -> tuple[tuple[str, str], ...]:
    regs = [Reg(live_in.name) for live_in in run.program.fn.blocks[0].live_ins]
    words = [each for reg in regs for each in words_of(reg, "", run.size)]
    return tuple((each.name, _value(run.initial(each), 0, lane)) for each in words)


def _arguments_and_loads(run: Traced, lane: int | None) -> tuple[tuple[str, str], ...]:
    """What a lane of IR got from outside. In a loop, the first turn counts."""
    found: dict[str, str] = {}
    for step in run.history:
        is_load = step.instr and " = load " in step.instr.opcode
        if is_load or (step.instr is None and step.block is run.history[0].block):
            for (first, *_), value, _ in step.writes:
                if first.name[0] == "%" and step.exec_before >> (lane or 0) & 1:
                    found.setdefault(first.name, _value(value, 0, lane))
    return tuple(found.items())[:_MOST_INPUTS]


def _harm(blame: Blame, step: Executed, lane: int | None) -> str:
    if blame.words and blame.words[0] in EXEC_WORDS:
        is_on = step.exec_after >> (lane or 0) & 1
        whose = "EXEC otherwise" if lane is None else f"lane {lane} {'on' if is_on else 'off'}"
        return f"it leaves {whose}"
    if blame.expected is None or blame.actual is None:
        return ""
    name = blame.words[0].name
    name = name.partition(".")[0] if name[0] == "%" else name
    actual, expected = _value(blame.actual, 0, 0), _value(blame.expected, 0, 0)
    return f"it leaves {name} = {actual}, where the input has {expected}"


def counterexample(mismatch: Mismatch, reference: Traced, candidate: Traced) -> Counterexample:
    """From the mismatch of two traced runs of one wave."""
    memory, search = mismatch.memory, Search(reference, candidate, mismatch.lane)
    made = mismatch.actual or (memory and memory.made and memory.made.record)
    due = mismatch.expected or (memory and memory.due and memory.due.record)
    if mismatch.actual and mismatch.actual.site.breach:
        blame = search.from_register(mismatch.actual.time, mismatch.actual.site.breach)
    elif made and made.time:
        blame = search.from_wrong(made.time)
    else:
        blame = search.from_missing(due.time) if due else None
    seen_at = made.time if made else search.counterpart(due.time) if due else None
    if seen_at is None:
        seen_at = min(len(candidate.history) - 1, blame.time if blame else _LONGEST_PATH)
    path = path_of(candidate, seen_at)
    inputs = _arguments_and_loads if reference.program.is_ir else _live_ins
    example = replace(
        without_paths(mismatch, candidate),
        inputs=inputs(reference, mismatch.lane),
        input_path=tuple(path_of(reference, 2 * seen_at)),
        output_path=tuple(path),
        wrong_step=len(path_of(candidate, seen_at, 1)) - 1,
    )
    is_alike = reference.program.is_ir == candidate.program.is_ir
    if not (blame and is_alike) or not (step := candidate.history[blame.time]).instr:
        return example
    index, text = step.block.instrs.index(step.instr), _text(step, candidate.program.fn)
    culprit = Step(step.block.number, index, text, step.exec_after)
    line = source_line(candidate.program.fn, step.instr)
    source = f"{line[0]}:{line[1]}" if line else ""
    return replace(example, culprit=culprit, harm=_harm(blame, step, mismatch.lane), source=source)
