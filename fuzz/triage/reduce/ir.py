"""Reduce a function of LLVM IR while the real pipeline still goes wrong on it in the same way."""

from __future__ import annotations

import math
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from fuzz.compare import LLVM, Builds, Comparison
from fuzz.compare.case import ir_file
from fuzz.compare.compiled import Compiled
from fuzz.compare.final import PipelineComparison
from fuzz.compare.ir_source import IrError, IrSource, read_ir
from fuzz.compare.pipeline import check_ir, compile_each
from fuzz.compare.signature import signature_of
from fuzz.compare.stages import Checked
from fuzz.edit.ir import IrEdit, edited, ir_edits, length_of, numbered, size
from fuzz.progress import show_progress
from fuzz.triage.reduce.probe import fails_alike
from fuzz.triage.reduce.search import NothingToReduceError
from oracle.judge import Reference
from oracle.llvm.capture import brief_failure
from oracle.verdict import Judgement, Verdict
from pylower.ir import extract
from pylower.ir.model import Function, Module
from pylower.ir.printer import print_function, print_module
from pylower.mir.errors import MirError

_TRIALS: Final = 1500
_TRIALS_IN_FULL: Final = 60
"""Once the failure has slipped into another. An endless run costs more, and gets fewer."""
_WIDEST: Final = 16
"""The variants that share a run of llc."""
_STEPS: Final = 1200
"""Many edits make a loop endless, and a judge would wait long for that."""
_ABORTS: Final = (Verdict.CRASH, Verdict.VERIFIER, Verdict.TIMEOUT)


class IrReduction(NamedTuple):
    ir: str
    """A module with the function and what it calls."""
    length: int
    checked: Checked

    def text(self, notes: Sequence[str] = ()) -> str:
        return ir_file(self.ir, self.checked.options, notes)


def reduce_ir(
    source: IrSource,
    name: str,
    pass_name: str,
    candidate: str,
    builds: Builds,
    *,
    keeps: Callable[[Comparison], bool] = lambda _: True,
    deadline: float = math.inf,
) -> IrReduction:
    """Shrink function `name`, which fails at a pass or at `PIPELINE`, and then its callees.

    `keeps` may ask more of a variant than the same signature.
    """
    search = _Search(source, name, pass_name, candidate, builds, keeps, deadline)
    search.run()
    return search.result()


class _Search:
    """Most of the cost of judging a variant lies in starting llc and in blaming a pass. So variants
    are compiled several at a time, and at first one is taken if it fails at all. Only if the last
    then fails otherwise than the case did is each judged in full."""

    def __init__(
        self,
        source: IrSource,
        name: str,
        pass_name: str,
        candidate: str,
        builds: Builds,
        keeps: Callable[[Comparison], bool],
        deadline: float,
    ) -> None:
        self._source, self._name, self._pass = source, name, pass_name
        self._candidate, self._builds, self._keeps = candidate, builds, keeps
        self._deadline = deadline
        self._trials = 0
        self._rejected: set[int] = set()
        alone = extract.with_callees(source.module, name)
        # The first waves are enough, unless the failure takes a later one; and the function fails
        # alone, unless its code depends on its callers.
        tries = [(alone, False), (alone, True)]
        tries += [(source.module, True)] * (
            len(alone.definitions()) < len(source.module.definitions())
        )
        for module, self._thorough in tries:
            first = self._check(self._as_source(module), self._thorough)
            if first and candidate in first.comparison.wrong() and keeps(first.comparison):
                break
        else:
            raise NothingToReduceError(f"{name} does not fail at {pass_name}")
        self._best, self._trail = first, [module]
        self._well_defined = _is_well_defined(first)
        self._is_strict = not self._can_screen()
        self._ends_soon = False
        self._descend()

    @property
    def module(self) -> Module:
        return self._trail[-1]

    def run(self) -> None:
        while True:
            while sum(map(self._sweep, self.module.definitions()[::-1])):
                pass
            if self._is_strict or self._confirm(self.module):
                return
            # The case itself is sure to pass, and so is the last that a bisection confirms.
            places = range(1, len(self._trail) - 1)
            good = bisect_left(places, True, key=lambda n: not self._confirm(self._trail[n]))
            del self._trail[good + 1 :]
            judgement = self._best.comparison.llvm
            is_endless = judgement.counterexample and judgement.counterexample.kind == "endless"
            left = _TRIALS_IN_FULL // (4 if is_endless else 1)
            left *= judgement.verdict is not Verdict.TIMEOUT
            self._is_strict, self._trials = True, max(self._trials, _TRIALS - left)

    def result(self) -> IrReduction:
        """Without what ties the module to one release, if it then still fails."""
        for text in map(print_module, (_portable(self.module), self.module)):
            try:
                source = read_ir(text, self._builds.llvm, self._source.options)
            except IrError:
                continue
            if (checked := self._check(source, thorough=True)) and self._is_same(checked):
                return IrReduction(text, length_of(self.module), checked)
        return IrReduction(print_module(self.module), length_of(self.module), self._best)

    def _descend(self) -> None:
        """Go on with the callee whose code is wrong, if it fails without its caller."""
        comparison, caller = self._best.comparison, self._name
        after = comparison.final.after if isinstance(comparison, PipelineComparison) else None
        if after and after.owner.name != caller and self.module.defines(after.owner.name):
            self._name = after.owner.name
            if self._confirm(alone := extract.with_callees(self.module, self._name)):
                self._trail = [alone]
            else:
                self._name = caller

    def _sweep(self, name: str) -> bool:
        """Try each edit of one function once. Says whether any worked."""
        if not self.module.defines(name):
            return False
        start = current = numbered(self.module.functions[name])
        others = self.module.definitions()
        is_called = any(name in extract.callees(self.module, other) for other in others)
        can_share = name == self._name and not is_called and "dbg" not in dict(start.metadata)
        edits, width = deque(ir_edits(start, is_called)), 1
        while edits:
            if self._trials >= _TRIALS or time.monotonic() > self._deadline:
                return False
            batch = self._next_variants(current, edits, width)
            hit = self._first_that_fails([variant for _, variant in batch])
            if hit is not None:
                current = batch[hit][1]
                edits.extendleft(edit for edit, _ in batch[:hit:-1])
            width = min(2 * width, _WIDEST) if hit is None else (width + 1) // 2
            width = width if can_share and self._can_screen() else 1
        return current is not start

    def _next_variants(
        self, current: Function, edits: deque[IrEdit], most: int
    ) -> list[tuple[IrEdit, Function]]:
        found: dict[int, tuple[IrEdit, Function]] = {}
        while edits and len(found) < most:
            variant = edited(current, edit := edits.popleft())
            if size(variant) < size(current) and (key := self._key(variant)) not in self._rejected:
                found.setdefault(key, (edit, variant))
        return list(found.values())

    def _key(self, variant: Function) -> int:
        others = (self.module.functions[n] for n in self.module.definitions() if n != variant.name)
        return hash(tuple(map(print_function, (variant, *others))))

    def _first_that_fails(self, variants: Sequence[Function]) -> int | None:
        """Its place. It becomes the best case."""
        show_progress(f"reducing IR: {length_of(self.module)} instructions, {self._trials} tries")
        for place, may_fail in enumerate(self._screen(variants)):
            self._trials += 1
            module = self._with([variants[place]])
            if may_fail and (not self._is_strict or self._confirm(module)):
                self._trail.append(module)
                return place
            self._rejected.add(self._key(variants[place]))
        return None

    def _with(self, variants: Sequence[Function]) -> Module:
        functions = {name: self.module.functions[name] for name in self.module.definitions()}
        functions |= {variant.name: variant for variant in variants}
        module = extract.with_definitions(self.module, [*functions.values()])
        return _without_uncalled(module, self.module, self._name) if len(functions) > 1 else module

    def _can_screen(self) -> bool:
        """Whether the failure shows in the final code, or stops llc."""
        comparison = self._best.comparison
        if self._candidate != LLVM:
            return False
        is_whole = isinstance(comparison, PipelineComparison) and comparison.llvm.counterexample
        return bool(is_whole) or comparison.llvm.verdict in _ABORTS

    def _screen(self, variants: Sequence[Function]) -> Iterator[bool]:
        """Whether each may still fail."""
        if not (variants and self._can_screen()):
            return iter([True] * len(variants))
        if self._best.comparison.llvm.verdict is Verdict.TIMEOUT:
            llvm, options = self._builds.llvm, self._source.options
            failures = (brief_failure(llvm, self._with([each]), options) for each in variants)
            return (
                each is not None and each.message == self._best.comparison.llvm.detail
                for each in failures
            )
        copies = [each.copy(f"{each.name}.variant{n}") for n, each in enumerate(variants[1:])]
        source = self._as_source(self._with([variants[0], *copies]))
        names = [self._name, *(each.name for each in copies)]
        return map(self._may_fail, compile_each(self._builds.llvm, source, names, self._thorough))

    def _may_fail(self, compiled: Compiled) -> bool:
        best = self._best.comparison
        judgement = best.llvm
        if judgement.counterexample is None:
            failure = compiled.failure
            now = Judgement(failure.verdict, failure.message) if failure else None
            return now is not None and signature_of(now) == signature_of(judgement)
        pipeline = compiled.pipeline
        try:
            if not (pipeline and (reference := pipeline.ir_reference)):
                return False
            if self._ends_soon and not reference.ends_within(_STEPS):
                return False
            is_wrong = pipeline.differs(
                "ir" if _is_against_ir(best) else "machine", judgement.counterexample
            )
        except MirError:
            return False
        if is_wrong and (reference.well_defined or not self._well_defined):
            self._ends_soon = self._ends_soon or reference.ends_within(_STEPS // 2)
            return True
        return False

    def _confirm(self, module: Module) -> bool:
        """Judge it in full."""
        checked = self._check(self._as_source(module), self._thorough)
        if checked is None or not self._is_same(checked):
            return False
        self._best = checked
        return True

    def _as_source(self, module: Module) -> IrSource:
        return replace(self._source, module=module, data=print_module(module).encode())

    def _check(self, source: IrSource, thorough: bool) -> Checked | None:
        results = check_ir(source, self._builds, [self._pass], [self._name], thorough=thorough)
        found = (each for each in results if isinstance(each, Checked))
        return next((each for each in found if each.pass_name == self._pass), None)

    def _is_same(self, checked: Checked) -> bool:
        old, new = self._best.comparison, checked.comparison
        return (
            fails_alike(old, new, self._candidate)
            and bool(checked.latent) <= bool(self._best.latent)
            and new.workarounds <= old.workarounds
            and self._keeps(new)
            and (not self._well_defined or _is_well_defined(checked))
            and _is_against_ir(old) <= _is_against_ir(new)
        )


def _is_well_defined(checked: Checked) -> bool:
    comparison = checked.comparison
    if isinstance(comparison, PipelineComparison):
        return comparison.final.is_well_defined
    return Reference(comparison.function, comparison.passes).well_defined


def _is_against_ir(comparison: Comparison) -> bool:
    return isinstance(comparison, PipelineComparison) and comparison.final.reference == "ir"


def _without_uncalled(module: Module, earlier: Module, name: str) -> Module:
    """Without the functions that `name` called in the `earlier` module, and calls no longer."""
    was, now = (extract.with_callees(each, name).definitions() for each in (earlier, module))
    kept = [n for n in module.definitions() if n in now or n not in was]
    return extract.with_definitions(module, [module.functions[n] for n in kept])


def _portable(module: Module) -> Module:
    """LLVM gives a module its layout, and an intrinsic its attributes."""
    bare = replace(module, source_filename="", data_layout="", metadata=type(module.metadata)())
    bare = extract.with_definitions(bare, [module.functions[n] for n in module.definitions()])
    for name in [name for name in bare.functions if name.startswith("llvm.")]:
        fn = bare.functions[name]
        parameters = [replace(each, attributes={}) for each in fn.parameters]
        bare.functions[name] = replace(
            fn, parameters=parameters, attributes={}, return_attributes={}
        )
    return bare
