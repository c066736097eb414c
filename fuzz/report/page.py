"""Gather what the page shows of each finding. It needs no LLVM: the folders hold the outputs."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Final, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fuzz.bisect import describe_releases
from fuzz.compare import Side
from fuzz.findings.finding import Finding, load_index
from fuzz.findings.issue import read_optional
from fuzz.reduce.specimen import Specimen, read_specimens
from fuzz.report.columns import Pair, side_by_side
from fuzz.report.graph import Graph, draw_graph
from fuzz.report.lanes import Picture, draw_lanes
from oracle.judge import judge, trace
from oracle.verdict import Counterexample, Verdict
from pylower.mir.parser import parse_function

PAGE: Final = "report.html"


class Section(NamedTuple):
    finding: Finding
    text: str
    target: str
    releases: str
    graph: Graph
    outputs: list[Pair]
    counterexample: Counterexample | None
    pictures: list[Picture]
    ir: str | None


def render_page(out: Path, standings: Mapping[str, str] | None = None) -> str:
    """`standings` adds a column, by finding id, such as the nightly job's `new`."""
    findings = load_index(out).sorted()
    versions = {version for f in findings for version in (*f.counts, *f.releases)}
    environment = Environment(
        loader=PackageLoader("fuzz.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        sections=[_section(out, finding) for finding in findings],
        versions=sorted(versions, key=lambda version: [*map(int, version.split("."))]),
        standings=standings or {},
    )


def _section(out: Path, finding: Finding) -> Section:
    path = out / finding.file
    text = path.read_text(encoding="utf-8")
    specimen = read_specimens(text, str(path))[0]
    theirs, ours = (read_optional(path.with_name(f"{side}.mir")) for side in Side)
    wrong = theirs if finding.side is Side.LLVM else ours
    example = _counterexample(specimen, wrong) if finding.verdict is Verdict.MISCOMPILE else None
    if example:
        size, lane = example.wave_size, example.lane
        steps = example.input_path
        culprit = "llc" if finding.side is Side.LLVM else "pylower"
        pictures = [
            draw_lanes("The input", steps, size, lane),
            draw_lanes(f"{culprit}'s output", example.output_path, size, lane, example.wrong_step),
        ]
    else:
        run = trace(specimen.function, 0, specimen.passes)
        steps = run.steps
        pictures = [draw_lanes("The input, on the first wave", steps, run.wave_size)]
    return Section(
        finding,
        text,
        str(specimen.function.target),
        describe_releases(finding.releases),
        draw_graph(specimen.function, {step.block for step in steps}),
        side_by_side(theirs or "", ours or ""),
        example,
        pictures,
        read_optional(path.with_name("reduced.ll")),
    )


def _counterexample(specimen: Specimen, output: str | None) -> Counterexample | None:
    if output is None:
        return None
    after = parse_function(output, specimen.function)
    return judge(specimen.function, after, specimen.passes).counterexample
