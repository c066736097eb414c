"""A register file whose reads depend on what was written where, and on nothing else. So two sides
that make the same writes read the same terms."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

from oracle.semantics.registers import Registers, Word, Words
from oracle.semantics.value import Value, concat
from oracle.symbolic.bits import Term
from oracle.symbolic.terms import Terms


class Write:
    """`earlier` has each word's write before this one."""

    __slots__ = ("earlier", "given", "reads", "where", "words")

    def __init__(
        self,
        words: Words,
        value: Value | Callable[[], Value],
        where: Term,
        earlier: tuple[Write | None, ...],
    ) -> None:
        self.words, self.given, self.where, self.earlier = words, value, where, earlier
        self.reads: dict[tuple[Words, Term], Value] = {}

    @property
    def value(self) -> Value:
        if not isinstance(self.given, Value):
            self.given = self.given()
        return self.given


class TermRegisters(Registers):
    def __init__(self, initial: Callable[[Word], Value]) -> None:
        super().__init__(initial)
        self._heads: dict[Word, Write] = {}
        self.log: list[Write] = []

    def snapshot(self) -> TermRegisters:
        """To read from later."""
        other = copy(self)
        other._heads = self._heads.copy()
        return other

    def written(self) -> list[Word]:
        return list(self._heads)

    def write(self, words: Words, value: Value | Callable[[], Value], where: Value) -> None:
        """A function is called for the value only if a read needs it."""
        write = Write(words, value, where.data, tuple([self._heads.get(each) for each in words]))
        self._heads.update(dict.fromkeys(words, write))
        self.log.append(write)

    def read(self, words: Words, where: Value) -> Value:
        assert isinstance(where.domain, Terms)
        heads = [self._heads.get(each) for each in words]
        if (head := heads[0]) is None or head is not heads[-1]:
            return self._merged(where.domain, words, heads, where.data)
        if (value := head.reads.get((words, where.data))) is None:
            value = self._merged(where.domain, words, heads, where.data)
            head.reads[words, where.data] = value
        return value

    def _merged(self, terms: Terms, words: Words, heads: list[Write | None], care: Term) -> Value:
        layers: list[tuple[Term, Value]] = []
        rest, bottom = care, None
        while bottom is None and (write := heads[0]) is not None and write is heads[-1]:
            terms.budget.spend(1)
            if rest is terms.false or terms.both(rest, write.where) is not terms.false:
                value = write.value
                if write.words != words:
                    value = value.bits(32 * write.words.index(words[0]), words[0].width)
                if (left := terms.without(rest, write.where)) is terms.false:
                    bottom = value
                else:
                    layers.append((terms.under(write.where, rest), value))
                    rest = left
            heads = [write.earlier[write.words.index(each)] for each in words]
        if bottom is None and len(words) == 1:
            bottom = self._initial(words[0])
        elif bottom is None:
            low = self._merged(terms, words[:1], heads[:1], rest)
            bottom = concat(low, self._merged(terms, words[1:], heads[1:], rest))
        for bit, value in reversed(layers):
            bottom = _chosen(Value(terms, bit, 1), value, bottom)
        undef = bottom.undef and _simplified(terms, bottom.undef, care)
        data = _simplified(terms, bottom.data, care)
        return Value(terms, data, bottom.width, None if undef and terms.is_zero(undef) else undef)


def _is_junk(value: Value) -> bool:
    return value.undefined_bits.as_int() == (1 << value.width) - 1


def _chosen(bit: Value, yes: Value, no: Value) -> Value:
    """Undefined bits may hold anything, so they take the other arm's."""
    if _is_junk(yes):
        yes = Value(yes.domain, no.data, yes.width, yes.undef)
    elif _is_junk(no):
        no = Value(no.domain, yes.data, no.width, no.undef)
    return bit.select(yes, no)


def _simplified(terms: Terms, term: Term, care: Term) -> Term:
    """The same wherever `care` is set."""
    if term.width == 1:
        return terms.under(term, care)
    if term.op == "ballot":
        return terms.ballot(terms.under(term.args[0], terms.envelope(care)), term.width)
    if term.op != "select":
        return term
    bit, yes, no = term.args
    if (bit := terms.under(bit, care)).op == "constant":
        return _simplified(terms, yes if bit is terms.true else no, care)
    return terms.select(bit, yes, no)
