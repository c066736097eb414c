"""From one set of values that meets a goal to many waves that do.

Reaching a block once does not show its bug. So each wave keeps only some of the values, in some of
its lanes, and takes the rest from its seed.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.accesses import ADDRESS_MASK
from oracle.concrete.arrays import ARRAYS, Array, dtype_of
from oracle.concrete.memory import result_address
from oracle.concrete.simulation import Start
from oracle.concrete.waves import Waves
from oracle.stages.entry import Entry
from oracle.symbolic.bits import Term
from oracle.symbolic.evaluation import Evaluation
from oracle.symbolic.memory import PRIVATE
from oracle.verdict import Wave

LEAVES: Final = ("input", "load", "result")
"""The terms that a wave can give a value."""


class Model(NamedTuple):
    lane: int
    """Where the goal is met."""
    values: dict[Term, dict[int, int]]
    """By lane."""

    def usual(self, leaf: Term) -> int:
        values = self.values[leaf]
        return values.get(self.lane, next(iter(values.values())))

    def arrays(self) -> dict[Term, Array]:
        """With all lanes alike."""
        return {leaf: ARRAYS.constant(self.usual(leaf), leaf.width) for leaf in self.values}


class Variations:
    def __init__(self, samples: Evaluation, seeds: Sequence[Wave]) -> None:
        self._terms, self._entry, self._seeds = samples.terms, samples.start.entry, seeds
        self._start = Start(Waves(seeds, samples.terms.size), self._entry)
        self._rng = np.random.default_rng(seeds[0].seed)
        self._terms.budget.spend(60 * len(seeds))

    def meeting(self, goal: Sequence[Term], model: Model, count: int) -> list[Wave]:
        """A first batch shows which values the goal needs, and a second varies the others."""
        leaves, rows = [each for each in model.values if each.op in LEAVES], len(self._seeds)
        kept = self._rng.random((len(leaves), rows)) < 0.85
        kept[:, :4] = True
        first, met = self._tried(goal, model, leaves, kept)
        if not met.any():
            return []
        is_needed = kept[:, met].all(axis=1, keepdims=True)
        few = is_needed | (self._rng.random(kept.shape) < self._rng.random(rows) ** 3)
        second, also_met = self._tried(goal, model, leaves, few)
        chosen = [(second, few, row) for row in np.flatnonzero(also_met)[: count - 1]]
        chosen += [(first, kept, row) for row in np.flatnonzero(met)]
        waves = [self._wave(batch, leaves, on[:, row], row) for batch, on, row in chosen[:count]]
        if not all(map(_can_be_spelt, leaves)):
            return waves
        real = Evaluation(self._terms, Start(Waves(waves, self._terms.size), self._entry))
        return list(compress(waves, _meets(real, goal)))

    def _tried(
        self, goal: Sequence[Term], model: Model, leaves: Sequence[Term], kept: Array
    ) -> tuple[Evaluation, Array]:
        """Of four waves, one has the values in only some lanes, and one has them a little off."""
        rng, (rows, size) = self._rng, (len(self._seeds), self._terms.size)
        kind = np.arange(rows).reshape(-1, 1) % 4
        lanes = (kind != 2) | (rng.random((rows, size)) < 0.5)
        given: dict[Term, tuple[Array, Array]] = {}
        for leaf, is_kept in zip(leaves, kept, strict=True):
            values = np.full((rows, 1 if leaf.is_uniform else size), model.usual(leaf), np.uint64)
            where = is_kept.reshape(-1, 1) & (True if leaf.is_uniform else lanes)
            for lane, value in model.values[leaf].items() if not leaf.is_uniform else ():
                values[:, lane], where[:, lane] = value, is_kept
            if leaf.params[0] == "lanes":
                own = sum({1 << lane for each in model.values.values() for lane in each})
                values[1::4], values[2::4] = (1 << size) - 1, own & int(values[0, 0]) or 1
            elif rng.random() < 0.5:
                sizes = rng.integers(0, leaf.width, (rows, 1), np.uint64) * (kind == 3)
                values ^= rng.integers(0, 1 << 32, values.shape, np.uint64) & (1 << sizes) - 1
            given[leaf] = where, values.astype(dtype_of(leaf.width))
            self._terms.budget.spend(80 + len(model.values[leaf]))
        batch = Evaluation(self._terms, self._start, given)
        return batch, _meets(batch, goal)

    def _wave(self, batch: Evaluation, leaves: Sequence[Term], kept: Array, row: int) -> Wave:
        inputs: dict[str, int | Sequence[int]] = {}
        memory: dict[int, int] = {}
        for leaf in [each for each, is_kept in zip(leaves, kept, strict=True) if is_kept]:
            numbers = batch[leaf][row].tolist()
            self._terms.budget.spend(20 + len(numbers) * (leaf.op != "input"))
            if leaf.op == "input" and _can_be_spelt(leaf):
                inputs[leaf.params[1]] = numbers[0] if len(set(numbers)) == 1 else tuple(numbers)
            elif _can_be_spelt(leaf):
                places = batch[leaf.args[0]][row]
                places = result_address(places, leaf.params[1]) if leaf.op == "result" else places
                for address, number in zip(
                    np.resize(places, len(numbers)).tolist(), numbers, strict=True
                ):
                    _store(memory, address & ADDRESS_MASK, number, leaf.width)
        free = {at: word for at, word in memory.items() if not _is_stated(self._entry, at)}
        seed = self._seeds[row]
        return Wave(seed.seed, seed.constants, inputs, free)


def _meets(batch: Evaluation, goal: Sequence[Term]) -> Array:
    return np.logical_and.reduce(np.broadcast_arrays(*[batch[bit] for bit in goal])).any(axis=1)


def _can_be_spelt(leaf: Term) -> bool:
    return leaf.op == "result" or leaf.params[0] not in ("unknown", PRIVATE)


def _store(memory: dict[int, int], address: int, number: int, width: int) -> None:
    start, low = address & ~3, address % 4 * 8
    mask, bits = (1 << width) - 1 << low, number << low
    for at in range(start, address + width // 8, 4):
        memory[at] = (memory.get(at, 0) & ~mask | bits) & 0xFFFF_FFFF
        mask, bits = mask >> 32, bits >> 32


def _is_stated(entry: Entry, address: int) -> bool:
    """A wave may not change what the function's module or convention puts there."""
    return address in entry.memory or any(
        start - 3 <= address < start + len(data) for start, data in entry.contents.items()
    )
