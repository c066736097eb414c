"""SSA updating: given a variable's value at the end of some blocks, find it anywhere else.

It places the PHIs that LLVM's MachineSSAUpdater places: only those that the question needs, and
none where the function already has one that does the job.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from pylower.analysis.cfg import first_non_phi, first_terminator, phis
from pylower.analysis.defuse import DefUse
from pylower.analysis.dominators import immediate_dominators
from pylower.analysis.outline import Outline, Regions
from pylower.mir.model import DEF, Block, Instr, Label, Operand, OperandError, Reg

_ABOVE_ALL: Final = Block(-1)


def phi_inputs(phi: Instr) -> Iterator[tuple[Reg, int]]:
    """Each register of a PHI, with the number of the block that it comes from."""
    operands = phi.operands
    for position in range(1, len(operands), 2):
        label = operands[position + 1] if position + 1 < len(operands) else None
        if type(label) is not Label:
            raise OperandError(phi, f"operand {position + 1} of PHI must be a block")
        yield phi.reg(position), label.block


class SsaUpdater:
    """One variable. Give all of its definitions before asking for any value."""

    def __init__(
        self,
        regions: Regions,
        index: DefUse,
        register_class: str,
        may_reuse: Callable[[Instr], bool] = lambda phi: True,
    ) -> None:
        self._cfg = regions.cfg
        self._outline = Outline(regions)
        self._below_entry = regions.below_entry
        self._index = index
        self._class = register_class
        self._may_reuse = may_reuse
        self._at_end: dict[Block, str] = {}

    def define(self, block: Block, name: str) -> None:
        """Say that the variable is in register `name` at the end of `block`."""
        self._at_end[block] = name
        self._outline.keep(block)

    def at_end(self, block: Block) -> str:
        if block not in self._at_end:
            self._solve(block)
        return self._at_end[block]

    def at_start(self, block: Block) -> str:
        """The variable's register ahead of any definition that `block` itself has."""
        if block not in self._at_end:
            return self.at_end(block)
        inputs = {before.number: self.at_end(before) for before in self._cfg.predecessors[block]}
        if not inputs:
            return self._undefined(block, first_terminator(block))
        if len(names := set(inputs.values())) == 1:
            return names.pop()
        for phi in filter(self._may_reuse, self._phis_reading(block, inputs.values())):
            if all(not reg.sub and reg.name == inputs.get(n) for reg, n in phi_inputs(phi)):
                return phi.reg(0).name
        phi = self._new_phi(block)
        self._fill(phi, inputs)
        return phi.reg(0).name

    def _solve(self, block: Block) -> None:
        """Find the value in `block`, and in each block between it and the definitions."""
        self._outline.keep(block)
        roots, between = self._search_back(block)
        if len(roots) == 1 and between <= self._below_entry:  # Each path leads back to the root.
            self._at_end.update(dict.fromkeys(between, self._at_end[roots[0]]))
            return
        postorder = self._postorder(roots, between)
        if not postorder:
            self._at_end[block] = self._undefined(block, first_non_phi(block))
            return
        between.difference_update(postorder)
        predecessors = self._outline.predecessors
        for inner in reversed(postorder):
            for before in predecessors(inner):
                if before in between and before not in self._at_end:
                    self._at_end[before] = self._undefined(before, first_non_phi(before))
                    roots.append(before)
        source = self._sources(roots, postorder)
        new_phis = self._name_joins(
            [inner for inner in postorder if source[inner] is inner], source
        )
        for inner in postorder:
            self._at_end[inner] = self._at_end[source[inner]]
        for join, phi in new_phis.items():
            self._fill(phi, {before.number: self._at_end[before] for before in predecessors(join)})

    def _search_back(self, block: Block) -> tuple[list[Block], set[Block]]:
        """The nearest blocks above `block` that have a value, and those passed on the way."""
        roots: dict[Block, None] = {}
        between, stack = {block}, [block]
        while stack:
            for before in self._outline.predecessors(stack.pop()):
                if before in self._at_end:
                    roots[before] = None
                elif before not in between:
                    between.add(before)
                    stack.append(before)
        return list(roots), between

    def _postorder(self, roots: list[Block], between: set[Block]) -> list[Block]:
        """Those of `between` that the roots reach, in the order in which llc numbers PHIs."""
        waiting = between.copy()
        postorder = []
        stack = [(root, False) for root in reversed(roots)]
        while stack:
            block, finished = stack.pop()
            if finished:
                postorder.append(block)
                continue
            if block in between:
                stack.append((block, True))
            for after in self._outline.successors(block):
                if after in waiting:
                    waiting.remove(after)
                    stack.append((after, False))
        return postorder

    def _sources(self, roots: list[Block], postorder: list[Block]) -> dict[Block, Block]:
        """For each block, the block whose definition reaches it: itself, if it needs a PHI."""
        edges = {block: self._outline.predecessors(block) for block in postorder}
        edges.update((root, [_ABOVE_ALL]) for root in roots)
        parent = immediate_dominators([*postorder, *roots, _ABOVE_ALL], edges)
        frontier: dict[Block, set[Block]] = {block: set() for block in edges}
        for join in postorder:
            for block in edges[join]:
                while block is not parent[join] and join not in frontier[block]:
                    frontier[block].add(join)
                    block = parent[block]
        source = {root: root for root in roots}
        stack = roots.copy()
        while stack:
            for join in frontier[stack.pop()]:
                if join not in source:
                    source[join] = join
                    stack.append(join)
        for block in reversed(postorder):
            if block not in source:
                source[block] = source[parent[block]]
        return source

    def _name_joins(self, joins: list[Block], source: dict[Block, Block]) -> dict[Block, Instr]:
        """Give each join a register, and return the PHIs, still empty, that had to be made."""
        new_phis = {}
        for join in joins:
            if join in self._at_end:
                continue
            names = {self._at_end.get(source[before]) for before in self._cfg.predecessors[join]}
            known = [name for name in names if name]
            if len(names) == 1 and known:
                self._at_end[join] = known[0]
            elif not any(self._adopt(phi, source) for phi in self._phis_reading(join, known)):
                new_phis[join] = self._new_phi(join)
                self._at_end[join] = new_phis[join].reg(0).name
        return new_phis

    def _phis_reading(self, block: Block, names: Iterable[str]) -> Iterable[Instr]:
        """The block's PHIs in order, without most of those that do not read all of `names`."""
        index = self._index
        users = min(map(index.uses, names), key=len, default=None)
        if users is None or len(users) > first_non_phi(block):
            return phis(block)
        found = [user for user in users if user.opcode == "PHI" and index.block_of[user] is block]
        return sorted(found, key=index.position) if len(found) > 1 else found

    def _adopt(self, phi: Instr, source: dict[Block, Block]) -> bool:
        """Use an existing PHI, and the PHIs that feed it, if they compute the variable."""
        index = self._index
        assumed = {index.block_of[phi]: phi.reg(0).name}
        stack = [phi]
        while stack:
            candidate = stack.pop()
            if not self._may_reuse(candidate):
                return False
            for reg, number in phi_inputs(candidate):
                origin = source.get(self._cfg.by_number[number])
                if origin is None or reg.sub:
                    return False
                if origin not in self._at_end and origin not in assumed:
                    feeder = index.unique_def(reg.name)
                    if not feeder or feeder.opcode != "PHI" or index.block_of[feeder] is not origin:
                        return False
                    assumed[origin] = reg.name
                    stack.append(feeder)
                elif reg.name != (self._at_end.get(origin) or assumed[origin]):
                    return False
        self._at_end.update(assumed)
        return True

    def _new_phi(self, block: Block) -> Instr:
        phi = Instr("PHI", [Reg(self._cfg.fn.new_register(self._class), DEF)])
        self._index.insert(block, 0, phi)
        return phi

    def _fill(self, phi: Instr, inputs: dict[int, str]) -> None:
        operands: list[Operand] = [phi.operands[0]]
        for number, name in inputs.items():
            operands += (Reg(name), Label(number))
        self._index.set_operands(phi, operands)

    def _undefined(self, block: Block, position: int) -> str:
        name = self._cfg.fn.new_register(self._class)
        self._index.insert(block, position, Instr("IMPLICIT_DEF", [Reg(name, DEF)]))
        return name
