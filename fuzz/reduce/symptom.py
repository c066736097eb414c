"""How a case fails, in terms that do not depend on its names, registers or wave size."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

from fuzz.compare import Comparison, Side
from fuzz.lowering import lower
from oracle.verdict import Judgement, Verdict
from pylower.mir.model import Function
from pylower.passes.options import Options

_PARTICULARS: Final = re.compile(r"%[\w.]+|\$\w+|0x[0-9a-fA-F]+|\b\d+\b")
_STAGE: Final = re.compile(r" in '(?!Verify)[^']*'$")
"""Releases title a pass differently. A crash in the verifier after it is another failure."""
_ASSERTION: Final = re.compile(r"Assertion .*")


class Symptom(NamedTuple):
    side: Side
    verdict: Verdict
    message: str
    """The verifier's rule or the kind of crash. Empty for a miscompile, since one wrong mask
    shows as a missing store, an extra one or a wrong value, by chance."""


def symptom_of(comparison: Comparison, side: Side) -> Symptom:
    judgement = comparison.of(side)
    return Symptom(side, judgement.verdict, _message(judgement))


def wrong_sides(comparison: Comparison) -> list[Side]:
    return [side for side in Side if comparison.of(side).verdict.is_wrong]


def departures_of(function: Function, passes: Sequence[str], options: Options) -> frozenset[str]:
    """The known bugs of LLVM that pylower's passes step around on this function."""
    return lower(function, passes, options).departures


def _message(judgement: Judgement) -> str:
    if judgement.verdict not in (Verdict.VERIFIER, Verdict.CRASH):
        return ""
    detail = _STAGE.sub("", judgement.detail)
    if assertion := _ASSERTION.search(detail):
        return assertion[0]
    return _PARTICULARS.sub("_", detail.partition(": ")[0])
