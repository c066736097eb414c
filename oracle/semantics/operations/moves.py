"""Moves, selects, and the scalar operations that write EXEC."""

from collections.abc import Callable

from oracle.semantics.floats import Float
from oracle.semantics.operations import bitwise
from oracle.semantics.operations.registry import Bits32, Pair, operation
from oracle.semantics.value import Value, concat


@operation(
    "S_MOV_B{32,64} S_MOV_B64_IMM S_MOVK_I32 V_MOV_B{16,32,64} V_MOV_B64_PSEUDO",
    "V_ACCVGPR_{READ,WRITE,MOV}_B32 AV_MOV_B{32,64}_IMM",
)
def mov(a: Value) -> Value:
    return a


@operation("V_PK_MOV_B32")
def pk_mov(a: Pair, b: Pair) -> Value:
    return concat(a.low, b.low)


@operation("V_SWAP_B{16,32}")
def swap(a: Value, b: Value) -> tuple[Value, Value]:
    """Each source is tied to the other result."""
    return a, b


@operation("S_CMOV_B{32,64} S_CMOVK_I32")
def cmov(a: Value, *, bit: Value, old: Value) -> Value:
    return bit.select(a, old)


@operation("S_CSELECT_B{32,64}")
def cselect(a: Value, b: Value, *, bit: Value) -> Value:
    return bit.select(a, b)


@operation("V_CNDMASK_B{16,32,64}")
def cndmask(a: Value, b: Value, *, bit: Value) -> Value:
    return bit.select(b, a)


@operation("S_PACK_LL_B32_B16")
def pack_ll(a: Value, b: Value) -> Value:
    return concat(a, b)


@operation("S_PACK_LH_B32_B16")
def pack_lh(a: Value, b: Bits32) -> Value:
    return concat(a, b.bits(16, 16))


@operation("S_PACK_HL_B32_B16")
def pack_hl(a: Bits32, b: Value) -> Value:
    return concat(a.bits(16, 16), b)


@operation("S_PACK_HH_B32_B16")
def pack_hh(a: Bits32, b: Bits32) -> Value:
    return concat(a.bits(16, 16), b.bits(16, 16))


@operation("V_PACK_B32_F16")
def pack_f16(a: Float, b: Float) -> Value:
    flushes = a.mode.flushes_inputs(16)
    return concat(a.flushed().bits, b.flushed().bits) if flushes else concat(a.bits, b.bits)


def _saveexec(name: str, combine: Callable[[Value, Value], Value]) -> None:
    @operation(f"S_{name}_SAVEEXEC_B{{32,64}}")
    def saveexec(a: Value, *, exec: Value) -> tuple[Value, Value]:
        return exec, combine(a, exec)


_saveexec("AND", bitwise.and_)
_saveexec("OR", bitwise.or_)
_saveexec("XOR", bitwise.xor)
_saveexec("NAND", bitwise.nand)
_saveexec("NOR", bitwise.nor)
_saveexec("XNOR", bitwise.xnor)
_saveexec("ANDN1", lambda a, exec: ~a & exec)
_saveexec("ANDN2", bitwise.andn2)
_saveexec("ORN1", lambda a, exec: ~a | exec)
_saveexec("ORN2", bitwise.orn2)


@operation("S_ANDN1_WREXEC_B{32,64}")
def andn1_wrexec(a: Value, *, exec: Value) -> tuple[Value, Value]:
    return ~a & exec, ~a & exec


@operation("S_ANDN2_WREXEC_B{32,64}")
def andn2_wrexec(a: Value, *, exec: Value) -> tuple[Value, Value]:
    return a & ~exec, a & ~exec
