"""Instructions that move values unchanged: copies, selects, tuples and spills."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from re import Match

import numpy as np

from oracle.sim import cells, logic, packed
from oracle.sim.cells import Cell, HalfLanes, Lanes
from oracle.sim.decoder import Decoder, defines, handles, nothing, split
from oracle.sim.errors import UnsupportedError
from oracle.sim.machine import SCC, Machine, Op
from oracle.sim.packed import SLOT
from pylower.isa import registers
from pylower.isa.registers import Bank
from pylower.mir.model import DEF, UNDEF, Instr, Operand, Reg

Move = tuple[Cell, Cell]
"""A destination and its source."""

# Looking a member up in its enum costs as much as a call.
_SCALAR, _VECTOR, _BOOLEAN = Bank.SCALAR, Bank.VECTOR, Bank.BOOLEAN


def pair_up(d: Decoder, to: tuple[Cell, ...], source: Operand) -> list[Move]:
    """The moves that copy an operand to the cells `to`."""
    first = to[0]
    if len(to) == 1:
        word = d.word(source)
        is_mask = first.bank is _BOOLEAN and word.bank is not _VECTOR
        return [(first, d.mask(source) if is_mask else word)]
    if first.bank is _SCALAR and len(to) == 2:
        return [(cells.join(to), d.scalar(source, 64))]
    return list(zip(to, d.words(source, len(to)), strict=False))


def _is_lanewise(to: Cell, source: Cell) -> bool:
    return to.bank is _VECTOR or (to.bank is _BOOLEAN and source.bank is _VECTOR)


def _move(to: Cell, source: Cell) -> Op:
    if _is_lanewise(to, source):
        return lambda m: to.put_vector(m, source.active(m))

    def run(m: Machine) -> None:
        bits, unknown = source.scalar(m)
        to.put_scalar(m, bits, unknown)

    return run


def in_parallel(moves: Sequence[Move]) -> Op:
    """Read every source, then write every destination."""
    if len(moves) == 1:
        ((to, source),) = moves
        return _move(to, source)
    lanewise: list[Move] = []
    whole: list[Move] = []
    for to, source in moves:
        (lanewise if _is_lanewise(to, source) else whole).append((to, source))

    def run(m: Machine) -> None:
        vectors, scalars = [], []
        for to, source in lanewise:
            vectors.append((to, source.active(m)))
        for to, source in whole:
            scalars.append((to, source.scalar(m)))
        for to, (bits, unknown) in scalars:
            to.put_scalar(m, bits, unknown)
        for to, vector in vectors:
            to.put_vector(m, vector)

    return run


def copy(d: Decoder, to: Reg, source: Operand) -> Op:
    if to.name == SCC:
        value = cells.join(d.words(source))
        return lambda m: m.put_scc(*value.scalar(m))
    words = d.words(to)
    if len(words) == 1 and words[0].bank is not _BOOLEAN:
        return _move(words[0], d.word(source))
    if words[0].bank is _BOOLEAN and _is_scalar_number(d, source):
        number = d.word(source)
        return lambda m: words[0].put_vector(m, number.active(m))
    return in_parallel(pair_up(d, words, source))


def _is_scalar_number(d: Decoder, source: Operand) -> bool:
    """Whether it is an SGPR too narrow to be a mask. As a boolean, it is true unless it is zero."""
    is_scalar = type(source) is Reg and source.name != SCC and d.bank(source) is _SCALAR
    return is_scalar and 32 * len(d.words(source)) < d.size


def with_scc_clobber(instr: Instr, op: Op) -> Op:
    """Run `op`, then leave SCC unknown if the instruction says that it writes it."""
    if not defines(instr, SCC):
        return op

    def run(m: Machine) -> None:
        op(m)
        m.clobber_scc()

    return run


@handles(
    r"COPY|PRED_COPY|WQM|SOFT_WQM|STRICT_WWM|STRICT_WQM|WWM|EXIT_(STRICT_)?(WWM|WQM)"
    r"|S_MOV_B(32|64)(_IMM_PSEUDO)?|V_MOV_B(32|64)_(e32|e64|PSEUDO)|AV_MOV_B(32|64)_IMM_PSEUDO"
    r"|V_ACCVGPR_(READ|WRITE|MOV)_B32(_e64)?|S_INVERSE_BALLOT_U(32|64)",
    plain=True,
)
def _copy(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    return copy(d, instr.reg(0), instr.operands[1])


@handles("S_MOVK_I32", plain=True)
def _move_short(d: Decoder, instr: Instr, _: Match[str]) -> Op | None:
    value = instr.operands[1]
    return copy(d, instr.reg(0), (value & 0xFFFF ^ 0x8000) - 0x8000) if type(value) is int else None


@handles("SI_INIT_M0", plain=True)
def _init_m0(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    return copy(d, Reg("$m0"), instr.operands[0])


@handles(
    r"DBG_\w+|KILL|BUNDLE|CFI_INSTRUCTION|LIFETIME_\w+|FAKE_USE|(ENTER|EXIT)_PSEUDO_WM"
    r"|ADJCALLSTACK(UP|DOWN)|SI_MASKED_UNREACHABLE|SI_INIT_EXEC(_LO|_FROM_INPUT)?",
    plain=True,
)
def _no_code(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """SI_INIT_EXEC is here because it takes effect at entry, wherever it stands."""
    return with_scc_clobber(instr, nothing) if instr.opcode.startswith("ADJ") else nothing


@handles("IMPLICIT_DEF", plain=True)
def _implicit_scalar(d: Decoder, instr: Instr, _: Match[str]) -> Op | None:
    reg = instr.reg(0)
    if reg.name == SCC:
        return Machine.clobber_scc
    return None if d.bank(reg) is _VECTOR else copy(d, reg, reg.with_flags(add=UNDEF, remove=DEF))


@handles("IMPLICIT_DEF")
def _implicit_vector(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    words = d.words(instr.reg(0))
    if d.meaning.is_output:
        return nothing  # It reads no EXEC, so a pass may leave it where more lanes are on.
    return lambda m: forget_lanes(m, words, m.on)


def forget_lanes(m: Machine, words: Sequence[Cell], lanes: int) -> None:
    """Make some lanes of a vector register unknown."""
    for word in words:
        if isinstance(word, Lanes) and not isinstance(word, HalfLanes):
            values, unknown = m.vectors[word.name]
            m.vectors[word.name] = values, unknown | lanes


def forget_other_parts(d: Decoder, reg: Reg) -> Op:
    """A definition `undef %r.sub` leaves the rest of `%r` undefined."""
    written = registers.subregister_parts(reg.sub)
    others = [word for part, word in enumerate(d.words(Reg(reg.name))) if part not in written]
    junk = packed.junk_scalar(reg.name)[0] & packed.LOW

    def run(m: Machine) -> None:
        forget_lanes(m, others, m.on)
        for word in others:
            word.put_scalar(m, junk, packed.LOW)

    return run


def _part_of(d: Decoder, reg: Reg, index: Operand) -> tuple[Cell, ...]:
    if type(index) is int:
        raise UnsupportedError(f"no handler for the subregister index {index}; write %subreg.NAME")
    sub = d.symbol(index).removeprefix("%subreg.")
    if reg.is_virtual and not reg.sub:
        return d.words(reg.replace(sub=sub))
    parts = registers.subregister_parts(sub)
    return d.words(reg)[parts.start : parts.stop]


@handles("REG_SEQUENCE", plain=True)
def _reg_sequence(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    (result,), sources = split(instr)
    moves: list[Move] = []
    for source, index in zip(sources[::2], sources[1::2], strict=True):
        moves += pair_up(d, _part_of(d, result, index), source)
    return in_parallel(moves)


@handles("INSERT_SUBREG|SUBREG_TO_REG", plain=True)
def _insert_subregister(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    (result,), (whole, part, index) = split(instr)
    moves = pair_up(d, d.words(result), whole) + pair_up(d, _part_of(d, result, index), part)
    return in_parallel(moves)


@handles(r"S_(CSELECT|CMOV)_B(32|64)", plain=True)
def _scalar_select(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    bits = int(match[2])
    to, yes = d.scalar(instr.reg(0), bits), d.scalar(instr.operands[1], bits)
    no = to if match[1] == "CMOV" else d.scalar(instr.operands[2], bits)

    def run(m: Machine) -> None:
        scc, unknown = m.scc()
        to.put_scalar(m, *logic.choose((scc * SLOT, unknown * SLOT), yes.scalar(m), no.scalar(m)))

    return run


def select_lanes(m: Machine, to: Cell, mask: packed.Scalar, yes: Cell, no: Cell) -> None:
    bits, unknown = mask
    (a, a_unknown), (b, b_unknown) = yes.active(m), no.active(m)
    if unknown := unknown & m.on:
        unknown &= packed.to_mask(a != b) | a_unknown | b_unknown
    if a_unknown or b_unknown:
        unknown |= b_unknown ^ (a_unknown ^ b_unknown) & bits
    chosen = bits & m.on  # An output's mask has other inactive bits, and must share the result.
    to.put_vector(m, (m.results.of_two(packed.blend, chosen, a, b), unknown))


class _Signed(Cell):
    """A word with its sign bit cleared or flipped by a float modifier."""

    def __init__(self, word: Cell, modifier: int) -> None:
        self._word = word
        self._keep = np.uint32(0x7FFFFFFF if modifier & 2 else 0xFFFFFFFF)
        self._flip = np.uint32((modifier & 1) << 31)

    def vector(self, m: Machine) -> packed.Vector:
        words, unknown = self._word.vector(m)
        return words & self._keep ^ self._flip, unknown


def choices(d: Decoder, result: Reg, operands: Sequence[Operand]) -> list[tuple[Cell, Cell, Cell]]:
    """Each word of a select's result, first source and second source."""
    to = d.words(result)
    if len(operands) < 5:
        first, second = d.words(operands[0], len(to)), d.words(operands[1], len(to))
    else:
        first = _modified(d, operands[0], operands[1], len(to))
        second = _modified(d, operands[2], operands[3], len(to))
    return list(zip(to, first, second, strict=False))


def _modified(d: Decoder, modifier: Operand, op: Operand, count: int) -> tuple[Cell, ...]:
    if type(modifier) is int and modifier:
        return (_Signed(d.word(op), modifier),)
    return d.words(op, count)


@handles(r"V_CNDMASK_B(32|64|16)(_t16|_fake16)?_(e32|e64|PSEUDO)", plain=True)
def _vector_select(d: Decoder, instr: Instr, match: Match[str]) -> Op | None:
    (result,), sources = split(instr)
    has_modifiers = len(sources) >= 5
    if match[1] == "16" and has_modifiers and (sources[0] != 0 or sources[2] != 0):
        return None
    mask = d.vcc if match[3] == "e32" else d.mask(sources[4 if has_modifiers else 2])
    parts = choices(d, result, sources)

    def run(m: Machine) -> None:
        for word, no, yes in parts:
            select_lanes(m, word, mask.scalar(m), yes, no)

    return run


def in_lanes(op: Op, lanes: Callable[[Machine], int]) -> Op:
    """Run a vector operation in other lanes than the active ones."""

    def run(m: Machine) -> None:
        m.on = lanes(m) & m.group
        op(m)
        m.on = m.exec & m.group

    return run


def every_lane(m: Machine) -> int:
    return m.waves.lanes


@handles("WWM_COPY", plain=True)
def _whole_wave_copy(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    return in_lanes(copy(d, instr.reg(0), instr.operands[1]), every_lane)


@handles(r"SI_SPILL_(WWM_)?(S|V|A|AV)\d+_(SAVE|RESTORE)")
def _spill(d: Decoder, instr: Instr, match: Match[str]) -> Op:
    """A spill slot is one more register."""
    words = d.words(instr.operands[0])
    slot_class = f"{'sgpr' if match[2] == 'S' else 'vreg'}_1024"
    slot = cells.virtual_words(d.symbol(instr.operands[1]), "", slot_class, d.size)[: len(words)]
    moves = zip(slot, words, strict=True) if match[3] == "SAVE" else zip(words, slot, strict=True)
    op = in_parallel(list(moves))
    return in_lanes(op, every_lane) if match[1] else op
