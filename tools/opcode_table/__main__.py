"""Writes `pylower/isa/opcodes.json.xz` from the instruction descriptions of each release.

Usage: python -m tools.opcode_table FOLDER

It downloads into FOLDER, and reuses what is there. It needs Debian 12, with g++ and llvm-19.
"""

from __future__ import annotations

import json
import lzma
import sys
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Final

from pylower.isa.table import PATH, Description
from tools.opcode_table.describe import describe
from tools.opcode_table.numbering import Numbering, carry_over, type_name
from tools.opcode_table.sources import NAMED_RELEASE, dump, enumerations

OLDEST: Final = 14
NEWEST: Final = 22


def read_releases(work: Path) -> dict[int, dict[str, Description]]:
    dumps = {release: dump(release, work) for release in range(OLDEST, NEWEST + 1)}
    names, types, flags = enumerations(work)
    types = {number: type_name(name) for number, name in types.items()}
    numberings = {NAMED_RELEASE: Numbering(names, types, flags)}
    for release in sorted(dumps, key=lambda release: abs(release - NAMED_RELEASE))[1:]:
        near = release - 1 if release > NAMED_RELEASE else release + 1
        numberings[release] = carry_over(numberings[near], dumps[near], dumps[release])
    return {release: describe(dumps[release], numberings[release]) for release in dumps}


def histories(releases: dict[int, dict[str, Description]]) -> dict[str, list[Description]]:
    """For each opcode, the newest description with each number of operands, newest first."""
    found: dict[str, dict[int, Description]] = defaultdict(dict)
    for release in sorted(releases, reverse=True):
        for name, description in releases[release].items():
            found[name].setdefault(len(description.operands), description)
    # After LLVM 22, SUBREG_TO_REG lost its immediate.
    with_immediate = found["SUBREG_TO_REG"][4]
    result, _, *sources = with_immediate.operands
    found["SUBREG_TO_REG"][3] = with_immediate._replace(operands=(result, *sources))
    return {name: list(found[name].values()) for name in sorted(found)}


def encode(opcodes: dict[str, list[Description]]) -> bytes:
    """The format that `pylower.isa.table` reads."""
    pools: dict[str, dict[Hashable, int]] = defaultdict(dict)

    def number(pool: str, item: Hashable) -> int:
        return pools[pool].setdefault(item, len(pools[pool]))

    def row(each: Description) -> Hashable:
        return (
            each.encoding,
            " ".join(str(number("operands", operand)) for operand in each.operands),
            " ".join(each.implicit_defs),
            " ".join(each.implicit_uses),
            number("flags", " ".join(sorted(each.flags))),
        )

    numbers = {
        name: number("histories", tuple(number("descriptions", row(each)) for each in history))
        for name, history in opcodes.items()
    }
    table = {"opcodes": numbers} | {name: list(pool) for name, pool in pools.items()}
    return lzma.compress(json.dumps(table, separators=(",", ":")).encode())


def main(folder: str) -> None:
    work = Path(folder).resolve()
    work.mkdir(parents=True, exist_ok=True)
    opcodes = histories(read_releases(work))
    PATH.write_bytes(encode(opcodes))
    print(f"{PATH}: {len(opcodes):,} opcodes")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
