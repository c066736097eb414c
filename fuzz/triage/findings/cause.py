"""Tell the causes of failures apart.

A failure has *traits*, short strings that say nothing of registers, names or wave size:

- `departure:NAME`: pylower's pass took its workaround for this known bug of LLVM;
- `message:TEXT` and `at:OPCODE`: the verifier's rule and where it is broken, or the kind of crash;
- `llvm:OPCODE`, `pylower:OPCODE`, `baseline:OPCODE`: only that output has this instruction there;
- `operands:OPCODE`: the outputs have the same opcodes, and differ in this one's operands;
- `input:OPCODE`: an input that crashes or hangs has this opcode;
- `ir:OPERATION`: the IR of a case that only a whole pipeline gets wrong has this operation.

A big case has many traits by accident. Those that are left once it is reduced are its *cause*.
Stored findings and known lists hold these strings, and ids are made from them.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence, Set
from difflib import SequenceMatcher
from functools import cache
from itertools import filterfalse
from typing import Final, NamedTuple

from fuzz.compare import BASELINE, LLVM, PYLOWER, Change, Comparison
from fuzz.compare.final import PIPELINE, PipelineComparison
from fuzz.compare.python import has_python_version
from fuzz.edit.ir import store_addresses
from fuzz.triage.text import body_of, instructions_in
from oracle.verdict import Verdict
from pylower.ir.model import Function, Instruction, Module
from pylower.mir.canonical import canonical_body
from pylower.mir.printer import print_function

_WORKAROUND: Final = "departure:"
_UNSAFE: Final = re.compile(r"[^\w+.-]")
_MOST_NAMES: Final = 3
"""In an id."""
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
_VIRTUAL: Final = re.compile(r"%\d+")
_ENCODING: Final = re.compile("_dpp|_sdwa")
_TYPES: Final = re.compile(r"(?:\.(?:v\d+)?(?:[ifp]|bf)\d+)+$")
_PLUMBING: Final = re.compile(
    r"br|ret|load|store|getelementptr|bitcast|(?:insert|extract)value|"
    r"llvm\.amdgcn\.(?:mbcnt|work(?:item|group)\.id)\..*"
)
_LOGICAL: Final = re.compile(r"S_(?:N?AND|X?N?OR)N?2?")
_PSEUDO: Final = ("SI_", "STRICT_", "WQM", "SOFT_WQM", "V_SET_INACTIVE")


class Cause(NamedTuple):
    passes: tuple[str, ...]
    candidate: str
    verdict: Verdict
    traits: frozenset[str]
    change: Change | None = None
    """Set if there was a baseline, and it did not fail in the same way."""

    @property
    def workarounds(self) -> list[str]:
        return sorted(t.removeprefix(_WORKAROUND) for t in self.traits if t.startswith(_WORKAROUND))

    @property
    def id(self) -> str:
        """The same for every run, seed, target and release; safe as a file name."""
        change = f"-{self.change}" if self.change else ""
        if 0 < len(self.workarounds) <= _MOST_NAMES:
            suffix = f"-{self.verdict}"
            return "+".join(self.workarounds).removesuffix(suffix) + suffix + change
        digest = hashlib.sha256("\n".join(sorted(self.traits)).encode()).hexdigest()[:8]
        owner = "pylower-" if self.candidate == PYLOWER else ""
        return f"{owner}{_UNSAFE.sub('_', '+'.join(self.passes))}-{self.verdict}-{digest}{change}"

    @property
    def bug(self) -> str:
        """Its key in a known list: the name of a known bug, whatever the verdict; else the id."""
        return self.workarounds[0] if len(self.workarounds) == 1 and not self.change else self.id

    def is_among(self, known: Set[str]) -> bool:
        """Whether it meets known bugs, all of them listed, and no baseline fails otherwise."""
        return bool(self.workarounds) and not self.change and known >= set(self.workarounds)

    def minimal(self) -> Cause:
        """For a reduced case: the name of a known bug makes its other traits needless."""
        return self._keeping(_WORKAROUND)

    def outline(self) -> Cause:
        """For a case that is not reduced: only the traits that tell something even so."""
        cause = self._keeping(_WORKAROUND, "message:")
        return cause._replace(traits=frozenset(t for t in cause.traits if not t.startswith("ir:")))

    def _keeping(self, *kinds: str) -> Cause:
        """Without a workaround, the outputs differ only by the fault, and every trait counts."""
        kept = frozenset(trait for trait in self.traits if trait.startswith(kinds))
        return self._replace(traits=kept) if self.workarounds else self

    def explains(self, failure: Cause) -> bool:
        kinds = {(each.candidate, each.verdict, each.change) for each in (self, failure)}
        has_traits = bool(self.traits) and self.traits <= failure.traits
        return len(kinds) == 1 and {*self.passes} <= {*failure.passes} and has_traits


def describe(comparison: Comparison, candidate: str) -> Cause:
    """All the traits of one candidate's failure.

    A regression is never named after a known bug: the baseline has that bug too, and the Python
    passes take their workarounds on many cases that LLVM gets right.
    """
    judgement = comparison.judgements[candidate]
    verdict, message, guilty = comparison.signature(candidate)
    is_new = candidate == LLVM and comparison.change in (Change.REGRESSION, Change.UNCONFIRMED)
    change = comparison.change if is_new else None
    traits = {f"message:{message}"} if message else set()
    if isinstance(comparison, PipelineComparison):
        traits = traits or _ir_traits(comparison.alone)
        return Cause((guilty or PIPELINE,), candidate, verdict, frozenset(traits), change)
    if candidate != PYLOWER and change is not Change.REGRESSION:
        traits.update(_WORKAROUND + name for name in comparison.workarounds)
    opcodes = comparison.function.opcodes()
    if verdict is Verdict.MISCOMPILE:
        traits.update(_differences(comparison, candidate))
    elif verdict is Verdict.VERIFIER:
        culprit = _families(judgement.detail.partition(": ")[2])
        traits.update(f"at:{_LOGICAL.sub('S_LOGICAL', opcode)}" for opcode in culprit)
    elif candidate != PYLOWER and "Assertion" not in message:
        traits.update(f"input:{_family(op)}" for op in opcodes if op.startswith(_PSEUDO))
    traits = traits or {f"input:{_family(opcode)}" for opcode in opcodes}
    return Cause(comparison.passes, candidate, verdict, frozenset(traits), change)


@cache
def _family(opcode: str) -> str:
    matches = ((pattern.fullmatch(opcode), name) for pattern, name in _FAMILIES)
    return next(found.expand(name) for found, name in matches if found)


def _operation(opcode: str) -> str:
    """Finer than `_family`, for passes that rewrite arithmetic."""
    if found := _ENCODING.search(opcode):
        return f"VALU{found[0]}"
    return "_".join(opcode.split("_")[:2]) if _family(opcode) == "VALU" else _family(opcode)


def _ir_traits(module: Module | None) -> set[str]:
    functions = [module.functions[name] for name in module.definitions()] if module else []
    names = {
        _TYPES.sub("", each.callee_name) if each.callee_name.startswith("llvm.") else each.opcode
        for fn in functions
        for each in _beside_addresses(fn)
    }
    return {f"ir:{name}" for name in set(filterfalse(_PLUMBING.fullmatch, names)) or names}


def _beside_addresses(fn: Function) -> list[Instruction]:
    """The reducer leaves each lane its own address, whatever the fault is."""
    addresses = store_addresses(fn)
    return [each for each in fn.instructions() if each.result not in addresses]


def _families(text: str, family: Callable[[str], str] = _family) -> list[str]:
    return [family(opcode) for _, opcode in instructions_in(text) if opcode not in _INCIDENTAL]


def _differences(comparison: Comparison, candidate: str) -> set[str]:
    """How a wrong output differs from the likeliest to be right, or else from the input."""
    texts = {**comparison.outputs, "input": print_function(comparison.function)}
    others = (BASELINE, PYLOWER) if comparison.change is Change.REGRESSION else (PYLOWER,)
    other = next(n for n in (*others, LLVM, "input") if n in texts and n != candidate)
    left, right = sorted((candidate, other))
    family = _family if has_python_version(comparison.passes) else _operation
    by_opcode = set(_opcode_differences({name: texts[name] for name in (left, right)}, family))
    if family is _operation:  # Most of these passes' changes delete a move, and say no more.
        by_opcode.update(_operand_differences((texts[left], texts[right]), family, _VIRTUAL))
    return by_opcode or set(_operand_differences((texts[left], texts[right]), family))


def _opcode_differences(texts: dict[str, str], family: Callable[[str], str]) -> Iterator[str]:
    bodies = {name: body_of(text) for name, text in texts.items()}
    (left, a), (right, b) = ((name, _families(body, family)) for name, body in bodies.items())
    for change, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if change != "equal":
            yield from (f"{left}:{opcode}" for opcode in a[i:j])
            yield from (f"{right}:{opcode}" for opcode in b[k:m])


def _operand_differences(
    texts: Sequence[str], family: Callable[[str], str], ignored: re.Pattern[str] | None = None
) -> Iterator[str]:
    bodies = map(canonical_body, texts)
    a, b = ((ignored.sub("%", body) if ignored else body).splitlines() for body in bodies)
    for change, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if change != "equal":
            opcodes = [name for _, name in instructions_in("\n".join([*a[i:j], *b[k:m]]))]
            yield from (f"operands:{family(opcode)}" for opcode in opcodes)
