"""How a case fails, in terms that do not depend on its names, registers or wave size."""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from oracle.llvm.support import unselected_node
from oracle.verdict import Judgement, Verdict

_PARTICULARS: Final = re.compile(r"%[\w.]+|\$\w+|0x[0-9a-fA-F]+|\b\d+\b")
_STAGE: Final = re.compile(r" in '(?!Verify)[^']*'$")
"""Releases title a pass differently. A crash in the verifier after it is another failure."""
_ASSERTION: Final = re.compile(r"Assertion .*")


class Signature(NamedTuple):
    verdict: Verdict
    message: str
    """The verifier's rule or the kind of crash. Empty for a miscompile, since one wrong mask
    shows as a missing store, an extra one or a wrong value, by chance."""
    guilty: str = ""
    """For a whole pipeline, the pass that is to blame."""


def signature_of(judgement: Judgement) -> Signature:
    if judgement.verdict not in (Verdict.VERIFIER, Verdict.CRASH):
        return Signature(judgement.verdict, "")
    detail = _STAGE.sub("", judgement.detail)
    if assertion := _ASSERTION.search(detail):
        return Signature(judgement.verdict, assertion[0])
    if node := unselected_node(detail):
        return Signature(judgement.verdict, f"Cannot select {node}")
    return Signature(judgement.verdict, _PARTICULARS.sub("_", detail.partition(": ")[0]))
