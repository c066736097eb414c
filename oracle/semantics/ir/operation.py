"""What an instruction's meaning may ask about it, and how a meaning is declared.

Instructions go by their opcodes, and intrinsics by their names without `llvm.` and the suffixes
for types.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, cached_property
from typing import Final, TypeVar

from oracle.semantics.floats import Mode
from oracle.semantics.ir.leaves import Leaf, leaves_of
from oracle.semantics.ir.scalars import Leaves, Scalar, either, maybe
from oracle.semantics.meaning import Meaning
from oracle.semantics.operations.registry import expanded
from oracle.semantics.state import State, UnsupportedError
from oracle.semantics.value import Value
from pylower.ir.model import Instruction, Module
from pylower.ir.types import Type
from pylower.ir.values import Int, Node, NodeRef
from pylower.mir.target import Target

UNDEFINED_BEHAVIOUR: Final = "has undefined behaviour"
OWN_LANES: Final = "lanes outside the strict expression"
"""A hidden mask: EXEC as it was before a strict expression widened it."""
_TYPE_SUFFIX: Final = re.compile(r"(?:(?:nx)?v\d+)?(?:[if]\d+|bf16|p\d+\w*)|sl_\w+|isVoid")


@dataclass(eq=False)
class Context:
    """What all instructions of a function share."""

    module: Module
    target: Target
    meaning: Meaning
    mode: Mode
    flags: frozenset[str] = frozenset()
    """The fast-math flags that attributes and options give to every instruction."""
    lent: int = 0
    """The bytes of scratch that belong to the caller."""
    inputs: frozenset[str] = frozenset()
    """The special inputs that the calling convention provides, such as `workItemIDX`."""
    doubts: Counter[str] = field(default_factory=Counter)
    """Why a difference from the code may be none."""
    allocas: list[range] = field(default_factory=list)
    """Their places in scratch, for the function and its callees."""


class Lanes(Enum):
    """Those that an instruction runs in."""

    OWN = "own"
    WITH_HELPERS = "with helpers"
    """A sample or `llvm.amdgcn.wqm` consumes it, so it may rely on helper lanes."""
    QUADS = "strict quads"
    WAVE = "whole wave"


@dataclass(eq=False)
class Operation:
    context: Context
    instr: Instruction
    name: str
    where: str
    """For a reader, such as `%x = udiv in %entry`."""
    lanes: Lanes = Lanes.OWN
    may_part: bool = False
    """Whether it lies in an irreducible cycle, where no rule says which lanes run it together."""
    branch: str = ""
    """Its block, if another that has effects may run before it or after it."""
    aliasing: str = ""
    """As in `Access`."""
    may_fuse: bool = False
    """Whether a user may take its result unrounded."""
    may_regroup: bool = False
    """Whether it may be reassociated with an operand or a user."""

    def has(self, flag: str) -> bool:
        return flag in self.context.flags or self.instr.has(flag)

    def leaves(self, type_: Type) -> tuple[Leaf, ...]:
        return leaves_of(type_, self.context.module.layout)

    @cached_property
    def result(self) -> tuple[Leaf, ...]:
        return self.leaves(self.instr.type)

    @property
    def width(self) -> int:
        """Of the result, or of its first element."""
        return self.result[0].width

    @property
    def is_strict(self) -> bool:
        return self.lanes in (Lanes.QUADS, Lanes.WAVE)

    def immediate(self, index: int) -> int:
        if not isinstance(operand := self.instr.operands[index], Int):
            raise self.unsupported("with an operand that is no constant")
        return operand.value

    def metadata(self, kind: str) -> Node | None:
        """A log may have lost it."""
        node, module = self.instr.metadata.get(kind), self.context.module
        if isinstance(node, NodeRef) and node.number not in module.metadata:
            if self.context.meaning.is_candidate:
                return None
            raise UnsupportedError(f"the log does not show the !{kind} of {self.where}")
        return None if node is None else module.node(node)

    def unsupported(self, how: str = "") -> UnsupportedError:
        name = self.instr.callee_name or self.name
        return UnsupportedError(f"no meaning for {name} {how}".rstrip())

    def undefined_if(self, state: State, bit: Value | None, what: str) -> None:
        """A reference's wave proves nothing if a lane does this. A candidate's goes on."""
        if bit is None or state.meaning.is_candidate or (lanes := maybe(bit)).is_zero:
            return
        own = state.get(OWN_LANES).inverse_ballot() if self.is_strict else state.active
        state.drop_for(lanes & own, f"{UNDEFINED_BEHAVIOUR}: {self.where} {what}")


@contextmanager
def in_lanes(state: State, mask: Value) -> Iterator[None]:
    saved = state.exec
    state.set_exec(mask, briefly=True)
    yield
    state.set_exec(saved, briefly=True)


Handler = Callable[..., Leaves | None]
"""It takes the `Operation`, the `State` and each operand's leaves, and gives the result's."""
_Function = TypeVar("_Function", bound=Callable[..., object])

HANDLERS: Final[dict[str, Handler]] = {}
FAMILIES: Final[dict[str, Handler]] = {}
"""For the intrinsics whose names start so."""


def declare(names: str, handler: Handler) -> None:
    """`names` may have braces, as in a shell. One that ends in `*` names a family."""
    for name in (each for pattern in names.split() for each in expanded(pattern)):
        table = FAMILIES if name.endswith("*") else HANDLERS
        if table.setdefault(name.removesuffix("*"), handler) is not handler:
            raise ValueError(f"{name} has two meanings")


def instruction(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        declare(" ".join(names), handler)
        return handler

    return register


def each_element(function: Callable[..., Scalar | tuple[Scalar, ...]]) -> Handler:
    """The function takes scalars. If it gives several, the result is a struct of vectors."""

    def handler(op: Operation, state: State, *operands: Leaves) -> Leaves:
        given = [each for each in operands if each]
        rows = [
            function(op, state, *[each[number % len(each)] for each in given])
            for number in range(max(map(len, given)))
        ]
        columns = zip(*[(row,) if isinstance(row, Scalar) else row for row in rows], strict=True)
        return [scalar for column in columns for scalar in column]

    return handler


def on_scalars(*names: str) -> Callable[[_Function], _Function]:
    """For a function of the `Operation`, the `State` and one `Scalar` of each operand."""

    def register(function: _Function) -> _Function:
        declare(" ".join(names), each_element(function))  # type: ignore[arg-type]
        return function

    return register


def spreading_poison(function: Callable[..., object]) -> Handler:
    """The function takes the `Operation` and each operand's bits. It gives bits, or a `Scalar` that
    may be poison, or a list of bits."""

    def on_each(op: Operation, state: State, *operands: Scalar) -> Scalar | tuple[Scalar, ...]:
        result = function(op, *[each.bits for each in operands])
        poison = either(*[each.poison for each in operands])
        if isinstance(result, list):
            return tuple(Scalar(each, poison) for each in result)
        if isinstance(result, Value):
            return Scalar(result, poison)
        assert isinstance(result, Scalar)
        return result.poisoned(poison)

    return each_element(on_each)


def on_bits(*names: str) -> Callable[[_Function], _Function]:
    """For a function such as `spreading_poison` takes."""

    def register(function: _Function) -> _Function:
        declare(" ".join(names), spreading_poison(function))
        return function

    return register


@cache
def meaning_of(name: str) -> tuple[str, Handler] | None:
    """Gives the name too, without the suffixes."""
    name = name.removeprefix("llvm.")
    while name not in HANDLERS:
        stem, _, suffix = name.rpartition(".")
        if not _TYPE_SUFFIX.fullmatch(suffix):
            family = max(filter(name.startswith, FAMILIES), key=len, default=None)
            return None if family is None else (name, FAMILIES[family])
        name = stem
    return name, HANDLERS[name]
