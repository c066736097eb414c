"""A campaign's folder, which is its whole state.

Units are recorded in order, so the progress of a campaign is one number. It is stored with the
counts in `campaign.json`, which is only ever replaced whole. The findings beside it belong to
`fuzz.triage.findings`.
"""

from __future__ import annotations

import fcntl
import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Final

from fuzz.campaign.errors import CampaignError
from fuzz.campaign.plan import Plan
from fuzz.campaign.tally import Tally
from fuzz.compare import LLVM, PYLOWER, Change
from fuzz.files import write_json
from fuzz.triage.findings.finding import Finding, load_findings
from fuzz.triage.findings.layout import FOLDERS, INDEX, remove_findings, remove_if_empty

FORMAT_VERSION: Final = 1

_STATE: Final = "campaign.json"
_MERGING: Final = ".pylower-merging"
"""Says that the findings here are the copies of a merge that did not end."""
_LOCK: Final = ".pylower-lock"


@dataclass
class Progress:
    """How far one plan has got."""

    plan: Plan
    next_unit: int = 0
    """Every unit with a lower number is counted in `tally`, and no other."""
    seconds: float = 0.0
    tally: Tally = field(default_factory=Tally)
    cpu_seconds: float = 0.0
    """Of running and reducing the cases, with a local llc's."""
    found: dict[str, float] = field(default_factory=dict)
    """For each finding, `cpu_seconds` when it was made."""

    @property
    def finished(self) -> bool:
        if self.plan.seconds is not None:
            return self.seconds >= self.plan.seconds
        return next(self.plan.units(self.next_unit), None) is None

    @property
    def saved_failures(self) -> int:
        """How many failing cases the findings hold, at the least."""
        counts = self.tally.total
        saves_all = not self.plan.baselines and self.plan.known is None
        of_llvm = counts.wrong(LLVM) if saves_all else counts.changes[Change.REGRESSION]
        return max(of_llvm, counts.wrong(PYLOWER))

    def to_json(self) -> dict[str, Any]:
        return {
            "plan": self.plan.to_json(),
            "next_unit": self.next_unit,
            "seconds": self.seconds,
            "tally": self.tally.to_json(),
            "cpu_seconds": round(self.cpu_seconds, 1),
            "found": self.found,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Progress:
        plan, tally = Plan.from_json(data["plan"]), Tally.from_json(data["tally"])
        cost = float(data.get("cpu_seconds", 0)), dict(data.get("found", {}))
        return cls(plan, int(data["next_unit"]), float(data["seconds"]), tally, *cost)


@dataclass(frozen=True)
class Folder:
    path: Path

    def read(self) -> list[Progress]:
        """One entry for a campaign, several for a merge, and none for a folder that is neither."""
        file = self.path / _STATE
        if not file.is_file():
            return []
        try:
            state = json.loads(file.read_text(encoding="utf-8"))
            if state["version"] != FORMAT_VERSION:
                raise CampaignError(
                    f"{file} has format version {state['version']}, and this pylower reads "
                    f"version {FORMAT_VERSION}; upgrade pylower, or give another --out"
                )
            return [Progress.from_json(part) for part in state["parts"]]
        except (ValueError, KeyError, TypeError) as error:
            raise CampaignError(f"{file} is damaged ({type(error).__name__}: {error})") from error

    def write(self, parts: list[Progress]) -> None:
        state = {"version": FORMAT_VERSION, "parts": [part.to_json() for part in parts]}
        write_json(self.path / _STATE, state)

    def findings(self, parts: list[Progress]) -> list[Finding]:
        """Those of `parts`. A folder that lacks some is refused, lest it seem to have none."""
        findings = load_findings(self.path)
        if sum(f.count for f in findings) < (due := sum(part.saved_failures for part in parts)):
            state = "is out of date" if findings else "is missing"
            raise CampaignError(
                f"{self.path / INDEX} {state}: {_STATE} counts {due} failing cases. They are under "
                f"{self.path / 'cases'}; restore the file, or run the campaign in another folder"
            )
        return findings

    def remove(self) -> None:
        """Delete what a campaign or a merge wrote, and nothing else."""
        remove_findings(self.path)
        for name in (_STATE, _LOCK):
            (self.path / name).unlink(missing_ok=True)
        remove_if_empty(self.path)

    @contextmanager
    def merging(self) -> Iterator[None]:
        """Lock a folder that holds no campaign. If the block is cut short, it can be run again."""
        mark = self.path / _MERGING
        with self.locked(may_hold_findings=mark.exists()):
            remove_findings(self.path)
            mark.touch()
            yield
            mark.unlink()

    @contextmanager
    def locked(self, *, may_hold_findings: bool = False) -> Iterator[None]:
        """Create the folder and keep others out, until this process ends in any way."""
        self.path.mkdir(parents=True, exist_ok=True)
        if not may_hold_findings:
            self._refuse_foreign_results()
        with (self.path / _LOCK).open("a+", encoding="utf-8") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                raise CampaignError(
                    f"{self.path} is in use by {lock.read().strip() or 'another campaign'}; "
                    "wait for it to end, or give another folder"
                ) from None
            lock.truncate(0)
            print(f"process {os.getpid()} on {socket.gethostname()}", file=lock, flush=True)
            yield

    def resume(self, plan: Plan, warn: Callable[[str], None]) -> Progress:
        """The progress that `plan` has made here, which is none in a new folder."""
        parts = self.read()
        if not parts:
            self.write([Progress(plan)])
            return Progress(plan)
        if len(parts) > 1:
            raise CampaignError(f"{self.path} holds merged campaigns; give another --out")
        stored = parts[0].plan
        by_version = stored == stored.without_builds() and plan != plan.without_builds()
        if stored != (asked := plan.without_builds() if by_version else plan):
            raise CampaignError(
                f"{self.path} holds a campaign with other options: "
                f"{_differences(stored, asked)}; repeat its options, or give another --out"
            )
        if by_version:
            warn(
                f"warning: {self.path} knows its LLVM only by name and version; "
                "if that has been rebuilt since, give another --out"
            )
        self.findings(parts)
        return replace(parts[0], plan=plan)

    def _refuse_foreign_results(self) -> None:
        """Findings that no `campaign.json` accounts for would be mixed with ours."""
        for name in (INDEX, *FOLDERS, _MERGING):
            if (self.path / name).exists() and not (self.path / _STATE).exists():
                raise CampaignError(
                    f"{self.path} holds '{name}' but no {_STATE}; give a new or empty folder"
                )


def _differences(stored: Plan, asked: Plan) -> str:
    here = asked.spelled()
    return ", ".join(
        f"{option} is {value} there and {here[option]} here"
        for option, value in stored.spelled().items()
        if value != here[option]
    )
