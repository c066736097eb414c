"""Legal values for a function's parameters, by their types and attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

from oracle.semantics.floats import Float, Mode, from_integer
from oracle.semantics.ir.leaves import Leaf
from oracle.semantics.ir.promises import excluded_classes
from oracle.semantics.memory import Space
from oracle.semantics.operands import PRIVATE_APERTURE, SHARED_APERTURE
from oracle.semantics.value import Value, concat
from oracle.stages.inputs import Choices, Fixed, Pointer, Rule, Sometimes
from pylower.ir.model import Attributes, Range
from pylower.ir.types import BFLOAT, FloatType, PointerType

_MODE: Final = Mode(0xF0)
_SPACES: Final = {2: Space.LOCAL, 3: Space.LOCAL, 5: Space.PRIVATE, 6: Space.LOCAL}


@dataclass(frozen=True)
class Noise(Rule):
    name: str

    def value(self, choices: Choices) -> Value:
        return choices.noise(self.name)


@dataclass(frozen=True)
class Joined(Rule):
    """Side by side, lowest first."""

    parts: tuple[Rule, ...]

    def value(self, choices: Choices) -> Value:
        return concat(*[part.value(choices) for part in self.parts])


@dataclass(frozen=True)
class Extended(Rule):
    narrow: Rule
    width: int
    signed: bool = False

    def value(self, choices: Choices) -> Value:
        value = self.narrow.value(choices)
        return value.sext(self.width) if self.signed else value.resize(self.width)


@dataclass(frozen=True)
class Number(Rule):
    """Free words from `first` on. A palette has no type, so in half the waves the first word is
    taken for an `i32` or a `float`, and converted."""

    first: int
    leaf: Leaf
    per_lane: bool

    def value(self, choices: Choices) -> Value:
        width = self.leaf.width
        numbers = range(self.first, self.first + (width + 31) // 32)
        words = [choices.word(f"argument {number}", self.per_lane) for number in numbers]
        converts = choices.noise(f"converts {self.first}").bit(0)
        return converts.select(self._converted(words[0]), concat(*words).bits(0, width))

    def _converted(self, word: Value) -> Value:
        type_, width = self.leaf.type, self.leaf.width
        if not isinstance(type_, FloatType) or width > 64:
            if not 1 < width < 32:
                return word.sext(width) if width > 1 else word.sign
            return concat(word.bits(0, width - 1), word.sign)
        is_small = (word + 0x1_0000).ult(0x2_0000)
        number = from_integer(word, True, 32, _MODE).where(is_small, Float(word, _MODE))
        if type_ == BFLOAT:
            return number.bits.bits(16, 16)
        return number.bits if width == 32 else number.convert(width).bits


@dataclass(frozen=True)
class InRange(Rule):
    free: Rule
    bounds: Range

    def value(self, choices: Choices) -> Value:
        value, (_, low, high) = self.free.value(choices), self.bounds
        return (value - low).ult(high - low).select(value, value.urem(high - low) + low)


@dataclass(frozen=True)
class NotInClasses(Rule):
    free: Rule
    classes: int
    type: FloatType

    def value(self, choices: Choices) -> Value:
        value, fraction = self.free.value(choices), self.type.fraction_bits
        sign = 1 << self.type.bits - 1
        infinity = sign - (1 << fraction)
        magnitudes = infinity, infinity >> 1 & infinity, 1, 0
        examples = [infinity | 1, sign - 1, *[sign | m for m in magnitudes], *magnitudes[::-1]]
        allowed = (examples[n] for n in (8, 3, 6, 5, 7, 4, 9, 2, 1, 0) if not self.classes >> n & 1)
        seen = concat(value.constant(0), value) if self.type == BFLOAT else value
        is_excluded = Float(seen, _MODE).is_in(value.constant(self.classes, 32))
        return is_excluded.select(next(allowed, 0), value)


@dataclass(frozen=True)
class Flat(Rule):
    """A flat pointer that a callable function is given. It may point into LDS or scratch."""

    pointer: Pointer

    def value(self, choices: Choices) -> Value:
        usual, kind = self.pointer, choices.noise("flat").bits(0, 3)
        value = usual.value(choices)
        for number, (space, aperture) in enumerate(
            ((Space.LOCAL, SHARED_APERTURE), (Space.PRIVATE, PRIVATE_APERTURE))
        ):
            within = Pointer(usual.region, space, usual.per_lane, usual.may_alias)
            value = kind.eq(number).select(within.value(choices).zext(64) | aperture, value)
        return value


class Values:
    """Hands out free words and regions of memory."""

    def __init__(self, is_kernel: bool) -> None:
        self._is_kernel, self._words, self._regions = is_kernel, 0, 0

    def of(
        self, leaves: Iterable[Leaf], attributes: Attributes, per_lane: bool, may_be_null: bool
    ) -> Sequence[Rule]:
        return [self._of_leaf(leaf, attributes, per_lane, may_be_null) for leaf in leaves]

    def _of_leaf(
        self, leaf: Leaf, attributes: Attributes, per_lane: bool, may_be_null: bool
    ) -> Rule:
        if isinstance(leaf.type, PointerType) and leaf.width <= 64:
            pointer = self.pointer(leaf.type.address_space, attributes, per_lane)
            if not may_be_null or attributes.keys() & {"nonnull", "dereferenceable"}:
                return pointer
            is_segment = leaf.type.address_space in (2, 3, 5)
            return Sometimes(pointer, Fixed(-1 if is_segment else 0, leaf.width))
        first = self._words + self._words % 2 * (leaf.width > 32)
        self._words = first + (leaf.width + 31) // 32
        rule: Rule = Number(first, leaf, per_lane)
        if isinstance(bounds := attributes.get("range"), Range):
            rule = InRange(rule, bounds)
        if isinstance(leaf.type, FloatType) and (classes := excluded_classes(attributes)):
            rule = NotInClasses(rule, classes, leaf.type)
        return rule

    def pointer(self, address_space: int, attributes: Attributes, per_lane: bool = False) -> Rule:
        """Loads may claim the alignment of any type, so most pointers have it."""
        may_alias = not attributes.keys() & {"noalias", "sret"}
        stated = attributes.get("align")
        pointer = Pointer(
            self._regions,
            _SPACES.get(address_space, Space.GLOBAL),
            per_lane,
            may_alias,
            address_space == 4 or (not may_alias and "readonly" in attributes),
            max(16, stated if isinstance(stated, int) else 0),
        )
        self._regions += 1
        stays_global = self._is_kernel or address_space or pointer.is_constant
        return pointer if stays_global or pointer.alignment > 0x100 else Flat(pointer)
