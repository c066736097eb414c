"""Puts a counterexample into words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from oracle.verdict import Counterexample, Step, Wave

_KINDS: Final = {
    "value": "wrong value",
    "undefined": "undefined value",
    "missing": "missing effect",
    "extra": "extra effect",
    "other": "different effect",
    "endless": "endless run",
    "runaway": "missing return",
}
_SHOWN_STEPS: Final = 60
_SHOWN_INPUTS: Final = 4


def hex_mask(mask: int, wave_size: int) -> str:
    return f"0x{mask:0{wave_size // 4}x}"


def _who(example: Counterexample) -> str:
    return f"wave {example.wave}" + ("" if example.lane is None else f", lane {example.lane}")


def summary(example: Counterexample) -> str:
    """One line."""
    head = f"{_KINDS[example.kind]} in {_who(example)}: {example.what}"
    if example.kind in ("missing", "extra"):
        return head
    return f"{head}: expected {example.expected}, got {example.actual}"


def show_path(
    steps: Sequence[Step], wave_size: int, lane: int | None = None, mark: int | None = None
) -> str:
    """A line for each step, with EXEC after it. Long paths are cut, but never at step `mark`."""
    around = len(steps) if mark is None else mark
    lines: list[str] = []
    for at, step in enumerate(steps):
        if at >= _SHOWN_STEPS // 2 and abs(at - around) > _SHOWN_STEPS // 4:
            if lines[-1] != "     ...":
                lines.append("     ...")
            continue
        state = "" if lane is None else " on " if step.exec >> lane & 1 else " off"
        text = f"  {step.text.partition(' :: ')[0]}" if step.text else f"bb.{step.block}:"
        lines.append(
            f"  {'=>' if at == mark else '  '} {hex_mask(step.exec, wave_size)}{state}  {text}"
        )
    return "\n".join(lines)


def _chosen(wave: Wave, lane: int) -> str:
    """The first of the registers, arguments and words of memory that it spells out."""
    parts = [
        f"{name} = {value if isinstance(value, int) else value[lane % len(value)]:#x}"
        for name, value in wave.inputs.items()
        if name.startswith(("$", "argument"))
    ]
    parts += [f"[{address:#x}] = {word:#x}" for address, word in wave.memory.items()]
    more = len(parts) - _SHOWN_INPUTS
    return ", ".join(parts[:_SHOWN_INPUTS] or ["its lanes"]) + f" and {more} more" * (more > 0)


def explain(example: Counterexample, verbose: bool = False) -> str:
    """Where the two runs part, and the values that differ. `verbose` adds the inputs and paths."""
    size, lane = example.wave_size, example.lane
    exec_ = hex_mask(example.entry_exec, size)
    lines = [f"{_KINDS[example.kind]} in {_who(example)}, with EXEC {exec_} at entry"]
    if example.data and example.data.is_solved:
        lines.append(f"a solver chose this wave: {_chosen(example.data, lane or 0)}")
    if culprit := example.culprit:
        place = f"bb.{culprit.block}" + (f" ({example.source})" if example.source else "")
        lines += [f"the runs part in {place}, at", f"  {culprit.text.partition(' :: ')[0]}"]
        lines += [f"  {example.harm}"] if example.harm else []
    lines += [example.what, f"  expected: {example.expected}", f"  actual:   {example.actual}"]
    if verbose:
        lines += ["inputs:", *(f"  {name} = {value}" for name, value in example.inputs)]
        lines += [
            "input's path, with EXEC after each step:",
            show_path(example.input_path, size, lane),
        ]
        lines += ["output's path:", show_path(example.output_path, size, lane, example.wrong_step)]
    return "\n".join(lines)
