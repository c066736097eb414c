"""From gfx10.3, let a compare write EXEC itself, which spares the hardware a stall.

mask = V_CMP_LT a, b            becomes     saved = S_MOV exec
saved = S_AND_SAVEEXEC mask                 V_CMPX_LT a, b
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from pylower.isa.opcodes import Encoding, opcode
from pylower.isa.registers import overlap
from pylower.mir.model import DEF, IMPLICIT, KILLED, Instr, Reg
from pylower.mir.target import Target
from pylower.passes.optimize_exec_masking.view import BlockView, location_of, name_at
from pylower.passes.scalar import DEFINES_EXEC
from pylower.passes.workarounds import work_around

_COMPARE_WINDOW: Final = 20


def fuse_compare(view: BlockView, position: int) -> list[str]:
    """Fuse the S_AND_SAVEEXEC at `position`, if it is one. Return the registers now read later."""
    narrow = view.instrs[position]
    if not (_prefers_cmpx(view.target) and _is_and_saveexec(view.target, narrow)):
        return []
    start = _find_compare(view, position)
    if start is None:
        return []
    compare = view.instrs[start]
    if opcode(compare.opcode).encoding is Encoding.VOPC:
        work_around("oem-cmpx-short-encoding")
        return []
    sources = [reg.name for reg in compare.uses() if not reg.is_implicit]
    if not (_feeds_only(view, start, position) and _stay_put(view, sources, start, position)):
        return []
    hazards = list(_hazards(view, start, position))
    for hazard in hazards:
        work_around(hazard)
    if hazards or not view.can_erase(start, position):
        return []
    members = view.block.instrs
    passed = members[members.index(compare) : members.index(narrow)]
    clear_kills(passed, lambda name: any(overlap(name, source) for source in sources))
    view.replace({start: (), position: (_save_exec(view.target, narrow), _to_cmpx(compare))})
    return sources


def clear_kills(instrs: Iterable[Instr], selected: Callable[[str], bool]) -> None:
    for instr in instrs:
        for index, op in enumerate(instr.operands):
            if type(op) is Reg and op.flags & KILLED and selected(op.name):
                instr.operands[index] = op.with_flags(remove=KILLED)


def _prefers_cmpx(target: Target) -> bool:
    asked = target.feature("gfx10-3-insts")
    return target.generation >= 103 if asked is None else asked


def _is_and_saveexec(target: Target, instr: Instr) -> bool:
    return (
        instr.opcode == target.mask_opcode("S_AND_SAVEEXEC")
        and name_at(instr, 0) not in ("", target.exec)
        and bool(name_at(instr, 1))
    )


def _cmpx_opcode(name: str) -> str:
    """The V_CMPX form of a compare; empty for V_CMP_CLASS, SDWA and DPP, which LLVM leaves."""
    compare = opcode(name)
    if not compare.is_compare or compare.encoding not in (Encoding.VOPC, Encoding.VOP3):
        return ""
    stem, _, size = name.removeprefix("V_CMP_").rpartition("_")
    return f"V_CMPX_{stem}_nosdst_{size}" if name.startswith("V_CMP_") else ""


def _find_compare(view: BlockView, position: int) -> int | None:
    """The nearby compare that made the mask under the same EXEC."""
    mask = name_at(view.instrs[position], 1)
    for earlier in view.back_from(position, _COMPARE_WINDOW):
        instr = view.instrs[earlier]
        if view.writes(instr, mask):
            return earlier if _cmpx_opcode(instr.opcode) else None
        if view.writes(instr, view.target.exec):
            break
    return None


def _feeds_only(view: BlockView, start: int, position: int) -> bool:
    """Whether nothing but the S_AND_SAVEEXEC has a use for the compare's result."""
    mask = name_at(view.instrs[start], 0)
    return not (
        view.is_listed_live_out(mask)
        or any(view.reads(instr, mask) for instr in view.instrs[start + 1 : position])
        or view.is_live_after(position, mask)
        or view.is_debugged_after(start, mask)
        or view.is_debugged_after(position, mask)
    )


def _stay_put(view: BlockView, sources: list[str], start: int, position: int) -> bool:
    """Whether the sources have the same values after the S_AND_SAVEEXEC as at the compare."""
    passed = view.instrs[start + 1 : position + 1]
    return not any(view.writes(instr, source) for instr in passed for source in sources)


def _hazards(view: BlockView, start: int, position: int) -> Iterator[str]:
    if name_at(view.instrs[start], 0) != name_at(view.instrs[position], 1):
        yield "oem-cmpx-other-result"
    if view.is_live_after(position, "$scc"):
        yield "oem-cmpx-live-scc"
    passed = view.instrs[start + 1 : position]
    if _is_float(view.instrs[start]) and any(view.writes(instr, "$mode") for instr in passed):
        yield "oem-cmpx-mode-changed"


def _is_float(compare: Instr) -> bool:
    return "$mode" in opcode(compare.opcode).implicit_uses


def _save_exec(target: Target, narrow: Instr) -> Instr:
    operands = [Reg(name_at(narrow, 0), DEF), Reg(target.exec)]
    return Instr(target.mask_opcode("S_MOV"), [*operands], notes=location_of(narrow))


def _to_cmpx(compare: Instr) -> Instr:
    """Source modifiers, clamp and op_sel carry over; flags such as `nofpexcept` do not."""
    read = ("$mode", "$exec") if _is_float(compare) else ("$exec",)
    operands = [*compare.explicit()[1:], DEFINES_EXEC, *(Reg(name, IMPLICIT) for name in read)]
    return Instr(_cmpx_opcode(compare.opcode), operands, notes=location_of(compare))
