"""Integer arithmetic. With `clamp`, a result saturates instead of wrapping."""

from oracle.semantics.operations.bitwise import ashr, lshl
from oracle.semantics.operations.registry import Bits16, Bits32, operation
from oracle.semantics.value import Value, concat
from pylower.isa.gpus import Gpu


def extend(a: Value, width: int, signed: bool) -> Value:
    return a.sext(width) if signed else a.zext(width)


def saturate(exact: Value, width: int, signed: bool) -> Value:
    """A signed number, brought into the range of a narrower type."""
    lowest = -(1 << width - 1) if signed else 0
    highest = lowest + (1 << width) - 1
    return (
        exact.slt(lowest).select(lowest, exact.sgt(highest).select(highest, exact)).bits(0, width)
    )


def narrow(exact: Value, width: int, signed: bool, clamp: int) -> Value:
    return saturate(exact, width, signed) if clamp else exact.bits(0, width)


def _saturated_if(overflows: Value, result: Value, signed: bool, limit: int) -> Value:
    """A signed result that overflowed has the wrong sign. An unsigned one becomes `limit`."""
    if not signed:
        return overflows.select(limit, result)
    return overflows.select(result.sign.sext(result.width) ^ 1 << result.width - 1, result)


# Sums.


@operation("S_ADD_I32 S_ADDK_I32")
def add_overflow(a: Value, b: Value) -> tuple[Value, Value]:
    total = a + b
    return total, ((total ^ a) & (total ^ b)).sign


@operation("S_SUB_I32")
def sub_overflow(a: Value, b: Value) -> tuple[Value, Value]:
    rest = a - b
    return rest, ((rest ^ a) & (a ^ b)).sign


@operation("S_ADD_U32 V_ADD_CO_U32 S_UADDO")
def add_carry(a: Value, b: Value, *, clamp: int = 0) -> tuple[Value, Value]:
    total = a + b
    carry = total.ult(a)
    return carry.select(-1, total) if clamp else total, carry


@operation("S_SUB_U32 V_SUB_CO_U32 S_USUBO")
def sub_borrow(a: Value, b: Value, *, clamp: int = 0) -> tuple[Value, Value]:
    borrow = a.ult(b)
    return borrow.select(0, a - b) if clamp else a - b, borrow


@operation("V_SUBREV_CO_U32")
def subrev_borrow(a: Value, b: Value, *, clamp: int) -> tuple[Value, Value]:
    return sub_borrow(b, a, clamp=clamp)


@operation("S_ADDC_U32 V_ADDC_U32 S_ADD_CO")
def addc(a: Value, b: Value, *, bit: Value, clamp: int) -> tuple[Value, Value]:
    total = a + b + bit.zext(a.width)
    carry = bit.select(total.ule(a), total.ult(a))
    return carry.select(-1, total) if clamp else total, carry


@operation("S_SUBB_U32 V_SUBB_U32 S_SUB_CO")
def subb(a: Value, b: Value, *, bit: Value, clamp: int) -> tuple[Value, Value]:
    rest, borrow = a - b - bit.zext(a.width), bit.select(a.ule(b), a.ult(b))
    return borrow.select(0, rest) if clamp else rest, borrow


@operation("V_SUBBREV_U32")
def subbrev(a: Value, b: Value, *, bit: Value, clamp: int) -> tuple[Value, Value]:
    return subb(b, a, bit=bit, clamp=clamp)


@operation("V_ADD_{U,I}{16,32} V_ADD_NC_U16 {S,V}_ADD_U64 V_PK_ADD_{U,I}16")
def add(a: Value, b: Value, *, signed: bool, clamp: int) -> Value:
    if not clamp:
        return a + b
    total, overflows = add_overflow(a, b) if signed else add_carry(a, b)
    return _saturated_if(overflows, total, signed, -1)


@operation("V_SUB_{U,I}{16,32} V_SUB_NC_U16 {S,V}_SUB_U64 V_PK_SUB_{U,I}16")
def sub(a: Value, b: Value, *, signed: bool, clamp: int) -> Value:
    if not clamp:
        return a - b
    rest, overflows = sub_overflow(a, b) if signed else sub_borrow(a, b)
    return _saturated_if(overflows, rest, signed, 0)


@operation("V_SUBREV_U{16,32}")
def subrev(a: Value, b: Value, *, clamp: int) -> Value:
    return sub(b, a, signed=False, clamp=clamp)


@operation("V_ADD3_U32")
def add3(a: Value, b: Value, c: Value) -> Value:
    return a + b + c


@operation("V_XAD_U32")
def xad(a: Value, b: Value, c: Value) -> Value:
    return (a ^ b) + c


@operation("V_ADD_LSHL_U32")
def add_lshl(a: Value, b: Value, amount: Value) -> Value:
    return lshl(a + b, amount)


@operation("V_LSHL_ADD_U32")
def lshl_add(a: Value, amount: Value, c: Value) -> Value:
    return lshl(a, amount) + c


@operation("V_LSHL_ADD_U64")
def lshl_add_u64(a: Value, amount: Value, c: Value) -> Value:
    return (a << (amount & 7)) + c


def _scalar_lshl_add(amount: int) -> None:
    @operation(f"S_LSHL{amount}_ADD_U32")
    def scalar_lshl_add(a: Value, b: Value) -> tuple[Value, Value]:
        low, high = ((a.zext(64) << amount) + b.zext(64)).split(32)
        return low, high.ne(0)


for _amount in (1, 2, 3, 4):
    _scalar_lshl_add(_amount)


@operation("S_ABS_I32")
def abs_(a: Value) -> Value:
    return a.sign.select(-a, a)


@operation("S_ABSDIFF_I32")
def absdiff(a: Value, b: Value) -> Value:
    return abs_(a - b)


# Products.


@operation(
    "S_MUL_I32 S_MULK_I32 V_MUL_LO_{U16,U32,I32} V_PK_MUL_LO_U16",
    "{S,V}_MUL_U64 S_MUL_U64_U32 S_MUL_I64_I32",
)
def mul(a: Value, b: Value) -> Value:
    return a * b


def _product(a: Value, b: Value, width: int, signed: bool) -> Value:
    """In 64 bits, of the low `width` bits of each."""
    return extend(a.bits(0, width), 64, signed) * extend(b.bits(0, width), 64, signed)


@operation("{S,V}_MUL_HI_{U,I}32")
def mul_hi(a: Value, b: Value, *, signed: bool) -> Value:
    return _product(a, b, 32, signed).bits(32, 32)


@operation("V_MUL_U32_U24 V_MUL_I32_I24")
def mul_24(a: Value, b: Value, *, signed: bool, clamp: int) -> Value:
    return narrow(_product(a, b, 24, signed), 32, signed, clamp)


@operation("V_MUL_HI_U32_U24 V_MUL_HI_I32_I24")
def mul_hi_24(a: Value, b: Value, *, signed: bool) -> Value:
    return _product(a, b, 24, signed).bits(32, 32)


@operation("V_MAD_U32_U24 V_MAD_I32_I24")
def mad_24(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> Value:
    return narrow(_product(a, b, 24, signed) + extend(c, 64, signed), 32, signed, clamp)


@operation("V_MAD_{U,I}16 V_PK_MAD_{U,I}16")
def mad_16(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> Value:
    return narrow(_product(a, b, 16, signed) + extend(c, 64, signed), c.width, signed, clamp)


@operation("V_MAD_U32_U16 V_MAD_I32_I16")
def mad_32_16(a: Value, b: Value, c: Bits32, *, signed: bool, clamp: int) -> Value:
    return mad_16(a, b, c, signed=signed, clamp=clamp)


@operation("V_MAD_U32")
def mad_32(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


@operation("V_MAD_NC_U64_U32 V_MAD_NC_I64_I32")
def mad_nc_64(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> Value:
    return add(_product(a, b, 32, signed), c, signed=signed, clamp=clamp)


@operation("V_MAD_U64_U32 V_MAD_I64_I32")
def mad_64(a: Value, b: Value, c: Value, *, signed: bool, clamp: int) -> tuple[Value, Value]:
    """The second result is bit 64 of the sum, which is its sign if it is signed."""
    product = _product(a, b, 32, signed)
    carry = add_carry(product, c)[1]
    total = add(product, c, signed=signed, clamp=clamp)
    return total, carry ^ product.sign ^ c.sign if signed else carry


# Order.


def _less(a: Value, b: Value, signed: bool) -> Value:
    return a.slt(b) if signed else a.ult(b)


@operation("V_MIN_{U,I}{16,32,64} V_PK_MIN_{U,I}16")
def min_(a: Value, b: Value, *, signed: bool) -> Value:
    return _less(a, b, signed).select(a, b)


@operation("V_MAX_{U,I}{16,32,64} V_PK_MAX_{U,I}16")
def max_(a: Value, b: Value, *, signed: bool) -> Value:
    return _less(a, b, signed).select(b, a)


@operation("S_MIN_{U,I}32")
def scalar_min(a: Value, b: Value, *, signed: bool) -> tuple[Value, Value]:
    return min_(a, b, signed=signed), _less(a, b, signed)


@operation("S_MAX_{U,I}32")
def scalar_max(a: Value, b: Value, *, signed: bool, gpu: Gpu) -> tuple[Value, Value]:
    """Equal sources set SCC in the manuals from CDNA3 and RDNA3 on, and not in earlier ones."""
    if gpu.generation >= 110 or (9, 4, 0) <= gpu.version < (10, 0, 0):
        return max_(a, b, signed=signed), ~_less(a, b, signed)
    return max_(a, b, signed=signed), _less(b, a, signed)


@operation("V_MIN3_{U,I}{16,32} V_PK_MIN3_{U,I}16")
def min3(a: Value, b: Value, c: Value, *, signed: bool) -> Value:
    return min_(min_(a, b, signed=signed), c, signed=signed)


@operation("V_MAX3_{U,I}{16,32} V_PK_MAX3_{U,I}16")
def max3(a: Value, b: Value, c: Value, *, signed: bool) -> Value:
    return max_(max_(a, b, signed=signed), c, signed=signed)


@operation("V_MINMAX_{U,I}32")
def minmax(a: Value, b: Value, c: Value, *, signed: bool) -> Value:
    return max_(min_(a, b, signed=signed), c, signed=signed)


@operation("V_MAXMIN_{U,I}32")
def maxmin(a: Value, b: Value, c: Value, *, signed: bool) -> Value:
    return min_(max_(a, b, signed=signed), c, signed=signed)


@operation("V_MED3_{U,I}{16,32}")
def med3(a: Value, b: Value, c: Value, *, signed: bool) -> Value:
    return minmax(a, b, maxmin(a, b, c, signed=signed), signed=signed)


# Packing with saturation.


@operation("V_CVT_PK_U16_U32 V_CVT_PK_I16_I32")
def cvt_pk_16(a: Value, b: Value, *, signed: bool) -> Bits32:
    return concat(*[saturate(extend(each, 64, signed), 16, signed) for each in (a, b)])


@operation("V_SAT_PK_U8_I16")
def sat_pk_u8(a: Bits32) -> Bits16:
    return concat(*[saturate(half, 8, False) for half in a.split(16)])


@operation("V_ASHR_PK_I8_I32")
def ashr_pk_i8(a: Value, b: Value, amount: Value) -> Bits16:
    return concat(*[saturate(ashr(each, amount), 8, True) for each in (a, b)])


@operation("V_ASHR_PK_U8_I32")
def ashr_pk_u8(a: Value, b: Value, amount: Value) -> Bits16:
    return concat(*[saturate(ashr(each, amount), 8, False) for each in (a, b)])
