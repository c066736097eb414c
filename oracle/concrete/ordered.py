"""What IR passes and selection must keep of volatile and atomic accesses.

They may split a volatile store, and make one atomic of many or a loop of one. But each lane still
stores the same bytes to an address in the same order, and no atomic on a word gets weaker.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.accesses import ADDRESS_BITS, ADDRESS_MASK, Record, Table, portions, tabulate
from oracle.concrete.arrays import ARRAYS, Array
from oracle.concrete.simulation import Observation, Simulation
from oracle.semantics.memory import Access
from oracle.semantics.state import Site
from oracle.semantics.value import Value

_ORDERINGS: Final = {"monotonic": 1, "acquire": 3, "release": 5, "acq_rel": 7, "seq_cst": 15}
_SCOPES: Final = ("singlethread", "wavefront", "workgroup", "cluster", "agent", "")


class Difference(NamedTuple):
    """The first fields of a `Mismatch`."""

    kind: str
    wave: int
    lane: int
    expected: Observation | None
    actual: Observation | None


def difference(reference: Simulation, candidate: Simulation, waves: Array) -> Difference | None:
    logs = reference.memory.log, candidate.memory.log
    stores = [[r for r in log if _is_volatile_store(r)] for log in logs]
    for chosen, unit in (
        portions([*stores[0], *stores[1]], waves, reference.size) if stores[0] else ()
    ):
        due, made = (tabulate(each, unit, chosen, reference.size) for each in stores)
        if found := _in_sequence(stores, due, made.take(np.isin(made.key, due.key)), unit):
            return found
    atomics = [[r for r in log if r.access.ordering in _ORDERINGS] for log in logs]
    return _weakened(atomics, waves, reference.size) if atomics[0] else None


def _is_volatile_store(record: Record) -> bool:
    """amdgpu-atomic-optimizer makes one of many atomics, though they are volatile."""
    return record.access.volatile and record.value is not None and not record.access.ordering


def _seen(records: Sequence[Record], rows: Table, row: int, unit: int) -> Observation:
    record, address = records[rows.record[row]], int(rows.key[row]) & ADDRESS_MASK
    label = f"the volatile {'word' if unit == 4 else 'byte'} for {address:#x}"
    value = Value(ARRAYS, rows.value[row, None, None], 8 * unit)
    return Observation(Site(None, record.access.where, [label]), record.lanes, [value], record.time)


def _in_sequence(
    records: Sequence[Sequence[Record]], due: Table, made: Table, unit: int
) -> Difference | None:
    due, made = (rows.take(np.lexsort((rows.lane, rows.key))) for rows in (due, made))
    count = min(due.key.size, made.key.size)
    a, b = due.take(slice(count)), made.take(slice(count))
    is_astray = (a.key != b.key) | (a.lane != b.lane)
    wrong = np.flatnonzero(is_astray | ((a.value ^ b.value) & ~(a.undef | b.undef) != 0))
    at = int(wrong[0]) if wrong.size else count
    places = [
        (int(t.key[at]), int(t.lane[at])) if at < t.key.size else (1 << 64, 0) for t in (due, made)
    ]
    if (first := min(places))[0] >> 64:
        return None
    expected, actual = (
        _seen(own, rows, at, unit) if place == first else None
        for own, rows, place in zip(records, (due, made), places, strict=True)
    )
    kind = "value" if expected and actual else "missing" if expected else "extra"
    return Difference(kind, first[0] >> ADDRESS_BITS, first[1], expected, actual)


def _strength(access: Access) -> int:
    """One access is no weaker than another if it has all of its bits."""
    scope = access.scope.removesuffix("one-as").removesuffix("-")
    reach = (1 << _SCOPES.index(scope if scope in _SCOPES else "")) - 1
    return _ORDERINGS[access.ordering] | reach << 4 | (scope == access.scope and reach > 0) << 10


def _weakened(records: Sequence[Sequence[Record]], waves: Array, size: int) -> Difference | None:
    due, made = (tabulate(each, 4, waves, size) for each in records)
    wanted, given = (
        np.array([_strength(each.access) for each in own], np.uint32)[rows.record]
        for own, rows in zip(records, (due, made), strict=True)
    )
    words, numbers = np.unique(np.concatenate([due.key, made.key]) >> 2, return_inverse=True)
    strongest = np.zeros(words.size, np.uint32)
    np.bitwise_or.at(strongest, numbers[due.key.size :], given)
    weaker = np.flatnonzero(wanted & ~strongest[numbers[: due.key.size]])
    if not weaker.size:
        return None
    record = records[0][due.record[weaker[0]]]
    scope = record.access.scope or "system"
    where = f"{record.access.where}, as {record.access.ordering} for the {scope}"
    seen = Observation(Site(None, where), record.lanes, [], record.time)
    return Difference(
        "missing", int(due.key[weaker[0]]) >> ADDRESS_BITS, int(due.lane[weaker[0]]), seen, None
    )
