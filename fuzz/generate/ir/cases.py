"""Whole cases: the swarm of features that each uses, the strategy, and seeded batches of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import Final, NamedTuple

from hypothesis import strategies as st

from fuzz.generate import seeded
from fuzz.generate.choices import Choices
from fuzz.generate.ir import alu, floats, integers, lanes, memory, shaders, types, vectors
from fuzz.generate.ir.builder import Builder, Case, Rule, Statement
from fuzz.generate.ir.flow import Flow
from fuzz.generate.ir.functions import definition, outermost
from fuzz.generate.ir.settings import HSA, PAL, IrSettings, known_targets
from fuzz.generate.settings import NEWEST_RELEASE
from fuzz.generate.tree import SEEDS, Grammar, Shape, Tree, trees
from pylower.ir.types import I1, I32, Type, scalar
from pylower.mir.target import Target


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
    *memory.RULES,
)
_STATEMENTS: Final = (
    Statement("", 10, _compute),
    *floats.STATEMENTS,
    *memory.STATEMENTS,
    *shaders.STATEMENTS,
)
_SHAPES: Final = {
    "": (Shape.IF, Shape.IF, Shape.IF_ELSE, Shape.IF_ELSE),
    "loops": (Shape.LOOP,) * 4,
    "jumps": (Shape.JUMP,) * 3,
    "returns": (Shape.RETURN,),
    "switches": (Shape.SWITCH,) * 2,
    "graphs": (Shape.GRAPH,) * 3,
    "calls": (Shape.CALL,) * 5,
}


def _names(rules: Iterable[Rule | Statement]) -> list[str]:
    return list(dict.fromkeys(rule.feature for rule in rules if rule.feature))


_FLOAT_TYPES: Final = [name for name, some in types.TYPES.items() if types.is_float(some[0])]
_ON_FLOATS: Final = [*_names(floats.RULES), "target-floats"]
_ON_LANES: Final = _names(lanes.RULES)
FEATURES: Final = {
    **dict.fromkeys([*_names(integers.RULES), "target-integers"], 0.16),
    **dict.fromkeys(_names(vectors.RULES), 0.06),
    "elements": 0.16,
    **dict.fromkeys(_names(memory.STATEMENTS), 0.05),
    **dict.fromkeys(_names(shaders.STATEMENTS), 0.5),
    **dict.fromkeys(_ON_FLOATS, 0.3),
    **dict.fromkeys(_ON_LANES, 0.3),
    **dict.fromkeys(types.TYPES, 0.07),
    **{"i16": 0.16, "i64": 0.22, "i128": 0.02},
    **dict.fromkeys(_FLOAT_TYPES, 0.2),
    **{"float": 0.5, "bfloat": 0.1, "approximate": 0.1, "flush-denormals": 0.15},
    **{"loops": 0.5, "jumps": 0.4, "returns": 0.2, "switches": 0.2, "graphs": 0.25, "calls": 0.15},
    **{"irreducible": 0.5, "fall-through": 0.3, "shuffled-layout": 0.15},
    **{"volatile": 0.15, "unaligned": 0.08, "constant-memory": 0.3, "flat-pointers": 0.3},
    **{"work-item-ids": 0.5, "init-exec": 0.08, "size": 0.08},
}
"""Each swarm switch, with the share of cases in which it is on, of those that can have it."""
_THEMES: Final = (
    (0.3, {*_FLOAT_TYPES, *_ON_FLOATS, "approximate", "flush-denormals"}),
    (0.35, set(_ON_LANES)),
)
"""Switches that make sense together, and the share of cases that can have them."""
_WIDTHS: Final = ((), (), (), (1,), (2, 1), (2, 1), (2, 2, 1), (3, 1, 1))
"""The most regions at each depth. Selection works a block at a time, so many cases have one."""


@dataclass(frozen=True)
class IrCase:
    name: str
    definition: str
    """The function of that name, then those that it calls, which are `internal`."""
    declarations: frozenset[str]
    features: frozenset[str]


def module_text(cases: Sequence[IrCase]) -> str:
    declarations = sorted(set().union(*(case.declarations for case in cases)))
    return "\n".join([*(case.definition for case in cases), *declarations, ""])


class _Plan(NamedTuple):
    """All that hypothesis draws for a case."""

    kind: str
    features: frozenset[str]
    tree: Tree


@lru_cache(maxsize=16)
def _plans(settings: IrSettings) -> st.SearchStrategy[_Plan]:
    @st.composite
    def plans(draw: st.DrawFn) -> _Plan:
        kind = draw(st.sampled_from(settings.kinds))
        features = _swarm(Choices(draw(SEEDS)), Case("", settings, kind))
        shapes = [shape for name in _SHAPES if name in {"", *features} for shape in _SHAPES[name]]
        widths = draw(st.sampled_from(_WIDTHS))
        grammar = Grammar(tuple(shapes), widths, fewest=min(1, len(widths)))
        return _Plan(kind, features, draw(trees(grammar)))

    return plans()


def _swarm(choices: Choices, case: Case) -> frozenset[str]:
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
        off |= {"flush-denormals", "init-exec", "work-item-ids", "volatile"}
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


def _write(plan: _Plan, settings: IrSettings, name: str) -> IrCase:
    choices, case = Choices(plan.tree.seed), Case(name, settings, plan.kind, plan.features)
    on = {"", *plan.features}
    case.types = _types(choices, case)
    case.rules = [
        rule._replace(weight=rule.weight * choices.pick((1, 0.3, 1, 3)))
        for rule in _RULES
        if rule.feature in on and rule.needs(case)
    ]
    case.statements = [each for each in _STATEMENTS if each.feature in on and each.needs(case)]
    case.uniform_share = choices.pick((0.1, 0.1, 0.3, 0.5, 0.9))
    b = outermost(case, choices)
    Flow(b, statements=0.3 + 2.4 / plan.tree.blocks).function(plan.tree.body)
    text = "\n".join(map(definition, [b, *case.callees]))
    return IrCase(name, text, frozenset(case.declarations), plan.features)


def functions(settings: IrSettings | None = None) -> st.SearchStrategy[IrCase]:
    """A strategy of cases, each named `f`. `module_text` makes a module of one."""
    chosen = settings or IrSettings(known_targets(NEWEST_RELEASE)[0])
    return _plans(chosen).map(lambda plan: _write(plan, chosen, "f"))


def batch_settings(seed: int, batch_index: int, target: Target, release: int) -> IrSettings:
    """The triple, level, selector and switches of one batch."""
    rng = Random(f"IR settings {seed} {batch_index}")
    triple, kinds = HSA, ["kernel", "kernel", "function"]
    if rng.random() < 0.5:
        triple, kinds = (
            PAL,
            [*["compute"] * 3, "function", *["pixel"] * 2 * target.gpu.has_graphics],
        )
    global_isel = rng.random() < 0.25 and not target.feature("real-true16")
    if global_isel and target.generation >= 110 and release >= 22:  # It lacks much of true16.
        target = replace(target, features=f"{target.features},-real-true16".lstrip(","))
    return IrSettings(
        replace(target, triple=triple),
        release,
        opt_level=rng.choice((0, 0, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3)),
        global_isel=global_isel,
        kinds=tuple(kinds),
        disabled=frozenset(name for name in FEATURES if rng.random() < 0.1),
    )


def cases(settings: IrSettings, seed: int, batch_index: int, count: int) -> list[IrCase]:
    """The first `count` cases of a batch; a larger count only adds cases at the end."""
    rng, plans = Random(f"IR cases {seed} {batch_index}"), _plans(settings)
    return [
        _write(seeded.draw(plans, rng)[0], settings, f"case_{batch_index}_{number}")
        for number in range(count)
    ]
