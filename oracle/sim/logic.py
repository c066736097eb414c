"""Bitwise logic on scalars with unknown bits: `0 & unknown` is 0, and `1 | unknown` is 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from oracle.sim.packed import ALL, Scalar


def both(a: Scalar, b: Scalar, _field: int = 0) -> Scalar:
    (x, x_unknown), (y, y_unknown) = a, b
    if x_unknown or y_unknown:
        return x & y, x_unknown & (y | y_unknown) | y_unknown & x
    return x & y, 0


def either(a: Scalar, b: Scalar, _field: int = 0) -> Scalar:
    (x, x_unknown), (y, y_unknown) = a, b
    if x_unknown or y_unknown:
        return x | y, x_unknown & (y ^ ALL | y_unknown) | y_unknown & (x ^ ALL)
    return x | y, 0


def differ(a: Scalar, b: Scalar, _field: int = 0) -> Scalar:
    return a[0] ^ b[0], a[1] | b[1]


def invert(a: Scalar, field: int) -> Scalar:
    return a[0] ^ field, a[1]


def choose(where: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """`a` in the bits of `where`, and `b` in the others."""
    bits, unknown = where
    return b[0] ^ (a[0] ^ b[0]) & bits, (
        b[1] ^ (a[1] ^ b[1]) & bits | unknown & (a[0] ^ b[0] | a[1] | b[1])
    )


OPERATIONS: Final[dict[str, Callable[[Scalar, Scalar, int], Scalar]]] = {
    "AND": both,
    "OR": either,
    "XOR": differ,
    "ANDN1": lambda a, b, field: both(invert(a, field), b),
    "ANDN2": lambda a, b, field: both(a, invert(b, field)),
    "ORN1": lambda a, b, field: either(invert(a, field), b),
    "ORN2": lambda a, b, field: either(a, invert(b, field)),
    "NAND": lambda a, b, field: invert(both(a, b), field),
    "NOR": lambda a, b, field: invert(either(a, b), field),
    "XNOR": lambda a, b, field: invert(differ(a, b), field),
}
"""By the name in the opcode. `field` has ones in all bits of the operands' width."""
