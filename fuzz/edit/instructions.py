"""Edits that delete instructions: in runs, or along the flow of a value, which takes regions."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from fuzz.edit.base import Edit, is_removable, is_structural, remove, virtual
from pylower.isa.opcodes import Encoding, opcode
from pylower.mir.model import Function, Instr, Reg


def runs(fn: Function, length: int) -> list[Edit]:
    """Delete runs of `length` instructions, last first so that users go before definitions."""
    lines = [instr.line for instr in fn.instrs() if _is_in_runs(instr)]
    ends = range(len(lines), 0, -length)
    return [partial(_delete_unneeded, set(lines[max(end - length, 0) : end])) for end in ends]


def branches(fn: Function) -> list[Edit]:
    """Delete a branch, or always take it."""
    edits: list[Edit] = []
    for instr in fn.instrs():
        described = opcode(instr.opcode)
        if described.is_branch and described.encoding is Encoding.SOPP:
            edits.append(partial(remove, lines={instr.line}))
            if described.implicit_uses in (("$scc",), ("$vcc",)):
                edits.append(partial(_always_branch, instr.line))
    return edits


def regions(fn: Function) -> list[Edit]:
    """Delete a mask with all that depends on it. What its region held then always runs."""
    elses = [instr.line for instr in fn.instrs() if instr.opcode == "SI_ELSE"]
    return _slices(fn, structural=True) + [partial(_close_before_else, line) for line in elses]


def values(fn: Function) -> list[Edit]:
    """Delete any other value with all that depends on it."""
    return _slices(fn, structural=False)


def _is_in_runs(instr: Instr) -> bool:
    return is_removable(instr) and not (opcode(instr.opcode).is_terminator and instr.targets())


def _delete_unneeded(lines: set[int], fn: Function) -> None:
    """Delete these instructions, but for those that alone define what a survivor reads."""
    definitions: defaultdict[str, list[Instr]] = defaultdict(list)
    for instr in fn.instrs():
        for name in virtual(instr.defs()):
            definitions[name].append(instr)
    doomed = set(lines)
    survivors = [instr for instr in fn.instrs() if instr.line not in doomed]
    while survivors:
        for name in virtual(survivors.pop().uses()):
            if all(instr.line in doomed for instr in definitions[name]):
                doomed -= {instr.line for instr in definitions[name]}
                survivors += definitions[name]
    remove(fn, doomed)


def _always_branch(line: int, fn: Function) -> None:
    for block in fn.blocks:
        for place, instr in enumerate(block.instrs):
            if instr.line == line:
                block.instrs[place:] = [Instr("S_BRANCH", instr.operands[:1], line=line)]


def _close_before_else(line: int, fn: Function) -> None:
    """End an if where its else starts, so that the else's code always runs."""
    for block in fn.blocks:
        for instr in [instr for instr in block.instrs if instr.line == line]:
            if instr.opcode == "SI_ELSE":
                operands = [instr.operands[1], *(reg for reg in instr.regs() if reg.is_implicit)]
                names, _ = _dependants(instr.reg(0).name, _mentions(fn))
                _delete_registers(names, fn)
                start = sum(other.is_phi for other in block.instrs)
                block.instrs.insert(start, Instr("SI_END_CF", operands, line=line))


def _mentions(fn: Function) -> dict[str, list[Instr]]:
    mentions: defaultdict[str, list[Instr]] = defaultdict(list)
    for instr in fn.instrs():
        for name in virtual(instr.regs()):
            mentions[name].append(instr)
    return mentions


def _slices(fn: Function, structural: bool) -> list[Edit]:
    """Smallest first, since a region's own mask takes less with it than its condition does."""
    mentions = _mentions(fn)
    found: dict[frozenset[int], set[str]] = {}
    for root in mentions:
        names, instrs = _dependants(root, mentions)
        framing = [instr for instr in instrs if is_structural(instr)]
        if bool(framing) == structural and len(instrs) > 1 and _is_balanced(framing):
            # One slice for each set of regions is enough: runs delete what the others add.
            key = frozenset(instr.line for instr in framing or instrs)
            found[key] = min(found.get(key, names), names, key=len)
    return [partial(_delete_registers, names) for names in sorted(found.values(), key=len)]


def _dependants(root: str, mentions: dict[str, list[Instr]]) -> tuple[set[str], set[Instr]]:
    names: set[str] = set()
    instrs: set[Instr] = set()
    pending = [root]
    while pending:
        name = pending.pop()
        if name not in names:
            names.add(name)
            instrs.update(mentions[name])
            pending += [new for instr in mentions[name] for new in virtual(instr.defs())]
    return names, instrs


def _is_balanced(framing: list[Instr]) -> bool:
    """Whether these are whole regions: a restore of EXEC never goes without its branch."""
    return not framing or any(opcode(instr.opcode).is_terminator for instr in framing)


def _delete_registers(names: set[str], fn: Function) -> None:
    doomed = set()
    for block in fn.blocks:
        exec_kept = True
        for instr in block.instrs:
            if opcode(instr.opcode).is_return:
                instr.operands = [
                    op for op in instr.operands if not (isinstance(op, Reg) and op.name in names)
                ]
            elif not names.isdisjoint(virtual(instr.regs())):
                doomed.add(instr.line)
                exec_kept &= not (is_structural(instr) and opcode(instr.opcode).is_terminator)
            elif not exec_kept and instr.targets() and not opcode(instr.opcode).is_barrier:
                doomed.add(instr.line)
    remove(fn, doomed)
