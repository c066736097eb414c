"""Tell the causes of failures apart.

A failure has *traits*, short strings that say nothing of registers, names or wave size:

- `departure:NAME`: pylower's pass stepped around this known bug of LLVM;
- `message:TEXT` and `at:OPCODE`: the verifier's rule and where it is broken, or the kind of crash;
- `llvm:OPCODE`, `pylower:OPCODE`: only that side's output has this instruction there;
- `operands`: the outputs may differ in nothing else;
- `input:OPCODE`: a crashing input has this pseudo.

A big case has many traits by accident. Those that are left once it is reduced are its *cause*.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import Final, NamedTuple

from fuzz.compare import Comparison, Side
from fuzz.reduce.symptom import departures_of, symptom_of
from oracle.verdict import Verdict
from pylower.passes.options import Options

_DEPARTURE: Final = "departure:"
_UNSEEN: Final = frozenset({"oem-cmpx-mode-changed"})
"""Bugs that the simulator cannot show, and that so cause no failure."""
_MOST_NAMES: Final = 3
"""In an id."""
_OPERANDS: Final = "operands"
_OPCODE: Final = re.compile(r"^ *+(?:[^=\n]*+(?<= )= )?(?:[a-z-]++ )*+([A-Z]\w+)", re.MULTILINE)
# Releases differ in these without any of them being wrong.
_INCIDENTAL: Final = frozenset({"S_BRANCH", "IMPLICIT_DEF", "DBG_VALUE"})
_FAMILIES: Final = (
    (re.compile(r"S_\w+_SAVEEXEC.*"), "S_SAVEEXEC"),
    (re.compile(r"(V_CMPX?|S_CMP|IMAGE_SAMPLE|S_CBRANCH)_.*"), r"\1"),
    (re.compile(r"(?:\w+_STORE|\w+_ATOMIC|EXP)(?:_.*)?"), "STORE"),
    (re.compile(r"S_MOV_B\d+.*"), "COPY"),
    (re.compile(r"V_(?!SET_INACTIVE|CNDMASK).*"), "VALU"),
    (re.compile(r"(.*?)(?:_B32|_B64)?(?:_e32|_e64)?(?:_term)?"), r"\1"),
)
_LOGICAL: Final = re.compile(r"S_(?:N?AND|X?N?OR)N?2?")
_PSEUDO: Final = ("SI_", "STRICT_", "WQM", "SOFT_WQM", "V_SET_INACTIVE")


class Cause(NamedTuple):
    passes: tuple[str, ...]
    side: Side
    verdict: Verdict
    traits: frozenset[str]

    @property
    def departures(self) -> list[str]:
        return sorted(t.removeprefix(_DEPARTURE) for t in self.traits if t.startswith(_DEPARTURE))

    @property
    def id(self) -> str:
        """The same for every run, seed, target and release; safe as a file name."""
        if 0 < len(self.departures) <= _MOST_NAMES:
            suffix = f"-{self.verdict}"
            return "+".join(self.departures).removesuffix(suffix) + suffix
        digest = hashlib.sha256("\n".join(sorted(self.traits)).encode()).hexdigest()[:8]
        owner = "pylower-" if self.side is Side.PYLOWER else ""
        return f"{owner}{'+'.join(self.passes)}-{self.verdict}-{digest}"

    @property
    def bug(self) -> str:
        """The name of a known bug, whatever verdict it shows under; else the id."""
        return self.departures[0] if len(self.departures) == 1 else self.id

    def essence(self) -> Cause:
        """Without the traits that others make needless."""
        traits = {t for t in self.traits if t.startswith(_DEPARTURE)} or self.traits - {_OPERANDS}
        return self._replace(traits=frozenset(traits) or self.traits)

    def outline(self) -> Cause:
        """Only the traits that are telling even in a case that has not been reduced."""
        telling = (_DEPARTURE, "message:")
        return self._replace(traits=frozenset(t for t in self.traits if t.startswith(telling)))

    def explains(self, failure: Cause) -> bool:
        same_kind = (self.side, self.verdict) == (failure.side, failure.verdict)
        return same_kind and {*self.passes} <= {*failure.passes} and self.traits <= failure.traits


def describe(comparison: Comparison, side: Side, options: Options) -> Cause:
    """All the traits of one side's failure."""
    _, verdict, message = symptom_of(comparison, side)
    traits = {f"message:{message}"} if message else set()
    if side is Side.LLVM:
        taken = comparison.departures
        if taken is None:
            taken = departures_of(comparison.function, comparison.passes, options)
        traits.update(_DEPARTURE + name for name in taken - _UNSEEN)
    if verdict is Verdict.MISCOMPILE:
        traits.update(_differences(comparison.llvm_text or "", comparison.pylower_text or ""))
    elif verdict is Verdict.VERIFIER:
        culprit = _families(comparison.of(side).detail.partition(": ")[2])
        traits.update(f"at:{_LOGICAL.sub('S_LOGICAL', opcode)}" for opcode in culprit)
    elif side is Side.LLVM and "Assertion" not in message:
        opcodes = comparison.function.opcodes()
        traits.update(f"input:{_family(op)}" for op in opcodes if op.startswith(_PSEUDO))
    return Cause(comparison.passes, side, verdict, frozenset(traits))


@cache
def _family(opcode: str) -> str:
    matches = ((pattern.fullmatch(opcode), name) for pattern, name in _FAMILIES)
    return next(found.expand(name) for found, name in matches if found)


def _families(text: str) -> list[str]:
    return [_family(opcode) for opcode in _OPCODE.findall(text) if opcode not in _INCIDENTAL]


def _differences(llvm_text: str, pylower_text: str) -> Iterator[str]:
    theirs, ours = (_families(text.partition("\nbody:")[2]) for text in (llvm_text, pylower_text))
    yield _OPERANDS
    for change, i, j, k, m in SequenceMatcher(None, theirs, ours, autojunk=False).get_opcodes():
        if change != "equal":
            yield from (f"llvm:{opcode}" for opcode in theirs[i:j])
            yield from (f"pylower:{opcode}" for opcode in ours[k:m])
