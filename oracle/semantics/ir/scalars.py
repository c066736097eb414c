"""What an integer, a float or a pointer of IR is in each lane."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from oracle.semantics.state import State
from oracle.semantics.value import Value, concat


class Scalar(NamedTuple):
    bits: Value
    """Its undefined bits are those of `undef`, and those that a candidate may rightly change."""
    poison: Value | None = None
    """A bit; None where it is known to be clear."""
    bounds: tuple[Value, Value] | None = None
    """A float's least and greatest value, or the flat addresses at which a pointer's object starts
    and ends. They are both zero for a pointer whose object is not known."""

    def poisoned(self, *bits: Value | None) -> "Scalar":
        poison = either(self.poison, *bits)
        return self if poison is self.poison else Scalar(self.bits, poison, self.bounds)


Leaves = Sequence[Scalar]


def maybe(bit: Value) -> Value:
    """Set wherever the bit is, or may be."""
    return bit if bit.undef is None else bit.frozen | bit.undefined_bits


def either(*bits: Value | None) -> Value | None:
    """Where any of them may be set."""
    found = None
    for bit in bits:
        if bit is not None and bit is not found and not (bit := maybe(bit)).is_zero:
            found = bit if found is None else found | bit
    return found


def settled(state: State, scalar: Scalar) -> Value:
    """Its bits, once poison is any value. A candidate's then are others than it computed."""
    bits, poison, _ = scalar
    if poison is None:
        return bits
    if state.meaning.is_candidate:
        return poison.select(state.junk("poison", bits.width, True), bits)
    return bits.with_undefined(poison)


def unsettled(state: State, bits: Value) -> Scalar:
    """What comes back from memory or from another lane. If all of it is undefined, it may have
    been poison."""
    if bits.undef is None or not state.is_loose("poison"):
        return Scalar(bits)
    return Scalar(bits, either(bits.undefined_bits.eq(-1)))


def choose(bit: Value, yes: Scalar, no: Scalar) -> Scalar:
    bits, poison, bounds = bit.select(yes.bits, no.bits), None, None
    if yes.poison is not None or no.poison is not None:
        clear = bit.constant(0)
        poison = either(bit.select(*[clear if s.poison is None else s.poison for s in (yes, no)]))
    if yes.bounds and no.bounds and bit.undef is None:
        bounds = bit.select(yes.bounds[0], no.bounds[0]), bit.select(yes.bounds[1], no.bounds[1])
    return Scalar(bits, poison, bounds)


def overlapping(widths: Iterable[int], low: int, count: int) -> list[tuple[int, int, int]]:
    """Of pieces that lie side by side, those with any of these bits: each one's number, and the
    first and the count of its own bits."""
    found, start = [], 0
    for number, width in enumerate(widths):
        first, end = max(low, start), min(low + count, start + width)
        if first < end:
            found.append((number, first - start, end - first))
        if (start := start + width) >= low + count:
            break
    return found


def bits_of(pieces: Sequence[Value], low: int, count: int) -> Value:
    """Some bits of the pieces side by side, without ever joining them all."""
    places = overlapping([each.width for each in pieces], low, count)
    return concat(*[pieces[number].bits(first, width) for number, first, width in places])


def words_of(pieces: Sequence[Value]) -> list[Value]:
    """The pieces side by side, cut into words. The last is narrower if they do not fill it."""
    words, word, width = [], [], 0
    for piece in pieces:
        low = 0
        while low < piece.width:
            count = min(32 - width, piece.width - low)
            word.append(piece.bits(low, count))
            low, width = low + count, (width + count) % 32
            if not width:
                words.append(concat(*word))
                word = []
    return [*words, concat(*word)] if word else words
