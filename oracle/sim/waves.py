"""The seeded inputs of a run: each wave's EXEC, live-in values, and results of hashed opcodes.

A *round* is sixteen waves, each with its own temperament. Values come from small palettes, so that
equalities hold and retry loops end. From the second round on, palettes hold the constants that
the function compares with, so that its branches go both ways.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np

from oracle.sim import packed
from oracle.sim.packed import INDEX, LANE_ID, SLOT, WAVES, WORD, Array, Scalar, Vector
from pylower.mir.model import Function, Instr

_TABLE: Final = 256
_TOP_BYTE: Final = packed.word(24)


def _float(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


_FLOATS: Final = tuple(
    _float(float(text))
    for text in "0 -0 1 -1 .5 -.5 2 -2 4 3.25 100 1e-40 inf -inf nan nan".split()
)
_EDGES: Final = (0, 0, 1, 2, WORD, WORD - 1, 1 << 31, (1 << 31) - 1, 31, 32, 63, 64, 255, 0xFFFF)
_PALETTES: Final[dict[str, tuple[int, ...]]] = {
    "zeros": (0, 0, 0, 0, 0, 0, 1, WORD),
    "bits": (0, 1),
    "small": (0, 1, 2, 3),
    "digits": tuple(range(17)),
    "lanes": tuple(range(64)),
    "floats": _FLOATS,
    "edges": _EDGES,
    "mixed": (*range(10), *_EDGES, *_FLOATS),
    "words": (0,),
}
_SHARES: Final = ((0, 0), (0, 0), (2, 2), (2, 32), (4, 4), (2, 8))
"""The spacing of the function's own constants in a palette, and how many different ones it has."""
_NEAR: Final = np.array([0, 0, 0, 1, WORD, 0x8000, WORD - 0x8000], np.uint32)

# Each takes two random 64-bit numbers and the wave size.
_SHAPES: Final[dict[str, Callable[[int, int, int], int]]] = {
    "full": lambda a, b, size: SLOT,
    "half": lambda a, b, size: a,
    "dense": lambda a, b, size: a | b,
    "sparse": lambda a, b, size: a & b,
    "single": lambda a, b, size: 1 << a % size,
    "first": lambda a, b, size: (2 << a % size) - 1,
    "quads": lambda a, b, size: packed.quads(a & b & 0x3333333333333333),
}
_GRAINS: Final = {"lane": 0, "quad": 3, "wave": 63}


class _Temperament(NamedTuple):
    shape: str
    grain: str
    """Which lanes share a live-in value; `id` gives each lane its own number."""
    palette: str


_TEMPERAMENTS: Final = tuple(
    _Temperament(*line.split())
    for line in (
        "full id digits",
        "full lane small",
        "half lane mixed",
        "full lane words",
        "sparse quad digits",
        "full wave small",
        "single lane mixed",
        "dense lane floats",
        "quads lane lanes",
        "half quad mixed",
        "first lane bits",
        "dense id words",
        "half wave mixed",
        "full lane edges",
        "sparse quad words",
        "dense wave zeros",
    )
)


class Waves:
    """One round of inputs. Every physical register has a value at entry, in every lane."""

    def __init__(self, round_: int, size: int, constants: tuple[int, ...]) -> None:
        self.round = round_
        self.size = size
        self.lanes = packed.ALL if size == 64 else packed.LOW
        self.entry_exec = packed.pack(self._entry_exec(wave) for wave in range(WAVES))
        self.salt: Array = self._noise("salt", WAVES).repeat(64)
        self._table = np.concatenate([self._palette(wave, constants) for wave in range(WAVES)])
        self._table_list: list[int] = self._table.tolist()
        self._offset = INDEX // 64 * _TABLE
        self._spreads = [WORD if t.palette == "words" else 0 for t in _TEMPERAMENTS]
        self._spread = np.array(self._spreads, np.uint32).repeat(64)
        self._leader = INDEX & ~np.repeat([_GRAINS.get(t.grain, 0) for t in _TEMPERAMENTS], 64)
        self._numbered = np.repeat([t.grain == "id" for t in _TEMPERAMENTS], 64)
        self._vectors: dict[str, Vector] = {}
        self._scalars: dict[str, Scalar] = {}

    def _noise(self, what: str, count: int = packed.LANES) -> Array:
        return packed.noise(f"{self.round} {what}", count)

    def _entry_exec(self, wave: int) -> int:
        a, b = self._noise(f"exec {wave}", 4).view(np.uint64).tolist()
        shape = _SHAPES[_TEMPERAMENTS[wave].shape]
        return shape(a, b, self.size) & (1 << self.size) - 1 or 1

    def _palette(self, wave: int, constants: tuple[int, ...]) -> Array:
        name = _TEMPERAMENTS[wave].palette
        draws = self._noise(f"palette {wave}", _TABLE)
        table: Array = np.array(_PALETTES[name], np.uint32)[draws % len(_PALETTES[name])]
        every, variety = _SHARES[int(draws[0] >> 8) % len(_SHARES)]
        if constants and every:
            picks = self._noise(f"constants {wave}", variety) % len(constants)
            own = np.array(constants, np.uint32)[picks][(draws >> 8) % variety]
            table[::every] = (own + _NEAR[(draws >> 20) % len(_NEAR)])[::every]
        return table

    def shape(self, hashes: Array) -> Array:
        """Turn each lane's hash into a value from its wave's palette."""
        result: Array = self._table.take(self._offset + (hashes >> _TOP_BYTE)) ^ (
            hashes & self._spread
        )
        return result

    def shape_scalar(self, wave: int, hashed: int) -> int:
        index = wave * _TABLE + (hashed >> 32) % _TABLE
        return self._table_list[index] ^ (hashed & self._spreads[wave])

    def vector(self, name: str) -> Vector:
        """The value of a physical vector register at entry."""
        if name not in self._vectors:
            values = self.shape(self._noise(name)[self._leader])
            # In the first wave of all, every register is the lane's number, which is easy to
            # follow by hand. Elsewhere registers differ from each other.
            turns = self._noise(name, WAVES).repeat(64) % self.size
            if self.round == 0:
                turns[:64] = 0
            self._vectors[name] = np.where(self._numbered, LANE_ID ^ turns, values), 0
        return self._vectors[name]

    def scalar(self, name: str) -> Scalar:
        """The value at entry of the pair of physical scalar registers with this cell name."""
        if name not in self._scalars:
            draws = self._noise(name, 4 * WAVES).view(np.uint64).tolist()
            pairs = zip(range(WAVES), draws[::2], draws[1::2], strict=True)
            self._scalars[name] = packed.pack(self._pair(*pair) for pair in pairs), 0
        return self._scalars[name]

    def _pair(self, wave: int, low: int, high: int) -> int:
        if _TEMPERAMENTS[wave].palette in ("lanes", "mixed", "floats") and low % 2:
            return high  # likely to serve as a lane mask
        return self.shape_scalar(wave, low) | self.shape_scalar(wave, high) << 32


@lru_cache(maxsize=48)
def _waves(round_: int, size: int, constants: tuple[int, ...]) -> Waves:
    return Waves(round_, size, constants)


def waves_for(fn: Function, round_: int) -> Waves:
    return _waves(round_, fn.target.wave_size, _constants(fn) if round_ else ())


def _constants(fn: Function) -> tuple[int, ...]:
    """The larger immediates that the function compares or loads. No pass adds or removes one."""
    found: set[int] = set()
    for instr in fn.instrs():
        if instr.opcode.startswith("SI_KILL_F32"):
            operands = instr.operands[1:2]
        elif "_CMP" in instr.opcode or ("_MOV_B" in instr.opcode and not _sets_exec(instr)):
            operands = instr.operands
        else:
            continue
        for op in operands:
            if type(op) is int and op not in (32, 64):
                found.update(word for word in (op & WORD, op >> 32 & WORD) if 16 < word < WORD)
    return tuple(sorted(found))


def _sets_exec(instr: Instr) -> bool:
    return any(reg.name.startswith("$exec") for reg in instr.defs())
