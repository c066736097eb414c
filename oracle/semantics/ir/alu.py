"""The intrinsics that stand for one ALU instruction. Each is that instruction's function."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Final, get_args, get_type_hints

from oracle.semantics.binding.calls import clamped
from oracle.semantics.floats import Float, relaxed
from oracle.semantics.ir.floating import mode_for
from oracle.semantics.ir.operation import Operation, declare, instruction, on_bits
from oracle.semantics.ir.scalars import Leaves, Scalar, bits_of, either, maybe
from oracle.semantics.operations import OPERATIONS, division, floating
from oracle.semantics.operations.integer import extend
from oracle.semantics.operations.registry import Pair
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat

_OPERATIONS: Final = {
    "alignbit": "V_ALIGNBIT_B32",
    "alignbyte": "V_ALIGNBYTE_B32",
    "bitop3": "V_BITOP3_B32",
    "cos": "V_COS_F32",
    "sin": "V_SIN_F32",
    **{f"cube{name}": f"V_CUBE{name.upper()}_F32" for name in ("id", "ma", "sc", "tc")},
    "cvt.off.f32.i4": "V_CVT_OFF_F32_I4",
    "cvt.pk.i16": "V_CVT_PK_I16_I32",
    "cvt.pk.u16": "V_CVT_PK_U16_U32",
    "cvt.pk.u8.f32": "V_CVT_PK_U8_F32",
    "cvt.pknorm.i16": "V_CVT_PKNORM_I16_F32",
    "cvt.pknorm.u16": "V_CVT_PKNORM_U16_F32",
    "cvt.pkrtz": "V_CVT_PKRTZ_F16_F32",
    "div.fixup": "V_DIV_FIXUP_F32",
    "div.fmas": "V_DIV_FMAS_F32",
    "fdot2": "V_DOT2_F32_F16",
    "fdot2.f16.f16": "V_DOT2_F16_F16",
    "fdot2.bf16.bf16": "V_DOT2_BF16_BF16",
    "fdot2.f32.bf16": "V_DOT2_F32_BF16",
    "fma.legacy": "V_FMA_LEGACY_F32",
    "fmad.ftz": "V_MAD_F32",
    "fmul.legacy": "V_MUL_LEGACY_F32",
    "fract": "V_FRACT_F32",
    "frexp.exp": "V_FREXP_EXP_I32_F32",
    "frexp.mant": "V_FREXP_MANT_F32",
    "lerp": "V_LERP_U8",
    "log.clamp": "V_LOG_CLAMP_F32",
    "mbcnt.hi": "V_MBCNT_HI_U32_B32",
    "mbcnt.lo": "V_MBCNT_LO_U32_B32",
    "mqsad.pk.u16.u8": "V_MQSAD_PK_U16_U8",
    "mqsad.u32.u8": "V_MQSAD_U32_U8",
    "msad.u8": "V_MSAD_U8",
    "mulhi.i24": "V_MUL_HI_I32_I24",
    "mulhi.u24": "V_MUL_HI_U32_U24",
    "perm": "V_PERM_B32",
    "prng.b32": "V_PRNG_B32",
    "qsad.pk.u16.u8": "V_QSAD_PK_U16_U8",
    "s.bitreplicate": "S_BITREPLICATE_B64_B32",
    "s.quadmask": "S_QUADMASK_B32",
    "s.wqm": "S_WQM_B32",
    "sad.hi.u8": "V_SAD_HI_U8",
    "sad.u16": "V_SAD_U16",
    "sad.u8": "V_SAD_U8",
    "sdot2": "V_DOT2_I32_I16",
    "sdot4": "V_DOT4_I32_I8",
    "sdot8": "V_DOT8_I32_I4",
    "sffbh": "V_FFBH_I32",
    "trig.preop": "V_TRIG_PREOP_F64",
    "udot2": "V_DOT2_U32_U16",
    "udot4": "V_DOT4_U32_U8",
    "udot8": "V_DOT8_U32_U4",
}
_FAST_MATH: Final = ("nsz", "nnan", "ninf")
_KEYWORD_OPERANDS: Final = ("bit", "clamp", "bitop3")


@cache
def _signature(function: Callable[..., Any]) -> tuple[list[Any], list[str]]:
    """The annotations of the sources, and the names of the keywords."""
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    keywords = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    return [hints[each.name] for each in parameters if each.name not in keywords], keywords


def _source(op: Operation, state: State, bits: Value, annotation: Any) -> Any:
    kind, width = get_args(annotation) or (annotation, bits.width)
    if kind is Pair:
        return Pair(*bits.split(16))
    if kind is not Float:
        return bits.bits(0, width)
    number = Float(bits, mode_for(op, state))
    may_flush = state.is_loose("floats") and number.mode.flushes_inputs(width)
    return Float(bits.with_undefined(number.is_denormal & may_flush), number.mode)


def _result(
    op: Operation, state: State, result: Float | Value, sources: list[Any], *operands: Leaves
) -> Leaves:
    flags = [flag for flag in _FAST_MATH if op.has(flag) and state.is_loose("nsz")]
    bits = relaxed(result, [each for each in sources if isinstance(each, Float)], flags)
    poison = either(*[each.poison for leaves in operands for each in leaves])
    return [Scalar(bits_of([bits], leaf.offset, leaf.width), poison) for leaf in op.result]


def apply(name: str, op: Operation, state: State, *operands: Leaves) -> Leaves:
    """An operand beyond the sources is the carry in, the clamp bit or the truth table."""
    function = OPERATIONS[name]
    annotations, wanted = _signature(function)
    values = [concat(*[each.bits for each in leaves]) for leaves in operands]
    sources = [_source(op, state, *pair) for pair in zip(values, annotations, strict=False)]
    extra = values[len(sources)] if len(values) > len(sources) else state.constant(0, 1)
    keywords: dict[str, Any] = {
        "signed": name.rpartition("_")[2][0] == "I",
        "width": op.width,
        "gpu": op.context.target.gpu,
        "lane": state.lane,
        "mode": mode_for(op, state),
        **dict.fromkeys(_KEYWORD_OPERANDS, extra.as_int()),
        "bit": extra,
    }
    result = function(*sources, **{each: keywords[each] for each in wanted})
    generation = op.context.target.generation
    if isinstance(result, Float) and "DOT2" in name and extra.as_int() and generation < 110:
        result = clamped(result, generation)
    return _result(op, state, result, sources, *operands)


for _name, _operation in _OPERATIONS.items():
    declare(f"amdgcn.{_name}", partial(apply, _operation))


@instruction("amdgcn.fmed3")
def fmed3(op: Operation, state: State, *operands: Leaves) -> Leaves:
    """LLVM takes it for commutative, and for a clamp, which it is not with NaNs and zeros."""
    a, b, c = sources = [_source(op, state, each[0].bits, Float) for each in operands]
    result = floating.med3(a, b, c, gpu=op.context.target.gpu)
    if state.is_loose("floats"):
        sign = maybe(result.is_zero).zext(a.width) << a.width - 1
        bits = result.bits.with_undefined(sign).with_undefined(
            maybe(a.is_nan | b.is_nan | c.is_nan)
        )
        result = Float(bits, result.mode)
    return _result(op, state, result, sources, *operands)


@instruction("amdgcn.div.scale")
def div_scale(op: Operation, state: State, top: Leaves, bottom: Leaves, _: Leaves) -> Leaves:
    numerator, denominator = (_source(op, state, each[0].bits, Float) for each in (top, bottom))
    chosen = numerator if op.immediate(2) else denominator
    result, bit = division.div_scale(chosen, denominator, numerator)
    return [Scalar(each, either(top[0].poison, bottom[0].poison)) for each in (result.bits, bit)]


@on_bits("amdgcn.mul.{i,u}24")
def mul_24(op: Operation, a: Value, b: Value) -> Value:
    x, y = (extend(each.bits(0, 24), op.width, op.name.endswith("i24")) for each in (a, b))
    return x * y


@on_bits("amdgcn.{s,u}bfe")
def bfe(op: Operation, a: Value, offset: Value, count: Value) -> Value:
    if a.width != 32:
        raise op.unsupported("of this width")
    result: Value = OPERATIONS["V_BFE_U32"](a, offset, count, signed=op.name == "amdgcn.sbfe")
    return result


@on_bits("amdgcn.sudot{4,8}")
def mixed_dot(op: Operation, _a: Value, a: Value, _b: Value, b: Value, c: Value, _: Value) -> Value:
    function = OPERATIONS["V_DOT4_I32_IU8" if op.name.endswith("4") else "V_DOT8_I32_IU4"]
    signs = {"src0_modifiers": op.immediate(0), "src1_modifiers": op.immediate(2)}
    result: Value = function(a, b, c, **signs, clamp=op.immediate(5))
    return result
