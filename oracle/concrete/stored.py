"""Compares what two runs leave in memory wherever other waves look: at synchronisations, and at
the end. The width, number and order of the stores do not count."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from oracle.concrete.accesses import (
    ADDRESS_BITS,
    ADDRESS_MASK,
    Record,
    Table,
    among,
    ends,
    portions,
    starts,
    tabulate,
)
from oracle.concrete.arrays import Array
from oracle.concrete.simulation import Simulation
from oracle.semantics.operands import SHARED_APERTURE


class Store(NamedTuple):
    record: Record
    lane: int


class Difference(NamedTuple):
    wave: int
    address: int
    size: int
    expected: int
    actual: int
    undefined_bits: int
    """Those of `actual`, where the candidate tracks them."""
    due: Store | None
    made: Store | None
    """The last store to it since the synchronisation before, on each side."""


class _Side:
    """The stores of one run, in order of key and then of time."""

    def __init__(self, run: Simulation, unit: int, waves: Array) -> None:
        self.records = records = _stores(run)
        rows = tabulate(records, unit, waves, run.size)
        rows = rows.take(np.argsort(rows.key, kind="stable"))
        first = starts(rows.key, rows.segment)
        last_record = rows.record[ends(first)][np.cumsum(first) - 1]
        self.rows = rows.take(rows.record == last_record)
        """Where the lanes of the last store disagree, any one of them may win."""
        self._is_atomic = np.array([bool(record.access.ordering) for record in records], bool)

    def left(self, places: Array, own: Array, points: Table, untouched: Array) -> tuple[Array, ...]:
        """For each of the `points`, at least one row: its number, value, undefined bits and store.
        `places` number the points in their order, and `own` numbers this side's rows likewise."""
        rows, point = self.rows, places.searchsorted(own)
        missing = np.flatnonzero(np.bincount(point, minlength=places.size) == 0)
        value, undef = untouched[missing], np.zeros(missing.size, np.uint32)
        if own.size:
            before = np.maximum(own.searchsorted(places[missing]) - 1, 0)
            lasts = (rows.epoch[before] == points.epoch[missing]) | self._is_atomic[
                rows.record[before]
            ]
            lasts &= (rows.key[before] == points.key[missing]) & (own[before] < places[missing])
            value, undef = np.where(lasts, rows.value[before], value), rows.undef[before] * lasts
        columns = (point, missing), (rows.value, value), (rows.undef, undef)
        return *map(np.concatenate, columns), np.concatenate([np.arange(own.size), missing * 0 - 1])

    def store(self, row: int) -> Store | None:
        return (
            None
            if row < 0
            else Store(self.records[self.rows.record[row]], int(self.rows.lane[row]))
        )


def _stores(run: Simulation) -> list[Record]:
    return [record for record in run.memory.log if record.value is not None]


def _unlike(due: list[Record], made: list[Record], waves: Array) -> Array:
    """The waves that do not plainly make the same stores in the same order."""
    due = [record for record in due if np.count_nonzero(record.lanes & waves)]
    made = [record for record in made if np.count_nonzero(record.lanes & waves)]
    unlike = np.zeros_like(waves)
    for a, b in zip_longest(due, made):
        differs = (a or b).lanes | (b or a).lanes
        if a and b and a.size == b.size:
            assert a.value is not None
            assert b.value is not None
            other = (a.address != b.address) | (a.value.data != b.value.data)
            differs = (a.lanes != b.lanes) | a.lanes & (
                other | (a.clock.segment != b.clock.segment)
            )
        unlike |= differs.any(axis=1, keepdims=True)
    result: Array = unlike & waves
    return result


def first_difference(
    reference: Simulation, candidate: Simulation, waves: Array
) -> Difference | None:
    due, made = _stores(reference), _stores(candidate)
    is_observed = reference.meaning.ordered_accesses and all(r.access.volatile for r in due + made)
    if is_observed and not np.count_nonzero(reference.memory.clock.segment):
        return None  # Each was compared, and there is no synchronisation that it could cross.
    waves = _unlike(due, made, waves & ~reference.memory.is_lost)
    parts = portions([*due, *made], waves, reference.size) if np.count_nonzero(waves) else ()
    return next(filter(None, (_difference(reference, candidate, *part) for part in parts)), None)


def _difference(
    reference: Simulation, candidate: Simulation, waves: Array, unit: int
) -> Difference | None:
    sides = _Side(reference, unit, waves), _Side(candidate, unit, waves)
    both = Table(*map(np.concatenate, zip(sides[0].rows, sides[1].rows, strict=True)))
    numbers = np.unique(both.key, return_inverse=True)[1] * (int(both.segment.max(initial=0)) + 1)
    numbers = numbers + both.segment
    places, firsts = np.unique(numbers, return_index=True)
    points, split = both.take(firsts), sides[0].rows.key.size
    untouched = reference.memory.untouched(points.key, points.epoch, unit)
    point, value, undef, row = sides[0].left(places, numbers[:split], points, untouched)
    its_point, its_value, its_undef, its_row = sides[1].left(
        places, numbers[split:], points, untouched
    )
    loose = _is_unseen(reference, points) * np.uint32(0xFFFF_FFFF)
    np.bitwise_or.at(loose, point, undef)
    if candidate.leeway and candidate.leeway.unknown:
        np.bitwise_or.at(loose, its_point, its_undef)
    allowed = np.sort(point << 32 | value & ~loose[point])
    wrong = np.flatnonzero(~among(its_point << 32 | its_value & ~loose[its_point], allowed))
    if not wrong.size:
        return None
    at = wrong[np.argmin(points.key[its_point[wrong]] >> ADDRESS_BITS)]
    key, mine = int(points.key[its_point[at]]), np.flatnonzero(point == its_point[at])
    made_by = sides[1].store(its_row[at])
    stores = [sides[0].store(each) for each in row[mine]]
    twin = next((n for n, s in enumerate(stores) if s and made_by and s.lane == made_by.lane), -1)
    return Difference(
        key >> ADDRESS_BITS,
        key & ADDRESS_MASK,
        unit,
        int(value[mine[twin]]),
        int(its_value[at]),
        int(its_undef[at]),
        stores[twin],
        made_by,
    )


def _is_unseen(reference: Simulation, points: Table) -> Array:
    """What races leave undefined, and what a compute shader or kernel leaves in LDS at its end."""
    unseen = np.zeros(points.key.size, bool)
    if reference.leeway:
        unseen |= among(points.key, reference.leeway.races.unsettled)
    if reference.program.fn.calling_convention in ("amdgpu_kernel", "spir_kernel", "amdgpu_cs"):
        is_last = points.segment == reference.memory.clock.segment[points.key >> ADDRESS_BITS, 0]
        unseen |= is_last & ((points.key & ADDRESS_MASK) >> 32 == SHARED_APERTURE >> 32)
    return unseen
