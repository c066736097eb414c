"""Run passes on MIR in each candidate, and judge the outputs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Final

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER, Output
from fuzz.compare.case import TestCase
from fuzz.compare.comparison import Comparison
from fuzz.compare.judging import Judge
from fuzz.compare.python import has_python_version, run_python, verified
from oracle.llvm import Llvm, batch
from oracle.llvm.failures import REFUSED
from oracle.llvm.passes import name_of, pipeline_of, stops_within
from oracle.llvm.protocol import UnsupportedError
from oracle.stages.preconditions.placement import misplaced
from oracle.verdict import Judgement, Verdict, Wave
from pylower.mir.model import Function
from pylower.passes.options import Options

_BEYOND_THE_GPU: Final = re.compile(
    "ran out of registers|no registers from class|inline assembly requires|cannot select|unable to "
    "|.*illegal (?:copy|.GPR to)|.*exceeds limit"
)
_DEFAULT_OPTIONS: Final = Options()


def compare_each(
    functions: Sequence[Function],
    passes: Sequence[str],
    llvms: Sequence[Llvm],
    baseline: Llvm | None = None,
    *,
    ir: str | None = None,
    options: Options = _DEFAULT_OPTIONS,
    waves: tuple[Wave, ...] = (),
    thorough: bool = True,
    prove: bool = False,
    generated: bool = False,
    verify_python: bool = True,
) -> list[list[Comparison]]:
    """For each function, a comparison for each of `llvms`.

    `ir` is the IR section that the functions came with. See `Judge` for `thorough` and
    `generated`. Without `verify_python`, pylower's outputs are only simulated, which saves a run.
    """
    cases = [TestCase(function, tuple(passes), options, ir, waves) for function in functions]
    ours = run_python(cases) if has_python_version(passes) else []
    tested = [_run_llc(llvm, cases) for llvm in llvms]
    others = {BASELINE: _run_baseline(baseline, cases)} if baseline else {}
    if ours and verify_python:
        newest = max(range(len(llvms)), key=lambda place: llvms[place].major)
        ours = verified(cases, ours, llvms[newest], () if thorough else tested[newest])
    others |= {PYLOWER: ours} if ours else {}
    within = _passes_within(cases[0], llvms[0]) if cases and cases[0].is_range else None
    results = []
    for place, case in enumerate(cases):
        judge = Judge(case, thorough=thorough, prove=prove, generated=generated, passes=within)
        shared = {name: outputs[place] for name, outputs in others.items()}
        row = [judge.compare({LLVM: outputs[place], **shared}) for outputs in tested]
        results.append(row if ours else [*map(_excused, row, llvms)])
    return results


def compare(
    functions: Sequence[Function],
    passes: Sequence[str],
    llvm: Llvm,
    baseline: Llvm | None = None,
    *,
    ir: str | None = None,
    options: Options = _DEFAULT_OPTIONS,
    waves: tuple[Wave, ...] = (),
    thorough: bool = True,
    prove: bool = False,
    generated: bool = False,
    verify_python: bool = True,
) -> list[Comparison]:
    """`compare_each` for one LLVM."""
    results = compare_each(
        functions,
        passes,
        [llvm],
        baseline,
        ir=ir,
        options=options,
        waves=waves,
        thorough=thorough,
        prove=prove,
        generated=generated,
        verify_python=verify_python,
    )
    return [comparison for (comparison,) in results]


def compare_case(case: TestCase, llvm: Llvm, baseline: Llvm | None = None) -> Comparison:
    functions = [case.function]
    return compare(
        functions, case.passes, llvm, baseline, ir=case.ir, options=case.options, waves=case.waves
    )[0]


def _excused(comparison: Comparison, llvm: Llvm) -> Comparison:
    """A pass owes nothing to input from another stage, or that asks more than the GPU has.

    The Python passes have finer rules.
    """
    fn, verdict = comparison.function, comparison.llvm.verdict
    if not verdict.is_wrong:
        return comparison
    first = name_of(llvm, comparison.passes[0].partition("..")[0])
    pipeline = [each.name for each in pipeline_of(llvm, fn.target.llc_args())]
    is_after = any(option.startswith("-start-after") for option in comparison.case.options.others)
    needs_allocation = verdict is not Verdict.MISCOMPILE
    reason = None if is_after else misplaced(fn, first, pipeline, needs_allocation=needs_allocation)
    if verdict is Verdict.CRASH and _BEYOND_THE_GPU.match(comparison.llvm.detail):
        reason = f"{REFUSED}{comparison.llvm.detail}"
    if reason is None:
        return comparison
    invalid = Judgement(Verdict.INVALID_INPUT, reason)
    return Comparison(comparison.case, dict.fromkeys(comparison.judgements, invalid))


def _passes_within(case: TestCase, llvm: Llvm) -> list[str]:
    return [stop.partition(",")[0] for stop in stops_within(llvm, case.run_options.llc_args())]


def _run_llc(llvm: Llvm, cases: Sequence[TestCase]) -> list[Output]:
    """The cases differ only in their functions."""
    if not cases:
        return []
    passes, options = cases[0].passes, cases[0].options
    run = partial(
        batch.run_passes,
        llvm,
        passes=passes,
        ir=cases[0].ir,
        opt_level=options.opt_level,
        extra_args=options.llc_switches,
    )
    outcomes = run([case.function for case in cases])
    outputs = [Output.of(outcome, llvm.major) for outcome in outcomes]
    rejected = [place for place, each in enumerate(outcomes) if each.verdict is Verdict.VERIFIER]
    if rejected and not has_python_version(passes):
        again = run([cases[place].function for place in rejected], verify=False)
        for place, outcome in zip(rejected, again, strict=True):
            outputs[place] = outputs[place]._replace(text=outcome.text)
    return outputs


def _run_baseline(baseline: Llvm, cases: Sequence[TestCase]) -> list[Output]:
    """A baseline that lacks a GPU or a pass does not stop the build from being judged."""
    try:
        return _run_llc(baseline, cases)
    except UnsupportedError as error:
        return [Output(failure=Judgement(Verdict.INVALID_INPUT, str(error)))] * len(cases)
