"""`Value`'s primitives as terms. Every rewrite here keeps a term's value in every lane.

A lane mask is kept as the `ballot` of a bit, so that logic on masks is logic on bits. What is the
same in every wave is computed by the concrete back end.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, Final

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array
from oracle.semantics.domain import Domain, Function, Rounding
from oracle.symbolic.bits import Bits, Term
from oracle.symbolic.budget import Budget

COMMUTATIVE: Final = frozenset({"and_", "or_", "xor", "add", "mul", "eq", "fadd", "fmul", "feq"})
HEAVY: Final = frozenset(
    "mul udiv urem fadd fmul fdiv fma fsqrt fround fconvert from_integer to_integer".split()
)
"""What is costly for a solver."""
ARITHMETIC: Final = HEAVY | {"add", "sub", "ult", "feq", "flt", "ctpop", "ctlz"}
_BITWISE: Final = ("and_", "or_", "xor")


def compute(op: str, arrays: Sequence[Array], params: Sequence[Any]) -> Array:
    """A primitive, on the concrete back end."""
    if op == "concat":
        return ARRAYS.concat(arrays[0], params[0], arrays[1], params[1])
    if op == "approximate":
        return ARRAYS.approximate(params[0], arrays[0], params[1])
    return getattr(ARRAYS, op)(*arrays, *params)


def _plain(op: str) -> Callable[..., Term]:
    """A primitive whose result is as wide as its operands."""

    def primitive(self: "Terms", a: Term, *rest: Any) -> Term:
        args = (a, *[each for each in rest if type(each) is Term])
        return self._apply(op, args, rest[len(args) - 1 :], a.width)

    return primitive


def _is_flag(term: Term) -> bool:
    """Whether it chooses between two constants."""
    return term.op == "select" and term.args[1].op == term.args[2].op == "constant"


class Terms(Bits, Domain):
    def __init__(self, size: int, budget: Budget) -> None:
        super().__init__(budget)
        self.size = size
        self._results: dict[tuple[Any, ...], Term] = {}
        self.compared: list[tuple[str, Term, Term]] = []
        """The comparisons that were asked for, since this was last cleared."""
        self._lane_bits: dict[tuple[Term, int | None], Term] = {}

    # What is known.

    def as_int(self, a: Term) -> int | None:
        return a.params[0] if a.op == "constant" else None

    def is_uniform(self, a: Term) -> bool:
        return a.is_uniform

    def is_zero(self, a: Term) -> bool:
        return a.op == "constant" and not a.params[0]

    def implies(self, a: Term, b: Term) -> bool:
        return self.without(a, b) is self.false

    def is_mask(self, a: Term) -> bool:
        """Whether it is plainly a lane mask."""
        leaves = {each.params[0] for each in a.args[1:]} if _is_flag(a) else None
        return a.op == "ballot" or (a.is_uniform and leaves == {0, (1 << self.size) - 1})

    # Making terms.

    def opaque(
        self,
        op: str,
        args: tuple[Term, ...],
        params: tuple[Any, ...],
        width: int,
        is_uniform: bool | None = None,
    ) -> Term:
        """A term that is not simplified."""
        term = self.term(op, args, params, width, is_uniform)
        return self.literal(term) if width == 1 else term

    def _static(self, array: Array, width: int) -> Term:
        numbers = np.ravel(array).tolist()
        if len(set(numbers)) == 1:
            return self.constant(int(numbers[0]), width)
        term = self.term("table", (), tuple(map(int, numbers)), width, False)
        term.array = array
        return self.literal(term) if width == 1 else term

    def _folded(self, op: str, args: Sequence[Term], params: Sequence[Any], width: int) -> Term:
        with np.errstate(all="ignore"):
            return self._static(compute(op, [each.array for each in args], params), width)

    def _apply(self, op: str, args: tuple[Term, ...], params: tuple[Any, ...], width: int) -> Term:
        """A primitive that works in each lane alone."""
        if op in COMMUTATIVE and _rank(args[0]) > _rank(args[1]):
            args = args[::-1]
        if (result := self._results.get((op, args, params))) is None:
            if all(each.array is not None for each in args):
                result = self._folded(op, args, params, width)
            else:
                result = self._of_flags(op, args, params, width) or self._rewritten(
                    op, args, params
                )
            self._results[op, args, params] = result = result or self.opaque(
                op, args, params, width
            )
        return result

    def _of_flags(
        self, op: str, args: tuple[Term, ...], params: tuple[Any, ...], width: int
    ) -> Term | None:
        """Where each argument has at most two values, and so has the result."""
        options = []
        for each in args:
            if each.op == "constant":
                options.append([(self.true, each)])
            elif each.width == 1 or _is_flag(each):
                bit, yes, no = (each, self.true, self.false) if each.width == 1 else each.args
                options.append([(bit, yes), (self.negated(bit), no)])
            else:
                return None
        outcomes: dict[Term, Term] = {}
        for choice in product(*options):
            where = self.true
            for bit, _ in choice:
                where = self.both(where, bit)
            if where is not self.false:
                value = self._apply(op, tuple([number for _, number in choice]), params, width)
                outcomes[value] = self.either(outcomes.get(value, self.false), where)
        if not 0 < len(outcomes) < 3:
            return None
        first, last = next(iter(outcomes)), next(reversed(outcomes))
        return self._choice(outcomes[first], first, last)

    def _choice(self, bit: Term, yes: Term, no: Term) -> Term:
        if yes.width == 1:
            return self.ite(bit, yes, no)
        if yes is no or not bit.args:
            return no if bit is self.false else yes
        if (opposite := self.negated(bit)).number < bit.number:
            bit, yes, no = opposite, no, yes
        return self.term("select", (bit, yes, no), (), yes.width)

    def _rewritten(self, op: str, args: tuple[Term, ...], params: tuple[Any, ...]) -> Term | None:
        a, b = args[0], args[-1]
        number, width = self.as_int(b), a.width
        match op:
            case "and_" | "or_" | "xor":
                return self._logic(op, a, b)
            case "not_" if a.op == "not_":
                return a.args[0]
            case "not_" if a.op == "ballot":
                return self.ballot(self.negated(a.args[0]), width)
            case "add" | "sub" | "shl" | "lshr" | "ashr" if number == 0:
                return a
            case "add" if number is not None and a.op == op and a.args[1].op == "constant":
                return self._apply(op, (a.args[0], self.add(a.args[1], b, width)), params, width)
            case "sub" if number is not None:
                return self._apply(
                    "add", (a, self.constant(-number % (1 << width), width)), params, width
                )
            case "mul" if number is not None and number.bit_count() < 2:
                return (
                    self.shl(a, self.constant(number.bit_length() - 1, width), width)
                    if number
                    else b
                )
            case "eq":
                return self._equal(a, b)
            case "ult" if a is b or number == 0:
                return self.false
            case "select":
                return self._selected(*args)
            case "extract":
                return self._extracted(a, params[1], params[2])
            case "concat" if a.op == b.op == "extract" and a.args == b.args:
                if a.params[1] + a.width == b.params[1]:
                    return self.extract(a.args[0], a.params[0], a.params[1], a.width + b.width)
        return None

    def _logic(self, op: str, a: Term, b: Term) -> Term | None:
        number, width = self.as_int(b), a.width
        if a is b:
            return self.constant(0, width) if op == "xor" else a
        if number == 0:
            return b if op == "and_" else a
        if number == (1 << width) - 1:
            return self.not_(a, width) if op == "xor" else b if op == "or_" else a
        if "ballot" in (a.op, b.op) and a.is_uniform and b.is_uniform:
            bit = getattr(self, op)(self.inverse_ballot(a, width), self.inverse_ballot(b, width))
            return self.ballot(bit, width)
        return None

    def _equal(self, a: Term, b: Term) -> Term | None:
        if a is b:
            return self.true
        if a.op == "ballot" and b.op in ("ballot", "constant"):
            differing = self.xor(a.args[0], self.inverse_ballot(b, a.width))
            return self.negated(self.vote("any", differing))
        return None

    def _selected(self, bit: Term, yes: Term, no: Term) -> Term:
        width, opposite = yes.width, self.negated(bit)
        if "ballot" in (yes.op, no.op) and bit.is_uniform and yes.is_uniform and no.is_uniform:
            lanes = self.ite(bit, self.inverse_ballot(yes, width), self.inverse_ballot(no, width))
            return self.ballot(lanes, width)
        for where, one, other in ((bit, yes, no), (opposite, no, yes)):
            if other.op == "select" and one in other.args[1:]:
                inner, first, second = other.args
                if one is first:
                    return self.select(self.either(where, inner), one, second)
                return self.select(self.without(inner, where), first, one)
        return self._choice(bit, yes, no)

    def _extracted(self, a: Term, low: int, count: int) -> Term | None:
        if count == a.width:
            return a
        if a.op == "extract":
            return self.extract(a.args[0], a.params[0], a.params[1] + low, count)
        if a.op in ("concat", "sext") and low + count <= a.params[0]:
            return self.extract(a.args[0], a.params[0], low, count)
        if a.op == "concat" and low >= a.params[0]:
            return self.extract(a.args[1], a.params[1], low - a.params[0], count)
        return None

    # The primitives.

    add: Any = _plain("add")
    sub: Any = _plain("sub")
    mul: Any = _plain("mul")
    udiv: Any = _plain("udiv")
    urem: Any = _plain("urem")
    shl: Any = _plain("shl")
    lshr: Any = _plain("lshr")
    ashr: Any = _plain("ashr")
    ctpop: Any = _plain("ctpop")
    ctlz: Any = _plain("ctlz")
    bitreverse: Any = _plain("bitreverse")
    fadd: Any = _plain("fadd")
    fmul: Any = _plain("fmul")
    fdiv: Any = _plain("fdiv")
    fsqrt: Any = _plain("fsqrt")
    fround: Any = _plain("fround")

    def and_(self, a: Term, b: Term) -> Term:
        return self.both(a, b) if a.width == 1 else self._apply("and_", (a, b), (), a.width)

    def or_(self, a: Term, b: Term) -> Term:
        return self.either(a, b) if a.width == 1 else self._apply("or_", (a, b), (), a.width)

    def xor(self, a: Term, b: Term) -> Term:
        if a.width == 1:
            return self.ite(a, self.negated(b), b)
        return self._apply("xor", (a, b), (), a.width)

    def not_(self, a: Term, width: int) -> Term:
        return self.negated(a) if width == 1 else self._apply("not_", (a,), (width,), width)

    def _compared(self, op: str, a: Term, b: Term, params: tuple[int, ...]) -> Term:
        self.compared.append((op, a, b))
        return self._apply(op, (a, b), params, 1)

    def eq(self, a: Term, b: Term) -> Term:
        return self._compared("eq", a, b, ())

    def ne(self, a: Term, b: Term) -> Term:
        return self.negated(self.eq(a, b))

    def ult(self, a: Term, b: Term) -> Term:
        return self._compared("ult", a, b, ())

    def select(self, bit: Term, a: Term, b: Term) -> Term:
        if a.width == 1 or a is b or not bit.args:
            return self._choice(bit, a, b)
        return self._apply("select", (bit, a, b), (), a.width)

    def extract(self, a: Term, width: int, low: int, count: int) -> Term:
        return self._apply("extract", (a,), (width, low, count), count)

    def zext(self, a: Term, width: int, to: int) -> Term:
        return self.concat(a, width, self.constant(0, to - width), to - width) if to > width else a

    def sext(self, a: Term, width: int, to: int) -> Term:
        return self._apply("sext", (a,), (width, to), to) if to > width else a

    def concat(self, low: Term, low_width: int, high: Term, high_width: int) -> Term:
        return self._apply("concat", (low, high), (low_width, high_width), low_width + high_width)

    def hash(self, name: str, operands: Sequence[tuple[Term, int]], width: int) -> Term:
        return self.opaque("hash", tuple([each for each, _ in operands]), (name,), width)

    def lane_id(self, size: int) -> Term:
        return self._static(ARRAYS.lane_id(size), 32)

    def ballot(self, bit: Term, size: int) -> Term:
        if bit.is_uniform:
            return self.sext(bit, 1, size)
        if bit.array is not None:
            return self._folded("ballot", (bit,), (size,), size)
        return self.term("ballot", (bit,), (size,), size, True)

    def inverse_ballot(self, mask: Term, size: int) -> Term:
        return mask.args[0] if mask.op == "ballot" else self._lane_bit(mask, None)

    def _lane_bit(self, mask: Term, half: int | None) -> Term:
        """Each lane's bit of a mask; or of one `half` of a mask, in the lanes of that half."""
        if (bit := self._lane_bits.get((mask, half))) is not None:
            return bit
        op, args = mask.op, mask.args
        if op == "ballot":
            bit = args[0]
        elif op in _BITWISE:
            bit = getattr(self, op)(self._lane_bit(args[0], half), self._lane_bit(args[1], half))
        elif op == "not_":
            bit = self.negated(self._lane_bit(args[0], half))
        elif op == "select":
            bit = self.ite(args[0], self._lane_bit(args[1], half), self._lane_bit(args[2], half))
        elif half is not None and op == "extract" and mask.params[:2] == (64, 32 * half):
            bit = self._lane_bit(args[0], None)
        elif half is not None:
            bit = self._own_bit(self.term("concat", (mask, mask), (32, 32), 64), mask)
        elif op == "concat" and mask.params == (32, 32) and not args[0].op == args[1].op == "input":
            is_low = self.ult(self.lane_id(64), self.constant(32, 32))
            bit = self.ite(is_low, self._lane_bit(args[0], 0), self._lane_bit(args[1], 1))
        else:
            bit = self._own_bit(mask, mask)
        self._lane_bits[mask, half] = bit
        return bit

    def _own_bit(self, mask: Term, part: Term) -> Term:
        """`mask` is `part`, or two of it."""
        if part.array is None:
            return self.opaque("inverse_ballot", (mask,), (self.size,), 1, False)
        whole = part if part is mask else self.concat(part, 32, part, 32)
        return self._folded("inverse_ballot", (whole,), (self.size,), 1)

    def whole_quads(self, mask: Term, width: int) -> Term:
        if mask.op == "ballot":
            return self.ballot(self.vote("quad", mask.args[0]), width)
        return self._apply("whole_quads", (mask,), (width,), width)

    def shuffle(self, a: Term, lane: Term, size: int) -> Term:
        if a.is_uniform or lane is self.lane_id(size):
            return a
        if a.array is not None and lane.array is not None:
            return self._folded("shuffle", (a, lane), (size,), a.width)
        return self.opaque("shuffle", (a, lane), (size,), a.width, lane.is_uniform)

    def fma(self, a: Term, b: Term, c: Term, width: int, rounding: Rounding) -> Term:
        return self._apply("fma", (*sorted((a, b), key=_rank), c), (width, rounding), width)

    def fconvert(self, a: Term, width: int, to: int, rounding: Rounding) -> Term:
        return self._apply("fconvert", (a,), (width, to, rounding), to)

    def from_integer(self, a: Term, signed: bool, to: int, rounding: Rounding) -> Term:
        return self._apply("from_integer", (a,), (signed, to, rounding), to)

    def to_integer(self, a: Term, width: int) -> Term:
        return self._apply("to_integer", (a,), (width,), 64)

    def feq(self, a: Term, b: Term, width: int) -> Term:
        return self._compared("feq", a, b, (width,))

    def flt(self, a: Term, b: Term, width: int) -> Term:
        return self._compared("flt", a, b, (width,))

    def approximate(self, function: Function, a: Term, width: int) -> Term:
        return self._apply("approximate", (a,), (function, width), width)


def _rank(term: Term) -> tuple[bool, int]:
    """The order of a commutative operation's arguments. A constant comes last."""
    return term.op == "constant", term.number
