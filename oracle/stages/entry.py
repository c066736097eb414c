"""The state in which a wave enters a function. A reference and its candidates share it."""

from dataclasses import dataclass, field
from typing import Final

from oracle.semantics.decoder import layout
from oracle.semantics.operands import STACK_POINTER
from oracle.semantics.state import UnsupportedError
from oracle.stages import pointers
from oracle.stages.inputs import AnyLanes, FirstLanes, Fixed, Free, LaneCount, Rule, WithField
from oracle.stages.program import Program
from oracle.stages.symbols import got_entry
from pylower.isa.opcodes import INIT_EXECS, Encoding, opcode
from pylower.mir.frame import function_info
from pylower.mir.model import Function, Instr, OperandError

_WORD: Final = 0xFFFF_FFFF
_SHADERS: Final = frozenset(f"amdgpu_{stage}" for stage in "vs gs ps cs hs ls es gfx".split())
_DENORMALS: Final = ("ieee", "dynamic")


@dataclass
class Entry:
    registers: dict[str, Rule] = field(default_factory=dict)
    """By the names of physical words. Any other register is `Free`."""
    memory: dict[int, Rule] = field(default_factory=dict)
    """Words of memory that differ from wave to wave, by address."""
    contents: dict[int, bytes] = field(default_factory=dict)
    """Bytes of memory that do not."""
    launched: Rule = field(default_factory=AnyLanes)
    exec: Rule | None = None
    """What EXEC starts as, if not `launched`."""
    constants: tuple[int, ...] = ()
    """The numbers that the function's branches may look for."""


def entry_for(program: Program) -> Entry:
    fn, module = program.fn, program.module
    entry = Entry(pointers.rules(fn))
    entry.registers["$mode"] = Fixed(mode_of(fn))
    if not program.frame.is_entry:
        entry.registers[STACK_POINTER] = Fixed(program.frame.stack_pointer_at_entry)
    elif any(opcode(name).is_call for name in fn.opcodes()):
        entry.registers[STACK_POINTER] = Fixed(program.frame.stack_pointer)
    if init := init_exec(fn):
        _count_lanes(entry, fn, init)
        # The live mask is no register, so a candidate that lowers the pseudo cannot set it.
        entry.exec = None if program.meaning.live_only else initial_exec(fn)
    entry.contents = {v.address: v.contents for v in module.variables.values() if v.contents}
    for name in module.got:
        entry.contents[got_entry(name)] = module.address(name).to_bytes(8, "little")
    return entry


def mode_of(fn: Function) -> int:
    """Round to nearest, with the rest as the function's attributes or its fields say."""
    attributes, stated = fn.attributes, function_info(fn).mode
    is_shader = fn.calling_convention in _SHADERS - {"amdgpu_gfx"}
    general = attributes.get("denormal-fp-math", "ieee")
    bits = 0
    for shift, kind, text in (
        (4, "fp32", attributes.get("denormal-fp-math-f32", general)),
        (6, "fp64-fp16", general),
    ):
        results, _, inputs = text.partition(",")
        bits |= stated.get(f"{kind}-input-denormals", (inputs or results) in _DENORMALS) << shift
        bits |= stated.get(f"{kind}-output-denormals", results in _DENORMALS) << shift + 1
    ieee = attributes.get("amdgpu-ieee", "false" if is_shader else "true") == "true"
    clamp = attributes.get("amdgpu-dx10-clamp", "true") == "true"
    return bits | stated.get("dx10-clamp", clamp) << 8 | stated.get("ieee", ieee) << 9


def init_exec(fn: Function) -> Instr | None:
    init = next((instr for instr in fn.blocks[0].instrs if instr.opcode in INIT_EXECS), None)
    if init and len(init.explicit()) < 1 + (init.opcode == "SI_INIT_EXEC_FROM_INPUT"):
        raise OperandError(init, f"{init.opcode} lacks an operand")
    return init


def initial_exec(fn: Function) -> Rule | None:
    """What a function's own SI_INIT_EXEC* asks for."""
    if (init := init_exec(fn)) is None:
        return None
    size, value = fn.target.wave_size, init.operands[0]
    if init.opcode == "SI_INIT_WHOLE_WAVE":
        return Fixed(-1, size)
    if not isinstance(value, int):
        return FirstLanes(LaneCount(_WORD >> _shift(init)))
    if not value % (1 << size):
        raise UnsupportedError(f"{init.opcode} leaves no lane on")
    return Fixed(value, size)


def _shift(init: Instr) -> int:
    if not isinstance(shift := init.operands[1], int) or not 0 <= shift < 32:
        raise UnsupportedError(f"no meaning for {init.opcode} with this shift")
    return shift


def _count_lanes(entry: Entry, fn: Function, init: Instr) -> None:
    """A count of lanes that the function reads is one that a wave can have."""
    if init.opcode != "SI_INIT_EXEC_FROM_INPUT":
        return
    reg, instrs = init.reg(0), fn.blocks[0].instrs
    for instr in reversed(instrs[: instrs.index(init)]):
        if reg.is_virtual and instr.opcode == "COPY" and instr.reg(0).name == reg.name:
            reg = instr.reg(1)
    if reg.is_virtual:
        raise UnsupportedError("SI_INIT_EXEC_FROM_INPUT does not read a copy of a live-in SGPR")
    shift = _shift(init)
    count = LaneCount(_WORD >> shift)
    entry.registers[reg.name] = WithField(Free(reg.name), count, 127 << shift & _WORD)


def constants_of(fn: Function) -> tuple[int, ...]:
    """The larger immediates that the function computes with."""
    found: set[int] = set()
    for instr in fn.instrs():
        described = layout(instr)
        if instr.opcode.startswith("SI_KILL_F32"):
            found.update(op for op in instr.operands[1:2] if isinstance(op, int))
        elif described.is_salu or described.is_valu:
            sources = zip(instr.operands, described.operands, strict=False)
            is_sopk = described.encoding is Encoding.SOPK
            found.update(op for op, at in sources if isinstance(op, int) and (at.type or is_sopk))
    return tuple(sorted(n % (1 << 64) for n in found if not -2 <= n <= 16))
