"""Distinct bugs against CPU time, from a campaign's folder.

    pip install '.[benchmarks]'
    pylower fuzz --pass pipeline --llvm llc-22 --jobs 1 --time 3600 --out hunt
    python benchmarks/hunt.py hunt --plot docs/hunt.svg

The time is that of running and reducing the cases, with llc's. A finding counts as the bug that
fuzz/known/bugs.toml names for it, and a bug counts once. A finding that is not listed there is
printed and not counted: only reading it tells whether it is new.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from fuzz.campaign.folder import Folder
from fuzz.known import Bug
from oracle.verdict import Verdict
from pylower.passes import PASSES


def is_wrong_code_elsewhere(bug: Bug) -> bool:
    return Verdict.MISCOMPILE in bug.verdicts and bug.pass_name not in PASSES


def plot(first: dict[Bug, float], total: float, path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    curves = {
        "All bugs": list(first),
        "Wrong code outside the four passes": [*filter(is_wrong_code_elsewhere, first)],
        "Of those, no upstream report": [
            bug for bug in first if is_wrong_code_elsewhere(bug) and not bug.upstream
        ],
    }
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, bugs in curves.items():
        minutes = [0, *sorted(first[bug] / 60 for bug in bugs), total / 60]
        axes.step(minutes, [*range(len(bugs) + 1), len(bugs)], where="post", label=label)
    axes.set(xlabel="CPU minutes, with reduction", ylabel="Distinct bugs", xlim=0, ylim=0)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hunt"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="an .svg or .png file to write")
    args = parser.parse_args()
    folder = Folder(args.folder)
    parts = folder.read()
    if len(parts) != 1 or not parts[0].cpu_seconds:
        raise SystemExit(f"{args.folder} is not one campaign with a record of its CPU time")
    found, total = parts[0].found, parts[0].cpu_seconds
    first: dict[Bug, float] = {}
    for finding in sorted(folder.findings(parts), key=lambda each: found.get(each.id, total)):
        seconds, bugs = found.get(finding.id, total), finding.bugs
        if len(bugs) != 1:
            print(f"{seconds / 60:6.1f} min  not counted: {finding.id}")
        elif (bug := bugs[0]) not in first:
            first[bug] = seconds
            print(f"{seconds / 60:6.1f} min  {bug.pass_name}: {bug}")
    print(f"{len(first)} bugs in {parts[0].tally.total.cases} cases and {total / 60:.0f} CPU min")
    if args.plot:
        plot(first, total, args.plot)


if __name__ == "__main__":
    main()
