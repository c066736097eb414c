"""Loads, stores and atomics on the flat address space, whatever instruction asks for them.

LDS, GDS and scratch are apertures of it. Scratch is per lane and no other wave sees it, so its
words are kept among the registers. A back end's `Memory` holds the rest.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Final, NamedTuple

from oracle.semantics.operands import PRIVATE_APERTURE, SHARED_APERTURE
from oracle.semantics.registers import Word, word
from oracle.semantics.state import Site, State
from oracle.semantics.value import Value, concat

REGION_APERTURE: Final = 0x0003_0000 << 32
CONSTANT_MEMORY: Final = 1 << 46
"""The addresses with this bit hold what nobody may write."""
SCRATCH_BYTES: Final = 1 << 20
"""More than any lane can have."""
FIRST_BUFFER: Final = 0x0040_0000 << 32
_WIDEST_ACCESS: Final = 64
_SCRATCH: Final = "scratch "
_ACQUIRES: Final = ("acquire", "acq_rel", "seq_cst")
_RELEASES: Final = ("release", "acq_rel", "seq_cst")


class Space(Enum):
    """By LLVM's numbers. An address has 64 bits in the first two, and 32 in the others."""

    FLAT = 0
    GLOBAL = 1
    REGION = 2
    LOCAL = 3
    PRIVATE = 5


_APERTURES: Final = {
    Space.REGION: REGION_APERTURE,
    Space.LOCAL: SHARED_APERTURE,
    Space.PRIVATE: PRIVATE_APERTURE,
}


class Access(NamedTuple):
    """What an instruction and its memory operand say about an access."""

    space: Space
    where: str = ""
    ordering: str = ""
    """Empty for a plain access."""
    scope: str = ""
    volatile: bool = False
    invariant: bool = False
    aliasing: str = ""
    """Its IR pointer and alias metadata. LLVM may know that those with another are apart."""
    protected: bool = False
    """Whether a helper lane must not make it."""
    scalar: bool = False
    """Whether the wave makes it, whatever EXEC is."""
    branch: str = ""
    """In IR, its side of a branch, if nothing says whether that or another runs first."""


_OWN: Final = Access(Space.PRIVATE)


class Memory(ABC):
    """Global memory, LDS and GDS. Addresses are flat, and `lanes` is a bit."""

    @abstractmethod
    def read(self, access: Access, address: Value, width: int, lanes: Value) -> Value:
        """Up to 32 bits."""

    @abstractmethod
    def write(self, access: Access, address: Value, value: Value, lanes: Value) -> None:
        """Up to 32 bits."""

    @abstractmethod
    def serialize(
        self, address: Value, found: Value, update: Callable[[Value], Value], lanes: Value
    ) -> tuple[Value, Value]:
        """Let lanes that share an address apply `update` to it in turn, starting from `found`.
        Gives what each lane saw, and the bit for the lanes whose turn came last."""

    @abstractmethod
    def synchronise(self, waves: Value, *, releases: bool, acquires: bool) -> None:
        """A point that no race crosses. If it releases, other waves look at what was stored so
        far. If it acquires, they look too, and may have changed it afterwards."""


def load(state: State, access: Access, address: Value, size: int) -> list[Value]:
    """`size` bytes, as words. The last is narrower if they do not fill it."""
    words = _read(state, access, address, size, state.running if access.scalar else state.active)
    if access.volatile or access.ordering:
        _observe(state, access, "load", size, address, [], _acting(state, access, 1))
    return words


def store(state: State, access: Access, address: Value, words: Sequence[Value]) -> None:
    size = sum([each.width for each in words]) // 8
    lanes = _acting(state, access, size)
    if access.volatile or access.ordering:
        _observe(state, access, "store", size, address, words, lanes, before=True)
    _write(state, access, address, words, lanes)


def drop_if_reordered(state: State, scalars: Sequence[Value]) -> None:
    """For an atomic's operands that must end up in SGPRs."""
    for value in scalars:
        differs = value.frozen.ne(state.first_lane(value).frozen) & state.active
        state.drop(state.any_lane(differs), "has an atomic whose lanes a waterfall will reorder")


def atomic(
    state: State,
    access: Access,
    address: Value,
    name: str,
    operands: Sequence[Value],
    function: Callable[..., Value],
) -> Value:
    """Replace the old value by `function(old, *operands)`, in the order of the lanes. Gives it."""
    width, lanes = operands[0].width, _acting(state, access, 1)
    access = access._replace(ordering=access.ordering or "monotonic")
    _observe(state, access, name, width // 8, address, operands, lanes, before=True)
    found = concat(*_read(state, access, address, width // 8, lanes))
    sharing = lanes & ~_is_private(access, address)
    flat = _flat(access, address)
    old, last = state.memory.serialize(flat, found, lambda v: function(v, *operands), sharing)
    _write(state, access, address, function(old, *operands).split(min(width, 32)), last)
    _synchronise(state, access, lanes, _ACQUIRES)
    return in_acting_lanes(state, old, lanes)


def in_acting_lanes(state: State, value: Value, lanes: Value) -> Value:
    """The result of an effect, which is undefined in a helper lane that need not have had it."""
    return value if lanes is state.active else value.with_undefined(~lanes)


def _acting(state: State, access: Access, count: int) -> Value:
    if access.scalar:
        return state.running
    return state.active if access.space is Space.PRIVATE else state.acting(access.protected, count)


def _observe(
    state: State,
    access: Access,
    kind: str,
    size: int,
    address: Value,
    data: Sequence[Value],
    lanes: Value,
    *,
    before: bool = False,
) -> None:
    """Record a volatile or atomic access, `before` it takes effect or else after."""
    if access.space is Space.PRIVATE:
        if not (access.volatile and state.meaning.ordered_accesses):
            return
        # Frame objects may move, so the address does not count.
        address, lanes = address.constant(0), state.acting(False, 1)
    elif access.space is Space.FLAT:
        lanes = lanes & ~_is_private(access, address)
    if state.meaning.ordered_accesses:
        labels = "the address", *(f"word {n} of the data" for n in range(len(data)))
        key = _in_words(access, kind, size)
        site = Site(key, access.where, labels, not access.scalar, "memory", first_datum=1)
        state.observe(site, lanes, [address, *data])
    _synchronise(state, access, lanes, _RELEASES if before else _ACQUIRES)


def _in_words(access: Access, kind: str, size: int) -> str:
    """All that must stay the same about a volatile or atomic access."""
    scope = f"{access.scope or 'system'}-scope" if access.ordering else ""
    words = "volatile" * access.volatile, scope, access.ordering, access.space.name.lower(), kind
    return f"a {size}-byte {' '.join(filter(None, words))}"


def _synchronise(state: State, access: Access, lanes: Value, orderings: Sequence[str]) -> None:
    if access.ordering in orderings and not access.branch:
        counts = state.meaning.ordered_accesses
        acquires = counts and orderings is _ACQUIRES
        state.memory.synchronise(state.any_lane(lanes), releases=counts, acquires=acquires)


def _is_private(access: Access, address: Value) -> Value:
    if access.space is Space.FLAT:
        return address.frozen.bits(32, 32).eq(PRIVATE_APERTURE >> 32)
    return address.constant(access.space is Space.PRIVATE, 1)


def _flat(access: Access, address: Value) -> Value:
    return address if address.width == 64 else address.zext(64) | _APERTURES[access.space]


def _check_bounds(state: State, access: Access, address: Value, lanes: Value) -> None:
    """A wave proves nothing if it touches the very end of LDS or a buffer, where one wide access
    and two narrow ones wrap differently, or if a global pointer leads into LDS or GDS."""
    if access.space is Space.PRIVATE or not state.is_loose("bounds"):
        return
    address, region = address.frozen, _flat(access, address.frozen).bits(32, 23)
    is_shared = region.eq(SHARED_APERTURE >> 32) | region.eq(REGION_APERTURE >> 32)
    if access.space is Space.GLOBAL:
        state.leaves_object(lanes & is_shared)
    if not (access.volatile or access.ordering):  # Those are never merged.
        is_at_end = address.bits(0, 32).uge(-_WIDEST_ACCESS)
        state.leaves_object(lanes & is_at_end & (is_shared | region.uge(FIRST_BUFFER >> 32)))


def _read(state: State, access: Access, address: Value, size: int, lanes: Value) -> list[Value]:
    _check_bounds(state, access, address, lanes)
    private = _is_private(access, address)
    words = []
    for offset in range(0, size, 4):
        width, at = 8 * min(4, size - offset), address + offset if offset else address
        if access.space is Space.PRIVATE:
            value = _read_scratch(state, at, width, lanes)
        elif private.is_zero:
            value = state.memory.read(access, _flat(access, at), width, lanes)
        else:
            own = _read_scratch(state, at.bits(0, 32), width, lanes & private)
            value = private.select(own, state.memory.read(access, at, width, lanes & ~private))
        words.append(value.depending_on(address))
    return words


def _write(
    state: State, access: Access, address: Value, words: Sequence[Value], lanes: Value
) -> None:
    _check_bounds(state, access, address, lanes)
    private = _is_private(access, address)
    for number, value in enumerate(words):
        at = address + 4 * number if number else address
        if private.is_zero:
            state.memory.write(access, _flat(access, at), value, lanes)
            continue
        _write_scratch(state, at.bits(0, 32), value, state.active & private)
        if access.space is Space.FLAT:
            state.memory.write(access, at, value, lanes & ~private)


def scratch_offset(which: Word) -> int | None:
    """Where in scratch a word of the register file lies, if it does."""
    return int(which.name[len(_SCRATCH) :]) if which.name.startswith(_SCRATCH) else None


def _scratch_words(
    state: State, address: Value, width: int, lanes: Value
) -> Iterator[tuple[tuple[Word, ...], int, Value]]:
    """For each address that some lanes have: its words, the first bit in them, and the lanes."""
    if not (inside := address.frozen.ult(SCRATCH_BYTES)).as_int():
        state.leaves_object(lanes & ~inside)
        lanes = lanes & inside
    for offset, where in state.cases(address.frozen, lanes):
        if not state.is_stack_object(offset):
            state.leaves_object(where)
        starts = range(offset & ~3, offset + width // 8, 4)
        yield tuple([word(f"{_SCRATCH}{at}", True, 32) for at in starts]), offset % 4 * 8, where


def _read_scratch(state: State, address: Value, width: int, lanes: Value) -> Value:
    if state.scratch_is_memory:
        return state.memory.read(_OWN, _flat(_OWN, address), width, lanes)
    result = state.junk("scratch", width, True)
    for words, low, where in _scratch_words(state, address, width, lanes):
        value = state.registers.read(words, where).bits(low, width)
        result = value if where is lanes else where.select(value, result)
    return result


def _write_scratch(state: State, address: Value, value: Value, lanes: Value) -> None:
    if address.undef is not None:
        state.leaves_object(lanes & address.is_undefined)
    if state.scratch_is_memory:
        return state.memory.write(_OWN, _flat(_OWN, address), value, lanes)
    for words, low, where in _scratch_words(state, address, value.width, lanes):
        new = value
        if value.width != 32 * len(words):
            old = state.registers.read(words, where)
            new = old & ~((1 << value.width) - 1 << low) | value.zext(old.width) << low
        state.registers.write(words, new, where)
