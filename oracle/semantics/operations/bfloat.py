"""bfloats. Each is the high half of an f32, and is computed as one, but always to nearest."""

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, from_bf16
from oracle.semantics.operations import floating
from oracle.semantics.operations.registry import Bits32, Float32, operation
from oracle.semantics.value import Value, concat
from pylower.isa.gpus import Gpu


def _widened(a: Float) -> Float:
    """A source of 16 bits comes as a `Float`, for its modifiers and its mode."""
    return from_bf16(a.bits, a.mode.with_rounding(Rounding.NEAREST).with_denormals(True))


@operation("V_CVT_F32_BF16")
def cvt_f32(a: Float) -> Float:
    return from_bf16(a.bits, a.mode)


@operation("V_CVT_PK_BF16_F32")
def cvt_pk(a: Float, b: Float) -> Bits32:
    return concat(a.to_bf16(), b.to_bf16())


@operation("V_PK_ADD_BF16")
def add(a: Float, b: Float) -> Value:
    return (_widened(a) + _widened(b)).to_bf16()


@operation("V_PK_MUL_BF16")
def mul(a: Float, b: Float) -> Value:
    return fma(a, b, a.constant(-0.0))


@operation("V_PK_FMA_BF16")
def fma(a: Float, b: Float, c: Float) -> Value:
    """Of the two f32 around the exact sum, the odd one rounds as that does."""
    x, y, z = _widened(a), _widened(b), _widened(c)
    below, above = (
        x.under(x.mode.with_rounding(each)).fma(y, z) for each in (Rounding.DOWN, Rounding.UP)
    )
    return below.where(below.bits.bit(0), above).to_bf16()


@operation("V_PK_MIN_NUM_BF16")
def min_(a: Float, b: Float, *, gpu: Gpu) -> Value:
    return floating.min_(_widened(a), _widened(b), gpu=gpu).to_bf16()


@operation("V_PK_MAX_NUM_BF16")
def max_(a: Float, b: Float, *, gpu: Gpu) -> Value:
    return floating.max_(_widened(a), _widened(b), gpu=gpu).to_bf16()


@operation("V_FMA_MIX_F32_BF16")
def fma_mix_f32(a: Float32, b: Float32, c: Float32) -> Float:
    """Each source is a bfloat or an f32, as its op_sel_hi says."""
    return floating.fma(*[x if x.width == 32 else from_bf16(x.bits, x.mode) for x in (a, b, c)])


@operation("V_FMA_MIX{,LO,HI}_BF16")
def fma_mix(a: Float32, b: Float32, c: Float32) -> Value:
    return fma_mix_f32(a, b, c).to_bf16()
