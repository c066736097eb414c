"""Campaign cases that start as IR. Each tests every chosen pass on what the real pipeline makes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fuzz.campaign.plan import Batch
from fuzz.compare import Comparison
from fuzz.findings.sighting import Origin, Sighting, sight
from fuzz.generate import ir
from fuzz.pipeline.check import Checked, check_ir, passes_in
from oracle.llvm import Llvm
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes.options import Options


def _settings(batch: Batch, target: Target, release: int) -> ir.IrSettings:
    settings = ir.batch_settings(batch.seed, batch.index, target, release)
    if set(batch.passes).isdisjoint(passes_in(settings.opt_level)):
        return replace(settings, opt_level=2)
    return settings


def judge_batch(
    batch: Batch, unit: int, target: Target, llvm: Llvm
) -> list[tuple[list[Comparison], list[Sighting]]]:
    """The comparisons and the sightings of each case."""
    settings = _settings(batch, target, llvm.major)
    cases = {case.name: case for case in ir.cases(settings, batch.seed, batch.index, batch.count)}
    results: dict[str, tuple[list[Comparison], list[Sighting]]] = {name: ([], []) for name in cases}
    source, level = ir.module_text(list(cases.values())), settings.opt_level
    for checked in check_ir(source, llvm, settings.target, level, batch.passes, thorough=False):
        if not isinstance(checked, Checked):
            continue
        comparison = checked.comparison
        comparisons, sightings = results[checked.name]
        if not checked.reached and sightings:
            continue  # LLVM failed in an earlier pass, and that is the case's result.
        comparisons.append(comparison)
        if comparison.llvm.verdict.is_wrong or comparison.pylower.verdict.is_wrong:
            origin = Origin(batch.seed, unit, source=ir.module_text([cases[checked.name]]))
            sightings += sight(comparison, llvm, origin, Options(opt_level=level), checked.ir)
    return list(results.values())


def write_batches(batches: Sequence[tuple[Batch, Target]], release: int) -> str:
    """One module, in which each function names its CPU. A file has one level: it says -O2."""
    functions = []
    for batch, target in batches:
        settings = _settings(batch, target, release)
        attributes = f') "target-cpu"="{target.cpu}" "target-features"="{target.features}" {{\n'
        functions += [
            replace(case, definition=case.definition.replace(") {\n", attributes, 1))
            for case in ir.cases(settings, batch.seed, batch.index, batch.count)
        ]
    shared = replace(batches[0][0].target or Target(), triple=settings.target.triple)
    return f"{RunOptions(target=shared).run_line(';')}\n{ir.module_text(functions)}"
