"""The structured-program builder: picks statements and operands, and sees that results show.

Each generator is a `Recipe`: the statements that fill its blocks, the constructs that its regions
become, and the form in which its pass takes control flow.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import Final, NamedTuple

from fuzz.generate.choices import Choices
from fuzz.generate.draft import Draft
from fuzz.generate.scope import KINDS, Flag, Join, Kind, Scope, Variable
from fuzz.generate.settings import Settings
from fuzz.generate.tree import Body, Code, Grammar, Shape, Tree
from pylower.mir.model import IMPLICIT, Operand, Reg


class Reach(IntEnum):
    """How much a statement disturbs; each level allows the ones before it."""

    QUIET = 0
    """Leaves SCC, VCC, EXEC and memory alone, so it fits between any two instructions."""
    STRAIGHT = 1
    """Stays in its block."""
    BRANCHING = 2
    """May end its block, or have a few of its own."""


class Statement(NamedTuple):
    weight: float
    write: Callable[[Builder], object]
    reach: Reach
    feature: str = ""
    """The swarm switch that it needs, if any."""


class Construct(NamedTuple):
    """One way to write a region of the tree."""

    shape: Shape
    weight: float
    write: Callable[[Builder, Sequence[Body]], object]
    features: str = ""
    """The swarm switches that it needs."""


class Form(Enum):
    SSA = "PHIs and control-flow pseudos"
    PSEUDOS = "redefinitions and control-flow pseudos"
    LOWERED = "redefinitions and EXEC arithmetic"


def plain_store(b: Builder, data: Reg) -> None:
    address = b.argument("$vgpr0_vgpr1", b.spelling.vector_class(2))
    b.add(b.spelling.store(address, data, 4 * b.length))


@dataclass(frozen=True, eq=False)
class Recipe:
    form: Form
    statements: tuple[Statement, ...]
    constructs: tuple[Construct, ...]
    length: float
    """Roughly how many statements a function has."""
    widths: tuple[int, ...]
    """The most regions in a body, at each depth."""
    effect: Callable[[Builder, Reg], None] = plain_store
    """Writes an instruction that makes a vector observable."""
    ballots: bool = False
    """Whether a mask's inactive bits are fixed, so that it may be read as a number."""
    connected: bool = False
    """Whether all definitions of a register must form one live range."""
    after_if: Callable[[Builder], None] | None = None
    """Perhaps writes a terminator of its own behind an SI_IF."""

    def allowed(self, features: frozenset[str]) -> list[Construct]:
        return [each for each in self.constructs if features.issuperset(each.features.split())]


@lru_cache(maxsize=64)
def grammar(recipe: Recipe, features: frozenset[str]) -> Grammar:
    """Each shape about as often as its constructs' weights say."""
    weights = dict.fromkeys(Shape, 0.0)
    for construct in recipe.allowed(features):
        weights[construct.shape] += construct.weight
    shapes = tuple(shape for shape, weight in weights.items() for _ in range(ceil(weight / 3)))
    first, second, *deeper = recipe.widths
    second += Shape.JUMP in shapes  # Jumps take the places of other regions.
    return Grammar(shapes, (first, second, *deeper), fewest=1)


@dataclass(slots=True)
class Context:
    """What the enclosing constructs allow at a point."""

    depth: int = 0
    """Enclosing divergent regions."""
    nesting: int = 0
    """Enclosing constructs of any sort."""
    loops: int = 0
    exits: tuple[Join, ...] = ()
    """Where a uniform branch may go without leaving a divergent region."""
    repeat: tuple[Join, Variable] | None = None
    """The header and counter of a uniform loop that such a branch may go round."""
    break_mask: Variable | None = None
    frozen: frozenset[Variable] = frozenset()
    """Variables that an enclosing loop has no PHI for."""
    may_kill: bool = True
    replaceable: set[Variable] = field(default_factory=set)
    """Variables whose present value gets round this arm, so a new one joins its live range."""
    selectors: tuple[Reg, ...] = ()
    """Results of writes to EXEC that a strict expression may read."""


@lru_cache(maxsize=256)
def _menu(
    recipe: Recipe, features: frozenset[str], reach: Reach
) -> tuple[list[Statement], list[float]]:
    """The statements that are allowed, and the running total of their weights."""
    on = {"", *features}
    allowed = [each for each in recipe.statements if each.reach <= reach and each.feature in on]
    return allowed, list(accumulate(statement.weight for statement in allowed))


_LONG: Final = 70
"""A function with this many instructions gets no more statements in gaps."""
SMALL_NUMBERS: Final = (1, 0, 2, 3, 5, 7, 8, 13, 21, 32, 47, 63, -1)
"""Inline constants, which any operand of any CPU takes."""
_SPARE_SCALARS: Final = ("$sgpr7", *(f"$sgpr{number}" for number in range(20, 24)))
_SPARE_VECTORS: Final = tuple(f"$vgpr{number}" for number in range(16, 23))


class Builder(Draft):
    def __init__(self, tree: Tree, settings: Settings, recipe: Recipe) -> None:
        choices = Choices(tree.seed)
        super().__init__(choices, settings, ssa=recipe.form is Form.SSA)
        self.recipe = recipe
        self.context = Context()
        self._statements_a_block = max(0.5, recipe.length / tree.blocks - 0.2)
        self.has_diverged = False
        self.arm_start = Scope()
        self.unread: set[Reg] = set()
        self.uniform_vectors: set[Reg] = set()
        """VGPRs that hold one value in all lanes, so that the wave may branch on them."""
        self.broken_loops: set[Variable] = set()
        """Break masks that already hold lanes which a kill could not take out of them."""
        self.whole_quads = True
        """Whether no kill so far can have left part of a quad running."""
        self._tests = 0
        self._in_place = choices.pick((0.3, 1.0)) if "physical-registers" in self.features else 0
        if "bare-operands" in self.features:
            self._in_place = 1.0
        for physical in ("$vgpr2", "$vgpr3", "$vgpr4"):
            self.scope.values[Kind.VECTOR].append(self.argument(physical, "vgpr_32"))
        for physical in ("$sgpr0", "$sgpr1"):
            reg = self.argument(physical, "sreg_32")
            self.scope.values[Kind.SCALAR].append(reg)
            if reg.is_virtual and self.sometimes("reassigned-arguments", 0.7):
                self.declare(Variable(Kind.SCALAR, 0), reg)

    def argument(self, physical: str, register_class: str) -> Reg:
        """A live-in register: mostly its virtual copy, but in some functions itself."""
        if self._in_place and self.choices.chance(self._in_place):
            return Reg(physical)
        return self.input(physical, register_class)

    # Statements

    def statement(self, reach: Reach = Reach.BRANCHING) -> None:
        allowed, totals = _menu(self.recipe, self.features, reach)
        allowed[bisect(totals, self.choices.fraction() * totals[-1])].write(self)

    def write(self, body: Body, reach: Reach = Reach.BRANCHING) -> None:
        for node in body:
            with self.choices.seeded(node.seed):
                if isinstance(node, Code):
                    for _ in range(node.statements(self._statements_a_block)):
                        self.statement(reach)
                    continue
                allowed = self.recipe.allowed(self.features)
                if options := [(c.weight, c.write) for c in allowed if c.shape is node.shape]:
                    self.choices.weighted(options)(self, node.bodies)

    def some_code(self) -> Body:
        """For an arm that a construct or a statement has beside those of the tree."""
        return (Code(self.choices.bits(32)),)

    def switch_off(self, features: frozenset[str]) -> None:
        """Write the rest of the program without these switches."""
        self.features -= features

    def gap(self, reach: Reach = Reach.QUIET) -> None:
        """Now and then, put something between two instructions that belong together."""
        while self.length < _LONG and self.sometimes("gaps", 0.25):
            self.statement(reach)

    # Values

    def offer(self, kind: Kind, reg: Reg) -> Reg:
        """Put a value in scope. It will be observed unless something reads it."""
        self.scope.values[kind].append(reg)
        self.unread.add(reg)
        return reg

    def pick(self, kind: Kind) -> Reg:
        """A value in scope, of which there must be one."""
        reg = self.choices.recent(self.scope.values[kind])
        self.unread.discard(reg)
        return reg

    def pick_other(self, kind: Kind, first: Reg) -> Reg:
        """A second operand, which only seldom repeats the first."""
        pool = self.scope.values[kind]
        index = self.choices.below(len(pool))
        repeats = pool[index] == first and not self.sometimes("repeated-operands", 0.3)
        reg = pool[index - repeats]
        self.unread.discard(reg)
        return reg

    def independent(self, kind: Kind) -> Reg:
        """An argument that the last few tests did not read, so that they do not decide this one."""
        self._tests += 1
        names = _SPARE_SCALARS if kind is Kind.SCALAR else _SPARE_VECTORS
        return self.argument(names[self._tests % len(names)], self.class_of(kind))

    def pick_word(self) -> tuple[Kind, Reg]:
        """A vector that need not be defined, and which kind it is."""
        loose = self.scope.values[Kind.LOOSE] and self.choices.chance(0.6)
        kind = Kind.LOOSE if loose else Kind.VECTOR
        return kind, self.pick(kind)

    def has(self, kind: Kind) -> bool:
        return bool(self.scope.values[kind])

    def number(self) -> int:
        return self.choices.pick(SMALL_NUMBERS)

    def uses_accumulator(self, probability: float) -> bool:
        return self.sometimes("accumulators", probability) and self.spelling.has_accumulators

    def as_condition(self, mask: Reg) -> Reg:
        """The mask in the class that selects and kills need."""
        wanted = self.spelling.condition_class
        if self.classes[mask.name] == wanted:
            return mask
        return self.define(self.register(wanted), "COPY", mask)

    def select(self, kind: Kind, mask: Reg, yes: Operand, no: Operand) -> Reg:
        return self.define(kind, "V_CNDMASK_B32_e64", src0=no, src1=yes, src2=mask)

    # Variables

    def declare(self, variable: Variable, reg: Reg) -> Variable:
        self.scope.variables[variable] = reg
        return variable

    def assigned(self, variable: Variable) -> Reg:
        """The register that takes a variable's next value. Read the old one first."""
        if self.ssa:
            self.scope.variables[variable] = self.fresh(variable.kind)
        return self.scope.variables[variable]

    def writable(self, kind: Kind) -> list[Variable]:
        """A scalar is written only in its own divergent region, since it would leak from others."""
        context = self.context
        return [
            v
            for v in self.scope.variables
            if v.kind is kind
            and not v.private
            and v not in context.frozen
            and (kind is not Kind.SCALAR or v.depth == context.depth)
        ]

    def may_replace(self, variable: Variable) -> bool:
        """Whether a value that does not depend on the old one may be assigned now."""
        if not self.recipe.connected:
            return True
        allowed = variable in self.context.replaceable
        self.context.replaceable.discard(variable)
        return allowed

    # SCC and VCC

    def scalar_op(self, result: Reg | Kind, opcode: str, *operands: Operand) -> Reg:
        """Like `define`, for an instruction that clobbers SCC."""
        self.release_scc()
        return self.define(result, opcode, *operands)

    def mask_op(self, result: Reg | Kind, stem: str, *operands: Operand) -> Reg:
        return self.scalar_op(result, self.target.mask_opcode(stem), *operands)

    def hold_scc(self) -> None:
        """Note that the last instruction left something worth reading in SCC."""
        self.scope.scc = Flag(self.block)

    def read_scc(self) -> None:
        if self.scope.scc:
            self.scope.scc.read = True
            number = self.number()
            choice = self.define(Kind.SCALAR, "S_CSELECT_B32", number, number ^ 1)
            self.offer(Kind.SCALAR, choice)

    def read_vcc(self) -> None:
        if self.scope.vcc:
            self.scope.vcc.read = True
            operands = (self.number(), self.pick(Kind.VECTOR))
            self.offer(Kind.VECTOR, self.define(Kind.VECTOR, "V_CNDMASK_B32_e32", *operands))

    def release_scc(self) -> None:
        """Call before SCC is clobbered: what it holds stays live up to here."""
        if self.scope.scc and not self.scope.scc.read:
            self.read_scc()
        self.scope.scc = None

    def release_vcc(self) -> None:
        if self.scope.vcc and not self.scope.vcc.read:
            self.read_vcc()
        self.scope.vcc = None

    def leave_block(self, clobbers_scc: bool = False) -> None:
        """Call before a block's terminators. The verifier lets VCC cross no edge in SSA."""
        if self.ssa:
            self.release_vcc()
        if clobbers_scc or "scc-across-blocks" not in self.features:
            self.release_scc()

    # Observation

    def as_vector(self, kind: Kind, reg: Reg) -> Reg:
        """A VGPR that shows a value of any kind."""
        if kind is Kind.SCALAR:
            return self.define(Kind.VECTOR, "V_MOV_B32_e32", reg)
        if kind is Kind.BOOLEAN:
            if self.sometimes("booleans-to-vectors", 0.3):
                if self.uses_accumulator(0.1):
                    reg = self.define(self.register("agpr_32"), "COPY", reg)
                return self.define(Kind.VECTOR, "COPY", reg)
            reg = self.define(self.register(self.spelling.condition_class), "COPY", reg)
        elif kind is not Kind.MASK:
            return reg
        number = self.number()
        return self.select(Kind.VECTOR, self.as_condition(reg), number ^ 1, number)

    def observe(self, kind: Kind, reg: Reg) -> None:
        self.unread.discard(reg)
        self.recipe.effect(self, self.as_vector(kind, reg))

    def _unobserved(self, variables: bool) -> list[tuple[Kind, Reg]]:
        """What this arm defined and nothing has read, and perhaps the variables it declared."""
        if self.scope.scc and self.scope.scc is not self.arm_start.scc and not self.scope.scc.read:
            self.read_scc()
        if self.scope.vcc is not self.arm_start.vcc:
            self.release_vcc()
        found = [
            (kind, reg)
            for kind, pool, old in zip(KINDS, self.scope.values, self.arm_start.values, strict=True)
            for reg in pool[len(old) :]
            if reg in self.unread
        ]
        if variables:
            found += [
                (variable.kind, reg)
                for variable, reg in self.scope.variables.items()
                if variable not in self.arm_start.variables and not variable.private
            ]
        return found

    def settle(self, variables: bool = True) -> None:
        """Observe all that is about to go out of scope."""
        for kind, reg in self._unobserved(variables):
            self.observe(kind, reg)

    def end_program(self) -> None:
        """Observe what is left, partly as operands of the last instruction."""
        operands = []
        for kind, reg in self._unobserved(variables=True):
            if kind < Kind.MASK and not self.choices.chance(0.3):
                operands.append(reg.with_flags(IMPLICIT))
            else:
                self.observe(kind, reg)
        if self.sometimes("epilog-returns", 0.7):
            colour = self.define(Reg("$vgpr0"), "COPY", self.pick_word()[1])
            self.emit("SI_RETURN_TO_EPILOG", colour, *operands)
        else:
            self.emit("S_ENDPGM", 0, *operands)
