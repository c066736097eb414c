"""Vector compares of every type, condition and encoding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from fuzz.generate.exec_masking.machine import (
    INLINE_CONSTANTS,
    SPARE_PAIRS,
    SPARES,
    VECTOR_PAIRS,
    VECTORS,
    Machine,
    define,
    enclosing,
    use,
)
from fuzz.generate.operands import complete, instruction
from pylower.isa.registers import parts
from pylower.mir.model import Instr, Operand, Reg

_INTEGER_CONDITIONS: Final = (*("LT", "GT", "LE", "GE", "NE", "EQ") * 3, "T", "F")
_FLOAT_CONDITIONS: Final = (
    *("LT", "GT", "LE", "GE", "LG", "EQ", "O", "U", "F"),
    *("NLT", "NGT", "NLE", "NGE", "NLG", "NEQ", "TRU", "CLASS"),
)
_COMMON_TYPES: Final = ("U32", "I32", "F32")
_ALL_TYPES: Final = (*_COMMON_TYPES * 2, "U64", "I64", "F64", "U16", "I16", "F16")
_VECTOR_SOURCES: Final = {1: VECTORS + SPARES, 2: VECTOR_PAIRS + SPARE_PAIRS}


def compare(machine: Machine, result: str, scalars: Sequence[str]) -> Instr:
    """A compare into `result`. Its sources may be parts of the masks in `scalars`."""
    choices = machine.choices
    kind = choices.pick(_ALL_TYPES if "all-compares" in machine.features else _COMMON_TYPES)
    if kind.endswith("16") and machine.target.generation < 80:
        kind = kind[0] + "32"
    is_float = kind[0] == "F"
    condition = choices.pick(_FLOAT_CONDITIONS if is_float else _INTEGER_CONDITIONS)
    if condition == "CLASS":
        operands: list[Operand] = [choices.below(4), use(choices.pick(VECTORS)), choices.below(64)]
        return instruction("V_CMP_CLASS_F32_e64", define(result), *operands)
    words, stem = 2 if kind.endswith("64") else 1, f"V_CMP_{condition}_{kind}"
    vector = use(choices.pick(_VECTOR_SOURCES[words]))
    sources: list[Operand] = [_any_source(machine, words, scalars), vector]
    flags = ("nofpexcept",) if is_float and choices.chance(0.5) else ()
    if kind.endswith("16"):
        on_halves = machine.spelling.has_half_operands and choices.chance(0.5)
        sources = [_vector_half(machine, each) for each in sources] if on_halves else sources
        stem += machine.spelling.half_suffix(on_halves)
    elif result == machine.target.vcc and machine.sometimes("short-compares", 0.1):
        return Instr(f"{stem}_e32", complete(f"{stem}_e32", tuple(sources), {}), flags)
    else:
        if machine.target.generation >= 100 and choices.chance(0.1):
            sources[1] = _any_source(machine, words, scalars)
        if choices.chance(0.5):
            sources.reverse()
    named = dict(zip(("src0", "src1"), sources, strict=True))
    if is_float:
        bits = choices.below(32)
        named |= {"src0_modifiers": bits & 3, "src1_modifiers": bits >> 2 & 3, "clamp": bits >> 4}
    older = kind.endswith("16") and not machine.spelling.has_half_operands
    return Instr(
        f"{stem}_e64", complete(f"{stem}_e64", (define(result),), named, older=older), flags
    )


def _any_source(machine: Machine, words: int, scalars: Sequence[str]) -> Operand:
    choices = machine.choices
    if machine.sometimes("stray-operands", 0.25):
        mask = choices.pick(scalars)
        name = enclosing(mask, 2) if words == 2 else choices.pick(parts(mask))
        if len(parts(name)) == words:
            return use(name)
    kind = choices.below(5)
    if kind < 2:
        return choices.pick(INLINE_CONSTANTS)
    if kind < 4:
        return use(choices.pick(_VECTOR_SOURCES[words]))
    return use(machine.scalar_input(words))


def _vector_half(machine: Machine, source: Operand) -> Operand:
    if type(source) is Reg and source.name in _VECTOR_SOURCES[1]:
        return use(source.name + machine.choices.pick(("_lo16", "_hi16")))
    return source
