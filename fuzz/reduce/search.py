"""The order in which edits are tried, and how they are batched."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from fuzz.compare import Comparison, Side
from fuzz.generate import Case
from fuzz.reduce import blocks, instructions, operands
from fuzz.reduce.edit import Edit, size, tag
from fuzz.reduce.probe import Probe
from fuzz.reduce.repair import repair
from fuzz.reduce.specimen import Specimen
from fuzz.reduce.symptom import wrong_sides
from oracle.llvm import Llvm
from pylower.mir.model import Function
from pylower.passes import run_passes

_WIDEST_BATCH: Final = 16
_FINE_EDITS: Final = (
    operands.bypasses,
    instructions.values,
    operands.constants,
    operands.decorations,
)


class NothingToReduceError(ValueError):
    """The case does not fail."""


class Reduction(NamedTuple):
    specimen: Specimen
    comparison: Comparison
    side: Side


def reduce(
    specimen: Specimen,
    llvm: Llvm,
    side: Side | None = None,
    *,
    case: Case | None = None,
    deadline: float = math.inf,
) -> Reduction:
    """Shrink a failing case until no edit keeps its failure, or until `time.monotonic()` passes
    `deadline`. `side` defaults to the one that is wrong; `case` is its origin, if generated."""
    comparison = specimen.compare(llvm)
    sides = [wrong for wrong in wrong_sides(comparison) if side in (None, wrong)]
    if not sides:
        judgement = comparison.of(side or Side.LLVM)
        raise NothingToReduceError(f"{judgement.verdict}: {judgement.detail}".rstrip(": "))
    probe = Probe(specimen, comparison, sides[0], llvm, deadline)
    if case is not None:
        from fuzz.reduce.shrink import shrink_choices

        shrink_choices(probe, case)
    _narrow_chain(probe)
    _shrink(probe)
    probe.offer(probe.best.tidied())
    return Reduction(probe.best, probe.best.compare(llvm), sides[0])


def _narrow_chain(probe: Probe) -> None:
    """Blame one pass of a chain, on the input that pylower's earlier passes give it."""
    best = probe.best
    for place, name in enumerate(best.passes if len(best.passes) > 1 else ()):
        try:
            function = run_passes(best.function, best.passes[:place], best.options)
        except Exception:
            return  # The fault being reduced may be this very one.
        if probe.offer(replace(best, function=function, passes=(name,))):
            return


def _shrink(probe: Probe) -> None:
    probe.best = replace(probe.best, function=probe.best.function.copy())
    before = None
    while before != (before := size(probe.best.function)) and not probe.exhausted:
        _detach(probe)
        _shrink_coarsely(probe)
        for family in _FINE_EDITS:
            _sweep(probe, family(_tagged(probe)))


def _shrink_coarsely(probe: Probe) -> None:
    """Delete for as long as that works; rewriting operands costs more for each gain."""
    before = None
    while before != (before := size(probe.best.function)) and not probe.exhausted:
        _sweep(probe, operands.returned_values(_tagged(probe)))
        length = max(before.instructions // 2, 1)
        while length > 2:
            _sweep(probe, instructions.runs(_tagged(probe), length))
            length = min(length, size(probe.best.function).instructions) // 2
        for family in (instructions.regions, instructions.branches, blocks.blocks):
            _sweep(probe, family(_tagged(probe)))
        _sweep(probe, instructions.runs(_tagged(probe), 1))


def _detach(probe: Probe) -> None:
    """Do without the IR section, then without the attributes and the calling convention."""
    if probe.best.ir is not None:
        function = probe.best.function.copy()
        operands.strip_ir_references(function)
        if not probe.offer(replace(probe.best, function=function, ir=None)):
            return
    if probe.best.function.attributes:
        probe.offer(replace(probe.best, function=replace(probe.best.function, attributes={})))
    if probe.best.function.calling_convention:
        plain = replace(probe.best.function, calling_convention="")
        probe.offer(replace(probe.best, function=plain))


def _tagged(probe: Probe) -> Function:
    tag(probe.best.function)
    return probe.best.function


def _edited(function: Function, edits: Iterable[Edit]) -> Function:
    copy = function.copy()
    for edit in edits:
        edit(copy)
        repair(copy)
    return copy


def _sweep(probe: Probe, edits: Sequence[Edit]) -> None:
    """Try every edit once. Batches widen while edits fail, and narrow when they conflict."""
    pending = deque(edits)
    width = 4
    while pending and not probe.exhausted:
        current = probe.best.function
        limit = size(current)
        batch: list[tuple[Edit, Function]] = []
        while pending and len(batch) < width:
            edit = pending.popleft()
            if size(candidate := _edited(current, [edit])) < limit:
                batch.append((edit, candidate))
        results = probe.failures([candidate for _, candidate in batch])
        good = [(edit, result) for (edit, _), result in zip(batch, results, strict=True) if result]
        if len(good) > 1 and _accept_together(probe, [edit for edit, _ in good]):
            continue
        if good:
            smallest = min(good, key=lambda pair: size(pair[1].function))
            probe.accept(replace(probe.best, function=smallest[1].function), smallest[1])
            pending.extendleft(edit for edit, _ in reversed(good) if edit is not smallest[0])
        width = 2 if len(good) > 1 else min(2 * width, _WIDEST_BATCH)


def _accept_together(probe: Probe, edits: Sequence[Edit]) -> bool:
    function = _edited(probe.best.function, edits)
    smaller = size(function) < size(probe.best.function)
    return smaller and probe.offer(replace(probe.best, function=function))
