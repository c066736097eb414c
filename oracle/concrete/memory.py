"""Global memory and LDS for a batch of waves, by the byte.

Each wave has a memory of its own. A byte that it has not written is a seeded function of the
address. In half the waves, others rewrite memory at each barrier and acquire: all but what is
constant, and what the wave has updated atomically, so that its retry loops end.
"""

from collections.abc import Callable
from typing import Final

import numpy as np

from oracle.concrete.accesses import (
    ADDRESS_BITS,
    ADDRESS_MASK,
    Clock,
    Record,
    among,
    distinct,
    keys_of,
)
from oracle.concrete.arrays import ARRAYS, Array, digest, mix
from oracle.concrete.races import Races
from oracle.concrete.waves import FIRST_WAVES, Waves
from oracle.semantics.memory import Access, Memory
from oracle.semantics.value import Value, concat
from oracle.stages.entry import Entry
from oracle.stages.symbols import CONSTANT_MEMORY
from oracle.verdict import SEEDED_WAVES

_FOR_GOOD: Final = 0xFFFF_FFFF
"""The epoch of a word that other waves leave alone."""
_FLAT: Final = 7
"""In one of so many later waves all words are equal, as in a cleared buffer or a run of keys."""
_RESULTS: Final = 0x3F << 48
_WORD_KEY: Final = np.array((1 << 64) - 4, np.uint64)
_BYTES: Final = np.arange(4, dtype=np.uint64)


class _Words:
    """A sorted table of words by key."""

    def __init__(self, keys: Array = (), data: Array = ()) -> None:
        """Of equal keys the first counts."""
        self.keys, rows = np.unique(np.asarray(keys, np.uint64), return_index=True)
        self.data = np.asarray(data, np.uint32)[rows]

    def find(self, keys: Array) -> tuple[Array, Array]:
        """Each key's row, and whether it has one. The table is not empty."""
        rows = np.minimum(self.keys.searchsorted(keys), self.keys.size - 1)
        return rows, self.keys[rows] == keys

    def over(self, keys: Array, others: Array) -> Array:
        if not self.keys.size:
            return others
        rows, found = self.find(keys)
        return np.where(found, self.data[rows], others)


def _span(address: Array, lanes: Array) -> tuple[int, int]:
    """The first and last address that these lanes' words may touch, in any wave."""
    touched = np.where(lanes, address & ADDRESS_MASK, ADDRESS_MASK)
    return int(touched.min()) - 3, int((touched * lanes).max()) + 7


class Contents:
    """What memory holds where the wave has not written. Both sides of a comparison share it."""

    def __init__(self, waves: Waves, entry: Entry) -> None:
        self.waves = waves
        spelt = {
            row << ADDRESS_BITS | address: word
            for row, wave in enumerate(waves.waves)
            for address, word in wave.memory.items()
        }
        keys, words = [np.fromiter(spelt, np.uint64)], [np.fromiter(spelt.values(), np.uint32)]
        rows: Array = np.arange(len(waves), dtype=np.uint64) << ADDRESS_BITS
        for address, rule in entry.memory.items():
            keys.append(rows | address)
            words.append(np.resize(waves.value(rule).data, len(waves)))
        self._own = _Words(np.concatenate(keys), np.concatenate(words))
        common = {
            start + at: int.from_bytes(data[at : at + 4], "little")
            for start, data in entry.contents.items()
            for at in range(0, len(data), 4)
        }
        self._common = _Words([*common], [*common.values()])
        self.is_disturbed = waves.salt >> 40 & 1 != 0
        seeds = np.array([[wave.seed] for wave in waves.waves])
        is_flat = (seeds >= FIRST_WAVES) & (seeds < SEEDED_WAVES) & (seeds % _FLAT == 0)
        self._address_bits = np.where(is_flat, np.uint64(0), ADDRESS_MASK)

    def words(self, keys: Array, epoch: Array, rows: Array | None = None) -> Array:
        """`rows` gives each key's wave, where the keys are not laid out by wave."""
        address = keys & ADDRESS_MASK
        place = address & (self._address_bits if rows is None else self._address_bits[rows, 0])
        group = mix((place >> 36) + digest("region"))
        seeded = self.waves.draw(group + epoch * (address & CONSTANT_MEMORY == 0), place >> 2, rows)
        return self._own.over(keys, self._common.over(address, seeded))

    def result(self, name: str, place: Array, word: int) -> Array:
        """A word of what an operation that is not computed gives for a hash of its operands."""
        seeded = self.waves.draw(digest(name), (place << 1) + word)
        return self._own.over(keys_of(result_address(place, word), len(self.waves)), seeded)


def result_address(place: Array, word: int) -> Array:
    """Where in its memory a wave may spell out such a word."""
    return (place >> 22 << 6) + (_RESULTS + 4 * word)


class WaveMemory(Memory):
    def __init__(
        self,
        contents: Contents,
        races: Races | None,
        time: Callable[[], int],
        *,
        logs_loads: bool,
    ) -> None:
        self._contents, self._races, self._time = contents, races, time
        self._shape = len(contents.waves), contents.waves.size
        self._logs_loads = logs_loads
        zeros = np.zeros((self._shape[0], 1), np.uint32)
        self.clock = Clock(zeros, zeros, zeros)
        self.log: list[Record] = []
        self.is_lost = np.zeros((self._shape[0], 1), bool)
        """The waves that stored to an undefined address."""
        self._pending: list[Record] = []
        """Stores go into the table only when a load from among their addresses follows."""
        self._spanned, self._first, self._last = 0, ADDRESS_MASK, 0
        self._written = _Words()
        self._undef, self._epochs = np.zeros(0, np.uint32), np.zeros(0, np.uint32)

    def synchronise(self, waves: Value, *, releases: bool, acquires: bool) -> None:
        interval, segment, epoch = self.clock
        self.clock = Clock(
            interval + waves.data,
            segment + (waves.data & releases),
            epoch + (waves.data & self._contents.is_disturbed & acquires),
        )

    def write(self, access: Access, address: Value, value: Value, lanes: Value) -> None:
        if address.undef is not None:
            lost = (address.is_undefined & lanes).data
            self.is_lost = self.is_lost | np.atleast_2d(lost).any(axis=1, keepdims=True)
        size = value.width // 8
        record = Record(access, address.data, size, value, lanes.data, self.clock, self._time())
        self.log.append(record)
        self._pending.append(record)

    def read(self, access: Access, address: Value, width: int, lanes: Value) -> Value:
        if self._logs_loads or access.ordering:
            self.log.append(
                Record(access, address.data, width // 8, None, lanes.data, self.clock, 0)
            )
        if self._pending:
            self._catch_up(*_span(address.data, lanes.data))
        keys = keys_of(address.data, self._shape[0])
        value = self._word(keys & _WORD_KEY, access.invariant)
        if np.count_nonzero(shift := (keys & 3) << 3):
            high = self._word(keys + 3 & _WORD_KEY, access.invariant)
            value = concat(value, high) >> Value(ARRAYS, shift, 64)
        return value.bits(0, width).with_undefined(Value(ARRAYS, self.is_lost, 1))

    def _catch_up(self, first: int, last: int) -> None:
        """Apply the pending stores, unless all lie on one side of these addresses."""
        for record in self._pending[self._spanned :]:
            low, high = _span(record.address, record.lanes)
            self._first, self._last = min(self._first, low), max(self._last, high)
        self._spanned = len(self._pending)
        if first <= self._last and self._first <= last:
            for record in self._pending:
                self._apply(record)
            self._pending.clear()
            self._spanned, self._first, self._last = 0, ADDRESS_MASK, 0

    def _epoch(self, keys: Array, epoch: Array) -> Array:
        return epoch if self._races is None else epoch * ~among(keys, self._races.invariant)

    def untouched(self, keys: Array, epoch: Array, size: int) -> Array:
        """What some bytes or aligned words hold where the wave has not written them."""
        words = keys & _WORD_KEY
        data = self._contents.words(words, self._epoch(words, epoch), keys >> ADDRESS_BITS)
        pieces: Array = data >> 8 * (keys & 3).astype(np.uint32) & (1 << 8 * size) - 1
        return pieces

    def _word(self, keys: Array, is_invariant: bool) -> Value:
        epoch = self.clock.epoch
        data = self._contents.words(keys, self._epoch(keys, epoch * (not is_invariant)))
        value = Value(ARRAYS, data, 32)
        if self._written.keys.size:
            rows, found = self._written.find(keys)
            found &= self._epochs[rows] >= epoch
            value = Value(ARRAYS, np.where(found, self._written.data[rows], data), 32)
            value = value.with_undefined(Value(ARRAYS, self._undef[rows] * found, 32))
        if self._races is not None:
            racy = among(keys[..., None] + _BYTES, self._races.unreadable)
            mask = (racy * np.uint8(0xFF)).view(np.uint32)[..., 0]
            value = value.with_undefined(Value(ARRAYS, mask, 32))
        return value

    def _apply(self, record: Record) -> None:
        """Where lanes disagree, the highest wins."""
        assert record.value is not None
        lanes = np.broadcast_to(record.lanes, self._shape)

        def chosen(data: Array) -> Array:
            return np.broadcast_to(data, self._shape)[lanes]

        def as_bytes(data: Array) -> Array:
            return chosen(data).reshape(-1, 1).view(np.uint8)[:, : record.size]

        first, epoch = chosen(keys_of(record.address, self._shape[0])), chosen(record.clock.epoch)
        keys = first.reshape(-1, 1) + _BYTES[: record.size]
        for ends in (first, keys[:, -1])[: 1 + bool(np.count_nonzero((first ^ keys[:, -1]) > 3))]:
            self._bring_in(ends & _WORD_KEY, epoch)
        rows: Array = self._written.keys.searchsorted(first & _WORD_KEY)
        places = (4 * rows + (first & 3).astype(int)).reshape(-1, 1) + np.arange(record.size)
        self._written.data.view(np.uint8)[places] = as_bytes(record.value.data)
        self._undef.view(np.uint8)[places] = as_bytes(record.value.undefined_bits.data)
        if record.access.ordering:
            self._epochs[rows] = _FOR_GOOD

    def _bring_in(self, keys: Array, epoch: Array) -> None:
        """Give these words rows in the table, which hold what the words hold in this epoch."""
        table = self._written
        new = distinct(keys[~table.find(keys)[1]] if table.keys.size else keys)
        if new.size:
            at = table.keys.searchsorted(new)
            table.keys, table.data = np.insert(table.keys, at, new), np.insert(table.data, at, 0)
            self._undef, self._epochs = (
                np.insert(self._undef, at, 0),
                np.insert(self._epochs, at, 0),
            )
        rows: Array = table.keys.searchsorted(keys)
        stale = self._epochs[rows] < epoch
        if new.size:
            stale |= new[np.minimum(new.searchsorted(keys), new.size - 1)] == keys
        rows, keys, epoch = rows[stale], keys[stale], epoch[stale]
        if rows.size:
            table.data[rows] = self.untouched(keys, epoch, 4)
            self._undef[rows], self._epochs[rows] = 0, epoch

    def serialize(
        self, address: Value, found: Value, update: Callable[[Value], Value], lanes: Value
    ) -> tuple[Value, Value]:
        size = self._shape[1]
        on, own = np.broadcast_to(lanes.data, self._shape), np.arange(size, dtype=np.uint32)
        order = np.lexsort((np.broadcast_to(address.data, self._shape), ~on), axis=1)
        ordered = np.take_along_axis(np.broadcast_to(address.data, self._shape), order, 1)
        follows = (ordered[:, 1:] == ordered[:, :-1]) & np.take_along_axis(on, order, 1)[:, 1:]
        previous, is_last = np.broadcast_to(own, self._shape).copy(), on.copy()
        wave, place = np.nonzero(follows)
        previous[wave, order[wave, place + 1]] = order[wave, place]
        is_last[wave, order[wave, place]] = False
        waits, before = Value(ARRAYS, previous != own, 1), Value(ARRAYS, previous, 32)
        old = found
        for _ in range(size if wave.size else 0):  # Each turn settles at least one more lane.
            seen, old = old, waits.select(update(old).shuffle(before, size), found)
            if (seen.frozen ^ old.frozen | seen.undefined_bits ^ old.undefined_bits).is_zero:
                break
        return old, Value(ARRAYS, is_last, 1)
