"""Terms, and the normal form of those that have one bit.

A term stands for a value in each lane of each wave. Equal terms are one object. A bit is an ordered
binary decision diagram over *atoms*, such as comparisons, with the newest atom at the root. So two
ways to compute a mask mostly give one term, and then so does all that is computed under it.

The atoms `any(p)` and `quad(p)` say that `p` holds in some lane of the wave or of the quad. Each is
true wherever `p` is, which the diagrams use: a branch over a block that no lane needs leaves no
trace in them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array
from oracle.symbolic.budget import Budget

_VOTES: Final = ("any", "quad")
_COST_OF_A_TERM: Final = 6
_COST_OF_A_CHOICE: Final = 4


class Term:
    """`op` is a primitive's name, with its arguments that are no terms in `params`; or else
    `constant`, `table` (of a number for each lane), `if` (a diagram's node), `any`, `quad`, or one
    of those that `oracle.symbolic.inputs` and `oracle.symbolic.memory` describe."""

    __slots__ = ("args", "array", "is_uniform", "number", "op", "params", "size", "width")

    def __init__(
        self, op: str, args: tuple[Term, ...], params: tuple[Any, ...], width: int, number: int
    ) -> None:
        self.op, self.args, self.params, self.width = op, args, params, width
        self.number = number
        """Greater than its arguments'."""
        self.is_uniform = True
        self.array: Array | None = None
        """Its value, if that is the same in every wave."""
        self.size = 0
        """Of a diagram, as a tree."""

    def __repr__(self) -> str:
        parts = [*(f"t{each.number}" for each in self.args), *map(str, self.params)]
        return f"t{self.number}:{self.op}({', '.join(parts)})"


def cone(roots: Iterable[Term], leaves: tuple[str, ...] = ()) -> list[Term]:
    """These and all that they are made of, each after its arguments, down to such operations."""
    seen = set(todo := list(roots))
    while todo:
        if (term := todo.pop()).op not in leaves:
            todo += (new := [each for each in term.args if each not in seen])
            seen.update(new)
    return sorted(seen, key=lambda term: term.number)


def _level(bit: Term) -> int:
    return bit.args[0].number if bit.args else -1


def _cofactors(bit: Term, atom: Term) -> tuple[Term, Term]:
    return (bit.args[1], bit.args[2]) if bit.args and bit.args[0] is atom else (bit, bit)


class Bits:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._terms: dict[tuple[Any, ...], Term] = {}
        self._chosen: dict[tuple[Term, Term, Term], Term] = {}
        self._constrained: dict[tuple[Term, Term], Term] = {}
        self._envelopes: dict[Term, Term] = {}
        self.false, self.true = self.constant(0, 1), self.constant(1, 1)

    def term(
        self,
        op: str,
        args: tuple[Term, ...],
        params: tuple[Any, ...],
        width: int,
        is_uniform: bool | None = None,
    ) -> Term:
        """As it stands. Unless told, it is uniform if its arguments are."""
        key = op, args, params, width, is_uniform
        if (term := self._terms.get(key)) is None:
            self.budget.spend(_COST_OF_A_TERM)
            term = self._terms[key] = Term(op, args, params, width, len(self._terms))
            is_plain = is_uniform is None
            term.is_uniform = (
                all(each.is_uniform for each in args) if is_plain else bool(is_uniform)
            )
        return term

    def constant(self, number: int, width: int) -> Term:
        term = self.term("constant", (), (number,), width)
        if term.array is None:
            term.array = ARRAYS.constant(number, width)
        return term

    def literal(self, atom: Term) -> Term:
        """The bit that is set where this term of one bit is."""
        return self._node(atom, self.true, self.false)

    def _node(self, atom: Term, yes: Term, no: Term) -> Term:
        if yes is no:
            return yes
        if atom.op in _VOTES and not (yes.is_uniform and no.is_uniform):
            # Where the vote fails, `no` need only be right in lanes where its subject fails too.
            voted = atom.args[0]
            least = self.ite(voted, self.false, no)
            if least is self.ite(voted, self.false, yes):
                return yes
            if not no.is_uniform:
                most = self.ite(voted, self.envelope(no), no)
                no = min(least, most, no, key=lambda each: each.size)
        node = self.term("if", (atom, yes, no), (), 1)
        node.size = 1 + yes.size + no.size
        if atom.array is not None and yes.array is not None and no.array is not None:
            node.array = np.where(atom.array, yes.array, no.array)
        return node

    def ite(self, bit: Term, yes: Term, no: Term) -> Term:
        if not bit.args:
            return yes if bit is self.true else no
        yes, no = self.true if yes is bit else yes, self.false if no is bit else no
        if yes is no:
            return yes
        if yes is self.true and no is self.false:
            return bit
        if (result := self._chosen.get((bit, yes, no))) is None:
            self.budget.spend(_COST_OF_A_CHOICE)
            atom = bit.args[0]
            if yes.args and yes.args[0].number > atom.number:
                atom = yes.args[0]
            if no.args and no.args[0].number > atom.number:
                atom = no.args[0]
            b, y, n = _cofactors(bit, atom), _cofactors(yes, atom), _cofactors(no, atom)
            result = self._node(atom, self.ite(b[0], y[0], n[0]), self.ite(b[1], y[1], n[1]))
            self._chosen[bit, yes, no] = result
        return result

    def both(self, a: Term, b: Term) -> Term:
        return self.ite(a, b, self.false) if a.number > b.number else self.ite(b, a, self.false)

    def either(self, a: Term, b: Term) -> Term:
        return self.ite(a, self.true, b) if a.number > b.number else self.ite(b, self.true, a)

    def negated(self, a: Term) -> Term:
        return self.ite(a, self.false, self.true)

    def without(self, a: Term, b: Term) -> Term:
        return self.ite(b, self.false, a)

    def under(self, bit: Term, care: Term) -> Term:
        """A bit that equals this one wherever `care` is set. Bits that agree there mostly give the
        same one. It is uniform if `bit` is."""
        if bit.is_uniform:
            care = self.envelope(care)
        return self._constrain(self.both(bit, care), care) if care.args else bit

    def _constrain(self, bit: Term, care: Term) -> Term:
        """Coudert and Madre's generalised cofactor."""
        if not (bit.args and care.args):
            return bit
        if bit is care:
            return self.true
        if (result := self._constrained.get((bit, care))) is None:
            self.budget.spend(_COST_OF_A_CHOICE)
            atom = (bit if _level(bit) > _level(care) else care).args[0]
            (yes, no), (if_yes, if_no) = _cofactors(bit, atom), _cofactors(care, atom)
            if if_yes is self.false:
                result = self._constrain(no, if_no)
            elif if_no is self.false:
                result = self._constrain(yes, if_yes)
            else:
                result = self._node(atom, self._constrain(yes, if_yes), self._constrain(no, if_no))
            self._constrained[bit, care] = result
        return result

    def envelope(self, bit: Term) -> Term:
        """A uniform bit that is set in each wave where some lane has this one set."""
        if bit.is_uniform:
            return bit
        if (result := self._envelopes.get(bit)) is None:
            atom, yes, no = bit.args[0], self.envelope(bit.args[1]), self.envelope(bit.args[2])
            result = self._node(atom, yes, no) if atom.is_uniform else self.either(yes, no)
            self._envelopes[bit] = result
        return result

    def vote(self, op: str, bit: Term) -> Term:
        """Whether the bit is set in `any` lane of the wave, or in some lane of the `quad`."""
        common = self.envelope(bit)
        if (rest := self._constrain(bit, common)).is_uniform:
            return self.both(common, rest)
        return self.both(common, self.literal(self.term(op, (rest,), (), 1, op == "any")))
