"""The register file. A write changes only some waves or lanes, and a read cares only for some."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Final

from oracle.semantics.value import Value, concat

_LONGEST_HISTORY: Final = 8


@dataclass(frozen=True, eq=False, slots=True)
class Word:
    """32 bits of a register, or all of a narrower one. Get it from `word`."""

    name: str
    per_lane: bool
    width: int


@cache
def word(name: str, per_lane: bool, width: int = 32, /) -> Word:
    return Word(name, per_lane, width)


Words = tuple[Word, ...]
"""One word, or the two of a 64-bit operand."""


@dataclass(slots=True)
class _Write:
    """`value` where the bit `where` is set, and elsewhere what each word's `earlier` write left.

    The two are merged only when a read looks outside `where`, which is seldom.
    """

    words: Words
    value: Value
    where: Value | None = None
    earlier: Sequence[_Write | None] = ()
    history: int = 0


class Registers:
    def __init__(self, initial: Callable[[Word], Value]) -> None:
        self._initial = initial
        self._last: dict[Word, _Write] = {}

    def read(self, words: Words, where: Value) -> Value:
        """The value, which is right wherever the bit `where` is set."""
        last = self._last.get(words[0])
        if last is not None and last.words == words and self._last[words[-1]] is last:
            return last.value if last.where is where else self._value(last, where)
        return self._join(words, [self._last.get(each) for each in words], where)

    def write(self, words: Words, value: Value, where: Value) -> None:
        """Write it wherever the bit `where` is set."""
        first, last = self._last.get(words[0]), self._last.get(words[-1])
        if first is None and last is None:
            new = _Write(words, value, where, (None, None))
        elif first is last and first and first.words == words and _hides(where, first):
            new = _Write(words, value, where, first.earlier, first.history)
        else:
            history = 1 + max(first.history if first else 0, last.history if last else 0)
            new = _Write(words, value, where, (first, last), history)
            if history > _LONGEST_HISTORY:
                self._value(new, None)
        self._last[words[0]] = self._last[words[-1]] = new

    def take_virtual(self) -> list[Value]:
        """Their last values. After a run they are most of its memory."""
        return [self._last.pop(each).value for each in self.written() if each.name[0] == "%"]

    def written(self) -> list[Word]:
        return list(self._last)

    def _value(self, write: _Write, where: Value | None) -> Value:
        if write.where is not None and (where is None or not where.implies(write.where)):
            before = self._join(write.words, write.earlier, None)
            write.value = write.where.select(write.value, before)
            write.where, write.earlier, write.history = None, (), 0
        return write.value

    def _join(self, words: Words, writes: Sequence[_Write | None], where: Value | None) -> Value:
        first = writes[0]
        if first is not None and first.words == words and first is writes[-1]:
            return self._value(first, where)
        return concat(*[self._word(*pair, where) for pair in zip(words, writes, strict=False)])

    def _word(self, which: Word, write: _Write | None, where: Value | None) -> Value:
        if write is None:
            return self._initial(which)
        return self._value(write, where).bits(32 * write.words.index(which), which.width)


def _hides(where: Value, write: _Write) -> bool:
    """Whether a write under `where` leaves nothing of this one."""
    return write.where is not None and write.where.implies(where)
