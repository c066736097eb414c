"""A function being written: its blocks, edges and registers, and the values in scope."""

from __future__ import annotations

from functools import cache
from typing import Final

from fuzz.generate import schedule
from fuzz.generate.choices import Choices
from fuzz.generate.finish import link_blocks, mark_liveness, renumber, virtual
from fuzz.generate.operands import complete
from fuzz.generate.scope import Join, Kind, Scope, Variable, common_scope
from fuzz.generate.settings import Settings
from fuzz.generate.spelling import spelling_for
from pylower.mir.model import (
    DEAD,
    DEF,
    KILLED,
    UNDEF,
    Block,
    Function,
    Instr,
    Label,
    Operand,
    Reg,
)
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_function

LAYOUT_FEATURES: Final = {
    **schedule.FEATURES,
    "shuffled-layout": 0.3,
    "explicit-branches": 0.3,
    "kill-flags": 0.3,
    "dead-flags": 0.3,
    "live-scc-defs": 0.15,
    "plain-mask-class": 0.4,
    "reread": 0.1,
}


@cache
def written(reg: Reg, flags: int = 0) -> Reg:
    """The operand that defines `reg`."""
    return Reg(reg.name, DEF | flags, reg.sub)


class Draft:
    """Appends instructions to the current block. It knows nothing of what they mean."""

    def __init__(self, choices: Choices, settings: Settings, ssa: bool) -> None:
        self.choices = choices
        self.features = settings.features
        self.target = settings.target
        self.spelling = spelling_for(settings.target, settings.release)
        self.ssa = ssa
        self.exec = Reg(self.target.exec)
        self.vcc = Reg(self.target.vcc)
        self.classes: dict[str, str] = {}
        self.scope = Scope()
        self.block = Block(0)
        self.layout = [self.block]
        self.length = 0
        plain = "plain-mask-class" in self.features
        mask_class = self.spelling.mask_class if plain else self.spelling.condition_class
        self._class_of_kind = ("vgpr_32", "vgpr_32", "sreg_32", mask_class, "vreg_1")
        self._follows: dict[int, int] = {}
        self._block_count = 1
        self._copies: dict[str, Reg] = {}
        self.inputs: dict[str, Instr] = {}
        """The copy of each live-in register that has one."""

    def sometimes(self, feature: str, probability: float) -> bool:
        return feature in self.features and self.choices.chance(probability)

    def register(self, register_class: str) -> Reg:
        reg = virtual(len(self.classes))
        self.classes[reg.name] = register_class
        return reg

    def class_of(self, kind: Kind) -> str:
        return self._class_of_kind[kind]

    def fresh(self, kind: Kind) -> Reg:
        return self.register(self._class_of_kind[kind])

    def add(self, instr: Instr) -> None:
        self.block.instrs.append(instr)
        self.length += 1

    def emit(self, opcode: str, *operands: Operand, **named: Operand) -> None:
        self.block.instrs.append(Instr(opcode, complete(opcode, operands, named, self.vcc.name)))
        self.length += 1

    def define(self, result: Reg | Kind, opcode: str, *operands: Operand, **named: Operand) -> Reg:
        """Emit an instruction that writes `result`, or a new register of that kind."""
        reg = result if isinstance(result, Reg) else self.fresh(result)
        self.emit(opcode, written(reg), *operands, **named)
        return reg

    def input(self, physical: str, register_class: str) -> Reg:
        """A copy of a live-in register, made once at the top of the function."""
        if physical not in self._copies:
            self._copies[physical] = reg = self.register(register_class)
            copy = Instr("COPY", [written(reg), Reg(physical)])
            self.layout[0].instrs.insert(len(self.inputs), copy)
            self.inputs[physical] = copy
        return self._copies[physical]

    def new_join(self) -> Join:
        self._block_count += 1
        return Join(Block(self._block_count - 1))

    def edge(self, join: Join) -> Label:
        """Record a branch from the current block, and return its operand."""
        self.block.successors.append(join.block.number)
        join.edges.append((self.block, self.scope.copy()))
        return Label(join.block.number)

    def go(self, join: Join) -> None:
        """End the current block with an unconditional edge."""
        self._follows[self.block.number] = self.edge(join).block

    def start_block(self) -> None:
        """Go on in a new block that only the current one reaches."""
        block = self.new_join().block
        self.block.successors.append(block.number)
        self._follows[self.block.number] = block.number
        before, self.block = Label(self.block.number), block
        self.layout.append(block)
        if "redundant-phis" in self.features:
            for variable, reg in self.scope.variables.items():
                if self._adds_phi(variable):
                    self.scope.variables[variable] = self.define(variable.kind, "PHI", reg, before)

    def move_to(self, join: Join) -> None:
        """Go on in a block, with what its edges so far have in common."""
        self.block = join.block
        self.layout.append(join.block)
        self.scope = common_scope([scope for _, scope in join.edges])

    def enter(self, join: Join, always_phi: frozenset[Variable] = frozenset()) -> None:
        """Go on in a block whose edges are all known, with PHIs where they disagree."""
        self.move_to(join)
        if not self.ssa:
            return
        for variable in self.scope.variables:
            if variable in always_phi or join.disagrees_on(variable) or self._adds_phi(variable):
                self.scope.variables[variable] = self.define(variable.kind, "PHI")
                self.fill_phi(self.block.instrs[-1], variable, join)

    def _adds_phi(self, variable: Variable) -> bool:
        return not variable.private and self.sometimes("redundant-phis", 0.15)

    def fill_phi(self, phi: Instr, variable: Variable, join: Join) -> None:
        shuffle = "shuffled-phis" in self.features
        for block, scope in self.choices.shuffled(join.edges) if shuffle else join.edges:
            reg = scope.variables[variable]
            if variable.loose and self.sometimes("undef-phi-inputs", 0.15):
                # An `undef` input need not come from a definition that dominates its edge.
                reg = self.choices.pick(join.edges)[1].variables[variable].with_flags(UNDEF)
            phi.operands += [reg, Label(block.number)]

    def reorder(self) -> None:
        """Move the instructions of a finished program, as far as the switches ask for it."""
        if self.sometimes("late-arguments", 0.8):
            schedule.sink(self.layout[0], len(self.inputs))
        if "scheduled" in self.features:
            schedule.shuffle(self.layout, self.choices)

    def finish(self, name: str, calling_convention: str = "") -> Function:
        features, layout = self.features, self.layout
        if "shuffled-layout" in features:
            layout = [layout[0], *self.choices.shuffled(layout[1:])]
        link_blocks(layout, self._follows, self.sometimes("explicit-branches", 0.7))
        fields = {"tracksRegLiveness": "true"}
        function = Function(name, self.target, layout, self.classes, fields, calling_convention)
        renumber(function)
        killed = KILLED if "kill-flags" in features else 0
        mark_liveness(
            function,
            physical_flags=killed | (0 if "live-scc-defs" in features else DEAD),
            virtual_flags=killed | (DEAD if "dead-flags" in features else 0),
        )
        if self.sometimes("reread", 0.05):  # The reader's objects are equal, but not the same.
            return parse_function(print_function(function), function)
        return function
