"""Divergent regions that no lowering makes: opened by free arithmetic on EXEC, in any block."""

from __future__ import annotations

from fuzz.generate import exec_writes, flow, regions
from fuzz.generate.builder import Builder
from fuzz.generate.exec_writes import Step
from fuzz.generate.scope import KINDS, Kind
from fuzz.generate.tree import Body
from pylower.mir.model import Reg


def region(b: Builder, body: Body, first: flow.Hook) -> None:
    """`first` writes the start of the arm, and there must be room for one.

    The waiting lanes are worked out ahead of the writes to EXEC, behind them, or at the join.
    """
    b.release_vcc()
    steps, when = exec_writes.plan(b), b.choices.below(3)
    waiting = None if when else exec_writes.left_waiting(b, steps, b.exec)
    everyone = _everyone(b, steps) if when else b.exec
    skips = b.choices.chance(0.5)
    exec_writes.write(b, steps, ends_block=skips and when != 1)
    if when == 1:
        waiting = b.mask_op(Kind.MASK, "S_ANDN2", everyone, b.exec)
    join, before = b.new_join(), b.scope.copy()
    if skips:
        b.emit("S_CBRANCH_EXECZ", b.edge(join))
        b.start_block()
    context = flow.inside(b, join, divergent=True, bypassed=skips)
    context.selectors = tuple(step.result for step in steps if _saves_by_itself(step))
    flow.arm(b, context, body, first)
    b.leave_block(clobbers_scc=True)
    if join.edges or b.choices.chance(0.5):
        b.go(join)
        b.enter(join)
    b.scope.forget_since(before, KINDS)
    regions.end_region(b, waiting or exec_writes.left_waiting(b, steps, everyone))


def _everyone(b: Builder, steps: list[Step]) -> Reg:
    """A register that will hold the EXEC from before the steps."""
    if steps[0].saves:
        return steps[0].result
    return b.define(Kind.MASK, b.target.mask_opcode("S_MOV"), b.exec)


def _saves_by_itself(step: Step) -> bool:
    """Whether it is a SAVEEXEC that takes no other instruction's result."""
    mask = step.operands[0]
    return step.saves and not (isinstance(mask, Reg) and mask.is_virtual)
