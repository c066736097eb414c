"""docs/findings.md, the reproducers and the nightly job's known list tell one story."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from fuzz import aborts
from fuzz.bisect import ranges
from fuzz.nightly.job import CORPUS
from fuzz.nightly.known import load_known
from fuzz.reduce.specimen import read_specimens
from fuzz.reduce.symptom import departures_of

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "findings.md"
KNOWN = load_known(ROOT / "ci" / "known-findings.json")


class Row(NamedTuple):
    section: str
    cells: dict[str, str]

    def links(self, column):
        targets = re.findall(r"\]\((\.\./[^)]+)\)", self.cells.get(column, ""))
        return [(PAGE.parent / target).resolve() for target in targets]


def table_rows():
    section, heads = "", None
    for line in PAGE.read_text(encoding="utf-8").splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if not cells:
            section, heads = line[3:] if line.startswith("## ") else section, None
        elif heads is None:
            heads = cells
        elif cells[0] != "---":
            yield Row(section, dict(zip(heads, cells, strict=True)))


ROWS = list(table_rows())
BUGS = [row for row in ROWS if "No." in row.cells]
REPRODUCERS = [path for row in BUGS for path in row.links("Reproducer")]
FROM_IR = [row for row in BUGS if row.links("From IR")]


def saved(pattern):
    return {path for folder in CORPUS for path in folder.glob(pattern)}


def test_every_reproducer_is_listed_once():
    assert [path for path in REPRODUCERS if not path.is_file()] == []
    assert Counter(p for p in REPRODUCERS if p.parent in CORPUS) == Counter(saved("*.mir"))
    assert {path for row in FROM_IR for path in row.links("From IR")} == saved("*.ll")


def test_every_departure_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "pylower" / "passes").rglob("*.py"))
    names = set(re.findall(r'"((?:i1|lcf|wqm|oem)-[a-z0-9-]+)"', source))
    assert names
    assert names <= {path.stem for path in REPRODUCERS}


def test_the_known_list_has_the_same_reproducers_and_releases():
    wrong = {KNOWN.reproducer(entry).resolve(): entry.wrong for entry in KNOWN.entries.values()}
    assert wrong.keys() == saved("*.mir")
    for row in BUGS:
        if replayed := [wrong[path] for path in row.links("Reproducer") if path in wrong]:
            assert row.cells["Releases"] == ranges(frozenset().union(*replayed)), row.cells["No."]


@pytest.mark.parametrize(
    "summary", [row for row in ROWS if "Bugs" in row.cells], ids=lambda row: row.cells["Pass"]
)
def test_the_summary_counts_the_rows(summary):
    name = summary.cells["Pass"]
    counted = [row for row in BUGS if row.cells["No."].isdigit()]
    rows = [row.cells for row in counted if name == "All" or f"[{row.section}]" in name]
    counts = {
        "Bugs": len(rows),
        "Miscompiles": sum("miscompile" in row["Verdict"] for row in rows),
        "From IR": sum(row["From IR"] != "not seen" for row in rows),
        "Found by fuzzing": sum(row["Found by"] == "fuzzing" for row in rows),
    }
    assert {column: int(summary.cells[column]) for column in counts} == counts


@pytest.mark.parametrize("row", FROM_IR, ids=lambda row: row.links("Reproducer")[0].stem)
def test_the_ir_reaches_the_bug_of_its_row(row, llc22, tmp_path):
    llvm = "embedded" if row.cells["From IR"].startswith("[assertion]") else llc22
    command = [sys.executable, "-c", "from fuzz.cli import main; main()", "check", "--json"]
    command += [*row.links("From IR"), "--pass", row.section, "--llvm", llvm, "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    (result,) = json.loads(done.stdout)["results"]
    assert (done.returncode, result["pylower"]) == (1, "ok")
    (path,) = tmp_path.glob("*.mir")
    (case,) = read_specimens(path.read_text(), str(path))
    taken = departures_of(case.function, case.passes, case.options)
    assert taken
    assert set(taken) <= {path.stem for path in row.links("Reproducer")}


def test_the_bugs_said_to_let_llc_finish_are_listed_as_miscompiles():
    miscompiles = [row for row in BUGS if "miscompile" in row.cells["Verdict"]]
    names = {path.stem for row in miscompiles for path in row.links("Reproducer")}
    assert names >= aborts.NEVER


def test_the_bugs_said_to_abort_llc_are_listed_so():
    rows = [row for row in BUGS if re.search("crash|verifier", row.cells["Verdict"])]
    assert {path.stem for row in rows for path in row.links("Reproducer")} >= aborts.ALWAYS
