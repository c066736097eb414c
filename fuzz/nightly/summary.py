"""A night's result as JUnit XML and as Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final
from xml.etree import ElementTree

from fuzz.bisect import ranges
from fuzz.findings.render import code
from fuzz.nightly.standing import Item, Standing

_NOT_XML: Final = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_SKIPPED: Final = (Standing.STILL_THERE, Standing.UNCHECKED)


def junit(items: Sequence[Item]) -> str:
    """A test for each item: a known bug is skipped, and a fixed one passes."""
    suite = ElementTree.Element(
        "testsuite",
        name="pylower nightly",
        tests=str(len(items)),
        failures=str(sum(item.standing.fails for item in items)),
        skipped=str(sum(item.standing in _SKIPPED for item in items)),
        errors="0",
    )
    for item in items:
        name = f"{item.id} on LLVM {ranges(item.releases)}"
        case = ElementTree.SubElement(suite, "testcase", classname=item.standing.value, name=name)
        if item.standing is not Standing.FIXED:
            tag = "failure" if item.standing.fails else "skipped"
            ElementTree.SubElement(case, tag, message=item.detail).text = item.file
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("\ufffd", text) + "\n"


def markdown(items: Sequence[Item], versions: Sequence[str], cases: int) -> str:
    result = "failed" if any(item.standing.fails for item in items) else "passed"
    groups = {kind: [item for item in items if item.standing is kind] for kind in Standing}
    counts = ", ".join(f"{kind}: {len(group)}" for kind, group in groups.items())
    lines = [
        f"# pylower nightly: {result}",
        "",
        f"{cases:,} cases and the corpus, against LLVM {', '.join(versions)}.",
        f"{counts.capitalize()}.",
    ]
    for kind, group in groups.items():
        if group:
            lines += ["", f"## {kind.capitalize()}", ""]
            lines += ["| Finding | Releases | What happens |", "|---|---|---|", *map(_row, group)]
    return "\n".join(lines) + "\n"


def _row(item: Item) -> str:
    cells = (code(item.id), ranges(item.releases), code(item.detail or item.file))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
