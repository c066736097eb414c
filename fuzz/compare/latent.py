"""Whether a miscompile outlives the last of the passes, or a later one cancels it."""

from __future__ import annotations

from collections.abc import Sequence

from fuzz.compare.candidates import LLVM
from fuzz.compare.comparison import Comparison
from oracle.judge import judge
from oracle.llvm.capture import Capture, Point
from oracle.verdict import Judgement, Verdict
from pylower.mir.parser import parse_function


def is_latent(comparison: Comparison, capture: Capture, pipeline: Sequence[str]) -> bool | None:
    """True if the last MIR behaves as the input did, False if as the wrong output does.

    None if it does neither. That proves nothing: the passes in between also rewrite arithmetic,
    and the simulator cannot tell that two opcodes which it only hashes compute the same.
    """
    verdict, (pass_name,) = comparison.llvm.verdict, comparison.passes
    if not verdict.is_wrong:
        return None
    if verdict in (Verdict.CRASH, Verdict.TIMEOUT) or pass_name == pipeline[-1]:
        return False
    final_text = capture.documents.get(Point("after", pipeline[-1]))
    if final_text is None or LLVM not in comparison.outputs:
        return None

    before = comparison.function
    final = parse_function(final_text, before)
    remaining = pipeline[pipeline.index(pass_name) :]
    overall = judge(before, final, remaining)
    if overall.verdict is Verdict.OK:
        return True
    if overall.counterexample and _observed(overall) == _observed(comparison.llvm):
        return False
    since = judge(parse_function(comparison.outputs[LLVM], before), final, remaining[1:])
    return False if since.verdict is Verdict.OK else None


def _observed(judgement: Judgement) -> tuple[object, ...] | None:
    seen = judgement.counterexample
    return (seen.kind, seen.wave, seen.lane, seen.expected, seen.actual) if seen else None
