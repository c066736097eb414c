"""The traits that tell failures apart."""

from fuzz.compare import Comparison, Side
from fuzz.findings.cause import describe
from oracle.verdict import Judgement, Verdict
from pylower.mir.model import Function
from pylower.mir.target import Target
from pylower.passes.options import Options


def test_a_bug_that_the_simulator_cannot_show_is_no_cause():
    comparison = Comparison(
        Function("f", Target()),
        ("si-optimize-exec-masking",),
        Judgement(Verdict.MISCOMPILE),
        Judgement(Verdict.OK),
        departures=frozenset({"oem-cmpx-live-scc", "oem-cmpx-mode-changed"}),
    )
    assert describe(comparison, Side.LLVM, Options()).id == "oem-cmpx-live-scc-miscompile"
