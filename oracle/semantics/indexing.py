"""Reading and writing a tuple of registers at an index that is known only at run time.

A read outside the tuple is undefined, and a write outside it makes the whole tuple undefined.
"""

import re
from collections.abc import Callable, Sequence
from typing import Final

from oracle.semantics.decoder import M0, SCC, Decoder, Fields, instruction
from oracle.semantics.operands import Operand, Part
from oracle.semantics.state import State, Step, UnsupportedError, in_order, nothing
from oracle.semantics.value import Value
from pylower.isa import registers
from pylower.isa.opcodes import Encoding
from pylower.mir import model
from pylower.mir.model import Instr, Opaque, OperandError, Reg

Read = Callable[[State], Value]

_SIZES: Final = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32)
_SUBREGISTER_NUMBERS: Final = (
    *(3, *range(11, 172, 10)),
    *(180, 189, 198, 207, 216, 225, 234, 243, 251, 259, 266, 272, 277, 281),
)
"""Of `sub0` to `sub31`, which MIR prints as plain numbers in these pseudos."""
_LONGEST: Final = 32


def _sized(*stems: str) -> list[str]:
    return [f"{stem}_V{size}" for stem in stems for size in _SIZES]


def element(words: Sequence[Value], index: Value) -> Value:
    result = words[0]
    for number, word in enumerate(words[1:], 1):
        result = index.eq(number).select(word, result)
    return result.with_undefined(index.uge(len(words))).depending_on(index)


def with_elements(words: Sequence[Value], index: Value, new: Sequence[Value]) -> list[Value]:
    """With the new words in place of those from `index` on."""
    results = list(words)
    for offset, value in enumerate(new):
        results = [index.eq(n - offset).select(value, old) for n, old in enumerate(results)]
    is_outside = index.ugt(len(words) - len(new))
    return [each.with_undefined(is_outside).depending_on(index) for each in results]


def _read(results: Sequence[Operand], whole: Sequence[Operand], index: Read) -> Step:
    def run(state: State) -> None:
        words, first = [each.read(state) for each in whole], index(state)
        for offset, result in enumerate(results):
            result.write(state, element(words, first + offset))

    return run


def _write(
    results: Sequence[Operand], whole: Sequence[Operand], index: Read, new: Sequence[Read]
) -> Step:
    def run(state: State) -> None:
        words = [each.read(state) for each in whole]
        values = with_elements(words, index(state), [read(state) for read in new])
        for result, value in zip(results, values, strict=True):
            result.write(state, value)

    return run


def _plus(index: Operand, offset: int) -> Read:
    return lambda state: index.read(state).zext(32) + offset


def _tuple_around(instr: Instr, base: Reg) -> tuple[list[Reg], int]:
    """The tuple that an implicit operand names, and the place in it of the register that the index
    counts from. With no such operand, it is the registers from that one on."""
    if base.is_virtual:
        return [Reg(base.name)], registers.subregister_parts(base.sub)[0]
    first = registers.parts(base.name)[0]
    for reg in instr.uses():
        if reg.is_implicit and not reg.is_virtual and first in (parts := registers.parts(reg.name)):
            return [Reg(reg.name)], parts.index(first)
    if not (numbered := re.fullmatch(r"(\D+)(\d+)", first)):
        raise OperandError(instr, f"{instr.opcode} cannot index from {base.name}")
    return [Reg(f"{numbered[1]}{int(numbered[2]) + n}") for n in range(_LONGEST)], 0


def _indexed(d: Decoder, f: Fields, at: int) -> tuple[list[Operand], Read]:
    """The words that an operand can reach through M0, and the one that it does."""
    if f.opcode.encoding in (Encoding.SDWA, Encoding.DPP):
        raise UnsupportedError(f"no meaning for {f.instr.opcode}")
    regs, place = _tuple_around(f.instr, f.instr.reg(at))
    words = [each for reg in regs for each in d.words(reg)]
    return words, _plus(_m0_index(f, 0 if at else 16), place)


def _m0_index(f: Fields, low: int) -> Operand:
    """The bits of M0 that count. The `_2` forms have one field for the source, at bit 0, and one
    for the destination, at bit 16."""
    if "_indirect_" in f.opcode.operation:
        return Part(M0, 0, 8)
    return Part(M0, low, 10) if "_2_" in f.opcode.operation else M0


@instruction("S_MOVRELS_B32 S_MOVRELS_B64 V_MOVRELS_B32 V_MOV_B32_indirect_read")
def movrels(d: Decoder, f: Fields) -> Step:
    return _read(d.words(f.instr.reg(0)), *_indexed(d, f, 1))


@instruction("S_MOVRELD_B32 S_MOVRELD_B64 V_MOVRELD_B32 V_MOV_B32_indirect_write")
def movreld(d: Decoder, f: Fields) -> Step:
    whole, index = _indexed(d, f, 0)
    new = d.words(f.instr.operands[1], 2 if f.opcode.operation.endswith("B64") else 1)
    return _write(whole, whole, index, [each.read for each in new])


@instruction("V_MOVRELSD_B32 V_MOVRELSD_2_B32 S_MOVRELSD_2_B32")
def movrelsd(d: Decoder, f: Fields) -> Step:
    (whole, index), (sources, source_index) = _indexed(d, f, 0), _indexed(d, f, 1)

    def read(state: State) -> Value:
        return element([each.read(state) for each in sources], source_index(state))

    return _write(whole, whole, index, [read])


@instruction("S_SET_GPR_IDX_ON S_SET_GPR_IDX_IDX S_SET_GPR_IDX_MODE S_SET_GPR_IDX_OFF")
def set_gpr_idx(d: Decoder, f: Fields) -> Step:
    """They set fields of M0. Only the `V_MOV_B32_indirect` opcodes are taken to be indexed."""

    def set_field(name: str, low: int, width: int) -> Step:
        if name not in f:
            return nothing
        source, field = d.operand(f[name], width), Part(M0, low, width)
        return lambda state: field.write(state, state.first_lane(source.read(state)))

    return in_order(set_field("src0", 0, 8), set_field("src1", 12, 4), set_field("simm16", 12, 4))


# The pseudos name the tuple outright.


def _place(instr: Instr, op: model.Operand) -> int:
    """The first word of a subregister index."""
    if isinstance(op, Opaque):
        return registers.subregister_parts(op.text)[0]
    if op in _SUBREGISTER_NUMBERS:
        return _SUBREGISTER_NUMBERS.index(op)
    if isinstance(op, int) and op - 1 in _SUBREGISTER_NUMBERS:  # A pair follows its first word.
        return _SUBREGISTER_NUMBERS.index(op - 1)
    raise OperandError(instr, f"{instr.opcode} needs a subregister index")


def _clobbers(f: Fields) -> Step:
    """What the pseudo's expansion may overwrite."""
    clobbered = [
        each for name, each in (("$m0", M0), ("$scc", SCC)) if name in f.opcode.implicit_defs
    ]

    def run(state: State) -> None:
        for each in clobbered:
            each.write(state, state.junk("clobbered", each.width, False))

    return run


def _insert(d: Decoder, f: Fields, index: Read, new: model.Operand) -> Step:
    results, whole = d.words(f.instr.reg(0)), d.words(f.instr.reg(1))
    words = d.words(new, 2 if "_B64_" in f.opcode.operation else 1)
    return in_order(_write(results, whole, index, [each.read for each in words]), _clobbers(f))


def _extract(d: Decoder, f: Fields, index: Read) -> Step:
    results, whole = d.words(f.instr.reg(0)), d.words(f.instr.reg(1))
    return in_order(_read(results, whole, index), _clobbers(f))


@instruction(*_sized("SI_INDIRECT_SRC"))
def indirect_source(d: Decoder, f: Fields) -> Step:
    return _extract(d, f, _plus(d.operand(f["idx"]), f.immediate("offset")))


@instruction(*_sized("SI_INDIRECT_DST"))
def indirect_destination(d: Decoder, f: Fields) -> Step:
    return _insert(d, f, _plus(d.operand(f["idx"]), f.immediate("offset")), f["val"])


@instruction(*_sized("V_INDIRECT_REG_READ_GPR_IDX_B32"))
def read_gpr_idx(d: Decoder, f: Fields) -> Step:
    index, subregister = f.instr.operands[2:4]
    return _extract(d, f, _plus(d.operand(index), _place(f.instr, subregister)))


@instruction(*_sized("V_INDIRECT_REG_WRITE_GPR_IDX_B32"))
def write_gpr_idx(d: Decoder, f: Fields) -> Step:
    new, index, subregister = f.instr.operands[2:5]
    return _insert(d, f, _plus(d.operand(index), _place(f.instr, subregister)), new)


@instruction(
    *_sized("V_INDIRECT_REG_WRITE_MOVREL_B32"),
    *_sized("S_INDIRECT_REG_WRITE_MOVREL_B32", "S_INDIRECT_REG_WRITE_MOVREL_B64"),
)
def write_movrel(d: Decoder, f: Fields) -> Step:
    new, subregister = f.instr.operands[2:4]
    return _insert(d, f, _plus(M0, _place(f.instr, subregister)), new)
