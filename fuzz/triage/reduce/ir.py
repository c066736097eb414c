"""Reduce a function of LLVM IR while the real pipeline still goes wrong on it at the same pass."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Final, NamedTuple

from llvmlite import binding

from fuzz.compare import Comparison
from fuzz.compare.case import comment
from fuzz.compare.pipeline import Checked, check_ir
from fuzz.edit.ir import IrEdit, IrFunction, ir_edits
from fuzz.triage.reduce.probe import fails_alike
from fuzz.triage.reduce.search import NothingToReduceError
from oracle.judge import Reference
from oracle.llvm import Llvm
from oracle.llvm.irtext import IrModule
from pylower.mir.runline import RunOptions

_BATCH: Final = 12
_TRIALS: Final = 600
_METADATA: Final = re.compile(r"^!.*\n", re.MULTILINE)


class IrReduction(NamedTuple):
    ir: str
    """A module with the one function."""
    length: int
    mir: Comparison
    """Of what the pipeline gives the pass."""
    options: RunOptions

    def text(self, notes: Sequence[str] = ()) -> str:
        return ir_file(self.ir, self.options, notes)


def ir_file(ir: str, options: RunOptions, notes: Sequence[str]) -> str:
    """IR under a RUN line that takes it through the whole pipeline."""
    run = replace(options, passes=())
    return f"{run.run_line(';')}\n{comment(notes, ';')}{ir.strip()}\n"


def reduce_ir(
    source: str,
    name: str,
    options: RunOptions,
    candidate: str,
    llvm: Llvm,
    baseline: Llvm | None = None,
    *,
    keeps: Callable[[Comparison], bool] = lambda _: True,
    deadline: float = math.inf,
) -> IrReduction:
    """Shrink function `name`, which fails at the one pass of `options`. `keeps` may ask more of
    a variant than the same signature."""
    search = _Search(IrModule(source), name, options, candidate, llvm, baseline, keeps)
    before = None
    while before != (before := search.function.size()):
        edits = ir_edits(search.function)
        while search.trials > 0 and time.monotonic() < deadline:
            batch = list(islice(filter(search.is_worth_trying, edits), _BATCH))
            if not batch:
                break
            search.try_edits(batch)
    return search.result()


class _Search:
    def __init__(
        self,
        module: IrModule,
        name: str,
        options: RunOptions,
        candidate: str,
        llvm: Llvm,
        baseline: Llvm | None,
        keeps: Callable[[Comparison], bool],
    ) -> None:
        self._module, self._name, self._run = module, name, options
        self._candidate, self._keeps = candidate, keeps
        self._llvm, self._baseline = llvm, baseline
        self._tried: set[str] = set()
        self._text = module.source(name)
        self.trials = _TRIALS
        self.function = IrFunction.parse(self._text)
        (first,) = self._check([self._text])
        if first is None or candidate not in first.comparison.wrong():
            raise NothingToReduceError(f"{name} does not fail at {options.passes[0]}")
        self._best = first
        self._well_defined = _is_well_defined(first.comparison)

    def is_worth_trying(self, edit: IrEdit) -> bool:
        variant = self.function.edited(edit)
        text = str(variant)
        if variant.size() >= self.function.size() or text in self._tried:
            return False
        self._tried.add(text)
        return _is_valid(self._with_declarations(text))

    def try_edits(self, edits: Sequence[IrEdit]) -> None:
        """Try each alone; then the good ones piled up, and keep the largest pile that works."""
        good = self._keep_best([self.function.edited(edit) for edit in edits])
        piles = [self.function]
        for place in good:
            pile = piles[-1].edited(edits[place])
            if pile.size() < piles[-1].size() and _is_valid(self._with_declarations(str(pile))):
                piles.append(pile)
        self._keep_best(piles[1:])

    def result(self) -> IrReduction:
        checked = self._check([self._text])[0] or self._best
        ir = self._with_declarations(self._text)
        if not re.search(r"!\d", _METADATA.sub("", ir)):
            ir = _METADATA.sub("", ir)
        mir = replace(checked.comparison, case=checked.case)
        return IrReduction(ir, self.function.size()[0], mir, self._run)

    def _keep_best(self, variants: Sequence[IrFunction]) -> list[int]:
        """Accept the smallest variant that still fails, and return the places of all that do."""
        self.trials -= len(variants)
        results = enumerate(self._check([str(variant) for variant in variants]))
        good = {n: checked for n, checked in results if checked and self._is_same(checked)}
        if good:
            place = min(good, key=lambda n: variants[n].size())
            self.function, self._best = variants[place], good[place]
            self._text = str(self.function)
        return list(good)

    def _with_declarations(self, definitions: str) -> str:
        return self._module.declarations(definitions, without={self._name}) + definitions

    def _check(self, definitions: Sequence[str]) -> list[Checked | None]:
        """Compile them as one module, in which only the first keeps the function's name."""
        if not definitions:
            return []
        names = [self._name, *(f"variant.{n}" for n in range(1, len(definitions)))]
        pairs = zip(definitions, names, strict=True)
        copies = "".join(IrModule(text).copy(self._name, name) for text, name in pairs)
        run, source = self._run, self._with_declarations(copies)
        options = run.target, run.opt_level, run.passes
        results = check_ir(
            source, self._llvm, *options, baseline=self._baseline, extra_args=run.extra
        )
        by_name = {result.name: result for result in results if isinstance(result, Checked)}
        return [by_name.get(name) for name in names]

    def _is_same(self, checked: Checked) -> bool:
        old, new = self._best.comparison, checked.comparison
        return (
            fails_alike(old, new, self._candidate)
            and bool(checked.latent) <= bool(self._best.latent)
            and new.workarounds <= old.workarounds
            and self._keeps(new)
            and (not self._well_defined or _is_well_defined(new))
        )


def _is_well_defined(comparison: Comparison) -> bool:
    return Reference(comparison.function, comparison.passes).well_defined


def _is_valid(ir: str) -> bool:
    """One bad function would make llc refuse a whole batch without naming it."""
    try:
        binding.parse_assembly(ir, binding.create_context()).verify()
    except RuntimeError:
        return False
    return True
