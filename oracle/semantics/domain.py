"""The primitives that a back end implements, on which `Value` and `Float` stand.

A back end's *data* is a bit vector for each lane of each wave. Data that is *uniform* is known to
be the same in all lanes of a wave. The primitives know nothing of undefined bits. They follow
SMT-LIB: a shift by the width or more leaves nothing of the value, `x / 0` is all ones and
`x % 0` is `x`. Operands have `width` bits unless a primitive says otherwise.

A float is the 16, 32 or 64 bits of its IEEE format. The primitives keep denormals, and the only
NaN that they give is the positive quiet one with no payload.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Final, Literal

Data = Any

FRACTION_BITS: Final = {16: 10, 32: 23, 64: 52}
"""By the float's width."""

Function = Literal["exp2", "log2", "rsq", "sin", "cos"]
"""The sine and cosine take their angle in whole turns."""


class Rounding(IntEnum):
    """Numbered as in MODE."""

    NEAREST = 0
    UP = 1
    DOWN = 2
    TOWARD_ZERO = 3


class Domain(ABC):
    @abstractmethod
    def constant(self, number: int, width: int) -> Data:
        """`number` is not negative, and fits."""

    @abstractmethod
    def as_int(self, a: Data) -> int | None:
        """The number, if it is known to be the same in every lane of every wave."""

    @abstractmethod
    def is_uniform(self, a: Data) -> bool: ...

    @abstractmethod
    def is_zero(self, a: Data) -> bool:
        """Whether it is known to be zero everywhere."""

    @abstractmethod
    def implies(self, a: Data, b: Data) -> bool:
        """Whether bit `b` is known to be set wherever bit `a` is."""

    @abstractmethod
    def and_(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def or_(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def xor(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def not_(self, a: Data, width: int) -> Data: ...

    @abstractmethod
    def add(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def sub(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def mul(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def udiv(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def urem(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def shl(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def lshr(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def ashr(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def eq(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def ne(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def ult(self, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def select(self, bit: Data, a: Data, b: Data) -> Data: ...

    @abstractmethod
    def extract(self, a: Data, width: int, low: int, count: int) -> Data: ...

    @abstractmethod
    def zext(self, a: Data, width: int, to: int) -> Data: ...

    @abstractmethod
    def sext(self, a: Data, width: int, to: int) -> Data: ...

    @abstractmethod
    def concat(self, low: Data, low_width: int, high: Data, high_width: int) -> Data: ...

    @abstractmethod
    def ctpop(self, a: Data, width: int) -> Data: ...

    @abstractmethod
    def ctlz(self, a: Data, width: int) -> Data:
        """`width` for zero."""

    @abstractmethod
    def bitreverse(self, a: Data, width: int) -> Data: ...

    @abstractmethod
    def hash(self, name: str, operands: Sequence[tuple[Data, int]], width: int) -> Data:
        """An uninterpreted function of operands, each given with its width."""

    @abstractmethod
    def lane_id(self, size: int) -> Data:
        """Each lane's number, in 32 bits."""

    @abstractmethod
    def ballot(self, bit: Data, size: int) -> Data:
        """The uniform mask that holds each lane's bit."""

    @abstractmethod
    def inverse_ballot(self, mask: Data, size: int) -> Data:
        """Each lane's bit of a mask."""

    @abstractmethod
    def whole_quads(self, mask: Data, width: int) -> Data:
        """All of each four bits of which one is set. `width` is 32 or 64."""

    @abstractmethod
    def shuffle(self, a: Data, lane: Data, size: int) -> Data:
        """`a` of the lane whose 32-bit number is `lane` modulo `size`; uniform if `lane` is."""

    @abstractmethod
    def fadd(self, a: Data, b: Data, width: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def fmul(self, a: Data, b: Data, width: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def fdiv(self, a: Data, b: Data, width: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def fma(self, a: Data, b: Data, c: Data, width: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def fsqrt(self, a: Data, width: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def fround(self, a: Data, width: int, rounding: Rounding) -> Data:
        """To a float that is a whole number."""

    @abstractmethod
    def fconvert(self, a: Data, width: int, to: int, rounding: Rounding) -> Data: ...

    @abstractmethod
    def from_integer(self, a: Data, signed: bool, to: int, rounding: Rounding) -> Data:
        """The float for an integer of 64 bits."""

    @abstractmethod
    def to_integer(self, a: Data, width: int) -> Data:
        """The whole part of a float, in 64 bits. Any number, unless it is from 0 to under 2**64."""

    @abstractmethod
    def feq(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def flt(self, a: Data, b: Data, width: int) -> Data: ...

    @abstractmethod
    def approximate(self, function: Function, a: Data, width: int) -> Data:
        """Within an ulp of the true result. A solver may leave it uninterpreted."""
