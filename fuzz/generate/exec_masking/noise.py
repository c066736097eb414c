"""Instructions to put between and after those of a pattern, aimed at the pattern's registers."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Final

from fuzz.generate.exec_masking.compares import compare
from fuzz.generate.exec_masking.machine import (
    INLINE_CONSTANTS,
    VECTORS,
    Machine,
    define,
    enclosing,
    is_vector,
    scalar_move,
    scalar_op,
    use,
)
from fuzz.generate.exec_masking.patterns import Pattern
from fuzz.generate.operands import instruction
from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import IMPLICIT, UNDEF, Instr, Operand, Reg

_Source = Callable[[Machine, Pattern], list[Instr]]

# Runs that put the two ends of a pattern on either side of each of the pass's search limits.
_PADDING: Final = (2, 3, 4, 5, 7, 8, 9, 10, 17, 18, 19, 20, 21, 22, 23, 24)
_READS_OF_SCC: Final = ("scc-noise", "all-branches")
_READS_OF_MASKS: Final = (
    "later-reads",
    "live-results",
    "neighbours",
    "parts",
    "stray-operands",
    "all-branches",
    "bundles",
)


def between(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Something for a gap between two steps."""
    return machine.choices.pick(_sources(machine.features, False))(machine, pattern)


def after(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Something for the rest of the pattern's block, or for the start of a successor."""
    return machine.choices.pick(_sources(machine.features, True))(machine, pattern)


def read_link(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Keep alive a register that links two steps, or a part of it."""
    link = machine.choices.pick((pattern.masks[0], *pattern.masks))
    return _read(machine, _some_view(machine, link))


def stale_values(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Old values in the registers that a pattern is about to write, without `dead` flags.

    If the pass then loses a definition, the result is a wrong value and not a verifier error.
    """
    features = machine.features
    instrs = []
    if not features.isdisjoint(_READS_OF_SCC):
        instrs.append(machine.scalar_compare())
    if not features.isdisjoint(_READS_OF_MASKS):
        instrs += [scalar_move(name, 5) for name in pattern.results]
    machine.unflagged.update(instrs)
    return instrs


@lru_cache(maxsize=16)
def _sources(features: frozenset[str], is_after: bool) -> tuple[_Source, ...]:
    weights: tuple[tuple[str, int, _Source], ...] = (
        ("later-reads", 2, _read_mask) if is_after else ("reads", 4, _read_mask),
        ("reads", 3, _read_source),
        ("writes", 3, _write_mask),
        ("writes", 2, _write_source),
        ("neighbours", 6, _write_beside_mask),
        ("exec-noise", 3, _touch_exec),
        ("scc-noise", 2, _touch_scc),
        ("mode-noise", 3, _write_mode),
        ("bare-copies", 1, _bare_copy),
        ("debug", 4, _debug),
        ("padding", 2, _padding),
    )
    enabled = [source for name, count, source in weights if name in features for _ in range(count)]
    return (_unrelated_scalar, _unrelated_vector, _unrelated_scalar, *enabled)


def _unrelated_scalar(machine: Machine, pattern: Pattern) -> list[Instr]:
    return _unrelated_copy(machine)


def _unrelated_copy(machine: Machine) -> list[Instr]:
    words = machine.choices.pick((1, 2))
    return [machine.copy(machine.sink(words), machine.scalar_input(words))]


def _unrelated_vector(machine: Machine, pattern: Pattern) -> list[Instr]:
    return [machine.store(machine.choices.pick(VECTORS))]


def _some_view(machine: Machine, name: str) -> str:
    """The register, one of its words, or a tuple around it."""
    if not machine.sometimes("parts", 0.5):
        return name
    return machine.choices.pick((*parts(name), enclosing(name, 2), enclosing(name, 4)))


def _compare_source(machine: Machine, pattern: Pattern) -> str:
    """A view of something that the pattern's compare reads."""
    names = [
        parts(reg.name)[0] if reg.name.endswith("16") and is_vector(reg.name) else reg.name
        for step in pattern.steps
        if opcode(step.opcode).is_vector_compare
        for reg in step.uses()
        if not reg.flags
    ]
    return _some_view(machine, machine.choices.pick(names or VECTORS))


def _read_mask(machine: Machine, pattern: Pattern) -> list[Instr]:
    return _read(machine, _some_view(machine, machine.choices.pick(pattern.masks)))


def _read_source(machine: Machine, pattern: Pattern) -> list[Instr]:
    return _read(machine, _compare_source(machine, pattern))


def _write_mask(machine: Machine, pattern: Pattern) -> list[Instr]:
    name = _some_view(machine, machine.choices.pick(pattern.masks))
    if len(parts(name)) == machine.words and name != "$vcc_hi" and machine.choices.chance(0.2):
        return [compare(machine, name, pattern.masks)]
    return _write(machine, name)


def _write_beside_mask(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Overwrite a part of a mask or the other half of its pair, then read what is left."""
    mask = machine.choices.pick(pattern.masks)
    if mask == "$vcc_hi":  # In wave32 this writes only the low half, though it names the pair.
        operands: list[Operand] = [machine.choices.pick(INLINE_CONSTANTS), use(VECTORS[0])]
        write = [instruction("V_CMP_LT_U32_e32", *operands)]
    elif others := [word for word in parts(enclosing(mask, 2)) if word != mask]:
        write = _write(machine, machine.choices.pick(others))
    else:
        write = []
    return write + _read(machine, mask)


def _write_source(machine: Machine, pattern: Pattern) -> list[Instr]:
    return _write(machine, _compare_source(machine, pattern))


def _read(machine: Machine, name: str) -> list[Instr]:
    """Make the value of a register show in a store or at S_ENDPGM."""
    words = len(parts(name))
    if is_vector(name):
        if words == 4:
            return [Instr("S_NOP", [0, Reg(name, IMPLICIT)])]
        return [machine.store(name) if words == 1 else machine.store(VECTORS[0], name)]
    if machine.sometimes("undef", 0.2):
        return [Instr("S_NOP", [0, Reg(name, IMPLICIT | UNDEF)])]
    if words == 4:
        return [Instr("COPY", [define(machine.sink(4)), use(name)])]
    if machine.choices.chance(0.3) and not name.startswith("$exec"):
        return [_read_by_other_unit(machine, name)]
    sink = machine.sink(words)
    if machine.choices.chance(0.4):
        reader = scalar_op("S_XOR", sink, use(name), use(machine.scalar_input(words)))
    else:
        reader = machine.copy(sink, name)
    if not machine.sometimes("bundles", 0.5):
        return [reader]
    others = _unrelated_copy(machine) if machine.choices.chance(0.4) else []
    return _bundled(machine.choices.shuffled([reader, *others]))


def _read_by_other_unit(machine: Machine, name: str) -> Instr:
    """A reader of one or two SGPRs that is not in the scalar ALU."""
    words, vector = len(parts(name)), machine.choices.pick(VECTORS)
    if machine.spelling.has_scalar_stores and machine.sometimes("scalar-stores", 0.5):
        opcode = "S_STORE_DWORD_IMM" if words == 1 else "S_STORE_DWORDX2_IMM"
        return instruction(opcode, use(name), sbase=use(machine.scalar_input(2)))
    if words == machine.words and machine.choices.chance(0.6):
        sources: dict[str, Operand] = {"src0": use(vector), "src1": 7, "src2": use(name)}
        return instruction("V_CNDMASK_B32_e64", define(vector), **sources)
    # As a spill does. It writes a VGPR and yet does not depend on EXEC.
    word, lane = machine.choices.pick(parts(name)), machine.choices.below(4)
    return Instr("V_WRITELANE_B32", [define(vector), use(word), lane, use(vector)])


def _bundled(members: list[Instr]) -> list[Instr]:
    for instr in members:
        instr.bundled = True
    regs = [reg for part in (Instr.defs, Instr.uses) for instr in members for reg in part(instr)]
    return [Instr("BUNDLE", [reg.with_flags(add=IMPLICIT) for reg in regs]), *members]


def _write(machine: Machine, name: str) -> list[Instr]:
    """Give a register another value, which may or may not depend on its old one."""
    words = len(parts(name))
    if is_vector(name):
        return [machine.vector_op(machine.choices.pick(parts(name)))]
    source = machine.scalar_input(words)
    if words == 4:
        return [Instr("COPY", [define(name), use(source)])] if name != source else []
    kind = machine.choices.below(4)
    if kind == 0:
        return [machine.copy(name, source)]
    if kind == 1:
        return [scalar_move(name, machine.choices.pick((-1, *INLINE_CONSTANTS)))]
    left = use(name) if kind == 2 else machine.choices.pick(INLINE_CONSTANTS)
    return [scalar_op(machine.choices.pick(("S_XOR", "S_OR")), name, left, use(source))]


def _touch_exec(machine: Machine, pattern: Pattern) -> list[Instr]:
    name = _some_view(machine, machine.exec)
    return _write(machine, name) if machine.choices.chance(0.5) else _read(machine, name)


def _touch_scc(machine: Machine, pattern: Pattern) -> list[Instr]:
    if machine.choices.chance(0.3):
        return [machine.scalar_compare()]
    return [instruction("S_CSELECT_B32", define(machine.sink(1)), 11, 22)]


def _write_mode(machine: Machine, pattern: Pattern) -> list[Instr]:
    """Switch the flushing of denormals: bits 4 to 7 of the MODE register."""
    field = 1 | 4 << 6 | 3 << 11
    return [instruction("S_SETREG_IMM32_B32", machine.choices.below(16), field)]


def _bare_copy(machine: Machine, pattern: Pattern) -> list[Instr]:
    """A VGPR copy as allocation leaves it, before it gets its `implicit $exec`."""
    first, second = machine.choices.shuffled(VECTORS)[:2]
    return [Instr("COPY", [define(first), use(second)])]


def _debug(machine: Machine, pattern: Pattern) -> list[Instr]:
    name = _some_view(machine, machine.choices.pick([*pattern.masks, *machine.inputs]))
    return [Instr("DBG_PHI", [use(name), 1]) for _ in range(machine.choices.pick((1, 1, 2, 5)))]


def _padding(machine: Machine, pattern: Pattern) -> list[Instr]:
    return [Instr("S_NOP", [0]) for _ in range(machine.choices.pick(_PADDING))]
