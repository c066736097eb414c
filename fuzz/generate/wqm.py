"""Input for si-wqm: pixel and compute shaders that mix exact, quad and whole wave code.

Alone, the pass takes control flow as EXEC arithmetic; after si-lower-control-flow, as pseudos.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Final

from fuzz.generate import flow, kills, masks, regions, strict, values, written_regions
from fuzz.generate.builder import (
    Builder,
    Construct,
    Form,
    Reach,
    Recipe,
    Statement,
    grammar,
    plain_store,
)
from fuzz.generate.draft import LAYOUT_FEATURES, written
from fuzz.generate.scope import Kind
from fuzz.generate.settings import Generator, Settings
from fuzz.generate.spelling import Sample, spelling_for
from fuzz.generate.tree import Shape, Tree
from pylower.mir.model import DEF, IMPLICIT, UNDEF, Function, Reg

_FEATURES: Final = {
    **LAYOUT_FEATURES,
    **values.FEATURES,
    **masks.FEATURES,
    **flow.FEATURES,
    "kill-flags": 0.15,
    "live-scc": 0.65,
    "mask-algebra": 0.35,
    "tail-regions": 0.25,
    "loops": 0.55,
    "physical-registers": 0.2,
    "other-terminators": 0.2,
    "copied-masks": 0.25,
    "quad-conditions": 0.5,
    "compute": 0.2,
    "samples": 0.75,
    "wqm": 0.5,
    "soft-wqm": 0.35,
    "strict-wwm": 0.45,
    "strict-wqm": 0.4,
    "lone-set-inactive": 0.2,
    "atomics": 0.4,
    "live-queries": 0.35,
    "kills": 0.4,
    "float-kills": 0.3,
    "demotes": 0.4,
    "constant-kills": 0.35,
    "init-exec": 0.2,
    "late-init-exec": 0.2,
    "init-whole-wave": 0.3,
    "wqm-outputs": 0.15,
    "exact-effects": 0.88,
    "interleaved-effects": 0.2,
    "sample-variants": 0.25,
    "waterfalls": 0.12,
    "bundles": 0.05,
    "early-terminators": 0.02,
    "odd-kills": 0.06,
    "odd-markers": 0.08,
    "short-markers": 0.03,
    "quad-loads": 0.4,
    "physical-operands": 0.02,
    "gathered-modes": 0.25,
    "all-wqm": 0.07,
    "kills-in-regions": 0.22,
    "late-arguments": 0.25,
    "epilog-returns": 0.15,
    "modeless-tails": 0.15,
    "kills-after-breaks": 0.05,
    "register-sequences": 0.15,
    "late-restores": 0.1,
}
_LOWERED_FEATURES: Final = {
    "branchless-ifs": 0.1,
    "exec-copies": 0.12,
    "other-lowerings": 0.25,
    "written-exec": 0.15,
    "bare-operands": 0.03,
}
_IMAGE: Final = "$" + "_".join(f"sgpr{number}" for number in range(8, 16))
_BUFFER: Final = "$sgpr16_sgpr17_sgpr18_sgpr19"
_PIXEL_ONLY: Final = kills.SWITCHES | {
    "samples",
    "live-queries",
    "wqm-outputs",
    "quad-loads",
    "epilog-returns",
}
_OTHER_MODES: Final = frozenset(
    "exact-effects atomics epilog-returns strict-wwm strict-wqm quad-loads odd-markers "
    "short-markers".split()
)
"""What keeps a shader from being in WQM throughout, for which the pass has a way of its own."""
_ASKING: Final = _OTHER_MODES | frozenset(
    "samples wqm soft-wqm lone-set-inactive gathered-modes uniform-vectors modeless-tails "
    "empty-arms written-exec".split()
)
"""What asks for any mode."""


def _image(b: Builder) -> Reg:
    return b.argument(_IMAGE, "sgpr_256")


def _buffer(b: Builder) -> Reg:
    return b.argument(_BUFFER, "sgpr_128")


def _index(b: Builder) -> Reg:
    return b.scope.values[Kind.VECTOR][0]


def _effect(b: Builder, data: Reg) -> None:
    """Mostly an effect that helper lanes must not have."""
    shape = b.choices.below(8)
    if "exact-effects" not in b.features:
        plain_store(b, data)
    elif shape >= 6 and "compute" not in b.features:
        # `done` counts with no lane on, and si-wqm may choose how long helper lanes stay in a loop.
        opcode = "EXP_DONE" if b.choices.chance(0.2) and not b.context.loops else "EXP"
        b.emit(opcode, b.length % 8, data, data, data, data, en=15)
    elif shape == 5 and b.spelling.has_graphics:
        b.add(b.spelling.image_store(data, _index(b), _image(b)))
    elif shape >= 3 and b.choices.chance(0.8):
        plain_store(b, data)
    else:
        b.add(b.spelling.buffer_store(data, _index(b), _buffer(b), 4 * b.length))


def atomic(b: Builder) -> None:
    data = b.define(Kind.LOOSE, "COPY", b.pick(Kind.VECTOR))
    b.add(b.spelling.buffer_atomic(written(data), data, _index(b), _buffer(b)))
    b.offer(Kind.LOOSE, data)


def _quad_kind(b: Builder, kind: Kind) -> Kind:
    """The kind of a result that reads a whole quad: defined only where every quad is whole."""
    return kind if b.whole_quads and not b.context.depth and not b.context.loops else Kind.LOOSE


def _coordinate(b: Builder) -> tuple[Kind, Reg]:
    if b.sometimes("undefined", 0.04):
        return Kind.LOOSE, b.define(Kind.LOOSE, "IMPLICIT_DEF")
    return b.pick_word() if b.choices.chance(0.3) else (Kind.VECTOR, b.pick(Kind.VECTOR))


def _sample_form(b: Builder) -> Sample:
    if b.sometimes("sample-variants", 0.6):
        modifiers = tuple(name for name in ("C", "B", "CL", "O") if b.choices.chance(0.5))
        forms = (Sample("SAMPLE", 1, modifiers), Sample("GATHER4", 2, modifiers))
        form = Sample("GET_LOD") if b.choices.chance(0.1) else b.choices.pick(forms)
        if b.spelling.can_write(form):
            return form
    operation = "SAMPLE_LZ" if b.choices.chance(0.1) else "SAMPLE"
    return Sample(operation, 2 if b.sometimes("subregisters", 0.5) else 1)


def sample(b: Builder) -> None:
    form = _sample_form(b)
    kind, address = _coordinate(b)
    if form.words > 1:
        others = [b.pick(Kind.VECTOR) for _ in range(form.words - 1)]
        address = values.vector_tuple(b, (address, *others))
    result = b.register(b.spelling.vector_class(form.results))
    b.add(b.spelling.sample(form, written(result), address, _image(b), _buffer(b)))
    b.offer(_quad_kind(b, kind), Reg(result.name, 0, "sub0" if form.results > 1 else ""))


def whole_quad_value(b: Builder) -> None:
    """WQM, on a neighbour's value as in a derivative, or on any other."""
    kind, word = _coordinate(b)
    if b.choices.chance(0.7):
        kind = _quad_kind(b, kind)
        word = strict.read_neighbour(b, word, in_quad=True)
        b.gap()
    elif b.choices.chance(0.2):
        scalar = b.define(Kind.SCALAR, "WQM", b.pick(Kind.SCALAR))
        b.offer(Kind.SCALAR, scalar)
    b.offer(kind, b.define(kind, "WQM", word))


def soft_whole_quad_value(b: Builder) -> None:
    kind, word = b.pick_word()
    b.offer(kind, b.define(kind, "SOFT_WQM", word))


def live_query(b: Builder) -> None:
    mask = b.register(b.spelling.condition_class)
    if b.target.wave_size == 32 and b.sometimes("odd-markers", 0.5):
        half = Reg(b.register("sgpr_64").name, 0, "sub1")
        b.emit("SI_LIVE_MASK", written(half, UNDEF))
        b.offer(Kind.MASK, b.define(mask, "COPY", half))
    elif b.choices.chance(0.5):
        b.offer(Kind.MASK, b.define(mask, "SI_LIVE_MASK"))
    elif kills.SWITCHES & b.features:
        b.offer(Kind.LOOSE, b.as_vector(Kind.MASK, b.define(mask, "SI_PS_LIVE")))
    else:
        b.offer(Kind.MASK, b.define(mask, "SI_PS_LIVE"))


_MODES: Final = (
    Statement(8, sample, Reach.QUIET, "samples"),
    Statement(5, whole_quad_value, Reach.QUIET, "wqm"),
    Statement(4.5, strict.whole_wave, Reach.STRAIGHT, "strict-wwm"),
    Statement(4, strict.whole_quads, Reach.STRAIGHT, "strict-wqm"),
)


def _change_mode(b: Builder) -> None:
    writers = [statement.write for statement in _MODES if statement.feature in b.features]
    if not writers and "quad-loads" in b.features and b.spelling.has_quad_loads:
        writers = [strict.dual_source_export]
    if b.sometimes("live-queries", 0.3):
        live_query(b)
    b.choices.pick(writers or [soft_whole_quad_value])(b)


def _change_mode_in_branch(b: Builder, bodies: flow.Bodies) -> None:
    """One mode's result leaves a divergent region in a variable, and another mode reads it."""
    total = b.define(Kind.VECTOR, "COPY", b.pick(Kind.VECTOR))

    def arm(b: Builder) -> None:
        if b.choices.chance(0.5):
            values.effect(b)
        _change_mode(b)
        values.mix(b, total, b.scope.values[Kind.VECTOR][-1], total)

    flow.divergent_if(b, bodies, arm)
    b.offer(Kind.VECTOR, total)
    _change_mode(b)


def _change_mode_on_one_side(b: Builder, bodies: flow.Bodies) -> None:
    """The other arm of a uniform branch may be empty, and yet be where WQM has to end."""
    starts = iter((_change_mode, lambda b: None))
    flow.uniform_if(b, [*bodies, ()], lambda b: next(starts)(b))
    if b.choices.chance(0.6):
        b.switch_off(_ASKING - {"exact-effects", "atomics"})


def _uniform_across_modes(b: Builder) -> None:
    """A VGPR that all lanes agree on is written in one mode, and speaks for the wave in another.

    An instruction that needs no mode takes that of its neighbours, so each gets two alike.
    """
    if b.context.depth:
        return  # EXEC may be empty, and then no lane speaks.
    writing, reading = b.choices.shuffled((values.effect, _change_mode))
    writing(b)
    word = b.as_vector(Kind.SCALAR, b.pick(Kind.SCALAR))
    writing(b)
    reading(b)
    inherits = b.sometimes("modeless-tails", 0.7)
    if inherits:
        _stop_asking(b)
    if inherits or b.sometimes("split-blocks", 0.3):
        flow.split_block(b)
    if b.choices.chance(0.5):
        b.offer(Kind.SCALAR, b.define(b.register("sgpr_32"), "V_READFIRSTLANE_B32", word))
    else:
        b.mask_op(Kind.MASK, "S_AND", b.exec, masks.uniform_compare(b, word))
        b.hold_scc()
    if not inherits:
        reading(b)


def _stop_asking(b: Builder) -> None:
    """From here on blocks need no mode, and run in whichever the wave arrives in."""
    b.switch_off(_ASKING)


def _written_region(b: Builder, bodies: flow.Bodies) -> None:
    """Within it, kills and modes depend on which lanes wait. After it, the live mask may show."""
    if not flow.has_room(b):
        return
    may_kill = "kills-in-regions" in b.features and b.choices.chance(0.85)
    is_outer = may_kill and "bare-operands" not in b.features and b.choices.chance(0.9)
    victims = masks.new_mask(b) if is_outer else None

    def first(b: Builder) -> None:
        if may_kill:
            b.choices.pick((kills.kill, kills.demote))(b, victims)
        for _ in range(b.choices.below(2) if may_kill else 2):
            _change_mode(b)

    written_regions.region(b, bodies[0], first)
    if may_kill and b.choices.chance(0.7):
        b.offer(Kind.MASK, b.define(b.register(b.spelling.condition_class), "SI_LIVE_MASK"))


def _essential(b: Builder) -> None:
    """A change of mode. With free arithmetic on EXEC, also a region that every wave reaches."""
    writers = [_change_mode]
    if b.sometimes("written-exec", 0.98):
        writers.append(lambda b: _written_region(b, [b.some_code()]))
    for write in b.choices.shuffled(writers):
        write(b)


def copy_exec(b: Builder) -> None:
    """With the implicit definition that only holds a scheduler back, as SI_IF leaves it."""
    b.offer(Kind.MASK, b.define(Kind.MASK, "COPY", b.exec, b.exec.with_flags(IMPLICIT | DEF)))


_CHAINED: Final = Recipe(
    Form.PSEUDOS,
    (
        *values.STATEMENTS,
        *masks.STATEMENTS,
        *_MODES,
        Statement(2, soft_whole_quad_value, Reach.QUIET, "soft-wqm"),
        Statement(2, atomic, Reach.STRAIGHT, "atomics"),
        Statement(3, live_query, Reach.QUIET, "live-queries"),
        Statement(1.5, strict.lone_set_inactive, Reach.STRAIGHT, "lone-set-inactive"),
        *(statement._replace(weight=2 * statement.weight) for statement in kills.STATEMENTS),
        Statement(10, kills.in_region, Reach.BRANCHING, "kills-in-regions"),
        Statement(3, kills.in_loop, Reach.BRANCHING, "kills-after-breaks"),
        Statement(2, strict.odd_marker, Reach.STRAIGHT, "odd-markers"),
        Statement(1.5, strict.odd_marker, Reach.STRAIGHT, "physical-operands"),
        Statement(1, strict.short_marker, Reach.STRAIGHT, "short-markers"),
        Statement(4, strict.unmarked_quads, Reach.STRAIGHT, "quad-loads"),
        Statement(2, _uniform_across_modes, Reach.BRANCHING, "uniform-vectors"),
        Statement(4, _uniform_across_modes, Reach.BRANCHING, "modeless-tails"),
        Statement(0.5, _stop_asking, Reach.QUIET, "modeless-tails"),
        Statement(2, regions.waterfall, Reach.BRANCHING, "waterfalls"),
        *flow.STATEMENTS,
    ),
    (
        *flow.CONSTRUCTS,
        Construct(Shape.IF, 2, flow.divergent_if),
        Construct(Shape.IF_ELSE, 4, _change_mode_in_branch, "gathered-modes"),
        Construct(Shape.IF, 4, _change_mode_on_one_side, "empty-arms"),
        Construct(
            Shape.LOOP, 6, partial(flow.divergent_loop, first=kills.in_loop), "kills-after-breaks"
        ),
    ),
    length=6,
    widths=(2, 1, 1),
    effect=_effect,
    connected=True,
)
_ALONE: Final = replace(
    _CHAINED,
    form=Form.LOWERED,
    statements=(*_CHAINED.statements, Statement(14, copy_exec, Reach.QUIET, "exec-copies")),
    constructs=(
        *_CHAINED.constructs,
        Construct(Shape.IF, 5, flow.branchless_if, "branchless-ifs"),
        Construct(Shape.IF, 4, _written_region, "written-exec"),
    ),
)


def _build(recipe: Recipe, tree: Tree, settings: Settings, name: str) -> Function:
    spelling = spelling_for(settings.target, settings.release)
    compute = "compute" in settings.features or not spelling.has_graphics
    if "all-wqm" in settings.features:
        settings = replace(settings, features=settings.features - _OTHER_MODES | {"wqm"})
    if "bare-operands" in settings.features:
        settings = replace(settings, features=settings.features | {"written-exec"})
    if "written-exec" in settings.features:  # Kills are what makes si-wqm ask who waits.
        settings = replace(settings, features=settings.features | {"kills-in-regions"})
    if compute:
        settings = replace(settings, features=settings.features - _PIXEL_ONLY | {"compute"})
    b = Builder(tree, settings, recipe)
    if b.sometimes("bare-operands", 0.7):  # It needs no instruction ahead of it.
        _written_region(b, [b.some_code()])
    if "kills-after-breaks" in b.features:  # It takes helper lanes.
        b.offer(Kind.VECTOR, b.define(Kind.VECTOR, "WQM", b.pick(Kind.VECTOR)))
    flow.program(b, tree.body, _essential)
    lowers_init = recipe.form is Form.PSEUDOS or spelling.init_exec_pass == "si-wqm"
    if lowers_init and b.sometimes("init-exec", 0.6):
        kills.init_exec(b)
    function = b.finish(name, "amdgpu_cs" if compute else "amdgpu_ps")
    # The attribute alone would start helper lanes that the reference meaning does not have.
    if "wqm-outputs" in b.features and any(i.opcode == "WQM" for i in function.instrs()):
        function.attributes = {"amdgpu-ps-wqm-outputs": ""}
    return function


GENERATOR: Final = Generator(
    partial(grammar, _ALONE), partial(_build, _ALONE), _FEATURES | _LOWERED_FEATURES
)
CHAIN_GENERATOR: Final = Generator(partial(grammar, _CHAINED), partial(_build, _CHAINED), _FEATURES)
