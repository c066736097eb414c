"""The data that a MIR file holds: operands, instructions, blocks, functions and modules.

Operands are immutable and may be shared. Instructions, blocks and functions are mutable and
compare by identity. Whatever pylower does not interpret is kept as text and printed unchanged.
"""

from __future__ import annotations

import sys
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import attrgetter
from typing import Final, NamedTuple

from pylower.ir.model import Module as IrModule
from pylower.mir.target import Target

# Register operand flags. Plain integers, because `enum.IntFlag` is slow in hot loops.
DEF: Final = 1
IMPLICIT: Final = 2
DEAD: Final = 4
KILLED: Final = 8
UNDEF: Final = 16
EARLY_CLOBBER: Final = 32
RENAMABLE: Final = 64
INTERNAL: Final = 128
DEBUG_USE: Final = 256

FLAG_WORDS: Final = {
    "implicit-def": IMPLICIT | DEF,
    "implicit": IMPLICIT,
    "def": DEF,
    "internal": INTERNAL,
    "dead": DEAD,
    "killed": KILLED,
    "undef": UNDEF,
    "early-clobber": EARLY_CLOBBER,
    "renamable": RENAMABLE,
    "debug-use": DEBUG_USE,
}
"""How MIR spells the flags, in the order that llc prints them."""


class Reg:
    """A register operand. Its class, if it is virtual, is in `Function.classes`.

    Equal operands are one object, so they compare and hash by identity, which is fast.
    """

    __slots__ = ("name", "flags", "sub", "suffix", "is_virtual", "is_def", "is_implicit")  # noqa: RUF023

    name: str
    """With its sigil: `%5`, `%mask`, `$exec_lo`, `$noreg`."""
    flags: int
    sub: str
    """Subregister index, such as `sub0_sub1`."""
    suffix: str
    """A tie or a generic type, as written: `(tied-def 0)`, `(s32)`."""
    is_virtual: bool
    is_def: bool
    is_implicit: bool

    def __new__(cls, name: str, flags: int = 0, sub: str = "", suffix: str = "") -> Reg:
        key = name, flags, sub, suffix
        if (reg := _REGS.get(key)) is not None:
            return reg
        reg = object.__new__(cls)
        derived = name[0] == "%", bool(flags & DEF), bool(flags & IMPLICIT)
        for slot, value in zip(cls.__slots__, (sys.intern(name), *key[1:], *derived), strict=True):
            object.__setattr__(reg, slot, value)
        return _REGS.setdefault(key, reg)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Reg is shared, and so cannot be changed")

    def __reduce__(self) -> tuple[type[Reg], tuple[str, int, str, str]]:
        return Reg, (self.name, self.flags, self.sub, self.suffix)

    def __repr__(self) -> str:
        return f"Reg{self.name, self.flags, self.sub, self.suffix}"

    @property
    def is_exec(self) -> bool:
        """Whether it is EXEC, or a half of it."""
        return self.name.startswith("$exec")

    def with_flags(self, add: int = 0, remove: int = 0) -> Reg:
        return Reg(self.name, self.flags & ~remove | add, self.sub, self.suffix)

    def replace(
        self, *, name: str | None = None, sub: str | None = None, suffix: str | None = None
    ) -> Reg:
        return Reg(
            name or self.name,
            self.flags,
            self.sub if sub is None else sub,
            self.suffix if suffix is None else suffix,
        )


_REGS: Final[dict[tuple[str, int, str, str], Reg]] = {}


class Label(NamedTuple):
    """A reference to the block with this `Block.number`."""

    block: int


class Opaque(NamedTuple):
    """Any other operand, as written: a global, a frame index, a register mask, a string."""

    text: str


Operand = Reg | int | Label | Opaque

_INSTRS: Final = attrgetter("instrs")


@dataclass(slots=True, eq=False)
class Instr:
    """One instruction. `operands` are in LLVM's order: those left of `=` come first."""

    opcode: str
    operands: list[Operand] = field(default_factory=list)
    flags: tuple[str, ...] = ()
    """The words before the opcode, such as `nofpexcept`."""
    notes: tuple[str, ...] = ()
    """Annotations after the last operand, such as `debug-location !5`."""
    memory: str = ""
    """The memory operands: the text after `::`."""
    bundled: bool = False
    """Whether it stands inside the braces that an earlier instruction opened."""
    line: int = 0
    """Line in the file that it was read from; 0 for a new instruction."""
    comments: tuple[tuple[int, str], ...] = ()
    """The `/* ... */` after an operand of inline assembly, with that operand's index."""
    location: str = ""
    """The comment with which a log gives its place in the source. See `source.source_line`."""

    def regs(self) -> list[Reg]:
        return [op for op in self.operands if type(op) is Reg]

    def defs(self) -> list[Reg]:
        """Explicit and implicit definitions."""
        return [op for op in self.operands if type(op) is Reg and op.is_def]

    def uses(self) -> list[Reg]:
        """Explicit and implicit uses, `undef` ones included."""
        return [op for op in self.operands if type(op) is Reg and not op.is_def]

    def explicit(self) -> list[Operand]:
        return [op for op in self.operands if type(op) is not Reg or not op.is_implicit]

    @property
    def is_phi(self) -> bool:
        return self.opcode in ("PHI", "G_PHI")

    @property
    def defines_exec(self) -> bool:
        """Whether its operands say so, truly or only to hold the scheduler back."""
        return any(type(op) is Reg and op.is_def and op.is_exec for op in self.operands)

    def targets(self) -> list[int]:
        """Numbers of the blocks that it names."""
        return [op.block for op in self.operands if type(op) is Label]

    def reg(self, index: int) -> Reg:
        """Operand `index`, which must be a register."""
        try:
            if type(op := self.operands[index]) is Reg:
                return op
        except IndexError:
            pass
        raise OperandError(self, f"operand {index} of {self.opcode} must be a register")

    def copy(self) -> Instr:
        twin = object.__new__(Instr)  # This spares the call of `__init__`.
        twin.opcode = self.opcode
        twin.operands = self.operands.copy()
        twin.flags = self.flags
        twin.notes = self.notes
        twin.memory = self.memory
        twin.bundled = self.bundled
        twin.line = self.line
        twin.comments = self.comments
        twin.location = self.location
        return twin


class OperandError(ValueError):
    """An instruction lacks an operand that its opcode needs, or has one of the wrong kind."""

    def __init__(self, instr: Instr, cause: str) -> None:
        super().__init__(cause)
        self.line = instr.line


class LiveIn(NamedTuple):
    name: str
    lanes: int | None = None
    """LLVM's lane mask, two bits for each 32-bit part; None for the whole register."""


@dataclass(slots=True, eq=False)
class Block:
    number: int
    """Identifies the block. It says nothing about its place in the layout."""
    instrs: list[Instr] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)
    """Always complete: the reader works out an omitted list as llc does."""
    weights: dict[int, int] = field(default_factory=dict)
    """Edge probabilities out of 2**31, by successor; absent where unknown."""
    live_ins: list[LiveIn] = field(default_factory=list)
    name: str = ""
    """The IR block's name as written, in `bb.1.name`."""
    attributes: str = ""
    """What stands in brackets after the label, such as `align 16` or `%ir-block.3`."""

    def copy(self) -> Block:
        return Block(
            self.number,
            [instr.copy() for instr in self.instrs],
            self.successors.copy(),
            self.weights.copy(),
            self.live_ins.copy(),
            self.name,
            self.attributes,
        )


@dataclass(slots=True, eq=False)
class Function:
    name: str
    target: Target
    """The module's target, overridden by the IR function's `target-cpu` and `target-features`."""
    blocks: list[Block] = field(default_factory=list)
    """In layout order; the first is the entry."""
    classes: dict[str, str] = field(default_factory=dict)
    """Register class or bank of each virtual register, by `Reg.name`."""
    fields: dict[str, str] = field(default_factory=dict)
    """The YAML keys other than `name` and `body`, in order, each with its value as written.

    `registers` is kept only for what `classes` does not hold, such as `preferred-register`.
    """
    calling_convention: str = ""
    """From the IR section, such as `amdgpu_ps`; empty for the C convention."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """The IR function's attributes without quotes; one with no value maps to an empty string."""
    line: int = 0
    ir_name: str = ""
    """The IR function that it belongs to: `7` for the anonymous `@7`."""
    saves_registers: bool = False
    """A log has shown that frame lowering has run. MIR says so in `frameInfo`, from LLVM 19 on."""
    ir: IrModule | None = field(default=None, repr=False)
    """The IR section of the file that it was read from, or the last module that its log shows."""
    _next_register: int = field(default=0, repr=False)

    @property
    def label(self) -> str:
        """Its name; for an anonymous function, its IR name, such as `@7`."""
        return self.name or f"@{self.ir_name}"

    def instrs(self) -> Iterator[Instr]:
        return chain.from_iterable(map(_INSTRS, self.blocks))

    def opcodes(self) -> set[str]:
        return {instr.opcode for block in self.blocks for instr in block.instrs}

    def operands(self) -> Iterator[Operand]:
        return chain.from_iterable([i.operands for block in self.blocks for i in block.instrs])

    def operands_named(self, names: Container[str]) -> list[Reg]:
        """Each use and definition of these registers."""
        return [
            op
            for block in self.blocks
            for instr in block.instrs
            for op in instr.operands
            if type(op) is Reg and op.name in names
        ]

    def by_number(self) -> dict[int, Block]:
        return {block.number: block for block in self.blocks}

    def has(self, key: str) -> bool:
        """Whether a YAML flag such as `selected` or `tracksRegLiveness` is set."""
        return self.fields.get(key, "").strip(" '\"").lower() in ("true", "yes", "y", "on")

    def new_register(self, register_class: str) -> str:
        """Create a virtual register and return its name."""
        number = max(self._next_register, len(self.classes))
        while (name := f"%{number}") in self.classes:
            number += 1
        self._next_register = number + 1
        self.classes[name] = register_class
        return name

    def drop_register(self, name: str) -> None:
        """Forget a virtual register that no operand names. No new one will get its name."""
        above = int(name[1:]) + 1 if name[1:].isdecimal() else 0
        self._next_register = max(self._next_register, len(self.classes), above)
        self.classes.pop(name, None)

    def copy(self) -> Function:
        return replace(
            self,
            blocks=[block.copy() for block in self.blocks],
            classes=self.classes.copy(),
            fields=self.fields.copy(),
        )


@dataclass(slots=True, eq=False)
class Module:
    functions: list[Function] = field(default_factory=list)
    ir: str | None = None
    """The IR section without its YAML indentation; None if there is none."""
    path: str = "<string>"
