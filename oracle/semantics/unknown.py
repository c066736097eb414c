"""Instructions that are observed or hashed as a whole, since what they compute is not modelled."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Final

from oracle.semantics.decoder import SCC, Decoder, Fields, instruction
from oracle.semantics.memory import in_acting_lanes
from oracle.semantics.operands import STACK_POINTER, Operand
from oracle.semantics.state import Site, State, Step, UnsupportedError, in_order, nothing
from oracle.semantics.value import Value
from pylower.isa import registers
from pylower.isa.opcodes import Encoding
from pylower.mir.model import Instr, Opaque, Reg

Reader = Callable[[State], Value]

_NOT_COMPARED: Final = frozenset({"cpol", "waitvdst", "waitvsrc", "waitexp"})
_ADDRESS: Final = frozenset({"vaddr", "srsrc", "soffset", "offset"})
_ASM_EFFECTS: Final = 1 | 16
"""The flags `sideeffect` and `maystore` of inline assembly."""
_FLAGS: Final = frozenset({"unorm", "da", "d16", "swz"})
_IMPLICIT_SOURCES: Final = ("$scc", "$m0")


def name_of(f: Fields, without: frozenset[str] = frozenset()) -> str:
    """The base operation, with the immediates that bear on what it does."""
    names, skipped = [info.name for info in f.opcode.operands], _NOT_COMPARED | without
    pairs = zip(names, f.instr.operands, strict=False)
    numbers = [(name, op) for name, op in pairs if isinstance(op, int) and name not in skipped]
    unnamed = [str(op) for name, op in numbers if not name]
    named = {name: op for name, op in numbers if name}
    return name_with(" ".join([f.opcode.operation, *unnamed]), named)


def name_with(operation: str, fields: Mapping[str, int]) -> str:
    """A field that is zero is left out, since not every encoding has it."""
    numbers = {name: bool(n) if name in _FLAGS else n for name, n in fields.items() if n}
    return " ".join([operation, *(f"{name}:{n:d}" for name, n in sorted(numbers.items()))])


def sources_of(d: Decoder, f: Fields, without: frozenset[str] = frozenset()) -> list[Operand]:
    """Each word of the registers that it reads. An image's implicit one is only for alignment."""
    reads_implicit = not (f.opcode.may_load or f.opcode.may_store)
    skipped = {at for name, at in f.opcode.index.items() if name in without}
    most = 1 if f.opcode.operation.startswith("DS_GWS") else None  # So is a pair here.
    return [
        each
        for at, op in enumerate(f.instr.operands)
        if isinstance(op, Reg) and not op.is_def and at not in skipped
        if not op.is_implicit or (op.is_virtual and reads_implicit) or op.name in _IMPLICIT_SOURCES
        for each in d.words(op)[:most]
    ]


def results_of(d: Decoder, instr: Instr) -> list[Operand]:
    return [each for reg in instr.defs() if not reg.is_implicit for each in d.words(reg)]


def write_hashes(
    state: State, name: str, values: Sequence[Value], results: Sequence[Operand]
) -> None:
    for number, result in enumerate(results):
        value = state.uninterpreted(name, [*values, state.constant(number)], result.width)
        result.write(state, value if result.per_lane else state.first_lane(value))


def hashed(name: str, sources: Sequence[Reader], results: Sequence[Operand]) -> Step:
    if not results:
        return nothing
    return lambda state: write_hashes(state, name, [read(state) for read in sources], results)


def effect(site: Site, name: str, sources: Sequence[Reader], results: Sequence[Operand]) -> Step:
    """Each lane is seen to do it. What it returns depends on how often the lane has done so."""

    def run(state: State) -> None:
        values, lanes = [read(state) for read in sources], state.acting(site.protected, 1)
        state.observe(site, lanes, values)
        if results:
            turn = in_acting_lanes(state, state.count(name, lanes), lanes)
            write_hashes(state, name, [*values, state.lane, turn], results)

    return run


def lane_site(d: Decoder, f: Fields, name: str, count: int, *, protected: bool) -> Site:
    if d.in_strict_expression and d.meaning.live_only and not protected:
        raise UnsupportedError(f"{f.instr.opcode} has an effect and stands in a strict expression")
    return site_of(name, d.where(f.instr), count, protected=protected)


def site_of(name: str, where: str, count: int, *, protected: bool) -> Site:
    labels = [f"word {n} of the operands" for n in range(count)]
    return Site(name, where, labels, channel="memory", protected=protected)


def memory_instruction(d: Decoder, f: Fields, address: Reader | None = None) -> Step:
    """`address` stands for the operands that it is made of."""
    without = _ADDRESS if address else frozenset()
    name, results = name_of(f, without), results_of(d, f.instr)
    sources = [each.read for each in sources_of(d, f, without)] + ([address] if address else [])
    d.unknown[name] += 1
    if not f.opcode.may_store and results:
        return hashed(name, sources, results)
    site = lane_site(d, f, name, len(sources), protected=is_protected(f))
    return effect(site, name, sources, results)


def is_protected(f: Fields) -> bool:
    """Whether a helper lane must not make this access to memory."""
    is_buffer = f.opcode.encoding in (Encoding.MUBUF, Encoding.MTBUF)
    return is_buffer and (f.opcode.is_atomic or f.opcode.is_exact_form)


def other_instruction(d: Decoder, f: Fields) -> Step:
    """A pseudo or a program control instruction with no meaning here."""
    instr = f.instr
    refuse_if_unsound(f)
    name, sources, results = name_of(f), sources_of(d, f), results_of(d, instr)
    d.unknown[name] += 1
    site = Site(name, d.where(instr), ["an operand"] * len(sources), per_lane=False, channel=name)

    def observe(state: State) -> None:
        state.observe(site, state.running, [source.read_all(state) for source in sources])

    result = hashed(name, [source.read for source in sources], results)
    return in_order(nothing if results else observe, result, clobber_scc_if_defined(instr))


def refuse_if_unsound(f: Fields) -> None:
    """A hash cannot stand for an instruction that changes which lanes or which code runs."""
    if f.instr.defines_exec:
        raise UnsupportedError(f"no meaning for {f.instr.opcode}, which writes EXEC")
    if f.instr.targets() or f.opcode.is_terminator:
        raise UnsupportedError(f"no meaning for {f.instr.opcode}, which branches")


def clobber_scc(state: State) -> None:
    SCC.write(state, state.junk("$scc", 1, False))


def clobber_scc_if_defined(instr: Instr) -> Step:
    return clobber_scc if any(reg.name == "$scc" for reg in instr.defs()) else nothing


def name_of_assembly(text: str) -> str:
    if re.search(r"saveexec|v_cmpx|s_\w+\s+exec", text):
        raise UnsupportedError("no meaning for INLINEASM that writes EXEC")
    return f"asm {text}"


def writes_mode(assembly: str) -> bool:
    return bool(re.search("s_setreg|s_round_mode|s_denorm_mode", assembly))


@instruction("INLINEASM")
def inline_asm(d: Decoder, f: Fields) -> Step:
    """Its results are a function of its inputs. It is an effect if it says that it has some."""
    instr = f.instr
    refuse_if_unsound(f)
    text, flags = instr.operands[:2]
    name = name_of_assembly(d.symbols.spelling(text))
    if any(registers.overlap(reg.name, STACK_POINTER) for reg in instr.defs()):
        raise UnsupportedError("no meaning for INLINEASM that writes the stack pointer")
    inputs = [reg for reg in instr.uses() if not reg.is_implicit]
    sources = [each.read for reg in inputs for each in d.words(reg)]
    # In a strictfp function LLVM says of any assembly that it may write MODE.
    kept = ("$scc",) if writes_mode(name) else ("$scc", "$mode")
    results = [each for reg in instr.defs() if reg.name not in kept for each in d.words(reg)]
    if isinstance(flags, int):
        has_effects = bool(flags & _ASM_EFFECTS)
    else:
        has_effects = isinstance(flags, Opaque) and bool(
            re.search("sideeffect|maystore", flags.text)
        )
    step = hashed(name, sources, results)
    if has_effects and not (results and d.in_strict_expression):
        site = lane_site(d, f, name, len(sources), protected=False)._replace(channel="asm")
        step = in_order(effect(site, name, sources, ()), step)
    return in_order(step, clobber_scc_if_defined(instr))
