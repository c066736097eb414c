"""The ways in which a candidate's symbolic run may differ from its reference's.

Each is a bit. Where none is set in any lane, `oracle.concrete.compare` finds no mismatch. The
converse does not hold: this asks for the same stores in the same order, and grants no leeway.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from oracle.semantics.memory import scratch_offset
from oracle.semantics.state import Ending
from oracle.semantics.value import Value
from oracle.symbolic.memory import Event
from oracle.symbolic.run import Run


def breaks(want: Value, got: Value) -> Value:
    """Whether `got` differs, or is undefined, in a bit that `want` defines."""
    if want.data is got.data and want.undef is got.undef:
        return want.constant(0, 1)
    if want.undef is None:
        return want.ne(got.frozen) | got.is_undefined
    return (((want.frozen ^ got.frozen) | got.undefined_bits) & ~want.undefined_bits).ne(0)


def differences(reference: Run, candidate: Run) -> Iterator[Value]:
    """They count in the waves that the reference neither drops nor leaves unfollowed."""
    killed = reference.endings[Ending.KILLED]
    due, made = reference.memory.events, candidate.memory.events
    for channel in {**due, **made}:
        expected, actual = due.get(channel, []), made.get(channel, [])
        site = next((each.site for each in (*expected, *actual)), None)
        if site and site.breach:
            yield from _new_breaches(expected, actual)
            continue
        if site and not site.per_lane:  # A wave with no live lane may stop early.
            expected, actual = _without(expected, killed), _without(actual, killed)
        for want, got in zip_longest(expected, actual):
            yield from _between(want, got)
    yield from _in_callers_scratch(reference, candidate)
    yield candidate.endings[Ending.FELL_OFF] & ~reference.endings[Ending.FELL_OFF] & ~killed
    yield from (candidate.dropped, candidate.unfollowed, candidate.abandoned, reference.abandoned)


def _without(events: Sequence[Event], waves: Value) -> list[Event]:
    rest = (each._replace(lanes=each.lanes & ~waves) for each in events)
    return [each for each in rest if not each.lanes.is_zero]


def _kind(event: Event | None) -> object:
    return event and (event.key, [value.width for value in event.values])


def _between(want: Event | None, got: Event | None) -> Iterator[Value]:
    if not (want and got and _kind(want) == _kind(got)):
        yield from (each.lanes for each in (want, got) if each)
        return
    yield want.lanes ^ got.lanes
    for a, b in zip(want.values, got.values, strict=True):
        if want.lanes.is_uniform and "ballot" in (a.data.op, b.data.op):
            yield want.lanes & breaks(a.inverse_ballot(), b.inverse_ballot())
        else:
            yield want.lanes & breaks(a, b)


def _new_breaches(expected: Sequence[Event], actual: Sequence[Event]) -> Iterator[Value]:
    for each in actual:
        lanes = each.lanes
        for old in expected:
            lanes &= ~old.lanes
        yield lanes


def _in_callers_scratch(reference: Run, candidate: Run) -> Iterator[Value]:
    lanes = reference.ended & reference.launched.inverse_ballot()
    for each in dict.fromkeys([*reference.registers.written(), *candidate.registers.written()]):
        if (at := scratch_offset(each)) is not None and at < reference.program.frame.base:
            want, got = (run.registers.read((each,), lanes) for run in (reference, candidate))
            yield lanes & breaks(want, got)
