"""A batch of mutants, decided by its parents, its seed and its number alone."""

from __future__ import annotations

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Final, NamedTuple

from fuzz.edit.repair import repair, unbound
from fuzz.mutate.corpus import Parent
from fuzz.mutate.mutators import MUTATORS, Mutation, NoSiteError
from fuzz.mutate.sites import Sites, skeleton
from oracle.stages.preconditions import CONTRACTS, violation
from pylower.mir.model import Function

_MOST_EDITS: Final = 8
_ATTEMPTS: Final = 4


class Mutant(NamedTuple):
    function: Function
    parent: str


def mutants(
    parents: Sequence[Parent], passes: Sequence[str], seed: int, batch_index: int, count: int
) -> list[Mutant]:
    """The first `count` mutants of a batch; a larger count only adds mutants at the end."""
    rng = random.Random(f"mutants {','.join(passes)} {seed} {batch_index}")
    donors = [parent.function for parent in parents]
    batch = []
    for index in range(count):
        parent = rng.choice(parents)
        function = _sound_mutant(parent.function, donors, passes, rng)
        function.name = f"case_{batch_index}_{index}"
        batch.append(Mutant(function, parent.name))
    return batch


def _sound_mutant(
    parent: Function, donors: Sequence[Function], passes: Sequence[str], rng: random.Random
) -> Function:
    """One that meets the preconditions and reads nothing unset; failing that, the parent."""
    unset, frame = unbound(parent), skeleton(parent)
    for _ in range(_ATTEMPTS):
        function = parent.copy()
        edits = rng.randint(1, _MOST_EDITS)
        for edit in rng.choices(list(MUTATORS), list(MUTATORS.values()), k=edits):
            with suppress(NoSiteError):
                edit(Mutation(Sites(function), donors, rng))
        repair(function)
        kept = unbound(function) <= unset and skeleton(function) == frame
        has_rules = CONTRACTS.keys() >= set(passes)
        if kept and not (has_rules and violation(function, *passes)):
            return function
    return parent.copy()
