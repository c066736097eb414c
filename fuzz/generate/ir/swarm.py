"""The swarm switches of the IR generator, and the rules and types that they give a case."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir import (
    alu,
    atomics,
    floats,
    integers,
    lanes,
    memory,
    operands,
    pressure,
    shaders,
    types,
    vectors,
)
from fuzz.generate.ir.builder import Builder, Case, Rule, Statement
from fuzz.generate.ir.settings import HSA
from pylower.ir.types import I1, I32, Type, scalar


def _compute(b: Builder) -> None:
    """A value that is stored at once, or only if nothing has read it when its scope ends."""
    is_test = b.choices.chance(0.1 if b.features.isdisjoint(_ABOUT_BOOLEANS) else 0.3)
    value = b.offer(b.compute(I1 if is_test else b.some_type()))
    if b.choices.chance(0.25):
        b.observe(value)


_ABOUT_BOOLEANS: Final = ("booleans", "float-tests", "ballots", "selects")
_RULES: Final = (
    *integers.RULES,
    *floats.RULES,
    *vectors.RULES,
    *alu.RULES,
    *lanes.RULES,
    *operands.RULES,
    *memory.RULES,
    *pressure.RULES,
)
_STATEMENTS: Final = (
    Statement("", 10, _compute),
    *floats.STATEMENTS,
    *memory.STATEMENTS,
    *atomics.STATEMENTS,
    *pressure.STATEMENTS,
    *shaders.STATEMENTS,
)


def _names(rules: Iterable[Rule | Statement]) -> list[str]:
    return list(dict.fromkeys(rule.feature for rule in rules if rule.feature))


_FLOAT_TYPES: Final = [name for name, some in types.TYPES.items() if types.is_float(some[0])]
_ON_FLOATS: Final = [*_names(floats.RULES), "target-floats"]
_ON_LANES: Final = _names(lanes.RULES)
FEATURES: Final = {
    **dict.fromkeys([*_names(integers.RULES), "target-integers"], 0.16),
    **dict.fromkeys(_names(vectors.RULES), 0.06),
    "elements": 0.16,
    **dict.fromkeys(_names([*memory.STATEMENTS, *atomics.STATEMENTS, *pressure.STATEMENTS]), 0.05),
    **{"offsets": 0.15, "assembly": 0.08, "by-value": 0.4},
    **dict.fromkeys(_names(shaders.STATEMENTS), 0.5),
    **dict.fromkeys(_ON_FLOATS, 0.3),
    **dict.fromkeys(_ON_LANES, 0.3),
    **dict.fromkeys(types.TYPES, 0.07),
    **{"i16": 0.16, "i64": 0.22, "i128": 0.02},
    **dict.fromkeys(_FLOAT_TYPES, 0.2),
    **{"float": 0.5, "bfloat": 0.1, "approximate": 0.15, "flush-denormals": 0.2},
    **{"flush-all-widths": 0.4, "no-ieee": 0.15, "odd-vectors": 0.02, "long-vectors": 0.02},
    **{"loops": 0.5, "jumps": 0.4, "returns": 0.2, "switches": 0.2, "graphs": 0.25, "calls": 0.15},
    **{"irreducible": 0.5, "fall-through": 0.3, "shuffled-layout": 0.15},
    **{"volatile": 0.15, "unaligned": 0.08, "constant-memory": 0.3, "flat-pointers": 0.3},
    **{"work-item-ids": 0.5, "init-exec": 0.08, "size": 0.08, "inreg": 0.5},
}
"""Each swarm switch, with the share of cases in which it is on, of those that can have it."""
_THEMES: Final = (
    (0.3, {*_FLOAT_TYPES, *_ON_FLOATS, "approximate", "flush-denormals", "no-ieee"}),
    (0.35, set(_ON_LANES)),
)
"""Switches that make sense together, and the share of cases that can have them."""


def pick_features(choices: Choices, case: Case) -> frozenset[str]:
    """Few switches are on, so that what they allow meets often within one small program."""
    rules: list[Rule | Statement] = [*_RULES, *_STATEMENTS]
    off = set(_names(rules)) - set(_names(rule for rule in rules if rule.needs(case)))
    off |= case.settings.disabled
    if case.kind == "pixel":
        off.add("calls")
    if case.settings.target.triple != HSA or case.settings.portable:
        off.add("flat-pointers")
    if not case.settings.has_boolean_phis:
        off |= {"jumps", "returns", "switches", "graphs", "fall-through"}
    if case.settings.portable:
        off |= {"flush-denormals", "no-ieee", "init-exec", "work-item-ids", "volatile"}
        off |= {"offsets", "by-value"}
    for share, names in _THEMES:
        off |= set() if choices.chance(share) else names
    on = {name for name, share in FEATURES.items() if choices.chance(share)} - off
    if not on.isdisjoint(_ON_FLOATS) and on.isdisjoint(_FLOAT_TYPES):
        on.add("float")
    return frozenset(on)


def _types(choices: Choices, case: Case) -> list[Type]:
    chosen = [choices.pick(some) for name, some in types.TYPES.items() if name in case.features]
    chosen = [type_ for type_ in chosen if types.is_supported(type_, case.settings)]
    return [I32, *chosen, *chosen, *map(scalar, chosen)]


def equip(choices: Choices, case: Case) -> None:
    """Give a case what its switches allow."""
    on = {"", *case.features}
    case.types = _types(choices, case)
    case.rules = [
        rule._replace(weight=rule.weight * choices.pick((1, 0.3, 1, 3)))
        for rule in _RULES
        if rule.feature in on and rule.needs(case)
    ]
    case.statements = [each for each in _STATEMENTS if each.feature in on and each.needs(case)]
    case.uniform_share = choices.pick((0.1, 0.1, 0.3, 0.5, 0.9))
