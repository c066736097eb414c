"""A bit vector in each lane of each wave, with the bits of it that are undefined.

Each operation says here which bits of its result are undefined. That may be more than need be,
and is never fewer.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from oracle.semantics.domain import Data, Domain


class Value:
    """Immutable. An integer operand takes the width of the value that it meets."""

    __slots__ = ("data", "domain", "undef", "width")

    def __init__(self, domain: Domain, data: Data, width: int, undef: Data | None = None) -> None:
        self.domain = domain
        self.data = data
        self.width = width
        self.undef = undef
        """Data with a one for each undefined bit; None if there is none."""

    def __bool__(self) -> bool:
        raise TypeError("a Value differs from lane to lane; use select")

    def __repr__(self) -> str:
        return f"Value({self.data}, width={self.width}, undef={self.undef})"

    def constant(self, number: int, width: int = 0) -> Value:
        """A constant of the same back end, by default as wide as this value."""
        return constant(self.domain, number, width or self.width)

    def _operand(self, other: Value | int) -> Value:
        if isinstance(other, int):
            return constant(self.domain, other, self.width)
        if other.width != self.width:
            raise ValueError(f"operands of {self.width} and {other.width} bits")
        return other

    # What the back end knows, for decisions that only save work or choose a case.

    def as_int(self) -> int | None:
        """The number, if it is defined and known to be the same in every lane of every wave."""
        return self.domain.as_int(self.data) if self.undef is None else None

    @property
    def is_uniform(self) -> bool:
        is_uniform = self.domain.is_uniform
        return is_uniform(self.data) and (self.undef is None or is_uniform(self.undef))

    @property
    def is_zero(self) -> bool:
        return self.domain.is_zero(self.data)

    def implies(self, other: Value) -> bool:
        """Whether the bit `other` is known to be set wherever this one is."""
        return self is other or self.domain.implies(self.data, other.data)

    # Undefined bits.

    @property
    def frozen(self) -> Value:
        """The same bits, with junk taken at face value."""
        return self if self.undef is None else Value(self.domain, self.data, self.width)

    @property
    def undefined_bits(self) -> Value:
        if self.undef is None:
            return self.constant(0)
        return Value(self.domain, self.undef, self.width)

    @property
    def is_undefined(self) -> Value:
        """One bit: whether any bit is undefined."""
        return self.constant(0, 1) if self.undef is None else self.undefined_bits.ne(0)

    def with_undefined(self, bits: Value) -> Value:
        """With these further bits undefined. One bit stands for all. The junk is what they held."""
        if bits.is_zero:
            return self
        more = bits.frozen.sext(self.width)
        more = more if self.undef is None else more | self.undefined_bits
        return Value(self.domain, self.data, self.width, more.data)

    def depending_on(self, *operands: Value) -> Value:
        """Wholly undefined wherever any bit of an operand is."""
        result = self
        for operand in operands:
            if operand.undef is not None:
                result = result.with_undefined(operand.is_undefined)
        return result

    def _bitwise(self, function: Callable[..., Data], width: int, *arguments: object) -> Value:
        """The result of a primitive that only moves bits about."""
        undef = None if self.undef is None else function(self.undef, *arguments)
        if undef is not None and self.domain.is_zero(undef):
            undef = None
        return Value(self.domain, function(self.data, *arguments), width, undef)

    # Logic, exact in every bit.

    def __and__(self, other: Value | int) -> Value:
        b = self._operand(other)
        result = Value(self.domain, self.domain.and_(self.data, b.data), self.width)
        if self.undef is None and b.undef is None:
            return result
        return result.with_undefined(self._largest & b._largest & self._either_undefined(b))

    def __or__(self, other: Value | int) -> Value:
        b = self._operand(other)
        result = Value(self.domain, self.domain.or_(self.data, b.data), self.width)
        if self.undef is None and b.undef is None:
            return result
        return result.with_undefined(~(self._smallest | b._smallest) & self._either_undefined(b))

    def __xor__(self, other: Value | int) -> Value:
        b = self._operand(other)
        result = Value(self.domain, self.domain.xor(self.data, b.data), self.width)
        if self.undef is None and b.undef is None:
            return result
        return result.with_undefined(self._either_undefined(b))

    def __invert__(self) -> Value:
        return Value(self.domain, self.domain.not_(self.data, self.width), self.width, self.undef)

    @property
    def _smallest(self) -> Value:
        return self if self.undef is None else self.frozen & ~self.undefined_bits

    @property
    def _largest(self) -> Value:
        return self if self.undef is None else self.frozen | self.undefined_bits

    def _either_undefined(self, other: Value) -> Value:
        if self.undef is None or other.undef is None:
            return other.undefined_bits if self.undef is None else self.undefined_bits
        return self.undefined_bits | other.undefined_bits

    def select(self, yes: Value | int, no: Value | int) -> Value:
        """`yes` where this bit is set, else `no`. At least one of them is a Value."""
        if isinstance(yes, int):
            assert isinstance(no, Value)
            yes = no.constant(yes)
        no = yes._operand(no)
        result = Value(self.domain, self.domain.select(self.data, yes.data, no.data), yes.width)
        if yes.undef is not None or no.undef is not None:
            chosen = self.frozen.select(yes.undefined_bits, no.undefined_bits)
            result = result.with_undefined(chosen)
        if self.undef is not None:
            differing = yes.frozen ^ no.frozen | yes._either_undefined(no)
            result = result.with_undefined(self.undefined_bits.select(differing, 0))
        return result

    # Arithmetic, modulo the width.

    def _with_carries(self, data: Data, other: Value) -> Value:
        """A result in which an undefined bit affects no lower one."""
        result = Value(self.domain, data, self.width)
        if self.undef is None and other.undef is None:
            return result
        undefined = self._either_undefined(other)
        return result.with_undefined(undefined | -undefined)

    def __add__(self, other: Value | int) -> Value:
        b = self._operand(other)
        return self._with_carries(self.domain.add(self.data, b.data, self.width), b)

    def __sub__(self, other: Value | int) -> Value:
        b = self._operand(other)
        return self._with_carries(self.domain.sub(self.data, b.data, self.width), b)

    def __mul__(self, other: Value | int) -> Value:
        b = self._operand(other)
        return self._with_carries(self.domain.mul(self.data, b.data, self.width), b)

    def __rsub__(self, other: int) -> Value:
        return self.constant(other) - self

    def __neg__(self) -> Value:
        return self.constant(0) - self

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def udiv(self, other: Value | int) -> Value:
        b = self._operand(other)
        data = self.domain.udiv(self.data, b.data, self.width)
        return Value(self.domain, data, self.width).depending_on(self, b)

    def urem(self, other: Value | int) -> Value:
        b = self._operand(other)
        data = self.domain.urem(self.data, b.data, self.width)
        return Value(self.domain, data, self.width).depending_on(self, b)

    def _shift(self, function: Callable[..., Data], amount: Value | int) -> Value:
        """The amount may have any width, if it fits in this value's."""
        by = self._operand(amount) if isinstance(amount, int) else amount.resize(self.width)
        return self._bitwise(function, self.width, by.data, self.width).depending_on(by)

    def __lshift__(self, amount: Value | int) -> Value:
        return self._shift(self.domain.shl, amount)

    def __rshift__(self, amount: Value | int) -> Value:
        """A logical shift."""
        return self._shift(self.domain.lshr, amount)

    def ashr(self, amount: Value | int) -> Value:
        return self._shift(self.domain.ashr, amount)

    def ctpop(self) -> Value:
        data = self.domain.ctpop(self.data, self.width)
        return Value(self.domain, data, self.width).depending_on(self)

    def ctlz(self) -> Value:
        """The width for zero."""
        result = Value(self.domain, self.domain.ctlz(self.data, self.width), self.width)
        if self.undef is None:
            return result
        return result.with_undefined(self._smallest.ctlz().ne(self._largest.ctlz()))

    def cttz(self) -> Value:
        """The width for zero."""
        if self.undef is None:
            return (~self & self - 1).ctpop()
        return self.frozen.cttz().with_undefined(self._smallest.cttz().ne(self._largest.cttz()))

    def bitreverse(self) -> Value:
        return self._bitwise(self.domain.bitreverse, self.width, self.width)

    # Comparisons give one bit.

    def ne(self, other: Value | int) -> Value:
        b = self._operand(other)
        result = Value(self.domain, self.domain.ne(self.data, b.data), 1)
        if self.undef is None and b.undef is None:
            return result
        difference = self ^ b
        return result.with_undefined(difference.is_undefined & difference._smallest.eq(0))

    def eq(self, other: Value | int) -> Value:
        b = self._operand(other)
        if self.undef is None and b.undef is None:
            return Value(self.domain, self.domain.eq(self.data, b.data), 1)
        return ~self.ne(b)

    def ult(self, other: Value | int) -> Value:
        b = self._operand(other)
        result = Value(self.domain, self.domain.ult(self.data, b.data), 1)
        if self.undef is None and b.undef is None:
            return result
        return result.with_undefined(
            self._smallest.ult(b._largest) ^ self._largest.ult(b._smallest)
        )

    def ugt(self, other: Value | int) -> Value:
        return self._operand(other).ult(self)

    def ule(self, other: Value | int) -> Value:
        return ~self.ugt(other)

    def uge(self, other: Value | int) -> Value:
        return ~self.ult(other)

    def slt(self, other: Value | int) -> Value:
        sign = 1 << self.width - 1
        return (self ^ sign).ult(self._operand(other) ^ sign)

    def sgt(self, other: Value | int) -> Value:
        return self._operand(other).slt(self)

    def sle(self, other: Value | int) -> Value:
        return ~self.sgt(other)

    def sge(self, other: Value | int) -> Value:
        return ~self.slt(other)

    # Changes of width.

    def bits(self, low: int, count: int) -> Value:
        """`count` bits, from bit `low` up."""
        if count == self.width and not low:
            return self
        if low + count > self.width:
            raise ValueError(f"no bits {low} to {low + count - 1} in {self.width}")
        return self._bitwise(self.domain.extract, count, self.width, low, count)

    def bit(self, index: int) -> Value:
        return self.bits(index, 1)

    @property
    def sign(self) -> Value:
        return self.bits(self.width - 1, 1)

    def zext(self, width: int) -> Value:
        return self._extend(self.domain.zext, width)

    def sext(self, width: int) -> Value:
        return self._extend(self.domain.sext, width)

    def _extend(self, function: Callable[..., Data], width: int) -> Value:
        if width < self.width:
            raise ValueError(f"cannot extend {self.width} bits to {width}")
        return self if width == self.width else self._bitwise(function, width, self.width, width)

    def resize(self, width: int) -> Value:
        """Truncated or zero-extended."""
        return self.bits(0, width) if width < self.width else self.zext(width)

    def split(self, width: int) -> list[Value]:
        """Its pieces of this width, lowest first."""
        return [self.bits(low, width) for low in range(0, self.width, width)]

    def _below(self, high: Value) -> Value:
        data = self.domain.concat(self.data, self.width, high.data, high.width)
        result = Value(self.domain, data, self.width + high.width)
        if self.undef is None and high.undef is None:
            return result
        return result.with_undefined(self.undefined_bits._below(high.undefined_bits))

    # Between lanes.

    def ballot(self, size: int) -> Value:
        """The mask that holds this bit of each of a wave's `size` lanes, active or not."""
        return self._bitwise(self.domain.ballot, size, size)

    def inverse_ballot(self) -> Value:
        """Each lane's bit of this mask."""
        return self._bitwise(self.domain.inverse_ballot, 1, self.width)

    def shuffle(self, lane: Value, size: int) -> Value:
        """The value in the lane that `lane` names modulo `size`. It is uniform if `lane` is."""
        lane = lane.resize(32) & size - 1
        return self._bitwise(self.domain.shuffle, self.width, lane.data, size).depending_on(lane)


def constant(domain: Domain, number: int, width: int) -> Value:
    """A negative number stands for its two's complement."""
    return Value(domain, domain.constant(number & (1 << width) - 1, width), width)


def concat(*pieces: Value) -> Value:
    """The pieces side by side, lowest first."""
    return reduce(Value._below, pieces)


def hashed(domain: Domain, name: str, operands: Sequence[Value], width: int) -> Value:
    """An uninterpreted function: nothing is known of it but that it is a function."""
    data = domain.hash(name, [(operand.data, operand.width) for operand in operands], width)
    return Value(domain, data, width).depending_on(*operands)


def whole_quads(mask: Value) -> Value:
    """All four lanes of each quad that has a lane in the mask."""
    result = Value(mask.domain, mask.domain.whole_quads(mask.data, mask.width), mask.width)
    if mask.undef is None:
        return result
    return result.with_undefined(whole_quads(mask._largest) & ~whole_quads(mask._smallest))
