"""The steps of a night: replay the corpus, run a campaign, weigh the findings, write the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.folder import Folder
from fuzz.campaign.nightly.known import KnownList
from fuzz.campaign.nightly.status import Item, Status, update, weigh
from fuzz.campaign.nightly.summary import junit, markdown
from fuzz.campaign.summary import summarize
from fuzz.compare import BASELINE, Builds, Change, Comparison, TestCase
from fuzz.compare.case import read_case_file
from fuzz.files import write_file
from fuzz.known import CORPUS
from fuzz.triage.bisect import major_of, try_on
from fuzz.triage.findings.dating import record_releases
from fuzz.triage.findings.failing import Origin, failing_cases
from fuzz.triage.findings.finding import Finding
from fuzz.triage.findings.joining import merge_findings
from fuzz.triage.findings.layout import FOLDERS, remove_findings
from fuzz.triage.findings.store import FindingStore
from fuzz.triage.report.page import PAGE, render_page
from oracle.verdict import Verdict

SUMMARY: Final = "summary.md"

_JUNIT: Final = "junit.xml"
_REPLAY: Final = "replay"
_CAMPAIGN: Final = "campaign"
_MARK: Final = ".nightly"


class _Attempt(NamedTuple):
    comparison: Comparison
    builds: Builds


@dataclass(frozen=True)
class Job:
    builds: Sequence[Builds]
    """Each LLVM with the release that it is held against; with none if it is that release."""
    corpus: Sequence[Path]
    known: KnownList
    out: Path
    note: Callable[[str], None]
    _attempts: dict[Path, list[_Attempt]] = field(default_factory=dict)

    def run(self, fuzz: Callable[[Folder], None] | None, updating: bool) -> list[Item]:
        """`fuzz` runs the campaign in a folder. With `updating`, the list takes in the findings."""
        files = [path for folder in self.corpus for path in _mir_files(folder)]
        listed = {key: self.known.reproducer(entry) for key, entry in self.known.entries.items()}
        self._refuse_inside([*self.corpus, *listed.values(), self.known.path])
        for path in (*files, *filter(Path.is_file, listed.values())):
            _read(path)  # Bad input must not cost the night before its results.
        self._clear()
        shown_by = self._replay(files, list(listed.values()))
        cases, gaps = self._campaign(fuzz) if fuzz else (0, [])
        findings = merge_findings([self.out / _REPLAY, self.out / _CAMPAIGN], self.out)
        paths = {f.cause.bug: self.out / f.file for f in findings if not f.is_ir}
        paths |= shown_by | listed
        replays = {key: self._verdicts(path) for key, path in paths.items()}
        record_releases(self.out, {f.id: replays[f.cause.bug] for f in findings if not f.baseline})
        if updating:
            update(self.known, findings, replays, self.out)
        items = [*weigh(findings, self.known, replays), *gaps]
        items += self._unjudged([*files, *listed.values()], listed=set(listed.values()))
        self._publish(items, findings, cases)
        return items

    def _refuse_inside(self, inputs: Sequence[Path]) -> None:
        for name in (_REPLAY, _CAMPAIGN, *FOLDERS):
            folder = self.out / name
            if inside := [p for p in inputs if p.resolve().is_relative_to(folder.resolve())]:
                raise CampaignError(
                    f"{inside[0]} lies in {folder}, which tonight's results replace; "
                    "copy it elsewhere, or give another --out"
                )

    def _clear(self) -> None:
        """Remove the files that an earlier night wrote, and nothing else."""
        self.out.mkdir(parents=True, exist_ok=True)
        if any(self.out.iterdir()) and not (self.out / _MARK).exists():
            raise CampaignError(f"{self.out} holds other files; give --out a new or empty folder")
        (self.out / _MARK).touch()
        for name in (SUMMARY, _JUNIT, PAGE):
            (self.out / name).unlink(missing_ok=True)
        for name in (_REPLAY, _CAMPAIGN):
            Folder(self.out / name).remove()
        remove_findings(self.out)

    def _replay(self, files: Sequence[Path], listed: Sequence[Path]) -> dict[str, Path]:
        """File the failures as a campaign's are filed, and return the first file of each.

        A listed reproducer from outside the corpus is filed only if the release is not as wrong.
        """
        store = FindingStore(self.out / _REPLAY, self.builds)
        shown_by: dict[str, Path] = {}
        in_corpus = {path.resolve() for path in files}
        others = [path for path in listed if path.resolve() not in in_corpus]
        for unit, path in enumerate([*files, *others]):
            self.note(f"replaying {path.name}")
            failures = [
                failing
                for comparison, builds in self._try(path)
                if unit < len(files) or comparison.change not in (None, Change.SHARED)
                for failing in failing_cases(
                    comparison, builds, Origin(file=path.name), shared=True
                )
            ]
            for finding in store.add(unit, failures):
                shown_by.setdefault(finding.cause.bug, path)
        return shown_by

    def _campaign(self, fuzz: Callable[[Folder], None]) -> tuple[int, list[Item]]:
        """Its number of cases, and an item for each way in which it fell short."""
        folder = Folder(self.out / _CAMPAIGN)
        fuzz(folder)
        summary = summarize(folder)
        releases = frozenset(builds.llvm.major for builds in self.builds)
        problems = {Status.FAULT: [*summary.tally.faults], Status.UNCHECKED: summary.gaps()}
        items = [
            Item("the campaign", status, releases, problem, _CAMPAIGN)
            for status in problems
            for problem in problems[status]
        ]
        return summary.tally.total.cases, items

    def _try(self, path: Path) -> list[_Attempt]:
        """Each function of a file on each LLVM, run once a night."""
        key = path.resolve()
        if key not in self._attempts:
            cases = _read(path) if path.is_file() else []
            self._attempts[key] = [_Attempt(try_on(c, *b), b) for c in cases for b in self.builds]
        return self._attempts[key]

    def _verdicts(self, path: Path) -> dict[str, Verdict]:
        """By version; a file is as wrong as its worst function."""
        pairs = [(b.llvm.version, comparison.llvm.verdict) for comparison, b in self._try(path)]
        pairs = pairs or [(builds.llvm.version, Verdict.INVALID_INPUT) for builds in self.builds]
        return dict(sorted(pairs, key=lambda pair: (pair[1].is_wrong, not pair[1].is_judged)))

    def _unjudged(self, paths: Sequence[Path], listed: set[Path]) -> Iterator[Item]:
        """A known bug's reproducer need not suit every release. Any other file must be judged."""
        for path in {path.resolve(): path for path in paths}.values():
            is_known = path in listed or path.resolve().parent == CORPUS.resolve()
            for comparison, (llvm, _) in self._try(path):
                released = comparison.judgements.get(BASELINE, comparison.llvm).verdict
                if not comparison.llvm.verdict.is_judged and (released.is_judged or not is_known):
                    release, why = frozenset([major_of(llvm.version)]), comparison.llvm.detail
                    yield Item(path.name, Status.UNCHECKED, release, why, str(path))

    def _publish(self, items: Sequence[Item], findings: Sequence[Finding], cases: int) -> None:
        worst = {item.id: item.status.value for item in reversed(items)}
        statuses = {f.id: worst.get(f.cause.bug) or worst.get(f.id, "") for f in findings}
        write_file(self.out / _JUNIT, junit(items))
        write_file(self.out / PAGE, render_page(self.out, statuses))
        write_file(self.out / SUMMARY, markdown(items, list(map(str, self.builds)), cases))


def _mir_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise CampaignError(f"there is no folder {folder} to replay")
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".mir")
    if not files:
        raise CampaignError(f"{folder} holds no .mir file to replay")
    return files


def _read(path: Path) -> list[TestCase]:
    cases = read_case_file(path)
    if not cases or not cases[0].passes:
        raise CampaignError(f"{path} needs a function, and a RUN line with -run-pass")
    return cases
