"""What an instruction's meaning may ask about the function that it stands in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Final, Protocol

from oracle.semantics.meaning import Meaning
from oracle.semantics.operands import Constant, Operand, register_operand, words_of
from oracle.semantics.registers import Word
from oracle.semantics.state import State, Step
from oracle.semantics.value import Value, whole_quads
from pylower.isa import registers
from pylower.isa.opcodes import Encoding, Opcode, opcode
from pylower.mir import model
from pylower.mir.model import Block, Function, Instr, Label, Opaque, OperandError, Reg

SCC: Final = register_operand(Reg("$scc"), "", 64, 1, 0)
M0: Final = register_operand(Reg("$m0"), "", 64, 32, 0)
MODE: Final = register_operand(Reg("$mode"), "", 64, 32, 0)


class Symbols(Protocol):
    @property
    def pc(self) -> int:
        """What S_GETPC gives."""

    @property
    def lds_size(self) -> int | None:
        """None for a log, which does not show it."""

    @property
    def scratch_descriptor(self) -> str:
        """The register that MUBUF instructions reach scratch with."""

    @property
    def functions(self) -> Mapping[int, str]:
        """By address, those that a call can run."""

    @property
    def stack_pointer(self) -> int | None:
        """What the stack pointer was on entry, if frame lowering has yet to put it back."""

    def spelling(self, op: model.Operand) -> str:
        """What identifies an operand that is no register, however llc prints it."""

    def target_of(self, operands: Sequence[model.Operand]) -> int:
        """The address that the operands of SI_PC_ADD_REL_OFFSET stand for."""

    def operand(self, op: Opaque | Label, width: int, first: int) -> Operand:
        """The value of a global's address, a frame index or the like, from its word `first` on."""


class Decoder:
    """The attributes from `block` on describe the instruction that is being decoded."""

    def __init__(self, fn: Function, meaning: Meaning, symbols: Symbols) -> None:
        self.fn = fn
        self.target = fn.target
        self.size = fn.target.wave_size
        self.meaning = meaning
        self.symbols = symbols
        self.vcc = self.mask(Reg("$vcc"))
        self.unknown: Counter[str] = Counter()
        """The operations that have no meaning here, by the names that they are hashed under."""
        self.block = Block(0)
        self.in_strict_expression = False
        self.in_whole_wave = False
        self.may_lack_helpers = False
        """Whether the candidate may rightly run it without the helper lanes."""

    def operand(self, op: model.Operand, width: int = 32, first: int = 0) -> Operand:
        """Up to 64 bits of an operand, from its word `first` on. An immediate is taken as it is
        written, which is right for a pseudo; how a literal is encoded is the caller's business."""
        if isinstance(op, Reg):
            return register_operand(op, self.fn.classes.get(op.name, ""), self.size, width, first)
        if isinstance(op, int):
            return Constant(op >> 32 * first, width)
        return self.symbols.operand(op, width, first)

    def mask(self, op: model.Operand) -> Operand:
        return self.operand(op, self.size)

    def width(self, reg: Reg) -> int:
        """The bits that a register operand has. A `vreg_1` has a mask's."""
        register_class = self.fn.classes.get(reg.name, "")
        if reg.name == "$scc" or register_class == "vreg_1":
            return 1 if reg.name == "$scc" else self.size
        if registers.half_of(reg.sub or reg.name) is not None:
            return 16
        return sum(each.width for each in words_of(reg, register_class, self.size))

    def words(self, op: model.Operand, count: int = 1) -> list[Operand]:
        """Each word of a register, or `count` words of any other operand."""
        bits = self.width(op) if isinstance(op, Reg) else 32 * count
        return [self.operand(op, min(bits, 32), first) for first in range((bits + 31) // 32)]

    def physical_words(self, reg: Reg) -> list[Word]:
        return [] if reg.is_virtual else words_of(reg, "", self.size)

    def is_vector(self, op: model.Operand) -> bool:
        return self.operand(op).per_lane

    def holds_scalars(self, op: model.Operand) -> bool:
        """Whether V_WRITELANE fills this register, as it does for a spill of SGPRs."""
        return isinstance(op, Reg) and op.name in self._filled_by_lane

    @cached_property
    def _filled_by_lane(self) -> set[str]:
        return {i.reg(0).name for i in self.fn.instrs() if i.opcode == "V_WRITELANE_B32"}

    def where(self, instr: Instr) -> str:
        return f"{instr.opcode} in bb.{self.block.number}"

    def uncertain_lanes(self) -> Callable[[State], Value] | None:
        """Gives a bit for the lanes that the candidate need not run this instruction in, nor have
        the same values in. What another lane reads of them is undefined. None if there are none."""
        return uncertain_lanes(self.meaning, self.in_whole_wave, self.may_lack_helpers)


def uncertain_lanes(
    meaning: Meaning, in_whole_wave: bool, may_lack_helpers: bool
) -> Callable[[State], Value] | None:
    if not meaning.helpers_vary or in_whole_wave:
        return None
    if may_lack_helpers:
        return lambda state: (state.covered & ~state.get("live")).inverse_ballot()

    def unneeded(state: State) -> Value:
        live = state.get("live")
        return (state.covered & ~live & ~(state.exec & whole_quads(live))).inverse_ballot()

    return unneeded


_DS_OFFSETS: Final = {"offset": 16, "offset0": 8, "offset1": 8}
"""Their widths. They are unsigned, but selection prints them sign-extended."""


class Fields:
    """An instruction's explicit operands, by LLVM's names for them."""

    __slots__ = ("_index", "instr", "opcode")

    def __init__(self, instr: Instr, opcode: Opcode) -> None:
        self.instr, self.opcode, self._index = instr, opcode, opcode.index

    def __contains__(self, name: str) -> bool:
        return name in self._index

    def __getitem__(self, name: str) -> model.Operand:
        try:
            return self.instr.operands[self._index[name]]
        except (KeyError, IndexError):
            raise OperandError(self.instr, f"{self.instr.opcode} lacks its {name}") from None

    def get(self, *names: str) -> model.Operand | None:
        """The first of these that the opcode has."""
        return next((self[name] for name in names if name in self._index), None)

    def first(self, *names: str) -> model.Operand:
        """The first of these that the opcode has. It must have one."""
        return self[next((name for name in names if name in self._index), names[0])]

    def reg(self, name: str) -> Reg:
        if not isinstance(op := self[name], Reg):
            raise OperandError(self.instr, f"{name} of {self.instr.opcode} must be a register")
        return op

    def immediate(self, name: str, default: int = 0) -> int:
        """An immediate field; `default` if the opcode has none of this name."""
        if not isinstance(op := self[name] if name in self._index else default, int):
            raise OperandError(self.instr, f"{name} of {self.instr.opcode} must be an immediate")
        is_unsigned = self.opcode.encoding is Encoding.DS and name in _DS_OFFSETS
        return op % (1 << _DS_OFFSETS[name]) if is_unsigned else op


Handler = Callable[[Decoder, Fields], Step]

HANDLERS: Final[dict[str, Handler]] = {}
"""By base operation."""


def instruction(*operations: str) -> Callable[[Handler], Handler]:
    """Give a meaning to instructions that do more than compute a result from their sources.
    Each argument holds the names of one or more base operations."""

    def register(handler: Handler) -> Handler:
        for name in " ".join(operations).split():
            if HANDLERS.setdefault(name, handler) is not handler:
                raise ValueError(f"{name} has two meanings")
        return handler

    return register


def layout(instr: Instr) -> Opcode:
    """Its opcode, with the operands of the release that printed it."""
    return opcode(instr.opcode, len(instr.explicit()))
