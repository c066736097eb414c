"""`Value`'s primitives on numpy arrays, for a batch of waves at once.

Data has a row for each wave and a column for each lane. Uniform data has one column, and a
constant has no axes. A bit is a `bool`, up to 32 bits are a `uint32`, up to 64 a `uint64`, and
wider numbers are Python's integers. Arrays are never changed.
"""

import operator
import zlib
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Final

import numpy as np

from oracle.concrete import floats
from oracle.semantics.domain import Domain

Array = Any
"""An `ndarray`. numpy's own annotations lose the type at nearly every operator."""

_NATIVE: Final = (32, 64)
_MASK_TYPES: Final = {32: np.uint32, 64: np.uint64}
_REVERSED_BYTES: Final = np.array([int(f"{n:08b}"[::-1], 2) for n in range(256)], np.uint8)
_ODD: Final = np.array(0x9E3779B97F4A7C15, np.uint64)
_OTHER_ODD: Final = np.array(0xBF58476D1CE4E5B9, np.uint64)
_HALF: Final = np.array(32, np.uint64)


@cache
def dtype_of(width: int) -> type:
    return (
        bool if width == 1 else np.uint32 if width <= 32 else np.uint64 if width <= 64 else object
    )


@lru_cache(maxsize=4096)
def _constant(number: int, width: int) -> Array:
    """numpy turns an `object` result with no axes into a bare integer, so those keep two."""
    return np.array([[number]] if width > 64 else number, dtype_of(width))


def _ones(width: int) -> Array:
    return _constant((1 << width) - 1, width)


def _convert(a: Array, width: int) -> Array:
    """To the type of this width, which the numbers fit."""
    if width > 64 and a.dtype != object:
        return np.atleast_2d(a).astype(np.uint64).astype(object)
    return a.astype(dtype_of(width), copy=False)


def mix(state: Array) -> Array:
    """Scramble 64-bit words, so that each bit depends on all."""
    state = (state ^ state >> _HALF) * _ODD
    state = (state ^ state >> _HALF) * _OTHER_ODD
    mixed: Array = state ^ state >> _HALF
    return mixed


def digest(name: str) -> Array:
    """A 64-bit number for a name, the same in every process."""
    return _constant(zlib.crc32(name.encode()) * int(_ODD) % (1 << 64), 64)


def _wrapping(function: Callable[[Any, Any], Any]) -> Callable[[Any, Array, Array, int], Array]:
    def wrapped(_: Any, a: Array, b: Array, width: int) -> Any:
        if width in _NATIVE:
            return function(a, b)
        if width == 1:
            return function(a.astype(np.uint32), b.astype(np.uint32)) & 1 != 0
        return function(a, b) & _ones(width)

    return wrapped


def _each(function: Callable[[int], int], a: Array) -> Array:
    return np.asarray(np.frompyfunc(function, 1, 1)(a))


class Arrays(Domain):
    constant: Any = staticmethod(_constant)
    and_: Any = staticmethod(operator.and_)
    or_: Any = staticmethod(operator.or_)
    xor: Any = staticmethod(operator.xor)
    eq: Any = staticmethod(operator.eq)
    ne: Any = staticmethod(operator.ne)
    ult: Any = staticmethod(operator.lt)
    select: Any = staticmethod(np.where)
    add: Any = _wrapping(np.add)
    sub: Any = _wrapping(np.subtract)
    mul: Any = _wrapping(np.multiply)
    fadd: Any = staticmethod(floats.add)
    fmul: Any = staticmethod(floats.mul)
    fdiv: Any = staticmethod(floats.div)
    fma: Any = staticmethod(floats.fma)
    fsqrt: Any = staticmethod(floats.sqrt)
    fround: Any = staticmethod(floats.round_to_integral)
    fconvert: Any = staticmethod(floats.convert)
    from_integer: Any = staticmethod(floats.from_integer)
    to_integer: Any = staticmethod(floats.to_integer)
    feq: Any = staticmethod(floats.eq)
    flt: Any = staticmethod(floats.lt)
    approximate: Any = staticmethod(floats.approximate)

    def as_int(self, a: Array) -> int | None:
        if not a.ndim:
            return int(a)
        return None if np.count_nonzero(a != a[0, 0]) else int(a[0, 0])

    def is_uniform(self, a: Array) -> bool:
        return not a.ndim or a.shape[1] == 1

    def is_zero(self, a: Array) -> bool:
        return not np.count_nonzero(a)

    def implies(self, a: Array, b: Array) -> bool:
        return not np.count_nonzero(a > b)

    def not_(self, a: Array, width: int) -> Any:
        return ~a if width == 1 or width in _NATIVE else a ^ _ones(width)

    def udiv(self, a: Array, b: Array, width: int) -> Any:
        if width == 1:
            return a | ~b
        return np.where(b == 0, _ones(width), a // np.maximum(b, _constant(1, width)))

    def urem(self, a: Array, b: Array, width: int) -> Any:
        if width == 1:
            return a & ~b
        return np.where(b == 0, a, a % np.maximum(b, _constant(1, width)))

    def shl(self, a: Array, b: Array, width: int) -> Any:
        if width in _NATIVE:
            return a << b
        return a & ~b if width == 1 else a << np.minimum(b, _constant(width, width)) & _ones(width)

    def lshr(self, a: Array, b: Array, width: int) -> Any:
        return a & ~b if width == 1 else a >> b

    def ashr(self, a: Array, b: Array, width: int) -> Any:
        signs = self.sext(self.extract(a, width, width - 1, 1), 1, width)
        return self.lshr(a ^ signs, b, width) ^ signs

    def extract(self, a: Array, width: int, low: int, count: int) -> Any:
        if width == 1:
            return a
        if count == 1:
            return a & _constant(1 << low, width) != _constant(0, width)
        if low:
            a = a >> _constant(low, width)
        if low + count < width and (count != 32 or width > 64):
            a = a & _constant((1 << count) - 1, width)
        return _convert(a, count)

    def zext(self, a: Array, width: int, to: int) -> Array:
        return _convert(a, to)

    def sext(self, a: Array, width: int, to: int) -> Any:
        if width == to:
            return a
        if width == 1:
            return self.sub(_constant(0, to), _convert(a, to), to)
        sign = _constant(1 << width - 1, to)
        return self.sub(_convert(a, to) ^ sign, sign, to)

    def concat(self, low: Array, low_width: int, high: Array, high_width: int) -> Any:
        width = low_width + high_width
        return _convert(low, width) | _convert(high, width) << _constant(low_width, width)

    def ctpop(self, a: Array, width: int) -> Array:
        return _each(int.bit_count, a) if width > 64 else _convert(np.bitwise_count(a), width)

    def ctlz(self, a: Array, width: int) -> Any:
        if width == 1:
            return ~a
        for step in range((width - 1).bit_length()):
            a = a | a >> _constant(1 << step, width)
        return _constant(width, width) - self.ctpop(a, width)

    def bitreverse(self, a: Array, width: int) -> Any:
        if width > 64:
            return _each(lambda number: int(f"{number:0{width}b}"[::-1], 2), a)
        swapped = np.ravel(a).astype(np.uint64).byteswap()
        whole = _REVERSED_BYTES[swapped.view(np.uint8)].view(np.uint64).reshape(a.shape)
        return _convert(whole >> _constant(64 - width, 64), width)

    def hash(self, name: str, operands: Sequence[tuple[Array, int]], width: int) -> Array:
        state = digest(name)
        for a, bits in operands:
            for low in range(0, bits, 64):
                piece = a if bits <= 64 else self.extract(a, bits, low, min(64, bits - low))
                state = (state ^ state >> _HALF) * _ODD + piece.astype(np.uint64)
        if width <= 64:
            return _convert(mix(state) >> _constant(64 - width, 64), width)
        more = self.hash(name, [(state, 64)], width - 64)
        wide: Array = self.concat(mix(state), 64, more, width - 64)
        return wide

    def lane_id(self, size: int) -> Array:
        return np.arange(size, dtype=np.uint32).reshape(1, size)

    def ballot(self, bit: Array, size: int) -> Any:
        if self.is_uniform(bit):
            return self.sext(bit, 1, size)
        return np.packbits(bit, bitorder="little").view(_MASK_TYPES[size]).reshape(-1, 1)

    def inverse_ballot(self, mask: Array, size: int) -> Any:
        if not self.is_uniform(mask):
            return mask >> self.lane_id(size) & 1 != 0
        bits = np.unpackbits(mask.ravel().view(np.uint8), bitorder="little")
        return bits.view(bool).reshape(-1, size)

    def whole_quads(self, mask: Array, width: int) -> Any:
        pairs = mask | mask >> 2
        return ((pairs | pairs >> 1) & _constant((1 << width) // 15, width)) * _constant(15, width)

    def shuffle(self, a: Array, lane: Array, size: int) -> Array:
        if self.is_uniform(a):
            return a
        rows = np.arange(0, a.size, size).reshape(-1, 1)
        return a.take(rows + lane % size)


ARRAYS: Final = Arrays()
