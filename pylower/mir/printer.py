"""Print the model as MIR, in the form that llc 22 prints.

llc cannot read back two things that it prints: an implicit `$vcc_lo` in wave32, and a block name
that is no identifier. These become `$vcc` and no name, unless `rereadable` is false.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import Final

from pylower.mir import edges, fields
from pylower.mir.documents import frame_ir, repair_wave32
from pylower.mir.model import (
    DEBUG_USE,
    DEF,
    FLAG_WORDS,
    Block,
    Function,
    Instr,
    Label,
    LiveIn,
    Module,
    Opaque,
    Operand,
    Reg,
)

_IDENTIFIER: Final = re.compile(r"[\w.$-]+", re.ASCII)
_BLANK: Final = "  "
"""An empty line of a body. Generated CHECK lines match its two spaces."""


def print_module(module: Module, *, rereadable: bool = True) -> str:
    head = "" if module.ir is None else frame_ir(module.ir)
    return head + "".join(print_function(fn, rereadable=rereadable) for fn in module.functions)


def print_function(fn: Function, *, rereadable: bool = True) -> str:
    """One document, from `---` to `...`. It lists its registers if `fn.fields` has that key."""
    rows = ["---", fields.format_field("name", fields.quote(fn.name))]
    rows += [fields.format_field(key, _field_value(fn, key)) for key in fn.fields]
    if fn.blocks:
        rows.append("body:             |")
    return "\n".join(rows) + "\n" + print_body(fn, rereadable=rereadable) + "...\n"


def print_body(fn: Function, *, rereadable: bool = True) -> str:
    """The blocks, indented as they stand under `body:`."""
    defined: set[str] = set()
    text = _blocks(fn, rereadable, defined, frozenset())
    if len(defined) < len(fn.classes) and (undefined := _without_definition(fn, defined)):
        text = _blocks(fn, rereadable, defined, undefined)
    return repair_wave32(text) if rereadable and fn.target.wave_size == 32 else text


def print_instr(instr: Instr, fn: Function | None = None) -> str:
    """One instruction. Given `fn`, its results carry their register classes."""
    out: list[str] = []
    alone = replace(instr, bundled=False) if instr.bundled else instr
    _add_instrs(out, [alone], fn.classes if fn else {}, set(), frozenset())
    return "".join(out[1:])  # without the indentation


def _field_value(fn: Function, key: str) -> str:
    """A field as it was read, except for those that describe the body, which may have changed."""
    if key == "registers":
        return fields.format_registers(fn.classes, fn.fields[key])
    if key == "isSSA" and fn.has(key) and not is_ssa(fn):
        return "false"
    if key == "noPhis" and fn.has(key) and "PHI" in fn.opcodes():
        return "false"
    if key == "noVRegs" and fn.classes:
        return "false"
    return fn.fields[key]


def is_ssa(fn: Function) -> bool:
    """Whether no virtual register is defined twice, or in part."""
    defs = [reg for instr in fn.instrs() for reg in instr.defs() if reg.is_virtual]
    return len({reg.name for reg in defs if not reg.sub}) == len(defs)


def _without_definition(fn: Function, defined: set[str]) -> Set[str]:
    """The registers that show their class on each operand, as it stands on no definition."""
    names = fn.classes.keys() - defined
    regs = fn.operands_named(names)
    undefined = {reg.name for reg in regs}
    if "registers" in fn.fields:  # The list gives the class of one defined further right.
        undefined -= {reg.name for reg in regs if reg.is_def and reg.name[1].isdigit()}
    return undefined


def _blocks(fn: Function, rereadable: bool, defined: set[str], undefined: Set[str]) -> str:
    """Adds to `defined` each virtual register that stands left of an `=`."""
    out: list[str] = []
    for block, following in zip(fn.blocks, [*fn.blocks[1:], None], strict=False):
        out.append(_block_header(block, following, rereadable))
        _add_instrs(out, block.instrs, fn.classes, defined, undefined)
        out.append(f"\n{_BLANK}\n" if following else "\n")
    return "".join(out)


def _block_header(block: Block, following: Block | None, rereadable: bool) -> str:
    name = f".{block.name}" if block.name else ""
    if name and rereadable and not _IDENTIFIER.fullmatch(name):
        name = ""
    attributes = f" ({block.attributes})" if block.attributes else ""
    lists = ""
    if block.successors:
        weights = edges.fill_in([block.weights.get(number) for number in block.successors])
        pairs = zip(block.successors, weights, strict=True)
        lists = "\n    successors: " + ", ".join([f"%bb.{n}(0x{p:08x})" for n, p in pairs])
    elif edges.implied_successors(block, following):
        lists = "\n    successors:"
    if block.live_ins:
        lists += "\n    liveins: " + ", ".join(map(_live_in, block.live_ins))
    gap = "\n" + _BLANK if lists and block.instrs else ""
    return f"  bb.{block.number}{name}{attributes}:{lists}{gap}"


def _live_in(live_in: LiveIn) -> str:
    return live_in.name if live_in.lanes is None else f"{live_in.name}:0x{live_in.lanes:016X}"


def _register(reg: Reg, implied: int = 0) -> str:
    """`implied` are the flags that the operand's place says. The opcode says `debug-use`."""
    flags = reg.flags & ~(implied | DEBUG_USE)
    text = ""
    for word, bits in FLAG_WORDS.items():
        if flags & bits == bits:
            text += word + " "
            flags &= ~bits
    return text + (f"{reg.name}.{reg.sub}" if reg.sub else reg.name)


@lru_cache(maxsize=4096)
def _result(op: Operand) -> str:
    """How an operand reads left of `=`, up to its class; empty if it cannot stand there."""
    return _register(op, DEF) if type(op) is Reg and op.is_def and not op.is_implicit else ""


@lru_cache(maxsize=4096)
def _operand(op: Operand) -> str:
    if isinstance(op, Reg):
        return _register(op) + op.suffix
    if isinstance(op, Label):
        return f"%bb.{op.block}"
    return op.text if isinstance(op, Opaque) else str(op)


def _add_instrs(
    out: list[str],
    instrs: Iterable[Instr],
    classes: Mapping[str, str],
    defined: set[str],
    undefined: Set[str],
) -> None:
    """The opcode is `due` until it is written, ahead of the first operand that is no result."""
    in_bundle = False
    for instr in instrs:
        if instr.bundled != in_bundle:
            in_bundle = instr.bundled
            out.append(" {" if in_bundle else "\n    }")
        out.append("\n      " if in_bundle else "\n    ")
        is_plain = not (undefined or instr.comments or instr.notes)
        due = " ".join((*instr.flags, instr.opcode)) if instr.flags else instr.opcode
        comma = equals = ""
        for op in instr.operands if is_plain else _annotated(instr, classes, undefined):
            if not due:
                out += ", ", _operand(op)
            elif type(op) is not Reg or not (result := _result(op)):
                out += equals, due, " ", _operand(op)
                due = ""
            elif register_class := classes.get(op.name):
                defined.add(op.name)
                out += comma, result, ":", register_class, op.suffix
                comma, equals = ", ", " = "
            else:
                out += comma, result, op.suffix
                comma, equals = ", ", " = "
        if due:
            out += equals, due
        if instr.memory:
            out += " :: ", instr.memory
    if in_bundle:
        out.append("\n    }")


def _annotated(instr: Instr, classes: Mapping[str, str], undefined: Set[str]) -> list[Operand]:
    """The operands, as text where they have a class or a comment, and then the notes."""
    operands = instr.operands.copy()
    results = len([*takewhile(_result, operands)])
    for index, op in enumerate(operands[results:], results):
        if type(op) is Reg and op.name in undefined:
            operands[index] = Opaque(f"{_register(op)}:{classes[op.name]}{op.suffix}")
    for index, comment in instr.comments:
        if results <= index < len(operands):
            operands[index] = Opaque(f"{_operand(operands[index])} {comment}")
    return [*operands, *map(Opaque, instr.notes)]
