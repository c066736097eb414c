"""Write docs/findings.md, docs/drafts and the shipped known list from fuzz/known/bugs.toml.

python -m tools.findings
"""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from typing import Final

from jinja2 import StrictUndefined, Template

from fuzz.campaign.nightly.known import Entry, KnownList
from fuzz.files import write_file
from fuzz.known import KNOWN_LIST, Bug, Reach, Reproducer, all_bugs, ranges
from oracle.llvm.protocol import RELEASES
from oracle.verdict import Verdict
from pylower.passes import PASSES

ROOT: Final = Path(__file__).resolve().parents[1]
PAGE: Final = ROOT / "docs" / "findings.md"
DRAFTS: Final = ROOT / "docs" / "drafts"

_SECTIONS: Final = ("wrong code", "crash", "checks", "mir", "contrived", "fixed")


def generated() -> dict[Path, str]:
    unreported = (bug for bug in all_bugs() if _needs_draft(bug))
    drafts = {DRAFTS / f"{bug.name}.md": _draft(bug) for bug in unreported}
    return {PAGE: _page(), KNOWN_LIST: _known_list().text(), **drafts}


def _known_list() -> KnownList:
    replayed = (r for bug in all_bugs() for r in bug.reproducers if r.replayed)
    entries = {
        r.key: Entry(r.path.relative_to(KNOWN_LIST.parent).as_posix(), r.wrong, r.right)
        for r in replayed
    }
    return KnownList(KNOWN_LIST, entries)


def _render(name: str, **values: object) -> str:
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    template: Template = Template(
        source, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    return template.render(values, ranges=ranges)


def _page() -> str:
    """In each section, what has no upstream report comes first."""
    bugs = sorted(all_bugs(), key=lambda bug: (bool(bug.upstream), bug.pass_name in PASSES))
    return _render(
        "findings.md.jinja",
        s={name: [bug for bug in bugs if _section(bug) == name] for name in _SECTIONS},
        four=list(PASSES),
        newest=RELEASES[-1],
        link=_link,
        needs_draft=_needs_draft,
    )


def _needs_draft(bug: Bug) -> bool:
    return bug.upstream is None and _section(bug) in ("wrong code", "crash")


def _draft(bug: Bug) -> str:
    """The comment under its reproducer's RUN line tells the story."""
    reproducer = next(each for each in bug.reproducers if each.path.suffix == ".ll")
    run, *lines = reproducer.path.read_text(encoding="utf-8").splitlines()
    story = list(takewhile(lambda line: line.startswith(";"), lines))
    return _render(
        "draft.md.jinja",
        bug=bug,
        reproducer=reproducer,
        story="\n".join(line[2:] for line in story),
        command=run.partition("RUN: ")[2].replace("%s", reproducer.path.name),
        ir="\n".join(lines[len(story) :]).strip(),
    )


def _section(bug: Bug) -> str:
    if RELEASES[-1] not in bug.wrong:
        return "fixed"
    if bug.reach is Reach.IR:
        return "wrong code" if Verdict.MISCOMPILE in bug.verdicts else "crash"
    return "checks" if bug.reach is Reach.IR_CHECKS else bug.reach


def _link(reproducer: Reproducer) -> str:
    return f"[{reproducer.path.name}](../{reproducer.path.relative_to(ROOT).as_posix()})"


if __name__ == "__main__":
    for stale in DRAFTS.glob("*.md"):
        stale.unlink()
    for path, text in generated().items():
        write_file(path, text)
