"""What is assumed about the control-flow pseudos and the masks that they save.

Masks are followed through copies without regard to order, which is enough to see one that is
never restored, comes from nowhere or leaks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Final

from oracle.stages.preconditions.scan import Scan, Site
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, opcode
from pylower.isa.registers import Bank, class_bank, physical_bank
from pylower.mir.model import DEF, UNDEF, Instr, Label, LiveIn, Operand, Reg

# Explicit operands: a mask written, a mask read, a condition, a block.
_OPERANDS: Final = {
    "SI_IF": "dcb",
    "SI_ELSE": "dmb",
    "SI_IF_BREAK": "dcm",
    "SI_LOOP": "mb",
    "SI_END_CF": "m",
    "SI_WATERFALL_LOOP": "b",
}
_COPIES: Final = frozenset(
    {"COPY", "PHI", "S_MOV_B32", "S_MOV_B64", "S_MOV_B32_term", "S_MOV_B64_term"}
)
_SAVES: Final = ("SI_IF", "SI_ELSE")


def operands_are_whole_registers(scan: Scan) -> str | None:
    for site in scan.of(*_OPERANDS):
        kinds, operands = _OPERANDS[site.instr.opcode], site.instr.explicit()
        if len(operands) < len(kinds):
            return f"{site} needs {len(kinds)} operands"
        for index, (kind, op) in enumerate(zip(kinds, operands, strict=False)):
            if not _fits(kind, op):
                wanted = "a block" if kind == "b" else "a whole virtual register"
                return f"operand {index} of {site} must be {wanted}"
    return None


def _fits(kind: str, op: Operand) -> bool:
    if type(op) is Reg:
        return kind != "b" and op.is_virtual and not op.sub and op.is_def == (kind == "d")
    return kind == ("b" if type(op) is Label else "c")


def _copies_of(scan: Scan, names: Iterable[str], *, backwards: bool = False) -> set[str]:
    """`names`, and the registers that they are copied to; or from, going `backwards`."""
    found = set(names)
    pending = list(found)
    while pending:
        for site in (scan.writers if backwards else scan.readers).get(pending.pop(), ()):
            if site.instr.opcode in _COPIES:
                for reg in site.instr.uses() if backwards else site.instr.defs():
                    if reg.is_virtual and reg.name not in found:
                        found.add(reg.name)
                        pending.append(reg.name)
    return found


def _saved_masks(scan: Scan) -> set[str]:
    return _copies_of(scan, (site.instr.reg(0).name for site in scan.of(*_SAVES)))


def _mask(site: Site) -> Reg:
    """The saved mask that SI_ELSE, SI_LOOP or SI_END_CF reads."""
    return site.instr.reg(_OPERANDS[site.instr.opcode].index("m"))


def regions_are_closed(scan: Scan) -> str | None:
    restored = (_mask(site).name for site in scan.of("SI_END_CF", "SI_ELSE"))
    reaching = _copies_of(scan, restored, backwards=True)
    for site in scan.of(*_SAVES, "SI_LOOP"):
        if site.instr.reg(0).name not in reaching and _goes_on_to_return(scan, site):
            return f"the mask of {site} reaches no SI_END_CF, so its lanes never rejoin"
    return None


def _goes_on_to_return(scan: Scan, site: Site) -> bool:
    """LLVM leaves a region open where what follows it is unreachable."""
    targets = site.instr.targets()
    if site.instr.opcode == "SI_LOOP":
        targets = [number for number in site.block.successors if number not in targets]
    seen, pending = set(targets), targets
    while pending:
        block = scan.blocks[pending.pop()]
        opcodes = [instr.opcode for instr in block.instrs]
        if "SI_MASKED_UNREACHABLE" in opcodes:
            continue
        if any(opcode(name).is_return for name in opcodes):
            return True
        pending += [number for number in block.successors if number not in seen]
        seen.update(block.successors)
    return False


def restores_take_saved_masks(scan: Scan) -> str | None:
    origins = (site.instr.reg(0).name for site in scan.of(*_SAVES, "SI_IF_BREAK", "SI_LOOP"))
    saved = _copies_of(scan, origins)
    for site in scan.of("SI_END_CF", "SI_ELSE"):
        if _mask(site).name not in saved:
            return f"{site} takes {_mask(site).name}, which no SI_IF, SI_ELSE or loop has saved"
    return None


def saved_masks_stay_private(scan: Scan) -> str | None:
    """What SI_IF saves differs between its two lowerings, so nothing else may look at it."""
    for name in sorted(_saved_masks(scan)):
        for site in scan.readers.get(name, ()):
            instr = site.instr
            is_copy = instr.opcode in _COPIES and all(reg.is_virtual for reg in instr.defs())
            is_restore = instr.opcode in ("SI_END_CF", "SI_ELSE")
            if not (is_copy or is_restore):
                return f"{site} reads the saved mask {name}, which only pseudos may read"
    return None


def scc_of_pseudos_is_unread(scan: Scan) -> str | None:
    if "$scc" not in scan.readers:
        return None
    for site in scan.of(*(name for name in _OPERANDS if name != "SI_WATERFALL_LOOP")):
        if _scc_is_live_after(scan, site):
            return f"the SCC that {site} leaves undefined is read"
    return None


def _scc_is_live_after(scan: Scan, site: Site) -> bool:
    for position in range(site.position + 1, len(site.block.instrs)):
        instr = site.block.instrs[position]
        flags = [reg.flags for reg in instr.regs() if reg.name == "$scc"]
        if not opcode(instr.opcode).is_debug and any(not flag & (DEF | UNDEF) for flag in flags):
            return True
        if instr.opcode in CONTROL_FLOW_PSEUDOS or any(flag & DEF for flag in flags):
            return False
    successors = (scan.blocks[number] for number in site.block.successors)
    return any(live_in.name == "$scc" for block in successors for live_in in block.live_ins)


def restores_lead_their_blocks(scan: Scan) -> str | None:
    """The restore is hoisted to the block's start, unless its mask is written on the way there."""
    for site in scan.of("SI_END_CF"):
        before = site.before()
        if _writes(before, _mask(site).name):
            continue
        if crossed := next((i for i in before if _minds_hoisting(scan, site, i)), None):
            return f"{site} must lead its block, but would be hoisted over {crossed.opcode}"
    return None


def _writes(instrs: Iterable[Instr], name: str) -> bool:
    return any(reg.name == name for instr in instrs for reg in instr.defs())


def _minds_hoisting(scan: Scan, site: Site, instr: Instr) -> bool:
    """Whether it matters to `instr` that EXEC and SCC are written before it instead of after."""
    if instr.opcode == "SI_END_CF" or (instr.opcode in _COPIES and not _is_vector(scan, instr)):
        return any(reg.is_exec and not reg.is_implicit for reg in instr.uses())
    reads_scc = any(reg.name == "$scc" for reg in instr.uses())
    return (
        instr.opcode == "COPY"
        or any(reg.is_exec for reg in instr.uses())
        or (reads_scc and LiveIn("$scc") in site.block.live_ins)
    )


def _is_vector(scan: Scan, instr: Instr) -> bool:
    classes = scan.fn.classes
    return any(
        (class_bank(classes[reg.name]) if reg.is_virtual else physical_bank(reg.name))
        is Bank.VECTOR
        for reg in instr.defs()
    )


def else_masks_come_from_earlier_blocks(scan: Scan) -> str | None:
    for site in scan.of("SI_ELSE"):
        if _writes(site.before(), _mask(site).name):
            return f"{site} takes {_mask(site).name}, which must be defined in an earlier block"
    return None


def only_waterfalls_write_exec(scan: Scan) -> str | None:
    """The end of an if restores all of the old EXEC, so what is inside must leave EXEC as it was.

    A waterfall loop does: it clears EXEC lane by lane with an XOR, and restores it on exit.
    """
    writes = list(scan.exec_writes())
    inside = _blocks_inside_ifs(scan) if writes else set()
    writes = [site for site in writes if site.block.number in inside]
    restoring = {site.block.number for site in writes if site.instr.opcode in _COPIES}
    exits = {number for site in writes if site.is_xor for number in site.block.successors}
    for site in writes:
        is_loop = site.is_xor and not restoring.isdisjoint(site.block.successors)
        is_restore = site.instr.opcode in _COPIES and site.block.number in exits
        if not (is_loop or is_restore):
            return f"{site} writes EXEC inside an if; only kills and whole waterfall loops may"
    return None


def _blocks_inside_ifs(scan: Scan) -> set[int]:
    saved = _saved_masks(scan)
    opened = Counter(site.block.number for site in scan.of("SI_IF"))
    closed = Counter(s.block.number for s in scan.of("SI_END_CF") if _mask(s).name in saved)
    depths: dict[int, int] = {}
    pending = [(scan.fn.blocks[0].number, 0)]
    while pending:
        number, depth = pending.pop()
        if number not in depths:
            depths[number] = depth - closed[number]
            onward = depths[number] + opened[number]
            pending += [(successor, onward) for successor in scan.blocks[number].successors]
    return {number for number, depth in depths.items() if depth > 0}


SHAPE: Final = (
    operands_are_whole_registers,
    regions_are_closed,
    restores_take_saved_masks,
    scc_of_pseudos_is_unread,
)
"""What gives the pseudos a meaning. The first rule makes the others safe to ask."""

LOWERING: Final = (
    saved_masks_stay_private,
    restores_lead_their_blocks,
    else_masks_come_from_earlier_blocks,
    only_waterfalls_write_exec,
)
"""What si-lower-control-flow needs besides."""
