"""Whole cases: the strategy, and seeded batches of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import Final, NamedTuple

from hypothesis import strategies as st

from fuzz.generate import seeded
from fuzz.generate.choices import Choices
from fuzz.generate.ir.builder import Case
from fuzz.generate.ir.definitions import definition, outermost
from fuzz.generate.ir.flow import Flow
from fuzz.generate.ir.settings import HSA, PAL, IrSettings, known_targets
from fuzz.generate.ir.swarm import FEATURES, equip, pick_features
from fuzz.generate.settings import NEWEST_RELEASE
from fuzz.generate.tree import SEEDS, Grammar, Shape, Tree, trees
from pylower.mir.target import Target

_SHAPES: Final = {
    "": (Shape.IF, Shape.IF, Shape.IF_ELSE, Shape.IF_ELSE),
    "loops": (Shape.LOOP,) * 4,
    "jumps": (Shape.JUMP,) * 3,
    "returns": (Shape.RETURN,),
    "switches": (Shape.SWITCH,) * 2,
    "graphs": (Shape.GRAPH,) * 3,
    "calls": (Shape.CALL,) * 5,
}

_INTRINSIC: Final = re.compile(r"declare [^@]*@(llvm\.[\w.]+)")
_WIDTHS: Final = ((), (), (), (1,), (2, 1), (2, 1), (2, 2, 1), (3, 1, 1))
"""The most regions at each depth. Selection works a block at a time, so many cases have one."""
_LONG_BLOCK: Final = 12
"""The mean number of statements. They share the fixed cost of compiling and judging a case."""


@dataclass(frozen=True)
class IrCase:
    name: str
    definition: str
    """The function of that name, then those that it calls, which are `internal`."""
    declarations: frozenset[str]
    features: frozenset[str] = frozenset()
    parent: str | None = None
    """For a mutant, the file and the function that it was made from."""


def module_text(cases: Sequence[IrCase]) -> str:
    """A user's declaration of an intrinsic may be spelt otherwise than the generator's."""
    parts = sorted(set().union(*(case.declarations for case in cases)))
    once = {found[1] if (found := _INTRINSIC.match(part)) else part: part for part in parts}
    return "\n".join([*once.values(), *(case.definition for case in cases), ""])


class _Plan(NamedTuple):
    """All that hypothesis draws for a case."""

    kind: str
    features: frozenset[str]
    tree: Tree


@lru_cache(maxsize=16)
def _plans(settings: IrSettings) -> st.SearchStrategy[_Plan]:
    # GlobalISel's old choice of banks gets much divergent flow wrong, which would hide the rest.
    flat = 12 * (settings.global_isel and not settings.new_register_banks)

    @st.composite
    def plans(draw: st.DrawFn) -> _Plan:
        kind = draw(st.sampled_from(settings.kinds))
        features = pick_features(Choices(draw(SEEDS)), Case("", settings, kind))
        shapes = [shape for name in _SHAPES if name in {"", *features} for shape in _SHAPES[name]]
        widths = draw(st.sampled_from(_WIDTHS + ((),) * flat))
        grammar = Grammar(tuple(shapes), widths, fewest=min(1, len(widths)))
        return _Plan(kind, features, draw(trees(grammar)))

    return plans()


def _write(plan: _Plan, settings: IrSettings, name: str) -> IrCase:
    choices, case = Choices(plan.tree.seed), Case(name, settings, plan.kind, plan.features)
    equip(choices, case)
    b = outermost(case, choices)
    size = _LONG_BLOCK if plan.tree.blocks == 1 and choices.chance(0.7) else 2.4
    Flow(b, statements=0.3 + size / plan.tree.blocks).function(plan.tree.body)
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
    has_true16 = target.generation >= 110 and release >= 22 and "true16" not in target.features
    if global_isel and has_true16:  # It lacks much of that.
        target = replace(target, features=f"{target.features},-real-true16".lstrip(","))
    return IrSettings(
        replace(target, triple=triple),
        release,
        opt_level=rng.choice((0, 0, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3)),
        global_isel=global_isel,
        kinds=tuple(kinds),
        disabled=frozenset(name for name in FEATURES if rng.random() < 0.1),
        new_register_banks=release == NEWEST_RELEASE and rng.random() < 0.6,
        scans_by_dpp=release >= 18 and rng.random() < 0.3,
    )


def cases(settings: IrSettings, seed: int, batch_index: int, count: int) -> list[IrCase]:
    """The first `count` cases of a batch; a larger count only adds cases at the end."""
    rng, plans = Random(f"IR cases {seed} {batch_index}"), _plans(settings)
    return [
        _write(seeded.draw(plans, rng)[0], settings, f"case_{batch_index}_{number}")
        for number in range(count)
    ]
