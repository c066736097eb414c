"""Calling an operation's function: floats and their output modifiers, packed halves, and the
stand-in for a function that there is not."""

import re
from collections.abc import Callable
from typing import Any, Final

from oracle.semantics.binding.layout import Layout
from oracle.semantics.binding.sources import ABS, NEG, SEXT
from oracle.semantics.decoder import MODE, Decoder, Fields
from oracle.semantics.floats import Float, Mode, relaxed
from oracle.semantics.operations.registry import Pair
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat

Function = Callable[..., Any]

_OMOD_FACTORS: Final = (1.0, 2.0, 4.0, 0.5)
_FAST_MATH: Final = frozenset({"nsz", "nnan", "ninf"})
_APPLIED_FIELDS: Final = re.compile(
    r"\w+_sel|dst_unused|dpp_ctrl|dpp8|\w+_mask|bound_ctrl|fi|op_sel_hi|neg_lo|neg_hi"
)
"""What `binding` has applied, or what only repeats the modifiers."""


def on_floats(d: Decoder, f: Fields, layout: Layout, function: Function) -> Function:
    """The function on plain bits. It needs the further keywords `state` and `mode`."""
    are_floats = [source.kind is Float for source in layout.sources]
    flags = [flag for flag in f.instr.flags if flag in _FAST_MATH]
    takes_mode, generation = "mode" in layout.keywords, d.target.generation
    omod, clamp = f.immediate("omod"), f.immediate("clamp")
    if layout.name.startswith("V_DOT") and generation >= 110:
        omod = clamp = 0

    def call(*values: Value, state: State, mode: Mode, **keywords: Any) -> Any:
        sources = [
            Float(value, mode) if is_float else value
            for value, is_float in zip(values, are_floats, strict=True)
        ]
        results = function(*sources, **keywords, **({"mode": mode} if takes_mode else {}))
        result = results[0] if layout.has_second_result else results
        if isinstance(result, Float):
            result = _scaled(result, _OMOD_FACTORS[omod], generation) if omod else result
            result = clamped(result, generation) if clamp else result
        if flags and state.is_loose("nsz"):
            result = relaxed(result, [each for each in sources if isinstance(each, Float)], flags)
        bits = result.bits if isinstance(result, Float) else result
        return (bits, results[1]) if layout.has_second_result else bits

    return call


def _scaled(x: Float, factor: float, generation: int) -> Float:
    """Before gfx12, omod is ignored in IEEE mode and where results may be denormal."""
    if generation < 120 and (x.mode.ieee or not x.mode.flushes_results(x.width)):
        return x
    x = x.flushed()
    return (x * factor).flushed().unless(x.is_zero, 0)


def clamped(x: Float, generation: int) -> Float:
    """To the range from +0 to 1. A NaN becomes zero under DX10_CLAMP, which gfx12 always has."""
    is_nan = x.is_nan
    result = x.unless(x.gt(1), 1).unless(x.sign, 0)
    return result.unless(is_nan, 0 if x.mode.dx10_clamp or generation >= 120 else x)


def on_halves(function: Function) -> Function:
    def call(*pairs: Pair, **keywords: Any) -> Value:
        return concat(*[function(*halves, **keywords) for halves in zip(*pairs, strict=True)])

    return call


def unknown(d: Decoder, f: Fields, layout: Layout) -> Function:
    """An uninterpreted function of the sources, which needs the keyword `state`."""
    sources = {source.at for source in layout.sources}
    applied = {source.modifiers for source in layout.sources}
    fields = []
    for name, at in sorted(f.opcode.index.items()):
        op = f.instr.operands[at]
        if isinstance(op, int) and at not in sources:
            number = op & ~(NEG | ABS | SEXT) if at in applied else op
            if number and (name == "byte_sel" or not _APPLIED_FIELDS.fullmatch(name)):
                fields.append(f"{name}:{number}")
    name = " ".join([layout.name, *fields])
    d.unknown[name] += 1
    widths = [result.width for result in layout.results] or [1]
    if len(widths) == 1 and layout.has_second_result:
        widths.append(1)
    others = [d.operand(f["vdst_in"])] if "vdst_in" in f else []
    others += [MODE] if "$mode" in f.opcode.implicit_uses else []
    commutes = f.opcode.is_commutable and len({each.width for each in layout.sources[:2]}) == 1

    def call(*values: Value, state: State, bit: Value | None = None) -> Any:
        operands = [
            *values,
            *[each.read(state) for each in others],
            *([] if bit is None else [bit]),
        ]
        if commutes and len(values) > 1:
            a, b = operands[:2]
            is_less = a.ult(b)
            operands[:2] = is_less.select(a, b), is_less.select(b, a)
        results = [
            state.uninterpreted(name, [*operands, state.constant(number)], width)
            for number, width in enumerate(widths)
        ]
        return tuple(results) if layout.has_second_result else results[0]

    return call
