"""Lowers the copies out of `vreg_1` and into it."""

from __future__ import annotations

from typing import Final

from pylower.isa.registers import Bank, class_bits, parts
from pylower.mir.model import DEF, KILLED, UNDEF, Block, Function, Instr, Reg
from pylower.passes.i1_copies.booleans import Booleans
from pylower.passes.i1_copies.merge import merge_in_place
from pylower.passes.options import PassError
from pylower.passes.scalar import READS_EXEC, located_at, new_mask
from pylower.passes.workarounds import work_around

_SELECT_CLASSES: Final = {32: "sreg_32_xm0_xexec", 64: "sreg_64_xexec"}
_SELECTOR: Final = 5


def lower_reads(booleans: Booleans) -> list[tuple[Instr, str]]:
    """Turn copies to vector registers into selects. Return each with the `vreg_1` it reads."""
    selects = []
    for read in [instr for instr in booleans.fn.instrs() if _is_vector_read(booleans, instr)]:
        result, source = read.reg(0), _plain_use(read.reg(1))
        if booleans.bank(result) is not Bank.VECTOR:
            raise PassError(f"{result.name} is neither a lane mask nor a VGPR", read.line)
        select = Instr("V_CNDMASK_B32_e64", [result, 0, 0, 0, -1, source, READS_EXEC])
        code = [select]
        if not booleans.fn.classes.get(result.name, result.name).startswith(("vgpr", "$vgpr")):
            work_around("i1-copy-to-agpr")
            staged = booleans.fn.new_register("vgpr_32")
            select.operands[0] = Reg(staged, DEF)
            code.append(Instr("COPY", [result, Reg(staged), READS_EXEC]))
        booleans.index.replace(read, *located_at(read, code))
        selects.append((select, source.name))
    return selects


def constrain_selects(fn: Function, selects: list[tuple[Instr, str]]) -> None:
    """A select cannot read EXEC, so its mask needs a class without it."""
    first_names = {name for _, name in selects}
    for select, _ in selects:
        name = select.reg(_SELECTOR).name
        if name not in first_names:
            work_around("i1-renamed-loses-class")
        fn.classes[name] = _SELECT_CLASSES[fn.target.wave_size]


def _is_vector_read(booleans: Booleans, instr: Instr) -> bool:
    if instr.opcode != "COPY" or not booleans.is_boolean(instr.reg(1).name):
        return False
    return not booleans.is_boolean(instr.reg(0).name) and not booleans.is_mask(instr.reg(0))


def _plain_use(reg: Reg) -> Reg:
    """A use of the same value that does not end its life."""
    if reg.flags & UNDEF:
        work_around("i1-drops-undef-flag")
    return Reg(reg.name, reg.flags & UNDEF, reg.sub)


def lower_writes(booleans: Booleans) -> None:
    """Give a lane mask's class to each `vreg_1` that is left, merging where a loop needs it."""
    for block in booleans.fn.blocks:
        merged: set[str] = set()
        for write in [instr for instr in block.instrs if instr in booleans.writes]:
            if write.opcode in ("COPY", "IMPLICIT_DEF"):
                _lower_write(booleans, block, write, merged)


def _lower_write(booleans: Booleans, block: Block, write: Instr, merged: set[str]) -> None:
    name = write.reg(0).name
    was_renamed = not booleans.is_boolean(name)
    if not was_renamed:
        if not booleans.index.uses(name):
            booleans.index.erase(write)
            booleans.retired.append(name)
            return
        booleans.retype(name)
    if write.opcode == "IMPLICIT_DEF":
        return
    if _holds_number(booleans, write.reg(1)):
        if was_renamed:
            work_around("i1-renamed-not-lowered")
        _compare_with_zero(booleans, block, write)
    if not was_renamed:  # LLVM passes a renamed copy over, so its flag may go stale.
        write.operands[1] = write.reg(1).with_flags(remove=KILLED)
    entries = _merge_entries(booleans, block, write, was_renamed)
    if entries is None:
        return
    if _copies_one_of(booleans, write, merged):
        work_around("i1-merge-of-merged-copy")
    merged.add(name)
    variable = booleans.new_variable()
    variable.define(block, name)
    booleans.leave_undefined(variable, entries)
    old = Reg(variable.at_start(block))
    merge_in_place(booleans, write, old, _plain_use(write.reg(1)))
    booleans.prolonged.add(name)


def _copies_one_of(booleans: Booleans, write: Instr, names: set[str]) -> bool:
    """Whether `write` copies one of these registers, directly or through other copies."""
    seen: set[Instr] = set()
    copy: Instr | None = write
    while names and copy and copy.opcode == "COPY" and copy not in seen:
        if copy.reg(1).name in names:
            return True
        seen.add(copy)
        copy = booleans.index.unique_def(copy.reg(1).name)
    return False


def _holds_number(booleans: Booleans, source: Reg) -> bool:
    """Whether a copy's source is true where it is not zero, rather than a mask of bits."""
    if booleans.is_boolean(source.name):
        return False
    if not booleans.is_mask(source):
        return True
    if source.sub or not source.is_virtual:
        work_around("i1-copy-of-physical-or-partial-mask")
    return False


def _compare_with_zero(booleans: Booleans, block: Block, write: Instr) -> None:
    source = write.reg(1)
    if source.sub:
        work_around("i1-copy-drops-subregister")
    elif source.name == "$scc" or _bits(booleans.fn, source) != 32:
        raise PassError(f"{source.name} is neither a lane mask nor 32 bits wide", write.line)
    mask = new_mask(booleans.fn)
    compare = Instr("V_CMP_NE_U32_e64", [Reg(mask, DEF), _plain_use(source), 0, READS_EXEC])
    booleans.index.insert(block, booleans.index.position(write), *located_at(write, [compare]))
    booleans.index.set_operands(write, [write.operands[0], Reg(mask), *write.operands[2:]])


def _bits(fn: Function, reg: Reg) -> int | None:
    return class_bits(fn.classes.get(reg.name, "")) if reg.is_virtual else 32 * len(parts(reg.name))


def _merge_entries(
    booleans: Booleans, block: Block, write: Instr, was_renamed: bool
) -> list[Block] | None:
    """Where a copy's mask starts to gather its lanes' bits; None if it need not gather them."""
    name = write.reg(0).name
    entries = None if was_renamed else booleans.flow.cycle_entries(block, booleans.use_blocks(name))
    loop = booleans.loop_left_by(name, block)
    if loop is None or (entries is not None and loop.body.isdisjoint(entries)):
        return entries
    if write in booleans.keepers:
        return loop.entries
    if was_renamed:
        work_around("i1-renamed-not-lowered")
    else:
        work_around("i1-use-hidden-in-outer-phi" if entries is None else "i1-leaves-nested-loops")
    return loop.entries
