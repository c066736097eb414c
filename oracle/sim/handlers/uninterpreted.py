"""The result of an opcode without a handler: a hash of the opcode and its operands' values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final

from oracle.sim import packed
from oracle.sim.cells import Cell
from oracle.sim.decoder import Decoder, nothing
from oracle.sim.errors import UnsupportedError
from oracle.sim.handlers.scalar_alu import read_all
from oracle.sim.machine import SCC, Machine, Op
from oracle.sim.meaning import crosses_lanes
from oracle.sim.packed import LANE_ID, WORD, Array, Vector
from oracle.sim.waves import Waves
from pylower.isa import registers
from pylower.isa.opcodes import opcode
from pylower.isa.registers import Bank
from pylower.mir.model import Instr, Reg

Reader = Callable[[Machine], Vector]

_STEP: Final = packed.word(0x9E3779B1)
_SCALAR_STEP: Final = 0x85EBCA6B
_DESCRIPTOR: Final = 4
"""Words in the smallest resource descriptor."""
_READS_MASK: Final = ("V_CNDMASK", "V_ADDC", "V_SUBB", "V_DIV_FMAS")
_IMPLICIT_SOURCES: Final = ("$scc", "$vcc", "$m0")


def refuse_if_unsound(instr: Instr) -> None:
    """A hash cannot stand for an instruction that changes which lanes run or what they see."""
    writes_exec = any(reg.name.startswith("$exec") for reg in instr.defs())
    if writes_exec or "EXEC_B" in instr.opcode or "CMPX" in instr.opcode:
        reason = "writes EXEC"
    elif instr.targets() or opcode(instr.opcode).is_terminator:
        reason = "branches"
    elif crosses_lanes(instr.opcode):
        reason = "crosses lanes"
    else:
        return
    raise UnsupportedError(f"no handler for {instr.opcode}, which {reason}")


def signature(d: Decoder, instr: Instr) -> str:
    """The opcode and the operands that are not registers."""
    operands = instr.operands[:1] if instr.opcode == "INLINEASM" else instr.operands
    words = [instr.opcode]
    for op in operands:
        if type(op) is int:
            words.append(str(op))
        elif type(op) is not Reg and (symbol := d.symbol(op)):
            words.append(symbol)
    return " ".join(words)


def sources_of(instr: Instr) -> list[Reg]:
    return [
        op
        for op in instr.operands
        if type(op) is Reg and not op.is_def
        if not op.is_implicit or op.is_virtual or op.name.startswith(_IMPLICIT_SOURCES)
    ]


def results_of(instr: Instr) -> list[Reg]:
    """The definitions, without those that only say that a larger register becomes live."""
    results: list[Reg] = []
    for reg in instr.defs():
        if not (reg.is_implicit and any(registers.overlap(reg.name, r.name) for r in results)):
            results.append(reg)
    return results


def _own_bit(cell: Cell) -> Reader:
    def read(m: Machine) -> Vector:
        bits, unknown = cell.scalar(m)
        return packed.selector(bits), unknown

    return read


def _digest_of(words: Sequence[Cell]) -> Reader:
    """Reads a wide scalar as one word, which a change to any one of its own changes."""

    def read(m: Machine) -> Vector:
        digest = unknown = 0
        for word in words:
            bits, its_unknown = word.scalar(m)
            digest = digest * _SCALAR_STEP + bits & packed.LOW
            unknown |= its_unknown
        return packed.broadcast(digest), packed.waves_with(unknown)

    return read


def readers_of(d: Decoder, instr: Instr, sources: Sequence[Reg]) -> list[Reader]:
    """A reader for each word that a lane's result depends on. Of a mask, a lane sees one bit."""
    readers: list[Reader] = []
    for reg in sources:
        is_carry = reg is sources[-1] and instr.opcode.startswith(_READS_MASK)
        if (is_carry or (reg.is_implicit and "$vcc" in reg.name)) and d.bank(reg) is Bank.SCALAR:
            readers.append(_own_bit(d.mask(reg)))
        elif len(words := d.words(reg)) >= _DESCRIPTOR and words[0].bank is Bank.SCALAR:
            readers.append(_digest_of(words))
        else:
            readers += [word.vector for word in words]
    return readers


def lane_number(m: Machine) -> Vector:
    return LANE_ID, 0


def _chained(waves: Waves, *values: Array) -> Array:
    state = waves.salt
    for words in values:
        state = (state + words) * _STEP
    return state


def combine(m: Machine, readers: Sequence[Reader], more: Sequence[Vector] = ()) -> Vector:
    values, unknown = [], 0
    for words, words_unknown in [*more, *[read(m) for read in readers]]:
        values.append(words)
        unknown |= words_unknown
    return m.results.of(_chained, m.waves, *values), unknown


def _word_from(setting: tuple[Waves, int], state: Array) -> Array:
    waves, key = setting
    return waves.shape(packed.mix(state ^ packed.word(key)))


def _mask_from(seed: int, state: Array) -> int:
    return packed.to_mask(packed.mix(state + packed.word(seed)) >> 31 != 0)


def lane_results(
    d: Decoder, instr: Instr, results: Sequence[Reg]
) -> Callable[[Machine, Array, int], None]:
    """Writes every result from each lane's hash. A scalar result is a lane mask."""
    seed = packed.digest(signature(d, instr))
    words: list[Cell] = []
    masks: list[Cell] = []
    clobbers_scc = False
    for reg in results:
        if reg.name == SCC:
            clobbers_scc = True
        elif d.bank(reg) is Bank.SCALAR:
            masks.append(d.mask(reg))
        else:
            words += d.words(reg)

    def write(m: Machine, state: Array, unknown: int) -> None:
        for part, word in enumerate(words):
            key = seed * (2 * part + 1)
            word.put_vector(m, (m.results.of(_word_from, (m.waves, key), state), unknown))
        for mask in masks:
            mask.put_scalar(m, m.results.of(_mask_from, seed, state) & m.on, unknown & m.on)
        if clobbers_scc:
            m.clobber_scc()

    return write


def hashed_lanes(d: Decoder, instr: Instr, results: Sequence[Reg], readers: list[Reader]) -> Op:
    write = lane_results(d, instr, results)
    return lambda m: write(m, *combine(m, readers or [lane_number]))


def hashed_scalars(d: Decoder, instr: Instr, results: Sequence[Reg], sources: Sequence[Reg]) -> Op:
    seed = packed.digest(signature(d, instr))
    cells = [word for reg in sources for word in d.words(reg)]
    words = [(word, reg.name == SCC) for reg in results for word in d.words(reg)]

    def run(m: Machine) -> None:
        values, unknown = read_all(m, cells)
        states = [*map(hash, zip(range(packed.WAVES), *map(packed.unpack, values), strict=True))]
        for part, (word, is_scc) in enumerate(words):
            hashes = [hash((seed, m.waves.round, part, state)) for state in states]
            if is_scc:
                m.put_scc(packed.pack(value >> 40 & 1 for value in hashes), unknown)
            else:
                shaped = map(m.waves.shape_scalar, range(packed.WAVES), hashes)
                word.put_scalar(m, packed.pack(shaped), unknown * WORD)

    return run


def hashed(d: Decoder, instr: Instr, sources: Sequence[Reg], extra: Sequence[Reader] = ()) -> Op:
    """Write the instruction's results from `sources`, and in vector lanes from `extra` too."""
    results = results_of(instr)
    if not results:
        return nothing
    is_vector = instr.opcode.startswith("V_") and not instr.opcode.startswith("V_S_")
    if is_vector or any(d.bank(reg) is not Bank.SCALAR for reg in (*results, *sources)):
        return hashed_lanes(d, instr, results, [*readers_of(d, instr, sources), *extra])
    return hashed_scalars(d, instr, results, sources)
