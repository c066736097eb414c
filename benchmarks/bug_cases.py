"""Run `pylower check` on cases written after public reports, with each release that they list.

    python benchmarks/bug_cases.py [--level machine] [FOLDER]

A bad release must get the case's pass blamed, and a good one must raise no alarm.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "tests" / "pipeline" / "bugs"
WRONG = ("miscompile", "verifier", "crash", "timeout")


def check(path: Path, llvms: list[str]) -> list[dict]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fuzz.cli", "check", path, "--json", "--out", out]
        command += [f"--llvm={llvm}" for llvm in llvms]
        done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout)["results"] if done.stdout else []


def outcome(rows: list[dict]) -> str:
    """The pass that is blamed; else `ok`, or why not."""
    final = next((row for row in rows if row["pass"] == "pipeline"), None)
    wrong = [row for row in ([final] if final else []) + rows if row["llvm"] in WRONG]
    if wrong:
        return wrong[0].get("guilty") or wrong[0]["pass"]
    return next((row["llvm"] for row in rows if row["llvm"] != "ok"), "ok") if rows else "error"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", default=CASES)
    parser.add_argument("--level", choices=("machine", "isel", "ir"))
    args = parser.parse_args()
    cases = json.loads((args.folder / "cases.json").read_text())
    met = total = 0
    for case in (case for case in cases if args.level in (None, case["level"])):
        expected = dict.fromkeys(case["bad"], case["pass"]) | dict.fromkeys(case["good"], "ok")
        rows = check(args.folder / case["file"], [*map(str, expected)])
        seen = {n: outcome([row for row in rows if row["oracle"] == str(n)]) for n in expected}
        missed = {release: seen[release] for release in seen if seen[release] != expected[release]}
        met, total = met + len(seen) - len(missed), total + len(seen)
        print(f"{case['file']}: {len(seen) - len(missed)} of {len(seen)}", missed or "", flush=True)
    print(f"{met} of {total} pairs of a case and a release are as expected")
    return int(met != total)


if __name__ == "__main__":
    sys.exit(main())
