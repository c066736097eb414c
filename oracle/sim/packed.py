"""How the waves of one run share a value.

A scalar or a lane mask is one Python integer with 64 bits for each wave, wave 0 lowest. A vector
is one array with 64 words for each wave, so bit `i` of a mask belongs to element `i`. In wave32
the upper 32 lanes of each wave are never active. A set of waves is the mask of all their lanes.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from pylower.memo import memo

Array = NDArray[Any]
Scalar = tuple[int, int]
"""Packed bits, and which of them are unknown."""
Vector = tuple[Array, int]
"""A word for each lane, never changed in place, and the mask of unknown lanes."""

WAVES: Final = 16
LANES: Final = WAVES * 64
WORD: Final = (1 << 32) - 1
SLOT: Final = (1 << 64) - 1
ALL: Final = (1 << LANES) - 1
ONES: Final = ALL // SLOT
"""Bit 0 of every wave. Multiplying by it gives every wave the same value."""
LOW: Final = ONES * WORD
"""The low word of every wave."""

INDEX: Final = np.arange(LANES)
LANE_ID: Final = (INDEX & 63).astype(np.uint32)

_BELOW_TOP: Final = ONES * (SLOT >> 1)
_QUAD_LEADERS: Final = ALL // 15
_BYTES: Final = LANES // 8
_SLOTS: Final = struct.Struct(f"<{WAVES}Q")


def word(value: int) -> Array:
    """A constant in the form that numpy combines with lanes fastest."""
    return np.array(value & WORD, np.uint32)


_FIFTEEN: Final = word(15)
_MULTIPLIER: Final = word(0x846CA68B)


def nonzero(bits: int) -> int:
    """1 in each wave whose value is not zero."""
    return ((bits & _BELOW_TOP) + _BELOW_TOP | bits) >> 63 & ONES


def waves_with(bits: int) -> int:
    """The set of waves whose value is not zero."""
    return bits and nonzero(bits) * SLOT


def quads(mask: int) -> int:
    """Every lane of each quad that the mask touches."""
    mask |= mask >> 1
    return ((mask | mask >> 2) & _QUAD_LEADERS) * 15


def wave_set(wave: int) -> int:
    return SLOT << 64 * wave


def of_wave(bits: int, wave: int) -> int:
    return bits >> 64 * wave & SLOT


def lowest_bit(bits: int) -> int:
    """Position of the lowest set bit; -1 if there is none."""
    return (bits & -bits).bit_length() - 1


def unpack(bits: int) -> tuple[int, ...]:
    return _SLOTS.unpack(bits.to_bytes(_BYTES, "little"))


def pack(values: Iterable[int]) -> int:
    return int.from_bytes(_SLOTS.pack(*values), "little")


def to_mask(truth: Array) -> int:
    return int.from_bytes(np.packbits(truth, None, "little").tobytes(), "little")


def to_bits(mask: int) -> Array:
    """0 or 1 for each lane."""
    return np.unpackbits(
        np.frombuffer(mask.to_bytes(_BYTES, "little"), np.uint8), bitorder="little"
    )


_BYTE_LANES: Final = np.negative(
    np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"), dtype=np.uint32
).reshape(256, 8)


@lru_cache(maxsize=64)
def selector(mask: int) -> Array:
    """All ones in the lanes of the mask, zero elsewhere."""
    return _BYTE_LANES.take(np.frombuffer(mask.to_bytes(_BYTES, "little"), np.uint8), 0).ravel()


def blend(mask: int, chosen: Array, other: Array) -> Array:
    result: Array = other ^ chosen
    result &= selector(mask)
    result ^= other
    return result


@lru_cache(maxsize=64)
def broadcast(bits: int) -> Array:
    """Each wave's low word in all of its lanes."""
    return np.frombuffer(bits.to_bytes(_BYTES, "little"), np.uint32)[::2].repeat(64)


def mix(words: Array) -> Array:
    """Scramble each word, so that its high bits depend on all of its bits."""
    result: Array = (words ^ words >> _FIFTEEN) * _MULTIPLIER
    return result


def digest(text: str) -> int:
    """A 32-bit hash that is the same in every process."""
    return zlib.crc32(text.encode())


def noise(seed: str, count: int = LANES) -> Array:
    """Seeded random words that depend on no library's generator."""
    words = mix(mix(mix(np.arange(count, dtype=np.uint32)) + word(digest(seed))))
    result: Array = words ^ words >> 16
    return result


_JUNK: Final = noise("junk", 4 * LANES)


@memo
def junk_vector(name: str) -> Vector:
    start = digest(name) % (3 * LANES)
    return _JUNK[start : start + LANES], ALL


@memo
def junk_scalar(name: str) -> Scalar:
    return int.from_bytes(junk_vector(name)[0][: 2 * WAVES].tobytes(), "little"), ALL
