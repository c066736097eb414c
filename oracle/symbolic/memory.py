"""What a symbolic run does that others can see, and what it reads from memory.

Memory is never written. A store is an `Event`, and a `load` is an unknown function of its address
and of how many events came before it. Two runs whose events match one by one have the same memory
after the same number of them, whatever the addresses are and whichever lanes race.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Final, NamedTuple

from oracle.semantics.memory import Access, Memory, Space
from oracle.semantics.state import Site
from oracle.semantics.value import Value, concat
from oracle.stages.entry import Entry
from oracle.stages.symbols import CONSTANT_MEMORY
from oracle.symbolic.inputs import Inputs

SHARED: Final = "shared"
PRIVATE: Final = "private"


class Event(NamedTuple):
    key: Hashable
    lanes: Value
    values: Sequence[Value]
    site: Site | None = None
    """For an observation."""


class Journal(Memory):
    def __init__(self, inputs: Inputs, entry: Entry) -> None:
        self._inputs, self._entry = inputs, entry
        self.section = 0
        """The number of the last loop that was cut."""
        self.events: defaultdict[tuple[int, Hashable], list[Event]] = defaultdict(list)
        """By section and channel, in order."""

    def add(self, channel: Hashable, event: Event) -> None:
        if not event.lanes.is_zero:
            self.events[self.section, channel].append(event)

    def time(self, channel: Hashable) -> tuple[int, int]:
        return self.section, len(self.events[self.section, channel])

    def _load(self, channel: str, args: Sequence[Value], width: int) -> Value:
        terms = self._inputs.terms
        time = self.time(channel) if channel else ()
        term = terms.opaque("load", tuple([each.data for each in args]), (channel, *time), width)
        return Value(terms, term, width)

    def _stated(self, address: int, width: int) -> Value | None:
        """What the entry says is there."""
        start, low = address & ~3, address % 4 * 8
        if start in self._entry.memory and low + width <= 32:
            return self._inputs.value(self._entry.memory[start]).bits(low, width)
        for start, data in self._entry.contents.items():
            if start <= address <= start + len(data) - width // 8:
                number = int.from_bytes(data[address - start :][: width // 8], "little")
                return self._inputs.lane.constant(number, width)
        return None

    def read(self, access: Access, address: Value, width: int, lanes: Value) -> Value:
        if access.space is Space.PRIVATE:
            return self._load(PRIVATE, [address, self._inputs.lane], width)
        if access.volatile or access.ordering:  # Others may have changed it since the last one.
            self.add(SHARED, Event("poll", lanes.constant(1), ()))
            return self._load(SHARED, [address], width)
        number = address.as_int()
        if number is not None and (access.invariant or number & CONSTANT_MEMORY):
            stated = self._stated(number, width)
            return self._load("", [address], width) if stated is None else stated
        return self._load("" if access.invariant else SHARED, [address], width)

    def write(self, access: Access, address: Value, value: Value, lanes: Value) -> None:
        channel = PRIVATE if access.space is Space.PRIVATE else SHARED
        self.add(channel, Event(("store", bool(access.ordering)), lanes, [address, value]))

    def serialize(
        self, address: Value, found: Value, update: Callable[[Value], Value], lanes: Value
    ) -> tuple[Value, Value]:
        """Each lane sees any number, and stores what it makes of that."""
        places = [address + offset for offset in range(0, found.width // 8, 4)]
        words = [self._load(SHARED, [at, self._inputs.lane], min(found.width, 32)) for at in places]
        return lanes.select(concat(*words), found), lanes

    def synchronise(self, waves: Value, *, releases: bool, acquires: bool) -> None:
        if releases or acquires:
            self.add(SHARED, Event(("synchronise", releases, acquires), waves, ()))
