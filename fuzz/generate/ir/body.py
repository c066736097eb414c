"""Writes a function body in SSA form from assignments to a few variables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final

from fuzz.generate.choices import Choices

Variables = dict[str, str]
"""The current value of each variable. The first letter of its name gives its kind."""

DIVERGENT: Final = ("v0", "v1", "v2")
UNIFORM: Final = ("u0", "u1")
"""Computed from uniform values only; a divergent join can still make them differ."""
BOOLEANS: Final = ("b0", "b1", "b2")
SHADED: Final = ("s0", "s1")
"""May be undefined in some lanes, as a sample is; so nothing branches on them."""


def type_of(variable: str) -> str:
    return "i1" if variable in BOOLEANS else "i32"


@dataclass
class Join:
    """A block that is yet to be written, and the edges into it."""

    label: str
    edges: list[tuple[str, Variables]] = field(default_factory=list)


class Body:
    def __init__(self, choices: Choices, variables: Variables) -> None:
        self.choices = choices
        self.variables = variables
        self.lines = ["entry:"]
        self.declarations: set[str] = set()
        self.block: str | None = "entry"
        """None after a terminator."""
        self._count = 0

    def name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def value(self, instruction: str) -> str:
        name = self.name("%t")
        self.do(f"{name} = {instruction}")
        return name

    def call(self, returns: str, function: str, *arguments: str) -> str:
        """Each argument is a type and a value. Gives the result, if there is one."""
        types = ", ".join(argument.rpartition(" ")[0] for argument in arguments)
        self.declarations.add(f"declare {returns} @{function}({types})")
        text = f"call {returns} @{function}({', '.join(arguments)})"
        if returns != "void":
            return self.value(text)
        self.do(text)
        return ""

    def read(self, kinds: tuple[str, ...]) -> str:
        return self.variables[self.choices.pick(kinds)]

    def assign(self, kinds: tuple[str, ...], value: str) -> None:
        self.variables[self.choices.pick(kinds)] = value

    def join(self, stem: str) -> Join:
        return Join(self.name(stem))

    def terminate(self, instruction: str, targets: Iterable[Join] = ()) -> None:
        """End the block with an instruction that has an edge to each target."""
        assert self.block is not None
        self.do(instruction)
        for target in targets:
            target.edges.append((self.block, self.variables.copy()))
        self.block = None

    def jump(self, target: Join) -> None:
        """Nothing happens where the block has ended already."""
        if self.block is not None:
            self.terminate(f"br label %{target.label}", [target])

    def branch(self, condition: str, yes: Join, no: Join) -> None:
        self.terminate(f"br i1 {condition}, label %{yes.label}, label %{no.label}", [yes, no])

    def enter(self, join: Join) -> bool:
        """Start the block, unless nothing leads to it."""
        if not join.edges:
            return False
        self.block = join.label
        self.lines.append(f"{join.label}:")
        self.variables = {}
        for variable, first in join.edges[0][1].items():
            if any(variable not in values for _, values in join.edges):
                continue
            same = all(values[variable] == first for _, values in join.edges)
            self.variables[variable] = first if same else self.value(phi(variable, join))
        return True


def phi(variable: str, join: Join) -> str:
    inputs = ", ".join(f"[ {values[variable]}, %{block} ]" for block, values in join.edges)
    return f"phi {type_of(variable)} {inputs}"
