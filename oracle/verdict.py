"""What a judge says about one rewrite, as data. `oracle.explain` puts it into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Final, NamedTuple

SEEDED_WAVES: Final = 4096
"""A wave with a seed from this on is a solver's."""


class Verdict(StrEnum):
    OK = "ok"
    MISCOMPILE = "miscompile"
    VERIFIER = "verifier"
    CRASH = "crash"
    TIMEOUT = "timeout"
    INVALID_INPUT = "invalid-input"
    INCONCLUSIVE = "inconclusive"

    @property
    def is_wrong(self) -> bool:
        return self in _WRONG

    @property
    def is_judged(self) -> bool:
        return self is Verdict.OK or self.is_wrong


_WRONG: Final = (Verdict.MISCOMPILE, Verdict.VERIFIER, Verdict.CRASH, Verdict.TIMEOUT)


@dataclass(frozen=True)
class Step:
    """One point on a wave's path: the entry to a block, a change of EXEC, or an observation."""

    block: int
    index: int
    """Position of the instruction in its block; -1 for the entry to the block."""
    text: str
    """The instruction; empty for the entry to a block."""
    exec: int
    """EXEC after the step."""


@dataclass(frozen=True)
class Wave:
    """All the inputs of one run. What it does not spell out follows from its seed."""

    seed: int
    constants: tuple[int, ...] = ()
    """Numbers of the function's own that its seeded values may be."""
    inputs: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    """By name, such as `$vgpr0` or `lanes`: one number, or one for each lane."""
    memory: Mapping[int, int] = field(default_factory=dict)
    """Words by address."""

    @property
    def is_solved(self) -> bool:
        return self.seed >= SEEDED_WAVES


@dataclass(frozen=True)
class Counterexample:
    """A wave on which the output does something that the input does not."""

    kind: str
    """A `missing`, `extra` or `other` effect; a wrong `value` or an `undefined` one; an `endless`
    run; or a `runaway` past the end of the code."""
    wave: int
    """Its seed; `pylower run --wave` takes it."""
    wave_size: int
    entry_exec: int
    lane: int | None
    """None where the whole wave is concerned."""
    what: str
    """The thing observed, such as `operand 1 of GLOBAL_STORE_DWORD in bb.3`."""
    expected: str
    actual: str
    inputs: tuple[tuple[str, str], ...] = ()
    """Each live-in register with its value in this wave and lane. This and the paths are left
    empty by a judge that is not thorough."""
    input_path: tuple[Step, ...] = ()
    output_path: tuple[Step, ...] = ()
    wrong_step: int = 0
    """Index in `output_path` of the first step that is seen to be wrong."""
    culprit: Step | None = None
    """The output's instruction at which the two runs first part."""
    harm: str = ""
    """What that instruction does otherwise, where that is known."""
    source: str = ""
    """Its file and line in the source, where there is debug information."""
    data: Wave | None = None
    """All that it takes to run the wave again."""


class Unreached(NamedTuple):
    """A block that a pass changed, and that no wave ran."""

    block: str
    """Such as `bb.3.then`."""
    in_output: bool
    """Whether that is its name in the output, not the input."""
    source: str = ""
    """Such as `k.cl:4-6`, where there is debug information."""


@dataclass(frozen=True)
class Proof:
    """That no wave shows a difference."""

    bound: int | None = None
    """If it is only of the waves that run no loop more often than this in a row."""

    @property
    def kind(self) -> str:
        return "full" if self.bound is None else "bounded"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str = ""
    """One line: what is wrong, or why nothing could be said."""
    blocks_reached: int = 0
    """How many of the input's blocks some wave reached with a live lane."""
    blocks: int = 0
    counterexample: Counterexample | None = None
    unreached: tuple[Unreached, ...] = ()
    """What makes the verdict `inconclusive`, if that is a lack of coverage."""
    blocks_unreachable: int = 0
    """How many of the input's blocks a solver showed that no live lane reaches."""
    proof: Proof | None = None

    @property
    def coverage(self) -> float:
        return self.blocks_reached / self.blocks if self.blocks else 0.0
