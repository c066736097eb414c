"""What each atomic operation makes of the old value. They go by their names in LLVM IR."""

import re
from collections.abc import Callable
from functools import cache
from typing import Final, NamedTuple

from oracle.semantics.floats import Float, Mode, from_bf16
from oracle.semantics.value import Value, concat

_MODE: Final = Mode(0xF0)
"""The memory system rounds to nearest. That some GPUs flush denormals is not modelled."""


def _float(old: Value, data: Value, choose: Callable[[Float, Float], Float]) -> Value:
    return choose(Float(old, _MODE), Float(data, _MODE)).bits


def _add_halves(old: Value, data: Value) -> Value:
    return concat(*map(UPDATES["fadd"], old.split(16), data.split(16)))


def _add_bf16(old: Value, data: Value) -> Value:
    pairs = zip(old.split(16), data.split(16), strict=True)
    return concat(*((from_bf16(a, _MODE) + from_bf16(b, _MODE)).to_bf16() for a, b in pairs))


def _swap_if_equal_floats(old: Value, new: Value, expected: Value) -> Value:
    return Float(old, _MODE).eq(Float(expected, _MODE)).select(new, old)


UPDATES: Final[dict[str, Callable[..., Value]]] = {
    "xchg": lambda old, data: data,
    "add": lambda old, data: old + data,
    "sub": lambda old, data: old - data,
    "rsub": lambda old, data: data - old,
    "and": lambda old, data: old & data,
    "nand": lambda old, data: ~(old & data),
    "or": lambda old, data: old | data,
    "xor": lambda old, data: old ^ data,
    "max": lambda old, data: old.sgt(data).select(old, data),
    "min": lambda old, data: old.slt(data).select(old, data),
    "umax": lambda old, data: old.ugt(data).select(old, data),
    "umin": lambda old, data: old.ult(data).select(old, data),
    "uinc_wrap": lambda old, data: old.uge(data).select(0, old + 1),
    "udec_wrap": lambda old, data: (old.eq(0) | old.ugt(data)).select(data, old - 1),
    "usub_cond": lambda old, data: old.uge(data).select(old - data, old),
    "usub_sat": lambda old, data: old.uge(data).select(old - data, 0),
    "fadd": lambda old, data: _float(old, data, Float.__add__),
    "fsub": lambda old, data: _float(old, data, Float.__sub__),
    "fmax": lambda old, data: _float(old, data, lambda a, b: b.where(a.is_nan | b.gt(a), a)),
    "fmin": lambda old, data: _float(old, data, lambda a, b: b.where(a.is_nan | b.lt(a), a)),
    "fadd <2 x half>": _add_halves,
    "fadd <2 x bfloat>": _add_bf16,
    "cmpxchg": lambda old, new, expected: old.eq(expected).select(new, old),
    "fcmpxchg": _swap_if_equal_floats,
    "mskor": lambda old, mask, data: old & ~mask | data,
}
_SPELLINGS: Final = {
    "xchg": "SWAP|WRXCHG_B",
    "add": "ADD(_U)?",
    "sub": "SUB(_U)?",
    "rsub": "RSUB_U",
    "and": "AND(_B)?",
    "or": "OR(_B)?",
    "xor": "XOR(_B)?",
    "max": "SMAX|MAX_I",
    "min": "SMIN|MIN_I",
    "umax": "UMAX|MAX_U",
    "umin": "UMIN|MIN_U",
    "uinc_wrap": "INC(_U)?",
    "udec_wrap": "DEC(_U)?",
    "usub_cond": "COND_SUB_U",
    "usub_sat": "CSUB|SUB_CLAMP_U",
    "fadd": "ADD_F",
    "fmax": "FMAX|MAX(_NUM)?_F",
    "fmin": "FMIN|MIN(_NUM)?_F",
    "fadd <2 x half>": "PK_ADD_F16",
    "fadd <2 x bfloat>": "PK_ADD_BF16",
    "cmpxchg": "CMPSWAP|CMPST(ORE)?_B",
    "fcmpxchg": "FCMPSWAP|CMPST(ORE)?_F",
    "mskor": "MSKOR_B",
}
"""In the names of machine instructions, without the width."""


class Update(NamedTuple):
    name: str
    function: Callable[..., Value]
    width: int
    arity: int


@cache
def of_operation(operation: str) -> Update | None:
    found = re.fullmatch(r"(?:DS|\w+_ATOMIC)_(\w+?)(32|64|_X2)?", operation)
    for name, spelling in _SPELLINGS.items() if found else ():
        if found and re.fullmatch(spelling, found[1]):
            width = 64 if found[2] in ("64", "_X2") else 32
            return Update(name, UPDATES[name], width, 2 if "cmpxchg" in name else 1)
    return None
