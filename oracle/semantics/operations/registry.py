"""How an operation's function is declared.

Positional parameters are the sources, in MIR's order. Each is a `Value`, a `Float` or a `Pair`.
Its width is that of its register class if that has 64 bits or more. Otherwise it is 16 if the last
type in the operation's name has 16 bits, and else 32. The first type gives the result's width in
the same way. `Bits16`, `Bits32`, `Float16` and `Float32` say otherwise. A `V_PK_` operation calls
the function once for each half.

Keyword-only parameters are given by name:

    bit      SCC for a scalar operation; for a vector one, the lane's bit of its mask or of VCC
    old      what the destination held
    exec     EXEC, at the width of the result
    lane     the lane's number
    mode     the `Mode`, for an operation that has no `Float` source to take it from
    gpu      the `Gpu`
    signed   whether the last type in the name is a signed integer
    width    the result's width
    clamp, bitop3, ...   the immediate field of that name, or 0 in an encoding that lacks it

Clamp and omod are applied to a `Float` result, so only integer operations ask for `clamp`.
A second result is SCC, a carry, the new EXEC or a second register, as the opcode has it. A scalar
operation that defines SCC and gives no second result sets it if the result is not zero.
"""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Final, NamedTuple, TypeVar

from oracle.semantics.floats import Float
from oracle.semantics.value import Value

Bits16 = Annotated[Value, 16]
Bits32 = Annotated[Value, 32]
Float16 = Annotated[Float, 16]
Float32 = Annotated[Float, 32]


class Pair(NamedTuple):
    """The two elements of a packed source, after op_sel and neg."""

    low: Value
    high: Value


_Function = TypeVar("_Function", bound=Callable[..., Any])

OPERATIONS: Final[dict[str, Callable[..., Any]]] = {}
"""By base operation."""


def operation(*names: str) -> Callable[[_Function], _Function]:
    """Each argument holds names of base operations, with braces as in a shell: `V_ADD_F{16,32}`."""

    def register(function: _Function) -> _Function:
        for pattern in " ".join(names).split():
            for name in expanded(pattern):
                if OPERATIONS.setdefault(name, function) is not function:
                    raise ValueError(f"{name} has two meanings")
        return function

    return register


def expanded(pattern: str) -> Iterator[str]:
    if braces := re.fullmatch(r"(.*?)\{(.*?)\}(.*)", pattern):
        for choice in braces[2].split(","):
            yield from expanded(braces[1] + choice + braces[3])
    else:
        yield pattern
