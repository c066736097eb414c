"""Campaign cases that start as IR, for single passes in the real pipeline or for all of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fuzz.campaign.plan import Batch, Unit
from fuzz.campaign.trial import Trial, after_second_look, for_second_look, to_save
from fuzz.compare import LLVM, Builds, Comparison
from fuzz.compare.final import PIPELINE
from fuzz.compare.ir_source import read_ir
from fuzz.compare.pipeline import check_ir, passes_in
from fuzz.compare.stages import Checked
from fuzz.generate import ir
from fuzz.generate.ir.settings import PAL
from fuzz.mutate.ir.mutants import mutants
from fuzz.triage.findings.failing import FailingCase, Origin, failing_from_ir
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES


def _settings(batch: Batch, target: Target, release: int) -> ir.IrSettings:
    settings = ir.batch_settings(batch.seed, batch.index, target, release)
    if batch.ir_parents:  # They keep their own CPU unless the user gave one.
        options, asked = batch.ir_parents.options, batch.target or Target()
        own = options.target or Target()
        target = replace(own if own.cpu and not asked.cpu else target, triple=own.triple)
        global_isel = bool(options.switch("global-isel"))
        settings = replace(settings, target=target, global_isel=global_isel)
    if {PIPELINE, *passes_in(settings.opt_level, settings.extra_args)}.isdisjoint(batch.passes):
        return replace(settings, opt_level=2, global_isel=False)
    return settings


def _cases(batch: Batch, settings: ir.IrSettings) -> list[ir.IrCase]:
    if batch.ir_parents:
        return mutants(batch.ir_parents, settings, batch.seed, batch.index, batch.count)
    return ir.cases(settings, batch.seed, batch.index, batch.count)


def judge_batch(unit: Unit, target: Target, builds: Builds) -> list[Trial]:
    batch = unit.batch
    settings = _settings(batch, target, builds.oldest_release)
    cases = {case.name: case for case in _cases(batch, settings)}

    def check(names: Sequence[str], thorough: bool) -> dict[str, list[Checked]]:
        options = RunOptions(settings.target, (), settings.opt_level, tuple(settings.extra_args))
        source = read_ir(ir.module_text([cases[name] for name in names]), builds.llvm, options)
        results: dict[str, list[Checked]] = {name: [] for name in names}
        for checked in check_ir(
            source, builds, batch.passes, names, thorough=thorough, prove=unit.prove
        ):
            if isinstance(checked, Checked):
                results[checked.name].append(checked)
        return results

    results = check(list(cases), thorough=False)
    places = for_second_look([[each.comparison for each in row] for row in results.values()])
    doubtful = [list(results)[place] for place in places]
    for name, again in (check(doubtful, thorough=True) if doubtful else {}).items():
        first = {each.pass_name: each.comparison for each in results[name]}
        results[name] = [
            replace(each, comparison=after_second_look(first[each.pass_name], each.comparison))
            for each in again
        ]
    return [_trial(case, results[name], unit, builds) for name, case in cases.items()]


def _trial(case: ir.IrCase, results: Sequence[Checked], unit: Unit, builds: Builds) -> Trial:
    comparisons: list[Comparison] = []
    failures: list[FailingCase] = []
    whole: list[Comparison] = []
    origin = Origin(unit.batch.seed, unit.number, None, ir.module_text([case]), case.parent)
    for checked in results:
        comparison = checked.comparison
        if checked.pass_name not in PASSES or checked.pass_name not in unit.batch.passes:
            whole.append(replace(comparison, case=replace(comparison.case, passes=(PIPELINE,))))
            saved = {each.cause.passes for each in failures if each.cause.candidate == LLVM}
            # No list names all of a release's bugs in the pipeline, so the nightly job asks only
            # that a build has no others.
            is_wanted = unit.known is None or builds.baseline
            if is_wanted and (comparison.signature(LLVM).guilty,) not in saved:
                failures += failing_from_ir(checked, builds, origin)
        elif checked.reached or not any(each.llvm.verdict.is_wrong for each in comparisons):
            comparisons.append(comparison)  # Else LLVM's earlier failure is the case's result.
            if comparison.wrong(shared=unit.known is not None):
                failures += to_save(checked.for_llc(), origin, unit, builds)
    # A pass whose output the verifier rejects counts for the pipeline.
    whole.sort(key=lambda each: (not each.wrong(), not each.llvm.verdict.is_wrong))
    return Trial([*comparisons, *whole[:1]], failures)


def write_batches(batches: Sequence[tuple[Batch, Target]], release: int) -> str:
    """Each function names its CPU, but a file has only one triple, level and selector."""
    functions, triples = [], set()
    for batch, target in batches:
        settings = _settings(batch, target, release)
        functions += _cases(batch, replace(settings, names_target=True))
        triples.add(settings.target.triple)
    shared = replace(
        batches[0][0].target or Target(), triple=PAL if PAL in triples else min(triples)
    )
    return f"{RunOptions(target=shared).run_line(';')}\n{ir.module_text(functions)}"
