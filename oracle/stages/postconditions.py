"""What each pass must have removed from its output.

The simulator gives every pseudo its meaning, so it would pass a lowering that did nothing, and so
would LLVM's verifier. But no later pass lowers these, and compilation fails further on.
si-optimize-exec-masking owes nothing: it is optional, and LLVM strips `*_term` again later.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, INIT_EXECS, KILLS
from pylower.mir.model import Block, Function

_WQM_PSEUDOS: Final = KILLS | {
    "WQM",
    "SOFT_WQM",
    "STRICT_WWM",
    "STRICT_WQM",
    "SI_DEMOTE_I1",
    "SI_LIVE_MASK",
    "SI_PS_LIVE",
}
_WQM_INITIALISES_EXEC_FROM: Final = 19
"""In earlier releases si-lower-control-flow does."""


def left_unlowered(
    output: Function, passes: Iterable[str], release: int | None = None
) -> str | None:
    """What `passes` should have removed from `output` and did not; None if there is nothing.

    `release` is the major version of the LLVM that ran them, if it may be an old one.
    """
    left = (what for name in passes if name in _OWED for what in _OWED[name](output, release))
    return next((f"A pseudo is left unlowered: {what}" for what in left), None)


def _booleans(fn: Function, _release: int | None) -> Iterator[str]:
    """A `vreg_1` with no definition is only ever read as `undef`, and may stay."""
    if "vreg_1" in fn.classes.values() and not fn.has("selected"):
        names = {name for name, register_class in fn.classes.items() if register_class == "vreg_1"}
        if left := {reg for reg in fn.operands_named(names) if reg.is_def}:
            yield from (f"{i.opcode} to a vreg_1" for i in fn.instrs() if left & set(i.operands))


def _control_flow(fn: Function, _release: int | None) -> Iterator[str]:
    return (instr.opcode for instr in fn.instrs() if instr.opcode in CONTROL_FLOW_PSEUDOS)


def _modes(fn: Function, release: int | None) -> Iterator[str]:
    """si-wqm looks neither into bundles nor at unreachable blocks."""
    is_old = release is not None and release < _WQM_INITIALISES_EXEC_FROM
    owed = _WQM_PSEUDOS if is_old else _WQM_PSEUDOS | INIT_EXECS
    for block in _reachable(fn) if fn.opcodes() & owed else ():
        yield from (i.opcode for i in block.instrs if i.opcode in owed and not i.bundled)


def _reachable(fn: Function) -> Iterator[Block]:
    unseen = fn.by_number()
    pending = [block.number for block in fn.blocks[:1]]
    while pending:
        if block := unseen.pop(pending.pop(), None):
            yield block
            pending += block.successors


_OWED: Final[dict[str, Callable[[Function, int | None], Iterator[str]]]] = {
    "si-i1-copies": _booleans,
    "si-lower-control-flow": _control_flow,
    "si-wqm": _modes,
}
