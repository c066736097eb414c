"""Read the dump of a machine function as the `Function` that its MIR would give.

A dump has the body of MIR under a short header of its own. It lacks `machineFunctionInfo`,
`frameInfo`, and the numbers by which inline assembly names register classes.
"""

from __future__ import annotations

import re
from typing import Final

from pylower.isa.opcodes import opcode
from pylower.mir.body import BodyReader
from pylower.mir.errors import MirError
from pylower.mir.model import Function, Instr, Opaque, Operand, Reg

HEADER: Final = re.compile(r"# Machine code for function (.*): ?([\w, ]*)")

_PROPERTY_KEYS: Final = {
    "Legalized": "legalized",
    "RegBankSelected": "regBankSelected",
    "Selected": "selected",
    "FailedISel": "failedISel",
    "TracksLiveness": "tracksRegLiveness",
    "NoPHIs": "noPhis",
    "IsSSA": "isSSA",
    "NoVRegs": "noVRegs",
    "FailsVerification": "failsVerification",
    "TracksDebugUserValues": "tracksDebugUserValues",
}
_FRAME_OBJECT: Final = re.compile(
    r"\n  fi#(-?\d+): (?:id=(\d+) )?"
    r"(?:dead|(?:size=(\d+)|variable sized), align=(\d+).*?(?:\[SP([-+]\d+)?\])?)(?=\n)"
)
_STACK_IDS: Final = {"": "default", "1": "sgpr-spill"}
_LIVE_INS: Final = re.compile(r"\nFunction Live Ins: (.*)")
_COMMENT: Final = re.compile(r'((?:[^";]|"[^"]*")*+); ?(.*?)( \{)?')
_TIE: Final = re.compile(r"\(tied-def (\d+)\)")
_ASM_TEXT: Final = re.compile(r"(.*?)((?: \[\w+\])+)")
_ASM_GROUP: Final = re.compile(r"\$\d+:\[(([\w-]+)(?::(\w+))?(?: tiedto:\$(\d+))?.*)\]")
_ASM_BITS: Final = {
    "sideeffect": 1,
    "alignstack": 2,
    "inteldialect": 4,
    "mayload": 8,
    "maystore": 16,
    "isconvergent": 32,
    "unwind": 64,
}
_ASM_KINDS: Final = {"reguse": 1, "regdef": 2, "regdef-ec": 3, "clobber": 4, "imm": 5, "mem": 6}


def properties(text: str) -> frozenset[str]:
    """Such as `IsSSA` and `NoVRegs`."""
    header = HEADER.match(text)
    return frozenset(header[2].replace(",", " ").split()) if header else frozenset()


def object_count(text: str) -> int:
    """How many frame objects that are not fixed it has made so far."""
    return sum(index[0] != "-" for index, *_ in _FRAME_OBJECT.findall(_head(text)))


def read_dump(fn: Function, text: str, path: str, first_spill_slot: int | None) -> Function:
    """Fill in `fn`, which has its line and what the IR says. `text` has no slot indexes.

    A dump does not mark spill slots. They are taken to be the objects made since the function left
    SSA form, among which is the register scavenger's slot.
    """
    head = _head(text)
    given = properties(text)
    fn.fields = {key: str(name in given).lower() for name, key in _PROPERTY_KEYS.items()}
    fn.fields |= {"registers": "", "liveins": _live_ins(head), **_frame(head, first_spill_slot)}
    first_line = fn.line + head.count("\n")
    rows = text[len(head) :].split("\n")[:-1]
    locations = _cut_comments(rows)
    BodyReader(fn, "\n".join(rows), path, first_line).read(implies_successors=False)
    for instr in fn.instrs():
        instr.location = locations.get(instr.line - first_line, "")
        if opcode(instr.opcode).is_inline_asm:
            _number_asm_flags(instr, path)
        elif "(tied-def" in rows[instr.line - first_line]:
            _drop_plain_ties(instr)
    return fn


def _head(text: str) -> str:
    """Up to the first block."""
    end = text.find("\nbb.")
    return text[: (end if end >= 0 else text.rfind("\n")) + 1]


def _live_ins(head: str) -> str:
    found = _LIVE_INS.search(head)
    pairs = [item.partition(" in ") for item in found[1].split(", ")] if found else []
    return "".join(f"\n  - {{ reg: '{r}', virtual-reg: '{v}' }}" for r, _, v in pairs) or "[]"


def _frame(head: str, first_spill_slot: int | None) -> dict[str, str]:
    objects = _FRAME_OBJECT.findall(head)
    fixed_count = sum(index[0] == "-" for index, *_ in objects)
    fields = {"fixedStack": "", "stack": ""}
    for index, stack_id, size, alignment, offset in objects:
        if not alignment:  # It is dead.
            continue
        number, is_fixed = int(index), index[0] == "-"
        is_spill_slot = stack_id == "1" or (
            first_spill_slot is not None and number >= first_spill_slot
        )
        kind = (
            "spill-slot" if is_spill_slot else "default" if size or is_fixed else "variable-sized"
        )
        fields["fixedStack" if is_fixed else "stack"] += (
            f"\n  - {{ id: {number + fixed_count * is_fixed}, type: {kind}, "
            f"offset: {int(offset or 0)}, {f'size: {size}, ' if size else ''}"
            f"alignment: {alignment}, stack-id: {_STACK_IDS.get(stack_id, 'noalloc')} }}"
        )
    return {key: value or "[]" for key, value in fields.items()}


def _cut_comments(rows: list[str]) -> dict[int, str]:
    """Take the comment from each row. The `{` of a bundle stands after it, and stays."""
    comments = {}
    for index, row in enumerate(rows):
        if ";" in row and (found := _COMMENT.fullmatch(row)):
            rows[index], comments[index] = found[1] + (found[3] or ""), found[2]
    return comments


def _drop_plain_ties(instr: Instr) -> None:
    """MIR shows ties only where they are not those that the opcode always has.

    Where the table has none, a tie between explicit operands is one that another release has.
    """
    regs = [(index, op) for index, op in enumerate(instr.operands) if type(op) is Reg]
    ties = {index: int(tie[1]) for index, reg in regs if (tie := _TIE.match(reg.suffix))}
    explicit = len(instr.explicit())
    described = opcode(instr.opcode, explicit)
    usual = {n: op.tied_to for n, op in enumerate(described.operands) if op.tied_to is not None}
    if ties == usual or (not usual and max(ties, default=0) < explicit):
        for index, reg in regs:
            instr.operands[index] = reg.replace(suffix=_TIE.sub("", reg.suffix))


def _number_asm_flags(instr: Instr, path: str) -> None:
    """Turn `[sideeffect]` and `$0:[regdef:VGPR_32]` into MIR's numbers and comments."""
    first, *rest = instr.operands or [0]
    if not (type(first) is Opaque and (found := _ASM_TEXT.fullmatch(first.text))):
        raise MirError(path, instr.line, 1, "expected the text and the dialect of inline assembly")
    words = re.findall(r"\w+", found[2])
    operands: list[Operand] = [Opaque(found[1]), sum(_ASM_BITS.get(w, 0) for w in words), *rest]
    comments = [(1, f"/* {' '.join(words)} */")]
    groups = {
        index: group
        for index, op in enumerate(operands)
        if type(op) is Opaque and (group := _ASM_GROUP.fullmatch(op.text))
    }
    for (index, group), end in zip(groups.items(), [*groups, len(operands)][1:], strict=True):
        count = _group_size(operands[index + 1 : end])
        tie = 1 << 31 | int(group[4]) << 16 if group[4] else 0
        operands[index] = _ASM_KINDS.get(group[2], 0) | count << 3 | tie
        comments.append((index, f"/* {group[1]} */"))
    instr.operands, instr.comments = operands, tuple(comments)


def _group_size(operands: list[Operand]) -> int:
    """After the last group come metadata and implicit registers. A clobber is implicit too."""
    for count, op in enumerate(operands):
        is_metadata = type(op) is Opaque and op.text.startswith(("!", "<0x"))
        if is_metadata or (count and type(op) is Reg and op.is_implicit):
            return count
    return len(operands)
