"""Edits that remove blocks or lay them out more simply."""

from __future__ import annotations

from functools import partial

from fuzz.edit.base import Edit
from fuzz.edit.repair import fallthroughs, predecessors
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Function, Instr, Label


def blocks(fn: Function) -> list[Edit]:
    numbers = [block.number for block in reversed(fn.blocks[1:])]
    return [_straighten, *(partial(edit, n) for n in numbers for edit in (_merge, _skip))]


def _relabel(instrs: list[Instr], numbers: dict[int, int]) -> None:
    for instr in instrs:
        instr.operands = [
            Label(numbers.get(op.block, op.block)) if isinstance(op, Label) else op
            for op in instr.operands
        ]


def _phis(block: Block) -> list[Instr]:
    return [instr for instr in block.instrs if instr.is_phi]


def _lay_out(fn: Function, order: list[Block], falls: dict[int, int]) -> None:
    """Put the blocks in this order; one that fell through gets a branch if it now needs one."""
    fn.blocks = order
    for block, after in zip(order, [*order[1:], None], strict=True):
        if block.number in falls and (after is None or after.number != falls[block.number]):
            block.instrs.append(Instr("S_BRANCH", [Label(falls[block.number])]))


def _merge(number: int, fn: Function) -> None:
    """Append a block to its only predecessor."""
    blocks, sources = fn.by_number(), predecessors(fn, number)
    if len(sources) != 1 or sources[0].successors != [number]:
        return
    block, head = blocks[number], sources[0]
    body = [instr for instr in head.instrs if instr.is_phi or not instr.targets()]
    if any(opcode(instr.opcode).is_terminator for instr in body):
        return
    falls = fallthroughs(fn)
    falls.pop(head.number, None)
    if number in falls:
        falls[head.number] = falls[number]
    for phi in _phis(block):
        phi.opcode, phi.operands = "COPY", phi.operands[:2]
    head.instrs = body + block.instrs
    head.successors, head.weights = block.successors, block.weights
    for after in block.successors:
        _relabel(_phis(blocks[after]), {number: head.number})
    _lay_out(fn, [other for other in fn.blocks if other is not block], falls)


def _skip(number: int, fn: Function) -> None:
    """Send a block's predecessors straight to its only successor, if it does nothing."""
    blocks = fn.by_number()
    block = blocks.get(number)
    if block is None or len(block.successors) != 1 or block.successors == [number]:
        return
    if any(instr.opcode != "S_BRANCH" for instr in block.instrs):
        return
    target, sources = blocks[block.successors[0]], predecessors(fn, number)
    if _phis(target) and (len(sources) != 1 or target.number in sources[0].successors):
        return
    falls = {n: target.number if to == number else to for n, to in fallthroughs(fn).items()}
    for source in sources:
        branches = [instr for instr in source.instrs if not instr.is_phi]
        _relabel(branches, {number: target.number})
        successors = (target.number if n == number else n for n in source.successors)
        source.successors, source.weights = list(dict.fromkeys(successors)), {}
        _relabel(_phis(target), {number: source.number})
    _lay_out(fn, [other for other in fn.blocks if other is not block], falls)


def _straighten(fn: Function) -> None:
    """Lay the blocks out in the order in which they run, and drop the branches that this saves."""
    _lay_out(fn, _reverse_postorder(fn), fallthroughs(fn))
    for block, after in zip(fn.blocks, fn.blocks[1:], strict=False):
        last = block.instrs[-1] if block.instrs else None
        if last and last.opcode == "S_BRANCH" and last.targets() == [after.number]:
            block.instrs.pop()


def _reverse_postorder(fn: Function) -> list[Block]:
    """A block's conditional targets are visited first, which puts them after its default one."""
    blocks, falls = fn.by_number(), fallthroughs(fn)

    def exits(block: Block) -> list[int]:
        named = [n for instr in block.instrs if not instr.is_phi for n in instr.targets()]
        return named + ([falls[block.number]] if block.number in falls else [])

    order = []
    seen = {fn.blocks[0].number}
    stack = [(fn.blocks[0], iter(exits(fn.blocks[0])))]
    while stack:
        number = next((n for n in stack[-1][1] if n not in seen), None)
        if number is None:
            order.append(stack.pop()[0])
        else:
            seen.add(number)
            stack.append((blocks[number], iter(exits(blocks[number]))))
    return order[::-1]
