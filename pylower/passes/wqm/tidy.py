"""Keeps a function well-formed for LLVM's verifier while si-wqm inserts code into it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter

from pylower.analysis.cfg import first_terminator
from pylower.isa.opcodes import opcode
from pylower.mir.model import Function, Instr
from pylower.passes.workarounds import work_around


@contextmanager
def bundles_closed(fn: Function) -> Iterator[dict[Instr, list[Instr]]]:
    """Hide the members of each bundle, so that its header stands for it and nothing splits it."""
    members: dict[Instr, list[Instr]] = {}
    for block in fn.blocks:
        if any(map(attrgetter("bundled"), block.instrs)):
            headers: list[Instr] = []
            for instr in block.instrs:
                if instr.bundled and headers:
                    members.setdefault(headers[-1], []).append(instr)
                else:
                    headers.append(instr)
            block.instrs = headers
    try:
        yield members
    finally:
        for block in fn.blocks if members else ():
            block.instrs = [
                instr for header in block.instrs for instr in (header, *members.get(header, ()))
            ]


def order_terminators(fn: Function) -> None:
    """Turn a `*_term` that new code follows back into the plain instruction."""
    for block in fn.blocks:
        for instr in block.instrs[: first_terminator(block)]:
            if (described := opcode(instr.opcode)).is_term_form:
                work_around("wqm-code-after-terminator")
                instr.opcode = described.operation
