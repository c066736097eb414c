"""Bury each known bug in unrelated instructions, and time the reducer on digging it out.

    python benchmarks/reduce.py [--instructions 200] [--seed 0] [NAME...]

The filler is arithmetic, compares, selects and stores on registers of its own, spread over every
block, behind a chain of small regions. The exit status is 1 if a case ends over 1.25 times its own
length, or fails in another way than before.
"""

from __future__ import annotations

import argparse
import json
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

from fuzz.campaign.process import cpu_seconds
from fuzz.compare import LLVM, compare_case
from fuzz.compare.case import TestCase, read_cases
from fuzz.edit.repair import repair
from fuzz.known import CORPUS
from fuzz.triage.findings.cause import describe
from fuzz.triage.reduce.search import reduce
from oracle.llvm import open_llvm
from pylower.isa.opcodes import opcode
from pylower.mir.model import Block, Function, Instr
from pylower.mir.parser import parse_instr

CASES = Path(__file__).resolve().parents[1] / "tests" / "triage" / "known-cases.json"
MOST_GROWTH = 1.25


class Filler:
    """Makes instructions that read only one another's results."""

    def __init__(self, fn: Function, rng: random.Random) -> None:
        self.fn, self.rng = fn, rng
        self.physical = not fn.classes
        self.count = 0
        self.address = "$vgpr20_vgpr21" if self.physical else fn.new_register("vreg_64")
        self.first = "$vgpr22" if self.physical else fn.new_register("vgpr_32")
        self.scalar = "$sgpr20" if self.physical else fn.new_register("sreg_32")

    def prologue(self) -> list[Instr]:
        copies = [f"{self.address} = COPY $vgpr20_vgpr21", f"{self.first} = COPY $vgpr22"]
        copies.append(f"{self.scalar} = COPY $sgpr20")
        return [] if self.physical else [parse_instr(line) for line in copies]

    def run(self, length: int) -> list[Instr]:
        values, lines = [self.first], []
        while len(lines) < length:
            a, b = self.rng.choice(values), self.rng.choice(values)
            kind = self.rng.random()
            if kind < 0.2:
                lines.append(f"GLOBAL_STORE_DWORD {self.address}, {a}, 8, 0, implicit $exec")
                continue
            self.count += 1
            spare = f"$vgpr{23 + self.count % 40}"
            values.append(spare if self.physical else self.fn.new_register("vgpr_32"))
            if kind < 0.35 and not self.physical:
                wide = self.fn.target.wave_size == 64
                mask = self.fn.new_register("sreg_64_xexec" if wide else "sreg_32_xm0_xexec")
                lines.append(f"{mask} = V_CMP_LT_U32_e64 {a}, {b}, implicit $exec")
                lines.append(
                    f"{values[-1]} = V_CNDMASK_B32_e64 0, {a}, 0, 7, {mask}, implicit $exec"
                )
            else:
                opcode = self.rng.choice(("V_ADD_U32", "V_XOR_B32", "V_AND_B32", "V_SUB_U32"))
                lines.append(f"{values[-1]} = {opcode}_e32 {a}, {b}, implicit $exec")
        return [parse_instr(line) for line in lines]


def bury(case: TestCase, instructions: int, rng: random.Random) -> TestCase:
    fn = case.function.copy()
    filler = Filler(fn, rng)
    ahead = _uniform_regions(fn, filler, instructions // 16)
    remaining = instructions - sum(len(block.instrs) for block in ahead)
    ahead[0].instrs[:0] = filler.prologue()
    ahead[0].live_ins = fn.blocks[0].live_ins
    # Arguments stay in the entry block, as SSA form demands.
    while fn.blocks[0].instrs[0].opcode == "COPY" and not filler.physical:
        ahead[0].instrs.insert(0, fn.blocks[0].instrs.pop(0))
    for block in fn.blocks:
        block.instrs[_gap(block) : _gap(block)] = filler.run(-(-remaining // len(fn.blocks)))
    fn.blocks[:0] = ahead
    for number, block in enumerate(ahead):
        block.successors = [fn.blocks[number + 1].number]
    repair(fn)
    return replace(case, function=fn)


def _uniform_regions(fn: Function, filler: Filler, length: int) -> list[Block]:
    """Two regions that a scalar compare may skip."""
    first = max(block.number for block in fn.blocks) + 1
    blocks = [Block(first + n, filler.run(length)) for n in range(5)]
    for n in (0, 2):
        blocks[n].instrs.append(
            parse_instr(f"S_CMP_EQ_U32 {filler.scalar}, {n}, implicit-def $scc")
        )
        blocks[n].instrs.append(parse_instr(f"S_CBRANCH_SCC1 %bb.{first + n + 2}, implicit $scc"))
    return blocks


def _gap(block: Block) -> int:
    """A place where filler cannot come between the instructions of a peephole's pattern."""
    if block.instrs[0].opcode not in ("PHI", "SI_END_CF", "S_OR_B64", "S_OR_B32"):
        return 0
    opcodes = [instr.opcode for instr in block.instrs]
    return next((n for n, name in enumerate(opcodes) if opcode(name).is_terminator), len(opcodes))


def measure(entry: dict, instructions: int, seed: int) -> bool:
    (case,) = read_cases((CORPUS / entry["file"]).read_text())
    buried = bury(case, instructions, random.Random(seed))
    with open_llvm(str(max(entry["bad"]))) as llvm:
        cause = describe(compare_case(case, llvm), LLVM).minimal()
        start, cpu = time.monotonic(), cpu_seconds()
        reduced = reduce(buried, llvm)
        seconds, cpu = time.monotonic() - start, cpu_seconds() - cpu
    found = describe(reduced, LLVM).minimal()
    same = found.verdict == entry["kind"] and {*found.workarounds} <= {*cause.workarounds}
    print(
        f"{entry['file']:36} {case.length:3} buried in {buried.length:3} -> {reduced.case.length:3}"
        f" {seconds:5.1f} s ({cpu:4.1f} s CPU)  {found.id}{'' if same else '  CHANGED'}",
        flush=True,
    )
    return same and reduced.case.length <= MOST_GROWTH * case.length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "names", nargs="*", help="only the cases whose file name holds one of these"
    )
    parser.add_argument("--instructions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cases = json.loads(CASES.read_text())
    chosen = [entry for entry in cases if any(name in entry["file"] for name in args.names or [""])]
    results = [measure(case, args.instructions, args.seed) for case in chosen]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
