"""Reading a source: literals, halves, SDWA's selectors and the modifiers."""

from collections.abc import Callable
from typing import Any, Final

from oracle.semantics.binding.layout import Layout, Source
from oracle.semantics.decoder import SCC, Decoder, Fields
from oracle.semantics.floats import Float, pattern_of
from oracle.semantics.operands import Constant, Operand, Part
from oracle.semantics.operations.registry import Pair
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat
from pylower.isa.opcodes import Encoding
from pylower.mir import model
from pylower.mir.model import UNDEF, OperandError, Reg

Read = Callable[[State], Any]

NEG: Final = 1
ABS: Final = 2
NEG_HI: Final = 2
OP_SEL: Final = 4
OP_SEL_HI: Final = 8
SEXT: Final = 16
"""Up to LLVM 20, an integer source of SDWA has it in the place of NEG."""

SDWA_FIELDS: Final = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))
"""The lowest bit and the width that each selector names."""

_INLINE_DOUBLES: Final = frozenset(
    {pattern_of(sign * number, 64) for sign in (1, -1) for number in (0.5, 1, 2, 4)}
    | {0x3FC45F306DC9C882}  # 1/(2*pi)
)


class Words(Operand):
    """An operand of over 64 bits."""

    def __init__(self, words: list[Operand]) -> None:
        self._words, self.width, self.per_lane = words, 32 * len(words), words[0].per_lane

    def read_all(self, state: State) -> Value:
        return concat(*[each.read_all(state) for each in self._words])

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        for each, word in zip(self._words, value.split(32), strict=True):
            each.write_lanes(state, word, lanes)


def whole(d: Decoder, op: model.Operand, width: int) -> Operand:
    if width <= 64:
        return d.operand(op, width)
    return Words([d.operand(op, 32, first) for first in range(width // 32)])


def immediate(f: Fields, at: int | None, default: int = 0) -> int:
    if at is None:
        return default
    if not isinstance(number := f.instr.operands[at], int):
        raise OperandError(f.instr, f"operand {at} of {f.instr.opcode} must be an immediate")
    return number


def is_half(d: Decoder, op: model.Operand) -> bool:
    """Whether it is a register of 16 bits, which needs no op_sel."""
    return isinstance(op, Reg) and d.width(op) == 16


def is_inline64(number: int) -> bool:
    return -16 <= number <= 64 or number % 2**64 in _INLINE_DOUBLES


def literal64(d: Decoder, f: Fields, number: int, *, is_float: bool, is_signed: bool) -> int:
    """What the hardware makes of an immediate in a 64-bit operand. Unless it is an inline
    constant, only 32 bits of it are encoded: the high half of a float, else the low half."""
    if is_inline64(number) or (d.meaning.literals_as_written and f.instr.opcode == "S_MOV_B64"):
        return number
    is_vop3 = f.opcode.encoding in (Encoding.VOP3, Encoding.VOP3P)
    if d.target.gpu.version >= (12, 5, 0) and not is_vop3:
        return number
    if is_float:
        return number >> 32 << 32
    return (number + 2**31) % 2**32 - 2**31 if is_signed else number % 2**32


def operand(d: Decoder, f: Fields, layout: Layout, source: Source) -> Operand:
    """The bits that the hardware fetches, before any selector or modifier."""
    op, width = f.instr.operands[source.at], source.width
    if not isinstance(op, int):
        needs_word = width == 16 and (source.modifiers is not None) and not is_half(d, op)
        return whole(d, op, 32 if needs_word else width)
    if width == 64 and not layout.is_pseudo:
        is_double = source.kind is Float and not layout.is_packed
        op = literal64(d, f, op, is_float=is_double, is_signed=layout.is_signed)
    elif source.name == "simm16":
        op = (op + 0x8000) % 0x10000 - 0x8000 if layout.is_signed else op % 0x10000
    return Constant(op, 32 if width == 16 and source.modifiers is not None else width)


def reader(f: Fields, layout: Layout, source: Source, fetched: Operand) -> Read:
    """Gives a `Pair` for a packed source, and else a `Value`."""
    if layout.is_packed or source.kind is Pair:
        return _pair(f, source, fetched)
    if source.modifiers is None:
        return fetched.read
    modifiers, width = immediate(f, source.modifiers), source.width
    if source.selector is not None:
        return _sdwa(f, layout, source, fetched)
    if "_MIX" in layout.name:
        width = 16 if modifiers & OP_SEL_HI else 32
    elif "neg_lo" in f:
        modifiers &= ~NEG_HI
    if width < fetched.width:
        fetched = Part(fetched, 16 if modifiers & OP_SEL else 0, width)
    return _with_sign(fetched.read, width, modifiers)


def _with_sign(read: Read, width: int, modifiers: int) -> Read:
    """abs comes before neg."""
    sign = 1 << width - 1
    if modifiers & ABS:
        return lambda state: read(state) | sign if modifiers & NEG else read(state) & ~sign
    return (lambda state: read(state) ^ sign) if modifiers & NEG else read


def _sdwa(f: Fields, layout: Layout, source: Source, fetched: Operand) -> Read:
    modifiers, width = immediate(f, source.modifiers), source.width
    low, count = SDWA_FIELDS[immediate(f, source.selector)]
    info = f.opcode.operands[source.at]
    has_sign = source.kind is Float or "CNDMASK" in layout.name
    if has_sign or (layout.function is None and "f" in info.type):
        modifiers &= ~SEXT  # The encoding has that bit only for a source without NEG and ABS.
    else:
        modifiers = SEXT if modifiers & (NEG | SEXT) else 0
    field = Part(fetched, low, min(count, width))
    extend = Value.sext if modifiers & SEXT else Value.zext
    return _with_sign(lambda state: extend(field.read(state), width), width, modifiers)


def _pair(f: Fields, source: Source, fetched: Operand) -> Read:
    """Outside VOP3P there is no op_sel, and a modifier is for both elements."""
    modifiers, width = immediate(f, source.modifiers), source.width // 2
    if "op_sel_hi" in f:
        selects = modifiers & OP_SEL, modifiers & OP_SEL_HI
        signs = modifiers & NEG, NEG if modifiers & NEG_HI else 0
    else:
        selects, signs = (0, 1), (modifiers, modifiers)
    low, high = (
        _with_sign(Part(fetched, width if is_high else 0, width).read, width, sign)
        for is_high, sign in zip(selects, signs, strict=True)
    )
    return lambda state: Pair(low(state), high(state))


def bit(d: Decoder, f: Fields, layout: Layout) -> Read:
    """The condition or the carry that comes in.

    LLVM flags the mask of V_CNDMASK `undef` where it comes from V_SET_INACTIVE, but it is read.
    """
    if layout.mask is None and layout.is_scalar:
        return SCC.read
    op = None if layout.mask is None else f.instr.operands[layout.mask]
    if isinstance(op, Reg) and not op.is_virtual and "CNDMASK" in layout.name:
        op = op.with_flags(remove=UNDEF)
    mask = d.vcc if op is None else d.mask(op)
    if layout.is_scalar:
        return lambda state: mask.read(state).ne(0)
    return lambda state: mask.read(state).inverse_ballot()
