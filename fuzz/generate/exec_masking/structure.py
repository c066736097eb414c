"""Nest ifs, elses and loops, all written as EXEC arithmetic, into a function that ends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.exec_masking import noise, patterns
from fuzz.generate.exec_masking.compares import compare
from fuzz.generate.exec_masking.flags import annotate
from fuzz.generate.exec_masking.machine import (
    VECTORS,
    Machine,
    define,
    is_vector,
    scalar_move,
    scalar_op,
    use,
)
from fuzz.generate.exec_masking.patterns import Pattern
from fuzz.generate.finish import renumber
from fuzz.generate.operands import instruction
from fuzz.generate.settings import Settings
from fuzz.generate.tree import Body, Grammar, Region, Shape, Tree
from pylower.isa.registers import parts
from pylower.mir.model import IMPLICIT, Block, Function, Instr, Label, Reg

_AND_SAVEEXECS: Final = ("S_AND_SAVEEXEC_B32", "S_AND_SAVEEXEC_B64")
_TERMINATOR_FORMS: Final = {
    f"{stem}_B{bits}": f"{stem}_B{bits}_term"
    for stem in ("S_MOV", "S_AND", "S_OR", "S_XOR", "S_ANDN2")
    for bits in (32, 64)
}
_BRANCHES: Final = tuple(f"S_CBRANCH_{test}" for test in "EXECNZ SCC0 SCC1 VCCZ VCCNZ".split())


def grammar(features: frozenset[str]) -> Grammar:
    shapes = [Shape.IF] * 3 + [Shape.IF_ELSE] * 2 * ("elses" in features)
    return Grammar((*shapes, *[Shape.LOOP] * ("loops" in features)), widths=(2, 1), fewest=2)


def build(tree: Tree, settings: Settings, name: str) -> Function:
    machine = Machine(Choices(tree.seed), settings)
    blocks = _Builder(machine).function(tree.body)
    function = Function(name, settings.target, blocks, fields={"tracksRegLiveness": "true"})
    renumber(function)
    annotate(machine, function)
    return function


class _Builder:
    """Appends to the last block. A block gets its number when it is made, before its place."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.choices = machine.choices
        self.block = Block(0)
        self.blocks = [self.block]
        self.made = 1

    def function(self, body: Body) -> list[Block]:
        self.body(body[1:], 0)
        if self.choices.chance(0.3):
            self.last_pattern()
        observed = [Reg(name, IMPLICIT) for name in (*VECTORS, *self.machine.sinks)]
        self.emit(Instr("S_ENDPGM", [0, *observed]))
        return self.blocks

    def emit(self, *instrs: Instr) -> None:
        self.block.instrs += instrs

    def new_block(self) -> Block:
        self.made += 1
        return Block(self.made - 1)

    def enter(self, block: Block) -> None:
        """Fall through, or jump, into a block that is placed next."""
        if self.choices.chance(0.3):
            self.emit(Instr("S_BRANCH", [Label(block.number)]))
        self.block.successors.append(block.number)
        self.block = block
        self.blocks.append(block)

    def branch(self, opcode: str, target: Block) -> None:
        """End the block with a conditional branch, and go on in a new one."""
        self.emit(instruction(opcode, Label(target.number)))
        self.block.successors.append(target.number)
        self.enter(self.new_block())

    def work(self) -> None:
        """Show which lanes are on."""
        vector = self.choices.pick(VECTORS)
        if self.choices.chance(0.4):
            self.emit(self.machine.vector_op(vector))
        self.emit(self.machine.store(vector))

    def body(self, body: Body, depth: int) -> None:
        for node in body:
            with self.choices.seeded(node.seed):
                if isinstance(node, Region):
                    self.region(node, depth)
                elif depth or node is body[-1]:  # Outermost regions follow each other at once.
                    self.work()

    def region(self, region: Region, depth: int) -> None:
        if self.machine.sometimes("undef", 0.03):
            self.undefined_pattern(depth)
        if region.shape is not Shape.LOOP:
            self.conditional(region.bodies, depth)
        elif self.choices.chance(0.5):
            self.counted_loop(region.bodies[0], depth)
        else:
            self.divergent_loop(region.bodies[0], depth)

    def conditional(self, bodies: Sequence[Body], depth: int) -> None:
        saved = self.machine.saved(depth)
        self.guarded_body(self.narrowing(saved), bodies[0], depth)
        for body in bodies[1:]:
            self.guarded_body(patterns.switch_sides(self.machine, saved), body, depth)
        self.restore(saved)

    def guarded_body(self, pattern: Pattern, body: Body, depth: int) -> None:
        """A pattern, then a body that a branch may skip."""
        self.place(pattern)
        if self.choices.chance(0.08):
            self.body(body, depth + 1)
            return
        self.make_terminators()
        join = self.new_block()
        if self.choices.chance(0.6 if "fall-throughs" in self.machine.features else 0.1):
            self.enter(self.new_block())
        elif self.machine.sometimes("all-branches", 0.08):
            self.branch(self.choices.pick(_BRANCHES), join)
        else:
            self.branch("S_CBRANCH_EXECZ", join)
        self.follow(pattern, 0.15)
        self.body(body, depth + 1)
        self.enter(join)
        self.follow(pattern, 0.1)

    def narrowing(self, saved: str) -> Pattern:
        """Any pattern that starts a region, with the EXEC to come back to in `saved`."""
        machine = self.machine
        if machine.sometimes("direct-writes", 0.2):
            self.save_apart(saved)
            return patterns.direct(machine)
        if self.choices.chance(0.15):
            self.save_apart(saved)
            saved = self.choices.pick(machine.temporaries)
        if machine.sometimes("saveexecs", 0.3):
            return patterns.with_saveexec(machine, saved)
        return patterns.through_copies(machine, saved)

    def save_apart(self, saved: str) -> None:
        """Save EXEC ahead of a pattern, by a copy that the pass may or may not see."""
        if not self.choices.chance(0.5):
            self.emit(scalar_op("S_OR", saved, use(self.machine.exec), 0))
            return
        self.emit(self.machine.copy(saved, self.machine.exec))
        if self.choices.chance(0.7):
            self.enter(self.new_block())

    def restore(self, saved: str) -> None:
        machine = self.machine
        if self.choices.chance(0.15):
            self.emit(machine.copy(machine.exec, saved))
        else:
            self.emit(scalar_op("S_OR", machine.exec, use(machine.exec), use(saved)))
        if self.choices.chance(0.15):
            self.make_terminators()
            self.enter(self.new_block())

    def counted_loop(self, body: Body, depth: int) -> None:
        """A loop that SCC ends, with a pattern before its back edge."""
        machine = self.machine
        saved, header, exit_block = machine.saved(depth), self.new_block(), self.new_block()
        self.emit(scalar_move(machine.counter(depth), 0), machine.copy(saved, machine.exec))
        self.enter(header)
        self.count(depth)
        self.branch("S_CBRANCH_SCC0", exit_block)
        self.body(body, depth + 1)
        pattern = self.narrowing(machine.break_mask(depth))
        self.place(pattern)
        self.make_terminators()
        self.branch("S_CBRANCH_EXECNZ", header)
        self.follow(pattern, 0.15)
        self.enter(exit_block)
        self.emit(machine.copy(machine.exec, saved))

    def divergent_loop(self, body: Body, depth: int) -> None:
        """What SI_IF_BREAK and SI_LOOP lower to. The counter makes all lanes leave in the end."""
        machine = self.machine
        done, header = machine.break_mask(depth), self.new_block()
        leaving = self.choices.pick(machine.temporaries)
        self.emit(scalar_move(machine.counter(depth), 0), scalar_move(done, 0))
        self.enter(header)
        self.body(body, depth + 1)
        self.emit(compare(machine, leaving, machine.inputs))
        self.count(depth)
        select = machine.target.mask_opcode("S_CSELECT")
        self.emit(
            instruction(select, define(leaving), use(leaving), use(machine.exec)),
            scalar_op("S_OR", done, use(leaving), use(done)),
            scalar_op("S_ANDN2", machine.exec, use(machine.exec), use(done)),
        )
        self.make_terminators()
        self.branch("S_CBRANCH_EXECNZ", header)
        self.restore(done)

    def count(self, depth: int) -> None:
        """Step a loop's counter, and set SCC while the loop may go on."""
        counter = self.machine.counter(depth)
        self.emit(
            instruction("S_ADD_I32", define(counter), use(counter), 1),
            instruction("S_CMP_LT_U32", use(counter), self.choices.between(2, 3)),
        )

    def undefined_pattern(self, depth: int) -> None:
        """A pattern with an `undef` operand. All that it writes is then written again."""
        machine = self.machine
        saved, scratch = machine.saved(depth), machine.break_mask(depth)
        self.save_apart(saved)
        if self.choices.chance(0.4):
            self.emit(machine.copy(scratch, saved))
            pattern = patterns.switch_sides(machine, scratch)
        else:
            pattern = self.narrowing(scratch)
        patterns.forget_operand(machine, pattern)
        self.emit(*pattern.steps)
        self.make_terminators()
        self.enter(self.new_block())
        self.emit(machine.copy(machine.exec, saved))
        self.emit(*(scalar_move(mask, -1) for mask in pattern.masks if mask not in machine.inputs))

    def last_pattern(self) -> None:
        """A pattern just before S_ENDPGM, which may read its registers."""
        machine = self.machine
        saved = machine.saved(0)
        pattern = self.narrowing(saved)
        self.place(pattern)
        self.make_terminators()
        machine.sinks[saved] = None
        if machine.sometimes("later-reads", 0.08):
            machine.sinks[self.choices.pick(pattern.masks)] = None

    def place(self, pattern: Pattern) -> None:
        """Emit a pattern, with noise in some of its gaps."""
        if self.machine.sometimes("stale-values", 0.95):
            self.emit(*noise.stale_values(self.machine, pattern))
        patterns.mutate(self.machine, pattern)
        self.emit(pattern.steps[0])
        for step in pattern.steps[1:]:
            while self.choices.chance(0.22):
                self.emit(*noise.between(self.machine, pattern))
            self.emit(step)
        self.follow(pattern, 0.2)

    def follow(self, pattern: Pattern, probability: float) -> None:
        if self.machine.sometimes("live-results", 1.5 * probability):
            self.emit(*noise.read_link(self.machine, pattern))
        while self.choices.chance(probability):
            self.emit(*noise.after(self.machine, pattern))

    def make_terminators(self) -> None:
        """Give some of the block's last instructions their `_term` opcodes."""
        for instr in reversed(self.block.instrs):
            opcode = self.terminator_form(instr)
            if opcode is None or not self.choices.chance(0.85):
                return
            instr.opcode = opcode
            if instr.reg(0).name == self.machine.exec and not self.choices.chance(0.25):
                return

    def terminator_form(self, instr: Instr) -> str | None:
        machine = self.machine
        if instr.bundled:
            return None
        if instr.opcode == "COPY":
            result = instr.reg(0).name
            words = len(parts(result))
            return None if is_vector(result) or words > 2 else f"S_MOV_B{32 * words}_term"
        if instr.opcode in _AND_SAVEEXECS and machine.spelling.has_saveexec_terminator:
            return (
                instr.opcode + "_term" if machine.sometimes("saveexec-terminators", 0.2) else None
            )
        return _TERMINATOR_FORMS.get(instr.opcode)
