"""What a program under construction may read at one point, and how that merges at a join."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Final

from pylower.mir.model import Block, Reg


class Kind(IntEnum):
    """What a register holds, which decides where it may be used."""

    VECTOR = 0
    """A word that is defined in every active lane."""
    LOOSE = 1
    """A word a lane that may be undefined. It is observed, but never decides a branch."""
    SCALAR = 2
    MASK = 3
    """A lane mask whose inactive bits may hold anything."""
    BOOLEAN = 4
    """A `vreg_1`."""


KINDS: Final = tuple(Kind)


@dataclass(eq=False, slots=True)
class Variable:
    """A value that is assigned more than once: by redefinition, or in SSA through PHIs."""

    kind: Kind
    depth: int
    """How many divergent regions enclose its declaration."""
    private: bool = False
    """A loop's counter or break mask, which no other statement touches."""
    loose: bool = False
    """A boolean that may be undefined."""


@dataclass(eq=False, slots=True)
class Flag:
    """One value held in SCC or VCC."""

    block: Block
    read: bool = False


@dataclass(slots=True)
class Scope:
    """The definitions that dominate a point."""

    values: list[list[Reg]] = field(default_factory=lambda: [[] for _ in KINDS])
    """By `Kind`, oldest first."""
    variables: dict[Variable, Reg] = field(default_factory=dict)
    scc: Flag | None = None
    vcc: Flag | None = None

    def copy(self) -> Scope:
        return Scope([*map(list.copy, self.values)], self.variables.copy(), self.scc, self.vcc)

    def forget_since(self, earlier: Scope, kinds: Sequence[Kind]) -> None:
        """Drop the values of these kinds, and the variables, that `earlier` did not have."""
        for kind in kinds:
            del self.values[kind][len(earlier.values[kind]) :]
        self.variables = {v: reg for v, reg in self.variables.items() if v in earlier.variables}


def common_scope(scopes: Sequence[Scope]) -> Scope:
    """What every one of the scopes offers. A variable keeps its register from the first."""
    common = scopes[0].copy()
    for scope in scopes[1:]:
        for pool, other in zip(common.values, scope.values, strict=True):
            del pool[len(other) :]
            while pool and pool[-1] is not other[len(pool) - 1]:
                pool.pop()
        for variable in common.variables.keys() - scope.variables.keys():
            del common.variables[variable]
        if common.scc is not scope.scc:
            common.scc = None
        if common.vcc is not scope.vcc:
            common.vcc = None
    return common


@dataclass(eq=False, slots=True)
class Join:
    """A block that is not written yet, and the edges that reach it so far."""

    block: Block
    edges: list[tuple[Block, Scope]] = field(default_factory=list)

    def disagrees_on(self, variable: Variable) -> bool:
        return len({scope.variables[variable] for _, scope in self.edges}) > 1
