"""Compares two runs: each lane must have the same effects, in order, with the same values."""

from __future__ import annotations

from typing import Final, NamedTuple

from oracle.sim import packed
from oracle.sim.machine import Effect
from oracle.sim.packed import ALL, Scalar, Vector
from oracle.sim.run import Run

_SLOWEST: Final = 8
"""Where neither side ends, the output must get through one in this many of the input's effects."""


class Mismatch(NamedTuple):
    kind: str
    lanes: int
    """All lanes, of any wave, that show it."""
    expected: Effect | None
    actual: Effect | None
    operand: int = 0
    whole_wave: bool = False


def first_mismatch(reference: Run, output: Run, waves: int, *, helpers: bool) -> Mismatch | None:
    """Look at a set of waves. With `helpers`, lanes that are not live may do unprotected things."""
    before, after = reference.machine, output.machine
    finished = before.ended & waves
    complete = after.ended & waves
    excused = before.covered & ~before.live if helpers else 0
    found = _compare(before.effects, after.effects, waves, complete, finished, excused)
    if found is None:
        whole = finished & ~before.emptied
        found = _compare(before.wave_effects, after.wave_effects, waves, complete, whole, 0)
        found = found and found._replace(whole_wave=True)
    return found or _wrong_ending(reference, output, waves)


def _wrong_ending(reference: Run, output: Run, waves: int) -> Mismatch | None:
    before, after = reference.machine, output.machine
    finished = before.ended & waves
    if endless := finished & output.out_of_steps:
        return Mismatch("endless", endless, None, None, whole_wave=True)
    if astray := finished & after.fell_off & ~(before.fell_off | before.emptied):
        return Mismatch("runaway", astray, None, None, whole_wave=True)
    if not before.ended and (spinning := waves & reference.out_of_steps & output.out_of_steps):
        early = before.effects[: -(-len(before.effects) // _SLOWEST)]
        return _compare(early, after.effects, spinning, spinning, 0, 0)
    return None


def _compare(
    expected: list[Effect],
    actual: list[Effect],
    waves: int,
    output_ended: int,
    input_ended: int,
    excused: int,
) -> Mismatch | None:
    unmatched = [effect.lanes & waves for effect in actual]
    still_due = [0] * (len(expected) + 1)
    for index in reversed(range(len(expected))):
        still_due[index] = still_due[index + 1] | expected[index].lanes
    start = 0
    for index, effect in enumerate(expected):
        due = effect.lanes & waves
        while start < len(actual) and not unmatched[start] & still_due[index]:
            start += 1
        for place in range(start, len(actual) if due else 0):
            if common := due & unmatched[place]:
                if found := _compare_effects(effect, actual[place], common):
                    return found
                unmatched[place] ^= common
                if not (due := due ^ common):
                    break
        if due & output_ended:
            return Mismatch("missing", due & output_ended, effect, None)
    for effect, lanes in zip(actual, unmatched, strict=True):
        if extra := lanes & input_ended & (ALL if effect.site.protected else ~excused):
            return Mismatch("extra", extra, None, effect)
    return None


def _compare_effects(expected: Effect, actual: Effect, lanes: int) -> Mismatch | None:
    if expected.site.key != actual.site.key or len(expected.values) != len(actual.values):
        return Mismatch("other", lanes, expected, actual)
    for operand, want in enumerate(expected.values):
        got = actual.values[operand]
        (a, a_unknown), (b, b_unknown) = want, got
        if (a is b or (type(a) is int and type(b) is int and a == b)) and a_unknown == b_unknown:
            continue
        wrong, undefined = _differences(want, got, lanes)
        if wrong or undefined:
            kind = "value" if wrong else "undefined"
            return Mismatch(kind, wrong or undefined, expected, actual, operand)
    return None


def _as_vector(value: Scalar | Vector) -> Vector:
    bits, unknown = value
    if isinstance(bits, int):
        return packed.broadcast(bits), packed.waves_with(unknown)
    return bits, unknown


def _differences(want: Scalar | Vector, got: Scalar | Vector, lanes: int) -> tuple[int, int]:
    """The lanes that see a wrong value, and those that see an unknown one, where one is due."""
    if isinstance(want[0], int) and isinstance(got[0], int):
        known = ~want[1]
        wrong, undefined = (want[0] ^ got[0]) & known & ~got[1], got[1] & known
        return packed.waves_with(wrong) & lanes, packed.waves_with(undefined) & lanes
    (a, a_unknown), (b, b_unknown) = _as_vector(want), _as_vector(got)
    lanes &= ~a_unknown
    unequal = a.tobytes() != b.tobytes() and packed.to_mask(a != b)
    return unequal & lanes & ~b_unknown, b_unknown & lanes
