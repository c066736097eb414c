"""What each SALU and VALU operation computes: one pure function for each.

A function sees plain operands, and nothing of encodings, modifiers or EXEC. `registry` says what
its signature means.
"""

from oracle.semantics.operations import (
    bfloat,
    bitwise,
    compare,
    convert,
    division,
    dot,
    floating,
    integer,
    moves,
)
from oracle.semantics.operations.registry import OPERATIONS

__all__ = [
    "OPERATIONS",
    "bfloat",
    "bitwise",
    "compare",
    "convert",
    "division",
    "dot",
    "floating",
    "integer",
    "moves",
]
