"""The seeded values of all that a `Wave` does not spell out.

A wave's seed picks its *style*: the shape of its EXEC, which lanes share a value, and the palette
that values come from. Palettes are small, so that equalities hold and boundary values meet.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array, digest, mix
from oracle.semantics.value import Value
from oracle.stages.inputs import Rule
from oracle.verdict import Wave

MOST_WAVES: Final = 256
"""In one batch."""


def _floats(code: str, text: str) -> list[int]:
    return [int.from_bytes(struct.pack(code, float(word)), "little") for word in text.split()]


def _limits(*widths: int) -> list[int]:
    """The numbers around the ends of these widths, as 64 bits."""
    ends = [end for width in widths for end in (1 << width - 1, 1 << width, -1 << width - 1)]
    return [end + step & (1 << 64) - 1 for end in ends for step in (-1, 0, 1)]


_COMMON: Final = "0 -0 1 -1 .5 -.5 2 -2 4 3.25 100 -.25 .1 2.5 -1.5 .3333 inf -inf nan"
_WORD: Final = 0xFFFF_FFFF
_FLOATS: Final = [*_floats("<f", f"{_COMMON} 1e-40 -1e-40 1e-30 3e38 1.2e-38 .49999997 8388609")]
_HALVES: Final = _floats("<e", f"{_COMMON} 6e-8 -6e-6 65504 6.2e-5")
_DOUBLES: Final = _floats("<d", f"{_COMMON} 1e-310 -1e-310 -1e-30 1.7e308 2.3e-308 4294967296.5")
_EXTREMES: Final = [0, 1, _WORD, 1 << 31, _WORD >> 1]
_EDGES: Final = [*_EXTREMES, *_EXTREMES, 2, _WORD - 1, 31, 32, 63, 64, *_limits(8, 16, 24)]
_PALETTES: Final[dict[str, Sequence[int]]] = {
    "zeros": (0, 0, 0, 0, 0, 0, 1, _WORD),
    "bits": (0, 1),
    "small": range(4),
    "digits": range(17),
    "lanes": range(64),
    "sizes": (0, 1, 2, 3, 7, 16, 31, 32, 33, 64, 65, 100, 128, 256),
    "counts": (150, 260, 300, 520),
    "extremes": _EXTREMES,
    "edges": _EDGES,
    "floats": _FLOATS,
    "reals": _floats(
        "<f", " ".join(str((n * 37 % 101 - 30) * 1.3 ** (n % 23 - 14)) for n in range(256))
    ),
    "halves": [a | b << 16 for n, a in enumerate(_HALVES) for b in _HALVES[n % 3 :: 3]],
    "shorts": [a & 0xFFFF | b << 16 for a in _limits(16) for b in (*_limits(16), 0x80FF, 0x7F80)],
    "mixed": (*range(10), *_EXTREMES, *_EDGES[10:20], *_FLOATS[:20]),
    "aligned": [int(mix(digest(str(n)))) & 0x3F00_00F0_0F00 for n in range(256)],
    "doubles": _DOUBLES,
    "longs": (0, 0, 1, 2, 3, 17, 64, *_limits(32, 64)),
    "words": (0,),
}
_PAIRED: Final = ("aligned", "doubles", "longs")
"""These hold 64 bits, for two consecutive words."""
_ASSORTED: Final = ("digits", "reals", "mixed", "lanes", "extremes", "floats", "sizes", "edges")
"""An `assorted` wave has four of these, and takes each input or region of memory from one."""
_NEAR: Final = np.array([0, 0, 0, 0, 1, -1, 0x8000, -0x8000]).astype(np.uint64)
_SHARES: Final = ((0, 1), (0, 1), (2, 2), (2, 32), (4, 4), (2, 8), (1, 3))
"""The spacing of the function's own constants in a palette, and how many different ones it has."""

_SHAPES: Final[dict[str, Callable[[int, int, int], int]]] = {
    "full": lambda a, b, size: -1,
    "half": lambda a, b, size: a,
    "dense": lambda a, b, size: a | b,
    "sparse": lambda a, b, size: a & b,
    "single": lambda a, b, size: 1 << a % size,
    "two": lambda a, b, size: 1 << a % size | 1 << b % size,
    "first": lambda a, b, size: (2 << a % size) - 1,
    "quads": lambda a, b, size: (a & 0x1111_1111_1111_1111) * 15,
}
"""From two random numbers and the wave size."""
_GRAINS: Final = {"lane": 0, "id": 0, "quad": 3, "wave": 63}


class _Style(NamedTuple):
    shape: str
    grain: str
    """Which lanes share a live-in value; `id` gives each lane its own number."""
    palette: str


_STYLES: Final = [
    _Style(*style.split())
    for style in """
    full id digits, full lane small, half lane mixed, full lane words, sparse quad digits,
    full wave small, single lane mixed, dense lane floats, quads lane lanes, half quad mixed,
    first lane bits, dense id words, half wave mixed, full lane edges, sparse quad words,
    dense wave zeros, full lane extremes, full lane assorted, full lane doubles, dense lane halves,
    first lane assorted, full lane longs, full lane reals, half lane aligned, full lane shorts,
    single lane assorted, full id sizes, dense lane extremes, full wave assorted, single lane words,
    full id assorted, half lane assorted, full lane floats, two lane digits, two lane small,
    two lane mixed, two lane digits, full wave counts, half lane counts""".split(",")
]
_TABLES: Final = {
    name: np.resize(np.array([n % (1 << 64) for n in numbers], np.uint64), 4096)[
        mix(np.arange(256, dtype=np.uint64) + digest(name)) % len(numbers)
        if len(numbers) > 256
        else np.arange(256)
    ]
    for name, numbers in _PALETTES.items()
}
_JUNK_PATTERNS: Final = 251


def _column(numbers: Sequence[int]) -> Array:
    return np.array(numbers, np.uint64).reshape(-1, 1)


def _palettes(wave: Wave, style: _Style, noise: int) -> Array:
    """Four tables of 256 values."""
    start = noise % len(_ASSORTED)
    names = (
        (_ASSORTED * 2)[start : start + 4] if style.palette == "assorted" else [style.palette] * 4
    )
    table = np.concatenate([_TABLES[name] for name in names])
    every, variety = _SHARES[(noise >> 8) % len(_SHARES)]
    if wave.constants and every:
        draws = mix(np.arange(table.size // every, dtype=np.uint64) + np.uint64(noise >> 1))
        own = np.array(wave.constants, np.uint64)[draws[:variety] % len(wave.constants)]
        table[::every] = own[(draws >> 8) % variety] + _NEAR[(draws >> 32) % len(_NEAR)]
    return table


class Waves:
    """A batch. What a wave gets depends on that wave alone, and not on its place here."""

    def __init__(self, waves: Sequence[Wave], size: int) -> None:
        assert len(waves) <= MOST_WAVES, "a wave's row must fit in its memory's keys"
        self.waves, self.size = waves, size
        self.lane = Value(ARRAYS, ARRAYS.lane_id(size), 32)
        self.everyone = Value(ARRAYS, np.ones((len(waves), 1), bool), 1)
        self.salt = mix(_column([wave.seed for wave in waves]) + digest("seed"))
        self._styles = styles = [_STYLES[wave.seed % len(_STYLES)] for wave in waves]
        noises = self.salt.ravel().tolist()
        self._table = np.concatenate(list(map(_palettes, waves, styles, noises)))
        self._rows = _column(range(0, self._table.size, 1024))
        self._paired = _column([style.palette in _PAIRED for style in styles])
        self._random = _column([_WORD * (style.palette == "words") for style in styles])
        self._spelt = {name for wave in waves for name in wave.inputs}
        self._made: dict[object, Value] = {}

    def __len__(self) -> int:
        return len(self.waves)

    def draw(self, group: Array, index: Array, rows: Array | None = None) -> Array:
        """A word from each wave's palette, for a place in a group such as a region of memory.
        `rows` gives each one's wave, where they are not laid out by wave."""
        columns = self.salt, self._paired, self._random, self._rows
        salt, paired, random, start = columns if rows is None else (c[rows, 0] for c in columns)
        hashes = mix((index >> paired) + group + salt)
        entry = self._table.take(start + (group >> 54 & 0x300) + (hashes >> 56))
        word: Array = (entry >> ((index & paired) << 5) ^ hashes & random).astype(np.uint32)
        return word

    def value(self, rule: Rule) -> Value:
        if rule not in self._made:
            self._made[rule] = rule.value(self)
        return self._made[rule]

    def junk(self, name: str, width: int, per_lane: bool) -> Value:
        """Random bits, which are defined."""
        key = int(digest(name)) % _JUNK_PATTERNS, width, per_lane
        if key not in self._made:
            place = [(self.salt, 64), *[(self.lane.data, 32)] * per_lane]
            self._made[key] = Value(ARRAYS, ARRAYS.hash(f"junk {key[0]}", place, width), width)
        return self._made[key]

    def noise(self, name: str) -> Value:
        return self._as_spelt(name, (mix(self.salt + digest(name)) >> 32).astype(np.uint32), 32)

    def lanes(self) -> Value:
        a, b = (mix(self.salt + digest(name)).ravel().tolist() for name in ("lanes", "more"))
        masks = [
            _SHAPES[style.shape](x, y, self.size) % (1 << self.size) or 1
            for style, x, y in zip(self._styles, a, b, strict=True)
        ]
        return self._as_spelt("lanes", ARRAYS.extract(_column(masks), 64, 0, self.size), self.size)

    def word(self, name: str, per_lane: bool) -> Value:
        stem = name.rstrip("0123456789")
        # Two words make a pair from an even number on, or in some waves from an odd one.
        number = (self.salt >> 62 == 0) + np.uint64(int(name[len(stem) :] or 0))
        group = mix(digest(stem) + (number >> self._paired))
        if not per_lane:
            return self._as_spelt(name, self._or_a_mask(self.draw(group, number), name), 32)
        lane = self.lane.data.astype(np.uint64)
        words = self.draw(
            group, (lane & ~_column([_GRAINS[s.grain] for s in self._styles])) * 2 + number % 2
        )
        # In wave 0 each register is the lane's number, which is easy to follow by hand.
        turn = (
            self.noise(f"turn {name}").data % self.size * _column([w.seed > 0 for w in self.waves])
        )
        numbered = _column([style.grain == "id" for style in self._styles])
        return self._as_spelt(name, np.where(numbered, lane ^ turn, words).astype(np.uint32), 32)

    def _or_a_mask(self, words: Array, name: str) -> Array:
        """Some scalars are random bits, in case they serve as a lane mask."""
        mixed = _column([style.palette in ("lanes", "mixed") for style in self._styles])
        noise = self.noise(f"mask {name}").data
        return np.where(mixed & noise >> 31, self.noise(f"bits {name}").data, words)

    def _as_spelt(self, name: str, seeded: Array, width: int) -> Value:
        for row, wave in enumerate(self.waves if name in self._spelt else ()):
            if name in wave.inputs:
                seeded[row] = np.resize(np.array(wave.inputs[name], np.uint64), seeded.shape[1])
        return Value(ARRAYS, seeded, width)


FIRST_WAVES: Final = len(_STYLES)
"""One of each style. These are the same for every function."""


@lru_cache(maxsize=16)
def seeded(start: int, count: int, size: int, constants: tuple[int, ...]) -> Waves:
    """The waves with these numbers, for a function with these constants."""
    numbers = range(start, start + count)
    return Waves([Wave(n, constants if n >= FIRST_WAVES else ()) for n in numbers], size)
