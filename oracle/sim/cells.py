"""Where an operand's value lives, and how it reads as a scalar or as a vector.

Scalars are stored in aligned pairs of words, so a wave64 mask is one cell and `$exec_lo` is a field
of `$exec`. Vectors are stored a word at a time, so a tuple aliases its parts exactly.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Final, TypeVar

import numpy as np

from oracle.sim import packed
from oracle.sim.errors import UnsupportedError
from oracle.sim.machine import EXEC, Machine
from oracle.sim.packed import ALL, LOW, ONES, SLOT, WORD, Scalar, Vector
from pylower.isa import registers
from pylower.isa.registers import Bank
from pylower.memo import memo
from pylower.mir.model import DEF, UNDEF, Reg

T = TypeVar("T")

_NUMBERED: Final = re.compile(r"(\$[a-z]+)(\d+)")
_LOW_HALF: Final = np.uint32(0xFFFF)


class Cell:
    """A constant zero that ignores writes, such as `$sgpr_null`; and the base of all cells."""

    __slots__ = ()
    bank = Bank.SCALAR

    def scalar(self, m: Machine) -> Scalar:
        return 0, 0

    def vector(self, m: Machine) -> Vector:
        bits, unknown = self.scalar(m)
        return packed.broadcast(bits), unknown and packed.waves_with(unknown)

    def active(self, m: Machine) -> Vector:
        """As `vector`, but often faster, for a reader to which only the active lanes matter."""
        return self.vector(m)

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        pass

    def put_vector(self, m: Machine, value: Vector) -> None:
        """Write the active lanes."""


class Constant(Cell):
    __slots__ = ("_lanes", "_value")

    def __init__(self, value: int) -> None:
        self._value = value * ONES, 0
        self._lanes: Vector | None = None

    def scalar(self, m: Machine) -> Scalar:
        return self._value

    def vector(self, m: Machine) -> Vector:
        if self._lanes is None:
            self._lanes = super().vector(m)
        return self._lanes

    active = vector


class Undefined(Cell):
    """A use that is marked `undef`."""

    __slots__ = ("_field", "_seed", "bank")

    def __init__(self, bank: Bank, field: int, seed: str) -> None:
        self.bank = bank
        self._field = field
        self._seed = seed

    def scalar(self, m: Machine) -> Scalar:
        return packed.junk_scalar(self._seed)[0] & self._field, self._field

    def vector(self, m: Machine) -> Vector:
        return packed.junk_vector(self._seed)


class Pair(Cell):
    """A whole 64-bit scalar cell."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def scalar(self, m: Machine) -> Scalar:
        return m.scalars[self.name]

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        if self.name == EXEC:
            m.put_exec(bits, unknown, ALL)
        elif m.alone:
            m.scalars[self.name] = bits, unknown
        else:
            (old, old_unknown), group = m.scalars[self.name], m.group
            if unknown or old_unknown:
                unknown = old_unknown ^ (old_unknown ^ unknown) & group
            m.scalars[self.name] = old ^ (old ^ bits) & group, unknown


class Word(Cell):
    """The low or high word of a scalar cell."""

    __slots__ = ("_field", "name", "shift")

    def __init__(self, name: str, shift: int) -> None:
        self.name = name
        self.shift = shift
        self._field = LOW << shift

    def scalar(self, m: Machine) -> Scalar:
        bits, unknown = m.scalars[self.name]
        if self.shift:
            bits, unknown = bits >> 32, unknown >> 32
        return bits & LOW, unknown and unknown & LOW

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        if self.shift:
            bits, unknown = bits << 32, unknown << 32
        if self.name == EXEC:
            m.put_exec(bits, unknown, self._field)
        else:
            m.put(self.name, bits, unknown, self._field)


class Scc(Cell):
    __slots__ = ()

    def scalar(self, m: Machine) -> Scalar:
        return m.scc()

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        m.put_scc(bits, unknown)


class Single(Cell):
    """A 32-bit virtual register. It has a scalar cell to itself, whose high word stays zero."""

    __slots__ = ("_junk", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self._junk = packed.junk_scalar(name)[0] & LOW, LOW

    def scalar(self, m: Machine) -> Scalar:
        return m.singles.get(self.name, self._junk)

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        if m.alone:
            m.singles[self.name] = bits & LOW, unknown and unknown & LOW
        else:
            (old, old_unknown), field = m.singles.get(self.name, self._junk), m.group & LOW
            unknown = old_unknown ^ (old_unknown ^ unknown) & field
            m.singles[self.name] = old ^ (old ^ bits) & field, unknown


class Joined(Cell):
    """Two words that are not one aligned pair."""

    __slots__ = ("_high", "_low")

    def __init__(self, low: Cell, high: Cell) -> None:
        self._low = low
        self._high = high

    def scalar(self, m: Machine) -> Scalar:
        (low, low_unknown), (high, high_unknown) = self._low.scalar(m), self._high.scalar(m)
        return low | high << 32, low_unknown | high_unknown << 32

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        self._low.put_scalar(m, bits & LOW, unknown & LOW)
        self._high.put_scalar(m, bits >> 32 & LOW, unknown >> 32 & LOW)


class Lanes(Cell):
    """One word of a vector register."""

    __slots__ = ("name",)
    bank = Bank.VECTOR

    def __init__(self, name: str) -> None:
        self.name = name

    def vector(self, m: Machine) -> Vector:
        return m.vectors[self.name]

    def active(self, m: Machine) -> Vector:
        if write := m.unmerged.get(self.name):
            value, lanes, _ = write
            if lanes == m.on or lanes & m.on == m.on:
                return value
        return m.vectors[self.name]

    def scalar(self, m: Machine) -> Scalar:
        """The first active lane."""
        return read_lanes(self.vector(m), first_lanes(m.exec))

    def put_vector(self, m: Machine, value: Vector) -> None:
        m.put_lanes(self.name, m.on, value)

    def put_lanes(self, m: Machine, lanes: int, value: Vector) -> None:
        m.put_lanes(self.name, lanes, value)


class HalfLanes(Lanes):
    """Sixteen bits of a vector register. Writing one half of an unknown word zeroes the other."""

    __slots__ = ("_shift",)

    def __init__(self, name: str, half: int) -> None:
        super().__init__(name)
        self._shift = np.uint32(16 * half)

    def vector(self, m: Machine) -> Vector:
        words, unknown = m.vectors[self.name]
        return words >> self._shift & _LOW_HALF, unknown

    active = vector

    def put_vector(self, m: Machine, value: Vector) -> None:
        self.put_lanes(m, m.on, value)

    def put_lanes(self, m: Machine, lanes: int, value: Vector) -> None:
        (words, unknown), (old, old_unknown) = value, m.vectors[self.name]
        kept = old & ~(_LOW_HALF << self._shift) & ~packed.selector(old_unknown)
        new = (words & _LOW_HALF & ~packed.selector(unknown)) << self._shift
        m.put_lanes(self.name, lanes, (kept | new, unknown & old_unknown))


class Boolean(Cell):
    """A `vreg_1`: one bit a lane, kept in a scalar cell."""

    __slots__ = ("name",)
    bank = Bank.BOOLEAN

    def __init__(self, name: str) -> None:
        self.name = name

    def scalar(self, m: Machine) -> Scalar:
        bits, unknown = m.scalars[self.name]
        return bits & m.waves.lanes, (unknown | ~m.on) & m.waves.lanes

    def stored(self, wave_size: int) -> Cell:
        """Every lane's bit, whether or not the lane is active."""
        return Pair(self.name) if wave_size == 64 else Word(self.name, 0)

    def vector(self, m: Machine) -> Vector:
        bits, unknown = m.scalars[self.name]
        return packed.selector(bits), unknown

    def put_scalar(self, m: Machine, bits: int, unknown: int) -> None:
        m.put(self.name, bits, unknown, m.on)

    def put_vector(self, m: Machine, value: Vector) -> None:
        words, unknown = value
        self.put_scalar(m, packed.to_mask(words != 0), unknown)


def first_lanes(mask: int) -> list[int]:
    """The lowest lane of each wave in the mask; lane 0 where it has none."""
    return [max(packed.lowest_bit(bits), 0) for bits in packed.unpack(mask)]


def read_lanes(value: Vector, lanes: list[int]) -> Scalar:
    """One lane of each wave, as a scalar."""
    words, unknown = value
    places = [64 * wave + lane for wave, lane in enumerate(lanes)]
    if unknown:
        unknown = packed.pack(WORD * (unknown >> place & 1) for place in places)
    return packed.pack(words.take(places).tolist()), unknown


@lru_cache(maxsize=256)
def constant(value: int, bits: int) -> Cell:
    return Constant(value & (SLOT if bits == 64 else WORD))


@cache
def physical_words(name: str) -> tuple[Cell, ...]:
    return tuple(
        _physical_word(part, registers.half_of(name)) for part in registers.parts(name)
    ) or (Cell(),)


def _physical_word(part: str, half: int | None) -> Cell:
    if registers.physical_bank(part) is Bank.VECTOR:
        return Lanes(part) if half is None else HalfLanes(part, half)
    if part.startswith("$sgpr_null"):
        return Cell()
    if part.endswith(("_lo", "_hi")):
        return Word(part[:-3], 32 * part.endswith("_hi"))
    if numbered := _NUMBERED.fullmatch(part):
        number = int(numbered[2])
        return Word(f"{numbered[1]}{number & ~1}", 32 * (number & 1))
    return Scc() if part in ("$scc", "$src_scc") else Word(part, 0)


@lru_cache(maxsize=8192)
def virtual_words(name: str, sub: str, register_class: str, wave_size: int) -> tuple[Cell, ...]:
    bank = registers.class_bank(register_class)
    if bank is Bank.BOOLEAN:
        return (Boolean(name),)
    bits = registers.class_bits(register_class) or wave_size
    parts = registers.subregister_parts(sub) if sub else range((bits + 31) // 32)
    if bank is Bank.SCALAR and bits <= 32 and parts == range(1):
        return (Single(f"{name}.0"),)
    if bank is Bank.SCALAR:
        return tuple(Word(f"{name}.{part & ~1}", 32 * (part & 1)) for part in parts)
    half = 0 if bits == 16 else registers.half_of(sub)
    if half is None:
        return tuple(Lanes(f"{name}.{part}") for part in parts)
    return (HalfLanes(f"{name}.{parts[0]}", half),)


@memo
def join(words: tuple[Cell, ...]) -> Cell:
    """The first two words as one 64-bit cell."""
    low, high = (*words, Cell())[:2]
    if low.bank is Bank.BOOLEAN:
        return low
    if type(low) is Word and type(high) is Word and low.name == high.name and not low.shift:
        return Pair(low.name)
    return Joined(low, high)


def tabled(
    compute: Callable[[Reg, str, int], T],
) -> Callable[[int], Callable[[str], Callable[[Reg], T]]]:
    """A cache that takes the wave size, the register class and the operand one at a time.

    It builds no key, which is faster than `lru_cache`. Each size and class has a `memo` of its own.
    """
    return memo(lambda size: memo(lambda name: memo(lambda reg: compute(reg, name, size))))


def register_words(reg: Reg, register_class: str, wave_size: int) -> tuple[Cell, ...]:
    """The cells of a register operand. Those of an `undef` use hold junk."""
    if reg.name in ("$src_execz", "$src_vccz"):
        raise UnsupportedError(f"no handler for the operand {reg.name}")
    if reg.is_virtual:
        words = virtual_words(reg.name, reg.sub, register_class, wave_size)
    else:
        words = physical_words(reg.name)
    if reg.flags & (UNDEF | DEF) != UNDEF:
        return words
    field = ALL if words[0].bank is Bank.BOOLEAN and wave_size == 64 else LOW
    return tuple(Undefined(w.bank, field, f"undef {reg.name} {n}") for n, w in enumerate(words))


words_table: Final = tabled(register_words)
pair_table: Final = tabled(lambda reg, name, size: join(register_words(reg, name, size)))
