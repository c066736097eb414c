"""Seeded batches of cases for campaigns, and the same functions as a hypothesis strategy."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Final

from fuzz.generate.byte_choices import Choices
from fuzz.generate.settings import NEWEST_RELEASE, Settings
from fuzz.generate.spelling import known_targets
from fuzz.generate.table import generator_for
from pylower.mir.model import Function
from pylower.mir.target import Target

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

CASE_BYTES: Final = 1024
_CROWDED_CASES: Final = 0.03
_CROWDED_SHARE: Final = 0.4
"""Rare switches would all but never meet. So a few cases get this share of all switches on top."""
BRIEF_CASES: Final = 50
"""How many cases of a batch have its brief switches. An abort shows nothing else in its case."""


@dataclass(frozen=True, eq=False)
class Case:
    """All that a generated function is built from."""

    name: str
    data: bytes
    settings: Settings
    passes: tuple[str, ...]

    @cached_property
    def function(self) -> Function:
        return generator_for(self.passes).build(Choices(self.data), self.settings, self.name)

    def rebuilt(self, data: bytes) -> Case:
        """The case that other bytes give with the same name and settings. Any bytes will do."""
        return replace(self, data=data)

    def __reduce__(self) -> tuple[type[Case], tuple[object, ...]]:
        """To pickle the function would take longer than to build it, and few are needed again."""
        return Case, (self.name, self.data, self.settings, self.passes)


def batch_settings(
    passes: Sequence[str],
    seed: int,
    batch_index: int,
    target: Target | None = None,
    release: int = NEWEST_RELEASE,
) -> Settings:
    """The target and the swarm switches of one batch."""
    rng = random.Random(f"settings {','.join(passes)} {seed} {batch_index}")
    shares = generator_for(passes).features
    features = frozenset(name for name in sorted(shares) if rng.random() < shares[name])
    targets = known_targets(release)
    return Settings(target or targets[batch_index % len(targets)], release, features)


def cases(
    passes: Sequence[str],
    seed: int,
    batch_index: int,
    count: int,
    target: Target | None = None,
    release: int = NEWEST_RELEASE,
) -> list[Case]:
    """The first `count` cases of a batch; a larger count only adds cases at the end.

    The bytes come from a seeded generator and not from hypothesis, which favours tiny and repeated
    examples and does not keep a seed's meaning from one version to the next.
    """
    passes = tuple(passes)
    generator = generator_for(passes)
    shared = batch_settings(passes, seed, batch_index, target, release)
    rng = random.Random(f"cases {','.join(passes)} {seed} {batch_index}")
    batch = []
    for index in range(count):
        if index == BRIEF_CASES:
            shared = replace(shared, features=shared.features - generator.brief)
        data, settings = rng.randbytes(CASE_BYTES), shared
        if rng.random() < _CROWDED_CASES:
            more = {name for name in sorted(generator.features) if rng.random() < _CROWDED_SHARE}
            settings = replace(shared, features=shared.features | more)
        batch.append(Case(f"case_{batch_index}_{index}", data, settings, passes))
    return batch


def functions(
    pass_name: str, target: Target | None = None, release: int = NEWEST_RELEASE
) -> SearchStrategy[Function]:
    """A strategy of valid inputs for a pass, or for a chain such as `a,b`. Each is named `f`."""
    from hypothesis import strategies as st

    generator = generator_for(pass_name.split(","))
    targets = (target,) if target else known_targets(release)
    shares = sorted(generator.features.items())

    def build(switches: bytes, data: bytes) -> Function:
        choices = Choices(switches)
        features = frozenset(name for name, share in shares if choices.chance(share))
        return generator.build(
            Choices(data), Settings(choices.pick(targets), release, features), "f"
        )

    def exactly(size: int) -> SearchStrategy[bytes]:
        return st.binary(min_size=size, max_size=size)

    return st.builds(build, exactly(len(shares) + 1), exactly(CASE_BYTES))
