"""One walk over a function, which all the rules share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, Block, Function, Instr, Reg


@dataclass(slots=True, eq=False)
class Site:
    block: Block
    position: int
    instr: Instr

    def __str__(self) -> str:
        line = f" (line {self.instr.line})" if self.instr.line else ""
        return f"{self.instr.opcode} in bb.{self.block.number}{line}"

    @property
    def is_xor(self) -> bool:
        return opcode(self.instr.opcode).operation in ("S_XOR_B32", "S_XOR_B64")

    def before(self) -> list[Instr]:
        """What precedes it in its block, apart from debug instructions."""
        return [i for i in self.block.instrs[: self.position] if not opcode(i.opcode).is_debug]


class Scan:
    """Where each opcode stands, and which instructions write and read each register."""

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.sites: defaultdict[str, list[Site]] = defaultdict(list)
        self.writers: defaultdict[str, list[Site]] = defaultdict(list)
        self.readers: defaultdict[str, list[Site]] = defaultdict(list)
        for block in fn.blocks:
            for position, instr in enumerate(block.instrs):
                if opcode(instr.opcode).is_debug:
                    continue
                site = Site(block, position, instr)
                self.sites[instr.opcode].append(site)
                for op in instr.operands:
                    if type(op) is Reg:
                        (self.writers if op.flags & DEF else self.readers)[op.name].append(site)

    @cached_property
    def blocks(self) -> dict[int, Block]:
        return self.fn.by_number()

    @cached_property
    def virtuals(self) -> list[str]:
        """The virtual registers that some instruction mentions."""
        return [name for name in {**self.writers, **self.readers} if name[0] == "%"]

    def of(self, *names: str) -> list[Site]:
        return [site for name in names if name in self.sites for site in self.sites[name]]

    def first(self, *names: str) -> Site | None:
        return next(iter(self.of(*names)), None)

    def exec_writes(self) -> Iterator[Site]:
        """The instructions whose result is EXEC, or half of it."""
        for name in ("$exec", "$exec_lo", "$exec_hi"):
            for site in self.writers.get(name, ()):
                result = site.instr.operands[0]
                if type(result) is Reg and result.name == name and not result.is_implicit:
                    yield site
