"""Read the log of `-print-after-all`, `-print-before-all` or `-print-changed`, of LLVM 14 to 24.

The file is read once, in pieces, and nothing is parsed but the banners and each function's
signature. A dump that equals the one before it takes no more memory.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from pylower.ir.model import Module as IrModule
from pylower.mir.documents import normalise
from pylower.mir.errors import ir_errors
from pylower.mir.log import sections
from pylower.mir.log.collector import Collector
from pylower.mir.log.sections import is_log
from pylower.mir.log.stages import LoggedFunction, Stage
from pylower.mir.target import Target

__all__ = ["LoggedFunction", "Stage", "is_log", "parse_log", "read_log"]


def read_log(path: str | Path, target: Target | None = None) -> list[LoggedFunction]:
    """The functions of which a log has AMDGPU machine code. The file may be compressed.

    `target` stands in for what the log does not show: llc's `-print-changed` has no IR.
    Raises `MirError`, also where nothing tells the GPU. For llc's default, give the CPU `generic`.
    """
    return _read(sections.read_chunks(path), str(path), target, None)


def parse_log(
    text: str, target: Target | None = None, module: IrModule | None = None, path: str = "<log>"
) -> list[LoggedFunction]:
    """As `read_log`, for a log in memory. `module` stands in for IR that it lacks."""
    return _read([normalise(text)], path, target, module)


def _read(
    chunks: Iterable[str], path: str, target: Target | None, module: IrModule | None
) -> list[LoggedFunction]:
    collector = Collector(path, module)
    with ir_errors():
        for section in sections.sections(chunks, path):
            collector.add(section)
        return collector.finish(target or Target())
