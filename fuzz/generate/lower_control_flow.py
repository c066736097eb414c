"""Input for si-lower-control-flow: structured pseudos on virtual registers, without PHIs."""

from __future__ import annotations

from functools import partial
from typing import Final

from fuzz.generate import flow, kills, masks, regions, values
from fuzz.generate.builder import Builder, Form, Reach, Recipe, Statement, grammar
from fuzz.generate.draft import LAYOUT_FEATURES
from fuzz.generate.settings import Generator, Settings
from fuzz.generate.tree import Tree
from pylower.mir.model import Function

_FEATURES: Final = {
    **LAYOUT_FEATURES,
    **values.FEATURES,
    **masks.FEATURES,
    **flow.FEATURES,
    "physical-registers": 0.4,
    "other-terminators": 0.35,
    "early-terminators": 0.02,
    "bundles": 0.05,
    "dense-algebra": 0.1,
    "kill-flags": 0.15,
    "copied-masks": 0.45,
    "reused-masks": 0.2,
    "waterfalls": 0.3,
    "ballots": 0.25,
    "kills": 0.25,
    "float-kills": 0.15,
    "demotes": 0.2,
    "constant-kills": 0.4,
    "init-exec": 0.15,
    "late-init-exec": 0.5,
    "physical-operands": 0.3,
    "entry-loop": 0.05,
    "terminator-kills": 0.04,
    "other-stages": 0.15,
    "mask-tests": 0.15,
    "dead-ends": 0.08,
    "late-restores": 0.15,
    "exec-changes": 0.08,
}

_RECIPE: Final = Recipe(
    Form.PSEUDOS,
    (
        *values.STATEMENTS,
        *masks.STATEMENTS,
        Statement(1, masks.ballot, Reach.STRAIGHT, "ballots"),
        *kills.STATEMENTS,
        *flow.STATEMENTS,
        Statement(1.2, regions.waterfall, Reach.BRANCHING, "waterfalls"),
        Statement(2, regions.algebra_across_exec, Reach.BRANCHING, "exec-changes"),
    ),
    flow.CONSTRUCTS,
    length=11,
    widths=(3, 1, 1),
    ballots=True,
    after_if=kills.kill_among_terminators,
)


def _build(tree: Tree, settings: Settings, name: str) -> Function:
    b = Builder(tree, settings, _RECIPE)
    flow.program(b, tree.body)
    if b.spelling.init_exec_pass == "si-lower-control-flow" and b.sometimes("init-exec", 0.5):
        kills.init_exec(b)
    stage = "amdgpu_gs" if "other-stages" in b.features else "amdgpu_ps"
    return b.finish(name, stage if kills.SWITCHES & b.features else "")


GENERATOR: Final = Generator(partial(grammar, _RECIPE), _build, _FEATURES)
