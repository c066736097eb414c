"""MFMA, SMFMAC, WMMA and SWMMAC. They ignore EXEC: they read and write every lane.

Each word of the result is an uninterpreted function of the factors in all lanes, and of the word
of the accumulator that is in its place.
"""

import operator
import re
from collections.abc import Sequence
from typing import Final

from oracle.semantics import lanes
from oracle.semantics.cross_lane import sharing
from oracle.semantics.decoder import Decoder, Fields
from oracle.semantics.operands import Constant, Operand
from oracle.semantics.state import State, Step
from oracle.semantics.value import Value
from pylower.isa.opcodes import Opcode
from pylower.mir.model import Reg

_FAMILIES: Final = re.compile(r"V_(MFMA|SMFMAC|WMMA|SWMMAC)_(?!LD_SCALE)")
_SOURCES: Final = ("src0", "src1", "src2", "idx", "scale_src0", "scale_src1", "srcTiedDef")
_HINTS: Final = ("matrix_a_reuse", "matrix_b_reuse")


def is_matrix(opcode: Opcode) -> bool:
    return _FAMILIES.match(opcode.operation) is not None and "vdst" in opcode.index


def _words(d: Decoder, f: Fields, name: str) -> list[Operand]:
    """An immediate stands for the same number in every element."""
    op, info = f[name], f.opcode.operands[f.opcode.index[name]]
    if not isinstance(op, int):
        return d.words(op)
    count = max(info.bits // 32, 1)
    if info.type == "f64":
        return [Constant(op >> 32 * (n % 2), 32) for n in range(count)]
    is_half = info.type.endswith("16") and -0x8000 <= op <= 0xFFFF
    return [Constant((op & 0xFFFF) * 0x10001 if is_half else op, 32)] * count


def multiply(d: Decoder, f: Fields) -> Step:
    results, shared = d.words(f["vdst"]), sharing(d)
    accumulator_name = "srcTiedDef" if "srcTiedDef" in f else "src2"
    accumulator = _words(d, f, accumulator_name)
    factors = [name for name in _SOURCES if name in f and name != accumulator_name]
    sources = [each for name in factors for each in _words(d, f, name)]
    fields = [
        f"{name}:{f[name]}"
        for name in sorted(f.opcode.index)
        if name not in _SOURCES + _HINTS and not isinstance(f[name], Reg) and f[name] != 0
    ]
    name = " ".join([f.opcode.operation.replace("_TIED", ""), *fields])

    def run(state: State) -> None:
        words = [shared(state, each.read_all(state)) for each in sources]
        addends = [each.read_all(state) for each in accumulator]
        # LLVM lets it overwrite the lanes that a caller has off, so those are left as they are.
        own_lanes = (state.launched | state.exec).inverse_ballot() & state.running
        values = product(state, name, words, addends, len(results))
        for result, value in zip(results, values, strict=True):
            result.write_lanes(state, value, own_lanes)

    return run


def product(
    state: State, name: str, factors: Sequence[Value], addends: Sequence[Value], count: int
) -> list[Value]:
    """The `count` words of the result."""
    own = state.uninterpreted(name, [*factors, state.lane], 32)
    whole, each = lanes.reduce(own, state.lane, state.size, operator.add), len(addends) // count
    places = (
        [whole, state.lane + state.size * n, *addends[n * each :][:each]] for n in range(count)
    )
    return [state.uninterpreted(name, operands, 32) for operands in places]
