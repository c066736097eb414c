"""The passes, by llc's names for them. Each rewrites one function in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from pylower.mir.model import Function
from pylower.passes import i1_copies, lower_control_flow, optimize_exec_masking, wqm
from pylower.passes.options import Options, PassError

__all__ = ["PASSES", "Options", "PassError", "run_passes"]

# In pipeline order: si-i1-copies, si-lower-control-flow, si-wqm, si-optimize-exec-masking.
PASSES: Final[dict[str, Callable[[Function, Options], None]]] = {
    "si-i1-copies": i1_copies.run,
    "si-lower-control-flow": lower_control_flow.run,
    "si-wqm": wqm.run,
    "si-optimize-exec-masking": optimize_exec_masking.run,
}

_DEFAULTS: Final = Options()


def run_passes(fn: Function, names: Iterable[str], options: Options = _DEFAULTS) -> Function:
    """Return a copy of `fn` on which the named passes have run, in the order given."""
    result = fn.copy()
    for name in names:
        if name not in PASSES:
            raise PassError(f"unknown pass '{name}'; choose from {', '.join(PASSES)}")
        PASSES[name](result, options)
    return result
