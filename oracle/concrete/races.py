"""What a reference's accesses leave undefined, and so what a candidate may do otherwise.

Lanes are threads. The simulator runs them in lockstep, but a compiler owes them no order between
two synchronisations. Plain accesses to a byte by different lanes conflict if one is a store, unless
each lane first stores the same value itself. Accesses that LLVM may know to be disjoint count as
those of different lanes. In IR, atomics on two sides of a branch come in no fixed order either.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oracle.concrete.accesses import (
    Record,
    Table,
    among,
    distinct,
    ends,
    portions,
    starts,
    tabulate,
)
from oracle.concrete.arrays import Array


class Races(NamedTuple):
    """Keys of bytes, sorted."""

    unreadable: Array
    """What a load gets from these is undefined."""
    unsettled: Array
    """What is left in these is undefined."""
    invariant: Array
    """The reference says that these never change."""


def find(records: Sequence[Record], waves: Array, size: int) -> Races:
    parts = [
        _find(records, tabulate(records, unit, chosen, size), unit)
        for chosen, unit in portions(records, waves, size)
    ]
    return Races(*(np.sort(np.concatenate(each)) for each in zip(*parts, strict=True)))


def _find(records: Sequence[Record], rows: Table, unit: int) -> Races:
    stores = np.array([record.value is not None for record in records], bool)
    invariant = np.array([record.access.invariant for record in records], bool)
    constant = distinct(rows.key[(invariant & ~stores)[rows.record]])
    rows = rows.take(among(rows.key, np.sort(rows.key[stores[rows.record]])))
    unreadable, unsettled = _conflicts(records, rows, stores) if rows.key.size else (rows.key,) * 2
    unreadable = np.concatenate([unreadable, rows.key[among(rows.key, constant)]])

    def in_bytes(keys: Array) -> Array:
        return (distinct(keys).reshape(-1, 1) + np.arange(unit, dtype=np.uint64)).ravel()

    return Races(in_bytes(unreadable), in_bytes(unsettled), in_bytes(constant))


def _threads(records: Sequence[Record], rows: Table) -> Array:
    kinds: dict[object, int] = {}
    numbers = [kinds.setdefault((r.access.aliasing, r.access.scalar), len(kinds)) for r in records]
    threads: Array = np.array(numbers)[rows.record] * 64 + rows.lane
    return threads


def _conflicts(records: Sequence[Record], rows: Table, stores: Array) -> tuple[Array, Array]:
    thread = _threads(records, rows)
    order = np.lexsort((thread, rows.interval, rows.key))
    rows, thread = rows.take(order), thread[order]
    is_store = stores[rows.record]
    is_plain = np.array([not record.access.ordering for record in records])[rows.record]
    first, first_of_thread = (
        starts(rows.key, rows.interval),
        starts(rows.key, rows.interval, thread),
    )
    at, group = np.flatnonzero(first), np.cumsum(first) - 1

    def anywhere(flags: Array) -> Array:
        return np.logical_or.reduceat(flags, at)

    def differ(values: Array, chosen: Array) -> Array:
        highest = np.maximum.reduceat(np.where(chosen, values, 0), at)
        return anywhere(chosen & (values != highest[group]))

    contested = anywhere(first_of_thread & ~first) & anywhere(is_plain) & anywhere(is_store)
    last_store = np.zeros(is_store.size, bool)
    last_store[is_store] = ends(starts(group[is_store], thread[is_store]))
    disagree = differ(rows.value, last_store)
    reads_others = anywhere(first_of_thread & ~is_store) | differ(rows.value, is_store)
    unreadable = contested & (disagree | anywhere(~is_store) & reads_others)
    unsettled = contested & disagree & differ(rows.record, last_store)
    if any(record.access.branch for record in records):
        branch = np.unique([record.access.branch for record in records], return_inverse=True)[1]
        is_aside = np.array([bool(record.access.branch) for record in records])[rows.record]
        is_open = differ(branch[rows.record], is_aside & ~is_plain) & differ(rows.lane, is_aside)
        unreadable, unsettled = unreadable | is_open, unsettled | is_open
    return rows.key[at[unreadable]], rows.key[at[unsettled]]
