"""Print the model as MIR, in the form that llc 22 prints.

llc cannot read back two things that it prints: an implicit `$vcc_lo` in wave32, and a block name
that is no identifier. These become `$vcc` and no name, unless `rereadable` is false.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Set
from functools import lru_cache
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
    rows = _rows(fn, rereadable, defined, frozenset())
    if len(defined) < len(fn.classes) and (undefined := _without_definition(fn, defined)):
        rows = _rows(fn, rereadable, defined, undefined)
    text = "\n".join(rows)
    return repair_wave32(text) if rereadable and fn.target.wave_size == 32 else text


def print_instr(instr: Instr, fn: Function | None = None) -> str:
    """One instruction. Given `fn`, its results carry their register classes."""
    classes = fn.classes if fn else {}
    return _instr(instr, classes, set(), frozenset())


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
    regs = [op for op in set(fn.operands()) if type(op) is Reg and op.name in names]
    undefined = {reg.name for reg in regs}
    if "registers" in fn.fields:  # The list gives the class of one defined further right.
        undefined -= {reg.name for reg in regs if reg.is_def and reg.name[1].isdigit()}
    return undefined


def _rows(fn: Function, rereadable: bool, defined: set[str], undefined: Set[str]) -> list[str]:
    """Adds to `defined` each virtual register that stands left of an `=`."""
    classes = fn.classes
    rows: list[str] = []
    for block, following in zip(fn.blocks, [*fn.blocks[1:], None], strict=False):
        rows += _block_header(block, following, rereadable)
        in_bundle = False
        for instr in block.instrs:
            if instr.bundled != in_bundle:
                in_bundle = instr.bundled
                if in_bundle:
                    rows[-1] += " {"
                else:
                    rows.append("    }")
            text = _instr(instr, classes, defined, undefined)
            rows.append(("      " if in_bundle else "    ") + text)
        if in_bundle:
            rows.append("    }")
        rows.append("" if following is None else _BLANK)
    return rows


def _block_header(block: Block, following: Block | None, rereadable: bool) -> list[str]:
    name = f".{block.name}" if block.name else ""
    if name and rereadable and not _IDENTIFIER.fullmatch(name):
        name = ""
    attributes = f" ({block.attributes})" if block.attributes else ""
    rows = [f"  bb.{block.number}{name}{attributes}:"]
    if block.successors:
        successors = tuple(block.successors)
        rows.append(_successors(successors, tuple(map(block.weights.get, successors))))
    elif edges.implied_successors(block, following):
        rows.append("    successors:")
    if block.live_ins:
        rows.append("    liveins: " + ", ".join(map(_live_in, block.live_ins)))
    if len(rows) > 1 and block.instrs:
        rows.append(_BLANK)
    return rows


@lru_cache(maxsize=1024)
def _successors(numbers: tuple[int, ...], weights: tuple[int | None, ...]) -> str:
    weighted = zip(numbers, edges.fill_in(weights), strict=True)
    return "    successors: " + ", ".join([f"%bb.{n}(0x{p:08x})" for n, p in weighted])


@lru_cache(maxsize=1024)
def _live_in(live_in: LiveIn) -> str:
    return live_in.name if live_in.lanes is None else f"{live_in.name}:0x{live_in.lanes:016X}"


@lru_cache(maxsize=8192)
def _register(reg: Reg, register_class: str | None, implied: int) -> str:
    """`implied` are the flags that the operand's place says. The opcode says `debug-use`."""
    flags = reg.flags & ~(implied | DEBUG_USE)
    text = ""
    for word, bits in FLAG_WORDS.items():
        if flags & bits == bits:
            text += word + " "
            flags &= ~bits
    text += f"{reg.name}.{reg.sub}" if reg.sub else reg.name
    return f"{text}:{register_class}{reg.suffix}" if register_class else text + reg.suffix


@lru_cache(maxsize=1 << 14)
def _operand(op: Operand) -> str:
    if isinstance(op, Reg):
        return _register(op, None, 0)
    if isinstance(op, Label):
        return f"%bb.{op.block}"
    return op.text if isinstance(op, Opaque) else str(op)


def _instr(instr: Instr, classes: Mapping[str, str], defined: set[str], undefined: Set[str]) -> str:
    operands = instr.operands
    results: list[str] = []
    for op in operands:
        if type(op) is not Reg or not op.is_def or op.is_implicit:
            break
        if register_class := classes.get(op.name):
            defined.add(op.name)
        results.append(_register(op, register_class, DEF))
    if results:
        operands = operands[len(results) :]
    rest = list(map(_operand, operands))
    if undefined:
        for index, op in enumerate(operands):
            if type(op) is Reg and op.name in undefined:
                rest[index] = _register(op, classes[op.name], 0)
    for index, comment in instr.comments:
        if 0 <= index - len(results) < len(rest):
            rest[index - len(results)] += " " + comment
    rest += instr.notes
    text = " ".join((*instr.flags, instr.opcode)) if instr.flags else instr.opcode
    if results:
        text = f"{', '.join(results)} = {text}"
    if rest:
        text = f"{text} {', '.join(rest)}"
    return f"{text} :: {instr.memory}" if instr.memory else text
