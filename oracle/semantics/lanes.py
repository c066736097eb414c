"""How lanes read each other, as plain functions for instructions and intrinsics alike.

A *route* says which lane each lane reads. `lane` is each lane's number, in 32 bits, and `active`
is its bit of EXEC.
"""

from collections.abc import Callable
from typing import NamedTuple

from oracle.semantics.value import Value


class Route(NamedTuple):
    origin: Value
    exists: Value | None = None
    """A bit for the lanes that have an origin; None if all do."""

    def is_valid(self, active: Value, size: int) -> Value:
        """Whether a lane has an origin, and that is active."""
        is_active = active.shuffle(self.origin, size)
        return is_active if self.exists is None else is_active & self.exists


def _selected(lane: Value, selectors: int, bits: int) -> Route:
    """Within each group of `2**bits` lanes, each has a selector of that many bits."""
    last = (1 << bits) - 1
    return Route(lane & ~last | lane.constant(selectors) >> (lane & last) * bits & last)


def is_dpp_control(control: int) -> bool:
    return 0 <= control < 0x170 and not (
        (0x130 <= control < 0x140 and control % 4) or 0x144 <= control < 0x150
    )


def dpp(lane: Value, control: int, size: int) -> Route:
    row, column, amount = lane & ~15, lane & 15, control & 15
    if 0 <= control < 0x100:  # quad_perm
        return _selected(lane, control, 2)
    match control & ~15, amount:
        case 0x100, _:  # row_shl
            return Route(lane + amount, column.ult(16 - amount))
        case 0x110, _:  # row_shr
            return Route(lane - amount, column.uge(amount))
        case 0x120, _:  # row_ror
            return Route(row | lane - amount & 15)
        case 0x130, 0 | 4:  # wave_shl, wave_rol
            return Route(lane + 1, None if amount else lane.ne(size - 1))
        case 0x130, 8 | 12:  # wave_shr, wave_ror
            return Route(lane - 1, None if amount == 12 else lane.ne(0))
        case 0x140, 0 | 1:  # row_mirror, row_half_mirror
            return Route(lane ^ 15 >> amount)
        case 0x140, 2:  # row_bcast:15
            return Route(row - 1, lane.uge(16))
        case 0x140, 3:  # row_bcast:31
            return Route(lane.constant(31), lane.uge(32))
        case 0x150, _:  # row_share, row_newbcast
            return Route(row | amount)
        case 0x160, _:  # row_xmask
            return Route(lane ^ amount)
    raise ValueError(f"{control:#x} is not a DPP control")


def dpp_enabled(row_mask: int, bank_mask: int) -> int:
    """The mask of the lanes that DPP's masks let write. A row has four banks of four lanes."""
    banks = sum(15 << 4 * n for n in range(4) if bank_mask >> n & 1)
    return sum(banks << 16 * n for n in range(4) if row_mask >> n & 1)


def dpp8(lane: Value, selectors: int) -> Route:
    return _selected(lane, selectors, 3)


def swizzle(lane: Value, pattern: int, generation: int) -> Route:
    """It stays within each 32 lanes. The FFT and rotate modes came with gfx9."""
    low, middle = pattern & 31, pattern >> 5 & 31
    if pattern >= 0xE000 and generation >= 90:
        within = lane.bitreverse() >> 27 + low.bit_count() | lane & low
    elif pattern >= 0xC000 and generation >= 90:
        within = lane & low | lane + (-middle if pattern & 0x400 else middle) & ~low
    elif pattern & 0x8000:
        return _selected(lane, pattern & 0xFF, 2)
    else:
        within = (lane & low | middle) ^ pattern >> 10
    return Route(lane & 32 | within & 31)


def addressed(lane: Value, address: Value, generation: int) -> Value:
    """The lane that a DS permute's byte address names. On gfx10 and gfx11 it is in the same half
    of the wave."""
    return lane & 32 | address >> 2 & 31 if 100 <= generation < 120 else address >> 2


def permute(value: Value, target: Value, lane: Value, active: Value, size: int) -> Value:
    """Each active lane sends its value to `target`. The highest sender wins; none gives zero."""
    senders = active.ballot(size)
    for index in range(size.bit_length() - 1):
        senders &= target.bit(index).ballot(size) ^ (~lane.bit(index)).sext(size)
    return senders.eq(0).select(0, value.shuffle(size - 1 - senders.ctlz(), size))


def permlane16(lane: Value, selector: Value, across_rows: bool) -> Route:
    """`selector` is each lane's own."""
    return Route((lane ^ 16 * across_rows) & ~15 | selector & 15)


def permlane16_selector(lane: Value, low: Value, high: Value) -> Value:
    """Each lane's selector, out of two words of eight."""
    return lane.bit(3).select(high, low) >> ((lane & 7) << 2)


def permlane64(lane: Value, size: int) -> Route:
    return Route(lane ^ 32 if size == 64 else lane)


def reduce(value: Value, lane: Value, size: int, combine: Callable[[Value, Value], Value]) -> Value:
    """All lanes' values combined, in an order that suits an associative function. It is uniform."""
    for step in range(size.bit_length() - 1):
        value = combine(value, value.shuffle(lane ^ 1 << step, size))
    return value.shuffle(lane.constant(0), size)
