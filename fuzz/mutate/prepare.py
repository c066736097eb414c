"""Turn a user's function into a parent: one that needs no IR, and whose values are defined.

LLVM's tests often branch on undefined values, and the simulator can say nothing of those.
"""

from __future__ import annotations

import re
from typing import Final

from fuzz.edit.base import saved_masks, virtual
from fuzz.edit.operands import strip_ir_references
from fuzz.edit.repair import repair
from fuzz.mutate.arguments import argument_source, define_at_entry
from pylower.isa.opcodes import SET_INACTIVES, opcode
from pylower.mir.model import UNDEF, Function, Opaque, Operand, Reg

_KEPT_FIELDS: Final[tuple[str, ...]] = ("selected", "frameInfo", "fixedStack", "stack")
_TARGET_ATTRIBUTES: Final = ("target-cpu", "target-features")
_IR_NAME: Final = re.compile(r"""(name|debug-info-\w+): *(?:'[^']*'|"[^"]*"|[^,}\s]*)""")
_SLOT_NAME: Final = re.compile(r"^(%stack\.\d+)\..*")
_GLOBAL: Final = re.compile(r"(?:target-flags\([^)]*\) )?@.*")


def prepare(fn: Function, keep_frame: bool = False) -> None:
    """With `keep_frame`, it keeps its reserved registers, which late passes need."""
    info = fn.fields.get("machineFunctionInfo")
    _detach_from_ir(fn)
    if keep_frame and info:
        fn.fields["machineFunctionInfo"] = info
    _define_undefined(fn)
    repair(fn)


def _detach_from_ir(fn: Function) -> None:
    """No pass looks at a symbol, so each becomes the address 0."""
    strip_ir_references(fn)
    kept = {
        key: _IR_NAME.sub(r"\1: ''", fn.fields[key]) for key in _KEPT_FIELDS if key in fn.fields
    }
    fn.fields = {"tracksRegLiveness": " true", **kept}
    fn.attributes = {k: v for k, v in fn.attributes.items() if k not in _TARGET_ATTRIBUTES}
    fn.ir_name = ""
    for block in fn.blocks:
        block.instrs = [instr for instr in block.instrs if not opcode(instr.opcode).is_debug]
        for instr in block.instrs:
            instr.operands = list(map(_without_ir_name, instr.operands))


def _without_ir_name(op: Operand) -> Operand:
    if not isinstance(op, Opaque):
        return op
    return 0 if _GLOBAL.fullmatch(op.text) else Opaque(_SLOT_NAME.sub(r"\1", op.text))


def _define_undefined(fn: Function) -> None:
    """Make an argument of each register that nothing writes, or only the entry leaves undefined."""
    masks = saved_masks(fn)
    for instr in fn.blocks[0].instrs:
        if instr.opcode != "IMPLICIT_DEF" or masks.intersection(names := virtual(instr.defs())):
            continue
        if names and not instr.reg(0).sub and (source := argument_source(fn, fn.classes[names[0]])):
            instr.opcode, instr.operands = "COPY", [instr.reg(0), source]
    written = {name for instr in fn.instrs() for name in virtual(instr.defs())}
    readers = [i for i in fn.instrs() if i.opcode not in SET_INACTIVES]
    unwritten = {name for instr in readers for name in virtual(instr.uses())} - written - masks
    defined = {name for name in sorted(unwritten) if define_at_entry(fn, name)}
    for instr in readers:
        instr.operands = [
            op.with_flags(remove=UNDEF) if isinstance(op, Reg) and op.name in defined else op
            for op in instr.operands
        ]
