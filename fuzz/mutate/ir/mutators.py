"""The edits that make a mutant of IR. Each changes one operand or its user, if it can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir import constants
from fuzz.generate.ir.floats import PREDICATES
from fuzz.generate.ir.settings import IrSettings
from fuzz.mutate.ir.sites import Sites, Use
from fuzz.mutate.ir.splice import expression
from pylower.ir.parser import parse_function
from pylower.ir.types import FloatType, IntType
from pylower.ir.values import Float, Local, Value, integer

_SIBLINGS: Final = (
    "add sub mul and or xor".split(),
    "shl lshr ashr".split(),
    "fadd fsub fmul".split(),
    "zext sext".split(),
    "uitofp sitofp".split(),
)
_PREDICATES: Final = {"icmp": "eq ne ult ugt ule uge slt sgt sle sge".split(), "fcmp": PREDICATES}


@dataclass(frozen=True)
class Mutation:
    """What one edit works with."""

    sites: Sites
    use: Use
    choices: Choices
    settings: IrSettings
    declarations: set[str]
    """Gets those of the intrinsics that the edit calls."""

    def replace(self, value: Value) -> None:
        """A PHI has one value for each predecessor, however many edges come from it."""
        user, place = self.use.user, self.use.place
        user.operands[place] = value
        if user.opcode == "phi":
            for other, label in enumerate(user.labels):
                if label == user.labels[place]:
                    user.operands[other] = value


def rewire(m: Mutation) -> None:
    if alike := [each for each in m.sites.values_at(m.use) if each.type == m.use.value.type]:
        m.replace(m.choices.recent(alike))


def change_number(m: Mutation) -> None:
    type_ = m.use.value.type
    if isinstance(type_, IntType):
        m.replace(integer(type_, constants.integer(m.choices, type_.bits)))
    elif isinstance(type_, FloatType):
        m.replace(Float(type_, constants.real(m.choices, type_)))


def change_operation(m: Mutation) -> None:
    user = m.use.user
    if user.opcode in _PREDICATES:
        user.predicate = m.choices.pick(_PREDICATES[user.opcode])
    elif user.opcode == "br":
        user.labels.reverse()
    for siblings in _SIBLINGS:
        if user.opcode in siblings:
            user.opcode, user.flags = m.choices.pick(siblings), ()


def compute(m: Mutation) -> None:
    """Put an expression of the IR generator's in front of the use, on the values in scope."""
    old, function = m.use.value, m.sites.function
    inputs = [value for value in m.sites.values_at(m.use) if value != old][-8:]
    inputs += [old] if isinstance(old, Local) else []
    if not inputs:
        return
    prefix = f"edit{sum(1 for _ in function.instructions())}."
    text = expression(old.type, inputs, prefix, m.choices, m.settings, m.declarations)
    *code, result = parse_function(text).blocks[0].instructions
    block, index = m.sites.position(m.use)
    block.instructions[index:index] = code
    m.replace(result.operands[0])


MUTATORS: Final[dict[Callable[[Mutation], None], float]] = {
    compute: 5,
    rewire: 2,
    change_operation: 2,
    change_number: 1.5,
}
