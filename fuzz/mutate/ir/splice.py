"""Has the IR generator write an expression on the values of a user's function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fuzz.generate.choices import Choices
from fuzz.generate.ir import types
from fuzz.generate.ir.builder import Builder, Case
from fuzz.generate.ir.settings import IrSettings
from fuzz.generate.ir.swarm import equip, pick_features
from fuzz.generate.ir.writer import Open, Value
from pylower.ir.names import spell
from pylower.ir.types import Type
from pylower.ir.values import Local


def expression(
    type_: Type,
    inputs: Sequence[Local],
    prefix: str,
    choices: Choices,
    settings: IrSettings,
    declarations: set[str],
) -> str:
    """A function of one block that computes a value from these, the last being the likeliest.

    Its other names start with `prefix`, so that its code can be put into another function.
    """
    case = Case("", replace(settings, portable=True), "function", declarations=declarations)
    case.features = pick_features(choices, case) - {"private-arrays"}
    equip(choices, case)
    b = _Splicer(case, prefix, choices, [Value(f"%{spell(v.name)}", v.type, False) for v in inputs])
    b.terminate(f"ret {b.compute(type_)}")
    return f"define {type_} @f({', '.join(map(str, b.given))}) {{\n{b.block}\n}}"


class _Splicer(Builder):
    """Its inputs are values of another function."""

    def __init__(self, case: Case, prefix: str, choices: Choices, given: list[Value]) -> None:
        self.prefix, self.given = prefix, given
        super().__init__(case, prefix, "function", "", choices)
        for value in given:
            value.open = Open.NAN if types.is_float(value.type) else Open.NOTHING
        self.scope = given.copy()

    def name(self, stem: str) -> str:
        return super().name(stem[0] + self.prefix)

    def input(self, type_: Type) -> Value:
        return self.convert(self.choices.recent(self.given), type_)
