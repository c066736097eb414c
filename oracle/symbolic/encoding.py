"""Terms as bitwuzla's, in a few lanes.

A term is encoded *at* a lane, whose number is itself a term. A shuffle encodes its source at the
lane that it reads, so that is exact. What cannot be exact is left free, and tied down only by
facts that hold in every wave:

- `any(p)` is true if `p` is at one of the lanes at hand.
- A mask that is used as a number has, at each of those lanes, that lane's bit. It is zero
  just if `any` of its bit is false.
- An operation that is not computed is a function of its arguments, or else any number.

So every real wave, with any choice of its lanes, gives a model.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from bitwuzla import Bitwuzla, Kind, RoundingMode

from oracle.concrete.arrays import Array
from oracle.semantics.domain import FRACTION_BITS
from oracle.symbolic.bits import Term
from oracle.symbolic.budget import Budget
from oracle.symbolic.terms import COMMUTATIVE, HEAVY

Formula = Any
"""A term of bitwuzla's: a Boolean for one bit, and else a bit vector."""

_PLAIN: Final = {
    "and_": Kind.BV_AND,
    "or_": Kind.BV_OR,
    "xor": Kind.BV_XOR,
    "not_": Kind.BV_NOT,
    "add": Kind.BV_ADD,
    "sub": Kind.BV_SUB,
    "mul": Kind.BV_MUL,
    "udiv": Kind.BV_UDIV,
    "urem": Kind.BV_UREM,
    "shl": Kind.BV_SHL,
    "lshr": Kind.BV_SHR,
    "ashr": Kind.BV_ASHR,
    "eq": Kind.EQUAL,
    "ult": Kind.BV_ULT,
    "select": Kind.ITE,
    "if": Kind.ITE,
}
_ROUNDED: Final = {
    "fadd": Kind.FP_ADD,
    "fmul": Kind.FP_MUL,
    "fdiv": Kind.FP_DIV,
    "fma": Kind.FP_FMA,
    "fsqrt": Kind.FP_SQRT,
    "fround": Kind.FP_RTI,
}
_ROUNDINGS: Final = RoundingMode.RNE, RoundingMode.RTP, RoundingMode.RTN, RoundingMode.RTZ
_UNINTERPRETED: Final = frozenset({"load", "result", "hash", "approximate"})
_GATES: Final = {"mul": 4, "udiv": 8, "urem": 8, "fadd": 4, "fmul": 6, "fma": 9, "fdiv": 14}
_GATES_OF_A_FLOAT: Final = 2
"""What it costs to turn an operation into clauses, over the square of its width."""


class Precision(NamedTuple):
    opaque: frozenset[str] = frozenset()
    """The operations that are not computed, though they could be."""
    relates: bool = False
    """Whether what is not computed is a function of its arguments, and not just any number."""
    keeps_habits: bool = False
    """Whether inputs are only what sampling could draw. Then nothing is proved."""


class Lane(NamedTuple):
    """`route[n]`, where `n` is the number of a lane at hand."""

    root: int
    route: tuple[int, ...]


class Encoding:
    def __init__(
        self,
        solver: Bitwuzla,
        size: int,
        budget: Budget,
        precision: Precision,
        pinned: Mapping[Term, Array],
    ) -> None:
        """`pinned` gives the terms that are to keep a concrete wave's value."""
        self._solver, self._manager, self._size = solver, solver.term_mgr(), size
        self._budget, self._precision, self._pinned = budget, precision, pinned
        self._lane_bits, self._straight = size.bit_length() - 1, tuple(range(size))
        self._roots: list[Formula] = []
        self._numbers: dict[Lane, Formula] = {}
        self._made: dict[tuple[Term, Lane | None], Formula] = {}
        self._masks: dict[Term, Formula] = {}
        self._functions: dict[object, Formula] = {}
        self._floats: dict[Formula, Formula] = {}
        self._sources: dict[tuple[Term, Lane | None], Lane] = {}
        self._at_hand: list[Lane] = []
        self._tied: set[tuple[Term, Lane | None]] = set()
        self.free: dict[Term, dict[Lane | None, Formula]] = {}
        """What stands for each term that is not computed, at each lane that was asked for."""
        self.votes: list[Term] = []
        self.balloted: dict[Term, Formula] = {}
        """The mask of each atom that a mask is made of."""
        self.facts: list[Formula] = []
        """The uniform atoms."""

    def make(self, kind: Kind, *args: Formula, indices: Sequence[int] = ()) -> Formula:
        return self._manager.mk_term(kind, list(args), list(indices))

    def number(self, number: int, width: int) -> Formula:
        if width == 1:
            return self._manager.mk_true() if number else self._manager.mk_false()
        return self._manager.mk_bv_value(self._sort(width), number)

    def _sort(self, width: int) -> Any:
        return self._manager.mk_bool_sort() if width == 1 else self._manager.mk_bv_sort(width)

    def _bits(self, a: Formula, low: int, count: int) -> Formula:
        part = self.make(Kind.BV_EXTRACT, a, indices=(low + count - 1, low))
        return part if count > 1 else self.make(Kind.EQUAL, part, self._vector(self.number(1, 1)))

    def _vector(self, a: Formula) -> Formula:
        if not a.sort().is_bool():
            return a
        one_bit = self._manager.mk_bv_sort(1)
        return self.make(
            Kind.ITE, a, self._manager.mk_bv_one(one_bit), self._manager.mk_bv_zero(one_bit)
        )

    def _joined(self, pieces: Sequence[Formula]) -> Formula:
        """Lowest first."""
        return self.make(Kind.BV_CONCAT, *[self._vector(each) for each in reversed(pieces)])

    def _widened(self, a: Formula, by: int, kind: Kind = Kind.BV_ZERO_EXTEND) -> Formula:
        return self.make(kind, self._vector(a), indices=(by,))

    # Lanes.

    def add_lane(self, number: int | None = None) -> Lane:
        """One more lane at hand: this one, or any."""
        if number is None:
            lane = self._rooted(self._manager.mk_const(self._sort(self._lane_bits)))
        else:
            lane = self._fixed(number)
        self._at_hand.append(lane)
        return lane

    def _rooted(self, number: Formula) -> Lane:
        self._roots.append(number)
        return Lane(len(self._roots) - 1, self._straight)

    def _fixed(self, number: int) -> Lane:
        return Lane(-1, (number,) * self._size)

    def _routed(self, lane: Lane, route: Sequence[int]) -> Lane:
        new = tuple([route[each] % self._size for each in lane.route])
        return self._fixed(new[0]) if len(set(new)) == 1 else Lane(lane.root, new)

    def number_of(self, lane: Lane) -> Formula:
        if lane not in self._numbers:
            self._numbers[lane] = self._looked_up(self._straight, lane, self._lane_bits)
        return self._numbers[lane]

    def _looked_up(self, table: Sequence[int], lane: Lane, width: int) -> Formula:
        numbers = [table[each] for each in lane.route]
        if len(set(numbers)) == 1:
            return self.number(numbers[0], width)
        self._budget.spend(20 * width)
        root = self._roots[lane.root]
        plain = {0: self.number(0, 1), (1 << self._size) - 1: self.number(1, 1)}
        for index in range(self._lane_bits):
            plain[_column(self._straight, index)] = self._bits(root, index, 1)
        bits = [
            plain[column] if column in plain else self.bit_of(self.number(column, self._size), root)
            for column in [_column(numbers, index) for index in range(width)]
        ]
        return self._joined(bits) if width > 1 else bits[0]

    def bit_of(self, mask: Formula, lane_number: Formula) -> Formula:
        amount = self._widened(lane_number, self._size - self._lane_bits)
        return self._bits(self.make(Kind.BV_SHR, mask, amount), 0, 1)

    def _source(self, index: Term, lane: Lane | None) -> Lane:
        """The lane that a shuffle reads."""
        key = index, None if index.is_uniform else lane
        if key in self._sources:
            return self._sources[key]
        if index.array is not None:
            route = np.resize(index.array, self._size).tolist()
            source = self._routed(lane or self._fixed(0), route)
        else:
            source = self._rooted(self._bits(self.at(index, lane), 0, self._lane_bits))
        if index.is_uniform and source not in self._at_hand:
            self._at_hand.append(source)
        self._sources[key] = source
        return source

    def tie(self) -> None:
        """Assert what holds of the votes and masks so far. Each fact may bring in more of them."""
        while pairs := self._untied():
            for term, lane in pairs:
                self._tied.add((term, lane))
                self._solver.assert_formula(self._fact(term, lane))

    def _untied(self) -> list[tuple[Term, Lane | None]]:
        pairs: list[tuple[Term, Lane | None]] = [
            (term, lane) for term in (*self.votes, *self.balloted) for lane in self._at_hand
        ]
        pairs += [(term, None) for term in self.votes if self._masks]
        return [each for each in pairs if each not in self._tied]

    def _fact(self, term: Term, lane: Lane | None) -> Formula:
        if lane is None:
            some = self.make(Kind.DISTINCT, self._mask(term.args[0]), self.number(0, self._size))
            return self.make(Kind.EQUAL, self.at(term, None), some)
        if term in self.balloted:
            bit = self.bit_of(self.balloted[term], self.number_of(lane))
            return self.make(Kind.EQUAL, bit, self.at(term, lane))
        return self.make(Kind.IMPLIES, self.at(term.args[0], lane), self.at(term, None))

    # Terms.

    def at(self, term: Term, lane: Lane | None) -> Formula:
        lane = None if term.is_uniform else lane
        if (formula := self._made.get((term, lane))) is None:
            self._budget.spend(12 + term.width)
            formula = self._made[term, lane] = self._encoded(term, lane)
            if term.width == 1 and term.is_uniform and term.op not in ("if", "constant"):
                self.facts.append(formula)
        return formula

    def _encoded(self, term: Term, lane: Lane | None) -> Formula:
        op, args, precision = term.op, term.args, self._precision
        array = self._pinned.get(term, term.array)
        if array is not None:
            table = [int(each) for each in np.ravel(array).tolist()]
            if lane is None or len(table) == 1:
                return self.number(table[0], term.width)
            return self._looked_up(table, lane, term.width)
        match op:
            case "habit" if precision.keeps_habits:
                return self.at(args[0], lane)
            case "input" | "habit":
                return self._any_number(term, lane)
            case "any":
                self.votes.append(term)
                return self._manager.mk_const(self._sort(1))
            case "ballot":
                return self._mask(args[0])
            case "shuffle":
                return self.at(args[0], self._source(args[1], lane))
        if op in ("quad", "inverse_ballot"):
            assert lane is not None
            if op == "inverse_ballot":
                return self.bit_of(self.at(args[0], lane), self.number_of(lane))
            routes = [[each ^ other for each in self._straight] for other in range(4)]
            return self.make(Kind.OR, *[self.at(args[0], self._routed(lane, r)) for r in routes])
        is_computed = op not in _UNINTERPRETED and op not in precision.opaque
        if not (is_computed or (precision.relates and args)):
            return self._any_number(term, lane)
        operands = [self.at(each, lane) for each in args]
        if is_computed:
            return self._computed(term, operands)
        result = self.free.setdefault(term, {})[lane] = self._applied(term, operands)
        return result

    def _any_number(self, term: Term, lane: Lane | None) -> Formula:
        """The same wherever two ways to name a lane meet."""
        new, others = self._manager.mk_const(self._sort(term.width)), self.free.setdefault(term, {})
        for other, old in others.items():
            assert lane is not None
            assert other is not None
            meet = (a == b for a, b in zip(lane.route, other.route, strict=True))
            if lane.root != other.root or any(meet):
                self._budget.spend(20 + 2 * term.width)
                same = self.make(Kind.EQUAL, self.number_of(lane), self.number_of(other))
                self._solver.assert_formula(
                    self.make(Kind.IMPLIES, same, self.make(Kind.EQUAL, new, old))
                )
        others[lane] = new
        return new

    def _applied(self, term: Term, operands: list[Formula]) -> Formula:
        """A wave can spell out one number for an address, whenever it is read."""
        params = () if term.op == "load" and self._precision.keeps_habits else term.params
        widths = tuple([each.width for each in term.args])
        if (key := (term.op, params, widths, term.width)) not in self._functions:
            sort = self._manager.mk_fun_sort(
                [self._sort(w) for w in widths], self._sort(term.width)
            )
            self._functions[key] = self._manager.mk_const(sort)
        self._budget.spend(4 * sum(widths))
        result = self.make(Kind.APPLY, self._functions[key], *operands)
        if term.op in COMMUTATIVE or term.op == "fma":
            swapped = self.make(Kind.APPLY, self._functions[key], *operands[1::-1], *operands[2:])
            self._solver.assert_formula(self.make(Kind.EQUAL, result, swapped))
        return result

    def _mask(self, bit: Term) -> Formula:
        """A diagram or one of its atoms, in all lanes side by side."""
        if (mask := self._masks.get(bit)) is not None:
            return mask
        self._budget.spend(3 * self._size)
        if bit.is_uniform:
            mask = self._widened(self.at(bit, None), self._size - 1, Kind.BV_SIGN_EXTEND)
        elif bit.array is not None:
            mask = self.number(_column(np.ravel(bit.array).tolist(), 0), self._size)
        elif bit.op == "if":
            atom, yes, no = [self._mask(each) for each in bit.args]
            mask = self.make(
                Kind.BV_XOR, self.make(Kind.BV_AND, atom, self.make(Kind.BV_XOR, yes, no)), no
            )
        elif bit.op == "quad":
            mask = self._whole_quads(self._mask(bit.args[0]), self._size)
        elif bit.op == "inverse_ballot" and bit.args[0].is_uniform:
            mask = self.at(bit.args[0], None)
        else:
            mask = self.balloted[bit] = self._manager.mk_const(self._sort(self._size))
        self._masks[bit] = mask
        return mask

    def _whole_quads(self, mask: Formula, width: int) -> Formula:
        quads = [self.make(Kind.BV_REDOR, self._bits(mask, low, 4)) for low in range(0, width, 4)]
        return self._joined([each for each in quads for _ in range(4)])

    def _computed(self, term: Term, operands: list[Formula]) -> Formula:
        op, params, a, width = term.op, term.params, operands[0], term.args[0].width
        if op in HEAVY:
            self._budget.spend(_GATES.get(op, _GATES_OF_A_FLOAT) * max(width, term.width) ** 2)
        if op in _PLAIN:
            return self.make(_PLAIN[op], *operands)
        match op:
            case "extract":
                return self._bits(a, *params[1:])
            case "sext":
                return self._widened(a, term.width - width, Kind.BV_SIGN_EXTEND)
            case "concat":
                return self._joined(operands)
            case "whole_quads":
                return self._whole_quads(a, width)
            case "bitreverse" | "ctpop" | "ctlz":
                self._budget.spend(30 * width)
                return self._counted(op, [self._bits(a, index, 1) for index in range(width)])
        return self._of_floats(term, operands)

    def _counted(self, op: str, bits: list[Formula]) -> Formula:
        width = len(bits)
        if op == "bitreverse":
            return self._joined(bits[::-1])
        short = width.bit_length()
        if op == "ctlz":
            count = self.number(width, short)
            for index, bit in enumerate(bits):
                count = self.make(Kind.ITE, bit, self.number(width - 1 - index, short), count)
            return self._widened(count, width - short)
        sums = [self._widened(each, short - 1) for each in bits]
        while len(sums) > 1:
            sums = [*sums[2:], self.make(Kind.BV_ADD, *sums[:2])]
        return self._widened(sums[0], width - short)

    # Floats.

    def _float(self, bits: Formula, width: int) -> Formula:
        if bits in self._floats:
            return self._floats[bits]
        return self.make(Kind.FP_TO_FP_FROM_BV, bits, indices=_format(width))

    def _pattern(self, result: Formula, width: int) -> Formula:
        """SMT-LIB has no way back from a float to its bits, so they are asked for."""
        bits, fraction = self._manager.mk_const(self._sort(width)), FRACTION_BITS[width]
        self._solver.assert_formula(self.make(Kind.EQUAL, self._float(bits, width), result))
        quiet_nan = self.number((1 << width - 1) - (1 << fraction - 1), width)
        pattern = self.make(Kind.ITE, self.make(Kind.FP_IS_NAN, result), quiet_nan, bits)
        self._floats[pattern] = result
        return pattern

    def _of_floats(self, term: Term, operands: list[Formula]) -> Formula:
        op, params, to = term.op, term.params, _format(term.width) if term.width > 1 else ()
        if op == "from_integer":
            kind = Kind.FP_TO_FP_FROM_SBV if params[0] else Kind.FP_TO_FP_FROM_UBV
        else:
            self._budget.spend(20 * params[0])
            operands = [self._float(each, params[0]) for each in operands]
            if op in ("feq", "flt"):
                return self.make(Kind.FP_EQUAL if op == "feq" else Kind.FP_LT, *operands)
            if op == "to_integer":
                toward_zero = self._manager.mk_rm_value(RoundingMode.RTZ)
                return self.make(Kind.FP_TO_UBV, toward_zero, *operands, indices=(64,))
            kind = Kind.FP_TO_FP_FROM_FP if op == "fconvert" else _ROUNDED[op]
        rounding = self._manager.mk_rm_value(_ROUNDINGS[params[-1]])
        result = self.make(kind, rounding, *operands, indices=() if op in _ROUNDED else to)
        return self._pattern(result, term.width)


def _format(width: int) -> tuple[int, int]:
    return width - FRACTION_BITS[width] - 1, FRACTION_BITS[width] + 1


def _column(numbers: Sequence[int], index: int) -> int:
    """The mask of one bit of each lane's number."""
    return sum([(number >> index & 1) << lane for lane, number in enumerate(numbers)])
