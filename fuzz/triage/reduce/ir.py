"""Reduce a function of LLVM IR while the real pipeline still goes wrong on it in the same way."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from fuzz.compare import Builds, Comparison
from fuzz.compare.case import ir_file
from fuzz.compare.final import PipelineComparison
from fuzz.compare.ir_source import IrError, IrSource, read_ir
from fuzz.compare.pipeline import check_ir
from fuzz.compare.stages import Checked
from fuzz.edit.ir import edited, ir_edits, length_of, numbered, size
from fuzz.progress import show_progress
from fuzz.triage.reduce.probe import fails_alike
from fuzz.triage.reduce.search import NothingToReduceError
from oracle.judge import Reference
from pylower.ir import extract
from pylower.ir.model import Function, Module
from pylower.ir.printer import print_module

_TRIALS: Final = 1500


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
    while sum(map(search.sweep, search.module.definitions()[::-1])):
        pass
    return search.result()


class _Search:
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
        self._tried: set[int] = set()
        alone = extract.with_callees(source.module, name)
        # The first waves are enough, unless the failure takes a later one; and the function fails
        # alone, unless its code depends on its callers.
        for self.module, self._thorough in ((alone, False), (alone, True), (source.module, True)):
            first = self._check(self._as_source(self.module), self._thorough)
            if first and candidate in first.comparison.wrong():
                break
        else:
            raise NothingToReduceError(f"{name} does not fail at {pass_name}")
        self._best = first
        self._well_defined = _is_well_defined(first.comparison)

    def sweep(self, name: str) -> bool:
        """Try each edit of one function once. Says whether any worked."""
        if not self.module.defines(name):
            return False
        start = current = numbered(self.module.functions[name])
        others = self.module.definitions()
        is_called = any(name in extract.callees(self.module, other) for other in others)
        for edit in ir_edits(start, is_called):
            if len(self._tried) >= _TRIALS or time.monotonic() > self._deadline:
                return False
            variant = edited(current, edit)
            if size(variant) < size(current) and self._offer(variant):
                current = variant
        return current is not start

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

    def _offer(self, variant: Function) -> bool:
        functions = {name: self.module.functions[name] for name in self.module.definitions()}
        module = extract.with_definitions(
            self.module, [*(functions | {variant.name: variant}).values()]
        )
        if len(functions) > 1:
            module = _without_uncalled(module, self.module, self._name)
        source = self._as_source(module)
        if hash(source.data) in self._tried:
            return False
        self._tried.add(hash(source.data))
        show_progress(
            f"reducing IR: {length_of(self.module)} instructions, {len(self._tried)} tries"
        )
        checked = self._check(source, self._thorough)
        if checked is None or not self._is_same(checked):
            return False
        self.module, self._best = module, checked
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
            and (not self._well_defined or _is_well_defined(new))
        )


def _without_uncalled(module: Module, earlier: Module, name: str) -> Module:
    """Without the functions that `name` called in the `earlier` module, and calls no longer."""
    was, now = (extract.with_callees(each, name).definitions() for each in (earlier, module))
    kept = [n for n in module.definitions() if n in now or n not in was]
    return extract.with_definitions(module, [module.functions[n] for n in kept])


def _is_well_defined(comparison: Comparison) -> bool:
    """The judge finds a fault against the IR only on a wave whose behaviour the IR defines."""
    if isinstance(comparison, PipelineComparison):
        return comparison.final.reference == "ir"
    return Reference(comparison.function, comparison.passes).well_defined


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
