"""A loop's header, its counters, and the values that go round it or leave it.

Every loop shifts a counter of at most three bits right until it is zero, so it ends within three
rounds in every lane, whatever the input.
"""

from __future__ import annotations

from fuzz.generate.builder import Builder, Context
from fuzz.generate.draft import written
from fuzz.generate.scope import KINDS, Join, Kind, Scope, Variable
from pylower.mir.model import Instr, Label, Reg


class Loop:
    """A `guest` is an inner loop that has no header of its own, and goes back to this one's."""

    def __init__(self, b: Builder, divergent: bool, guest: Loop | None = None) -> None:
        self.b = b
        self.divergent = divergent
        self.guest = guest
        self.host: Loop | None = None
        self.header: Join = guest.header if guest else b.new_join()
        self.exit = b.new_join()
        self.before = Scope()
        self.phis: dict[Variable, Instr] = {}
        """In SSA, the PHIs that wait in the header for the back edges."""
        self.unchanged: list[Instr] = []
        """The header's PHIs that stand for no variable any more. Each goes round as it is."""
        self.retired: list[Variable] = []
        """Variables that are read at the top of each round, and not after the loop."""
        kinds = (Kind.VECTOR, Kind.MASK) if divergent else (Kind.SCALAR,)
        self.own = {Variable(kind, b.context.depth, private=True): b.fresh(kind) for kind in kinds}
        """The counter and, if lanes leave one by one, the break mask."""
        self.start_counting()
        if guest:
            guest.host = self

    def start_counting(self) -> None:
        b = self.b
        b.scope.variables.update(self.own)
        counter, *others = self.own
        bits = 7 if b.context.loops == 0 and b.choices.chance(0.3) else 3
        source = b.pick(counter.kind)
        if self.divergent:
            b.define(b.assigned(counter), "V_AND_B32_e32", bits, source)
        else:
            b.scalar_op(b.assigned(counter), "S_AND_B32", source, bits)
        for broken in others:
            b.define(b.assigned(broken), b.target.mask_opcode("S_MOV"), 0)

    def take_over_block(self) -> None:
        """Make the current block the header. In SSA, only what has a PHI there goes round."""
        b, block = self.b, self.b.block
        self.header = Join(block)
        (counter,) = self.own
        start = b.scope.variables[counter]
        edges = [Label(before.number) for before in b.layout if block.number in before.successors]
        inputs = [operand for edge in edges for operand in (start, edge)]
        block.instrs.insert(0, Instr("PHI", [written(b.assigned(counter)), *inputs]))
        phis = {instr.reg(0).name: instr for instr in block.instrs if instr.opcode == "PHI"}
        for variable, reg in b.scope.variables.items():
            if reg.name in phis:
                self.phis[variable] = phis.pop(reg.name)
        self.unchanged = list(phis.values())

    def enter(self) -> None:
        """Go on in the header, unless the program is there already."""
        b = self.b
        if b.block is not self.header.block:
            b.release_scc()
            b.release_vcc()
            b.go(self.header)
            b.move_to(self.header)
        self.before = b.scope.copy()

    def carry(self, context: Context) -> None:
        """Make the PHIs of the loop's own variables and of some others; freeze the rest."""
        b = self.b
        context.loops += 1
        if self.host or not b.ssa:
            return
        if self.phis:
            context.frozen |= b.scope.variables.keys() - self.phis.keys()
            return
        own = self.own | (self.guest.own if self.guest else {})
        for variable in b.scope.variables:
            carried = not variable.private and variable not in context.frozen
            needed = variable in own or self.header.disagrees_on(variable)
            if needed or (carried and not b.choices.chance(0.25)):
                b.scope.variables[variable] = b.define(variable.kind, "PHI")
                self.phis[variable] = b.block.instrs[-1]
        context.frozen = frozenset(b.scope.variables.keys() - self.phis.keys())
        for variable in self.phis:
            is_local = not variable.private and variable not in b.arm_start.variables
            if is_local and b.sometimes("retired-variables", 0.6):
                self.retired.append(variable)
                b.observe(variable.kind, b.scope.variables[variable])

    def close(self) -> None:
        """Go on after the loop. In SSA, values leave it through PHIs unless a switch says not."""
        b = self.b
        for variable, phi in self.phis.items():
            b.fill_phi(phi, variable, self.header)
        for phi in self.unchanged:
            for latch, _ in self.header.edges:
                phi.operands += [Reg(phi.reg(0).name), Label(latch.number)]
        is_open = not b.ssa or b.sometimes("open-loops", 0.7)
        local = ((Kind.SCALAR, Kind.MASK) if self.divergent else ()) if is_open else KINDS
        for _, scope in self.exit.edges:
            for variable in (*self.own, *(self.guest.own if self.guest else ()), *self.retired):
                scope.variables.pop(variable, None)
            scope.forget_since(self.before, local)
            scope.vcc = None
        carried = () if is_open else (self.host or self).phis
        self.host = None  # Or the two would hold each other, and the whole draft, in a cycle.
        b.enter(self.exit, frozenset(variable for variable in carried if not variable.private))
        from_inside = b.scope.values[Kind.BOOLEAN][len(self.before.values[Kind.BOOLEAN]) :]
        b.unread.update(reg for reg in from_inside if b.choices.chance(0.7))
