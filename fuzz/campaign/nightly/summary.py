"""A night's result as JUnit XML and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final
from xml.etree import ElementTree

from fuzz.campaign.nightly.status import Item, Status
from fuzz.known import ranges
from fuzz.triage.findings.render import code

_NOT_XML: Final = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_SKIPPED: Final = (Status.STILL_THERE, Status.UNCHECKED)


def junit(items: Sequence[Item]) -> str:
    """A test for each item: a known bug is skipped, and a fixed one passes."""
    suite = ElementTree.Element(
        "testsuite",
        name="pylower nightly",
        tests=str(len(items)),
        failures=str(sum(item.status.fails for item in items)),
        skipped=str(sum(item.status in _SKIPPED for item in items)),
        errors="0",
    )
    for item in items:
        name = f"{item.id} on LLVM {ranges(item.releases)}"
        case = ElementTree.SubElement(suite, "testcase", classname=item.status.value, name=name)
        if item.status is not Status.FIXED:
            tag = "failure" if item.status.fails else "skipped"
            ElementTree.SubElement(case, tag, message=item.detail).text = item.file
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("\ufffd", text) + "\n"


def markdown(items: Sequence[Item], llvms: Sequence[str], cases: int) -> str:
    groups = {kind: [item for item in items if item.status is kind] for kind in Status}
    result = "incomplete" if groups[Status.UNCHECKED] else "passed"
    result = "failed" if any(item.status.fails for item in items) else result
    counts = ", ".join(f"{kind}: {len(group)}" for kind, group in groups.items())
    lines = [
        f"# pylower nightly: {result}",
        "",
        f"{cases:,} cases and the corpus, against {', '.join(map(code, llvms))}.",
        f"{counts.capitalize()}.",
    ]
    for kind, group in groups.items():
        if group:
            lines += ["", f"## {kind.capitalize()}", ""]
            lines += ["| Finding | Releases | What happens | Known as |", "|---|---|---|---|"]
            lines += map(_row, group)
    return "\n".join(lines) + "\n"


def _row(item: Item) -> str:
    known = ", ".join(map(str, item.bugs))
    cells = (code(item.id), ranges(item.releases), code(item.detail or item.file), known)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
