"""Instructions that touch the world outside the wave: memory, exports, calls and returns."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from re import Match
from typing import Final

from oracle.sim import cells, packed
from oracle.sim.decoder import Decoder, handles, nothing
from oracle.sim.errors import UnsupportedError
from oracle.sim.handlers import uninterpreted
from oracle.sim.handlers.moves import forget_lanes
from oracle.sim.machine import Effect, Machine, Op, Site
from oracle.sim.packed import Scalar, Vector
from pylower.isa.registers import Bank
from pylower.mir.model import UNDEF, Instr, Opaque, Reg

_WRITES_MEMORY: Final = re.compile(
    r"^EXP($|_)|STORE|ATOMIC(?!_FENCE)|_LDS_|^DS_(?!READ|LOAD|NOP|PARAM|DIRECT|BVH)"
    r"|^S_(SENDMSG|BARRIER|TRAP)"
)
_SWAPS_IF_EQUAL: Final = re.compile("(GLOBAL|FLAT)_ATOMIC_CMPSWAP")
_READS_MEMORY: Final = re.compile("LOAD|^DS_READ")
_PROTECTED: Final = re.compile(r"^EXP($|_)|^IMAGE_|^BUFFER_ATOMIC|_exact")
_OTHERS_MAY_WRITE: Final = re.compile("volatile|monotonic|acquire|seq_cst")
_CALLER_SAVED_VECTORS: Final = [cells.Lanes(f"$vgpr{number}") for number in range(40)]

_Reader = Callable[[Machine], Scalar | Vector]


def _observers(
    reg: Reg, register_class: str, size: int, whole_wave: bool
) -> tuple[list[str], list[_Reader]]:
    words = cells.register_words(reg, register_class, size)
    name = f"{reg.name}.{reg.sub}" if reg.sub else reg.name
    labels = [name] if len(words) == 1 else [f"word {n} of {name}" for n in range(len(words))]
    return labels, [
        word.scalar if word.bank is Bank.SCALAR else word.vector if whole_wave else word.active
        for word in words
    ]


_LANE_OBSERVERS: Final = cells.tabled(partial(_observers, whole_wave=False))
_WAVE_OBSERVERS: Final = cells.tabled(partial(_observers, whole_wave=True))


def _observed(d: Decoder, regs: Sequence[Reg], whole_wave: bool) -> tuple[list[str], list[_Reader]]:
    """A label and a reader for each word of the registers."""
    labels: list[str] = []
    readers: list[_Reader] = []
    observers = (_WAVE_OBSERVERS if whole_wave else _LANE_OBSERVERS)(d.size)
    for reg in regs:
        its_labels, its_readers = observers(d.classes.get(reg.name, ""))(reg)
        labels += its_labels
        readers += its_readers
    return labels, readers


def lane_effect(d: Decoder, instr: Instr, regs: Sequence[Reg], *, protected: bool) -> Op:
    """Record that each active lane performs the instruction, with these operands."""
    labels, readers = _observed(d, regs, whole_wave=False)
    site = Site(uninterpreted.signature(d, instr), instr, d.block, labels, protected)
    wide = d.meaning.wide
    if d.in_strict_expression and d.meaning.filtered and not protected:
        raise UnsupportedError(f"{instr.opcode} has an effect and stands in a strict expression")

    def run(m: Machine) -> None:
        lanes = m.on
        if m.filtered and (lanes := lanes & m.live) != m.on and not wide:
            m.drop(packed.waves_with(m.on ^ lanes), "turns on a lane that is not live")
            lanes &= m.on
        if lanes:
            m.effects.append(Effect(site, lanes, [read(m) for read in readers]))
            m.count_effect(lanes)

    return run


def wave_effect(d: Decoder, key: str, instr: Instr | None, regs: Sequence[Reg]) -> Op:
    """Record something that a wave does whatever its EXEC is."""
    labels, readers = _observed(d, regs, whole_wave=True)
    site = Site(key, instr, d.block, labels)
    lanes = d.lanes
    return lambda m: m.wave_effects.append(
        Effect(site, m.group & lanes, [read(m) for read in readers])
    )


def in_order(*ops: Op) -> Op:
    steps = [op for op in ops if op is not nothing]
    if len(steps) == 1:
        return steps[0]

    def run(m: Machine) -> None:
        for op in steps:
            op(m)

    return run


def _unknown_in_helpers(d: Decoder, instr: Instr) -> Op:
    words = [word for reg in instr.defs() for word in d.words(reg)]

    def run(m: Machine) -> None:
        if m.filtered:
            forget_lanes(m, words, m.on & ~m.live)

    return run if words else nothing


@cache
def writes_memory(opcode: str) -> bool:
    return bool(_WRITES_MEMORY.search(opcode))


@cache
def _is_protected(opcode: str) -> bool:
    return bool(_PROTECTED.search(opcode))


def _addresses(instr: Instr) -> list[Reg]:
    """What the result of a memory instruction depends on; not the half that a D16 load keeps."""
    sources = [reg for reg in uninterpreted.sources_of(instr) if not reg.flags & UNDEF]
    keeps_half = "_D16" in instr.opcode and type(instr.explicit()[-1]) is Reg
    return [reg for reg in sources if not (keeps_half and reg is instr.explicit()[-1])]


def _mostly_succeeding(d: Decoder, instr: Instr, hashed: Op) -> Op:
    """A compare-and-swap finds what it expects in three tries of four, so that retries end."""
    results = d.words(instr.reg(0))
    expected = d.words(instr.reg(2))[len(results) :]

    def run(m: Machine) -> None:
        wanted = [word.vector(m) for word in expected]
        hashed(m)
        state, _ = uninterpreted.combine(m, [uninterpreted.lane_number, Machine.effect_count])
        lucky = packed.to_mask(packed.mix(state) >> 30 != 0)
        for word, (value, unknown) in zip(results, wanted, strict=False):
            found, found_unknown = word.vector(m)
            word.put_vector(m, (packed.blend(lucky, value, found), unknown | found_unknown))

    return run


def _write(d: Decoder, instr: Instr) -> Op:
    operands = uninterpreted.sources_of(instr)
    if instr.opcode.startswith("S_"):
        key = uninterpreted.signature(d, instr)
        # A loop may go round again for helper lanes alone, and so repeat a scalar effect.
        record = nothing if d.meaning.wide else wave_effect(d, key, instr, operands)
        return in_order(record, uninterpreted.hashed(d, instr, operands))
    record = lane_effect(d, instr, operands, protected=_is_protected(instr.opcode))
    if not instr.defs():
        return record
    result = uninterpreted.hashed(d, instr, _addresses(instr), [Machine.effect_count])
    if _SWAPS_IF_EQUAL.match(instr.opcode):
        result = _mostly_succeeding(d, instr, result)
    return in_order(record, result, _unknown_in_helpers(d, instr))


def _load(d: Decoder, instr: Instr) -> Op:
    """Memory changes with each of the lane's effects, but helper lanes' effects are not fixed."""
    if d.meaning.wide or "invariant" in instr.memory:
        return uninterpreted.hashed(d, instr, _addresses(instr))
    load = uninterpreted.hashed(d, instr, _addresses(instr), [Machine.effect_count])
    if _OTHERS_MAY_WRITE.search(instr.memory):
        return in_order(load, lambda m: m.count_effect(m.on))
    return load


def memory_or_hash(d: Decoder, instr: Instr) -> Op:
    """The meaning of an instruction that no handler took."""
    if writes_memory(instr.opcode) or "store" in instr.memory.partition(" from ")[0]:
        return _write(d, instr)
    uninterpreted.refuse_if_unsound(instr)
    if _READS_MEMORY.search(instr.opcode):
        return _load(d, instr)
    return uninterpreted.hashed(d, instr, uninterpreted.sources_of(instr))


@handles("INLINEASM")
def _inline_asm(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    uninterpreted.refuse_if_unsound(instr)
    if re.search(r"saveexec|v_cmpx|s_\w+\s+exec", d.symbol(instr.operands[0])):
        raise UnsupportedError("no handler for INLINEASM that writes EXEC")
    operands = uninterpreted.sources_of(instr)
    result = uninterpreted.hashed(d, instr, operands)
    if instr.defs() and d.in_strict_expression:
        return result
    return in_order(lane_effect(d, instr, operands, protected=False), result)


def _arguments(instr: Instr) -> list[Reg]:
    return [reg for reg in instr.uses() if not reg.name.startswith(("$exec", "$mode"))]


def _clobbers(d: Decoder, instr: Instr) -> Op:
    """Forget the registers that no standard calling convention preserves."""
    if not any(type(op) is Opaque and op.text.startswith("csr_") for op in instr.operands):
        return nothing

    def run(m: Machine) -> None:
        forget_lanes(m, _CALLER_SAVED_VECTORS, m.on)
        m.put("$vcc", *packed.junk_scalar("$vcc"))
        m.clobber_scc()

    return run


@handles("SI_CALL(_ISEL)?|S_SWAPPC_B64")
def _call(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    results = instr.defs()
    vectors = [reg for reg in results if d.bank(reg) is Bank.VECTOR]
    scalars = [reg for reg in results if d.bank(reg) is Bank.SCALAR]
    readers: list[uninterpreted.Reader] = [uninterpreted.lane_number, Machine.effect_count]
    return in_order(
        lane_effect(d, instr, _arguments(instr), protected=False),
        _clobbers(d, instr),
        uninterpreted.hashed_lanes(d, instr, vectors, readers),
        uninterpreted.hashed_scalars(d, instr, scalars, []),
        _unknown_in_helpers(d, instr),
    )


def end_wave(m: Machine) -> None:
    m.end(m.group)


def fall_off(m: Machine) -> None:
    m.fell_off |= m.group
    m.end(m.group)


@handles(r"S_ENDPGM\w*|SI_RETURN\w*|SI_TCRETURN\w*|S_SETPC_B64(_return)?|SI_CS_CHAIN_TC_W(32|64)")
def _return(d: Decoder, instr: Instr, _: Match[str]) -> Op:
    """After S_ENDPGM nobody sees EXEC; after a return the caller does."""
    vectors: list[Reg] = []
    scalars: list[Reg] = []
    for reg in _arguments(instr):
        (scalars if d.bank(reg) is Bank.SCALAR else vectors).append(reg)
    steps = []
    if vectors or not instr.opcode.startswith("S_ENDPGM") or len(instr.uses()) > len(scalars):
        steps.append(lane_effect(d, instr, vectors, protected=False))
    if scalars:
        steps.append(wave_effect(d, instr.opcode, instr, scalars))
    return in_order(*steps, end_wave)
