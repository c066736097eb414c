"""Make a function from a log into a module that llc reads.

A dump refers to IR blocks, values and metadata by numbers that held only when it was printed. Those
references are dropped, with the debug instructions. The function gets its reserved registers, and
an IR section with its convention, its attributes and the globals that it names.
"""

from __future__ import annotations

import re
from typing import Final

from pylower.ir import extract, names
from pylower.ir import model as ir
from pylower.ir.printer import print_module
from pylower.ir.types import I8
from pylower.isa.opcodes import opcode
from pylower.mir.frame import function_info, object_name
from pylower.mir.model import Function, Instr, Module, Opaque, Operand
from pylower.mir.printer import print_body

_NEWER_KEYS: Final = ("isSSA", "noPhis", "noVRegs")
"""Releases before 20 refuse these, and every release works them out."""
_IR_REFERENCE: Final = re.compile(
    rf" (?:from|into|on) (?:%ir\.(?:{names.NAME}|<badref>)|`[^`]*`|unknown-address|custom \S+\")"
    r"(?: [-+] \d+)?"
    r"|, ![\w.]+ (?:!\d+|<0x\w+>|!\{[^}]*\})"
)
_NAMED_OBJECT: Final = re.compile(r"(%stack\.\d+)\.[^,+)]*?(?=[,)]| \+)")
_IR_BLOCK: Final = re.compile(r"(?:ir-block-address-taken )?%ir-block\.[^,]*,? ?")
_PLACEHOLDERS: Final = {
    "scratchRSrcReg": "$private_rsrc_reg",
    "frameOffsetReg": "$fp_reg",
    "stackPtrOffsetReg": "$sp_reg",
}
"""What the code has until selection is finalised."""
_QUAD: Final = r"(\$sgpr\d+(?:_sgpr\d+){3})\b"
_SCRATCH_USES: Final = [
    re.compile(pattern)
    for pattern in (rf"BUFFER_.*{_QUAD}.*addrspace 5\)", rf"COPY {_QUAD}", rf"CALL .*{_QUAD}")
]
"""Where an entry function shows its scratch descriptor, the surest first."""
_LANE_WRITE: Final = re.compile(r"(\$vgpr\d+) = (?:\S+ )?(?:SI_SPILL_S32_TO_VGPR|V_WRITELANE_B32)")


def standalone(*logged: Function, release: int = 22) -> Module:
    """Functions of one compilation. `release` is that of the llc that is to read them."""
    functions = [_readable(fn, release) for fn in logged]
    return Module(functions, print_module(_ir_section(functions)))


def _readable(logged: Function, release: int) -> Function:
    fn = logged.copy()
    fn.name = fn.name or extract.UNNAMED + fn.ir_name
    mask = _callee_saved(fn, release)
    for block in fn.blocks:
        block.name, block.attributes = "", _IR_BLOCK.sub("", block.attributes).rstrip(", ")
        block.instrs = [_detached(i, mask) for i in block.instrs if not opcode(i.opcode).is_debug]
    code = print_body(fn)
    fn.fields = {key: value for key, value in fn.fields.items() if key not in _NEWER_KEYS}
    fn.fields["liveins"] = re.sub(
        r"%\d+", lambda found: found[0] if found[0] in fn.classes else "", fn.fields["liveins"]
    )
    if any(opcode(name).is_call for name in fn.opcodes()):
        fn.fields["frameInfo"] = "\n  adjustsStack: true\n  hasCalls: true"
    fn.fields["machineFunctionInfo"] = _machine_function_info(fn, code, release)
    return fn


def _callee_saved(fn: Function, release: int) -> str:
    """The convention's mask, for one that the dump cut short.

    The real one may keep more, if llc had seen the callee. llc may then refuse allocated code.
    """
    is_graphics = (
        fn.calling_convention.startswith("amdgpu_") and "kernel" not in fn.calling_convention
    )
    has_agprs = fn.target.gpu.has_gfx90a_insts
    if release < 15:
        return f"csr_amdgpu_{'si_gfx' if is_graphics else 'highregs'}{'_with_agprs' * has_agprs}"
    return f"csr_amdgpu{'_si_gfx' * is_graphics}{'_gfx90ainsts' * has_agprs}"


def _detached(instr: Instr, mask: str) -> Instr:
    instr.operands = [
        _operand(op, mask)
        for op in instr.operands
        if not (type(op) is Opaque and op.text.startswith(("!", "<0x")))
    ]
    instr.notes = ()
    memory = _IR_REFERENCE.sub("", extract.name_anonymous(instr.memory))
    instr.memory = _NAMED_OBJECT.sub(r"\1", memory)
    return instr


def _operand(op: Operand, mask: str) -> Operand:
    if type(op) is not Opaque:
        return op
    if op.text.startswith("<regmask"):
        kept = ",".join(re.findall(r"\$\w+", op.text))
        return Opaque(mask if op.text.endswith("...>") else f"CustomRegMask({kept})")
    return Opaque(object_name(op.text) or extract.name_anonymous(op.text))


def _machine_function_info(fn: Function, code: str, release: int) -> str:
    """A callable function's reserved registers are fixed. An entry function's show in its code."""
    info = function_info(fn)
    values = {
        "scratchRSrcReg": "$sgpr0_sgpr1_sgpr2_sgpr3",
        "frameOffsetReg": "$sgpr33",
        "stackPtrOffsetReg": "$sgpr32",
    }
    if info.is_entry_function:
        found = next(filter(None, (pattern.search(code) for pattern in _SCRATCH_USES)), None)
        values["scratchRSrcReg"] = found[1] if found else ""
    values |= {key: name for key, name in _PLACEHOLDERS.items() if name in code}
    rows = [f"{key}: {value}" for key, value in values.items() if _is_reserved(value, code)]
    spill_lanes = sorted(name for name in {*_LANE_WRITE.findall(code)} if _is_reserved(name, code))
    if spill_lanes and release >= 15:
        rows.append(f"wwmReservedRegs: [ {', '.join(spill_lanes)} ]")
    rows.append(f"isEntryFunction: {str(info.is_entry_function).lower()}")
    return "".join(f"\n  {row}" for row in rows)


def _is_reserved(name: str, code: str) -> bool:
    """The allocator marks each register that it chose."""
    first = name[1:].partition("_")[0]
    return bool(name) and not re.search(rf"renamable \S*{first}(?!\d)", code)


def _ir_section(functions: list[Function]) -> ir.Module:
    """A symbol that the log does not declare becomes an external variable."""
    operands = (op.text for fn in functions for op in fn.operands() if type(op) is Opaque)
    code = re.sub(r"intrinsic\(.*?\)", "", "\n".join(operands))
    code += "".join(
        f"\n{instr.memory}" for fn in functions for instr in fn.instrs() if "@" in instr.memory
    )
    mentioned = f"{code}\n{extract.unname_anonymous(code)}"
    module = extract.declarations(functions[0].ir or ir.Module(), mentioned)
    module.triple = functions[0].target.triple
    for fn in functions:
        module.functions[fn.name] = _definition(fn)
    for sigil, name in names.mentions(code):
        if sigil == "@" and not (name in module.globals or name in module.functions):
            module.globals[name] = ir.Variable(name, I8)
    return module


def _definition(fn: Function) -> ir.Function:
    return ir.Function(
        fn.name,
        body=[ir.Block("entry", [ir.Instruction("unreachable")])],
        calling_convention=fn.calling_convention
        or "amdgpu_kernel" * function_info(fn).is_entry_function,
        attributes={key: value for key, value in fn.attributes.items() if "-" in key},
    )
