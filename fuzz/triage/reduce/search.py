"""The order in which edits are tried, and how they are batched."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz.compare import LLVM, Comparison, compare_case
from fuzz.compare.case import TestCase
from fuzz.compare.chain import guilty_case
from fuzz.compare.python import has_python_version
from fuzz.edit import blocks, instructions, operands
from fuzz.edit.base import Edit, size, tag
from fuzz.edit.repair import repair
from fuzz.generate import Case
from fuzz.triage.reduce.probe import LlvmProbe, Probe, WorkaroundProbe, fails_alike
from oracle.llvm import Llvm
from pylower.mir.model import Function
from pylower.passes import run_passes


class NothingToReduceError(ValueError):
    """The case does not fail."""


def reduce(
    case: TestCase,
    llvm: Llvm,
    baseline: Llvm | None = None,
    candidate: str = LLVM,
    *,
    generated: Case | None = None,
    deadline: float = math.inf,
) -> Comparison:
    """Shrink a case that `candidate` gets wrong, and return the comparison of the smallest.

    It goes on until no edit keeps the failure, or `time.monotonic()` passes `deadline`.
    `generated` is the generator's record of the case, if there is one.
    """
    first = compare_case(case, llvm, baseline)
    if candidate not in first.wrong():
        judgement = first.judgements[candidate]
        raise NothingToReduceError(f"{judgement.verdict}: {judgement.detail}".rstrip(": "))
    first = _at_guilty_pass(first, llvm, baseline)
    for strict in (False, True):
        probe = LlvmProbe(first, candidate, llvm, baseline, deadline, strict)
        _search(probe, generated, deadline)
        result = compare_case(probe.best, llvm, baseline)
        if fails_alike(first, result, candidate):
            return result
    return first


def _at_guilty_pass(first: Comparison, llvm: Llvm, baseline: Llvm | None) -> Comparison:
    """Of several passes that have no Python version, the one at fault, if it fails alone."""
    case = first.case
    if has_python_version(case.passes) or (len(case.passes) == 1 and not case.is_range):
        return first
    alone = compare_case(guilty_case(first, llvm), llvm, baseline)
    return alone if fails_alike(first, alone, LLVM) else first


def _search(probe: LlvmProbe, generated: Case | None, deadline: float) -> None:
    if generated is not None:
        from fuzz.triage.reduce.shrink import shrink_tree

        shrink_tree(probe, generated)
    _narrow_chain(probe)
    _drop_options(probe)
    if probe.aborts and probe.workarounds:
        guess = WorkaroundProbe(probe.best, deadline)
        _shrink(guess)
        _follow(probe, guess.trail[1:])
    _shrink(probe)
    if not probe.exhausted and _detach(probe):
        _shrink(probe)
    probe.offer(probe.best.tidied())


def _follow(probe: Probe, trail: Sequence[TestCase]) -> None:
    """Go as far along a trail of ever smaller cases as the failure lasts, by bisection."""
    if trail and not probe.offer(trail[-1]):
        low, high = 0, len(trail) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if probe.offer(trail[middle]) else (low, middle)


def _narrow_chain(probe: Probe) -> None:
    """Blame one pass of a chain, on the input that pylower's earlier passes give it."""
    best = probe.best
    is_chain = len(best.passes) > 1 and has_python_version(best.passes)
    for place, name in enumerate(best.passes if is_chain else ()):
        try:
            function = run_passes(best.function, best.passes[:place], best.options)
        except Exception:
            return  # The fault being reduced may be this very one.
        if probe.offer(replace(best, function=function, passes=(name,))):
            return


def _drop_options(probe: Probe) -> None:
    for option in probe.best.options.others if not probe.best.is_range else ():
        others = tuple(each for each in probe.best.options.others if each != option)
        probe.offer(replace(probe.best, options=replace(probe.best.options, others=others)))


def _detach(probe: Probe) -> bool:
    """Do without the IR section, then without the attributes and the calling convention."""
    before = probe.best
    if before.ir is not None:
        function = before.function.copy()
        operands.strip_ir_references(function)
        if not probe.offer(replace(before, function=function, ir=None)):
            return False
    if probe.best.function.attributes:
        probe.offer(replace(probe.best, function=replace(probe.best.function, attributes={})))
    if probe.best.function.calling_convention:
        plain = replace(probe.best.function, calling_convention="")
        probe.offer(replace(probe.best, function=plain))
    return probe.best is not before


def _shrink(probe: Probe) -> None:
    """Delete for as long as that works; rewriting operands costs more for each gain."""
    while _sweep(probe, _deletions) or _sweep(probe, _rewrites):
        pass


def _deletions(fn: Function) -> list[Edit]:
    edits = operands.returned_values(fn)
    length = size(fn).instructions // 2
    while length > 2:
        edits += instructions.runs(fn, length)
        length //= 2
    edits += instructions.regions(fn) + instructions.branches(fn) + blocks.blocks(fn)
    return edits + instructions.runs(fn, 1)


def _rewrites(fn: Function) -> list[Edit]:
    edits = operands.bypasses(fn) + instructions.values(fn) + operands.constants(fn)
    return edits + operands.decorations(fn)


def _edited(function: Function, edit: Edit) -> Function | None:
    """The function after the edit, if that is smaller."""
    copy, limit = function.copy(), size(function)
    edit(copy)
    if _shape(copy) == _shape(function) and size(copy) == limit:
        return None
    repair(copy)
    return copy if size(copy) < limit else None


def _shape(fn: Function) -> list[list[str]]:
    return [[instr.opcode for instr in block.instrs] for block in fn.blocks]


def _sweep(probe: Probe, draw_up: Callable[[Function], list[Edit]]) -> bool:
    """Try each edit once, in batches that widen while edits fail. Says whether any worked."""
    start = probe.best.function.copy()
    tag(start)
    probe.best = replace(probe.best, function=start)
    pending = deque(draw_up(start))
    width = probe.narrowest_batch
    while pending and not probe.exhausted:
        edits: list[Edit] = []
        variants: list[Function] = []
        while pending and len(edits) < width:
            if variant := _edited(probe.best.function, edit := pending.popleft()):
                edits.append(edit)
                variants.append(variant)
        results = zip(edits, variants, probe.sift(variants), strict=True)
        good = sorted(((e, fn) for e, fn, fails in results if fails), key=lambda g: size(g[1]))
        if good:
            spare = _accept_most(probe, good[0][1], [edit for edit, _ in good[1:]])
            pending.extendleft(reversed(spare))
        width = probe.narrowest_batch if good else min(2 * width, probe.widest_batch)
    return probe.best.function is not start


def _accept_most(probe: Probe, first: Function, edits: list[Edit]) -> list[Edit]:
    """Accept `first`, with as many more edits piled on it as still work. Returns the others."""
    piles = [(0, first)]
    for count, edit in enumerate(edits, 1):
        if len(piles) < probe.narrowest_batch and (pile := _edited(piles[-1][1], edit)):
            piles.append((count, pile))
    results = [True, *probe.sift([pile for _, pile in piles[1:]])]
    count, best = [pile for pile, fails in zip(piles, results, strict=True) if fails][-1]
    probe.accept(replace(probe.best, function=best))
    return edits[count:]
