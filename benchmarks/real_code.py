"""Sum up `pylower check --json` on real code: what was judged, changed and reached, by pass.

Usage: pylower check ockl.bc --mcpu gfx900 --json | python benchmarks/real_code.py
"""

import json
import sys
from collections import Counter, defaultdict
from typing import Any

Row = dict[str, Any]


def summary(rows: list[Row]) -> str:
    valid = [row for row in rows if not fails_in_llvm(row)]
    judged = [row for row in valid if row["llvm"] not in ("inconclusive", "invalid-input")]
    changed = [row for row in valid if row["changed"]]
    reached = sum(row["blocks_reached"] for row in valid)
    blocks = sum(row["blocks"] for row in valid)
    return (
        f"{len(valid)} of {len(rows)} reach it, {len(valid) - len(judged)} unjudged, "
        f"{len(changed)} changed ({sum(row['alike'] for row in changed)} alike), "
        f"{reached / max(blocks, 1):.1%} of {blocks} blocks reached"
    )


def fails_in_llvm(row: Row) -> bool:
    """Whether LLVM aborts on the function, or its verifier rejects it, before the pass."""
    return bool(
        row["llvm"] == "invalid-input"
        and (row["pass"] == "pipeline" or " before si-" in row["detail"])
    )


def main() -> None:
    answer = json.load(sys.stdin)
    by_pass: defaultdict[str, list[Row]] = defaultdict(list)
    for row in answer["results"]:
        by_pass[row["pass"]].append(row)
    print(f"{len(answer['dropped'])} functions dropped")
    for name, rows in by_pass.items():
        print(f"{name}: {summary(rows)}")
        odd = [r for r in rows if {r["llvm"], r["pylower"]} - {"ok", None} and not fails_in_llvm(r)]
        kinds = Counter((row["llvm"], row["pylower"], row["detail"][:60]) for row in odd)
        for (llvm, pylower, detail), count in kinds.most_common(10):
            print(f"  {count} llvm {llvm}, pylower {pylower}: {detail}")


if __name__ == "__main__":
    main()
