"""Dot products, sums of absolute differences and other sums over a word's elements."""

from collections.abc import Iterable, Sequence

from oracle.semantics.floats import Float, Mode, from_bf16
from oracle.semantics.operations.integer import extend, narrow
from oracle.semantics.operations.registry import Bits32, Float32, Pair, operation
from oracle.semantics.value import Value, concat


def _dot(a: Iterable[Value], b: Iterable[Value], c: Value, signed: bool, clamp: int) -> Value:
    """The elements have 64 bits."""
    products = (x * y for x, y in zip(a, b, strict=True))
    return narrow(sum(products, extend(c, 64, signed)), 32, signed, clamp)


def _widened(elements: Sequence[Value], signed: bool) -> list[Value]:
    return [extend(each, 64, signed) for each in elements]


@operation("V_DOT2{,C}_I32_I16 V_DOT2_U32_U16")
def dot2(a: Pair, b: Pair, c: Bits32, *, signed: bool, clamp: int) -> Value:
    return _dot(_widened(a, signed), _widened(b, signed), c, signed, clamp)


@operation("V_DOT4{,C}_I32_I8 V_DOT4_U32_U8")
def dot4(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> Value:
    return _dot(_widened(a.split(8), signed), _widened(b.split(8), signed), c, signed, clamp)


@operation("V_DOT8{,C}_I32_I4 V_DOT8_U32_U4")
def dot8(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> Value:
    return _dot(_widened(a.split(4), signed), _widened(b.split(4), signed), c, signed, clamp)


def _mixed_signs(name: str, size: int) -> None:
    @operation(name)
    def dot_iu(
        a: Value, b: Value, c: Value, *, src0_modifiers: int, src1_modifiers: int, clamp: int
    ) -> Value:
        """The neg modifier says that a source's elements are signed."""
        xs = _widened(a.split(size), bool(src0_modifiers & 1))
        return _dot(xs, _widened(b.split(size), bool(src1_modifiers & 1)), c, True, clamp)


_mixed_signs("V_DOT4_I32_IU8", 8)
_mixed_signs("V_DOT8_I32_IU4", 4)


@operation("V_DOT2{,C}_F32_F16")
def dot2_f32_f16(a: Pair, b: Pair, c: Float32) -> Float:
    for x, y in zip(a, b, strict=True):
        c += Float(x, c.mode).convert(32) * Float(y, c.mode).convert(32)
    return c


@operation("V_DOT2{,C}_F32_BF16")
def dot2_f32_bf16(a: Pair, b: Pair, c: Float32) -> Float:
    for x, y in zip(a, b, strict=True):
        c += from_bf16(x, c.mode) * from_bf16(y, c.mode)
    return c


@operation("V_DOT2_F16_F16")
def dot2_f16(a: Pair, b: Pair, c: Float) -> Float:
    for x, y in zip(a, b, strict=True):
        c += Float(x, c.mode) * Float(y, c.mode)
    return c


@operation("V_DOT2_BF16_BF16")
def dot2_bf16(a: Pair, b: Pair, c: Value, *, mode: Mode) -> Value:
    for x, y in zip(a, b, strict=True):
        product = (from_bf16(x, mode) * from_bf16(y, mode)).to_bf16()
        c = (from_bf16(c, mode) + from_bf16(product, mode)).to_bf16()
    return c


def _distance(a: Value, b: Value) -> Value:
    return a.ult(b).select(b - a, a - b).zext(64)


def _distances(a: Value, b: Value, size: int) -> Value:
    return sum(map(_distance, a.split(size), b.split(size)), a.constant(0, 64))


def _masked_distances(a: Value, b: Value) -> Value:
    pairs = zip(a.split(8), b.split(8), strict=True)
    return sum((y.eq(0).select(0, _distance(x, y)) for x, y in pairs), a.constant(0, 64))


def _plus(total: Value, c: Value, clamp: int) -> Value:
    return narrow(total + c.zext(64), c.width, False, clamp)


@operation("V_SAD_U8")
def sad_u8(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    return _plus(_distances(a, b, 8), c, clamp)


@operation("V_SAD_HI_U8")
def sad_hi_u8(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    return _plus(_distances(a, b, 8) << 16, c, clamp)


@operation("V_SAD_U16")
def sad_u16(a: Bits32, b: Bits32, c: Bits32, *, clamp: int) -> Bits32:
    return _plus(_distances(a, b, 16), c, clamp)


@operation("V_SAD_U32")
def sad_u32(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    return _plus(_distance(a, b), c, clamp)


@operation("V_MSAD_U8")
def msad(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    return _plus(_masked_distances(a, b), c, clamp)


@operation("V_QSAD_PK_U16_U8")
def qsad(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    sums = enumerate(c.split(16))
    return concat(*[sad_u8(a.bits(8 * n, 32), b, each, clamp=clamp) for n, each in sums])


@operation("V_MQSAD_PK_U16_U8 V_MQSAD_U32_U8")
def mqsad(a: Value, b: Value, c: Value, *, clamp: int) -> Value:
    sums = enumerate(c.split(c.width // 4))
    return concat(*[msad(a.bits(8 * n, 32), b, each, clamp=clamp) for n, each in sums])


@operation("V_LERP_U8")
def lerp(a: Value, b: Value, c: Value) -> Value:
    triples = zip(a.split(8), b.split(8), c.split(8), strict=True)
    return concat(*[(x.zext(9) + y.zext(9) + z.bit(0).zext(9)).bits(1, 8) for x, y, z in triples])
