"""Write docs/findings.md and the shipped known list from fuzz/known/bugs.toml.

python -m tools.findings
"""

from __future__ import annotations

from pathlib import Path
from typing import Final

from jinja2 import StrictUndefined, Template

from fuzz.campaign.nightly.known import Entry, KnownList
from fuzz.files import write_file
from fuzz.known import KNOWN_LIST, Bug, Reach, Reproducer, all_bugs, ranges
from oracle.llvm.protocol import RELEASES
from oracle.verdict import Verdict

ROOT: Final = Path(__file__).resolve().parents[1]
PAGE: Final = ROOT / "docs" / "findings.md"

_SECTIONS: Final = ("wrong code", "crash", "checks", "mir", "contrived", "fixed")


def generated() -> dict[Path, str]:
    return {PAGE: _page(), KNOWN_LIST: _known_list().text()}


def _known_list() -> KnownList:
    replayed = (r for bug in all_bugs() for r in bug.reproducers if r.replayed)
    entries = {
        r.key: Entry(r.path.relative_to(KNOWN_LIST.parent).as_posix(), r.wrong, r.right)
        for r in replayed
    }
    return KnownList(KNOWN_LIST, entries)


def _page() -> str:
    sections = {name: [bug for bug in all_bugs() if _section(bug) == name] for name in _SECTIONS}
    source = Path(__file__).with_name("findings.md.jinja").read_text(encoding="utf-8")
    template: Template = Template(
        source, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    passes = dict.fromkeys(bug.pass_name for bug in all_bugs())
    newest = RELEASES[-1]
    return template.render(s=sections, passes=passes, newest=newest, ranges=ranges, link=_link)


def _section(bug: Bug) -> str:
    if RELEASES[-1] not in bug.wrong:
        return "fixed"
    if bug.reach is Reach.IR:
        return "wrong code" if Verdict.MISCOMPILE in bug.verdicts else "crash"
    return "checks" if bug.reach is Reach.IR_CHECKS else bug.reach


def _link(reproducer: Reproducer) -> str:
    return f"[{reproducer.path.name}](../{reproducer.path.relative_to(ROOT).as_posix()})"


if __name__ == "__main__":
    for path, text in generated().items():
        write_file(path, text)
