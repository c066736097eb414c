"""Rules that make a legal input out of free choices, for a simulator and a solver alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final, Protocol

from oracle.semantics.memory import CONSTANT_MEMORY, Space
from oracle.semantics.value import Value, concat

THINNED: Final = "thinned"
"""Where a wave spells out this noise as zero, even a kernel has only the lanes that it names."""
_LANE_STRIDES: Final = {Space.GLOBAL: 1 << 24, Space.LOCAL: 0x100, Space.PRIVATE: 0}
_REGION_BYTES: Final = {Space.GLOBAL: 1 << 40, Space.LOCAL: 0x4000, Space.PRIVATE: 0x400}
_MOST_REGIONS: Final = {Space.GLOBAL: 60, Space.LOCAL: 1 << 12, Space.PRIVATE: 14}


class Choices(Protocol):
    """The free inputs of a batch of waves. Each has a name, under which a wave stores it."""

    size: int
    lane: Value

    def word(self, name: str, per_lane: bool) -> Value:
        """32 bits of data. Names that end in consecutive numbers may be halves of one value."""

    def noise(self, name: str) -> Value:
        """32 random bits for each wave."""

    def lanes(self) -> Value:
        """A mask with at least one lane."""


class Rule(ABC):
    """Rules are frozen dataclasses, so that equal ones can share a value."""

    @abstractmethod
    def value(self, choices: Choices) -> Value: ...


@dataclass(frozen=True)
class Free(Rule):
    name: str
    per_lane: bool = False

    def value(self, choices: Choices) -> Value:
        return choices.word(self.name, self.per_lane)


@dataclass(frozen=True)
class Fixed(Rule):
    number: int
    width: int = 32

    def value(self, choices: Choices) -> Value:
        return choices.lane.constant(self.number, self.width)


@dataclass(frozen=True)
class Bits(Rule):
    whole: Rule
    low: int
    count: int = 32

    def value(self, choices: Choices) -> Value:
        return self.whole.value(choices).bits(self.low, self.count)


@dataclass(frozen=True)
class Sometimes(Rule):
    """`rarely` in one wave of eight."""

    usually: Rule
    rarely: Rule

    def value(self, choices: Choices) -> Value:
        is_rare = choices.noise("rare").bits(0, 3).eq(0)
        return is_rare.select(self.rarely.value(choices), self.usually.value(choices))


@dataclass(frozen=True)
class Pointer(Rule):
    """Into a region of its own, where each lane mostly has a part of its own. In one wave of four,
    the pointers that may alias share a region."""

    region: int
    space: Space = Space.GLOBAL
    per_lane: bool = False
    may_alias: bool = True
    is_constant: bool = False
    alignment: int = 4

    def value(self, choices: Choices) -> Value:
        space, shared = self.space, choices.noise("pointers")
        own = choices.noise(f"pointer {self.region}")
        region = shared.constant(2 + self.region % _MOST_REGIONS[space], 64)
        if self.may_alias and not self.is_constant:
            region = shared.bits(0, 2).eq(0).select(1, region)
        step = own.bits(0, 2).zext(64) * own.bit(2).zext(64) * self.alignment
        address = region * _REGION_BYTES[space] + step
        if self.per_lane:
            stride = shared.bits(2, 3).eq(0).select(0, address.constant(_LANE_STRIDES[space]))
            address += choices.lane.zext(64) * stride
        if space is not Space.GLOBAL:
            return address.bits(0, 32)
        # Near the end of 4 GiB, an offset carries into the high word.
        low = shared.bit(5).select(-max(self.alignment, 0x100), shared.constant(0x1000_0000))
        return address + concat(low, low.constant(CONSTANT_MEMORY * self.is_constant >> 32))


@dataclass(frozen=True)
class AnyLanes(Rule):
    def value(self, choices: Choices) -> Value:
        return choices.lanes()


@dataclass(frozen=True)
class LaneCount(Rule):
    """As many lanes as the wave came with, if that is at most `most`."""

    most: int

    def value(self, choices: Choices) -> Value:
        return (choices.lanes().ctpop().resize(32) - 1).urem(self.most) + 1


@dataclass(frozen=True)
class FirstLanes(Rule):
    count: Rule

    def value(self, choices: Choices) -> Value:
        return ~(choices.lane.constant(-1, choices.size) << self.count.value(choices))


@dataclass(frozen=True)
class WithField(Rule):
    """A word in which the bits of `mask` hold a number."""

    rest: Rule
    field: Rule
    mask: int

    def value(self, choices: Choices) -> Value:
        shift = (self.mask & -self.mask).bit_length() - 1
        field = self.field.value(choices).resize(32) << shift
        return self.rest.value(choices) & ~self.mask | field & self.mask
