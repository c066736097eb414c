"""Fixed addresses for globals and frame objects, the same at every stage and in every spelling."""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, NamedTuple

from oracle.semantics import memory
from oracle.semantics.operands import Constant, Operand
from oracle.stages.frames import Frame
from pylower.isa.opcodes import opcode
from pylower.mir import model
from pylower.mir.frame import function_info, object_name
from pylower.mir.ir_section import unescape
from pylower.mir.model import Function, Instr, Label, Opaque

CONSTANT_MEMORY: Final = memory.CONSTANT_MEMORY
_GLOBALS: Final = 0x7F << 36
_GOT: Final = CONSTANT_MEMORY | 0x7E << 36
_PC: Final = CONSTANT_MEMORY | 0x7D << 36 | 0x8000_0000
_SPELLING: Final = re.compile(r'"([^"]*)"|[+-]\s*0$|\s+')
_GOT_REFERENCE: Final = re.compile(r'gotprel[^)]*\) [@&]("[^"]*"|[^\s,]+)')
_REFERENCE: Final = re.compile(
    r"(?:target-flags\((?P<flags>[^)]*)\) *)?(?P<name>.*?)(?: *(?P<sign>[+-]) *(?P<addend>\d+))?"
)


class Variable(NamedTuple):
    """What the IR says of a global."""

    address: int
    contents: bytes = b""


@dataclass(frozen=True, eq=False)
class Module:
    """What a function's symbols stand for. Without it, each is a distant region of memory."""

    functions: Mapping[str, Function] = field(default_factory=dict)
    """The final code of the functions that a call can run."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    got: frozenset[str] = frozenset()
    """The globals that have an entry in the global offset table."""

    @cached_property
    def function_addresses(self) -> Mapping[int, str]:
        return {self.address(name): name for name in self.functions}

    def address(self, name: str) -> int:
        return self.variables[name].address if name in self.variables else address_of(name)


def address_of(name: str) -> int:
    """Each has 16 MiB, and its low word alone, which is its address in LDS, is small too."""
    number = zlib.crc32(name.encode())
    return _GLOBALS + (number & 0xFFF_F000) * 0x1000 + (number & 0x3F) * 0x400


def got_entry(name: str) -> int:
    return _GOT + zlib.crc32(name.encode()) * 8


class _Reference(NamedTuple):
    flags: str
    name: str
    addend: int


def _spelling(text: str) -> str:
    return _SPELLING.sub(lambda part: unescape(part[1] or ""), text)


def _reference(op: model.Operand) -> _Reference:
    found = _REFERENCE.fullmatch(op.text if isinstance(op, Opaque) else str(op))
    assert found
    addend = int(found["addend"] or 0) * (-1 if found["sign"] == "-" else 1)
    return _Reference(found["flags"] or "", _spelling(found["name"]).lstrip("@&"), addend)


def through_got(text: str) -> set[str]:
    """The globals whose addresses some code loads from the global offset table."""
    return {_spelling(name) for name in _GOT_REFERENCE.findall(text)}


class Symbols:
    pc = _PC

    def __init__(self, fn: Function, frame: Frame, module: Module) -> None:
        self._fn, self._frame, self._module = fn, frame, module
        self._past_pc = 0
        """The bytes of code between the last S_GETPC and the instruction being decoded."""
        self.functions = module.function_addresses

    @cached_property
    def lds_size(self) -> int | None:
        return function_info(self._fn).lds_size

    @cached_property
    def scratch_descriptor(self) -> str:
        usual = "$private_rsrc_reg" if self._frame.is_entry else "$sgpr0_sgpr1_sgpr2_sgpr3"
        is_stated = "machineFunctionInfo" in self._fn.fields
        return function_info(self._fn).scratch_rsrc_reg or (usual if is_stated else "$noreg")

    @property
    def stack_pointer(self) -> int | None:
        return self._frame.stack_pointer_at_entry if self._frame.has_frame_indices else None

    def pass_over(self, instr: Instr) -> None:
        """Follow the code from an S_GETPC on, since a relocation is relative to its own place."""
        if opcode(instr.opcode).operation == "S_GETPC_B64":
            self._past_pc = 0
        elif not opcode(instr.opcode).is_debug:
            self._past_pc += 4 + 4 * any(type(op) is Opaque for op in instr.operands)

    def spelling(self, op: model.Operand) -> str:
        if not isinstance(op, Opaque):
            return str(op)
        return object_name(op.text) or _spelling(op.text)

    def _address(self, reference: _Reference) -> int:
        if "gotprel" in reference.flags:
            return got_entry(reference.name) + reference.addend
        place = self._frame.address(object_name(reference.name) or "")
        return (self._module.address(reference.name) if place is None else place) + reference.addend

    def operand(self, op: Opaque | Label, width: int, first: int) -> Operand:
        reference = _reference(op)
        number = self._address(reference)
        if "rel" in reference.flags:
            number -= self.pc + self._past_pc + 4
        return Constant(number >> 32 * (first + reference.flags.endswith("-hi")), width)

    def target_of(self, operands: Sequence[model.Operand]) -> int:
        """Up to LLVM 17 the operands already have the distance from S_GETPC added."""
        low, high = _reference(operands[0]), _reference(operands[-1])
        has_distance = high.addend - low.addend == 8 or (operands[-1] == 0 and low.addend == 4)
        return self._address(low) - 4 * has_distance
