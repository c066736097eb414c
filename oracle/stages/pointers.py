"""Which of a function's live-in registers are pointers, where no signature says so."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Final, NamedTuple

from oracle.semantics.decoder import Fields, layout
from oracle.semantics.memory import Space
from oracle.semantics.operands import SHARED_APERTURE, words_of
from oracle.semantics.registers import Word
from oracle.semantics.value import Value
from oracle.stages.inputs import Bits, Choices, Free, Pointer, Rule, Sometimes
from pylower.isa.opcodes import Encoding, Opcode
from pylower.isa.opcodes import opcode as opcode_named
from pylower.mir.model import Function, Instr, Opaque, Reg

_KEEPS_WORDS: Final = frozenset(
    """COPY PHI S_MOV_B32 S_MOV_B64 V_MOV_B32 V_MOV_B64 V_READFIRSTLANE_B32 V_ADDC_U32 S_ADDC_U32
    V_ADD_U64_PSEUDO S_ADD_U64_PSEUDO V_ADD_U64 S_ADD_U64""".split()
)
"""Each word of the result is that word of a source, or the high word of an address plus a carry."""
_MOST_OFFSETS: Final = 8
_ADDRESSES: Final = {
    Encoding.FLAT: Space.GLOBAL,
    Encoding.GLOBAL: Space.GLOBAL,
    Encoding.SMEM: Space.GLOBAL,
    Encoding.DS: Space.LOCAL,
    Encoding.SCRATCH: Space.PRIVATE,
}


@cache
def _address_operand(opcode: Opcode) -> int | None:
    names = ("saddr", "sbase", "vaddr", "addr") if opcode.encoding in _ADDRESSES else ()
    return next((opcode.index[name] for name in names if name in opcode.index), None)


class _Origins(dict[Word, Word | None]):
    """The live-in that each word is a copy of, going through the blocks in their order."""

    def __init__(self, fn: Function) -> None:
        self._classes, self._size = fn.classes, fn.target.wave_size

    def __missing__(self, each: Word) -> Word | None:
        return each if each.name[0] == "$" else None

    def words(self, reg: Reg) -> list[Word]:
        return words_of(reg, self._classes.get(reg.name, ""), self._size)

    def follow(self, instr: Instr, operation: str) -> None:
        if not instr.operands or type(result := instr.operands[0]) is not Reg or not result.is_def:
            return
        if operation == "REG_SEQUENCE":
            for source, index in zip(instr.operands[1::2], instr.operands[2::2], strict=False):
                if type(source) is Reg and type(index) is Opaque and result.is_virtual:
                    part = result.replace(sub=index.text.removeprefix("%subreg."))
                    self._copy(part, [source])
        elif operation in _KEEPS_WORDS:
            self._copy(result, [reg for reg in instr.uses() if not reg.is_implicit][:2])
        elif not result.is_virtual:
            self._copy(result, [])

    def _copy(self, result: Reg, sources: list[Reg]) -> None:
        columns = [[self[each] for each in self.words(source)] for source in sources]
        for at, each in enumerate(self.words(result)):
            self[each] = next((c[at] for c in columns if at < len(c) and c[at]), None)


class _Use(NamedTuple):
    space: Space
    offset: int
    is_generic: bool
    """Whether the address may lie in any space."""


def _uses(fn: Function) -> dict[Word, list[_Use]]:
    """The live-ins that reach an address: its high word, if it has two."""
    origins, found = _Origins(fn), defaultdict(list)
    for instr in fn.instrs():
        opcode = layout(instr)
        if (at := _address_operand(opcode)) is not None and type(op := instr.operands[at]) is Reg:
            words, space = origins.words(op), _ADDRESSES[opcode.encoding]
            if len(words) == 1 + (space is Space.GLOBAL) and (origin := origins[words[-1]]):
                is_generic = opcode.encoding is Encoding.FLAT and "addrspace" not in instr.memory
                offset = Fields(instr, opcode).immediate("offset")
                found[origin].append(_Use(space, offset, is_generic))
        origins.follow(instr, opcode.operation)
    return found


@dataclass(frozen=True)
class _Accessed(Rule):
    """In half the waves it lies lower by one of its offsets, so that accesses through two pointers
    meet whatever their offsets are. A generic pointer may also meet one into LDS."""

    pointer: Pointer
    offsets: tuple[int, ...]
    may_be_local: bool

    def value(self, choices: Choices) -> Value:
        address, shared = self.pointer.value(choices), choices.noise("accesses")
        if self.may_be_local:
            local = replace(self.pointer, space=Space.LOCAL).value(choices)
            address = shared.bit(1).select(local.zext(64) | SHARED_APERTURE, address)
        choice = choices.noise(f"offset {self.pointer.region}").urem(len(self.offsets))
        for number, offset in enumerate(self.offsets):
            address = (shared.bit(0) & choice.eq(number)).select(address - offset, address)
        return address


def rules(fn: Function) -> dict[str, Rule]:
    """This is a guess, so now and then they hold any number."""
    found: dict[str, Rule] = {}
    has_lds = any(opcode_named(name).encoding is Encoding.DS for name in fn.opcodes())
    for region, (origin, uses) in enumerate(_uses(fn).items()):
        bank, space = origin.name.rstrip("0123456789"), uses[-1].space
        last, count = int(origin.name[len(bank) :] or -1), 1 + (space is Space.GLOBAL)
        offsets = {use.offset for use in uses if space is not Space.PRIVATE} or {0}
        pointer = _Accessed(
            Pointer(region, space, origin.per_lane),
            tuple(sorted(offsets)[:_MOST_OFFSETS]),
            has_lds and all(use.is_generic for use in uses),
        )
        for at in range(count if last >= count - 1 else 0):
            name = f"{bank}{last - count + 1 + at}"
            found[name] = Sometimes(Bits(pointer, 32 * at), Free(name, origin.per_lane))
    return found
