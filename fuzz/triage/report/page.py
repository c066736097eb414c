"""Gather what the page shows of each finding. It needs no LLVM: the folders hold the outputs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Final, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuzz.compare import LLVM
from fuzz.compare.case import TestCase, read_cases
from fuzz.triage.bisect import describe_releases
from fuzz.triage.findings.finding import Finding, load_index
from fuzz.triage.findings.issue import counterpart, counterpart_text, read_optional
from fuzz.triage.findings.layout import DIFF, REDUCED_IR
from fuzz.triage.report.columns import Pair, side_by_side
from fuzz.triage.report.graph import Graph, draw_graph
from fuzz.triage.report.lanes import Picture, draw_lanes
from oracle.judge import judge, trace
from oracle.verdict import Counterexample, Verdict
from pylower.mir.parser import parse_function
from pylower.mir.runline import read_run_options

PAGE: Final = "report.html"


class Section(NamedTuple):
    finding: Finding
    text: str
    target: str
    releases: str
    graph: Graph
    counterpart: str
    """The candidate whose output is beside LLVM's."""
    outputs: list[Pair]
    counterexample: Counterexample | None
    pictures: list[Picture]
    ir: str | None


class IrSection(NamedTuple):
    """For a finding that only IR shows."""

    finding: Finding
    text: str
    target: str
    releases: str
    diff: str | None
    story: str | None


def render_page(out: Path, statuses: Mapping[str, str] | None = None) -> str:
    """`statuses` adds a column, by finding id, such as the nightly job's `new`."""
    findings = load_index(out).sorted()
    versions = {version for f in findings for version in (*f.counts, *f.releases)}
    environment = Environment(
        loader=PackageLoader("fuzz.triage.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        sections=[(_ir_section if f.is_ir else _section)(out, f) for f in findings],
        versions=sorted(versions, key=lambda version: [*map(int, version.split("."))]),
        statuses=statuses or {},
    )


def _ir_section(out: Path, finding: Finding) -> IrSection:
    path = out / finding.file
    text = path.read_text(encoding="utf-8")
    target, releases = read_run_options(text).target, describe_releases(finding.releases)
    beside = (read_optional(path.with_name(name)) for name in (DIFF, "counterexample.txt"))
    return IrSection(finding, text, str(target), releases, *beside)


def _section(out: Path, finding: Finding) -> Section:
    path = out / finding.file
    text = path.read_text(encoding="utf-8")
    case = read_cases(text, str(path))[0]
    other = counterpart(finding)
    theirs, ours = (
        read_optional(path.with_name(f"{LLVM}.mir")),
        counterpart_text(path.parent, finding),
    )
    wrong = theirs if finding.candidate == LLVM else ours
    example = _counterexample(case, wrong) if finding.verdict is Verdict.MISCOMPILE else None
    if example:
        size, lane = example.wave_size, example.lane
        steps = example.input_path
        culprit = "llc" if finding.candidate == LLVM else "pylower"
        pictures = [
            draw_lanes("The input", steps, size, lane),
            draw_lanes(f"{culprit}'s output", example.output_path, size, lane, example.wrong_step),
        ]
    else:
        run = trace(case.function, 0, case.passes)
        steps = run.steps
        pictures = [draw_lanes("The input, on the first wave", steps, run.wave_size)]
    return Section(
        finding,
        text,
        str(case.function.target),
        describe_releases(finding.releases),
        draw_graph(case.function, {step.block for step in steps}),
        other,
        side_by_side(theirs or "", ours or ""),
        example,
        pictures,
        read_optional(path.with_name(REDUCED_IR)),
    )


def _counterexample(case: TestCase, output: str | None) -> Counterexample | None:
    if output is None:
        return None
    after = parse_function(output, case.function)
    return judge(case.function, after, case.passes).counterexample
