"""The table describes what each release of llc prints, at each stage."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pylower.isa.opcodes import Encoding, opcode
from pylower.isa.registers import class_bits, half_of, parts, subregister_parts
from pylower.mir.model import Reg
from pylower.mir.parser import parse_module
from pylower.mir.target import Target

SOURCE = Path(__file__).with_name("encodings.ll")
STAGES = ("finalize-isel", "twoaddressinstruction", "prologepilog", "branch-relaxation")
FIRST_RELEASES = {"gfx900": 14, "gfx1030": 14, "gfx1100": 15, "gfx1200": 18}
# The constants of encodings.ll, which every instruction of an encoding has in the named operand.
CONSTANTS = {
    Encoding.MIMG: ("dmask", 5),
    Encoding.MTBUF: ("format", 22),
    Encoding.DPP: ("dpp_ctrl", 275),
}


def compile_to(llc, release, target, stage, source=SOURCE):
    options = [*target.llc_args(), f"-stop-after={stage}", *["-opaque-pointers"] * (release == 14)]
    done = subprocess.run([llc, *options, source, "-o", "-"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return parse_module(done.stdout, target).functions


def width(fn, reg):
    if half_of(reg.sub or reg.name) is not None:
        return 16
    if reg.sub:
        return 32 * len(subregister_parts(reg.sub))
    return class_bits(fn.classes[reg.name]) if reg.is_virtual else 32 * len(parts(reg.name))


def misfits(fn, instr, release):
    explicit = instr.explicit()
    described = opcode(instr.opcode, len(explicit))
    if not described.is_known:
        yield "unknown"
    for op, info in zip(explicit, described.operands, strict=False):
        is_register = type(op) is Reg
        if info.is_def != (is_register and op.is_def):
            yield f"{info} as a definition"
        if is_register and info.name and not info.bits:
            yield f"{info} holds a register"
        bits = fn.target.wave_size if info.bits == 1 else info.bits
        if bits == 16 and release <= 19:  # Most `_t16` opcodes still took whole registers.
            continue
        if is_register and bits and width(fn, op) not in (bits, None, 1):
            yield f"{info} holds {width(fn, op)} bits"
    implicit = {(r.name.removesuffix("_lo"), r.is_def) for r in instr.regs() if r.is_implicit}
    for is_def, names in ((True, described.implicit_defs), (False, described.implicit_uses)):
        yield from (f"no {n}" for n in names if (n.removesuffix("_lo"), is_def) not in implicit)


@pytest.mark.parametrize(
    ("release", "cpu"),
    [(r, cpu) for r in (14, 16, 19, 22) for cpu, first in FIRST_RELEASES.items() if r >= first],
)
def test_every_instruction_fits_its_description(release, cpu, missing_tool):
    llc = shutil.which(f"llc-{release}") or missing_tool(f"llc-{release} is not on PATH")
    target, encodings = Target(cpu, triple="amdgcn-amd-amdpal"), set()
    for fn in (fn for stage in STAGES for fn in compile_to(llc, release, target, stage)):
        for instr in fn.instrs():
            assert list(misfits(fn, instr, release)) == [], instr
            described = opcode(instr.opcode, len(instr.explicit()))
            encodings.add(described.encoding)
            if described.encoding in CONSTANTS:
                name, value = CONSTANTS[described.encoding]
                assert instr.operands[described.index[name]] == value
            if described.operation in ("BUFFER_ATOMIC_ADD", "GLOBAL_LOAD_DWORD"):
                assert instr.operands[described.index["offset"]] == 44
    usual = "SOP1 SOP2 SOPP SMEM VOP1 VOP2 VOP3 VOP3P DS FLAT GLOBAL MUBUF EXP PSEUDO".split()
    assert encodings >= {*CONSTANTS, *usual}
