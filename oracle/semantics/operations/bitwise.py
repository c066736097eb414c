"""Logic, shifts, bit fields and bit counts."""

from oracle.semantics.operations.registry import Bits16, operation
from oracle.semantics.value import Value, concat, whole_quads


@operation("S_AND_B{32,64} V_AND_B{16,32}")
def and_(a: Value, b: Value) -> Value:
    return a & b


@operation("S_OR_B{32,64} V_OR_B{16,32}")
def or_(a: Value, b: Value) -> Value:
    return a | b


@operation("S_XOR_B{32,64} V_XOR_B{16,32}")
def xor(a: Value, b: Value) -> Value:
    return a ^ b


@operation("S_NOT_B{32,64} V_NOT_B{16,32}")
def not_(a: Value) -> Value:
    return ~a


@operation("S_NAND_B{32,64}")
def nand(a: Value, b: Value) -> Value:
    return ~(a & b)


@operation("S_NOR_B{32,64}")
def nor(a: Value, b: Value) -> Value:
    return ~(a | b)


@operation("S_XNOR_B{32,64} V_XNOR_B32")
def xnor(a: Value, b: Value) -> Value:
    return ~(a ^ b)


@operation("S_ANDN2_B{32,64}")
def andn2(a: Value, b: Value) -> Value:
    return a & ~b


@operation("S_ORN2_B{32,64}")
def orn2(a: Value, b: Value) -> Value:
    return a | ~b


@operation("V_AND_OR_B32")
def and_or(a: Value, b: Value, c: Value) -> Value:
    return a & b | c


@operation("V_OR3_B32")
def or3(a: Value, b: Value, c: Value) -> Value:
    return a | b | c


@operation("V_XOR3_B32")
def xor3(a: Value, b: Value, c: Value) -> Value:
    return a ^ b ^ c


@operation("V_BFI_B32")
def bfi(mask: Value, a: Value, b: Value) -> Value:
    return mask & a | ~mask & b


def _truth_table(table: int, *inputs: Value) -> Value:
    """An input that the table does not depend on may be undefined."""
    first, *rest = inputs
    size = 1 << len(rest)
    clear, set_ = table & (1 << size) - 1, table >> size & (1 << size) - 1

    def given(half: int) -> Value:
        return _truth_table(half, *rest) if rest else first.constant(-half)

    if clear == set_:
        return given(clear)
    no, yes = given(clear), given(set_)
    return bfi(first, yes, no) | yes & no


@operation("V_BITOP3_B{16,32}")
def bitop3(a: Value, b: Value, c: Value, *, bitop3: int) -> Value:
    return _truth_table(bitop3, a, b, c)


@operation("V_BITOP2_B32")
def bitop2(a: Value, b: Value, *, bitop3: int) -> Value:
    return _truth_table(bitop3, a, b, a.constant(0))


@operation("S_WQM_B{32,64}")
def wqm(a: Value) -> Value:
    return whole_quads(a)


@operation("S_QUADMASK_B{32,64}")
def quadmask(a: Value) -> Value:
    return concat(*[quad.ne(0) for quad in a.split(4)]).zext(a.width)


@operation("S_BITREPLICATE_B64_B32")
def bitreplicate(a: Value) -> Value:
    return concat(*[bit.sext(2) for bit in a.split(1)])


@operation("S_BREV_B{32,64} V_BFREV_B32")
def brev(a: Value) -> Value:
    return a.bitreverse()


# Shifts take their amount modulo the width.


@operation("{S,V}_LSHL_B{32,64}")
def lshl(a: Value, amount: Value) -> Value:
    return a << (amount & a.width - 1)


@operation("{S,V}_LSHR_B{32,64}")
def lshr(a: Value, amount: Value) -> Value:
    return a >> (amount & a.width - 1)


@operation("{S,V}_ASHR_I{32,64}")
def ashr(a: Value, amount: Value) -> Value:
    return a.ashr(amount & a.width - 1)


@operation("V_LSHLREV_B{16,32,64} V_PK_LSHLREV_B16")
def lshlrev(amount: Value, a: Value) -> Value:
    return lshl(a, amount)


@operation("V_LSHRREV_B{16,32,64} V_PK_LSHRREV_B16")
def lshrrev(amount: Value, a: Value) -> Value:
    return lshr(a, amount)


@operation("V_ASHRREV_I{16,32,64} V_PK_ASHRREV_I16")
def ashrrev(amount: Value, a: Value) -> Value:
    return ashr(a, amount)


@operation("V_LSHL_OR_B32")
def lshl_or(a: Value, amount: Value, c: Value) -> Value:
    return lshl(a, amount) | c


@operation("V_ALIGNBIT_B32")
def alignbit(high: Value, low: Value, amount: Bits16) -> Value:
    return (concat(low, high) >> (amount & 31)).bits(0, 32)


@operation("V_ALIGNBYTE_B32")
def alignbyte(high: Value, low: Value, amount: Bits16) -> Value:
    return alignbit(high, low, amount << 3)


@operation("V_PERM_B32")
def perm(high: Value, low: Value, selectors: Value) -> Value:
    """Selectors 8 to 11 spread the sign of a 16-bit word; 12 is zero, and the rest are 0xff."""
    both = concat(low, high)

    def byte(selector: Value) -> Value:
        plain = (both >> (selector << 3)).bits(0, 8)
        sign = (both >> (selector << 4 & 48 | 15)).bit(0)
        return selector.ult(8).select(plain, selector.ult(12).select(sign, selector.ne(12)).sext(8))

    return concat(*map(byte, selectors.split(8)))


# Bit fields.


def field(a: Value, offset: Value, count: Value, signed: bool) -> Value:
    one = a.constant(1)
    bits = (ashr if signed else lshr)(a, offset) & (one << count) - 1
    if not signed:
        return bits
    sign = one << count - 1
    return (bits ^ sign) - sign


@operation("V_BFE_{U,I}32")
def bfe(a: Value, offset: Value, count: Value, *, signed: bool) -> Value:
    return field(a, offset, count & 31, signed)


@operation("S_BFE_{U,I}{32,64}")
def scalar_bfe(a: Value, control: Value, *, signed: bool) -> Value:
    return field(a, control, control >> 16 & 127, signed)


@operation("S_BFM_B{32,64} V_BFM_B32")
def bfm(count: Value, offset: Value, *, width: int) -> Value:
    return lshl(lshl(count.constant(1, width), count) - 1, offset)


@operation("S_BITSET0_B{32,64}")
def bitset0(index: Value, *, old: Value) -> Value:
    return old & ~lshl(old.constant(1), index)


@operation("S_BITSET1_B{32,64}")
def bitset1(index: Value, *, old: Value) -> Value:
    return old | lshl(old.constant(1), index)


@operation("S_SEXT_I32_I8")
def sext_i8(a: Value) -> Value:
    return a.bits(0, 8).sext(32)


@operation("S_SEXT_I32_I16 V_CVT_I32_I16")
def sext_i16(a: Value) -> Value:
    return a.sext(32)


@operation("V_CVT_U32_U16")
def zext_u16(a: Value) -> Value:
    return a.zext(32)


# Counts. A search that finds nothing gives -1.


@operation("S_BCNT1_I32_B{32,64}")
def bcnt1(a: Value) -> Value:
    return a.ctpop().resize(32)


@operation("S_BCNT0_I32_B{32,64}")
def bcnt0(a: Value) -> Value:
    return bcnt1(~a)


@operation("V_BCNT_U32_B32")
def bcnt(a: Value, b: Value) -> Value:
    return a.ctpop() + b


@operation("V_MBCNT_LO_U32_B32")
def mbcnt_lo(mask: Value, b: Value, *, lane: Value) -> Value:
    return bcnt(mask & (lane.constant(1) << lane) - 1, b)


@operation("V_MBCNT_HI_U32_B32")
def mbcnt_hi(mask: Value, b: Value, *, lane: Value) -> Value:
    return mbcnt_lo(mask, b, lane=lane.ult(32).select(0, lane - 32))


@operation("S_FF1_I32_B{32,64} V_FFBL_B32")
def first_one(a: Value) -> Value:
    return a.eq(0).select(-1, a.cttz().resize(32))


@operation("S_FF0_I32_B{32,64}")
def first_zero(a: Value) -> Value:
    return first_one(~a)


@operation("S_FLBIT_I32_B{32,64} V_FFBH_U32")
def leading_zeros(a: Value) -> Value:
    return a.eq(0).select(-1, a.ctlz().resize(32))


@operation("S_FLBIT_I32 S_FLBIT_I32_I64 V_FFBH_I32")
def leading_signs(a: Value) -> Value:
    return leading_zeros(a ^ a.sign.sext(a.width))


@operation("V_PRNG_B32")
def prng(a: Value) -> Value:
    return a << 1 ^ a.sign.sext(32) & 197
