"""Writing results: lane masks, SCC, EXEC, halves of registers and SDWA's selector."""

from collections.abc import Callable
from typing import Any, Final

from oracle.semantics.binding.dpp import Dpp
from oracle.semantics.binding.layout import Layout, Result
from oracle.semantics.binding.sources import OP_SEL_HI, SDWA_FIELDS, Read, is_half, whole
from oracle.semantics.decoder import SCC, Decoder, Fields
from oracle.semantics.operands import Operand, Part, Undefined
from oracle.semantics.state import State
from oracle.semantics.value import Value, concat
from pylower.mir.model import Reg

Write = Callable[[State, Any], None]

_EXEC: Final = Reg("$exec")
_SIGN_EXTEND: Final = 1
_PRESERVE: Final = 2
_KEEP_HIGH_HALF_ON_GFX9: Final = ("V_MAC_", "V_MADAK_", "V_MADMK_", "V_FMAC_")


def writer(d: Decoder, f: Fields, layout: Layout, dpp: Dpp | None) -> Write:
    """Writes what the operation's function returns, and all else that the opcode defines."""
    implicit = f.opcode.implicit_defs
    if not layout.results or layout.results[0].width == 1:
        return SCC.write if layout.is_scalar else _compare(d, f, layout, dpp)
    write = _value(d, f, layout, layout.results[0], dpp)
    if layout.has_second_result:
        write = both(write, _second(d, f, layout, dpp))
    elif "$scc" in implicit and not layout.is_pseudo:
        write = _setting_scc(write)
    if layout.is_pseudo:
        for name, register in (("$scc", SCC), ("$vcc", d.vcc)):
            write = _clobbering(write, register) if name in implicit else write
    return write


def both(first: Write, second: Write) -> Write:
    def write(state: State, results: tuple[Value, Value]) -> None:
        first(state, results[0])
        second(state, results[1])

    return write


def _setting_scc(inner: Write) -> Write:
    def write(state: State, value: Value) -> None:
        inner(state, value)
        SCC.write(state, value.ne(0))

    return write


def _clobbering(inner: Write, register: Operand) -> Write:
    def write(state: State, results: Any) -> None:
        inner(state, results)
        register.write(state, state.junk("clobbered", register.width, False))

    return write


def _second(d: Decoder, f: Fields, layout: Layout, dpp: Dpp | None) -> Write:
    if len(layout.results) == 1:
        if "$exec" in f.opcode.implicit_defs:
            return _setting_scc(d.operand(_EXEC, layout.results[0].width).write)
        return SCC.write if layout.is_scalar else _lane_mask(d, [d.vcc], dpp)
    result = layout.results[1]
    if result.width > 1:
        return _value(d, f, layout, result, dpp)
    to = d.mask(f.instr.reg(result.at))
    if layout.is_scalar:
        return lambda state, bit: to.write(state, bit.sext(d.size))
    return _lane_mask(d, [to], dpp)


def _compare(d: Decoder, f: Fields, layout: Layout, dpp: Dpp | None) -> Write:
    implicit = f.opcode.implicit_defs
    masks = [d.mask(f.instr.reg(result.at)) for result in layout.results]
    if "$vcc" in implicit and not masks:
        masks.append(d.vcc)
    if "$exec" in implicit:
        masks.append(d.mask(_EXEC))
    return _lane_mask(d, masks, dpp)


def _lane_mask(d: Decoder, masks: list[Operand], dpp: Dpp | None) -> Write:
    """A lane that is inactive, or that DPP leaves out, gets zero."""
    size = d.size

    def write(state: State, bit: Value) -> None:
        mask = (bit & dpp.writes(state) if dpp else bit).ballot(size) & state.exec
        for each in masks:
            each.write(state, mask)

    return write


def old(d: Decoder, f: Fields, result: Result, width: int) -> Operand:
    """What the destination held: the operand that is tied to it, if there is one."""
    tied = [at for at, info in enumerate(f.opcode.operands) if info.tied_to == result.at]
    if tied:
        return whole(d, f.instr.operands[tied[0]], width)
    implicit = [reg for reg in f.instr.uses() if reg.is_implicit and "tied" in reg.suffix]
    reg = implicit[0] if implicit else f.instr.reg(result.at)
    return whole(d, reg if implicit else Reg(reg.name, sub=reg.sub), width)


def _value(d: Decoder, f: Fields, layout: Layout, result: Result, dpp: Dpp | None) -> Write:
    reg, is_sdwa = f.instr.reg(result.at), "dst_sel" in f
    width = 32 if result.width == 16 and (is_sdwa or not is_half(d, reg)) else result.width
    write: Write = whole(d, reg, width).write
    if dpp:
        write = _only_where(write, dpp.writes, old(d, f, result, width))
    if is_sdwa:
        return _sdwa(d, f, result, write)
    return write if width == result.width else _half(d, f, layout, result, write)


def _only_where(inner: Write, writes: Read, otherwise: Operand) -> Write:
    return lambda state, value: inner(state, writes(state).select(value, otherwise.read(state)))


def _sdwa(d: Decoder, f: Fields, result: Result, inner: Write) -> Write:
    (low, count), unused = SDWA_FIELDS[f.immediate("dst_sel")], f.immediate("dst_unused")
    kept = old(d, f, result, 32) if unused == _PRESERVE and count < 32 else None
    others = ~((1 << count) - 1 << low)

    def write(state: State, value: Value) -> None:
        field = value.resize(count)
        word = (field.sext(32) if unused == _SIGN_EXTEND else field.zext(32)) << low
        inner(state, word | kept.read(state) & others if kept else word)

    return write


def _half(d: Decoder, f: Fields, layout: Layout, result: Result, inner: Write) -> Write:
    """A result of 16 bits in a register of 32."""
    reg, generation = f.instr.reg(result.at), d.target.generation
    if not d.is_vector(reg):
        # The hardware clears the high half. But a pass may move the instruction to the VALU.
        free = 0xFFFF_0000 if reg.is_virtual and not d.meaning.is_candidate else 0
        return lambda state, half: inner(state, half.zext(32).with_undefined(state.constant(free)))
    keeps_on_gfx9 = "op_sel" in f or layout.name.startswith(_KEEP_HIGH_HALF_ON_GFX9)
    if generation < 90 or (generation == 90 and not keeps_on_gfx9):
        return lambda state, value: inner(state, value.zext(32))
    is_high = "MIXHI" in layout.name or (
        "op_sel_hi" not in f and f.immediate("src0_modifiers") & OP_SEL_HI != 0
    )
    other = Part(_other_half(d, f, reg), 0 if is_high else 16, 16)
    if is_high:
        return lambda state, value: inner(state, concat(other.read(state), value))
    return lambda state, value: inner(state, concat(value, other.read(state)))


def _other_half(d: Decoder, f: Fields, reg: Reg) -> Operand:
    """The word that it is in. To LLVM, a virtual register that is defined anew keeps nothing."""
    if "vdst_in" in f:
        return d.operand(f["vdst_in"])
    if reg.is_virtual:
        return Undefined("the other half", 32, True)
    return d.operand(Reg(reg.name))
