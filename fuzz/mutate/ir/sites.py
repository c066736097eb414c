"""Where a function of IR may be edited, and which values can be read there."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Final, NamedTuple

from pylower.ir.model import BINARY_OPERATIONS, CASTS, Block, Function, Instruction
from pylower.ir.types import FloatType, IntType, Type, VectorType, scalar
from pylower.ir.values import Local, Value

_DIVISIONS: Final = frozenset("udiv sdiv urem srem".split())
_COMPUTING: Final = (BINARY_OPERATIONS | CASTS | {"icmp", "fcmp", "select", "fneg"}) - _DIVISIONS
_FREE_OPERANDS: Final = {
    "store": 1,
    "ret": 1,
    "br": 1,
    "switch": 1,
    "extractelement": 1,
    "insertelement": 2,
    "shufflevector": 2,
    "shl": 1,
    "lshr": 1,
    "ashr": 1,
}
"""How many of the first operands may take any value."""


class Use(NamedTuple):
    block: Block
    user: Instruction
    place: int

    @property
    def value(self) -> Value:
        return self.user.operands[self.place]


def is_number(type_: Type) -> bool:
    """Or a short vector of them."""
    is_short = not isinstance(type_, VectorType) or type_.count <= 8
    element = scalar(type_)
    return is_short and isinstance(element, IntType | FloatType) and element.bits <= 64


class Sites:
    """Addresses, divisors, shift amounts, what calls get and what ends a loop stay as they are,
    with all that they are computed from. So a mutant mostly ends, and stays within its memory."""

    def __init__(self, function: Function) -> None:
        self.function = function

    @cached_property
    def uses(self) -> list[Use]:
        """The operands that may take another value."""
        free: list[Use] = []
        fixed: list[Use] = []
        for block in self.function.blocks:
            for user in block.instructions:
                for place in range(len(user.operands)):
                    use = Use(block, user, place)
                    (free if self._is_free(use) else fixed).append(use)
        kept = self._slice([use.value for use in fixed])
        reachable = self._dominators
        return [use for use in free if use.user.result not in kept and use.block.name in reachable]

    def _is_free(self, use: Use) -> bool:
        user, opcode = use.user, use.user.opcode
        if not is_number(use.value.type):
            return False
        if opcode in ("br", "switch") and use.block.name in self._reached_from(use.block):
            return False
        if opcode == "call":
            is_generic = user.callee_name.startswith("llvm.") and ".amdgcn." not in user.callee_name
            return is_generic and isinstance(use.value, Local) and use.value.type == user.type
        if opcode in _FREE_OPERANDS:
            return use.place < _FREE_OPERANDS[opcode]
        return opcode in _COMPUTING or opcode == "phi"

    def _slice(self, pending: list[Value]) -> set[str]:
        definitions = {each.result: each for each in self.function.instructions() if each.result}
        names: set[str] = set()
        while pending:
            if isinstance(value := pending.pop(), Local) and value.name not in names:
                names.add(value.name)
                pending += definitions[value.name].operands if value.name in definitions else ()
        return names

    @cached_property
    def _blocks(self) -> dict[str, Block]:
        return {block.name: block for block in self.function.blocks}

    def _reached_from(self, block: Block, without: str = "") -> set[str]:
        pending, reached = list(block.successors), set()
        while pending:
            if (name := pending.pop()) not in reached and name != without:
                reached.add(name)
                pending += self._blocks[name].successors
        return reached

    @cached_property
    def _dominators(self) -> dict[str, list[Block]]:
        """Of each reachable block, but for itself: those that no path to it avoids."""
        entry, *others = self.function.blocks
        found = {name: [entry] for name in self._reached_from(entry)}
        for block in others:
            avoiding = self._reached_from(entry, without=block.name)
            for name in found.keys() - avoiding - {block.name}:
                found[name].append(block)
        return found | {entry.name: []}

    def position(self, use: Use) -> tuple[Block, int]:
        """Where the value is needed: for a PHI, at the end of a predecessor."""
        if use.user.opcode == "phi":
            block = self._blocks[use.user.labels[use.place]]
            return block, len(block.instructions) - 1
        return use.block, use.block.instructions.index(use.user)

    def values_at(self, use: Use) -> Iterator[Local]:
        """The numbers whose definitions dominate a use."""
        block, index = self.position(use)
        earlier = [each for b in self._dominators.get(block.name, ()) for each in b.instructions]
        parameters = (Local(each.type, each.name) for each in self.function.parameters)
        results = (each.value for each in [*earlier, *block.instructions[:index]] if each.result)
        return (value for value in (*parameters, *results) if is_number(value.type))
