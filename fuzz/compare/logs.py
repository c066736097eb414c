"""Judge the functions of a log that some other compiler wrote."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Final

from fuzz.compare.compiled import Compiled
from fuzz.compare.final import PIPELINE
from fuzz.compare.stages import Checked, NotRun, StageJudge
from oracle.pipeline import Pipeline, module_of
from pylower.mir.log import LoggedFunction
from pylower.mir.runline import LAST_PASS, RunOptions

_SELECTORS: Final = ("amdgpu-isel", "irtranslator")


def check_log(
    logged: Sequence[LoggedFunction],
    passes: Sequence[str] = (),
    functions: Sequence[str] = (),
    *,
    prove: bool = False,
) -> Iterator[Checked | NotRun]:
    """As `check_ir`, but the default is only `PIPELINE`."""
    for together in _modules(logged):
        module = module_of([each for each in together if _reaches_final_code(each)])
        make = partial(Pipeline, module=module, prove=prove)
        for each in together:
            if not functions or each.label in functions:
                compiled = Compiled(each.label, each.target, each, make, unseen=_unseen(each))
                judge = StageJudge(RunOptions(each.target), prove=prove)
                yield from judge.check([(compiled, None)], passes or [PIPELINE])


def never_compiled(logged: Sequence[LoggedFunction]) -> list[str]:
    """The functions whose IR the log shows last, and of which it has no machine code."""
    module, seen = logged[-1].module, {each.signature.ir_name for each in logged}
    names = [name for name in module.definitions() if name not in seen] if module else []
    return [n for n in names if module and module.functions[n].linkage != "available_externally"]


def _modules(logged: Sequence[LoggedFunction]) -> Iterator[list[LoggedFunction]]:
    """A log of hipcc has a module for each GPU, and one of Triton one for each kernel."""
    numbers, seen, number = {}, set[str](), 0
    for each in logged:
        if each.label in seen:
            seen, number = set(), number + 1
        seen.add(each.label)
        numbers[each] = number
    return (list(group) for _, group in groupby(logged, numbers.get))


def _reaches_final_code(function: LoggedFunction) -> bool:
    return any(stage.name == LAST_PASS for stage in function.machine_stages)


def _unseen(function: LoggedFunction) -> str:
    stages = function.machine_stages
    if not _reaches_final_code(function):
        is_quiet = all(stage.changed for stage in stages)
        hint = "make it with -print-after-all or plain -print-changed"
        return (
            f"the log ends after {stages[-1].name or stages[-1].title}, before the final code; "
            + (hint if is_quiet else "is it cut short?")
        )
    if stages[0].name not in _SELECTORS:
        return f"the log starts at {stages[0].name or stages[1].name}, after selection"
    return ""
