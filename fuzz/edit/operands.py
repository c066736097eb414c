"""Edits that cut a value off from what computed it, or strip what decorates an instruction."""

from __future__ import annotations

import re
from collections import Counter
from functools import partial
from typing import Final

from fuzz.edit.base import Edit, find, is_removable, remove, saved_masks, virtual
from pylower.isa.opcodes import opcode
from pylower.isa.registers import Bank, class_bank, class_bits, parts
from pylower.mir.model import DEF, IMPLICIT, KILLED, RENAMABLE, Function, Instr, Reg

_STAND_INS: Final = 2
"""How many earlier registers are tried in place of one."""
_IR_REFERENCE: Final = re.compile(r" (?:from|into|on) [^,)]+|, ![\w.]+ !\d+")
_SUBCLASS: Final = re.compile(r"_xexec|_xm0|_align2")


def returned_values(fn: Function) -> list[Edit]:
    """Stop observing the values that the function ends with: all at once, then one by one."""
    returns = [instr for instr in fn.instrs() if opcode(instr.opcode).is_return]
    names = list(dict.fromkeys(r.name for i in returns for r in i.uses() if r.is_implicit))
    return [partial(_unobserve, group) for group in (names, *([name] for name in names))]


def bypasses(fn: Function) -> list[Edit]:
    """Delete a definition, and have its users read one of its operands or an early register."""
    masks = saved_masks(fn)
    counts = Counter(name for instr in fn.instrs() for name in virtual(instr.defs()))
    early = [name for instr in fn.blocks[0].instrs for name in virtual(instr.defs())]
    edits: list[Edit] = []
    for instr in reversed(list(fn.instrs())):
        results = virtual(instr.defs())
        if len(results) != 1 or not is_removable(instr):
            continue
        name = results[0]
        sources = [reg.name for reg in instr.uses() if reg.is_virtual and not reg.sub]
        if name in masks:
            choices = sources if instr.opcode == "COPY" else []
        else:
            before = early[: early.index(name)] if name in early else early
            alike = [other for other in before if _alike(fn, name, other)]
            choices = [n for n in sources + alike[:_STAND_INS] if n not in masks]
        choices = [other for other in dict.fromkeys(choices) if _alike(fn, name, other)]
        if counts[name] == 1 or instr.opcode == "COPY":
            edits += [partial(_bypass, instr.line, other) for other in choices if other != name]
    return edits


def constants(fn: Function) -> list[Edit]:
    """Compute a value from nothing: make it a constant or a new argument."""
    masks = saved_masks(fn)
    edits: list[Edit] = []
    for instr in reversed(list(fn.instrs())):
        results = virtual(instr.defs())
        if len(results) != 1 or results[0] in masks or not virtual(instr.uses()):
            continue
        if (
            is_removable(instr)
            and not opcode(instr.opcode).is_terminator
            and not instr.defs()[0].sub
        ):
            edits.append(partial(_make_argument, instr.line))
            edits += [partial(_make_constant, instr.line, value) for value in (0, -1)]
    return edits


def decorations(fn: Function) -> list[Edit]:
    flagged = [i.line for i in fn.instrs() if any(reg.flags & KILLED for reg in i.regs())]
    return [
        strip_ir_references,
        _strip_hints,
        partial(_strip_kills, flagged),
        *(partial(_strip_kills, [line]) for line in flagged),
        *(partial(_drop_field, key) for key in fn.fields if key != "tracksRegLiveness"),
    ]


def strip_ir_references(fn: Function) -> None:
    for block in fn.blocks:
        block.name = block.attributes = ""
        for instr in block.instrs:
            instr.notes = ()
            instr.memory = _IR_REFERENCE.sub("", instr.memory)


def _alike(fn: Function, name: str, other: str) -> bool:
    kind, other_kind = (_SUBCLASS.sub("", fn.classes.get(n, "")) for n in (name, other))
    return kind == other_kind


def _unobserve(names: list[str], fn: Function) -> None:
    for instr in fn.instrs():
        if opcode(instr.opcode).is_return:
            instr.operands = [
                op
                for op in instr.operands
                if not (isinstance(op, Reg) and op.is_implicit and op.name in names)
            ]


def _bypass(line: int, other: str, fn: Function) -> None:
    instr = find(fn, line)
    if instr is None or other not in fn.classes:
        return
    name = virtual(instr.defs())[0]
    remove(fn, {line})
    # The longer name is the subclass, which satisfies the users of both.
    fn.classes[other] = max(fn.classes[other], fn.classes[name], key=len)
    for user in fn.instrs():
        user.operands = [
            op.replace(name=other) if isinstance(op, Reg) and op.name == name else op
            for op in user.operands
        ]


def _make_argument(line: int, fn: Function) -> None:
    instr = find(fn, line)
    if instr is None:
        return
    name = virtual(instr.defs())[0]
    kind = fn.classes.get(name, "")
    words = (class_bits(kind) or 0) // 32
    # A scalar of the wave's size may be a lane mask, whose inactive bits are not arbitrary.
    is_scalar = class_bank(kind) is Bank.SCALAR
    if not words or (is_scalar and 32 * words == fn.target.wave_size):
        return
    stem = "sgpr" if is_scalar else "vgpr"
    taken = [
        part for i in fn.instrs() for r in i.regs() if not r.is_virtual for part in parts(r.name)
    ]
    numbers = [int(found[1]) for part in taken if (found := re.fullmatch(rf"\${stem}(\d+)", part))]
    alignment = min(words, 4)
    first = (max(numbers, default=-1) // alignment + 1) * alignment
    source = "$" + "_".join(f"{stem}{first + word}" for word in range(words))
    remove(fn, {line})
    fn.blocks[0].instrs.insert(0, Instr("COPY", [Reg(name, DEF), Reg(source)], line=line))


def _make_constant(line: int, value: int, fn: Function) -> None:
    instr = find(fn, line)
    if instr is None or instr.is_phi:
        return
    result = Reg(virtual(instr.defs())[0], DEF)
    kind = fn.classes.get(result.name, "")
    if kind == "vgpr_32" and value == 0:
        instr.opcode, instr.operands = "V_MOV_B32_e32", [result, value, Reg("$exec", IMPLICIT)]
    elif class_bank(kind) is Bank.SCALAR and class_bits(kind) in (32, 64):
        instr.opcode, instr.operands = f"S_MOV_B{class_bits(kind)}", [result, value]
    else:
        return
    instr.flags, instr.memory = (), ""


def _strip_hints(fn: Function) -> None:
    for block in fn.blocks:
        block.weights = {}
        for instr in block.instrs:
            instr.flags = ()
            _clear_flag(instr, RENAMABLE)


def _strip_kills(lines: list[int], fn: Function) -> None:
    for instr in fn.instrs():
        if instr.line in lines:
            _clear_flag(instr, KILLED)


def _clear_flag(instr: Instr, flag: int) -> None:
    instr.operands = [
        op.with_flags(remove=flag) if isinstance(op, Reg) else op for op in instr.operands
    ]


def _drop_field(key: str, fn: Function) -> None:
    fn.fields.pop(key, None)
