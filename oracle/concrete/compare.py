"""What it is for a candidate to do what its reference does, on the waves that the reference ended.

It ends too. In each channel, each lane and each wave makes the reference's observations in the
reference's order, with the same values wherever those are defined. It breaks no promise to its
caller that the reference keeps. It leaves the same in memory, and in its caller's scratch.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import partial, reduce
from operator import and_
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete import ordered, stored
from oracle.concrete.arrays import Array
from oracle.concrete.simulation import OUT_OF_STEPS, Observation, Simulation
from oracle.semantics.memory import scratch_offset
from oracle.semantics.state import Ending, Site
from oracle.semantics.value import Value

_SLOWEST: Final = 8
"""An endless candidate may be this many times slower than its reference."""


class Mismatch(NamedTuple):
    kind: str
    """As in `Counterexample`."""
    wave: int
    """Its place in the batch."""
    lane: int | None = None
    expected: Observation | None = None
    actual: Observation | None = None
    operand: int = 0
    memory: stored.Difference | None = None


def comparable(reference: Simulation, candidate: Simulation, waves: Array) -> Array:
    """Less the waves that helper lanes led to a further effect of the whole wave."""
    return waves & ~(candidate.led_by_helpers & (candidate.wave_effects > reference.wave_effects))


def first_mismatch(reference: Simulation, candidate: Simulation, waves: Array) -> Mismatch | None:
    """The candidate was run on `waves`, or on more."""
    waves = comparable(reference, candidate, waves)
    endless = candidate.dropped.get(OUT_OF_STEPS, waves & False) & waves
    waves = waves & (candidate.ended | endless)
    complete = waves & candidate.ended
    found = (
        *_in_channels(reference, candidate, waves, complete),
        *_wrong_endings(reference, candidate, waves, endless),
    )
    if found:
        return min(found, key=lambda each: (each.wave, each.actual.time if each.actual else np.inf))
    if reference.meaning.from_ir and (seen := ordered.difference(reference, candidate, complete)):
        return Mismatch(*seen)
    if difference := stored.first_difference(reference, candidate, complete):
        store = difference.made or difference.due
        kind = (
            "value"
            if difference.due and difference.made
            else "extra"
            if difference.made
            else "missing"
        )
        return Mismatch(kind, difference.wave, store and store.lane, memory=difference)
    return next(_in_callers_scratch(reference, candidate, complete), None)


def early_mismatch(reference: Simulation, candidate: Simulation, waves: Array) -> Mismatch | None:
    """For waves that neither side ends: the candidate must get through the first observations."""
    due, made = _channels(reference), _channels(candidate)
    for channel, expected in due.items():
        matching = _Matching(made.get(channel, []), waves, expected[0].site, candidate.size, True)
        found = matching.against(expected[: -(-len(expected) // _SLOWEST)], waves)
        if found and found.kind != "extra":
            return found
    return None


def _at_first(
    kind: str,
    where: Array,
    expected: Observation | None = None,
    actual: Observation | None = None,
    operand: int = 0,
) -> Mismatch:
    wave, lane = divmod(int(where.argmax()), where.shape[1])
    return Mismatch(kind, wave, lane if where.shape[1] > 1 else None, expected, actual, operand)


def _wrong_endings(
    reference: Simulation, candidate: Simulation, waves: Array, endless: Array
) -> Iterator[Mismatch]:
    if np.count_nonzero(endless):  # The shortest wave shows it soonest.
        yield _at_first("endless", endless & (reference.steps == reference.steps[endless].min()))
    may_fall = reference.endings[Ending.FELL_OFF] | reference.endings[Ending.KILLED]
    if np.count_nonzero(astray := waves & candidate.endings[Ending.FELL_OFF] & ~may_fall):
        yield _at_first("runaway", astray)


def _channels(run: Simulation) -> dict[tuple[Hashable, bool], list[Observation]]:
    channels = defaultdict(list)
    for each in run.observations:
        channels[each.site.channel, each.site.per_lane].append(each)
    return channels


def _in_channels(
    reference: Simulation, candidate: Simulation, waves: Array, complete: Array
) -> Iterator[Mismatch]:
    due, made = _channels(reference), _channels(candidate)
    trusts_junk = not (candidate.leeway and candidate.leeway.unknown)
    for channel in {**due, **made}:
        expected, actual = due.get(channel, []), made.get(channel, [])
        site = (expected or actual)[0].site
        # A wave with no live lane may stop early, or go on to its null export.
        strict = waves if site.per_lane else waves & ~reference.endings[Ending.KILLED]
        if site.breach:
            yield from _new_breaches(expected, actual, waves)
            continue
        matching = partial(
            _Matching, waves=strict, site=site, size=candidate.size, trusts_junk=trusts_junk
        )
        owing = complete & ~reference.endings[Ending.KILLED] if site.is_export else complete
        found = matching(actual).against(expected, owing)
        if found and site.is_export and reference.meaning.from_ir:
            found = (
                matching(_without_repeats(actual)).against(_without_repeats(expected), owing)
                and found
            )
        if found:
            yield found


def _without_repeats(observations: list[Observation]) -> list[Observation]:
    """Less each lane that does just what it did last, at the same place."""
    kept: list[Observation] = []
    for each in observations:
        lanes, unmet = each.lanes, each.lanes
        for earlier in reversed(kept):
            if earlier.site == each.site:
                pairs = zip(earlier.values, each.values, strict=True)
                same = reduce(and_, [a.data == b.data for a, b in pairs], unmet & earlier.lanes)
                lanes = lanes & ~same
            if not np.count_nonzero(unmet := unmet & ~earlier.lanes):
                break
        if np.count_nonzero(lanes):
            kept.append(each._replace(lanes=lanes))
    return kept


def _new_breaches(
    expected: list[Observation], actual: list[Observation], waves: Array
) -> Iterator[Mismatch]:
    for each in expected:
        waves = waves & ~each.lanes
    for each in actual:
        if np.count_nonzero(new := each.lanes & waves):
            yield _at_first(
                "value",
                new,
                each._replace(values=each.values[:1]),
                each._replace(values=each.values[1:]),
            )


class _Matching:
    """Pairs each lane's observations in order. A set of lanes is an integer, a byte to a lane."""

    def __init__(
        self, actual: list[Observation], waves: Array, site: Site, size: int, trusts_junk: bool
    ) -> None:
        self._actual, self._trusts_junk = actual, trusts_junk
        self._waves = waves.repeat(size, 1) if site.per_lane else waves
        self._unmatched = [self._set(each.lanes) for each in actual]

    def _set(self, lanes: Array) -> int:
        return int.from_bytes((lanes & self._waves).tobytes(), "little")

    def _array(self, lanes: int) -> Array:
        data = lanes.to_bytes(self._waves.size, "little")
        return np.frombuffer(data, bool).reshape(self._waves.shape)

    def against(self, expected: list[Observation], complete: Array) -> Mismatch | None:
        actual, unmatched, start = self._actual, self._unmatched, 0
        sets = [self._set(each.lanes) for each in expected]
        still_due = [0] * (len(sets) + 1)
        for index in reversed(range(len(sets))):
            still_due[index] = still_due[index + 1] | sets[index]
        for index, (each, due) in enumerate(zip(expected, sets, strict=True)):
            while start < len(actual) and not unmatched[start] & still_due[index]:
                start += 1
            for place in range(start, len(actual) if due else 0):
                if common := due & unmatched[place]:
                    if found := self._compare(each, actual[place], common):
                        return found
                    unmatched[place] ^= common
                    if not (due := due ^ common):
                        break
            if due and (missing := due & self._set(complete)):
                return _at_first("missing", self._array(missing), each)
        extras = (pair for pair in zip(actual, unmatched, strict=True) if pair[1])
        return next((_at_first("extra", self._array(lanes), None, e) for e, lanes in extras), None)

    def _compare(self, expected: Observation, actual: Observation, lanes: int) -> Mismatch | None:
        widths = [[value.width for value in each.values] for each in (expected, actual)]
        if expected.site.key != actual.site.key or widths[0] != widths[1]:
            return _at_first("other", self._array(lanes), expected, actual)
        for operand, (want, got) in enumerate(zip(expected.values, actual.values, strict=True)):
            wrong = differs(want, got.frozen if self._trusts_junk else got)
            if np.count_nonzero(wrong) and np.count_nonzero(wrong := wrong & self._array(lanes)):
                return _at_first("value", wrong, expected, actual, operand)
        return None


def differs(want: Value, got: Value) -> Array:
    """Whether they differ in a bit that is defined in both."""
    difference = want ^ got
    if difference.undef is not None:
        difference = difference.frozen & ~difference.undefined_bits
    unequal: Array = difference.ne(0).data
    return unequal


def _in_callers_scratch(
    reference: Simulation, candidate: Simulation, waves: Array
) -> Iterator[Mismatch]:
    """What a function stores through a private pointer that it was given is a result of it."""
    base, everyone = reference.program.frame.base, reference.start.waves.everyone
    waves = waves & ~reference.memory.is_lost
    written = {*reference.registers.written(), *candidate.registers.written()} if base else ()
    places = {
        at: each for each in written if (at := scratch_offset(each)) is not None and at < base
    }
    for offset, each in sorted(places.items()):
        want, got = (run.registers.read((each,), everyone) for run in (reference, candidate))
        wrong = differs(want, got.frozen) & waves & reference.launched.inverse_ballot().data
        if np.count_nonzero(wrong):
            site = Site("scratch", "the return", [f"the caller's scratch at {offset:#x}"])
            expected, actual = (Observation(site, wrong, [value], 0) for value in (want, got))
            yield _at_first("value", wrong, expected, actual)
