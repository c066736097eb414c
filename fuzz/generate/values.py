"""Straight-line statements that every generator shares: arithmetic, variables and clutter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from fuzz.generate import masks
from fuzz.generate.builder import Builder, Reach, Statement
from fuzz.generate.draft import written
from fuzz.generate.scope import Kind, Variable
from pylower.mir.model import IMPLICIT, UNDEF, Instr, Opaque, Operand, Reg

FEATURES: Final = {
    "gaps": 0.6,
    "repeated-operands": 0.4,
    "variables": 0.75,
    "subregisters": 0.35,
    "debug": 0.25,
    "debug-runs": 0.015,
    "long-blocks": 0.01,
    "undefined": 0.15,
    "live-scc": 0.55,
    "dense-scc": 0.15,
    "live-vcc": 0.3,
    "scc-across-blocks": 0.2,
    "accumulators": 0.4,
    "reassigned-arguments": 0.1,
    "uniform-vectors": 0.25,
}

_SCALAR_OPCODES: Final = ("S_XOR_B32", "S_ADD_I32", "S_SUB_I32", "S_AND_B32", "S_OR_B32")


def mix(b: Builder, result: Reg | Kind, first: Operand, second: Reg) -> Reg:
    """A vector operation that loses nothing of either operand."""
    adds = b.target.generation >= 90 and b.choices.chance(0.5)
    opcode = "V_ADD_U32_e32" if adds else "V_XOR_B32_e32"
    return b.define(result, opcode, first, second)


def _source(b: Builder, other: Reg) -> Operand:
    """A defined first operand for a vector instruction: a vector, a scalar or a number."""
    shape = b.choices.below(4)
    if shape == 0:
        return b.number()
    return b.pick(Kind.SCALAR) if shape == 1 else b.pick_other(Kind.VECTOR, other)


def vector_arithmetic(b: Builder) -> None:
    kind, word = b.pick_word()
    b.offer(kind, mix(b, kind, _source(b, word), word))


def scalar_arithmetic(b: Builder) -> None:
    """One or two operations, the second on the result and an operand of the first."""
    first = b.pick(Kind.SCALAR)
    second = b.pick_other(Kind.SCALAR, first) if b.choices.chance(0.6) else b.number()
    opcode = b.choices.pick(_SCALAR_OPCODES)
    result = b.scalar_op(Kind.SCALAR, opcode, first, second)
    if b.sometimes("live-scc", 0.3):
        b.hold_scc()
    if b.sometimes("repeated-operands", 0.3):
        operands: list[Operand] = [result, b.choices.pick((first, second))]
        result = b.scalar_op(Kind.SCALAR, opcode, *b.choices.shuffled(operands))
    b.offer(Kind.SCALAR, result)


def copy(b: Builder) -> None:
    kind = b.choices.pick((Kind.VECTOR, Kind.SCALAR))
    result = b.choices.pick((kind, Kind.VECTOR))
    source = b.pick(kind)
    if result is Kind.VECTOR and b.uses_accumulator(0.7):
        source = b.define(b.register("agpr_32"), "COPY", source)
    b.offer(result, b.define(result, "COPY", source))


def uniform_vector(b: Builder) -> None:
    """A VGPR that all lanes agree on, or a scalar taken back out of one."""
    known = masks.uniform_vectors(b)
    # Inside a divergent region EXEC may be empty, and then there is no first lane.
    if known and not b.context.depth and b.choices.chance(0.3):
        word = b.choices.recent(known)
        first = b.define(b.register("sgpr_32"), "V_READFIRSTLANE_B32", word)
        b.offer(Kind.SCALAR, first)
    else:
        word = b.as_vector(Kind.SCALAR, b.pick(Kind.SCALAR))
        b.uniform_vectors.add(b.offer(Kind.VECTOR, word))


def effect(b: Builder) -> None:
    variables = [v for v in b.scope.variables if not v.private]
    if variables and b.choices.chance(0.4):
        variable = b.choices.pick(variables)
        b.observe(variable.kind, b.scope.variables[variable])
    else:
        b.observe(*b.pick_word())


def bundle(b: Builder) -> None:
    """Two effects that nothing may come between."""
    stores = []
    for _ in range(2):
        b.observe(*b.pick_word())
        stores.append(b.block.instrs.pop())
    read = {reg.with_flags(IMPLICIT): None for store in stores for reg in store.uses()}
    b.emit("BUNDLE", *read)
    for store in stores:
        store.bundled = True
    b.block.instrs += stores


def undefined(b: Builder) -> None:
    if b.choices.chance(0.5):
        source = b.fresh(Kind.LOOSE).with_flags(UNDEF)
        b.offer(Kind.LOOSE, mix(b, Kind.LOOSE, b.number(), source))
    else:
        b.offer(Kind.LOOSE, b.define(Kind.LOOSE, "IMPLICIT_DEF"))


def declare_variable(b: Builder) -> None:
    kind = b.choices.pick((Kind.VECTOR, Kind.VECTOR, Kind.LOOSE, Kind.SCALAR, Kind.MASK))
    if kind is Kind.MASK:
        masks.declare_mask(b)
        return
    source = b.pick_word()[1] if kind is Kind.LOOSE else b.pick(kind)
    reg = b.define(_home(b, kind), "COPY", source)
    b.declare(Variable(kind, b.context.depth), reg)
    b.scope.values[kind].append(reg)


def _home(b: Builder, kind: Kind) -> Reg | Kind:
    """Where a new variable lives: now and then in a physical register that no other one has."""
    place = len(b.scope.variables)
    if b.context.nesting or place >= 8 or not b.sometimes("physical-registers", 0.5):
        return kind
    return Reg(f"$sgpr{24 + place}" if kind is Kind.SCALAR else f"$vgpr{8 + place}")


def assign_vector(b: Builder) -> None:
    kind, word = b.pick_word()
    variables = b.writable(Kind.LOOSE) + (b.writable(kind) if kind is Kind.VECTOR else [])
    if not variables:
        return
    variable = b.choices.pick(variables)
    old = b.scope.variables[variable]
    if b.choices.chance(0.4) and b.may_replace(variable):
        b.define(b.assigned(variable), "COPY", word)
    else:
        mix(b, b.assigned(variable), b.number() if word == old else word, old)


def assign_scalar(b: Builder) -> None:
    if variables := b.writable(Kind.SCALAR):
        variable = b.choices.pick(variables)
        operands = (b.scope.variables[variable], b.number())
        b.scalar_op(b.assigned(variable), b.choices.pick(_SCALAR_OPCODES), *operands)


def read_variable(b: Builder) -> None:
    """In SSA, offer a variable's present register as an operand; otherwise it always is one."""
    variables = [v for v in b.scope.variables if not (v.private or v.loose)]
    if b.ssa and variables:
        variable = b.choices.pick(variables)
        b.offer(variable.kind, b.scope.variables[variable])


def vector_tuple(b: Builder, words: Sequence[Reg]) -> Reg:
    """A wide register that holds these words."""
    return _fill(b, b.register(b.spelling.vector_class(len(words))), words)


def _fill(b: Builder, wide: Reg, words: Sequence[Reg]) -> Reg:
    parts = [(word, f"sub{place}") for place, word in enumerate(words)]
    if b.ssa or b.sometimes("register-sequences", 0.7):
        operands: list[Operand] = []
        for word, sub in parts:
            operands += (word, Opaque(f"%subreg.{sub}"))
        return b.define(wide, "REG_SEQUENCE", *operands)
    for step, (word, sub) in enumerate(b.choices.shuffled(parts)):
        if step:
            b.gap()
        b.emit("COPY", written(Reg(wide.name, 0, sub), 0 if step else UNDEF), word)
    return wide


def halves(b: Builder) -> None:
    """Offer both halves of a pair. Outside SSA they are variables, written one at a time."""
    kind = b.choices.pick((Kind.VECTOR, Kind.SCALAR))
    register_class = "sgpr_64" if kind is Kind.SCALAR else b.spelling.vector_class(2)
    first = b.pick(kind)
    pair = _fill(b, b.register(register_class), (first, b.pick_other(kind, first)))
    if b.choices.chance(0.3):
        pair = b.define(b.register(register_class), "COPY", pair)
    for sub in ("sub0", "sub1"):
        half = Reg(pair.name, 0, sub)
        if not b.ssa and b.choices.chance(0.5):
            b.declare(Variable(kind, b.context.depth), half)
            b.scope.values[kind].append(half)
        else:
            b.offer(kind, half)


def physical_half(b: Builder) -> None:
    """Read a live-in pair, or one half of it, far from the entry."""
    if b.choices.chance(0.5):
        pair = b.define(b.register("sgpr_64"), "COPY", Reg("$sgpr4_sgpr5"))
        b.offer(Kind.SCALAR, Reg(pair.name, 0, b.choices.pick(("sub0", "sub1"))))
    else:
        half = Reg(b.choices.pick(("$sgpr4", "$sgpr5")))
        b.offer(Kind.SCALAR, b.define(Kind.SCALAR, "COPY", half))


def debug_value(b: Builder, reg: Reg | None = None) -> None:
    if reg is None:
        kind = Kind.MASK if b.has(Kind.MASK) and b.choices.chance(0.6) else Kind.VECTOR
        reg = b.choices.recent(b.scope.values[kind])
    b.emit("DBG_VALUE", reg, Reg("$noreg"))
    while b.sometimes("debug-runs", 0.4):
        b.emit("DBG_VALUE", b.choices.pick((reg, Reg("$scc"), b.vcc, b.exec)), Reg("$noreg"))


def idle(b: Builder) -> None:
    """An instruction with no effect that does not depend on EXEC."""
    shape = b.choices.below(4)
    if shape == 0:
        b.emit("S_NOP", 0)
    elif shape == 1:
        b.define(Kind.SCALAR, "S_MOV_B32", b.number())
    elif shape == 2:
        b.define(Kind.SCALAR, "COPY", b.choices.recent(b.scope.values[Kind.SCALAR]))
    elif "debug" in b.features:
        debug_value(b)


def padding(b: Builder) -> None:
    """More instructions than a search or a table is likely to allow for. They count as one."""
    b.block.instrs += [Instr("S_NOP", [0]) for _ in range(b.choices.pick((20, 70, 260)))]
    b.length += 1


STATEMENTS: Final = (
    Statement(5, effect, Reach.STRAIGHT),
    Statement(3, vector_arithmetic, Reach.QUIET),
    Statement(1.5, scalar_arithmetic, Reach.STRAIGHT),
    Statement(0.7, copy, Reach.QUIET),
    Statement(0.4, idle, Reach.QUIET),
    Statement(2, declare_variable, Reach.QUIET, "variables"),
    Statement(4, assign_vector, Reach.QUIET, "variables"),
    Statement(1, assign_scalar, Reach.STRAIGHT, "variables"),
    Statement(4, assign_scalar, Reach.STRAIGHT, "reassigned-arguments"),
    Statement(1.5, halves, Reach.STRAIGHT, "subregisters"),
    Statement(1, physical_half, Reach.QUIET, "physical-registers"),
    Statement(1.5, bundle, Reach.STRAIGHT, "bundles"),
    Statement(2, debug_value, Reach.QUIET, "debug"),
    Statement(3, debug_value, Reach.QUIET, "debug-runs"),
    Statement(4, uniform_vector, Reach.QUIET, "uniform-vectors"),
    Statement(4, padding, Reach.QUIET, "long-blocks"),
    Statement(1, undefined, Reach.QUIET, "undefined"),
    Statement(3, masks.scalar_compare, Reach.STRAIGHT, "live-scc"),
    Statement(12, masks.scalar_compare, Reach.STRAIGHT, "dense-scc"),
    Statement(1, Builder.read_scc, Reach.QUIET, "live-scc"),
    Statement(2, masks.compare_into_vcc, Reach.STRAIGHT, "live-vcc"),
    Statement(1, Builder.read_vcc, Reach.QUIET, "live-vcc"),
)
