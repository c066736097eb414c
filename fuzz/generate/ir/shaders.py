"""What only shaders have: samples, derivatives, exports, kills and the choice of first lanes.

A result that depends on helper lanes may be undefined. Only these statements read it.
"""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir import floats, lanes, memory
from fuzz.generate.ir.builder import Builder, Case, Statement
from fuzz.generate.ir.writer import Open, Value, boolean, constant, real, word
from pylower.ir.types import FLOAT, I1, I32, I64, VOID

_QUAD_PERMUTES: Final = (0, 0x55, 0x1B, 0xB1, 0x4E, 0xFF)
_SAMPLES: Final = (
    ("1d.f32.f32", 1),
    ("2d.f32.f32", 2),
    ("lz.1d.f32.f32", 1),
    ("b.1d.f32.f32.f32", 2),
)


def any_word(b: Builder) -> Value:
    """One that may be undefined."""
    shaded = [value for value in b.scope if value.open is Open.ALL]
    return b.read(b.choices.recent(shaded)) if shaded and b.choices.chance(0.6) else b.value(I32)


def _any_float(b: Builder) -> Value:
    return b.cast("bitcast", any_word(b), FLOAT)


def _shade(b: Builder, value: Value) -> None:
    value.open, value.uniform = Open.ALL, False
    b.offer(b.cast("bitcast", value, I32))


def _sample(b: Builder) -> None:
    name, count = b.choices.pick(_SAMPLES)
    coordinates = [_any_float(b) for _ in range(count)]
    resources = memory.resource(b, "%image", 8), memory.resource(b, "%sampler", 4)
    rest = *resources, boolean(False), word(0), word(0)
    _shade(b, b.call(f"amdgcn.image.sample.{name}", FLOAT, word(1), *coordinates, *rest))


def _interpolate(b: Builder) -> None:
    weight, place = b.cast("bitcast", b.value(I32), FLOAT), (word(0), word(0))
    m0 = lanes.uniform_value(b, I32)
    if b.target.generation < 110:
        _shade(b, b.call("amdgcn.interp.p1", FLOAT, weight, *place, m0))
    else:
        value = b.call("amdgcn.lds.param.load", FLOAT, *place, m0)
        _shade(b, b.call("amdgcn.interp.inreg.p10", FLOAT, value, weight, value))


def _neighbour(b: Builder, value: Value) -> Value:
    control = b.choices.pick(_QUAD_PERMUTES)
    if b.choices.chance(0.3) or b.target.generation < 80:
        return b.call("amdgcn.ds.swizzle", I32, value, word(0x8000 | control))
    return b.apply("amdgcn.update.dpp", word(0), value, control, 15, 15, boolean(True))


def _derivative(b: Builder) -> None:
    value = any_word(b)
    _shade(b, b.apply("amdgcn.wqm", b.op("sub", _neighbour(b, value), value)))


def _soft_quad(b: Builder) -> None:
    b.offer(b.apply("amdgcn.softwqm", b.value(I32)))


def _strict_quad(b: Builder) -> None:
    """It reads only what the lanes that are off have too."""
    value = b.op("add", lanes.lane_number(b), b.constant(I32))
    _shade(b, b.apply("amdgcn.strict.wqm", _neighbour(b, value)))


def _whole_wave(b: Builder) -> None:
    _shade(b, lanes.whole_wave(b, I32))


def export(b: Builder, done: bool = False) -> None:
    colours = [_any_float(b), _any_float(b)] * 2
    b.call("amdgcn.exp.f32", VOID, word(0), word(15), *colours, boolean(done), boolean(True))


def _image_store(b: Builder) -> None:
    data, place, image = _any_float(b), memory.own_offset(b, 1), memory.resource(b, "%image", 8)
    b.call("amdgcn.image.store.1d.f32.i32", VOID, data, word(1), place, image, word(0), word(0))


def _buffer_store(b: Builder) -> None:
    memory.buffer_store(b, any_word(b))


def _survives(b: Builder) -> Value:
    """True in most lanes, so that a wave gets past several kills."""
    choices = b.choices
    form = choices.weighted(((4, "most"), (3, "float"), (2, "any"), (2, "constant")))
    if form == "float":
        bound = real(FLOAT, choices.pick(("0", "1", "-1", "3.25")))
        return b.compare(choices.pick(floats.PREDICATES), b.leaf(FLOAT), bound)
    if form == "most":
        test = b.op("or", b.value(I1), b.value(I1))
        return b.call("amdgcn.wqm.vote", I1, test) if choices.chance(0.05) else test
    return b.value(I1) if form == "any" else boolean(len(b.blocks) == 1 or choices.chance(0.5))


def _kill(b: Builder) -> None:
    b.call("amdgcn.kill", VOID, _survives(b))


def _demote(b: Builder) -> None:
    b.call("amdgcn.wqm.demote", VOID, _survives(b))


def _query(b: Builder) -> None:
    if b.choices.chance(0.5):
        _shade(b, b.resize(b.call("amdgcn.ps.live", I1), I32))
    else:
        b.offer(b.call("amdgcn.live.mask", I1)).uniform = False


def init_exec(b: Builder) -> None:
    if b.choices.chance(0.5):
        b.call("amdgcn.init.exec", VOID, constant(I64, b.choices.pick((-1, 0xFFF3, 0x71))))
    else:
        count = b.parameter(I32, True)
        b.call("amdgcn.init.exec.from.input", VOID, count, word(b.choices.pick((0, 8))))


def _is_pixel(case: Case) -> bool:
    return case.kind == "pixel"


def _has_dpp(case: Case) -> bool:
    return _is_pixel(case) and case.settings.target.generation >= 80


STATEMENTS: Final = (
    Statement("samples", 6, _sample, _is_pixel),
    Statement("samples", 2, _interpolate, _is_pixel),
    Statement("derivatives", 5, _derivative, _is_pixel),
    Statement("derivatives", 2, _soft_quad, _is_pixel),
    Statement("strict-modes", 2, _strict_quad, _is_pixel),
    Statement("strict-modes", 4, _whole_wave, _has_dpp),
    Statement("outputs", 2, export, _is_pixel),
    Statement("outputs", 2, _image_store, _is_pixel),
    Statement("outputs", 2, _buffer_store, _is_pixel),
    Statement("kills", 4, _kill, _is_pixel),
    Statement("demotes", 4, _demote, _is_pixel),
    Statement("live-queries", 3, _query, _is_pixel),
)
