"""Input for si-i1-copies: SSA in which `vreg_1` booleans cross branches and leave loops."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Final

from fuzz.generate import flow, masks, values
from fuzz.generate.builder import Builder, Construct, Form, Reach, Recipe, Statement, grammar
from fuzz.generate.draft import LAYOUT_FEATURES
from fuzz.generate.scope import Kind, Variable
from fuzz.generate.settings import Generator, Settings
from fuzz.generate.tree import Shape, Tree
from pylower.mir.model import UNDEF, Function, Reg

_FEATURES: Final = {
    **LAYOUT_FEATURES,
    **values.FEATURES,
    **masks.FEATURES,
    **flow.FEATURES,
    "variables": 0.35,
    "loops": 0.8,
    "scc-across-blocks": 0.2,
    "kill-flags": 0.025,
    "undefined": 0.3,
    "shuffled-phis": 0.5,
    "open-loops": 0.35,
    "deep-loops": 0.15,
    "constant-booleans": 0.7,
    "vector-booleans": 0.4,
    "booleans-to-vectors": 0.15,
    "boolean-copies": 0.4,
    "unused-booleans": 0.25,
    "odd-booleans": 0.025,
    "flow-phis": 0.5,
    "redundant-phis": 0.15,
    "undef-phi-inputs": 0.015,
    "loop-nests": 0.3,
    "retired-variables": 0.4,
    "undef-booleans": 0.015,
    "mask-tests": 0.15,
    "exec-tests": 0.1,
    "dead-ends": 0.05,
    "joins-as-headers": 0.08,
}
_UNDEFINED: Final = ("undefined", "undef-phi-inputs", "undef-booleans")


def _number(b: Builder) -> Reg:
    """A VGPR that is zero in some lanes, and in the others neither one nor all ones."""
    return b.define(Kind.VECTOR, "V_AND_B32_e32", 2, b.pick(Kind.VECTOR))


def _mask_in_tuple(b: Builder) -> Reg:
    if b.target.wave_size == 32:
        return b.input("$sgpr4_sgpr5", "sgpr_64").replace(sub=b.choices.pick(("sub0", "sub1")))
    wide = b.input("$sgpr16_sgpr17_sgpr18_sgpr19", "sgpr_128")
    return wide.replace(sub=b.choices.pick(("sub0_sub1", "sub2_sub3")))


def _source(b: Builder, loose: bool) -> Reg:
    """What a boolean that may reach a PHI is copied from."""
    if loose and b.choices.chance(0.4):
        if b.sometimes("undef-booleans", 0.5):
            mask = b.fresh(Kind.MASK).with_flags(UNDEF)
            return b.define(Kind.MASK, "COPY", mask) if b.choices.chance(0.5) else mask
        return b.define(Kind.MASK, "IMPLICIT_DEF")
    if b.sometimes("constant-booleans", 0.35):
        mask = masks.constant_mask(b)
        return b.define(Kind.MASK, "COPY", mask) if b.sometimes("boolean-copies", 0.3) else mask
    if "boolean-copies" in b.features and b.sometimes("vector-booleans", 0.1):
        return b.define(Kind.BOOLEAN, "COPY", _number(b))
    if b.sometimes("odd-booleans", 0.1):
        return _mask_in_tuple(b)
    if b.has(Kind.BOOLEAN) and b.sometimes("boolean-copies", 0.3):
        return b.pick(Kind.BOOLEAN)
    return masks.any_mask(b, reuse=0.3)


def _boolean(b: Builder, loose: bool) -> Reg:
    """A `vreg_1` that may be an operand of a PHI: a new one, or another variable's."""
    if loose and b.choices.chance(0.4):
        return b.define(Kind.BOOLEAN, "IMPLICIT_DEF")
    if b.choices.chance(0.2):
        others = [
            reg
            for variable, reg in b.scope.variables.items()
            if variable.kind is Kind.BOOLEAN and (loose or not variable.loose)
        ]
        if others:
            return b.choices.pick(others)
    return b.define(Kind.BOOLEAN, "COPY", _source(b, loose))


def declare_boolean(b: Builder) -> None:
    loose = not b.features.isdisjoint(_UNDEFINED) and b.choices.chance(0.4)
    reg = _boolean(b, loose)
    b.declare(Variable(Kind.BOOLEAN, b.context.depth, loose=loose), reg)


def assign_boolean(b: Builder) -> None:
    if variables := b.writable(Kind.BOOLEAN):
        variable = b.choices.pick(variables)
        b.scope.variables[variable] = _boolean(b, variable.loose)


def update_boolean(b: Builder) -> None:
    """Assign something that depends on the variable's old value."""
    if variables := [v for v in b.writable(Kind.BOOLEAN) if not v.loose]:
        variable = b.choices.pick(variables)
        old = b.define(Kind.MASK, "COPY", b.scope.variables[variable])
        stem = b.choices.pick(("S_XOR", "S_OR", "S_AND"))
        new = b.mask_op(Kind.MASK, stem, old, masks.any_mask(b) if b.choices.chance(0.7) else -1)
        b.define(b.assigned(variable), "COPY", new)


def _odd_source(b: Builder) -> Reg:
    """A physical mask, or half of a pair."""
    if b.choices.chance(0.7):
        masks.compare_into_vcc(b)
        return b.vcc
    first = b.define(Kind.VECTOR, "V_AND_B32_e32", 1, b.pick(Kind.VECTOR))
    pair = values.vector_tuple(b, b.choices.shuffled((first, b.pick(Kind.VECTOR))))
    return Reg(pair.name, 0, b.choices.pick(("sub0", "sub1")))


def offer_boolean(b: Builder) -> None:
    """A boolean that goes through no PHI. Only such a one may come from a number."""
    if b.sometimes("odd-booleans", 0.4):
        source = _odd_source(b)
    elif b.sometimes("vector-booleans", 0.5):
        is_scalar = b.target.wave_size == 64 and b.choices.chance(0.3)  # Else it would be a mask.
        source = (
            b.scalar_op(Kind.SCALAR, "S_AND_B32", b.pick(Kind.SCALAR), 2)
            if is_scalar
            else _number(b)
        )
    else:
        source = _source(b, loose=False)
    reg = b.define(Kind.BOOLEAN, "COPY", source)
    if not b.sometimes("unused-booleans", 0.4):
        b.offer(Kind.BOOLEAN, reg)
        if b.sometimes("boolean-copies", 0.3):
            b.offer(Kind.BOOLEAN, b.define(Kind.BOOLEAN, "COPY", reg))
        if b.context.loops and b.sometimes("open-loops", 0.5):
            b.unread.discard(reg)


def read_undefined(b: Builder) -> None:
    """Read a boolean as `undef`, whether or not anything defines it."""
    known = b.has(Kind.BOOLEAN) and b.choices.chance(0.5)
    reg = b.choices.recent(b.scope.values[Kind.BOOLEAN]) if known else b.fresh(Kind.BOOLEAN)
    b.offer(Kind.LOOSE, b.as_vector(Kind.BOOLEAN, reg.with_flags(UNDEF)))


def boolean_from_both_arms(b: Builder, bodies: flow.Bodies) -> None:
    """As the structurizer leaves it: undefined until one of two arms gives each lane a value."""
    if not flow.has_room(b):
        return
    undefined = b.define(Kind.BOOLEAN, "IMPLICIT_DEF")
    variable = b.declare(Variable(Kind.BOOLEAN, b.context.depth, private=True), undefined)

    def assign(b: Builder) -> None:
        b.scope.variables[variable] = _boolean(b, loose=False)

    flow.divergent_if(b, bodies, assign)
    variable.private = False


_RECIPE: Final = Recipe(
    Form.SSA,
    (
        *values.STATEMENTS,
        Statement(1.5, declare_boolean, Reach.QUIET),
        Statement(18, assign_boolean, Reach.QUIET),
        Statement(2.5, update_boolean, Reach.STRAIGHT),
        Statement(2.5, offer_boolean, Reach.STRAIGHT),
        Statement(3, offer_boolean, Reach.STRAIGHT, "open-loops"),
        Statement(1.5, read_undefined, Reach.QUIET, "undef-booleans"),
        Statement(2.5, values.read_variable, Reach.QUIET),
        *masks.STATEMENTS,
        *flow.STATEMENTS,
    ),
    (
        *flow.CONSTRUCTS,
        Construct(Shape.LOOP, 2, flow.divergent_loop, "loops"),
        Construct(Shape.LOOP, 6, flow.loop_nest, "loop-nests"),
        Construct(Shape.IF_ELSE, 2, boolean_from_both_arms, "flow-phis"),
        Construct(Shape.LOOP, 12, flow.loop_from_join, "joins-as-headers"),
    ),
    length=11,
    widths=(2, 1, 1),
)


def _build(tree: Tree, settings: Settings, name: str) -> Function:
    if "odd-booleans" in settings.features:  # A copy's source matters most where it is merged.
        settings = replace(settings, features=settings.features | {"open-loops"})
    b = Builder(tree, settings, _RECIPE)
    for _ in range(0 if b.choices.chance(0.02) else b.choices.between(1, 3)):
        declare_boolean(b)
    flow.program(b, tree.body)
    return b.finish(name)


GENERATOR: Final = Generator(partial(grammar, _RECIPE), _build, _FEATURES)
