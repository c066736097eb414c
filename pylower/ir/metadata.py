"""What the common kinds of metadata say."""

from __future__ import annotations

from typing import NamedTuple

from pylower.ir.floats import to_float
from pylower.ir.model import Module, Range
from pylower.ir.values import Float, Int, Metadata


class SourceLine(NamedTuple):
    file: str
    line: int


def ranges(module: Module, metadata: Metadata) -> list[Range]:
    """The intervals of `!range`, `!absolute_symbol` or `!noalias.addrspace`."""
    bounds = [bound for bound in module.node(metadata).operands if isinstance(bound, Int)]
    pairs = zip(bounds[::2], bounds[1::2], strict=True)
    return [Range(low.type, low.value, high.value) for low, high in pairs]


def ulps(module: Module, metadata: Metadata) -> float:
    """The error that `!fpmath` allows."""
    match module.node(metadata).operands:
        case (Float(type_, bits), *_):
            return to_float(bits, type_)
    raise ValueError("!fpmath must start with a float")


def module_flag(module: Module, name: str) -> Metadata:
    """A value in `!llvm.module.flags`, such as `amdhsa_code_object_version`; None without it."""
    flags = module.metadata.get("llvm.module.flags")
    rows = (module.node(flag).operands for flag in flags.operands) if flags else ()
    return next((row[2] for row in rows if len(row) == 3 and row[1] == name), None)


def source_line(module: Module, location: Metadata) -> SourceLine | None:
    """Where `!dbg` points; in inlined code, into the inlined function. None for line 0."""
    if location is None:
        return None
    node = module.node(location)
    line, scope = node.get("line"), node.get("scope")
    file = scope and module.node(scope).get("file")
    name = file and module.node(file).get("filename")
    if line and isinstance(line, int) and isinstance(name, str):
        return SourceLine(name, line)
    return None
