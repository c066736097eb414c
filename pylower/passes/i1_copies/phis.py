"""Lowers each PHI of `vreg_1`, which follows a lane's own edge, to PHIs that follow the wave."""

from __future__ import annotations

from typing import Final, NamedTuple

from pylower.analysis.cfg import phis
from pylower.analysis.ssa import phi_inputs
from pylower.isa.opcodes import Encoding, opcode
from pylower.mir.model import UNDEF, Block, Instr, Reg
from pylower.passes.i1_copies.booleans import BOOLEAN, Booleans
from pylower.passes.i1_copies.flow import Loop
from pylower.passes.i1_copies.merge import constant_of, merge_at_end
from pylower.passes.scalar import copy, mask_class, new_mask
from pylower.passes.workarounds import work_around

_TAKE_ANY_CLASS: Final = frozenset(
    {"COPY", "PHI", "SI_IF", "SI_IF_BREAK", "SI_ELSE", "SI_LOOP", "SI_END_CF"}
)


class _Input(NamedTuple):
    block: Block
    value: Reg


def lower_phis(booleans: Booleans) -> None:
    pending = [phi for block in booleans.fn.blocks for phi in phis(block) if phi in booleans.writes]
    for phi in pending:
        _lower(booleans, phi)


def _lower(booleans: Booleans, phi: Instr) -> None:
    flow, block, name = booleans.flow, booleans.index.block_of[phi], phi.reg(0).name
    booleans.retype(name)
    inputs = _inputs(booleans, phi)
    incoming = [each.block for each in inputs]
    entries = flow.cycle_entries(block, booleans.use_blocks(name), incoming)
    loop = booleans.loop_left_by(name, block)
    if loop and not _keeps_leavers(booleans, phi, inputs, loop, entries):
        _add_keeper(booleans, block, name)
        inputs = _inputs(booleans, phi)  # The PHI may be one of its own readers.
        entries = flow.cycle_entries(block, booleans.use_blocks(name), incoming)
    if entries is not None and _starts_where_lanes_wait(booleans, block, incoming, entries):
        work_around("i1-loop-exit-is-header")
        entries = None
    sources: set[Block] = set()
    if entries is None:
        sources, entries = flow.approach(block, incoming)
    variable = booleans.new_variable()
    booleans.leave_undefined(variable, entries)
    results = [
        each.value.name if each.block in sources else new_mask(booleans.fn) for each in inputs
    ]
    for each, result in zip(inputs, results, strict=True):
        variable.define(each.block, result)
    for each, result in zip(inputs, results, strict=True):
        if each.block not in sources:
            old = Reg(variable.at_start(each.block))
            merge_at_end(booleans, each.block, result, old, each.value)
    _take_over(booleans, phi, variable.at_start(block))
    booleans.prolonged.update((name, *(each.value.name for each in inputs)))


def _inputs(booleans: Booleans, phi: Instr) -> list[_Input]:
    """The defined inputs, those from dominating blocks first so that constants can be folded."""
    inputs = []
    for reg, number in phi_inputs(phi):
        block = booleans.flow.cfg.by_number[number]
        source = booleans.index.unique_def(reg.name)
        if source is None:
            work_around("i1-phi-undef-input")
        elif source.opcode == "COPY" and _can_look_through(booleans, source, block):
            inputs.append(_Input(block, Reg(source.reg(1).name)))
        elif source.opcode == "IMPLICIT_DEF":
            continue
        elif _is_defined_in(booleans, reg, block):
            inputs.append(_Input(block, Reg(reg.name)))
        else:
            work_around("i1-phi-undef-input")
    if len(inputs) > 1:
        order = booleans.flow.dominators.order
        inputs.sort(key=lambda each: order.get(each.block, len(order)))
    return inputs


def _is_defined_in(booleans: Booleans, reg: Reg, block: Block) -> bool:
    """An `undef` input's definition need not dominate the block that it comes from."""
    if not reg.flags & UNDEF:
        return True
    (source,) = booleans.index.defs(reg.name)
    return booleans.flow.dominators.dominates(booleans.index.block_of[source], block)


def _can_look_through(booleans: Booleans, write: Instr, reader: Block) -> bool:
    """Whether a copy's source still has, at the end of `reader`, the bits that were copied."""
    source, home = write.reg(1), booleans.index.block_of[write]
    if not booleans.flow.dominators.dominates(home, reader):
        return False
    is_mask = booleans.is_mask(source) or booleans.is_boolean(source.name)
    if not is_mask or source.sub or not source.is_virtual:
        if write in booleans.writes:
            work_around("i1-copy-of-physical-or-partial-mask")
        else:
            work_around("i1-phi-reads-physical")
        return False
    origin = booleans.index.unique_def(source.name)
    if origin is None or not _is_defined_in(booleans, source, reader):
        work_around("i1-phi-undef-input")
        return False
    if write not in booleans.writes:
        return True  # A copy between lane masks has no bits of its own.
    loop = booleans.flow.outermost_left(home, [reader])
    if loop and booleans.index.block_of[origin] in loop.body and not constant_of(booleans, source):
        if write not in booleans.keepers:
            work_around("i1-phi-looks-into-loop")
        booleans.keepers.add(write)
        return False
    return True


def _keeps_leavers(
    booleans: Booleans, phi: Instr, inputs: list[_Input], loop: Loop, entries: list[Block] | None
) -> bool:
    """Whether merging on every edge keeps the PHI's value for the lanes that left `loop`."""
    block, name = booleans.index.block_of[phi], phi.reg(0).name
    if entries is None:
        work_around("i1-use-hidden-in-outer-phi")
        return False
    if not loop.body.isdisjoint(entries):
        work_around("i1-leaves-nested-loops")
        return False
    dominates = booleans.flow.dominators.dominates
    if any(dominates(block, each.block) and each.value.name != name for each in inputs):
        # A merge on a back edge gives the next iteration's value to lanes that leave there.
        work_around("i1-header-phi-after-loop")
        return False
    return True


def _starts_where_lanes_wait(
    booleans: Booleans, block: Block, incoming: list[Block], entries: list[Block]
) -> bool:
    """Whether a mask would start afresh in each round of a loop whose lanes leave for `block`."""
    loops = (booleans.flow.outermost_left(before, [block]) for before in incoming)
    return any(loop and not loop.body.isdisjoint(entries) for loop in loops)


def _add_keeper(booleans: Booleans, block: Block, name: str) -> None:
    """Copy a PHI once all of its lanes are on, and let reads beyond its loop take the copy."""
    index, flow = booleans.index, booleans.flow
    keeper = booleans.fn.new_register(BOOLEAN)
    for user, position, place in list(booleans.reads_of(name)):
        if flow.outermost_left(block, [place]):
            operands = user.operands.copy()
            operands[position] = user.reg(position).replace(name=keeper)
            index.set_operands(user, operands)
    write = copy(keeper, Reg(name))
    index.insert(block, booleans.after_restores(block), write)
    booleans.writes.add(write)
    booleans.keepers.add(write)


def _take_over(booleans: Booleans, phi: Instr, value: str) -> None:
    """Give the PHI's name to the register that now holds its value."""
    name, index, classes = phi.reg(0).name, booleans.index, booleans.fn.classes
    if value == name:
        return
    index.erase(phi)
    if _needs_own_class(booleans, value):
        work_around("i1-renamed-loses-class")
        classes[name] = classes[value]
    index.rename(value, name)
    booleans.retired.append(value)


def _needs_own_class(booleans: Booleans, name: str) -> bool:
    """Whether some instruction would refuse the register if it had the widest class of masks."""
    index = booleans.index
    if booleans.fn.classes[name] in (BOOLEAN, mask_class(booleans.fn)):
        return False
    return any(map(_writes_some_classes, index.defs(name))) or not all(
        map(_reads_any_class, index.uses(name))
    )


def _writes_some_classes(instr: Instr) -> bool:
    described = opcode(instr.opcode)
    reads_a_lane = described.operation in ("V_READLANE_B32", "V_READFIRSTLANE_B32")
    return reads_a_lane or described.encoding is Encoding.SMEM or described.is_inline_asm


def _reads_any_class(instr: Instr) -> bool:
    described = opcode(instr.opcode)
    return (
        instr.opcode in _TAKE_ANY_CLASS
        or described.is_debug
        or described.is_vector_compare
        or (described.is_scalar and described.encoding is not Encoding.SMEM)
    )
