"""Compares. V_CMP, V_CMPX and S_CMP differ only in where the bit goes."""

from collections.abc import Callable
from typing import Final

from oracle.semantics.floats import Float
from oracle.semantics.operations.bitwise import lshr
from oracle.semantics.operations.registry import operation
from oracle.semantics.value import Value

_EITHER_SIGN: Final[dict[str, Callable[[Value, Value], Value]]] = {
    "F": lambda a, b: a.constant(0, 1),
    "T": lambda a, b: a.constant(1, 1),
    "EQ": Value.eq,
    "NE": Value.ne,
    "LG": Value.ne,
}
_UNSIGNED: Final = {"LT": Value.ult, "LE": Value.ule, "GT": Value.ugt, "GE": Value.uge}
_SIGNED: Final = {"LT": Value.slt, "LE": Value.sle, "GT": Value.sgt, "GE": Value.sge}

FLOAT_PREDICATES: Final[dict[str, Callable[[Float, Float], Value]]] = {
    "F": lambda a, b: a.bits.constant(0, 1),
    "LT": Float.lt,
    "EQ": Float.eq,
    "LE": Float.le,
    "GT": Float.gt,
    "LG": lambda a, b: a.lt(b) | a.gt(b),
    "GE": Float.ge,
    "O": lambda a, b: ~(a.is_nan | b.is_nan),
    "U": lambda a, b: a.is_nan | b.is_nan,
    "NGE": lambda a, b: ~a.ge(b),
    "NLG": lambda a, b: ~(a.lt(b) | a.gt(b)),
    "NGT": lambda a, b: ~a.gt(b),
    "NLE": lambda a, b: ~a.le(b),
    "NEQ": lambda a, b: ~a.eq(b),
    "NLT": lambda a, b: ~a.lt(b),
    "TRU": lambda a, b: a.bits.constant(1, 1),
}


def _integer_compare(name: str, predicate: Callable[[Value, Value], Value]) -> None:
    @operation(f"{{V_CMP,V_CMPX,S_CMP,S_CMPK}}_{name}{{16,32,64}}")
    def compare(a: Value, b: Value) -> Value:
        return predicate(a, b)


def _float_compare(name: str, predicate: Callable[[Float, Float], Value]) -> None:
    @operation(f"{{V_CMP,V_CMPX,V_CMPS,V_CMPSX,S_CMP}}_{name}_F{{16,32,64}}")
    def compare(a: Float, b: Float) -> Value:
        return predicate(a, b)


for _sign, _orders in (("U", _UNSIGNED), ("I", _SIGNED)):
    for _name, _predicate in (_EITHER_SIGN | _orders).items():
        _integer_compare(f"{_name}_{_sign}", _predicate)
for _name, _float_predicate in FLOAT_PREDICATES.items():
    _float_compare(_name, _float_predicate)


@operation("V_CMP{,X}_CLASS_F{16,32,64}")
def compare_class(a: Float, classes: Value) -> Value:
    return a.is_in(classes)


@operation("S_BITCMP1_B{32,64}")
def bitcmp1(a: Value, index: Value) -> Value:
    return lshr(a, index).bit(0)


@operation("S_BITCMP0_B{32,64}")
def bitcmp0(a: Value, index: Value) -> Value:
    return ~bitcmp1(a, index)
