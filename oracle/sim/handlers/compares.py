"""Vector compares. V_CMP and V_CMPX share one predicate, in every encoding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from re import Match
from typing import Final

import numpy as np

from oracle.sim import packed
from oracle.sim.decoder import Decoder, defines, handles, split
from oracle.sim.handlers.vector_alu import sdwa_field, wide_value
from oracle.sim.machine import Machine, Op
from oracle.sim.packed import Array, Vector
from pylower.mir.model import Instr, Operand

Predicate = Callable[[Array, Array], Array]

_NEGATE, _ABSOLUTE, _HIGH_HALF = 1, 2, 4


def _negated(predicate: Predicate) -> Predicate:
    return lambda a, b: ~predicate(a, b)


_ORDERED: Final[dict[str, Predicate]] = {
    "F": lambda a, b: np.zeros(a.shape, bool),
    "LT": np.less,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GT": np.greater,
    "LG": lambda a, b: (a < b) | (a > b),
    "GE": np.greater_equal,
    "O": lambda a, b: (a == a) & (b == b),
}
PREDICATES: Final[dict[str, Predicate]] = {
    **_ORDERED,
    **{f"N{name}": _negated(_ORDERED[name]) for name in ("LT", "EQ", "LE", "GT", "LG", "GE")},
    "NE": np.not_equal,
    "U": _negated(_ORDERED["O"]),
    "T": _negated(_ORDERED["F"]),
    "TRU": _negated(_ORDERED["F"]),
}


def _in_class(a: Array, classes: Array) -> Array:
    """Bits 0 and 1 of `classes` are the NaNs, and 2 to 9 run from -inf to +inf."""
    info = np.finfo(a.dtype)
    size = np.abs(a)
    rank = (size > 0).astype(np.uint32) + (size >= info.smallest_normal) + np.isinf(a)
    quiet = a.view(f"u{a.itemsize}") >> info.nmant - 1 & 1
    bit = np.where(np.isnan(a), quiet, np.where(np.signbit(a), 5 - rank, 6 + rank))
    result: Array = (classes >> bit.astype(np.uint32) & 1) != 0
    return result


def _source(
    d: Decoder, op: Operand, kind: str, bits: int, modifier: Operand, selector: Operand | None
) -> Callable[[Machine], Vector]:
    """Reads an operand as numbers of a kind (`u`, `i` or `f`) and width."""
    words = d.words(op, 2 if bits == 64 else 1)
    if (kind, bits, modifier, selector) == ("u", 32, 0, None):
        return words[0].active
    flags = modifier if type(modifier) is int else 0
    storage, view = np.dtype(f"u{bits // 8}"), np.dtype(f"{kind}{bits // 8}")

    def read(m: Machine) -> Vector:
        values, unknown = wide_value(m, words) if bits == 64 else words[0].active(m)
        if selector is not None:
            values = sdwa_field(values, selector, kind != "f" and flags != 0)
        elif flags & _HIGH_HALF and bits == 16:
            values = values >> 16
        values = values.astype(storage, copy=False).view(view)
        if flags and kind == "f":
            values = np.abs(values) if flags & _ABSOLUTE else values
            values = -values if flags & _NEGATE else values
        return values, unknown

    return read


def _layout(operands: Sequence[Operand]) -> Sequence[Operand]:
    """Modifier, source, modifier, source."""
    if len(operands) == 2:
        return 0, operands[0], 0, operands[1]
    if len(operands) == 3:
        return operands[0], operands[1], 0, operands[2]
    return operands[:4]


@handles(
    rf"V_CMPS?(X?)_({'|'.join(PREDICATES)}|CLASS)_([FIU])(16|32|64)"
    r"(?:_t16|_fake16)?(_nosdst)?_(e32|e64|sdwa)",
    plain=True,
)
def _compare(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    writes_exec, name, kind, bits = match[1], match[2], match[3].lower(), int(match[4])
    results, operands = split(instr)
    a_modifier, a, b_modifier, b = _layout(operands)
    a_selector, b_selector = operands[-2:] if match[6] == "sdwa" else (None, None)
    first = _source(d, a, kind, bits, a_modifier, a_selector)
    if name == "CLASS":
        predicate: Predicate = _in_class
        second = _source(d, b, "u", 32, 0, b_selector)
    else:
        predicate, second = PREDICATES[name], _source(d, b, kind, bits, b_modifier, b_selector)
    if results:
        to = d.mask(results[0])
    else:
        to = d.vcc if not writes_exec or defines(instr, "$vcc") else d.word(0)

    def run(m: Machine) -> None:
        (x, x_unknown), (y, y_unknown) = first(m), second(m)
        mask, unknown = packed.to_mask(predicate(x, y)) & m.on, (x_unknown | y_unknown) & m.on
        to.put_scalar(m, mask, unknown)
        if writes_exec:
            m.put_exec(mask, unknown)

    return run
