"""The log of a run's accesses to memory, and its form as one table for sorting.

A *key* names a byte of one wave's memory: the wave's place in the batch, above its address.
"""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.arrays import Array
from oracle.semantics.memory import Access
from oracle.semantics.value import Value

ADDRESS_BITS: Final = 56
ADDRESS_MASK: Final = (1 << ADDRESS_BITS - 1) - 1
"""The spare bit keeps an access at the top of one wave's memory out of the next one's."""
_MOST_ROWS: Final = 1 << 20


class Clock(NamedTuple):
    """How many synchronisations each wave has passed."""

    interval: Array
    """All of them. No race crosses one."""
    segment: Array
    """Those at which other waves look at memory."""
    epoch: Array
    """Those at which they have changed it."""


class Record(NamedTuple):
    """One load or store of up to a word."""

    access: Access
    address: Array
    size: int
    value: Value | None
    """None for a load."""
    lanes: Array
    clock: Clock
    time: int
    """The number of its step, in a traced run."""


class Table(NamedTuple):
    """A row for each unit that a lane accessed, in the order of the run."""

    key: Array
    lane: Array
    record: Array
    value: Array
    undef: Array
    interval: Array
    segment: Array
    epoch: Array

    def take(self, rows: Array) -> "Table":
        return Table(*(column[rows] for column in self))


def keys_of(address: Array, waves: int) -> Array:
    rows = np.arange(waves, dtype=np.uint64).reshape(-1, 1)
    keys: Array = address & ADDRESS_MASK | rows << ADDRESS_BITS
    return keys


def portions(records: Sequence[Record], waves: Array, size: int) -> Iterator[tuple[Array, int]]:
    """The waves, a few at a time to bound memory, each time with the unit that will do for them:
    4 where all accesses are aligned words, else 1."""
    needs_bytes = np.zeros_like(waves)
    for each in records:
        odd = each.lanes & ((each.address & 3 != 0) | (each.size != 4))
        needs_bytes |= np.atleast_2d(odd).any(axis=1, keepdims=True)
    for unit, chosen in ((4, waves & ~needs_bytes), (1, waves & needs_bytes)):
        step = max(1, _MOST_ROWS * unit // (4 * size * max(len(records), 1)))
        number = np.cumsum(chosen, axis=0) - 1
        for start in range(0, int(number[-1, 0]) + 1, step):
            yield chosen & (number >= start) & (number < start + step), unit


def tabulate(records: Sequence[Record], unit: int, waves: Array, size: int) -> Table:
    empty = np.zeros(0, np.uint64), np.zeros(0, np.uint8), *[np.zeros(0, np.uint32)] * 6
    parts = [empty, *(_rows(n, record, unit, waves, size) for n, record in enumerate(records))]
    return Table(*map(np.concatenate, zip(*parts, strict=True)))


def _rows(number: int, record: Record, unit: int, waves: Array, size: int) -> tuple[Array, ...]:
    chosen = record.lanes & waves
    wave, lane = np.nonzero(chosen if record.access.scalar else chosen & np.ones(size, bool))
    offsets = np.arange(0, record.size, unit, dtype=np.uint32)

    def spread(data: Array) -> Array:
        rows, columns = np.atleast_2d(data).shape
        return data.take(wave * columns * (rows > 1) + lane * (columns > 1)).reshape(-1, 1)

    def pieces(data: Array | None) -> Array:
        if data is None:
            return np.zeros(wave.size * offsets.size, np.uint32)
        return (spread(data) >> 8 * offsets & (1 << 8 * unit) - 1).ravel()

    value, rows = record.value, wave.astype(np.uint64).reshape(-1, 1) << ADDRESS_BITS
    return (
        ((spread(record.address) & ADDRESS_MASK | rows) + offsets).ravel(),
        lane.astype(np.uint8).repeat(offsets.size),
        np.full(wave.size * offsets.size, number, np.uint32),
        pieces(None if value is None else value.data),
        pieces(None if value is None else value.undef),
        *(count.ravel()[wave].repeat(offsets.size) for count in record.clock),
    )


def starts(*columns: Array) -> Array:
    """For sorted rows, whether each is the first of those that are equal in these columns."""
    first = np.zeros(columns[0].size, bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def ends(first: Array) -> Array:
    """Whether each row is the last of its group."""
    return np.roll(first, -1)


def distinct(keys: Array) -> Array:
    """As `np.unique`, whose hash table is several times slower on such keys."""
    ordered = np.sort(keys, axis=None)
    return ordered[starts(ordered)]


def among(keys: Array, ordered: Array) -> Array:
    """As `np.isin`, for a second array that is sorted already."""
    if not ordered.size:
        return np.zeros(keys.shape, bool)
    found: Array = ordered[np.minimum(ordered.searchsorted(keys), ordered.size - 1)] == keys
    return found
