"""What a generator of MIR is, and the one options object that it takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final

from fuzz.generate.tree import Grammar, Tree
from pylower.mir.model import Function
from pylower.mir.target import Target

NEWEST_RELEASE: Final = 22


@dataclass(frozen=True)
class Settings:
    """Everything but the tree that decides a generated function. A batch shares one."""

    target: Target
    release: int = NEWEST_RELEASE
    """The major version of the llc that is to read the function."""
    features: frozenset[str] = frozenset()
    """The swarm switches that are on: names from `Generator.features`."""


@dataclass(frozen=True)
class Generator:
    """The source of inputs for one pass, or for one chain of passes."""

    grammar: Callable[[frozenset[str]], Grammar]
    """The trees that these swarm switches allow."""
    build: Callable[[Tree, Settings, str], Function]
    """Builds a valid function with the given name from any tree."""
    features: Mapping[str, float]
    """Each swarm switch, with the share of batches in which it is on."""
