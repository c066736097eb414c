"""Float arithmetic, minima and maxima, and the approximate functions."""

from collections.abc import Callable

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float
from oracle.semantics.operations.registry import Float32, operation
from oracle.semantics.value import Value
from pylower.isa.gpus import Gpu


def _flushing(a: Float) -> Float:
    """For an operation that has no denormals, whatever MODE says."""
    return a.under(a.mode.with_denormals(False))


@operation("V_ADD_F{16,32,64} S_ADD_F{16,32} V_PK_ADD_F{16,32}")
def add(a: Float, b: Float) -> Float:
    return a + b


@operation("{S,V}_SUB_F{16,32}")
def sub(a: Float, b: Float) -> Float:
    return a - b


@operation("V_SUBREV_F{16,32}")
def subrev(a: Float, b: Float) -> Float:
    return b - a


@operation("V_MUL_F{16,32,64} S_MUL_F{16,32} V_PK_MUL_F{16,32}")
def mul(a: Float, b: Float) -> Float:
    return a * b


@operation(
    "V_FMA{,C,AK,MK}_F{16,32,64} S_FMA{C,AK,MK}_F32 S_FMAC_F16 V_PK_FMA_F{16,32} V_PK_FMAC_F16"
)
def fma(a: Float, b: Float, c: Float) -> Float:
    return a.fma(b, c)


@operation("V_{MAD,MAC,MADAK,MADMK}_F{16,32}")
def mad(a: Float, b: Float, c: Float) -> Float:
    """It rounds twice."""
    return _flushing(a) * b + c


def _single(a: Float) -> Float:
    return a if a.width == 32 else a.convert(32)


@operation("V_FMA_MIX_F32 V_FMA_MIX{,LO,HI}_F16")
def fma_mix(a: Float32, b: Float32, c: Float32, *, width: int) -> Float:
    """Each source is an f16 or an f32, as its op_sel_hi says."""
    result = fma(_single(a), _single(b), _single(c))
    return result if width == 32 else result.convert(16)


@operation("V_MAD_MIX_F32 V_MAD_MIX{LO,HI}_F16")
def mad_mix(a: Float32, b: Float32, c: Float32, *, width: int) -> Float:
    result = mad(_single(a), _single(b), _single(c))
    return result if width == 32 else result.under(a.mode).convert(16)


# By the rules of DX9, zero times anything is zero.


@operation("V_MUL_LEGACY_F32")
def mul_legacy(a: Float, b: Float) -> Float:
    return (a * b).unless(a.eq(0) | b.eq(0), 0)


@operation("V_MULLIT_F32")
def mullit(a: Float, b: Float, c: Float) -> Float:
    lowest = -float.fromhex("0x1.fffffep127")
    return mul_legacy(a, b).where(b.gt(lowest) & c.gt(0), lowest)


@operation("V_FMA{,C}_LEGACY_F32")
def fma_legacy(a: Float, b: Float, c: Float) -> Float:
    return a.fma(b, c).unless(a.eq(0) | b.eq(0), c.canonical())


@operation("V_{MAD,MAC}_LEGACY_F32")
def mad_legacy(a: Float, b: Float, c: Float) -> Float:
    return mul_legacy(_flushing(a), _flushing(b)) + c


@operation("V_MIN_LEGACY_F32")
def min_legacy(a: Float, b: Float) -> Float:
    return a.where(a.lt(b), b)


@operation("V_MAX_LEGACY_F32")
def max_legacy(a: Float, b: Float) -> Float:
    return a.where(a.ge(b), b)


# Minima and maxima. To all of them, -0 is less than +0.


def _precedes(a: Float, b: Float) -> Value:
    return a.lt(b) | a.eq(b) & a.sign


def _number(a: Float, b: Float, is_max: bool, gpu: Gpu) -> Float:
    """The other operand for a NaN, but in IEEE mode a NaN for a signalling one. gfx12 has no IEEE
    mode. Before gfx9, denormals are not flushed."""
    mode = a.mode if gpu.generation >= 90 else a.mode.with_denormals(True)
    x, y = a.under(mode).as_input(), b.under(mode).as_input()
    result = x.where(y.is_nan | (_precedes(y, x) if is_max else _precedes(x, y)), y)
    if mode.ieee and gpu.generation < 120:
        result = result.unless(x.is_signalling | y.is_signalling, float("nan"))
    return result.as_result().under(a.mode)


@operation("V_MIN_F{16,32,64} S_MIN_F{16,32} V_PK_MIN_F16 V_MIN_NUM_F64")
def min_(a: Float, b: Float, *, gpu: Gpu) -> Float:
    return _number(a, b, False, gpu)


@operation("V_MAX_F{16,32,64} S_MAX_F{16,32} V_PK_MAX_F16 V_MAX_NUM_F64")
def max_(a: Float, b: Float, *, gpu: Gpu) -> Float:
    return _number(a, b, True, gpu)


@operation("V_MIN3_F{16,32} V_PK_MIN3_NUM_F16")
def min3(a: Float, b: Float, c: Float, *, gpu: Gpu) -> Float:
    return min_(min_(a, b, gpu=gpu), c, gpu=gpu)


@operation("V_MAX3_F{16,32} V_PK_MAX3_NUM_F16")
def max3(a: Float, b: Float, c: Float, *, gpu: Gpu) -> Float:
    return max_(max_(a, b, gpu=gpu), c, gpu=gpu)


@operation("V_MINMAX_F{16,32}")
def minmax(a: Float, b: Float, c: Float, *, gpu: Gpu) -> Float:
    return max_(min_(a, b, gpu=gpu), c, gpu=gpu)


@operation("V_MAXMIN_F{16,32}")
def maxmin(a: Float, b: Float, c: Float, *, gpu: Gpu) -> Float:
    return min_(max_(a, b, gpu=gpu), c, gpu=gpu)


@operation("V_MED3_F{16,32}")
def med3(a: Float, b: Float, c: Float, *, gpu: Gpu) -> Float:
    median = minmax(a, b, maxmin(a, b, c, gpu=gpu), gpu=gpu)
    return median.unless(a.is_nan | b.is_nan | c.is_nan, min3(a, b, c, gpu=gpu))


@operation("V_MINIMUM_F{16,32,64} S_MINIMUM_F{16,32} V_PK_MINIMUM_F16")
def minimum(a: Float, b: Float) -> Float:
    x, y = a.as_input(), b.as_input()
    return x.where(x.is_nan | _precedes(x, y), y).as_result()


@operation("V_MAXIMUM_F{16,32,64} S_MAXIMUM_F{16,32} V_PK_MAXIMUM_F16")
def maximum(a: Float, b: Float) -> Float:
    x, y = a.as_input(), b.as_input()
    return x.where(x.is_nan | _precedes(y, x), y).as_result()


@operation("V_MINIMUM3_F{16,32} V_PK_MINIMUM3_F16")
def minimum3(a: Float, b: Float, c: Float) -> Float:
    return minimum(minimum(a, b), c)


@operation("V_MAXIMUM3_F{16,32} V_PK_MAXIMUM3_F16")
def maximum3(a: Float, b: Float, c: Float) -> Float:
    return maximum(maximum(a, b), c)


@operation("V_MINIMUMMAXIMUM_F{16,32}")
def minimum_maximum(a: Float, b: Float, c: Float) -> Float:
    return maximum(minimum(a, b), c)


@operation("V_MAXIMUMMINIMUM_F{16,32}")
def maximum_minimum(a: Float, b: Float, c: Float) -> Float:
    return minimum(maximum(a, b), c)


# Whole numbers, mantissas and exponents.


@operation("V_TRUNC_F{16,32,64} S_TRUNC_F{16,32}")
def trunc(a: Float) -> Float:
    return a.rounded(Rounding.TOWARD_ZERO)


@operation("V_FLOOR_F{16,32,64} S_FLOOR_F{16,32}")
def floor(a: Float) -> Float:
    return a.rounded(Rounding.DOWN)


@operation("V_CEIL_F{16,32,64} S_CEIL_F{16,32}")
def ceil(a: Float) -> Float:
    return a.rounded(Rounding.UP)


@operation("V_RNDNE_F{16,32,64} S_RNDNE_F{16,32}")
def rndne(a: Float) -> Float:
    return a.rounded(Rounding.NEAREST)


@operation("V_FRACT_F{16,32,64}")
def fract(a: Float) -> Float:
    """It never rounds up to one."""
    rest = a - floor(a)
    return rest.unless(rest.eq(1), 1 - 0.5 ** (a.fraction_bits + 1))


@operation("V_LDEXP_F{16,32,64}")
def ldexp(a: Float, power: Value) -> Float:
    return a.ldexp(power)


@operation("V_FREXP_MANT_F{16,32,64}")
def frexp_mant(a: Float) -> Float:
    return a.frexp()[0]


@operation("V_FREXP_EXP_I32_F{32,64} V_FREXP_EXP_I16_F16")
def frexp_exp(a: Float, *, width: int) -> Value:
    return a.frexp()[1].resize(width)


# The hardware comes within an ulp or so of these, in a way that is not published. Here they are
# rounded to nearest.


def _approximate(a: Float, function: Callable[[Float], Float]) -> Float:
    """In f32 it has no denormals."""
    x = _flushing(a) if a.width == 32 else a
    return function(x.under(x.mode.with_rounding(Rounding.NEAREST)))


@operation("V_RCP_F{16,32,64} V_RCP_IFLAG_F32 V_S_RCP_F{16,32}")
def rcp(a: Float) -> Float:
    return _approximate(a, lambda x: 1 / x)


@operation("V_SQRT_F{16,32,64} V_S_SQRT_F{16,32}")
def sqrt(a: Float) -> Float:
    return _approximate(a, Float.sqrt)


@operation("V_RSQ_F{16,32,64} V_S_RSQ_F{16,32}")
def rsq(a: Float) -> Float:
    return _approximate(a, lambda x: x.approximate("rsq"))


@operation("V_EXP_F{16,32} V_S_EXP_F{16,32} V_EXP_LEGACY_F32")
def exp(a: Float) -> Float:
    return _approximate(a, lambda x: x.approximate("exp2"))


@operation("V_LOG_F{16,32} V_S_LOG_F{16,32} V_LOG_LEGACY_F32")
def log(a: Float) -> Float:
    return _approximate(a, lambda x: x.approximate("log2"))


def _in_range(a: Float, gpu: Gpu) -> Float:
    """Before gfx9, an angle of over 256 turns counts as zero."""
    return a if gpu.generation >= 90 else a.unless(abs(a).gt(256) & a.is_finite, 0)


@operation("V_SIN_F{16,32}")
def sin(a: Float, *, gpu: Gpu) -> Float:
    return _in_range(a, gpu).approximate("sin")


@operation("V_COS_F{16,32}")
def cos(a: Float, *, gpu: Gpu) -> Float:
    return _in_range(a, gpu).approximate("cos")


def _finite(a: Float) -> Float:
    return a.unless(a.is_infinite, Float(a.bits - 1, a.mode))


@operation("V_RCP_CLAMP_F{32,64}")
def rcp_clamp(a: Float) -> Float:
    return _finite(rcp(a))


@operation("V_RSQ_CLAMP_F{32,64}")
def rsq_clamp(a: Float) -> Float:
    return _finite(rsq(a))


@operation("V_LOG_CLAMP_F32")
def log_clamp(a: Float) -> Float:
    return _finite(log(a))


# Cube maps. Of equal magnitudes, z is the major axis before y, and y before x.


def _by_axis(x: Float, y: Float, z: Float, results: tuple[Float, Float, Float]) -> Float:
    is_z = abs(z).ge(abs(x)) & abs(z).ge(abs(y))
    return results[0].unless(abs(y).ge(abs(x)), results[1]).unless(is_z, results[2]).canonical()


@operation("V_CUBEID_F32")
def cubeid(x: Float, y: Float, z: Float) -> Float:
    def face(axis: Float, first: int) -> Float:
        return axis.constant(first).unless(axis.lt(0), first + 1)

    return _by_axis(x, y, z, (face(x, 0), face(y, 2), face(z, 4)))


@operation("V_CUBESC_F32")
def cubesc(x: Float, y: Float, z: Float) -> Float:
    return _by_axis(x, y, z, (z.where(x.lt(0), -z), x, x.unless(z.lt(0), -x)))


@operation("V_CUBETC_F32")
def cubetc(x: Float, y: Float, z: Float) -> Float:
    return _by_axis(x, y, z, (-y, z.unless(y.lt(0), -z), -y))


@operation("V_CUBEMA_F32")
def cubema(x: Float, y: Float, z: Float) -> Float:
    return _by_axis(x, y, z, (x, y, z)) * 2
