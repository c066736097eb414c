"""Makes a generic stage of GlobalISel a function that the machine can run, as a candidate.

Each register gets a class: a truth value is a `vreg_1`, a mask or a register of the scalar bank is
scalar, and the rest are vector registers. Control flow becomes the pseudos that it is selected as.
`generic_operations` has the meanings of the other instructions.
"""

from collections.abc import Iterator
from typing import Final

from oracle.semantics.state import UnsupportedError
from oracle.stages.ir.generic_operations import NAMES, bits_of_type
from pylower.isa.opcodes import BRANCHING_PSEUDOS, CONTROL_FLOW_PSEUDOS
from pylower.mir.generic import intrinsic, register_types
from pylower.mir.model import DEF, Block, Function, Instr, Label, Reg

_RENAMED: Final = {"G_PHI": "PHI", "G_BR": "S_BRANCH", "G_SI_CALL": "SI_CALL"}
_PSEUDOS: Final = {
    "llvm.amdgcn.if": "SI_IF",
    "llvm.amdgcn.else": "SI_ELSE",
    "llvm.amdgcn.loop": "SI_LOOP",
    "llvm.amdgcn.if.break": "SI_IF_BREAK",
    "llvm.amdgcn.end.cf": "SI_END_CF",
    "llvm.amdgcn.init.exec": "SI_INIT_EXEC",
    "llvm.amdgcn.init.exec.from.input": "SI_INIT_EXEC_FROM_INPUT",
    "llvm.amdgcn.set.inactive": "V_SET_INACTIVE_B32",
    "llvm.amdgcn.strict.wwm": "STRICT_WWM",
    "llvm.amdgcn.wwm": "STRICT_WWM",
    "llvm.amdgcn.strict.wqm": "STRICT_WQM",
    "llvm.amdgcn.wqm": "WQM",
    "llvm.amdgcn.softwqm": "SOFT_WQM",
}
_UNCLASSED: Final = ("_", "sgpr", "vgpr", "agpr", "vcc")


def runnable(generic: Function) -> Function:
    """Raises `UnsupportedError`."""
    fn = generic.copy()
    for block, following in zip(fn.blocks, [*fn.blocks[1:], Block(-1)], strict=True):
        block.instrs = list(_with_branches(list(map(_renamed, block.instrs)), following.number))
    for name in fn.opcodes() - NAMES:
        if name.startswith("G_"):
            raise UnsupportedError(f"no meaning for {name}")
    masks, sources = _masks(fn), {r.name: i.opcode for i in generic.instrs() for r in i.defs()}
    for name, type_ in register_types(generic).items():
        bank, bits = fn.classes[name], bits_of_type(type_)
        if bits == 1 and (bank in _UNCLASSED or sources.get(name, "").startswith("G_")):
            fn.classes[name] = "vreg_1"
        elif bank in _UNCLASSED:
            kind = "sgpr" if bank == "sgpr" or name in masks else "vreg"
            fn.classes[name] = f"{kind}_{-(-bits // 32) * 32}"
    return fn


def _renamed(instr: Instr) -> Instr:
    name = next(filter(None, map(intrinsic, instr.operands)), "")
    if name in _PSEUDOS:
        return Instr(_PSEUDOS[name], [op for op in instr.operands if not intrinsic(op)])
    instr.opcode = _RENAMED.get(instr.opcode, instr.opcode)
    return instr


def _with_branches(instrs: list[Instr], following: int) -> Iterator[Instr]:
    """Before the legalizer, an intrinsic gives the bit that a divergent branch tests."""
    pseudo = next((i for i in instrs if i.opcode in BRANCHING_PSEUDOS and not i.targets()), None)
    last = instrs[-1].targets() if instrs and instrs[-1].opcode == "S_BRANCH" else [following]
    for instr in instrs:
        if instr.opcode == "G_BRCOND" and pseudo:
            taken, other = Label(instr.targets()[0]), Label(last[0])
            if instr.reg(0).name != pseudo.reg(0).name:  # It is negated.
                taken, other = other, taken
            yield Instr(pseudo.opcode, [*pseudo.operands[1:], other])
            yield Instr("S_BRANCH", [taken])
            return
        if instr.opcode == "G_BRCOND":
            yield Instr("G_BRCOND_TEST", [Reg("$scc", DEF), instr.operands[0]])
            yield Instr("S_CBRANCH_SCC1", instr.operands[1:])
        elif not (pseudo and pseudo.reg(0).name in {reg.name for reg in instr.regs()}):
            yield instr


def _masks(fn: Function) -> set[str]:
    """The registers that hold the masks of control flow. Data may share a constant with one."""
    pseudos = [i for i in fn.instrs() if i.opcode in CONTROL_FLOW_PSEUDOS]
    found = {reg.name for instr in pseudos for reg in instr.regs() if reg.is_virtual}
    copies = [each for each in fn.instrs() if each.opcode in ("PHI", "COPY")]
    sources = {i.reg(0).name: {reg.name for reg in i.uses() if reg.is_virtual} for i in copies}
    while more := set().union(*(sources.get(name, ()) for name in found)) - found:
        found |= more
    return found
