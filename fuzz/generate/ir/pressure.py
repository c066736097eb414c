"""Register pressure, which makes spills, and constraints, which make copies between banks."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir.builder import Builder, Rule, Statement, on_gpu
from fuzz.generate.ir.types import mangled
from fuzz.generate.ir.writer import Value, constant
from pylower.ir.types import (
    I32,
    I64,
    Type,
    VectorType,
)


def _hold(b: Builder) -> None:
    """A long vector that is stored now and again at the end of its scope, so it stays live."""
    uniform = b.only_uniform or b.choices.chance(0.4)  # 32 would not fit the limit on SGPRs.
    type_ = VectorType(b.choices.pick((8, 16, 16, 16 if uniform else 32)), I32)
    with b.uniformly(uniform):
        vector = b.op("xor", b.input(type_), constant(type_, b.number(32)))
    b.observe(b.call(f"vector.reduce.xor.{mangled(type_)}", I32, vector))
    b.offer(vector)


def _clobber(b: Builder) -> None:
    """Empty assembly that takes most of the registers that the function may have."""
    banks = b.choices.pick(("v", "s", "vs"))
    ranges = {
        "v": range(b.choices.pick((0, 2, 6)), 34),
        "s": range(b.choices.pick((4, 12, 34)), 96),
    }
    reserved = range(30, 34)  # The return address, and the stack and frame pointers.
    names = [
        f"~{{{bank}{n}}}"
        for bank in banks
        for n in ranges[bank]
        if bank == "v" or n not in reserved
    ]
    b.do(f'call void asm sideeffect "", "{",".join(names)}"()')


def _constrained(b: Builder, type_: Type) -> Value:
    """Assembly with no effect, whose result is some function of its operand."""
    banks = "va" if b.target.gpu.has_agprs else "v"
    value = b.operand(type_, 0.15)
    result, source = b.choices.pick(banks), b.choices.pick(f"0{banks}")
    text = f'call {type_} asm "; {b.name("$0 $1 ")}", "={result},{source}"({value})'
    return b.emit(type_, text, value, b.lane)


_IN_WORDS: Final = (I32, I64, *(VectorType(count, I32) for count in (2, 3, 4)))
RULES: Final = (Rule("assembly", 2, _IN_WORDS.__contains__, _constrained, on_gpu()),)
STATEMENTS: Final = (
    Statement("live-values", 3, _hold, on_gpu()),
    Statement("clobbers", 3, _clobber, on_gpu()),
)
