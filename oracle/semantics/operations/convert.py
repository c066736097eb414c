"""Conversions. To an integer they round toward zero and saturate, and a NaN gives zero."""

from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, Mode, from_integer
from oracle.semantics.operations.floating import floor
from oracle.semantics.operations.registry import Bits32, Float16, operation
from oracle.semantics.value import Value, concat


def _rounding(a: Float, rounding: Rounding) -> Float:
    return a.under(a.mode.with_rounding(rounding))


@operation("{S,V}_CVT_{F16_F32,F32_F16} V_CVT_{F32_F64,F64_F32}")
def cvt(a: Float, *, width: int) -> Float:
    return a.convert(width)


@operation("S_CVT_HI_F32_F16")
def cvt_hi(a: Bits32, *, mode: Mode) -> Float:
    return Float(a.bits(16, 16), mode).convert(32)


@operation("FPTRUNC_ROUND_{F16_F32,F32_F64}")
def fptrunc_round(a: Float, rounding: Value, *, width: int) -> Float:
    """The second source is an immediate."""
    return _rounding(a, Rounding(rounding.as_int() or 0)).convert(width)


@operation("FPTRUNC_UPWARD")
def fptrunc_upward(a: Float) -> Float16:
    return _rounding(a, Rounding.UP).convert(16)


@operation("FPTRUNC_DOWNWARD")
def fptrunc_downward(a: Float) -> Float16:
    return _rounding(a, Rounding.DOWN).convert(16)


@operation("V_CVT_PKRTZ_F16_F32 S_CVT_PK_RTZ_F16_F32")
def cvt_pkrtz(a: Float, b: Float) -> Bits32:
    return concat(*[_rounding(each, Rounding.TOWARD_ZERO).convert(16).bits for each in (a, b)])


@operation("V_CVT_PK_F16_F32")
def cvt_pk_f16(a: Float, b: Float) -> Bits32:
    return concat(*[_rounding(each, Rounding.NEAREST).convert(16).bits for each in (a, b)])


# From integers.


@operation("{S,V}_CVT_F32_{I,U}32 V_CVT_F64_{I,U}32 V_CVT_F16_{I,U}16")
def cvt_from_integer(a: Value, *, signed: bool, width: int, mode: Mode) -> Float:
    return from_integer(a, signed, width, mode)


def _cvt_ubyte(byte: int) -> None:
    @operation(f"V_CVT_F32_UBYTE{byte}")
    def cvt_ubyte(a: Value, *, mode: Mode) -> Float:
        return from_integer(a.bits(8 * byte, 8), False, 32, mode)


for _byte in range(4):
    _cvt_ubyte(_byte)


@operation("V_CVT_OFF_F32_I4")
def cvt_off(a: Value, *, mode: Mode) -> Float:
    return from_integer(a.bits(0, 4), True, 32, mode) * (1 / 16)


# To integers.


@operation("S_CVT_I32_F32 V_CVT_I32_F{32,64} V_CVT_I16_F16")
def cvt_signed(a: Float, *, width: int) -> Value:
    return a.to_integer(width, True)


@operation("S_CVT_U32_F32 V_CVT_U32_F{32,64} V_CVT_U16_F16")
def cvt_unsigned(a: Float, *, width: int) -> Value:
    return a.to_integer(width, False)


@operation("V_CVT_FLR_I32_F32")
def cvt_flr(a: Float) -> Value:
    return floor(a).to_integer(32, True)


@operation("V_CVT_RPI_I32_F32")
def cvt_rpi(a: Float) -> Value:
    return cvt_flr(a + 0.5)


@operation("V_CVT_PK_I16_F32")
def cvt_pk_i16(a: Float, b: Float) -> Bits32:
    return concat(a.to_integer(16, True), b.to_integer(16, True))


@operation("V_CVT_PK_U16_F32")
def cvt_pk_u16(a: Float, b: Float) -> Bits32:
    return concat(a.to_integer(16, False), b.to_integer(16, False))


@operation("V_CVT_PK_U8_F32 V_CVT_PKACCUM_U8_F32")
def cvt_pk_u8(a: Float, index: Value, c: Value) -> Value:
    """It rounds as MODE says."""
    byte, shift = a.rounded(a.mode.rounding(32)).to_integer(8, False), (index & 3) << 3
    return c & ~(c.constant(0xFF) << shift) | byte.zext(32) << shift


def _scaled(a: Float, factor: int) -> Float:
    """The whole number that is nearest to the product, which a double holds exactly."""
    return (a.convert(64) * factor).rounded(Rounding.NEAREST)


@operation("V_CVT_NORM_I16_F16")
def cvt_snorm(a: Float) -> Value:
    return _scaled(a.unless(a.lt(-1), -1), 0x7FFF).to_integer(16, True)


@operation("V_CVT_NORM_U16_F16")
def cvt_unorm(a: Float) -> Value:
    return _scaled(a, 0xFFFF).to_integer(16, False)


@operation("V_CVT_PKNORM_I16_F{16,32}")
def cvt_pk_snorm(a: Float, b: Float) -> Bits32:
    return concat(cvt_snorm(a), cvt_snorm(b))


@operation("V_CVT_PKNORM_U16_F{16,32}")
def cvt_pk_unorm(a: Float, b: Float) -> Bits32:
    return concat(cvt_unorm(a), cvt_unorm(b))
