"""The steps of a night: replay the corpus, run a campaign, weigh the findings, write the result."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from fuzz.bisect import Attempt, try_on
from fuzz.findings.dating import record_releases
from fuzz.findings.finding import Finding
from fuzz.findings.joining import merge_findings
from fuzz.findings.sighting import Origin, sight
from fuzz.findings.store import FindingStore
from fuzz.nightly.known import KnownList
from fuzz.nightly.standing import Item, update, weigh
from fuzz.nightly.summary import junit, markdown
from fuzz.reduce.specimen import Specimen, read_specimens
from fuzz.report.page import PAGE, render_page
from oracle.llvm import Llvm
from oracle.verdict import Verdict

ROOT: Final = Path(__file__).resolve().parents[2]
CORPUS: Final = (ROOT / "tests" / "known-bugs", ROOT / "ci" / "corpus")

_PRODUCTS: Final = ("replay", "campaign", "findings", "cases")
_MARK: Final = ".nightly"


class NightlyError(Exception):
    """The job could not be carried out, which is not the same as finding something."""


@dataclass(frozen=True)
class Job:
    llvms: Sequence[Llvm]
    corpus: Sequence[Path]
    known: KnownList
    out: Path
    seconds: float
    seed: int
    jobs: int | None
    _attempts: dict[Path, list[tuple[Attempt, Llvm]]] = field(default_factory=dict)

    def run(self, updating: bool) -> list[Item]:
        self._clear()
        shown_by = self._replay()
        cases = self._campaign() if self.seconds else 0
        findings = merge_findings([self.out / "replay", self.out / "campaign"], self.out)
        paths = {f.cause.bug: self.out / f.file for f in findings} | shown_by
        paths |= {key: self.known.reproducer(entry) for key, entry in self.known.entries.items()}
        replays = {key: self._verdicts(path) for key, path in paths.items()}
        record_releases(self.out, {f.id: replays[f.cause.bug] for f in findings})
        if updating:
            checked_in = {k: p for k, p in shown_by.items() if p.resolve().parent in CORPUS}
            update(self.known, findings, replays, self.out, checked_in)
        items = weigh(findings, self.known, replays)
        self._publish(items, findings, cases)
        return items

    def _clear(self) -> None:
        """Remove an earlier night's results, and nothing else."""
        self.out.mkdir(parents=True, exist_ok=True)
        if any(self.out.iterdir()) and not (self.out / _MARK).exists():
            raise NightlyError(f"{self.out} holds other files; give --out a new or empty folder")
        (self.out / _MARK).touch()
        for name in _PRODUCTS:
            shutil.rmtree(self.out / name, ignore_errors=True)

    def _replay(self) -> dict[str, Path]:
        """File the corpus's failures as a campaign's are filed. Returns the first file of each."""
        store = FindingStore(self.out / "replay", self.llvms)
        shown_by: dict[str, Path] = {}
        paths = [path for folder in self.corpus for path in sorted(folder.glob("*.mir"))]
        for unit, path in enumerate(paths):
            print(f"replaying {path.name}", file=sys.stderr)
            sightings = [
                sighting
                for (spelt, comparison), llvm in self._try(path)
                for sighting in sight(
                    comparison, llvm, Origin(file=path.name), spelt.options, spelt.ir
                )
            ]
            for finding in store.add(unit, sightings):
                shown_by.setdefault(finding.cause.bug, path)
        return shown_by

    def _campaign(self) -> int:
        """Run `pylower fuzz`, and return its number of cases."""
        command = [sys.executable, "-m", "fuzz.cli", "fuzz", "--json"]
        command += [f"--llvm={llvm.name}" for llvm in self.llvms]
        command += [f"--time={self.seconds}", f"--seed={self.seed}"]
        command += [f"--out={self.out / 'campaign'}", *[f"--jobs={self.jobs}"] * bool(self.jobs)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode not in (0, 1) or not done.stdout:
            raise NightlyError(f"the campaign ended with status {done.returncode}")
        return int(json.loads(done.stdout)["cases"])

    def _try(self, path: Path) -> list[tuple[Attempt, Llvm]]:
        """Each function of a file on each LLVM, run once a night."""
        key = path.resolve()
        if key not in self._attempts:
            self._attempts[key] = [
                (try_on(s, llvm), llvm) for s in _read(path) for llvm in self.llvms
            ]
        return self._attempts[key]

    def _verdicts(self, path: Path) -> dict[str, Verdict]:
        """By version; a file is as wrong as its worst function."""
        pairs = [(llvm.version, tried.comparison.llvm.verdict) for tried, llvm in self._try(path)]
        return dict(sorted(pairs, key=lambda pair: (pair[1].is_wrong, not pair[1].is_judged)))

    def _publish(self, items: Sequence[Item], findings: Sequence[Finding], cases: int) -> None:
        worst = {item.id: item.standing.value for item in reversed(items)}
        standings = {f.id: worst.get(f.cause.bug) or worst.get(f.id, "") for f in findings}
        files = {
            "junit.xml": junit(items),
            "summary.md": markdown(items, [llvm.version for llvm in self.llvms], cases),
            PAGE: render_page(self.out, standings),
        }
        for name, text in files.items():
            (self.out / name).write_text(text, encoding="utf-8")


def _read(path: Path) -> list[Specimen]:
    specimens = read_specimens(path.read_text(encoding="utf-8"), str(path))
    if not specimens or not specimens[0].passes:
        raise NightlyError(f"{path} needs a function, and a RUN line with -run-pass")
    return specimens
