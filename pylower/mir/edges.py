"""How llc works out a block's successors and their probabilities where MIR leaves them out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Label

CERTAIN: Final = 1 << 31


def falls_through(block: Block) -> bool:
    """Whether control can run off the end of the block."""
    for instr in reversed(block.instrs):
        if opcode(instr.opcode).is_barrier:
            return False
        if not (instr.bundled or opcode(instr.opcode).is_debug):
            break
    return True


def implied_successors(block: Block, following: Block | None) -> list[int]:
    """The blocks that its instructions name, then the next in the layout if it falls through."""
    targets = [
        op.block
        for instr in block.instrs
        if not instr.is_phi
        for op in instr.operands
        if type(op) is Label
    ]
    if following is not None and falls_through(block):
        targets.append(following.number)
    return list(dict.fromkeys(targets))


def normalised(weights: Sequence[int]) -> list[int]:
    """Scale weights to probabilities out of `CERTAIN`. Weights that are all zero are even."""
    if not any(weights):
        weights = [1] * len(weights)
    total = sum(weights)
    return [(weight * CERTAIN + total // 2) // total for weight in weights]


def probabilities(block: Block) -> list[int]:
    return fill_in([block.weights.get(number) for number in block.successors])


def fill_in(known: Sequence[int | None]) -> list[int]:
    """Unknown probabilities share what the known ones leave."""
    unknown = known.count(None)
    share = max(CERTAIN - sum(filter(None, known)), 0) // unknown if unknown else 0
    return [share if weight is None else weight for weight in known]
