"""What a generator is, and the one options object that it takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final

from fuzz.generate.byte_choices import Choices
from pylower.mir.model import Function
from pylower.mir.target import Target

NEWEST_RELEASE: Final = 22
DEFAULT_SIZE: Final = 50


@dataclass(frozen=True)
class Settings:
    """Everything but the bytes that decides a generated function. A batch shares one."""

    target: Target
    release: int = NEWEST_RELEASE
    """The major version of the llc that is to read the function."""
    features: frozenset[str] = frozenset()
    """The swarm switches that are on: names from `Generator.features`."""
    size: int = DEFAULT_SIZE
    """Roughly how many instructions a function has."""


@dataclass(frozen=True)
class Generator:
    """The source of inputs for one pass, or for one chain of passes."""

    build: Callable[[Choices, Settings, str], Function]
    """Builds a valid function with the given name from any bytes."""
    features: Mapping[str, float]
    """Each swarm switch, with the share of batches in which it is on."""
    brief: frozenset[str] = frozenset()
    """The switches under which a known bug often aborts llc. They last for part of a batch."""
