"""The edits that make a mutant. Each changes the function in place, or finds nothing to change.

They leave live-ins and register flags to the reducer's `repair`.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final, TypeVar

from fuzz.edit.base import tag, virtual
from fuzz.edit.operands import bypasses, constants
from fuzz.generate.spelling import Spelling
from fuzz.mutate.arguments import define_at_entry
from fuzz.mutate.sites import HEADS, Place, Sites
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEAD, KILLED, UNDEF, Function, Instr, Reg

T = TypeVar("T")

_LONGEST_SPLICE: Final = 4
_NUMBERS: Final = (0, -1, 1, 2, 15, 32, 63)
_CHANGES_NUMBERS: Final = re.compile(r"S_(MOV|CSELECT|N?AND|X?N?OR|CMP)\w*|V_(MOV_B32|CMP_\w+)_e32")
# Where an opcode matches, its group may become any of these words, with the same operands.
_SIBLINGS: Final = tuple(
    (re.compile(pattern.format(f"({words.replace(' ', '|')})")), words.split())
    for pattern, words in (
        (r"S_{}(?:_SAVEEXEC)?_B(?:32|64)", "AND OR XOR ANDN2 ORN2 NAND NOR XNOR"),
        (r"S_{}_B(?:32|64)_term", "AND OR XOR ANDN2"),
        (r"V_CMP_{}_[IU]\w+", "EQ NE LT LE GT GE"),
        (r"V_CMP_{}_F\w+", "EQ NEQ LT LE GT GE LG NLT NLE NGT NGE NLG O U"),
        (r"S_CMP_{}_[IU]32", "EQ LG LT LE GT GE"),
        (r"S_CBRANCH_{}", "SCC0 SCC1"),
        (r"S_CBRANCH_{}", "VCCZ VCCNZ"),
        (r"{}", "WQM SOFT_WQM"),
    )
)


class NoSiteError(Exception):
    """The function has no place for this edit. What the edit did until then is still valid."""


@dataclass(frozen=True)
class Mutation:
    """What one edit works with."""

    sites: Sites
    donors: Sequence[Function]
    rng: random.Random

    @property
    def fn(self) -> Function:
        return self.sites.fn

    def pick(self, items: Sequence[T]) -> T:
        if not items:
            raise NoSiteError
        return self.rng.choice(items)

    def gap(self) -> Place:
        return self.pick([gap for block in self.sites.blocks for gap in self.sites.gaps(block)])

    def editable(self) -> list[Instr]:
        instrs = (place.instr for place in self.sites.instrs)
        return [instr for instr in instrs if not self.sites.is_framework(instr)]

    def value(self, place: Place, register_class: str) -> str:
        """A register to read at `place`: as a rule a near one, else a new argument."""
        if names := self.sites.readable(place, register_class):
            return self.pick(names[-3:] if self.rng.random() < 0.6 else names)
        name = self.fn.new_register(register_class)
        if not define_at_entry(self.fn, name):
            raise NoSiteError
        return name


def rewire(m: Mutation) -> None:
    """Read another register of the same class. That also repeats operands and shares values."""
    place, index = m.pick(
        [
            (place, index)
            for place in m.sites.instrs
            if place.instr.opcode not in HEADS
            for index, op in enumerate(place.instr.operands)
            if isinstance(op, Reg) and m.sites.is_rewirable(op, place.instr)
        ]
    )
    old = place.instr.reg(index)
    if old.is_virtual:
        names = m.sites.readable(place, m.fn.classes[old.name])
    else:
        names = m.sites.physical_like(old.name)
    name = m.pick([name for name in names if name != old.name])
    place.instr.operands[index] = Reg(name, sub=old.sub)


def swap_operands(m: Mutation) -> None:
    """Exchange the sources of a scalar operation, or two inputs of a PHI with their blocks."""
    swappable = [
        instr
        for instr in (place.instr for place in m.sites.instrs)
        if (instr.opcode == "PHI" and len(instr.operands) > 3)
        or (_SIBLINGS[0][0].fullmatch(instr.opcode) and len(instr.explicit()) == 3)
    ]
    instr = m.pick([i for i in swappable if i.opcode == "PHI" or not m.sites.is_framework(i)])
    width = 2 if instr.opcode == "PHI" else 1
    sources = instr.explicit()[1:]
    instr.operands[1 : 1 + len(sources)] = sources[width:] + sources[:width]


def change_opcode(m: Mutation) -> None:
    """Another logical operation, condition or polarity."""
    instr, found, words = m.pick(
        [
            (instr, found, words)
            for instr in m.editable()
            for pattern, words in _SIBLINGS
            if (found := pattern.fullmatch(instr.opcode))
        ]
    )
    word = m.pick([word for word in words if word != found[1]])
    instr.opcode = instr.opcode[: found.start(1)] + word + instr.opcode[found.end(1) :]


def change_number(m: Mutation) -> None:
    instr, index = m.pick(
        [
            (instr, index)
            for instr in m.editable()
            if _CHANGES_NUMBERS.fullmatch(instr.opcode)
            for index, op in enumerate(instr.operands)
            if isinstance(op, int)
        ]
    )
    instr.operands[index] = m.pick(_NUMBERS)


def move(m: Mutation) -> None:
    """Move an instruction within its block, past others that share no virtual result with it."""
    block, position = m.pick(m.sites.loose)
    instr = block.instrs[position]
    reads, writes = set(virtual(instr.regs())), set(virtual(instr.defs()))
    bounds = [
        index
        for index, other in enumerate(block.instrs)
        if other is not instr
        and (
            reads.intersection(virtual(other.defs())) or writes.intersection(virtual(other.uses()))
        )
    ]
    low = max((index for index in bounds if index < position), default=-1)
    high = min((index for index in bounds if index > position), default=len(block.instrs))
    gap = m.pick([gap.position for gap in m.sites.gaps(block) if low < gap.position <= high])
    block.instrs.insert(gap, instr)
    del block.instrs[position + (gap <= position)]


def splice(m: Mutation) -> None:
    """Insert a run of another function's instructions, reading this function's values."""
    donor = Sites(m.pick(m.donors))
    if donor.allocated != m.sites.allocated:
        raise NoSiteError
    block, start = m.pick(donor.loose)
    run = block.instrs[start : start + m.rng.randint(1, _LONGEST_SPLICE)]
    gap = m.gap()
    following = gap.block.instrs[gap.position :]
    names: dict[str, str] = {}
    for instr in filter(donor.is_loose, run):
        # A new argument goes first in the entry block, so the place is counted from the end.
        place = Place(gap.block, len(gap.block.instrs) - len(following))
        copy = _transplanted(instr, donor.fn, names, place, m)
        gap.block.instrs.insert(len(gap.block.instrs) - len(following), copy)


def _transplanted(
    instr: Instr, donor: Function, names: dict[str, str], place: Place, m: Mutation
) -> Instr:
    """`names` maps the donor's registers to ours, and gets those that this instruction adds."""
    for name in virtual(instr.uses()):
        if name not in names:
            names[name] = m.value(place, donor.classes[name])
    copy = instr.copy()
    tied = set(virtual(instr.uses())).intersection(virtual(instr.defs()))
    if tied or any(reg.sub for reg in instr.defs()):
        raise NoSiteError
    names |= {name: m.fn.new_register(donor.classes[name]) for name in virtual(instr.defs())}
    copy.operands = [
        op.replace(name=names[op.name]) if isinstance(op, Reg) and op.is_virtual else op
        for op in instr.operands
    ]
    return copy


def observe(m: Mutation) -> None:
    """Store a value, which shows the judge both it and EXEC. A test often stores nothing."""
    gap = m.gap()
    following = len(gap.block.instrs) - gap.position
    spelling = Spelling(m.fn.target, release=0)
    if m.sites.allocated:
        address, data = "$vgpr0_vgpr1", m.pick(["$vgpr2", *m.sites.physical_like("$vgpr2")])
    else:
        data, address = (m.value(gap, spelling.vector_class(words)) for words in (1, 2))
    store = spelling.store(Reg(address), Reg(data))
    gap.block.instrs.insert(len(gap.block.instrs) - following, store)


def simplify(m: Mutation) -> None:
    """One of the reducer's edits: bypass a definition, or make it a constant or an argument."""
    if m.sites.allocated:
        block, position = m.pick(m.sites.loose)
        del block.instrs[position]
    else:
        tag(m.fn)
        m.pick(bypasses(m.fn) + constants(m.fn))(m.fn)


def toggle_flags(m: Mutation) -> None:
    """Flip `killed` and `dead` in one block. `repair` then drops those that are false."""
    for instr in m.pick(m.fn.blocks).instrs:
        if instr.opcode in ("PHI", "BUNDLE") or instr.bundled or opcode(instr.opcode).is_terminator:
            continue
        for index, op in enumerate(instr.operands):
            if isinstance(op, Reg) and not op.flags & UNDEF and _has_liveness(op):
                instr.operands[index] = Reg(
                    op.name, op.flags ^ (DEAD if op.is_def else KILLED), op.sub, op.suffix
                )


def _has_liveness(reg: Reg) -> bool:
    return reg.name.startswith(("%", "$sgpr", "$vgpr", "$scc")) and reg.name != "$sgpr_null"


MUTATORS: Final[dict[Callable[[Mutation], None], int]] = {
    rewire: 6,
    splice: 5,
    move: 3,
    change_opcode: 2,
    observe: 2,
    simplify: 2,
    swap_operands: 1,
    change_number: 1,
    toggle_flags: 1,
}
"""Each with its weight."""
