"""Which of a function's live-in registers are pointers, where no signature says so."""

from collections.abc import Iterator
from functools import cache
from typing import Final

from oracle.semantics.decoder import layout
from oracle.semantics.memory import Space
from oracle.semantics.operands import words_of
from oracle.semantics.registers import Word
from oracle.stages.inputs import Bits, Free, Pointer, Rule, Sometimes
from pylower.isa.opcodes import Encoding, Opcode
from pylower.mir.model import Function, Instr, Opaque, Reg

_KEEPS_WORDS: Final = frozenset(
    """COPY PHI S_MOV_B32 S_MOV_B64 V_MOV_B32 V_MOV_B64 V_READFIRSTLANE_B32 V_ADDC_U32 S_ADDC_U32
    V_ADD_U64_PSEUDO S_ADD_U64_PSEUDO V_ADD_U64 S_ADD_U64""".split()
)
"""Each word of the result is that word of a source, or the high word of an address plus a carry."""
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


def _addresses(fn: Function) -> Iterator[tuple[Word, Space]]:
    """The live-ins that reach an address: its high word, if it has two."""
    origins = _Origins(fn)
    for instr in fn.instrs():
        opcode = layout(instr)
        if (at := _address_operand(opcode)) is not None and type(op := instr.operands[at]) is Reg:
            words, space = origins.words(op), _ADDRESSES[opcode.encoding]
            if len(words) == 1 + (space is Space.GLOBAL) and (origin := origins[words[-1]]):
                yield origin, space
        origins.follow(instr, opcode.operation)


def rules(fn: Function) -> dict[str, Rule]:
    """This is a guess, so now and then they hold any number."""
    found: dict[str, Rule] = {}
    for region, (origin, space) in enumerate(dict(_addresses(fn)).items()):
        bank = origin.name.rstrip("0123456789")
        last, count = int(origin.name[len(bank) :] or -1), 1 + (space is Space.GLOBAL)
        pointer = Pointer(region, space, origin.per_lane)
        for at in range(count if last >= count - 1 else 0):
            name = f"{bank}{last - count + 1 + at}"
            found[name] = Sometimes(Bits(pointer, 32 * at), Free(name, origin.per_lane))
    return found
