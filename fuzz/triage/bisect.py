"""Date a failure: run one case on many releases, and say which of them are wrong."""

from __future__ import annotations

from collections.abc import Mapping

from fuzz.compare import LLVM, PYLOWER, Builds, Comparison, TestCase, compare_case
from fuzz.compare.ir_source import IrError
from fuzz.compare.pipeline import compare_pipelines
from fuzz.compare.python import has_python_version
from fuzz.known import ranges
from fuzz.triage.respell import spellings
from oracle.llvm import Llvm
from oracle.llvm.protocol import UnsupportedError
from oracle.verdict import Judgement, Verdict
from pylower.mir.runline import read_run_lines


def try_on(case: TestCase, llvm: Llvm, baseline: Llvm | None = None) -> Comparison:
    """Judge a release on the first spelling that it accepts. If it accepts none, the verdict is
    `invalid-input` with its complaint about the case as written: neither right nor wrong."""
    refused, names = [], (LLVM, PYLOWER) if has_python_version(case.passes) else (LLVM,)
    for spelt in spellings(case, llvm.major):
        try:
            attempt = compare_case(spelt, llvm, baseline)
        except UnsupportedError as error:
            unread = Judgement(Verdict.INVALID_INPUT, str(error))
            return Comparison(spelt, dict.fromkeys(names, unread))
        if attempt.llvm.verdict is not Verdict.INVALID_INPUT:
            return attempt
        refused.append(attempt)
    return refused[0]


def try_ir_on(text: str, llvm: Llvm) -> Verdict:
    """What a release's pipeline makes of IR under a RUN line: a wrong verdict, else an unjudged."""
    try:
        results = compare_pipelines(text, read_run_lines(text)[0], Builds(llvm))
        verdicts = [each.comparison.llvm.verdict for each in results]
    except (IrError, UnsupportedError):
        verdicts = []
    return min(verdicts, key=lambda v: (not v.is_wrong, v.is_judged), default=Verdict.INVALID_INPUT)


def major_of(version: str) -> int:
    return int(version.partition(".")[0])


def by_outcome(verdicts: Mapping[str, Verdict]) -> dict[str, list[int]]:
    """The releases that are `wrong`, `right` and `unjudged`, given a verdict for each version."""
    groups: dict[str, list[int]] = {"wrong": [], "right": [], "unjudged": []}
    for version, verdict in verdicts.items():
        outcome = "wrong" if verdict.is_wrong else "right" if verdict.is_judged else "unjudged"
        groups[outcome].append(major_of(version))
    return {outcome: sorted(set(majors)) for outcome, majors in groups.items()}


def describe_releases(verdicts: Mapping[str, Verdict]) -> str:
    """Such as `wrong in 15-17; right in 18-22; unjudged in 14`."""
    groups = by_outcome(verdicts).items()
    return "; ".join(f"{outcome} in {ranges(majors)}" for outcome, majors in groups if majors)
