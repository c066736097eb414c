"""Which blocks a machine pass changed, whatever it did to their numbers or to registers'.

Blocks are matched as *chains*: runs in which each is the only way into the next and the next its
only way on. Splitting or merging a block leaves the chains as they were. A block is unchanged if
its partner chain has one with the same instructions and successors, once names are translated.
A wrong match makes more blocks count as changed, which errs towards `inconclusive`.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Final, NamedTuple, TypeVar

from pylower.isa.opcodes import opcode
from pylower.mir.model import DEAD, KILLED, RENAMABLE, Block, Function, Instr, Label, Opaque, Reg

T = TypeVar("T")

_HINTS: Final = KILLED | DEAD | RENAMABLE
_SLOT: Final = re.compile(r"%(?:fixed-)?stack\.\d+")
_NUMBERED: Final = re.compile(rf"!\d+|{_SLOT.pattern}")
"""What llc renumbers besides registers and blocks: metadata and frame objects."""


class Changes(NamedTuple):
    before: list[Block]
    """The input's blocks that the output lacks as they were. None is unreachable."""
    after: list[Block]
    """The output's blocks that are new or differ."""
    origins: dict[int, list[Block]]
    """By the number of an output's block, the input's chain that it stands for, if any."""


def changed_blocks(before: Function, after: Function) -> Changes:
    """Kill and dead flags, live-ins, probabilities and debug instructions are no change."""
    old, new = _chains(before), _chains(after)
    pairs = _paired(old, new)
    ways = [_Comparison(before, after, pairs, None)]
    names = dict(_defined_alike(before, after, pairs))
    if any(a != b for a, b in names.items()):  # Registers may have been renumbered.
        ways.append(_Comparison(before, after, pairs, names))
    same = max((list(way.unchanged()) for way in ways), key=len)
    kept = {block for pair in same for block in pair}
    return Changes(
        [block for chain in old for block in chain.blocks if block not in kept],
        [block for chain in new for block in chain.blocks if block not in kept],
        {block.number: a.blocks for a, b in pairs for block in b.blocks},
    )


class _Chain:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.instrs = [instr for block in blocks for instr in code_of(block)]
        self.shapes = tuple(map(_shape, self.instrs))
        self.ir_block = blocks[0].name or blocks[0].attributes

    @cached_property
    def _counts(self) -> Counter[Hashable]:
        return Counter(self.shapes)

    def likeness(self, other: _Chain) -> float:
        shared = (self._counts & other._counts).total()
        return shared / max(len(self.shapes), len(other.shapes), 1)


_Pair = tuple[_Chain, _Chain]


def code_of(block: Block) -> list[Instr]:
    """Its instructions, without those that are only for a debugger."""
    return [instr for instr in block.instrs if not opcode(instr.opcode).is_debug]


def _shape(instr: Instr) -> Hashable:
    """All that an instruction says, but for which registers, frame objects and blocks it names."""
    operands: list[Hashable] = []
    for op in instr.operands:
        if isinstance(op, Reg):
            # In wave32, llc reads an implicit $vcc and prints $vcc_lo.
            name = op.name.replace("$vcc_lo", "$vcc") if op.is_implicit else op.name
            operands.append(("%" if op.is_virtual else name, op.flags & ~_HINTS, op.sub))
        elif isinstance(op, Opaque):
            operands.append(_NUMBERED.sub("", op.text))
        else:
            operands.append(None if isinstance(op, Label) else op)
    memory = _NUMBERED.sub("", instr.memory)
    return instr.opcode, tuple(operands), frozenset(instr.flags), memory, instr.bundled


def _chains(fn: Function) -> list[_Chain]:
    """Those that the entry leads to, in layout order."""
    blocks = fn.by_number()
    ways_in: Counter[int] = Counter()
    pending = [block.number for block in fn.blocks[:1]]
    while pending:
        number = pending.pop()
        ways_in[number] += 1
        if ways_in[number] == 1:
            pending += set(blocks[number].successors)
    following = {
        number: successors[0]
        for number in ways_in
        if len(successors := blocks[number].successors) == 1 and ways_in[successors[0]] == 1
    }
    heads = ways_in.keys() - following.values()
    chains = []
    for chain in ([block] for block in fn.blocks if block.number in heads):
        while chain[-1].number in following:
            chain.append(blocks[following[chain[-1].number]])
        chains.append(_Chain(chain))
    return chains


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _paired(old: list[_Chain], new: list[_Chain]) -> list[_Pair]:
    """First by what only one chain has on each side; the rest by their order after those."""
    partners = dict(zip(old[:1], new[:1], strict=False))
    keys: Sequence[Callable[[_Chain], Hashable]] = (lambda c: c.ir_block, lambda c: c.shapes)
    for key in keys:
        taken, others = set(partners.values()), _grouped(new, key)
        for value, (a, *more) in _grouped(old, key).items():
            match = others.get(value, [])
            is_unique = value and not more and len(match) == 1
            if is_unique and a not in partners and match[0] not in taken:
                partners[a] = match[0]
    gaps = _gaps(new, set(partners.values()))
    for anchor, gap in _gaps(old, set(partners)).items():
        if anchor in partners:
            partners |= _in_order(gap, gaps[partners[anchor]])
    return list(partners.items())


def _gaps(chains: list[_Chain], anchors: set[_Chain]) -> dict[_Chain, deque[_Chain]]:
    """For each anchor, the chains between it and the next."""
    gaps: dict[_Chain, deque[_Chain]] = {}
    gap: deque[_Chain] = deque()
    for chain in chains:
        if chain in anchors:
            gap = gaps[chain] = deque()
        else:
            gap.append(chain)
    return gaps


def _in_order(old: deque[_Chain], new: deque[_Chain]) -> Iterator[_Pair]:
    """Pair them off. The longer side drops a chain whose successor in the layout fits better."""
    while old and new:
        shorter, longer = sorted((old, new), key=len)
        first = shorter[0]
        if len(old) != len(new) and first.likeness(longer[1]) > first.likeness(longer[0]):
            longer.popleft()
        else:
            yield old.popleft(), new.popleft()


def _defined_alike(
    before: Function, after: Function, pairs: Sequence[_Pair]
) -> Iterator[tuple[str, str]]:
    """Virtual registers that partner chains define by instructions of one shape and classes."""

    def kind(fn: Function, instr: Instr) -> Hashable:
        return _shape(instr), *(fn.classes.get(reg.name) for reg in instr.regs())

    for a, b in pairs:
        others = _grouped(b.instrs, partial(kind, after))
        for key, instrs in _grouped(a.instrs, partial(kind, before)).items():
            if len(instrs) == len(others.get(key, ())):
                for x, y in zip(instrs, others[key], strict=True):
                    defs = zip(x.defs(), y.defs(), strict=True)
                    yield from ((old.name, new.name) for old, new in defs if old.is_virtual)


class _Comparison:
    """Compares blocks under one translation of the input's names into the output's.

    Without `names`, each stays as it is. With them, a name that they lack may become any one
    that is still free.
    """

    def __init__(
        self, before: Function, after: Function, pairs: list[_Pair], names: dict[str, str] | None
    ) -> None:
        self._before, self._after, self._pairs = before, after, pairs
        self._names = names
        self._taken = set((names or {}).values())
        self._old_chain = {x.number: n for n, (a, _) in enumerate(pairs) for x in a.blocks}
        self._new_chain = {y.number: n for n, (_, b) in enumerate(pairs) for y in b.blocks}

    def unchanged(self) -> Iterator[tuple[Block, Block]]:
        for a, b in self._pairs:
            others = _grouped(b.blocks, _block_shape)
            for block in a.blocks:
                alike = others.get(_block_shape(block), [])
                if twin := next((each for each in alike if self._same(block, each)), None):
                    alike.remove(twin)
                    yield block, twin

    def _same(self, x: Block, y: Block) -> bool:
        targets = {self._old_chain.get(number, "old") for number in x.successors}
        if targets != {self._new_chain.get(number, "new") for number in y.successors}:
            return False
        return all(map(self._same_operands, code_of(x), code_of(y)))

    def _same_operands(self, x: Instr, y: Instr) -> bool:
        old = _in_fixed_order(x, self._old_chain)
        for a, b in zip(old, _in_fixed_order(y, self._new_chain), strict=True):
            if isinstance(a, Label) and isinstance(b, Label):
                same = self._old_chain.get(a.block, "old") == self._new_chain.get(b.block, "new")
            elif isinstance(a, Reg) and isinstance(b, Reg) and a.is_virtual:
                classes = self._before.classes.get(a.name), self._after.classes.get(b.name)
                same = self._becomes(a.name, b.name) and (not a.is_def or classes[0] == classes[1])
            elif isinstance(a, Opaque) and isinstance(b, Opaque):
                same = all(map(self._becomes, _SLOT.findall(a.text), _SLOT.findall(b.text)))
            else:
                same = True
            if not same:
                return False
        return True

    def _becomes(self, old: str, new: str) -> bool:
        if self._names is None:
            return old == new
        if old not in self._names and new not in self._taken:
            self._names[old] = new
            self._taken.add(new)
        return self._names.get(old) == new


def _block_shape(block: Block) -> Hashable:
    return tuple(map(_shape, code_of(block)))


def _in_fixed_order(instr: Instr, chain_of: dict[int, int]) -> Sequence[object]:
    """Its operands; a PHI's inputs by the chains that they come from."""
    if instr.opcode != "PHI":
        return instr.operands
    inputs = zip(instr.targets(), instr.operands[1::2], instr.operands[2::2], strict=True)
    ordered = sorted(inputs, key=lambda each: chain_of.get(each[0], -1))
    return [instr.operands[0], *(op for _, *operands in ordered for op in operands)]
