"""What each build's final code for one function does, and which pass is to blame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, NamedTuple

from fuzz.compare.candidates import BASELINE, LLVM
from fuzz.compare.comparison import Comparison
from fuzz.compare.signature import Signature, signature_of
from oracle.verdict import Judgement
from pylower.ir.extract import with_callees
from pylower.ir.model import Module
from pylower.mir.log import Stage

PIPELINE: Final = "pipeline"
"""Stands for all the passes, wherever one is named."""


class FinalCode(NamedTuple):
    judgement: Judgement
    guilty: str = ""
    """The first pass whose fault lasts to the final code, or that stopped llc."""
    before: Stage | None = None
    """The last stage before it that is right, if the log has one."""
    after: Stage | None = None
    """Its output."""
    reference: str = "machine"
    """`ir` or `machine`: what the code was judged against."""
    why_not_ir: str = ""
    is_well_defined: bool = False
    """For wrong code, whether the IR is on every wave that was run."""


@dataclass(frozen=True)
class PipelineComparison(Comparison):
    """Its case has the function's name and target, and no code."""

    finals: Mapping[str, FinalCode] = field(default_factory=dict)
    """By the candidate's name."""
    source: Module | None = None
    """The IR that the build was given; None for a log."""

    @cached_property
    def alone(self) -> Module | None:
        """The function's IR, with what it calls."""
        return with_callees(self.source, self.function.name) if self.source else None

    @property
    def final(self) -> FinalCode:
        """Of the build under test."""
        return self.finals[LLVM]

    @cached_property
    def changed(self) -> bool:
        return True

    def signature(self, candidate: str) -> Signature:
        final = self.finals[candidate]
        return signature_of(final.judgement)._replace(guilty=final.guilty)

    def _plainly_differ(self) -> bool:
        return self.signature(LLVM) != self.signature(BASELINE)
