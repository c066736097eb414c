"""Runs a strategy on seeded bytes.

Hypothesis's own search favours tiny and repeated examples, and depends on what it ran before. Its
`fuzz_one_input` takes every draw from given bytes, so a seed gives the same cases in any process.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from random import Random
from typing import Final, TypeVar

from hypothesis import Verbosity, given, settings
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

_BYTES: Final = 1024


def draw(strategy: SearchStrategy[T], rng: Random) -> tuple[T, bytes]:
    """An example, and the bytes from which `fuzz_one_input` makes it."""
    run, examples = _fuzz_target(strategy)
    while (data := run(rng.randbytes(_BYTES))) is None:  # It needed more bytes.
        pass
    return examples.pop(), data


@lru_cache(maxsize=256)
def _fuzz_target(strategy: SearchStrategy[T]) -> tuple[Callable[[bytes], bytes | None], list[T]]:
    examples: list[T] = []

    @settings(database=None, verbosity=Verbosity.quiet)
    @given(strategy)
    def keep(example: T) -> None:
        examples.append(example)

    return keep.hypothesis.fuzz_one_input, examples  # type: ignore[attr-defined]
