"""Whether a function could be any pass's input, going by that pass's place in the pipeline.

A release build of llc does not check this, and then crashes or miscompiles through no fault of
the pass.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pylower.mir.model import Function


def misplaced(
    fn: Function, pass_name: str, pipeline: Sequence[str], *, needs_allocation: bool = True
) -> str | None:
    """Why `fn` is from another stage than any run of the pass; None if nothing shows that.

    Without `needs_allocation`, a late pass may get virtual registers, as in many of LLVM's tests.
    """
    places = [place for place, name in enumerate(pipeline) if name == pass_name]
    if not places or not {"phi-node-elimination", "virtregrewriter"} <= set(pipeline):
        return None
    end_of_ssa = pipeline.index("phi-node-elimination")
    allocated = max(place for place, name in enumerate(pipeline) if name == "virtregrewriter")
    written = Counter(reg.name for i in fn.instrs() for reg in i.defs() if reg.is_virtual)
    twice = next((name for name, count in written.items() if count > 1), None)
    if places[-1] <= end_of_ssa and twice:
        what = f"takes SSA form, and {twice} has several definitions"
    elif places[0] > end_of_ssa and "PHI" in fn.opcodes():
        what = "runs after PHI elimination, and this has a PHI"
    elif places[0] > allocated and written and needs_allocation:
        what = f"runs after register allocation, and this has {next(iter(written))}"
    else:
        return None
    return f"wrong stage: {pass_name} {what}; capture its input with llc -stop-before={pass_name}"
