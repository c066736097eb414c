"""The strategy of MIR functions, and the seeded batches that campaigns draw from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from random import Random
from typing import Final

from hypothesis import strategies as st

from fuzz.generate import seeded
from fuzz.generate.settings import NEWEST_RELEASE, Settings
from fuzz.generate.spelling import known_targets
from fuzz.generate.table import generator_for
from fuzz.generate.tree import Tree, trees
from pylower.mir.model import Function
from pylower.mir.target import Target

_CROWDED_CASES: Final = 0.03
_CROWDED_SHARE: Final = 0.4
"""Rare switches would all but never meet. So a few cases get this share of all switches on top."""


@dataclass(frozen=True, eq=False)
class Case:
    """All that a generated function is built from."""

    name: str
    tree: Tree
    settings: Settings
    passes: tuple[str, ...]
    data: bytes = b""
    """The bytes from which `fuzz_one_input` drew the tree. Shrinking starts from them."""

    @cached_property
    def function(self) -> Function:
        return generator_for(self.passes).build(self.tree, self.settings, self.name)

    def __reduce__(self) -> tuple[type[Case], tuple[object, ...]]:
        """To pickle the function would take longer than to build it, and few are needed again."""
        return Case, (self.name, self.tree, self.settings, self.passes, self.data)


def trees_for(passes: Sequence[str], settings: Settings) -> st.SearchStrategy[Tree]:
    return trees(generator_for(passes).grammar(settings.features))


@cache
def _switches(passes: tuple[str, ...]) -> st.SearchStrategy[frozenset[str]]:
    """A byte for each switch, so that each shrinks to off by itself."""
    shares = sorted(generator_for(passes).features.items())

    def on(data: bytes) -> frozenset[str]:
        pairs = zip(shares, data, strict=True)
        return frozenset(name for (name, share), byte in pairs if byte + 0.5 > 256 * (1 - share))

    return st.binary(min_size=len(shares), max_size=len(shares)).map(on)


def functions(
    pass_name: str, target: Target | None = None, release: int = NEWEST_RELEASE
) -> st.SearchStrategy[Function]:
    """A strategy of valid inputs for a pass, or for a chain such as `a,b`. Each is named `f`."""
    passes = tuple(pass_name.split(","))

    def built(settings: Settings) -> st.SearchStrategy[Function]:
        return trees_for(passes, settings).map(lambda t: Case("f", t, settings, passes).function)

    targets = st.sampled_from([target] if target else known_targets(release))
    return st.builds(Settings, targets, st.just(release), _switches(passes)).flatmap(built)


def batch_settings(
    passes: Sequence[str],
    seed: int,
    batch_index: int,
    target: Target | None = None,
    release: int = NEWEST_RELEASE,
) -> Settings:
    """The target and the swarm switches of one batch."""
    rng = Random(f"settings {','.join(passes)} {seed} {batch_index}")
    features, _ = seeded.draw(_switches(tuple(passes)), rng)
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
    """The first `count` cases of a batch; a larger count only adds cases at the end."""
    passes = tuple(passes)
    generator = generator_for(passes)
    shared = batch_settings(passes, seed, batch_index, target, release)
    rng = Random(f"cases {','.join(passes)} {seed} {batch_index}")
    batch = []
    for index in range(count):
        settings = shared
        if rng.random() < _CROWDED_CASES:
            more = {name for name in sorted(generator.features) if rng.random() < _CROWDED_SHARE}
            settings = replace(shared, features=shared.features | more)
        tree, data = seeded.draw(trees_for(passes, settings), rng)
        batch.append(Case(f"case_{batch_index}_{index}", tree, settings, passes, data))
    return batch
