"""Free arithmetic on EXEC: lanes leave in one or two groups, and may come back in others.

No step turns on a lane that was off before the first. So the same steps on plain registers tell,
at any time, which lanes are left waiting.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from fuzz.generate import masks
from fuzz.generate.builder import Builder
from fuzz.generate.scope import Kind
from pylower.mir.model import Operand, Reg

_SAVEEXEC: Final = "S_AND_SAVEEXEC"
_NARROWING: Final = (_SAVEEXEC, _SAVEEXEC, _SAVEEXEC, "S_AND", "S_ANDN2")
"""These take any mask. The rest need one that lies within the first EXEC."""
_LEAVING: Final = ("S_AND", "S_ANDN2", "S_ANDN2", "S_XOR", "S_XOR", "S_MOV")
_BINARY: Final = ("S_AND", "S_OR", "S_OR", "S_ANDN2", "S_ANDN2", "S_XOR", "S_XOR")

_RETURNING: Final = ("S_OR", "S_OR", "S_OR", "S_XOR")


class Step(NamedTuple):
    result: Reg
    """EXEC or a new mask. A SAVEEXEC has the old EXEC here."""
    stem: str
    operands: tuple[Operand, ...]

    @property
    def saves(self) -> bool:
        return self.stem == _SAVEEXEC


class _Plan:
    """Draws steps. The masks that they start from are written at once, ahead of all steps."""

    def __init__(self, b: Builder, condition: Reg | None) -> None:
        self.b = b
        self.condition = condition
        self.steps: list[Step] = []
        self.groups: list[Operand] = []
        """The masks so far that lie within the first EXEC."""

    def _any_mask(self) -> Operand:
        b, condition = self.b, self.condition
        self.condition = None
        return condition or (masks.bare_mask(b) if b.choices.chance(0.5) else masks.new_mask(b))

    def _new_group(self) -> Operand:
        b = self.b
        if self.condition or b.choices.chance(0.3):
            group = b.mask_op(Kind.MASK, "S_AND", b.exec, self._any_mask())
        else:
            group = masks.compare(b)
        self.groups.append(group)
        return group

    def _operand(self) -> Operand:
        shape = self.b.choices.below(8)
        if shape < 6:
            return 0 if shape >= 4 else self.b.exec
        return self.b.choices.pick(self.groups) if shape == 6 else self._new_group()

    def _derive(self, stem: str, *operands: Operand) -> Reg:
        result = self.b.fresh(Kind.MASK)
        self.steps.append(Step(result, stem, operands))
        self.groups.append(result)
        return result

    def _combine(self, *operands: Operand) -> None:
        choices = self.b.choices
        stem = choices.pick(_BINARY) if choices.chance(0.65) else "S_XOR"
        self._derive(stem, *choices.shuffled(operands))

    def _narrow(self, stem: str, mask: Operand) -> None:
        b = self.b
        if stem == _SAVEEXEC:
            self.steps.append(Step(b.register(b.spelling.condition_class), stem, (mask,)))
        else:
            self.steps.append(Step(b.exec, stem, (mask,) if stem == "S_MOV" else (b.exec, mask)))

    def _leave(self, freely: float) -> None:
        """Switch lanes off in one of the usual ways, or by any operation on a group of them."""
        b = self.b
        if not self.condition and b.sometimes("bare-operands", 0.8):
            self._narrow(b.choices.pick(_NARROWING), masks.bare_mask(b))
        elif b.choices.chance(0.15):
            self._narrow(b.choices.pick(_NARROWING), self._any_mask())
        elif b.choices.chance(freely):
            operands = b.choices.shuffled((self._new_group(), self._operand()))
            self.steps.append(Step(b.exec, b.choices.pick(_BINARY), tuple(operands)))
        else:
            self._narrow(b.choices.pick(_LEAVING), self._new_group())

    def _come_back(self, probability: float) -> None:
        b = self.b
        if self.groups and b.choices.chance(probability):
            operands = tuple(b.choices.shuffled((b.exec, self.groups[-1])))
            self.steps.append(Step(b.exec, b.choices.pick(_RETURNING), operands))

    def one_group(self) -> None:
        self._leave(freely=0.7)
        self._come_back(0.55)

    def two_groups(self) -> None:
        self._leave(freely=0.15)
        self._leave(freely=0.15)
        if self.groups and self.b.choices.chance(0.85):
            is_pair = len(self.groups) > 1 and self.b.choices.chance(0.8)
            self._combine(self.groups[-1], self.groups[-2] if is_pair else self._operand())
        self._come_back(0.9)

    def from_a_copy(self) -> None:
        """As SI_IF is lowered, with any operation in place of its XOR, its move and its OR."""
        b = self.b
        copy = self._derive("S_MOV", b.exec)
        if b.choices.chance(0.4):
            group: Operand = self._derive("S_AND", *b.choices.shuffled((copy, self._any_mask())))
        else:
            group = self._new_group()
        if b.choices.chance(0.85):
            self._combine(copy, self._new_group() if b.choices.chance(0.15) else group)
        self._narrow(b.choices.pick(_LEAVING) if b.choices.chance(0.6) else "S_MOV", group)
        self._come_back(0.85)


def plan(b: Builder, condition: Reg | None = None) -> list[Step]:
    """The steps that open a region, the first of them by `condition` if there is one."""
    drawn = _Plan(b, condition)
    b.choices.weighted(((4, drawn.one_group), (3, drawn.two_groups), (3, drawn.from_a_copy)))()
    return drawn.steps


def write(b: Builder, steps: list[Step], ends_block: bool = False) -> None:
    b.release_scc()
    for step in steps:
        is_terminator = ends_block and step is steps[-1] and not step.saves
        opcode = b.target.mask_opcode(step.stem, "_term" if is_terminator else "")
        b.define(step.result, opcode, *step.operands)


def left_waiting(b: Builder, steps: list[Step], everyone: Reg) -> Reg:
    """The lanes that the steps turn off, if they start with `everyone` on."""
    values: dict[Operand, Operand] = {b.exec: everyone}
    for step in steps:
        operands = [values.get(operand, operand) for operand in step.operands]
        if step.saves:
            values[b.exec] = b.mask_op(Kind.MASK, "S_AND", values[b.exec], *operands)
        elif step.stem == "S_MOV":
            values[step.result] = operands[0]
        else:
            values[step.result] = b.mask_op(Kind.MASK, step.stem, *operands)
    return b.mask_op(Kind.MASK, "S_ANDN2", everyone, values[b.exec])
