"""Vector compares. V_CMP and V_CMPX share one predicate, in every encoding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import call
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
_Reading = tuple[str, int, Operand, Operand | None]
"""The arguments of `_numbers` for one source."""

_AS_STORED: Final[_Reading] = "u", 32, 0, None
_NEGATE, _ABSOLUTE, _HIGH_HALF = 1, 2, 4
_TYPES: Final = {
    (kind, bits): np.dtype(f"{kind}{bits // 8}") for kind in "uif" for bits in (16, 32, 64)
}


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


def _numbers(
    values: Array, kind: str, bits: int, modifier: Operand, selector: Operand | None
) -> Array:
    """A source's lanes as numbers of a kind (`u`, `i` or `f`) and width."""
    flags = modifier if type(modifier) is int else 0
    if selector is not None:
        values = sdwa_field(values, selector, kind != "f" and flags != 0)
    elif flags & _HIGH_HALF and bits == 16:
        values = values >> 16
    if values.itemsize != bits // 8:
        values = values.astype(_TYPES["u", bits])
    if kind != "u":
        values = values.view(_TYPES[kind, bits])
    if flags and kind == "f":
        values = np.abs(values) if flags & _ABSOLUTE else values
        values = -values if flags & _NEGATE else values
    return values


@lru_cache(maxsize=1024)
def _test(name: str, first: _Reading, second: _Reading) -> Callable[[Array, Array], int]:
    """Gives the lanes in which the predicate holds."""
    predicate = _in_class if name == "CLASS" else PREDICATES[name]
    if first == second == _AS_STORED:
        return lambda a, b: packed.to_mask(predicate(a, b))
    return lambda a, b: packed.to_mask(predicate(_numbers(a, *first), _numbers(b, *second)))


def _source(d: Decoder, op: Operand, bits: int) -> Callable[[Machine], Vector]:
    return partial(wide_value, words=d.words(op, 2)) if bits == 64 else d.word(op).active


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
    b_kind, b_bits, b_modifier = ("u", 32, 0) if name == "CLASS" else (kind, bits, b_modifier)
    first, second = _source(d, a, bits), _source(d, b, b_bits)
    test = _test(
        name, (kind, bits, a_modifier, a_selector), (b_kind, b_bits, b_modifier, b_selector)
    )
    if results:
        to = d.mask(results[0])
    else:
        to = d.vcc if not writes_exec or defines(instr, "$vcc") else d.word(0)

    def run(m: Machine) -> None:
        (x, x_unknown), (y, y_unknown) = first(m), second(m)
        mask, unknown = m.results.of_two(call, test, x, y) & m.on, (x_unknown | y_unknown) & m.on
        to.put_scalar(m, mask, unknown)
        if writes_exec:
            m.put_exec(mask, unknown)

    return run
