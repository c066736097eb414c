"""Conditions: compares, constant masks, mask algebra and mask variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from fuzz.generate.builder import Builder, Reach, Statement
from fuzz.generate.draft import written
from fuzz.generate.scope import Flag, Kind, Variable
from pylower.mir.model import UNDEF, Operand, Reg

FEATURES: Final = {
    "mask-algebra": 0.65,
    "dense-algebra": 0.12,
    "exec-operands": 0.6,
    "constant-masks": 0.5,
    "odd-masks": 0.3,
    "floats": 0.3,
    "mask-variables": 0.2,
}

_ORDERS: Final = ("LT", "GT", "LE", "GE")
_FLOAT_TESTS: Final = (*_ORDERS, "EQ", "LG", "O", "U", "NGE", "NLG", "NGT", "NLE", "NEQ", "NLT")
_SCALAR_TESTS: Final = ("LT_U32", "GT_U32", "LE_I32", "GE_I32", "LT_I32", "LG_U32", "EQ_U32")
_ALGEBRA: Final = (
    *("S_AND", "S_OR") * 4,
    *("S_XOR", "S_XOR", "S_ANDN2", "S_ORN2", "S_NAND", "S_NOR", "S_XNOR"),
)
_CONSTANTS: Final = (-1, 0, -1, 0, 1, 0x55555555, 0x0F0F0F0F, -16, -1, 0, -2)
PARTIAL_MASKS: Final = (1, 5, -16, -2)
"""Inline constants that hold some lanes and not others."""


def lane_number(b: Builder) -> Reg:
    """The lane's number, or 32 in the upper half of a wave64."""
    return b.define(Kind.VECTOR, "V_MBCNT_LO_U32_B32_e64", -1, 0)


def compare(b: Builder) -> Reg:
    """A new compare, which on most inputs is true in some lanes only."""
    choices = b.choices
    if b.sometimes("quad-conditions", 0.6):
        return _bit_test(b, lane_number(b), choices.pick((4, 8, 16, 12)))
    left = b.pick(Kind.VECTOR)
    if b.sometimes("floats", 0.3):
        opcode = f"V_CMP_{choices.pick(_FLOAT_TESTS)}_F32_e64"
        right = b.pick_other(Kind.VECTOR, left)
        return b.define(Kind.MASK, opcode, src0=left, src1=right)
    shape = choices.below(10)
    if shape >= 8:
        return _bit_test(b, left, choices.pick((1, 2, 3)))
    other: Operand
    if shape >= (2 if b.context.nesting else 6):
        other = b.independent(Kind.VECTOR)
    else:
        other = b.pick_other(Kind.VECTOR, left) if shape else choices.pick((2, 3, 5, 8))
    opcode = f"V_CMP_{choices.pick(_ORDERS)}_{'I32' if shape == 6 else 'U32'}_e64"
    return b.define(Kind.MASK, opcode, other, left)


def _bit_test(b: Builder, word: Reg, bits: int) -> Reg:
    part = b.define(Kind.VECTOR, "V_AND_B32_e32", bits, word)
    opcode = b.choices.pick(("V_CMP_NE_U32_e64", "V_CMP_EQ_U32_e64"))
    return b.define(Kind.MASK, opcode, 0, part)


def constant_mask(b: Builder, value: int | None = None) -> Reg:
    value = b.choices.pick(_CONSTANTS) if value is None else value
    return b.define(Kind.MASK, b.target.mask_opcode("S_MOV"), value)


def uniform_mask(b: Builder) -> Reg:
    """All lanes or none, by what SCC holds."""
    return b.define(Kind.MASK, b.target.mask_opcode("S_CSELECT"), -1, 0)


def uniform_vectors(b: Builder) -> list[Reg]:
    return [reg for reg in b.scope.values[Kind.VECTOR] if reg in b.uniform_vectors]


def uniform_compare(b: Builder, word: Reg) -> Reg:
    """All active lanes or none, by a VGPR that they agree on."""
    opcode = f"V_CMP_{b.choices.pick(_ORDERS)}_U32_e64"
    return b.define(Kind.MASK, opcode, b.independent(Kind.SCALAR), word)


def _odd_mask(b: Builder) -> Reg:
    """A mask that no compare made. Most of these have bits set in inactive lanes."""
    shape = b.choices.below(4)
    if shape == 1:
        carry, left = b.fresh(Kind.MASK), b.pick(Kind.VECTOR)
        right = b.pick_other(Kind.VECTOR, left)
        b.define(Kind.VECTOR, "V_SUB_CO_U32_e64", written(carry), src0=left, src1=right)
        return carry
    if shape == 2 and b.scope.scc:
        return uniform_mask(b)
    if shape == 3 and b.recipe.ballots and b.target.wave_size == 32:
        result = b.register(b.spelling.condition_class)
        return b.define(result, "V_READFIRSTLANE_B32", b.pick(Kind.VECTOR))
    return b.define(Kind.MASK, "COPY", b.argument(_live_in(b), b.spelling.mask_class))


def _live_in(b: Builder) -> str:
    return "$sgpr2_sgpr3" if b.target.wave_size == 64 else "$sgpr2"


def bare_mask(b: Builder) -> Operand:
    """A mask that takes no instruction: a live-in register or an immediate."""
    return (
        Reg(_live_in(b)) if b.choices.chance(0.3) else b.choices.pick((*PARTIAL_MASKS, 0x0F0F0F0F))
    )


def new_mask(b: Builder) -> Reg:
    """A mask in a new register, made without touching SCC."""
    if b.has(Kind.BOOLEAN) and b.choices.chance(0.3):
        return b.define(Kind.MASK, "COPY", b.pick(Kind.BOOLEAN))
    if b.sometimes("odd-masks", 0.25):
        return _odd_mask(b)
    if b.sometimes("constant-masks", 0.06):
        return constant_mask(b)
    return compare(b)


def _mask_variables(b: Builder) -> list[Reg]:
    return [reg for v, reg in b.scope.variables.items() if v.kind is Kind.MASK and not v.private]


def any_mask(b: Builder, reuse: float = 0.4) -> Reg:
    """A new mask or one in scope, without touching SCC."""
    if b.sometimes("mask-variables", 0.3) and (variables := _mask_variables(b)):
        return b.choices.pick(variables)
    if b.has(Kind.MASK) and b.choices.chance(reuse):
        return b.pick(Kind.MASK)
    mask = new_mask(b)
    b.scope.values[Kind.MASK].append(mask)
    return mask


def condition(b: Builder) -> Reg:
    """A mask for a branch, a break or a kill."""
    mask = algebra(b) if b.sometimes("mask-algebra", 0.3) else any_mask(b, reuse=0.1)
    b.gap(Reach.STRAIGHT)
    return mask


def _algebra_operand(b: Builder) -> Operand:
    if b.sometimes("exec-operands", 0.35):
        return b.define(Kind.MASK, "COPY", b.exec) if b.choices.chance(0.3) else b.exec
    if b.sometimes("constant-masks", 0.15):
        return b.choices.pick((-1, 0, 5, -16))
    if b.scope.vcc and b.choices.chance(0.3):
        return b.vcc
    if b.target.wave_size == 32 and b.sometimes("odd-masks", 0.2):
        return b.pick(Kind.SCALAR)
    mask = any_mask(b)
    return b.define(Kind.MASK, "COPY", mask) if b.choices.chance(0.1) else mask


def _first_operand(b: Builder, dense: bool) -> Reg:
    """Dense algebra starts from what is in scope, so it may follow any instruction at once."""
    variables = b.writable(Kind.MASK) if dense else []
    if variables and b.choices.chance(0.5):
        return b.scope.variables[b.choices.pick(variables)]
    if dense and b.sometimes("exec-operands", 0.3):
        return b.exec
    return any_mask(b, reuse=0.9 if dense else 0.4)


def algebra(b: Builder, loose: bool = False, midway: Callable[[], None] | None = None) -> Reg:
    """A chain of scalar operations on masks, which tends to repeat its opcode and operands.

    If `loose`, some operands are `undef`, and the result must decide nothing. `midway` writes what
    stands between two operations.
    """
    choices, dense = b.choices, "dense-algebra" in b.features or midway is not None
    result = b.exec if midway and choices.chance(0.6) else _first_operand(b, dense)
    seen: list[Operand] = [result]
    stem = choices.pick(_ALGEBRA[:2] if dense else _ALGEBRA)
    for step in range(choices.pick((1, 1, 2, 2, 3)) + dense):
        if step and midway:
            midway()
        elif step:
            if dense and choices.chance(0.3):
                assign_mask(b)
            b.gap(Reach.STRAIGHT)
            stem = choices.pick(_ALGEBRA) if choices.chance(0.3) else stem
        repeats = dense or "repeated-operands" in b.features
        if repeats and choices.chance(0.5 if step else 0.15):
            other = choices.pick(seen)
        else:
            other = _algebra_operand(b)
        if other != b.vcc:
            seen.append(other)
        if loose and isinstance(other, Reg) and other.is_virtual and choices.chance(0.5):
            other = other.with_flags(UNDEF)
        result = b.mask_op(Kind.MASK, stem, *choices.shuffled((result, other)))
        seen.append(result)
        if loose:
            continue
        if b.recipe.ballots and b.sometimes("live-scc", 0.15):
            b.hold_scc()
        if choices.chance(0.2):
            b.offer(Kind.MASK, result)
    return result


def offer_algebra(b: Builder) -> None:
    if b.sometimes("undefined", 0.4):
        b.offer(Kind.LOOSE, b.as_vector(Kind.MASK, algebra(b, loose=True)))
    else:
        b.offer(Kind.MASK, algebra(b))


def offer_mask(b: Builder) -> None:
    b.offer(Kind.MASK, new_mask(b))


def select(b: Builder) -> None:
    mask = b.as_condition(any_mask(b, reuse=0.7))
    kind, word = b.pick_word()
    b.offer(kind, b.select(kind, mask, word, b.pick_other(Kind.VECTOR, word)))


def declare_mask(b: Builder) -> None:
    reg = new_mask(b)
    b.declare(Variable(Kind.MASK, b.context.depth), reg)
    b.scope.values[Kind.MASK].append(reg)


def assign_mask(b: Builder) -> None:
    """Give a mask variable a new value; from inside a divergent region, in active lanes only."""
    variables = b.writable(Kind.MASK)
    if not variables:
        return
    variable, value = b.choices.pick(variables), any_mask(b)
    old = b.scope.variables[variable]
    if variable.depth < b.context.depth:
        kept = b.mask_op(Kind.MASK, "S_ANDN2", old, b.exec)
        added = b.mask_op(Kind.MASK, "S_AND", value, b.exec)
        if not b.may_replace(variable):
            b.mask_op(b.assigned(variable), "S_AND", old, kept)
            kept = b.scope.variables[variable]
        b.mask_op(b.assigned(variable), "S_OR", kept, added)
    elif b.choices.chance(0.5) and b.may_replace(variable):
        b.define(b.assigned(variable), "COPY", value)
    else:
        b.mask_op(b.assigned(variable), b.choices.pick(_ALGEBRA), old, value)


def flip_mask(b: Builder) -> None:
    """Change a mask variable in active and waiting lanes alike, with no regard to EXEC."""
    if b.recipe.ballots and (variables := b.writable(Kind.MASK)):
        variable = b.choices.pick(variables)
        old = b.scope.variables[variable]
        b.mask_op(b.assigned(variable), "S_XOR", old, b.choices.pick(_CONSTANTS))


def ballot(b: Builder) -> None:
    """Read a mask, or half of it, as a number."""
    sub = b.choices.pick(("sub0", "sub1")) if b.target.wave_size == 64 else ""
    half = Reg(any_mask(b).name, 0, sub)
    b.offer(Kind.SCALAR, b.scalar_op(Kind.SCALAR, "S_AND_B32", half, b.pick(Kind.SCALAR)))


def scalar_compare(b: Builder) -> None:
    """Leave something in SCC: a comparison, or the carry of an addition that reads SCC too."""
    if b.scope.scc and b.choices.chance(0.4):
        operands = (b.pick(Kind.SCALAR), b.pick(Kind.SCALAR))
        b.offer(Kind.SCALAR, b.define(Kind.SCALAR, "S_ADDC_U32", *operands))
        b.hold_scc()
        return
    b.release_scc()
    left = b.pick(Kind.SCALAR)
    right = b.independent(Kind.SCALAR) if b.choices.chance(0.8) else b.choices.pick((1, 2, 3))
    b.emit(f"S_CMP_{b.choices.pick(_SCALAR_TESTS)}", left, right)
    b.hold_scc()


def scalar_test(b: Builder) -> None:
    """Leave in SCC whether any active lane is in a mask. Helper lanes would have a say in it."""
    mask = b.mask_op(Kind.MASK, "S_AND", *b.choices.shuffled((b.exec, any_mask(b))))
    b.scope.values[Kind.MASK].append(mask)
    b.hold_scc()


def leave_with_scc(b: Builder) -> None:
    """Like `Builder.leave_block`, but often with a new value in SCC that the next block reads."""
    if b.sometimes("scc-across-blocks", 0.4):
        scalar_compare(b)
    b.leave_block()


def compare_into_vcc(b: Builder) -> None:
    b.release_vcc()
    if b.choices.chance(0.4):
        b.define(b.vcc, "COPY", any_mask(b))
    else:
        left = b.pick(Kind.VECTOR)
        opcode = f"V_CMP_{b.choices.pick(_ORDERS)}_U32_e32"
        b.emit(opcode, left, b.pick_other(Kind.VECTOR, left))
    b.scope.vcc = Flag(b.block)


STATEMENTS: Final = (
    Statement(1, offer_mask, Reach.QUIET),
    Statement(1, select, Reach.QUIET),
    Statement(2, offer_algebra, Reach.STRAIGHT, "mask-algebra"),
    Statement(3, declare_mask, Reach.QUIET, "dense-algebra"),
    Statement(2, assign_mask, Reach.STRAIGHT, "variables"),
    Statement(4, declare_mask, Reach.QUIET, "mask-variables"),
    Statement(6, assign_mask, Reach.STRAIGHT, "mask-variables"),
)
