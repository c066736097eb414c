"""Find the pass at fault among several that llc ran on MIR."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from fuzz.compare.candidates import LLVM
from fuzz.compare.case import TestCase
from fuzz.compare.comparison import Comparison
from fuzz.compare.run import compare_case
from oracle.llvm import Llvm, batch
from oracle.llvm.passes import is_limit, stops_within
from oracle.verdict import Verdict
from pylower.mir.parser import parse_function


def guilty_case(failing: Comparison, llvm: Llvm) -> TestCase:
    """The first pass whose fault lasts to the end, with the input that llc gives it."""
    case, judged = failing.case, {failing.outputs.get(LLVM)}
    function, guilty = case.function, ""
    for guilty, shorter in _shorter(case, llvm):  # noqa: B007 (the last one is the answer)
        if shorter is None:
            break
        names, options = shorter.passes, shorter.options
        (outcome,) = batch.run_passes(
            llvm,
            [case.function],
            names,
            case.ir,
            options.opt_level,
            extra_args=options.llc_switches,
        )
        if outcome.text and outcome.text not in judged:
            judged.add(outcome.text)
            if compare_case(shorter, llvm).llvm.verdict is Verdict.OK:
                function = parse_function(outcome.text, case.function)
                break
    others = tuple(option for option in case.options.others if not is_limit(option))
    return TestCase(function, (guilty,), replace(case.options, others=others), case.ir, case.waves)


def _shorter(case: TestCase, llvm: Llvm) -> Iterator[tuple[str, TestCase | None]]:
    """From the last pass back, each with the case that stops before it; None for the first."""
    if not case.is_range:
        for place in range(len(case.passes) - 1, -1, -1):
            yield case.passes[place], replace(case, passes=case.passes[:place]) if place else None
        return
    kept = [option for option in case.options.others if not option.startswith("-stop-")]
    stops = stops_within(llvm, case.run_options.llc_args())
    for place in range(len(stops) - 1, -1, -1):
        options = replace(case.options, others=(*kept, f"-stop-before={stops[place]}"))
        yield stops[place].partition(",")[0], replace(case, options=options) if place else None
